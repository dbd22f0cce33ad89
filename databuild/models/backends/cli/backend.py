"""The back end `cli:NAME[/MODEL]`, which starts the agent once for each request, in an empty folder."""

import json
import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from databuild.endpoint import Endpoint
from databuild.errors import DatabuildError, UsageError
from databuild.models.backends.cli.claude import Claude
from databuild.models.backends.cli.codex import Codex
from databuild.models.backends.cli.copilot import Copilot
from databuild.models.backends.cli.program import Failure, Program, events_in
from databuild.models.backends.protocol import Answer, Request
from databuild.models.batch import sleep
from databuild.models.errors import CallFailed, ModelError, Unavailable, UsageLimit
from databuild.processes import find_program, run_process
from databuild.progress import Reporter
from databuild.replay import Message
from databuild.text import count, cut

PROGRAMS: dict[str, type[Program]] = {"claude": Claude, "codex": Codex, "copilot": Copilot}

# With CLAUDECODE set, Claude Code refuses to start.
_WITHHELD = ("LLM_API_KEY", "CLAUDECODE", "COPILOT_ALLOW_ALL")
_SECONDS_BETWEEN_ATTEMPTS = 2
_LIMIT = re.compile(r"(usage|rate|session|weekly).limit|hit your .{0,20}limit|quota|credit balance", re.I)
_LOGIN = re.compile(r"\blog ?in\b|logged in|sign in|authenticat|unauthorized|api.key", re.IGNORECASE)
_NO_SUCH_MODEL = re.compile(r"model\b.{0,80}\bnot (exist|found|available|supported)", re.IGNORECASE)


class CliBackend:
    """The agents' command lines take neither tool declarations nor a schema, temperature or token limit."""

    supports_tools = False

    def __init__(self, endpoint: Endpoint, reporter: Reporter) -> None:
        self._endpoint, self._reporter = endpoint, reporter
        self._name, _, model = endpoint.argument.partition("/")
        if self._name not in PROGRAMS:
            known = ", ".join(f"cli:{name}" for name in PROGRAMS)
            raise UsageError(
                f"There is no model {endpoint.model}. Choose from {known}, or add /MODEL to one."
            )
        self._program = PROGRAMS[self._name](model, endpoint.reasoning, reporter)
        self._executable = ""
        self._has_answered = False

    def identity(self, *, fetch: bool) -> str:
        return f"cli:{self._name}/{self._program.model}"

    def connect(self) -> None:
        if self._executable:
            return
        name, warn = self._endpoint, self._reporter.warn
        for variable in filter(os.environ.get, self._program.billed_variables):
            warn(f"{variable} is set, so {name} bills that key and not your subscription.")
        warn(f"{name} takes no temperature, so its replies vary from one request to the next.")
        if name.max_tokens or name.extra_body:
            warn(f"{name} takes neither max_tokens nor extra_body, so they are left out.")
        try:
            self._executable = find_program(self._name, Path.cwd())
        except DatabuildError as error:
            raise ModelError(str(error)) from None

    def send(self, request: Request) -> Answer:
        attempts = self._endpoint.retries + 1
        for attempt in range(attempts):
            if attempt:
                sleep(_SECONDS_BETWEEN_ATTEMPTS * attempt)
            if isinstance(outcome := self._attempt(request), Answer):
                self._has_answered = True
                return outcome
            self._raise_if_lasting(outcome)
            failure = outcome
        said = self._quote(failure.message)
        raise Unavailable(f"{self._endpoint} failed after {count(attempts, 'attempt')}: {said}.", attempts)

    def _attempt(self, request: Request) -> Answer | Failure:
        with tempfile.TemporaryDirectory(prefix="databuild-", ignore_cleanup_errors=True) as folder:
            scratch = Path(folder)
            (scratch / "empty").mkdir()
            launch = self._program.launch(self._executable, scratch, *_as_two_texts(request.messages))
            inherited = {name: value for name, value in os.environ.items() if name not in _WITHHELD}
            finished = run_process(
                [self._executable, *launch.arguments],
                cwd=scratch / "empty",
                stdin=launch.stdin,
                env=inherited | dict(launch.variables),
                timeout=self._endpoint.timeout,
            )
        if finished.timed_out:
            raise CallFailed(
                f"{self._endpoint} gave no reply in {self._endpoint.timeout:g} s.", timed_out=True
            )
        events = list(events_in(finished.stdout))
        outcome = self._program.read(events)
        if isinstance(outcome, Failure) or (outcome and finished.status == 0):
            return outcome
        said = f"it ended with status {finished.status} and no reply: {finished.stderr.strip()[-250:]}"
        if not events and not self._has_answered and not _LIMIT.search(said):
            raise ModelError(
                f"{self._endpoint} doesn't start ({self._quote(said)}). "
                f"Check that {self._name} is up to date and logged in."
            )
        return Failure(said)

    def _raise_if_lasting(self, failure: Failure) -> None:
        name, said = self._endpoint, self._quote(failure.message)
        if failure.status in (402, 429) or _LIMIT.search(failure.message):
            raise UsageLimit(f"{name} has reached a usage limit ({said}). The replies so far are stored.")
        if failure.status in (401, 403) or _LOGIN.search(failure.message):
            # Its words are left out: they tend to show both ends of a key.
            raise ModelError(f"{name} was refused. Run {self._name} by hand, and log in or correct its key.")
        if failure.status == 404 or _NO_SUCH_MODEL.search(failure.message):
            raise ModelError(f"{name} can't use its model ({said}). Name another: cli:{self._name}/MODEL.")
        if failure.status in (400, 413, 422):
            raise CallFailed(f"{name} refused the request ({said}).")

    def _quote(self, said: str) -> str:
        for name, value in os.environ.items():
            if len(value) >= 12 and re.search("KEY|TOKEN|SECRET", name):
                said = said.replace(value, "[key]")
        return cut(" ".join(said.split()), 300).rstrip(".:")


def _as_two_texts(messages: Sequence[Message]) -> tuple[str, str]:
    """The system prompt, and the one message that stands for the rest of the conversation."""
    system = "\n\n".join(message["content"] for message in messages if message["role"] == "system")
    said = [{"role": m["role"], "content": m["content"]} for m in messages if m["role"] != "system"]
    # Without a system prompt the agent would use its own, and a leading / or ! can start a command.
    system = system if system.strip() else "Answer the user."
    if len(said) == 1 and said[0]["content"].lstrip()[:1] not in ("", "/", "!"):
        return system, said[0]["content"]
    lead = "This is our conversation so far, as JSON. Reply with your next message alone, not in this form."
    return system, f"{lead}\n\n{json.dumps(said, ensure_ascii=False, indent=1)}"
