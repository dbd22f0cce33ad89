"""One request to a server, with its retries.

The library's own retries are off: they can't see an error inside a 200 response, and they retry an
empty account in vain.
"""

import json
import logging
import random
import re
import ssl
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from time import monotonic
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import httpx2
import openai

from databuild.endpoint import Endpoint
from databuild.models.backends.http.answers import complaint, read_answer
from databuild.models.backends.http.dialect import Dialect
from databuild.models.backends.http.refusals import Transient, fault_of, reached_limit, requested_wait
from databuild.models.backends.protocol import Answer, Request
from databuild.models.batch import abandonable, sleep
from databuild.models.errors import CallFailed, ModelError, Unavailable
from databuild.text import count, cut

MAX_RESPONSE_BYTES = 32 * 2**20
_BACKOFF_SECONDS = (0.5, 1, 2, 4, 8)
_RATE_LIMIT_BACKOFF_SECONDS = (5, 20, 60)
"""Most rate limits count by the minute, so the default three retries must outlast one."""
_KEY_FRAGMENT = 8

# OPENAI_LOG=debug would print every request.
logging.getLogger("openai").setLevel(logging.WARNING)


class _Library(openai.OpenAI):
    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        """Without what OPENAI_ORG_ID, OPENAI_PROJECT_ID and OPENAI_CUSTOM_HEADERS would add."""
        kind = "application/json"
        return {"Accept": kind, "Content-Type": kind, "User-Agent": "databuild-evolve"}


