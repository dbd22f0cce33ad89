"""The Pi coding agent, in a scratch home that has the user's models and a link to their login."""

import json
import re
from dataclasses import replace
from typing import Any

from databuild.processes import Finished
from databuild.settings import Endpoint
from evolve.runners.agent import (
    AgentOutput,
    AgentSetup,
    Invocation,
    Trace,
    as_text,
    as_words,
    dig,
    events,
    whole,
)
from evolve.runners.agents.candidate import body, first_present, was_sent
from evolve.runners.agents.session_files import status_in
from evolve.runners.agents.user_files import key_variables, link, no_model, only, read_settings, user_folder
from evolve.runners.stage import Stage
from importers.records import content_text
from importers.skill_files import skills_at, skills_printed

_READ_TOOLS = "read,grep,find,ls"
_WRITE_TOOLS = "edit,write,bash"
_INSTRUCTION_FILES = ("AGENTS.override.md", "AGENTS.md", "CLAUDE.md", "AGENTS.md")
_VARIABLE = re.compile(r"\$\{?(\w+)")


class Pi:
    """The runner `pi`."""

    def __init__(self, setup: AgentSetup) -> None:
        self._setup = setup
        self.program = setup.program("pi")
        self._home = user_folder("PI_CODING_AGENT_DIR", ".pi/agent")
        own = read_settings(self._home / "settings.json")
        self._settings = only(own, "defaultThinkingLevel", "retry")
        provider, model = own.get("defaultProvider"), setup.settings.model or own.get("defaultModel")
        if "/" in (setup.settings.model or ""):
            provider, _, model = str(model).partition("/")
        if not (provider and model):
            raise no_model("Pi")
        self._model = f"{provider}/{model}"
        options = dig(read_settings(self._home / "models.json"), "providers", provider) or {}
        self._providers = {provider: options} if options else {}
        self.inherits: tuple[str, ...] = (*key_variables(provider), *_VARIABLE.findall(as_text(options)))
        self.name = f"pi, {self._model}"
        url = as_text(dig(options, "baseUrl"))
        self.destination: Endpoint | None = Endpoint(self._model, url) if url else None
        self.concurrency = setup.settings.concurrency

    def launch(self, stage: Stage, prompt: str, task: str) -> Invocation:
        home, target, task = stage.home / ".pi" / "agent", self._setup.target, as_words(task)
        stage.write(home / "settings.json", json.dumps(self._settings))
        stage.write(home / "models.json", json.dumps({"providers": self._providers}))
        tools = f"{_READ_TOOLS},{_WRITE_TOOLS}" if self._setup.settings.allow_writes else _READ_TOOLS
        # Trusting the project would run its extensions, so skills go in the home, which needs no trust.
        argv = [*self.program, "--mode", "json", "--offline", "--no-approve", "--no-session"]
        argv += ["--model", self._model, "--tools", tools]
        if target.is_skill:
            stage.install_skill(home / "skills", prompt)
            if not stage.is_trigger:  # Pi itself replaces this command with the skill's body.
                task = f"/skill:{target.name} {task}"
        elif target.kind == "instructions":
            stage.install_instructions(first_present(stage, *_INSTRUCTION_FILES), prompt)
        else:
            argv += [
                "--append-system-prompt",
                str(stage.write(stage.root / "prompt.md", body(stage, prompt))),
            ]
        env = {"PI_CODING_AGENT_DIR": str(home), "PI_TELEMETRY": "0"}
        # What the user's Pi has downloaded: the list of models, and the programs behind `grep` and `find`.
        reads = link(self._home, home, "models-store.json")
        reads += link(self._home / "bin", home / "bin", "rg", "fd", "rg.exe", "fd.exe")
        return Invocation(argv, task, env, link(self._home, home, "auth.json"), reads)

    def read(self, stage: Stage, finished: Finished) -> AgentOutput:
        trace = Trace()
        messages: list[Any] = []
        reads: dict[str, list[str]] = {}
        for event in events(finished.stdout):
            kind, key = event.get("type"), as_text(event.get("toolCallId"))
            if kind == "message_end":
                messages.append(event.get("message"))
            elif kind == "tool_execution_start":
                trace.call(key, event.get("toolName"), event.get("args"))
                reads[key] = _skills(event.get("toolName"), event.get("args"))
            elif kind == "tool_execution_end":
                trace.result(key, content_text(dig(event, "result", "content")))
                if event.get("isError"):
                    reads.pop(key, None)
        attempts = [message for message in messages if dig(message, "role") == "assistant"]
        answers = [message for message in attempts if message.get("stopReason") not in ("error", "aborted")]
        inputs = [message for message in messages if dig(message, "role") in ("system", "user")]
        read = ("input", "cacheRead", "cacheWrite")
        session = AgentOutput(
            trace=trace.calls,
            answered=bool(answers),
            input_tokens=sum(whole(dig(answer, "usage", key)) for answer in answers for key in read),
            output_tokens=sum(whole(dig(answer, "usage", "output")) for answer in answers),
            loaded=was_sent(stage, as_text(inputs)),
            skills=tuple(dict.fromkeys(skill for found in reads.values() for skill in found)),
        )
        if len(answers) > self._setup.settings.max_turns:  # It has no option for this limit.
            return replace(session, fault="endless")
        last = attempts[-1] if attempts else {}
        reply, ending = as_text(content_text(last.get("content")), depth=1), last.get("stopReason")
        if ending in ("error", "aborted"):  # Pi exits with 0 all the same.
            error = as_text(last.get("errorMessage")) or "an unnamed error"
            return replace(session, error=error, status_code=status_in(error))
        if ending == "length":
            return replace(session, reply=reply, fault="cut_off")
        return replace(session, reply=reply if ending == "stop" and finished.status == 0 else None)


def _skills(tool: object, arguments: object) -> list[str]:
    if tool == "bash":
        return skills_printed(as_text(dig(arguments, "command")))
    return skills_at(as_text(dig(arguments, "path"))) if tool == "read" else []
