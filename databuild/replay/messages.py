"""Reading OpenAI chat messages, the form in which a replay holds a conversation."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

Message = Mapping[str, Any]
"""`role` and `content`. An assistant's may have `tool_calls`, and a tool's has `tool_call_id`.

`importers.recording` names the same type. Importing it from there would load every reader for `--help`.
"""

_SPEAKERS = {"user": "PERSON", "assistant": "AGENT", "tool": "RESULT", "system": "SYSTEM"}
_JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", list: "array", dict: "object"}


class Call(NamedTuple):
    """One tool call of an assistant message."""

    id: str
    name: str
    arguments: str
    """A JSON object, as text."""


def calls_of(message: Message) -> list[Call]:
    return [
        Call(call["id"], call["function"]["name"], call["function"]["arguments"])
        for call in message.get("tool_calls") or ()
    ]


def declare_tools(messages: Iterable[Message]) -> tuple[dict[str, Any], ...]:
    """Declarations for the tools that `messages` call, since most histories record none."""
    parameters: dict[str, dict[str, Any]] = {}
    for message in messages:
        for call in calls_of(message):
            known = parameters.setdefault(call.name, {})
            for name, value in arguments_of(call).items():
                if kind := _JSON_TYPES.get(type(value)):
                    known.setdefault(name, {"type": kind} | ({"items": {}} if kind == "array" else {}))
    return tuple(
        {
            "type": "function",
            "function": {"name": name, "parameters": {"type": "object", "properties": parameters[name]}},
        }
        for name in sorted(parameters)
    )


def render(messages: Iterable[Message], *, part_chars: int | None = None) -> str:
    """The messages as plain text for a person or a judge, with each text and call cut to `part_chars`."""
    parts = []
    for message in messages:
        if message.get("content") or message["role"] == "tool":
            parts.append(f"{_SPEAKERS[message['role']]}: {shorten(message['content'] or '', part_chars)}")
        parts += [f"CALL {call.name}: {shorten(call.arguments, part_chars)}" for call in calls_of(message)]
    return "\n".join(parts)


def shorten(text: str, limit: int | None) -> str:
    """`text` without its middle. The start says what a text is, and the end says how it turned out."""
    mark = "\n[...]\n"
    if limit is None or len(text) <= max(limit, len(mark)):
        return text
    room = max(limit - len(mark), 0)
    tail = room // 3
    return text[: room - tail] + mark + text[len(text) - tail :]


def arguments_of(call: Call) -> dict[str, Any]:
    """The call's arguments, or none if they are not a JSON object."""
    return json_object(call.arguments) or {}


def json_object(text: str) -> dict[str, Any] | None:
    """The object that `text` holds, or None. A model may write anything at all as a call's arguments."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
