"""The `trace` scorer: assertions on an agent's tool calls, checked with no model."""

from collections.abc import Iterable

from databuild.example import Example
from databuild.replay import Message, Replay, calls_of
from evolve.runners.rollout import Rollout
from evolve.scorers.score import Score, Scorer, ScorerContext, pass_or_fail
from evolve.scorers.trace.actions import Action, actions_of
from evolve.scorers.trace.assertions import Timeline
from evolve.scorers.trace.syntax import parse


def build(context: ScorerContext) -> Scorer:
    return trace_scorer


def trace_scorer(row: Example, rollout: Rollout, salt: str) -> Score:
    """Every assertion in the expected answer holds."""
    assertions, replay = parse(row.expected_behavior), row.replay or Replay()
    own = [action for call in rollout.trace for action in actions_of(call.name, call.arguments)]
    timeline = Timeline(_recorded(replay.messages), _recorded(replay.steps), own)
    broken = [f"`{one.text}`: {fault}." for one in assertions if (fault := one.fault(timeline))]
    return pass_or_fail(not broken, f"The tool calls break {' '.join(broken)}")


def _recorded(messages: Iterable[Message]) -> list[Action]:
    calls = (call for message in messages for call in calls_of(message))
    return [action for call in calls for action in actions_of(call.name, call.arguments)]
