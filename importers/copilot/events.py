"""The event log that the Copilot CLI writes, and that VS Code writes as its transcripts."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from importers.conversation import Conversation, Draft, identity
from importers.copilot import SOURCE
from importers.records import OBJECT, File, Format, content_text, embedded, mapping, objects, string
from importers.tally import INJECTED, REPLAY, SUBAGENT, Tally

_SKILL_CONTEXT = re.compile(r'<skill-context(?:\s+name="([^"]*)")?')
_SKILL_FILE = re.compile(r"[\\/]([^\\/\n\"]++)[\\/]{1,2}SKILL\.md")
_SKILL_COMMAND = re.compile(r'The user explicitly invoked the "/([^"\s]+)" skill\.')
_NOTIFICATION = re.compile(r"<system_(?:notification|reminder)>|\[Terminal \S+ notification: ")
_BUTTON = re.compile(r'@\w+ (?:Try Again|\w+: "Continue to iterate\?")')
_REFUSED = re.compile(r"The user rejected this tool call\.?( User feedback:)?")
_NAMES_INSTRUCTIONS = {"skill": "skill", "task": "agent_type", "runSubagent": "agentName"}


class Data(msgspec.Struct, rename="camel"):
    """The fields of all types of event together. Each type fills a few."""

    content: Any = None
    source: Any = None
    is_autopilot_continuation: Any = None
    parent_tool_call_id: Any = None
    tool_requests: Any = None
    tool_call_id: Any = None
    tool_name: Any = None
    result: msgspec.Raw = msgspec.Raw(b"null")
    error: Any = None
    arguments: Any = None
    name: Any = None
    trigger: Any = None
    summary: Any = None
    context: Any = None
    cwd: Any = None
    branch: Any = None
    head_commit: Any = None
    detached_from_spawning_parent_session_id: Any = None


class Event(msgspec.Struct, rename="camel"):
    """One line of a session's event log."""

    type: str = ""
    id: str | int | None = None
    timestamp: Any = None
    agent_id: Any = None
    data: Data = msgspec.field(default_factory=Data)


_EVENTS = Format(Event, kinds=("user.message", "assistant.message", "session.start", "skill.invoked"))


def read_transcript(file: File, tally: Tally) -> Iterator[Conversation]:
    yield read_events(file, Conversation(file.stem), tally)


def read_events(path: File, conversation: Conversation, tally: Tally) -> Conversation:
    seen: set[str | int] = set()
    is_idle = True
    for event in _EVENTS.lines(path, tally):
        is_prompt = event.type == "user.message"
        if event.id in seen:
            tally.skip(REPLAY, is_prompt)
        elif event.agent_id or event.data.parent_tool_call_id:
            tally.skip(SUBAGENT, is_prompt)
        elif is_prompt:
            is_idle = not _prompt(event, conversation, tally) and is_idle
        elif event.type == "skill.invoked":
            # A skill that the person names can be logged ahead of the prompt that it is for.
            ahead = is_idle and event.data.trigger in ("user-invoked", "context-load")
            (conversation.next_skills if ahead else conversation.current.skills).append(
                string(event.data.name)
            )
        elif event.type.startswith("session."):
            _session(event, conversation)
        else:
            _activity(event, conversation.current)
        if event.type == "assistant.message":
            is_idle = not event.data.tool_requests
        if event.id:
            seen.add(event.id)
    return conversation


def _prompt(event: Event, conversation: Conversation, tally: Tally) -> bool:
    """Whether a person spoke. An injected message sits between a prompt and its answer, and ends no turn."""
    data = event.data
    text, source = content_text(data.content).strip(), string(data.source)
    if command := _SKILL_COMMAND.match(text):
        text = _arguments(text)
        if not text:
            conversation.command(command[1], event.timestamp, event.id)
            return True
        conversation.next_skills.append(command[1])
    elif (skill := _SKILL_CONTEXT.match(text)) or source.startswith("skill-"):
        name = (skill and skill[1]) or source.partition("skill-")[2]
        if name not in conversation.next_skills:
            (conversation.current.skills if conversation.last else conversation.next_skills).append(name)
        tally.skip(INJECTED)
        return False
    elif source not in ("", "user") or data.is_autopilot_continuation or is_injected(text) or not text:
        tally.skip(SUBAGENT if source.startswith("agent-") else INJECTED)
        return False
    key = event.id or f"{conversation.session_id} {len(conversation.drafts)}"
    conversation.ask(identity(SOURCE, key, event.timestamp, text), text, event.timestamp)
    return True


def _arguments(expanded: str) -> str:
    """A skill run as a command is logged with its whole body, and then what the person typed."""
    _, found, arguments = expanded.rpartition("\nARGUMENTS:")
    return arguments.removesuffix("</skill-context>").strip() if found else ""


def is_injected(text: str) -> bool:
    """A notification, or a click on a button, in a store that has no flag for it."""
    return bool(_NOTIFICATION.match(text) or _BUTTON.fullmatch(text))


def _session(event: Event, conversation: Conversation) -> None:
    data = event.data
    if event.type in ("session.start", "session.resume", "session.context_changed"):
        context = mapping(data.context)
        folder = string(context.get("cwd") or data.cwd or context.get("gitRoot"))
        conversation.project = folder or conversation.project
        if folder:  # A context is given whole, so one with no branch is outside any repository.
            conversation.branch = string(context.get("branch") or data.branch)
            conversation.commit = string(context.get("headCommit") or data.head_commit)
        conversation.parent = conversation.parent or string(data.detached_from_spawning_parent_session_id)
    elif event.type == "session.task_complete" and data.summary not in conversation.current.replies[-1:]:
        conversation.current.say(string(data.summary))


def _activity(event: Event, turn: Draft) -> None:
    data = event.data
    if event.type == "assistant.message":
        turn.say(content_text(data.content))
        for request in objects(data.tool_requests):
            use_tool(turn, request.get("toolCallId"), request.get("name"), request.get("arguments"))
    elif event.type == "tool.execution_start":
        if not turn.find_call(string(data.tool_call_id)):  # It usually repeats a request.
            use_tool(turn, data.tool_call_id, data.tool_name, data.arguments)
    elif event.type == "tool.execution_complete":
        _complete(data, turn)
    elif event.type == "abort":
        turn.interrupted = True


def _complete(data: Data, turn: Draft) -> None:
    id, error = string(data.tool_call_id), string(mapping(data.error).get("message") or data.error)
    if turn.steps is not None:
        content = mapping(OBJECT.parse(bytes(data.result))).get("content")
        if error or content is not None:
            turn.result(id, error or content)
    if refused := _REFUSED.match(error):
        turn.refuse(id, error[refused.end() :].strip() if refused[1] else "")


def use_tool(turn: Draft, id: object, name: object, arguments: object) -> None:
    turn.call(string(id), string(name), arguments)
    note_skills(turn, name, arguments)


def note_skills(turn: Draft, name: object, arguments: object) -> None:
    """Note the skill or subagent that a call uses, if any."""
    if key := _NAMES_INSTRUCTIONS.get(string(name)):
        turn.skills.append(string(embedded(arguments).get(key)))
    elif name in ("read_file", "copilot_readFile"):
        turn.skills += skills_read(string(embedded(arguments).get("filePath")))


def skills_read(text: str) -> list[str]:
    """VS Code has no event for a skill: the agent just reads <name>/SKILL.md."""
    return _SKILL_FILE.findall(text) if "SKILL.md" in text else []
