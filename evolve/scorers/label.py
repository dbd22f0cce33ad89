"""The scorer `label`: the reply gives the right one of the dataset's labels."""

from collections.abc import Iterable
from functools import cache

from databuild.example import Example
from evolve.runners.rollout import Rollout
from evolve.scorers.reading.labels import LabelReader, folded
from evolve.scorers.score import Score, Scorer, ScorerContext, pass_or_fail


def build(context: ScorerContext) -> Scorer:
    return label_scorer(context.labels)


def label_scorer(labels: Iterable[str]) -> Scorer:
    """The reply gives the right label as its answer, and offers no other."""
    known = tuple(labels)
    reader_with = cache(lambda expected: LabelReader((*known, expected)))

    def score(row: Example, rollout: Rollout, salt: str) -> Score:
        expected = folded(row.expected_behavior)
        given = reader_with(expected).read(rollout.reply)
        if expected not in given:
            return Score(0.0, f"The reply should open with the label {row.expected_behavior}.")
        return pass_or_fail(
            len(given) == 1, f"The reply should give one label only: {row.expected_behavior}."
        )

    return score
