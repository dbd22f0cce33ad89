"""What a back end is given, and what it returns."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from databuild.endpoint import Endpoint
from databuild.progress import Reporter
from databuild.replay import Message


@dataclass(frozen=True)
class Request:
    """One question to a model, in the terms of OpenAI's chat completions."""

    messages: Sequence[Message]
    temperature: float | None
    max_tokens: int
    seed: int | None
    schema: Mapping[str, Any] | None
    tools: Sequence[Mapping[str, Any]] = ()
    id: str = ""
    """A hash of the question and its salt, which is the same whenever the command is run again."""

    @property
    def text(self) -> str:
        """Everything that the model reads, for estimates of its size."""
        calls = [call for message in self.messages for call in message.get("tool_calls") or ()]
        said = [str(message.get("content") or "") for message in self.messages]
        return "".join([*said, *(json.dumps(each, ensure_ascii=False) for each in (*calls, *self.tools))])


@dataclass(frozen=True, slots=True)
class Answer:
    """One reply as a back end read it, with the model's thinking taken out."""

    text: str
    cut_off: bool = False
    input_tokens: int = 0
    output_tokens: int = 0
    """Thinking included."""
    from_reasoning: bool = False
    """The server filed the whole reply as reasoning."""
    tool_calls: tuple[dict[str, Any], ...] = ()
    thinking_tokens: int = 0
    """As the server counted them, or else estimated."""
    constrained: bool = False
    """The request's schema was passed on and accepted."""
    served_by: str = ""
    """The model's name and fingerprint, as the server gave them."""


class Backend(Protocol):
    """One way to reach models. It is made cheaply, shared between threads, and listed in `BACKENDS`.

    The client looks after the cache, the budget, room for thinking and the validation of JSON.
    """

    supports_tools: bool

    def __init__(self, endpoint: Endpoint, reporter: Reporter) -> None: ...

    def identity(self, *, fetch: bool) -> str | None:
        """What answers, for cache keys. None if that can't be known without a download, and not `fetch`."""

    def connect(self) -> None:
        """Get ready to send, or raise `ModelError`. It is called before each request is charged."""

    def send(self, request: Request) -> Answer:
        """Raises `CallFailed` when this request failed, and `ModelError` when every request will."""
