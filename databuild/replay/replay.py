"""The `replay` field of a row, and the checks that a stored or added one must pass."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, Self, get_args

from databuild.replay.messages import Message, calls_of

Need = Literal["repo", "service"]
NEEDS: tuple[Need, ...] = get_args(Need)

_ROLES = {"messages": ("system", "user", "assistant", "tool"), "steps": ("assistant", "tool")}
_FULL_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


@dataclass(frozen=True, slots=True)
class Replay:
    """What surrounded a task. It holds nothing from after the step that the row tests."""

    messages: tuple[Message, ...] = ()
    """The conversation before the task."""
    steps: tuple[Message, ...] = ()
    """The agent's own calls and their results after the task, up to the step that is tested."""
    tools: tuple[Mapping[str, Any], ...] = ()
    """Declarations of the tools that the agent had."""
    commit: str = ""
    """The full hash at which the task was typed."""
    needs: tuple[Need, ...] = ()
    """What a fair attempt needs beyond the row itself."""

    @property
    def is_step(self) -> bool:
        """Whether the row tests what the agent does next, and not a whole answer."""
        return bool(self.steps or self.tools)

    def to_dict(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value if name == "commit" else list(value) for name, value in values.items() if value}

    @classmethod
    def from_dict(cls, record: object) -> Self:
        """Raises ValueError with a clause that says what is wrong, and quotes no text."""
        if not isinstance(record, Mapping):
            raise ValueError("its replay is not a JSON object")
        known = [field.name for field in fields(cls)]
        if set(record) - set(known):
            raise ValueError(f"its replay has a key other than {', '.join(known)}")
        commit, needs, tools = record.get("commit") or "", _list(record, "needs"), _list(record, "tools")
        if commit and not (isinstance(commit, str) and _FULL_HASH.fullmatch(commit)):
            raise ValueError("its replay's commit is not a full hash")
        if any(need not in NEEDS for need in needs):
            raise ValueError(f"its replay needs something other than {' or '.join(NEEDS)}")
        if not all(_names_a_function(tool) for tool in tools):
            raise ValueError("its replay has a tool without function.name")
        return cls(_messages(record, "messages"), _messages(record, "steps"), tools, commit, needs)


def needs_of(replay: Replay | None, provenance: Mapping[str, Any]) -> set[str]:
    """What a row needs. A dataset of format 1 holds no replay, so there the needs are in the provenance."""
    noted = provenance.get("needs")
    return {*(replay.needs if replay else ()), *map(str, noted if isinstance(noted, list) else ())}


def _list(record: Mapping[str, Any], key: str) -> tuple[Any, ...]:
    value = record.get(key) or ()
    if not isinstance(value, list | tuple):
        raise ValueError(f"its replay's {key} is not a list")
    return tuple(value)


def _messages(record: Mapping[str, Any], key: str) -> tuple[Message, ...]:
    messages = _list(record, key)
    unanswered: list[str] = []
    for number, message in enumerate(messages, 1):
        if fault := _fault(message, _ROLES[key], unanswered):
            raise ValueError(f"number {number} of its replay's {key} {fault}")
        if message["role"] == "tool":
            unanswered.remove(message["tool_call_id"])
        else:
            unanswered = [call.id for call in calls_of(message)]
    if unanswered:
        raise ValueError(f"its replay's {key} end with a tool call that has no result")
    return messages


def _fault(message: object, roles: Sequence[str], unanswered: Sequence[str]) -> str:
    if not isinstance(message, Mapping) or message.get("role") not in roles:
        return f"has no role among {', '.join(roles)}"
    calls = message.get("tool_calls") or ()
    if not isinstance(message.get("content"), str) and not (calls and message.get("content") is None):
        return "has no text as its content"
    if not isinstance(calls, list | tuple) or not all(map(_is_call, calls)):
        return "has a tool call without an id, function.name and function.arguments as text"
    if calls and message["role"] != "assistant":
        return "has tool calls, and is not the assistant's"
    if message["role"] == "tool":
        return "" if message.get("tool_call_id") in unanswered else "is the result of no call before it"
    return "follows a tool call that has no result" if unanswered else ""


def _names_a_function(value: object) -> bool:
    function = value.get("function") if isinstance(value, Mapping) else None
    return isinstance(function, Mapping) and isinstance(function.get("name"), str)


def _is_call(call: Any) -> bool:
    return (
        _names_a_function(call)
        and isinstance(call.get("id"), str)
        and isinstance(call["function"].get("arguments"), str)
    )
