"""A row's replay in the shapes that other tools take."""

from typing import Any

from databuild.example import Example
from databuild.replay import Message, calls_of, render
from databuild.replay.messages import json_object


def has_conversation(row: Example) -> bool:
    return bool(row.replay and (row.replay.messages or row.replay.steps))


def chat_messages(row: Example) -> list[Message]:
    """All that a model is sent after the prompt, as OpenAI chat messages."""
    before, after = (row.replay.messages, row.replay.steps) if row.replay else ((), ())
    return [*before, {"role": "user", "content": row.task_input}, *after]


def inspect_messages(row: Example) -> list[dict[str, Any]]:
    """Inspect wants text as every message's content, a call's arguments as an object, and results named."""
    messages = []
    names: dict[str, str] = {}
    for message in chat_messages(row):
        converted = {"role": message["role"], "content": message.get("content") or ""}
        if calls := calls_of(message):
            names |= {call.id: call.name for call in calls}
            converted["tool_calls"] = [
                {"id": call.id, "function": call.name, "arguments": _object(call.arguments)} for call in calls
            ]
        if message["role"] == "tool":
            converted |= {"tool_call_id": message["tool_call_id"], "function": names[message["tool_call_id"]]}
        messages.append(converted)
    return messages


def one_text(row: Example) -> str:
    """The task, with its conversation written out around it, for a tool that takes a single message."""
    if not has_conversation(row):
        return row.task_input
    return f"Continue this conversation as AGENT.\n\n{render(chat_messages(row))}"


def _object(arguments: str) -> dict[str, Any]:
    value = json_object(arguments)
    return {"arguments": arguments} if value is None else value
