"""GitHub Copilot CLI, in a scratch home."""

import os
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
from evolve.runners.agents.candidate import as_instructions, is_placed_at, was_sent
from evolve.runners.agents.user_files import user_folder
from evolve.runners.stage import Stage
from importers.skill_files import skills_at

# A skill's `allowed-tools` can grant permissions, but neither adds a tool nor outranks a denial.
_READ_ONLY = (
    "--available-tools=view,grep,rg,glob,skill",
    "--allow-tool=read",
    "--deny-tool=shell,write,url,memory",
)
_WRITING = ("--allow-tool=read,write,shell", "--deny-tool=memory")
_INSTRUCTION_FILES = (".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md")


class Copilot:
    """The runner `copilot`."""

    inherits: tuple[str, ...] = (
        *("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN", "GH_HOST"),
        *("COPILOT_PROVIDER_*", "COPILOT_OFFLINE"),
    )

    def __init__(self, setup: AgentSetup) -> None:
        self._setup = setup
        self._model = setup.settings.model or os.environ.get("COPILOT_MODEL")
        self.program = setup.program("copilot")
        self.name = f"copilot, {self._model or 'its default model'}"
        url = os.environ.get("COPILOT_PROVIDER_BASE_URL") or "https://api.githubcopilot.com"
        self.destination: Endpoint | None = Endpoint(self._model or "copilot", url)
        self.concurrency = setup.settings.concurrency

    def launch(self, stage: Stage, prompt: str, task: str) -> Invocation:
        # Naming a skill in the task doesn't load it, and there is no option for a system prompt.
        instructions = as_instructions(stage, prompt, stage.work / ".github" / "skills")
        if instructions and not is_placed_at(stage, *_INSTRUCTION_FILES):
            stage.install_instructions(_INSTRUCTION_FILES[0], instructions)
        argv = [
            *self.program,
            *("--output-format=json", "--no-ask-user", "--no-auto-update", "--disable-builtin-mcps"),
            *(_WRITING if self._setup.settings.allow_writes else _READ_ONLY),
            *([f"--model={self._model}"] if self._model else []),
        ]
        env = {"COPILOT_HOME": str(stage.home / ".copilot")}
        if not stage.sandboxed:
            # It unpacks 235 MB of its own code here. A sandboxed agent must not be able to change that code.
            cache = (
                os.environ.get("COPILOT_CACHE_HOME") or user_folder("XDG_CACHE_HOME", ".cache") / "copilot"
            )
            env["COPILOT_CACHE_HOME"] = str(cache)
        return Invocation(argv, as_words(task), env)

    def read(self, stage: Stage, finished: Finished) -> AgentOutput:
        session, trace, turns, reply = AgentOutput(), Trace(), 0, ""
        loads: dict[str, list[str]] = {}
        for event in events(finished.stdout):
            kind, data = event.get("type"), event.get("data")
            key = as_text(dig(data, "toolCallId"))
            if kind == "tool.execution_start":
                trace.call(key, dig(data, "toolName"), dig(data, "arguments"))
                loads[key] = _skills(dig(data, "toolName"), dig(data, "arguments"))
            elif kind == "tool.execution_complete":
                trace.result(key, dig(data, "result", "content") or dig(data, "error"))
                if dig(data, "success") is False:
                    loads.pop(key, None)
            elif kind == "session.error":
                error = as_text(dig(data, "message")) or "an unnamed error"
                session = replace(session, error=error, status_code=whole(dig(data, "statusCode")) or None)
            elif kind == "assistant.message" and not (event.get("agentId") or dig(data, "parentToolCallId")):
                # One response is split into chunks wherever the model stopped to reason.
                if not whole(dig(data, "chunkIndex")):
                    turns, reply = turns + 1, ""
                reply = "\n\n".join(filter(None, (reply, as_text(dig(data, "content"), depth=1))))
                session = AgentOutput(None if dig(data, "toolRequests") else reply, answered=True)
        if turns > self._setup.settings.max_turns:  # It has no option for this limit.
            session = AgentOutput(fault="endless", answered=True)
        elif finished.status != 0:
            session = replace(session, reply=None)
        skills = tuple(dict.fromkeys(skill for found in loads.values() for skill in found))
        return _with_log(replace(session, trace=trace.calls, skills=skills), stage)


def _skills(tool: object, arguments: object) -> list[str]:
    if tool == "skill":
        return [as_text(dig(arguments, "skill"))]
    return skills_at(as_text(dig(arguments, "path"))) if tool == "view" else []


def _with_log(session: AgentOutput, stage: Stage) -> AgentOutput:
    """Only the session's log has the system prompt, the tokens, and whether the reply was cut off."""
    logs = stage.home.glob(".copilot/session-state/*/events.jsonl")
    records = [record for path in logs for record in events(stage.read(path))]
    sent = [dig(each, "data", "content") for each in records if each.get("type") == "system.message"]
    metrics = [
        dig(each, "data", "modelMetrics") for each in records if each.get("type") == "session.shutdown"
    ]
    models: list[Any] = [model for each in metrics if isinstance(each, dict) for model in each.values()]
    endings = [dig(each, "data", "usage", "finishReason") for each in records]
    if session.reply is not None and next(filter(None, reversed(endings)), None) == "length":
        session = replace(session, fault="cut_off")
    return replace(
        session,
        loaded=was_sent(stage, as_text(sent)),
        input_tokens=sum(whole(dig(model, "usage", "inputTokens")) for model in models),
        output_tokens=sum(whole(dig(model, "usage", "outputTokens")) for model in models),
    )
