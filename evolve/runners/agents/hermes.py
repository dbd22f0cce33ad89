"""Hermes Agent, in a scratch home, on the task model."""

import json
import re
from dataclasses import replace
from importlib.resources import files
from typing import Any

from databuild.errors import DatabuildError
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
from evolve.runners.agents.candidate import body, first_present, is_placed_at, was_sent
from evolve.runners.rollout import ToolCall
from evolve.runners.stage import Stage

_READ_TOOLS = ("read_file", "search_files", "skills_list", "skill_view")
# Releases after 0.19 call `process` `process_manage`. Hermes leaves out a name that it doesn't know.
_WRITE_TOOLS = ("write_file", "patch", "terminal", "process", "process_manage")
_INSTRUCTION_FILES = (".hermes.md", "HERMES.md", "AGENTS.md", "CLAUDE.md", ".cursorrules")


class Hermes:
    """The runner `hermes`."""

    inherits: tuple[str, ...] = ()

    def __init__(self, setup: AgentSetup) -> None:
        self._setup = setup
        self.program = setup.program("hermes")
        model = setup.task_model()
        self._model = replace(model, model=setup.settings.model or model.model)
        if not (model.has_server and self._model.has_server):
            raise DatabuildError(
                f"Hermes needs a server, and {model.name} is not behind one. "
                "Serve the model, and set LLM_BASE_URL and LLM_MODEL."
            )
        self.name = f"hermes, {self._model}"
        self.destination: Endpoint | None = self._model
        self.concurrency = min(setup.settings.concurrency, model.concurrency)

    def launch(self, stage: Stage, prompt: str, task: str) -> Invocation:
        settings, home = self._setup.settings, stage.home / ".hermes"
        stage.write(home / "config.yaml", json.dumps(self._config()))
        stage.write(home / ".no-bundled-skills", "")
        # There is no switch for the download of a model catalogue, but a fresh copy prevents it.
        stage.write(home / "models_dev_cache.json", '{"none": {}}')

        plugin = home / "plugins" / "evolve"
        options = {
            "tools": _READ_TOOLS + (_WRITE_TOOLS if settings.allow_writes else ()),
            "only_under": None if settings.allow_writes else str(stage.root),
            "temperature": settings.temperature,
        }
        stage.write(plugin / "plugin.yaml", "name: evolve\n")
        stage.write(plugin / "options.json", json.dumps(options))
        stage.write(plugin / "__init__.py", (files(__package__) / "hermes_plugin.py").read_bytes())

        # The plugin defines this toolset, so Hermes has no tools at all should the plugin fail to load.
        argv = [*self.program, "chat", "--quiet", "--toolsets=evolve", "--source=tool"]
        argv += [f"--max-turns={settings.max_turns}", f"--query={as_words(task)}".replace("\0", "")]
        env = {
            "HERMES_HOME": str(home),
            "HERMES_DISABLE_LAZY_INSTALLS": "1",
            "EVOLVE_MODEL_KEY": self._model.api_key or "no-key-required",
            # With one provider variable set, Hermes doesn't search the machine for other logins.
            "OPENAI_BASE_URL": self._model.base_url,
        }
        if self._setup.target.is_skill:
            stage.install_skill(home / "skills", prompt)
            argv += [] if stage.is_trigger else [f"--skills={stage.skill_name}"]
        elif not is_placed_at(stage, first_present(stage, *_INSTRUCTION_FILES)):
            env["HERMES_EPHEMERAL_SYSTEM_PROMPT"] = body(stage, prompt)
        if settings.allow_writes:
            argv.append("--yolo")  # nobody is there to approve a command
        return Invocation(argv, env=env)

    def _config(self) -> dict[str, Any]:
        """Only the one model is ever contacted: no helper models, catalogues or installers."""
        return {
            "model": {
                "provider": "custom",
                "default": self._model.model,
                "base_url": self._model.base_url,
                "api_key": "${EVOLVE_MODEL_KEY}",
                "context_length": self._setup.settings.context_length,
            },
            "context_file_max_chars": 1_000_000,  # Otherwise the middle of a long AGENTS.md is cut out.
            "plugins": {"enabled": ["evolve"]},
            "agent": {"environment_probe": False, "api_max_retries": self._model.retries + 1},
            "terminal": {"auto_source_bashrc": False},
            "memory": {"memory_enabled": False, "user_profile_enabled": False},
            "auxiliary": {"title_generation": {"enabled": False}},
            "security": {"tirith_enabled": False, "allow_lazy_installs": False},
            **{part: {"enabled": False} for part in ("compression", "curator", "lsp", "model_catalog")},
        }

    def read(self, stage: Stage, finished: Finished) -> AgentOutput:
        session, trace = AgentOutput(), Trace()
        last: dict[str, Any] | None = None  # the answer to the last request; {} while there is none
        sent = ""
        for event in events(finished.stdout):
            match event.get("type"):
                case "request":
                    last, sent = {}, sent or as_text(event.get("system"))
                case "answer":
                    session, last = _after_answer(session, event), event
                case "reply" if last and last.get("text") and not last.get("calls_tools"):
                    session = replace(session, reply=as_text(event.get("text"), depth=1))
                case "call":
                    trace.call(event.get("id"), event.get("name"), event.get("arguments"))
                case "result":
                    trace.result(event.get("id"), event.get("result"))
                case "error":
                    status = whole(event.get("status")) or None
                    session = replace(session, error=as_text(event.get("message")), status_code=status)
        loads = (_skill(call) for call in trace.calls)
        skills = tuple(dict.fromkeys(filter(None, loads)))
        session = replace(session, trace=trace.calls, skills=skills, loaded=was_sent(stage, sent))
        if session.error or session.reply is not None or finished.status != 0 or last is None:
            return session
        # Where it gives up on its model, Hermes prints a notice of its own as the reply and exits with 0.
        if last.get("calls_tools"):
            return replace(session, fault="endless")
        if last:
            return replace(session, reply="")
        # It reports no answer that ran into the token limit.
        return replace(session, fault="cut_off")


def _skill(call: ToolCall) -> str:
    """The skill that a call loaded. Its name may have a category before it."""
    name = re.search(r"^name: (?:.*/)?(.+)", call.arguments, re.MULTILINE)
    return (
        name[1] if name and call.name == "skill_view" and not call.result.startswith("success: False") else ""
    )


def _after_answer(session: AgentOutput, event: dict[str, Any]) -> AgentOutput:
    return AgentOutput(
        answered=True,
        input_tokens=session.input_tokens + whole(dig(event, "usage", "prompt_tokens")),
        output_tokens=session.output_tokens + whole(dig(event, "usage", "output_tokens")),
    )
