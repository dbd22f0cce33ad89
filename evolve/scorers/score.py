"""What a scorer is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from databuild.example import Example
from databuild.models import ModelClient
from databuild.privacy import Anonymizer
from evolve.runners.rollout import Rollout


@dataclass(frozen=True)
class Score:
    """What a scorer made of one reply."""

    value: float
    """From 0 to 1."""
    feedback: str
    """Why, in words that a reflection model can act on."""
    dimensions: Mapping[str, float] = field(default_factory=dict)


class Scorer(Protocol):
    """Compares a rollout with what its row expects."""

    def __call__(self, row: Example, rollout: Rollout, salt: str, /) -> Score:
        """Score a reply. A scorer is never given the candidate. A new `salt` asks for a fresh judgement.

        Raises `BadAnswer` when the row's expected answer doesn't suit it, `CallFailed` on an outage.
        """
        ...


@dataclass(frozen=True)
class ScorerContext:
    """What a scorer may be built from."""

    baseline: str
    labels: tuple[str, ...]
    judge: Callable[[], ModelClient]
    command: str
    folder: Path
    anonymizer: Anonymizer
    skill: str = ""
    """The target's name."""


class BadAnswer(ValueError):
    """The expected answer is not in the form that the scorer reads."""


def pass_or_fail(passed: bool, complaint: str) -> Score:
    return Score(1.0, "Correct.") if passed else Score(0.0, complaint)
