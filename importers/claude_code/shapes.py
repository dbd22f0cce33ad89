"""The few keys of a transcript record that matter. Tool output, the bulk of a file, is never built."""

from typing import Any

import msgspec

from importers.records import Format, mapping


class Shape(msgspec.Struct, rename="camel", gc=False):
    """The base of the parts of a record, whose keys are in camel case."""


class ToolInput(msgspec.Struct):
    """The arguments of a tool call that name a skill or a subagent."""

    skill: Any = None
    subagent_type: Any = None


class Block(Shape):
    """One part of a message: text, a tool call or its result."""

    type: str = ""
    text: str | None = None
    name: str | None = None
    id: Any = None
    tool_use_id: Any = msgspec.field(default=None, name="tool_use_id")
    input: msgspec.Raw = msgspec.Raw(b"null")
    is_error: Any = msgspec.field(default=None, name="is_error")
    content: msgspec.Raw = msgspec.Raw(b"null")


Content = str | list[Block | str | None] | None


def text_of(content: Content) -> str:
    if not isinstance(content, list):
        return content or ""
    texts = (block.text if isinstance(block, Block) and block.type == "text" else block for block in content)
    return "\n".join(text for text in texts if isinstance(text, str))


class Message(Shape):
    """What the user or the model said in one record."""

    content: Content = None
    model: Any = None


class Attachment(Shape):
    """Something added to the conversation, such as a prompt typed while the agent was working."""

    type: str = ""
    prompt: Content = None
    command_mode: Any = None
    origin: Any = None
    is_meta: Any = None


class Fork(Shape):
    """The session and message from which this session branched off."""

    session_id: str | None = None
    message_uuid: str | None = None


class Record(Shape):
    """One line of a transcript."""

    type: str = ""
    uuid: str | None = None
    session_id: str | None = None
    parent_uuid: Any = None
    cwd: str | None = None
    git_branch: Any = None
    timestamp: Any = None
    message: Message | None = None
    attachment: Attachment | None = None
    forked_from: Fork | None = None
    is_meta: Any = None
    is_sidechain: Any = None
    is_compact_summary: Any = None
    is_api_error_message: Any = None
    team_name: Any = None
    origin: Any = None
    prompt_source: Any = None
    entrypoint: Any = None
    plan_content: Any = None
    subtype: Any = None
    reason: Any = None
    content: Any = None
    continued_in_session_id: Any = None

    @property
    def is_flagged(self) -> bool:
        """Whether the record says that no person typed it. Saying nothing proves nothing."""
        if self.is_meta or self.is_compact_summary or self.team_name or self.prompt_source == "system":
            return True
        queued = self.attachment
        if queued and (queued.is_meta or queued.command_mode != "prompt"):
            return True
        origin = self.origin or (queued and queued.origin)
        return bool(origin) and mapping(origin).get("kind") not in (None, "human")


KINDS = frozenset(("user", "assistant", "attachment", "queue-operation", "system", "continued-in"))
RECORDS = Format(Record, KINDS, opening='{"parentUuid":')
