"""What a proposer is: it reads how a prompt did on train rows, and suggests a better one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from databuild.example import Example
from evolve.scoring.outcome import Outcome

MAX_FAILURES = 8

_PERTURBATIONS = (
    "State more exactly what a reply must contain and what form it must take.",
    "Find the instruction that is easiest to misread, and say precisely what it means.",
    "Say what to do when a request is ambiguous, incomplete or out of scope.",
    "Remove or shorten the passage that adds least.",
    "Add a check that the assistant makes before it answers.",
)


@dataclass(frozen=True)
class Attempt:
    """One row, and how a prompt did on it."""

    row: Example
    outcome: Outcome


@dataclass(frozen=True)
class Rejection:
    """An earlier proposal that did not join the population, and why."""

    diagnosis: str
    reason: str


@dataclass(frozen=True)
class ProposalRequest:
    """All that a proposer is told. Its rows are train rows only."""

    parent: str
    size_limit: int
    failures: tuple[Attempt, ...]
    """Empty for a perturbation."""
    passes: tuple[Attempt, ...]
    """Rows of the same minibatch that the parent gets right."""
    rejected: tuple[Rejection, ...]
    """The latest last."""
    perturbation: int | None
    """Which variant of the baseline is wanted, counting from 0."""
    seed: int

    @property
    def hint(self) -> str:
        """What a perturbation should try, since it has no failures to go on."""
        if self.perturbation is None:
            return ""
        return f"No failures are known yet. {_PERTURBATIONS[self.perturbation % len(_PERTURBATIONS)]}"


@dataclass(frozen=True)
class Suggestion:
    """A new prompt, and the cause of failure that it is meant to remove."""

    diagnosis: str
    text: str | None
    fault: str = ""
    """Why there is no text."""


class Proposer(Protocol):
    """Writes one suggestion. It raises `CallFailed` when the reflection model gives no usable reply."""

    calls: int
    """The most calls that one suggestion takes."""

    def __call__(self, request: ProposalRequest) -> Suggestion: ...


def pick_failures(attempts: Sequence[Attempt]) -> tuple[Attempt, ...]:
    """At most MAX_FAILURES of those below full marks: the commonest category first, the worst rows first."""
    failures = [one for one in attempts if one.outcome.score is not None and one.outcome.score < 1]
    by_category = defaultdict(list)
    for failure in sorted(failures, key=lambda failure: failure.outcome.score or 0):
        by_category[failure.row.category].append(failure)
    grouped = [
        failure for members in sorted(by_category.values(), key=len, reverse=True) for failure in members
    ]
    return tuple(grouped[:MAX_FAILURES])


def with_line_ends_of(model: str, text: str) -> str:
    text = text.replace("\r\n", "\n")
    return text.replace("\n", "\r\n") if "\r\n" in model else text
