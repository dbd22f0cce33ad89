"""A model in one role: the cache first, then the budget, then the server."""

import json
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, field, replace
from time import monotonic
from typing import Any
from weakref import WeakValueDictionary

from pydantic import BaseModel

from databuild.endpoint import Endpoint
from databuild.files import fingerprint, sha256
from databuild.models.backends.protocol import Request
from databuild.models.batch import abandonable, slot_given_up
from databuild.models.budget import Budget
from databuild.models.cache import ReplyCache
from databuild.models.caller import Caller
from databuild.models.errors import CallFailed, ModelError
from databuild.models.shapes import Shape, could_be_constrained, describe, is_json, read_as, schema_of
from databuild.progress import SILENT, Reporter
from databuild.replay import Message
from databuild.text import count, cut

__all__ = ["Message", "ModelClient", "Reply"]

_MAX_TOKENS = 1024
_MAX_CORRECTIONS = 2
_SECONDS_KNOWN_TO_WORK = 60

_in_flight: "WeakValueDictionary[str, threading.Lock]" = WeakValueDictionary()
_in_flight_lock = threading.Lock()


@dataclass(frozen=True, slots=True)
class Reply:
    """What a model said, without its thinking."""

    text: str
    cut_off: bool = False
    cached: bool = False
    tool_calls: tuple[dict[str, Any], ...] = ()
    """In OpenAI's form: `id`, `type`, and `function` with `name` and `arguments` as JSON text."""
    constrained: bool | None = field(default=None, compare=False)
    """Whether the server kept to the schema. None if there was none, or the first release stored this."""
    served_by: str = field(default="", compare=False)
    """The model's name and fingerprint, if the server gave them."""


