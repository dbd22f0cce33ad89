"""What a runner is given and what it gives back, whatever the runner."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from databuild.errors import DatabuildError
from databuild.example import Example
from databuild.models import CallFailed
from databuild.processes import Finished
from databuild.replay import Replay

MAX_CALL_CHARS = 4_000
"""How much of a tool call's result a rollout keeps, and of an agent's call also of its arguments."""


@dataclass(frozen=True)
class ToolCall:
    """One call that the agent made in a rollout, with its result."""

    name: str
    arguments: str
    result: str = ""
    """Empty for a call that was not executed."""


@dataclass(frozen=True)
class Grade:
    """A score that was given while the rollout's raw text or its checkout still existed."""

    value: float
    feedback: str = ""


@dataclass(frozen=True)
class Rollout:
    """One attempt at one task. For a step, `reply` is its text and `trace` its calls, reads first."""

    reply: str
    trace: tuple[ToolCall, ...] = ()
    fault: Literal["", "cut_off", "endless"] = ""
    """What the prompt did wrong, if anything. It scores 0."""
    diff: str = ""
    """What the agent changed in its checkout, as a unified diff."""
    skills: tuple[str, ...] = ()
    """The names of the skills that the agent loaded."""
    grade: Grade | None = None


class RunVoided(DatabuildError):
    """A rollout touched the dataset, so none of the run's scores can be believed."""


class ScoringFailed(CallFailed):
    """The score command broke down, so the row has no score. Running the agent again would not help."""


@dataclass(frozen=True)
class Task:
    """All that a runner is told about a row: never its expected answer or its provenance."""

    id: str
    text: str
    replay: Replay | None = None
    is_trigger: bool = False
    """Whether the skill is installed but not named, to see if the agent loads it."""

    @classmethod
    def of(cls, row: Example, template: str, *, is_trigger: bool = False) -> "Task":
        return cls(row.id, template.replace("{task_input}", row.task_input), row.replay, is_trigger)

    @property
    def is_step(self) -> bool:
        return bool(self.replay and self.replay.is_step and not self.is_trigger)


class FinishedCheckout(Protocol):
    """A checkout as the agent left it."""

    def had(self, path: str) -> bool:
        """Whether the commit holds the file at this relative path."""
        ...

    def run(self, argv: Sequence[str], *, stdin: str, timeout: float, shown: Sequence[Path]) -> Finished:
        """Run a program there, in the agent's sandbox, which now also shows the paths in `shown`."""
        ...


@dataclass(frozen=True)
class Grader:
    """Scoring that can't wait until a rollout is stored. An agent runner stores the grade under `key`.

    It has one of the two functions. The agent never sees either.
    """

    key: str
    """Changes with the scorer and the expected answer."""
    of_raw: Callable[[Rollout], Grade | None] | None = None
    """Gets the rollout before it is anonymized, so the grade must quote none of it."""
    in_checkout: Callable[[Rollout, FinishedCheckout], Grade] | None = None
    """Gets the anonymized rollout, if it has a checkout."""


class Runner(Protocol):
    """Runs one task under a prompt."""

    name: str
    """How reports name it, with its model."""
    identity: str
    """Changes whenever the same prompt and task could give another rollout."""
    concurrency: int

    def __call__(self, prompt: str, task: Task, *, salt: str = "", grader: Grader | None = None) -> Rollout:
        """Run `task` under `prompt`, or return the stored rollout; a new `salt` asks for a fresh one.

        A fresh rollout costs one call of the budget, and a step one more for each round of reads. An outage
        raises `CallFailed` and is never stored.
        """
        ...
