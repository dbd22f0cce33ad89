"""The scorer `regex`: the reply matches a regular expression."""

import re

import regex

from databuild.example import Example
from evolve.runners.rollout import Rollout
from evolve.scorers.reading.markup import without_thinking
from evolve.scorers.score import BadAnswer, Score, Scorer, ScorerContext, pass_or_fail

_REGEX_SECONDS = 5


def build(context: ScorerContext) -> Scorer:
    return matches


def matches(row: Example, rollout: Rollout, salt: str) -> Score:
    """The answer is a regular expression that is found in the reply, its thinking aside."""
    asks_for_thinking = re.search(
        r"</?(?:think|thought|reasoning|analysis|scratchpad|reflection)", row.expected_behavior
    )
    reply = rollout.reply.strip() if asks_for_thinking else without_thinking(rollout.reply)
    try:
        found = regex.search(row.expected_behavior, reply, timeout=_REGEX_SECONDS)
    except (regex.error, RecursionError) as error:
        raise BadAnswer(f"it is not a regular expression ({error})") from None
    except TimeoutError:
        return Score(0.0, f"Matching the reply took more than {_REGEX_SECONDS} seconds.")
    return pass_or_fail(found is not None, f"The reply should match: {row.expected_behavior}")
