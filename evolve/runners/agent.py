"""The protocol that each kind of agent implements: how to start it, and how to read what it did."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from databuild.processes import Finished, find_program, is_file, split_command
from databuild.replay.messages import json_object
from databuild.settings import AgentSettings, Endpoint
from databuild.target import Target
from databuild.workspace import Workspace
from evolve.runners.rollout import ToolCall
from evolve.runners.stage import Stage

_MAX_DEPTH = 20


@dataclass(frozen=True)
class AgentSetup:
    """What an agent is built from."""

    target: Target
    settings: AgentSettings
    workspace: Workspace
    task_model: Callable[[], Endpoint]
    """Raises when no model is configured, so only agents that use it should call it."""

    def program(self, default: str) -> list[str]:
        """`agent.command` or `default`, with its files named so that they are found from any folder."""
        root = self.workspace.root
        name, *arguments = split_command(self.settings.command or default)
        arguments = [str(root / word) if is_file(root / word) else word for word in arguments]
        return [find_program(name, root), *arguments]


@dataclass(frozen=True)
class Invocation:
    """How to start an agent for one rollout."""

    argv: Sequence[str]
    stdin: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    """Set on top of the variables that the agent inherits."""
    logins: Sequence[Path] = ()
    """The files of the user's login. The sandbox shows those that exist, and lets the agent renew them."""
    reads: Sequence[Path] = ()
    """What the program needs outside the stage, beyond its own installation. Shown read-only."""


@dataclass(frozen=True)
class AgentOutput:
    """What an agent did, not yet anonymized."""

    reply: str | None = None
    """None if it never finished."""
    trace: tuple[ToolCall, ...] = ()
    fault: Literal["", "cut_off", "endless"] = ""
    answered: bool = False
    """Whether its model was heard from."""
    error: str = ""
    """An outage from which it did not recover."""
    status_code: int | None = None
    """The HTTP status behind `error`, if known."""
    input_tokens: int = 0
    output_tokens: int = 0
    loaded: bool = True
    """Whether the candidate reached the model. If not, the rollout is no score. Ignored for a trigger."""
    skills: tuple[str, ...] = ()
    """The name of every skill that the agent loaded, at any point."""


class Agent(Protocol):
    """Built from an `AgentSetup`. Whatever would fail every rollout is an error at that point."""

    name: str
    program: Sequence[str]
    inherits: tuple[str, ...]
    """Patterns for the variables it needs, beyond those that every program gets."""
    destination: Endpoint | None
    """Where tasks are sent, if that is known."""
    concurrency: int

    def launch(self, stage: Stage, prompt: str, task: str) -> Invocation:
        """Install `prompt` on the stage, and say how to start the agent there.

        With `stage.is_trigger`, install the skill where the agent finds it, and neither name nor preload it.
        """
        ...

    def read(self, stage: Stage, finished: Finished) -> AgentOutput:
        """Make sense of the output, which may stop anywhere."""
        ...


def as_words(task: str) -> str:
    """Agents take a leading / or ! as a command to themselves, which the model never sees."""
    return f"Task: {task}" if task.lstrip().startswith(("/", "!")) else task


def events(output: str) -> Iterator[dict[str, Any]]:
    """The JSON objects among the lines. Agents print notices between them, and may be ended mid-line."""
    for line in output.split("\n"):  # splitlines would also split at a U+2028 inside a string
        if (event := json_object(line)) is not None:
            yield event


def dig(value: object, *keys: str) -> Any:
    """The value under nested keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def whole(value: object) -> int:
    return value if isinstance(value, int) and value > 0 else 0


def as_text(value: object, depth: int = 0) -> str:
    """A tool's arguments or result as `key: value` lines.

    JSON's escapes would hide a path from the dataset check, and a secret from the anonymizer.
    """
    if isinstance(value, str) and depth == 0 and value.startswith("{") and "\n" not in value:
        value = next(events(value), value)
    if depth > _MAX_DEPTH:
        return "[nested too deeply]"
    if isinstance(value, dict):
        return "\n".join(f"{key}: {as_text(item, depth + 1)}" for key, item in value.items())
    if isinstance(value, list):
        return "\n".join(as_text(item, depth + 1) for item in value)
    # JSON can spell half of a surrogate pair, which no file or request can hold.
    return "" if value is None else str(value).encode(errors="replace").decode()


class Trace:
    """Pairs tool calls with their results, which come later and in any order."""

    def __init__(self) -> None:
        self._calls: list[ToolCall] = []
        self._place: dict[str, int] = {}

    def call(self, key: object, name: object, arguments: object) -> None:
        self._place[str(key)] = len(self._calls)
        self._calls.append(ToolCall(as_text(name), as_text(arguments)))

    def result(self, key: object, result: object) -> None:
        if (place := self._place.get(str(key))) is not None:
            call = self._calls[place]
            self._calls[place] = ToolCall(call.name, call.arguments, as_text(result))

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        return tuple(self._calls)
