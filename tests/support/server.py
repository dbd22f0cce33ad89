"""A scripted OpenAI-compatible server on loopback."""

import json
import socket
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import pytest

MODEL = "scripted"


@dataclass(frozen=True)
class Request:
    path: str
    headers: Mapping[str, str]
    """Names are in lower case."""
    body: dict[str, Any]

    @property
    def model(self) -> str:
        return self.body.get("model", "")

    @property
    def system(self) -> str:
        return "\n".join(self._texts("system", "developer"))

    @property
    def user(self) -> str:
        return "\n".join(self._texts("user"))

    @property
    def text(self) -> str:
        return "\n".join(self._texts())

    def _texts(self, *roles: str) -> Iterable[str]:
        for message in self.body.get("messages", []):
            if not roles or message["role"] in roles:
                content = message.get("content") or ""
                yield content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


@dataclass(frozen=True)
class Raw:
    """Any HTTP response. A dict is sent as JSON, and an iterator of strings piece by piece."""

    status: int = 200
    body: Any = ""
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Completion:
    text: str | None = ""
    finish_reason: str = "stop"
    tool_calls: Sequence[Mapping[str, Any]] = ()
    """In OpenAI's form, or as {"name": ..., "arguments": {...}}."""


def thinking(script: Callable[[Request], Any], tokens: Callable[[Request], int] = lambda request: 2500):
    """`script` as a model that thinks first, and counts that against the request's limit."""

    def think(request: Request) -> Raw:
        reply, limit = script(request), request.body["max_tokens"]
        text = reply if isinstance(reply, str) else json.dumps(reply)
        thought = min(tokens(request), limit)
        said = text[: (limit - thought) * 4]
        message = {"role": "assistant", "content": said, "reasoning_content": "hmm " * thought}
        usage = {
            "prompt_tokens": len(request.text) // 4 + 1,
            "completion_tokens": thought + len(said) // 4,
            "completion_tokens_details": {"reasoning_tokens": thought},
        }
        choice = {"message": message, "finish_reason": "stop" if said == text else "length"}
        return Raw(200, {"model": request.model, "choices": [choice], "usage": usage})

    return think


class ScriptedServer:
    """Answers each chat request with `script(request)`: text, a dict or list, a `Completion` or a `Raw`."""

    def __init__(self, script: Callable[[Request], Any] = lambda request: "ok") -> None:
        self.script = script
        self.requests: list[Request] = []
        self.closing = threading.Event()
        """A script that hangs waits on this, so that it ends with the server."""
        self._errors: list[Exception] = []
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.owner, self._http.connections = self, set()
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self) -> "ScriptedServer":
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()
        for connection in self._http.connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        if self._errors:
            # Otherwise a broken script would pass for an outage.
            raise self._errors[0]

    def answer(self, request: Request) -> Raw:
        self.requests.append(request)
        try:
            reply = self.script(request)
        except Exception as error:
            self._errors.append(error)
            return Raw(401, {"error": {"message": f"the test's script raised {error!r}"}})
        if isinstance(reply, Raw):
            return reply
        if not isinstance(reply, Completion):
            reply = Completion(reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False))
        return _respond(request, reply, len(self.requests))


def _respond(request: Request, reply: Completion, number: int) -> Raw:
    message: dict[str, Any] = {"role": "assistant", "content": reply.text}
    finish = reply.finish_reason
    if reply.tool_calls:
        message["tool_calls"] = [_tool_call(call, number, at) for at, call in enumerate(reply.tool_calls)]
        finish = "tool_calls" if finish == "stop" else finish
    read, written = len(request.text) // 4 + 1, len(reply.text or "") // 4 + 1
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    head = {"id": f"chatcmpl-{number}", "object": "chat.completion", "created": 0, "model": request.model}
    if not request.body.get("stream"):
        choice = {"index": 0, "message": message, "finish_reason": finish}
        return Raw(200, head | {"choices": [choice], "usage": usage})
    head["object"] = "chat.completion.chunk"
    chunks = [
        head | {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        head | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage},
    ]
    events = "".join(f"data: {data}\n\n" for data in (*map(json.dumps, chunks), "[DONE]"))
    return Raw(200, events, {"Content-Type": "text/event-stream"})


def _tool_call(call: Mapping[str, Any], number: int, index: int) -> dict[str, Any]:
    function = dict(call.get("function", call))
    if not isinstance(function.get("arguments"), str):
        function["arguments"] = json.dumps(function.get("arguments", {}))
    identity = call.get("id", f"call_{number}_{index}")
    return {"index": index, "id": identity, "type": "function", "function": function}


class _Server(ThreadingHTTPServer):
    request_queue_size = 128
    owner: ScriptedServer
    connections: set[socket.socket]


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    disable_nagle_algorithm = True
    protocol_version = "HTTP/1.1"  # which keeps a connection open, as real servers do
    wbufsize = -1

    def setup(self) -> None:
        super().setup()
        self.server.connections.add(self.connection)

    def handle(self) -> None:
        with suppress(ConnectionError):  # the client gave up, or was killed
            super().handle()

    def finish(self) -> None:
        self.server.connections.discard(self.connection)
        with suppress(ConnectionError):
            super().finish()

    def do_GET(self) -> None:
        listing = {"object": "list", "data": [{"id": MODEL, "object": "model"}]}
        self._send(Raw(200, listing) if self.path.endswith("/models") else Raw(404, "not found"))

    def do_POST(self) -> None:
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.path.partition("?")[0].endswith("/chat/completions"):
            return self._send(Raw(404, "not found"))
        headers = {name.lower(): value for name, value in self.headers.items()}
        return self._send(self.server.owner.answer(Request(self.path, headers, json.loads(content))))

    def _send(self, raw: Raw) -> None:
        body = json.dumps(raw.body) if isinstance(raw.body, dict | list) else raw.body
        headers = {"Content-Type": "application/json"} | dict(raw.headers)
        pieces = (piece.encode() for piece in body)
        if isinstance(body, str | bytes):
            whole = body.encode() if isinstance(body, str) else body
            pieces, headers = [whole], {"Content-Length": str(len(whole))} | headers
        if not isinstance(body, str | bytes) or raw.headers:
            # The body's length is unknown, or the script may have lied about it.
            headers["Connection"] = "close"
        self.send_response_only(raw.status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if not isinstance(body, str | bytes):
            self.wfile.flush()
        for piece in pieces:
            self.wfile.write(piece)
            self.wfile.flush()

    def log_message(self, *_: Any) -> None:
        pass


@pytest.fixture
def server(home, monkeypatch):
    with ScriptedServer() as scripted:
        monkeypatch.setenv("LLM_BASE_URL", scripted.url)
        monkeypatch.setenv("LLM_MODEL", MODEL)
        yield scripted