class ModelClient:
    """A model in one role. It is cheap to make, safe to share between threads, and connects when it must.

    In every method, `salt` tells apart requests that are otherwise the same, and `about` names the
    rows whose removal must also erase the stored reply. `max_tokens` is the room for the answer; a model
    that thinks first is given more.
    """

    def __init__(
        self, endpoint: Endpoint, role: str, *, cache: ReplyCache, budget: Budget, reporter: Reporter = SILENT
    ) -> None:
        self.endpoint, self.role, self.cache, self.budget = endpoint, role, cache, budget
        self._caller = Caller(endpoint, role, budget, reporter)
        self._constrained: set[bool] = set()

    @property
    def identity(self) -> str:
        """What answers: the model and its server, or a local model's file, which is fetched if need be."""
        identity, endpoint = self._caller.backend.identity(fetch=True), self.endpoint
        tuning = (endpoint.max_tokens, endpoint.reasoning, dict(endpoint.extra_body))
        return f"{identity} {fingerprint(*tuning)}" if any(tuning) else str(identity)

    @property
    def supports_tools(self) -> bool:
        """Whether `complete` can be given `tools`, and messages that hold tool calls."""
        return self._caller.backend.supports_tools

    @property
    def schema_honoured(self) -> bool:
        """Whether `complete` was given a schema, and the server kept to it in every reply so far."""
        return self._constrained == {True}

    @property
    def served_by(self) -> tuple[str, ...]:
        """Each model name and fingerprint that the server has given in a fresh reply to this client."""
        return tuple(sorted(self._caller.served_by.copy()))

    def check(self, *, charge: bool = True) -> None:
        """Raise `ModelError` or `CallFailed` unless the model answers now.

        It makes one tiny call, which is never stored, unless this client had a fresh reply in the last
        minute. For `files:` it only makes the folders.
        """
        last = self._caller.last_answered
        if self.endpoint.answers_later:
            self._caller.backend.connect()
        elif last is None or monotonic() - last > _SECONDS_KNOWN_TO_WORK:
            question = [{"role": "user", "content": "Reply with the word OK."}]
            self._caller.call(self._fresh(Request(question, 0, 16, None, None), ""), charge=charge)

    def complete(
        self,
        messages: Sequence[Message],
        *,
        temperature: float | None = 0,
        max_tokens: int = _MAX_TOKENS,
        seed: int | None = None,
        schema: Mapping[str, Any] | None = None,
        salt: str = "",
        about: Iterable[str] = (),
        tools: Sequence[Mapping[str, Any]] = (),
    ) -> Reply:
        """The model's reply, even an empty or cut-off one, since the prompt may be the cause.

        `schema` constrains the reply where the server can, and nothing checks the result: under a
        string schema the text may come with its JSON quotes or without, and with blanks after it.
        `tools` are declarations in OpenAI's form. The model may call them, and nothing is executed.
        """
        request, rows = Request(messages, temperature, max_tokens, seed, schema, tools), tuple(about)
        if not self.supports_tools and (tools or any(message.get("tool_calls") for message in messages)):
            raise ModelError(
                f"{self.endpoint} can't be given tools. Choose a model at a server, or files:DIR."
            )
        key = self._key(request, salt)
        with self._turn(key):
            if reply := _stored_reply(self.cache.get(key, rows)):
                self.budget.record_cached(self.role)
            else:
                answer = self._caller.call(self._fresh(request, _request_id(request, salt)), charge=True)
                # Under a schema, Ollama can fill the room that is left after a whole value with blanks.
                cut_off = answer.cut_off and not (schema and is_json(answer.text))
                kept_to = None
                if schema:
                    kept_to = answer.constrained and (cut_off or could_be_constrained(answer.text, schema))
                reply = Reply(answer.text, cut_off, False, answer.tool_calls, kept_to, answer.served_by)
                self.cache.put(key, json.dumps(asdict(reply), ensure_ascii=False), rows)
        if reply.constrained is not None:
            self._constrained.add(reply.constrained)
        return reply

    def structured(
        self,
        messages: Sequence[Message],
        shape: type[Shape],
        *,
        temperature: float | None = 0,
        max_tokens: int = _MAX_TOKENS,
        seed: int | None = None,
        salt: str = "",
        about: Iterable[str] = (),
        filed_under: Sequence[Message] | None = None,
        clean: Callable[[Shape], Shape] | None = None,
        must_end: bool = False,
    ) -> Shape:
        """A reply that is valid for `shape`. The model is told what was wrong and gets two more tries.

        `filed_under` stands for `messages` in the cache, when they hold a hint that is not worth a new
        reply. `clean` is applied to a fresh reply before any file holds it. With `must_end`, a reply that
        hit the length limit is refused even if it parses.
        """
        request = Request(_described(messages, shape), temperature, max_tokens, seed, schema_of(shape))
        filed = replace(request, messages=_described(filed_under, shape)) if filed_under else request
        key, rows = self._key(filed, salt), tuple(about)
        with self._turn(key):
            if (stored := self.cache.get(key, rows)) is not None:
                try:
                    value = read_as(shape, stored)
                except ValueError:
                    pass  # Validators, which a schema doesn't show, have changed since it was stored.
                else:
                    self.budget.record_cached(self.role)
                    return value
            value, text = self._insist(self._fresh(request, _request_id(filed, salt)), shape, must_end)
            if clean:
                value = clean(value)
                text = value.model_dump_json(by_alias=True)
            self.cache.put(key, text, rows)
            return value

    def is_cached(
        self,
        messages: Sequence[Message],
        shape: type[BaseModel] | None = None,
        *,
        temperature: float | None = 0,
        max_tokens: int = _MAX_TOKENS,
        seed: int | None = None,
        schema: Mapping[str, Any] | None = None,
        salt: str = "",
        tools: Sequence[Mapping[str, Any]] = (),
    ) -> bool:
        """Whether `complete`, or with a `shape` `structured`, would be free. Nothing is sent or fetched."""
        if self._caller.backend.identity(fetch=False) is None:
            return False
        if shape:
            messages, schema = _described(messages, shape), schema_of(shape)
        key = self._key(Request(messages, temperature, max_tokens, seed, schema, tools), salt)
        stored = self.cache.get(key)
        return (stored if shape else _stored_reply(stored)) is not None

    def _insist(self, request: Request, shape: type[Shape], must_end: bool) -> tuple[Shape, str]:
        attempts = 1 + min(self.endpoint.retries, _MAX_CORRECTIONS)
        asked = request
        for attempt in range(attempts):
            answer = self._caller.call(asked, charge=attempt == 0)
            try:
                if must_end and answer.cut_off:
                    raise ValueError
                return read_as(shape, answer.text), answer.text
            except ValueError as error:
                fault = "it was cut off at the length limit" if answer.cut_off else str(error)
            # At temperature 0 the same request would only get the same reply.
            correction = f"That reply can't be used: {fault}. Send the whole JSON object again, briefly."
            exchange = (
                {"role": "assistant", "content": cut(answer.text, 1000).strip() or "(nothing)"},
                {"role": "user", "content": correction},
            )
            room = request.max_tokens * 2 if answer.cut_off else asked.max_tokens
            said, again = [*request.messages, *exchange], fingerprint(request.id, attempt, exchange)
            asked = replace(request, messages=said, max_tokens=room, id=again)
        raise CallFailed(f"{self.endpoint} gave no usable reply in {count(attempts, 'attempt')}: {fault}.")

    def _fresh(self, request: Request, request_id: str) -> Request:
        return replace(request, id=request_id, max_tokens=self.endpoint.max_tokens or request.max_tokens)

    def _key(self, request: Request, salt: str) -> str:
        return sha256(json.dumps((self.identity, *_question(request, salt))))

    @contextmanager
    def _turn(self, key: str) -> Iterator[None]:
        """Hold the lock of one request, so that threads which ask the same thing at once buy it once."""
        with _in_flight_lock:
            lock = _in_flight.setdefault(key, threading.Lock())
        with slot_given_up() if self.endpoint.answers_later else nullcontext():
            with abandonable():
                lock.acquire()
            try:
                yield
            finally:
                lock.release()


def _question(request: Request, salt: str) -> list[object]:
    """What makes a request the same as another. Without tools, these are the first release's parts."""
    temperature = None if request.temperature is None else float(request.temperature)
    said = [(message["role"], message.get("content")) for message in request.messages]
    parts: list[object] = [said, temperature, request.max_tokens, request.seed, request.schema, salt]
    calls = [(message.get("tool_calls"), message.get("tool_call_id")) for message in request.messages]
    if request.tools or any(map(any, calls)):
        parts.append(json.dumps([calls, request.tools], sort_keys=True, default=dict))
    return parts


def _request_id(request: Request, salt: str) -> str:
    return fingerprint(*_question(request, salt))


def _stored_reply(stored: str | None) -> Reply | None:
    if stored is None:
        return None
    kept = json.loads(stored)
    if kept == {"text": "", "cut_off": True}:  # The first release stored replies cut off in mid-thought.
        return None
    return Reply(**kept | {"cached": True, "tool_calls": tuple(kept.get("tool_calls", ()))})


def _described(messages: Sequence[Message], shape: type[BaseModel]) -> list[Message]:
    """`messages` with the shape in the system message, where a server's prefix cache covers it."""
    if messages and messages[0]["role"] == "system":
        return [
            {"role": "system", "content": f"{messages[0]['content']}\n\n{describe(shape)}"},
            *messages[1:],
        ]
    return [{"role": "system", "content": describe(shape)}, *messages]
