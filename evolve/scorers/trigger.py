"""The scorer that asks whether an agent loaded the skill when it should have, and only then."""

from collections.abc import Iterable
from dataclasses import dataclass

from databuild.example import Example
from evolve.runners.rollout import Rollout
from evolve.scorers.score import BadAnswer, Score, Scorer, ScorerContext, pass_or_fail

LOAD, SKIP = "load", "skip"


def build(context: ScorerContext) -> Scorer:
    return trigger_scorer(context.skill)


def trigger_scorer(skill: str) -> Scorer:
    """`skill` is the target's name. A load counts wherever it comes in the rollout."""

    def score(row: Example, rollout: Rollout, salt: str) -> Score:
        loaded = skill.casefold() in map(str.casefold, rollout.skills)
        if not should_load(row.expected_behavior):
            return pass_or_fail(not loaded, "The agent loaded the skill, which is not meant for this task.")
        instead = f" It loaded {', '.join(rollout.skills)} instead." if rollout.skills else ""
        return pass_or_fail(loaded, f"The agent did not load the skill, which this task needs.{instead}")

    return score


def should_load(expected: str) -> bool:
    answer = expected.strip().casefold()
    if answer not in (LOAD, SKIP):
        raise BadAnswer(f"it is neither {LOAD} nor {SKIP}")
    return answer == LOAD


def is_near_miss(row: Example, default_scorer: str = "") -> bool:
    """Whether `row` is a trigger case that must not load the skill."""
    return (row.scorer or default_scorer) == "trigger" and row.expected_behavior.strip().casefold() == SKIP


@dataclass(frozen=True)
class TriggerRates:
    """How often a skill loads. A rate is None when there is no row of its kind."""

    recall: float | None
    """The share of the tasks that need the skill on which it loaded."""
    false_loads: float | None
    """The share of the near misses on which it loaded."""

    def __str__(self) -> str:
        recall, false_loads = (
            "not measured" if rate is None else f"{rate:.0%}" for rate in (self.recall, self.false_loads)
        )
        return f"recall {recall}, false loads {false_loads}"


def rates(scored: Iterable[tuple[str, float | None]]) -> TriggerRates:
    """The rates over pairs of expected answer and score. A row with no score counts for neither."""
    pairs = [(should_load(expected), score) for expected, score in scored if score is not None]
    loads = [score for wanted, score in pairs if wanted]
    false_loads = [1 - score for wanted, score in pairs if not wanted]
    return TriggerRates(*(sum(each) / len(each) if each else None for each in (loads, false_loads)))