class Connection:
    """Sends requests to one server.

    `name` stands for the server in messages. `warn` hears of each parameter that is dropped.
    """

    def __init__(self, endpoint: Endpoint, name: str, warn: Callable[[str], None]) -> None:
        if not re.fullmatch(r"[ -~]*", endpoint.api_key):
            raise ModelError(f"The key for {name} holds a line break or a non-ASCII character. Set it again.")
        self._endpoint, self._name, self._warn = endpoint, name, warn
        self._dialect = Dialect(endpoint)
        self._reached = False
        url = urlsplit(endpoint.base_url)
        query = dict(parse_qsl(url.query))
        hidden = (endpoint.api_key, unquote(url.password or url.username or ""), *query.values())
        self._secrets = [secret for secret in hidden if len(secret) >= _KEY_FRAGMENT]
        self._library = _Library(
            api_key=endpoint.api_key or "none",
            admin_api_key="",
            base_url=url._replace(query="").geturl(),
            default_query=query,
            max_retries=0,
            timeout=httpx2.Timeout(endpoint.timeout, connect=min(endpoint.timeout, 10)),
            http_client=_http_client(endpoint),
        )
        self._chat_url = f"{self._library.base_url}chat/completions"

    def send(self, request: Request) -> Answer:
        attempts = 0
        while True:
            try:
                if answer := self._attempt(self._dialect.body(request)):
                    return answer
            except Transient as fault:
                attempts += 1
                if attempts > self._endpoint.retries:
                    raise self._given_up(fault, attempts) from None
                pauses = _RATE_LIMIT_BACKOFF_SECONDS if fault.rate_limited else _BACKOFF_SECONDS
                backoff = pauses[min(attempts, len(pauses)) - 1] * random.uniform(0.75, 1)
                sleep(backoff if fault.wait is None else fault.wait)

    def _attempt(self, body: Mapping[str, Any]) -> Answer | None:
        """None when the server refused a parameter, which the next attempt leaves out."""
        try:
            with abandonable():
                content = self._post(body)
        except openai.APIStatusError as error:
            self._reached = True
            said = complaint(error.response.content)
            if error.status_code in (400, 422) and reached_limit(said):
                return Answer("", cut_off=True)
            if error.status_code in (400, 422) and (consequence := self._dialect.learn(body, said)):
                self._warn(f"{self._name} {consequence}.")
                return None
            wait = requested_wait(error.response.headers.get("retry-after", ""), error.response.text)
            raise fault_of(self._name, error.status_code, said, self._quote(said), wait) from None
        except (openai.APIConnectionError, httpx2.RequestError) as error:
            cause = error.__cause__ if isinstance(error, openai.APIConnectionError) else error
            if isinstance(cause, httpx2.TimeoutException) and not isinstance(cause, httpx2.ConnectTimeout):
                self._reached = True
                raise Transient(f"no reply within {self._endpoint.timeout:g} s", timed_out=True) from None
            raise Transient(f"no connection ({self._quote(str(cause))})") from None
        try:
            answer = read_answer(content)
        except ValueError as error:
            raise Transient(self._quote(str(error))) from None
        constrained = "json_schema" in (body.get("response_format") or {})
        return replace(self._without_key(answer), constrained=constrained)

    def _without_key(self, answer: Answer) -> Answer:
        key = self._endpoint.api_key
        if len(key) < 12:  # A stand-in such as "ollama", which may well be a word of the reply.
            return answer
        said = json.dumps([answer.text, answer.served_by, answer.tool_calls])
        text, served_by, calls = json.loads(said.replace(json.dumps(key)[1:-1], "[key]"))
        return replace(answer, text=text, served_by=served_by, tool_calls=tuple(calls))

    def _post(self, body: Mapping[str, Any]) -> bytes:
        deadline = monotonic() + self._endpoint.timeout
        content = bytearray()
        # The body is complete, so the library's typed `create` would only cost time, at import and per call.
        response = self._library.post(
            self._chat_url,
            body={"model": self._endpoint.model, **body},
            options={"security": {"bearer_auth": True}},
            cast_to=httpx2.Response,
            stream=True,
        )
        with closing(response):
            self._reached = True
            # The library's timeout is per read, and a busy server may send blank lines for ever.
            for piece in response.iter_bytes():
                content += piece
                if monotonic() > deadline:
                    raise httpx2.ReadTimeout("the reply never ended")
                if len(content) > MAX_RESPONSE_BYTES:
                    raise CallFailed(f"{self._name} sent more than {MAX_RESPONSE_BYTES >> 20} MB in reply.")
        return bytes(content)

    def _given_up(self, fault: Transient, attempts: int) -> Exception:
        if not self._reached:
            return ModelError(f"Can't reach {self._name}: {fault}. Start the server, or check the base URL.")
        message = f"{self._name} failed after {count(attempts, 'attempt')}: {fault}."
        return CallFailed(message, timed_out=True) if fault.timed_out else Unavailable(message, attempts)

    def _quote(self, said: str) -> str:
        """The server's words, shortened, without any word that holds a piece of a credential."""
        pieces = {
            s[at : at + _KEY_FRAGMENT] for s in self._secrets for at in range(len(s) - _KEY_FRAGMENT + 1)
        }
        words = said.split(maxsplit=300)[:300]
        safe = ("[key]" if any(piece in word for piece in pieces) else word for word in words)
        return cut(" ".join(safe), 300).rstrip(".")


def _http_client(endpoint: Endpoint) -> httpx2.Client:
    # Loading the system's certificates takes as long as dozens of requests. Plain HTTP needs none, so it
    # gets a context that trusts nobody.
    is_plain = urlsplit(endpoint.base_url).scheme == "http"
    try:
        # A redirect, or a proxy in front of loopback, would take text where nobody approved it.
        return httpx2.Client(
            verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if is_plain else True,
            follow_redirects=False,
            trust_env=not endpoint.is_loopback,
            limits=httpx2.Limits(max_connections=None),
        )
    except ImportError:
        raise ModelError("The environment names a SOCKS proxy. To use it, run: pip install socksio") from None
    except (ValueError, httpx2.InvalidURL):
        # The library's words are left out: a proxy's URL may hold a password.
        raise ModelError(
            "HTTPS_PROXY, HTTP_PROXY, ALL_PROXY or NO_PROXY can't be used. A proxy's URL starts with "
            "http://, https:// or socks5://."
        ) from None
