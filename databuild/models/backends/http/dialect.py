"""Which parameters a server takes, learnt from its refusals."""

import re
from collections.abc import Mapping
from typing import Any

from databuild.endpoint import Endpoint
from databuild.models.backends.protocol import Request
from databuild.replay import Message

_CONSEQUENCES = {
    "temperature": "refuses a temperature, so it samples at its own default and replies may vary",
    "seed": "refuses a seed, so sampled replies can't be repeated",
    "reasoning_effort": "refuses the reasoning setting, so it thinks as much as it does by default",
    "thinking": "refuses to switch thinking off, so it thinks as much as it does by default",
    "reasoning_content": "wants the thinking behind earlier steps, and gets an empty text in its place",
    "max_tokens": "refuses max_tokens, so it gets max_completion_tokens",
    "json_schema": "refuses a JSON schema, so replies are checked here instead of constrained there",
    "bare_schema": "refuses a schema that is not an object, so its choice of label is not constrained",
    "json_object": "refuses JSON mode, so the shape is asked for in words only",
}
_OPTIONAL = {
    "temperature": r"\btemperature\b",
    "seed": r"\bseed\b",
    "reasoning_effort": r"reasoning.effort|think value|support thinking",
    "thinking": r"\bthinking\b(?! mode)",
}
_ABOUT_FORMAT = re.compile(r"response.format|json.schema|json.object|json mode|structured output|grammar")
_ABOUT_SUPPORT = re.compile(r"support|max_completion_tokens|unknown|unrecogni[sz]ed|not permitted")


class Dialect:
    """Writes request bodies for one server."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._refused: set[str] = set()
        self._is_deepseek = endpoint.address.endswith(".deepseek.com") or endpoint.model.startswith(
            ("deepseek-flash", "deepseek-v")
        )
        self._wants_reasoning = endpoint.address.endswith(".deepseek.com")

    def body(self, request: Request) -> dict[str, Any]:
        """The request's parameters, as far as this server takes them."""
        # Ollama ignores max_completion_tokens without a word, so the older name is tried first.
        limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        wanted = {
            limit: request.max_tokens,
            "temperature": request.temperature,
            "seed": request.seed,
            "response_format": self._format(request),
            "tools": [dict(tool) for tool in request.tools] or None,
            **self._reasoning(),
        }
        taken = {name: v for name, v in wanted.items() if v is not None and name not in self._refused}
        messages = [self._message(message, request) for message in request.messages]
        return {"messages": messages, **taken, **self._endpoint.extra_body}

    def learn(self, sent: Mapping[str, Any], complaint: str) -> str | None:
        """Stop sending the parameter that `complaint` names, and say what follows. None if it names none."""
        said = complaint.lower()
        if "reasoning_content" in said:
            if not sent.get("tools") or any("reasoning_content" in message for message in sent["messages"]):
                return None
            self._wants_reasoning = True
            return _CONSEQUENCES["reasoning_content"] if _has_steps(sent) else None
        sent = {name: value for name, value in sent.items() if name not in self._endpoint.extra_body}
        named = [name for name, words in _OPTIONAL.items() if name in sent and re.search(words, said)]
        # "max_tokens is too large" is about the value, which another name wouldn't cure.
        if "max_tokens" in sent and "max_tokens" in said and _ABOUT_SUPPORT.search(said):
            named += [] if re.search(r"too large|at most|context", said) else ["max_tokens"]
        if (form := sent.get("response_format")) and _ABOUT_FORMAT.search(said):
            named.insert(0, _kind(form["json_schema"]["schema"]) if "json_schema" in form else "json_object")
        if not named:
            return None
        self._refused.add(named[0])
        return _CONSEQUENCES[named[0]]

    def _reasoning(self) -> dict[str, Any]:
        if self._endpoint.reasoning != "off":
            return {"reasoning_effort": self._endpoint.reasoning}
        return {"thinking": {"type": "disabled"}} if self._is_deepseek else {"reasoning_effort": "none"}

    def _message(self, message: Message, request: Request) -> dict[str, Any]:
        # With tools, DeepSeek wants each earlier step's thinking back. A recorded step has none.
        if self._wants_reasoning and request.tools and message["role"] == "assistant":
            return {"reasoning_content": "", **message}
        return dict(message)

    def _format(self, request: Request) -> dict[str, Any] | None:
        if request.schema is None:
            return None
        if (kind := _kind(request.schema)) not in self._refused:
            return {"type": "json_schema", "json_schema": {"name": "reply", "schema": dict(request.schema)}}
        # JSON mode gives only objects, and is refused unless the prompt has the word in it.
        asks_for_json = "json" in request.text.lower()
        if kind == "json_schema" and asks_for_json and "json_object" not in self._refused:
            return {"type": "json_object"}
        return None


def _has_steps(body: Mapping[str, Any]) -> bool:
    return any(message["role"] == "assistant" for message in body["messages"])


def _kind(schema: Mapping[str, Any]) -> str:
    return "json_schema" if schema.get("type") == "object" else "bare_schema"
