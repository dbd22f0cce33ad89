"""The scorer `judge`: a model passes or fails the reply."""

import re

from databuild.example import Example
from databuild.models import ModelClient
from databuild.replay import Message
from databuild.replay.judging import STEP_INSTRUCTIONS, step_material
from databuild.replay.messages import shorten
from evolve.runners.rollout import Rollout
from evolve.scorers.judging import (
    MAX_TOKENS,
    MAX_TOOL_CHARS,
    PREAMBLE,
    Judgement,
    judge_messages,
    reply_material,
)
from evolve.scorers.score import Score, Scorer, ScorerContext

IS_JUDGED = True

_ANSWER = """\
Answer with one JSON object: {"feedback": "what is wrong or missing, briefly", "passed": true or false}"""

_STEP = f"{STEP_INSTRUCTIONS}\n\n{_ANSWER}"

_PASS_OR_FAIL = f"""\
{PREAMBLE}

The reply passes when it does everything that `expected` requires and contradicts none of it. Wording, \
length and style don't matter unless `expected` says so.

{_ANSWER}"""

WORDING = (_STEP, _PASS_OR_FAIL)

_VERDICT = (
    r"(?:\b(?:verdict|grade|passed|answer|result)\"?(?: is|:| =)|\b(?:it|reply|step|this)(?: should)?|^)\s*"
)
_SAYS_FAIL = re.compile(rf"{_VERDICT}(?:fail(?:s|ed)?|false|incorrect|does not pass)\b", re.I | re.MULTILINE)
_SAYS_PASS = re.compile(rf"{_VERDICT}(?:pass(?:es)?|passed(?!\W+false)|true)\b", re.I | re.MULTILINE)


# A docstring would go into the schema that the judge is sent.
class PassOrFail(Judgement):
    passed: bool

    def _contradicts(self, text: str) -> bool:
        return bool((_SAYS_FAIL if self.passed else _SAYS_PASS).search(text))


def build(context: ScorerContext) -> Scorer:
    return pass_judge(context.judge())


def pass_judge(client: ModelClient) -> Scorer:
    """A step is judged in the words under which its row was admitted, and any other reply as a whole."""

    def score(row: Example, rollout: Rollout, salt: str) -> Score:
        if row.replay and row.replay.is_step:
            step = step_material(row.task_input, row.replay, row.expected_behavior, step_messages(rollout))
            messages = judge_messages(_STEP, step)
        else:
            messages = judge_messages(_PASS_OR_FAIL, reply_material(row, rollout))
        grade = client.structured(
            messages, PassOrFail, max_tokens=MAX_TOKENS, salt=salt, about=(row.id,), must_end=True
        )
        return Score(float(grade.passed), grade.feedback)

    return score


def step_messages(rollout: Rollout) -> list[Message]:
    """A step as chat messages: the reads that were answered, and then its text and its unanswered calls."""
    messages: list[Message] = []
    waiting = []
    for number, call in enumerate(rollout.trace):
        declared = {"id": str(number), "function": {"name": call.name, "arguments": call.arguments}}
        if call.result:
            messages.append({"role": "assistant", "content": None, "tool_calls": [declared]})
            result = shorten(call.result, MAX_TOOL_CHARS)
            messages.append({"role": "tool", "tool_call_id": str(number), "content": result})
        else:
            waiting.append(declared)
    return [*messages, {"role": "assistant", "content": rollout.reply, "tool_calls": waiting}]
