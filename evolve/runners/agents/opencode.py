"""OpenCode, in a scratch home that has the user's providers and a link to their login."""

import json
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from databuild.processes import Finished
from databuild.settings import Endpoint
from evolve.runners.agent import AgentOutput, AgentSetup, Invocation, Trace, as_text, dig, events, whole
from evolve.runners.agents.candidate import as_instructions, first_present, was_sent
from evolve.runners.agents.user_files import (
    key_variables,
    link,
    no_model,
    parse_json,
    read_settings,
    user_folder,
)
from evolve.runners.stage import Stage
from importers.skill_files import skills_at, skills_printed

_READ_TOOLS = ("read", "grep", "glob", "list", "skill")
_WRITE_TOOLS = ("edit", "bash")
_SYSTEM_FILE = "system-prompt.txt"
_TURN_LIMIT_STATUS = 53
# OpenCode stores no system prompt, so this plugin writes down the one that it is about to send. It also ends
# the run at the turn limit, where OpenCode's own limit would only ask the model to sum up.
_PLUGIN = f"""\
import {{ writeFileSync }} from "node:fs"

const turns = new Set()

export const Rollout = async () => ({{
  event: async ({{ event }}) => {{
    if (event.properties?.part?.type === "step-finish") turns.add(event.properties.part.id)
  }},
  "experimental.chat.system.transform": async (_, output) => {{
    if (turns.size === 0) writeFileSync(process.env.EVOLVE_SYSTEM_FILE, output.system.join("\\n"))
    if (turns.size >= Number(process.env.EVOLVE_MAX_TURNS)) process.exit({_TURN_LIMIT_STATUS})
  }},
}})
"""
_VARIABLE = re.compile(r"\{env:(\w+)\}")
_FILE = re.compile(r"\{file:([^}]+)\}")


class OpenCode:
    """The runner `opencode`."""

    def __init__(self, setup: AgentSetup) -> None:
        self._setup = setup
        self.program = setup.program("opencode")
        folder = user_folder("XDG_CONFIG_HOME", ".config") / "opencode"
        layers = _user_settings(folder)
        self._model = setup.settings.model or next((each["model"] for each in layers if "model" in each), "")
        self._provider, slash, _ = str(self._model).partition("/")
        if not slash:
            raise no_model("OpenCode")
        provider: dict[str, Any] = {}
        for layer in layers:
            provider = _merged(dig(layer, "provider", self._provider) or {}, provider)
        # A key may be kept in a file, named from the user's home or from the folder of their settings.
        text = json.dumps(provider)
        files = {name: folder / Path(name).expanduser() for name in _FILE.findall(text)}
        self._key_files = list(files.values())
        self._options = json.loads(_FILE.sub(lambda found: f"{{file:{files[found[1]].as_posix()}}}", text))
        self.inherits: tuple[str, ...] = (
            *("OPENCODE_DISABLE_DEFAULT_PLUGINS", "npm_config_*"),
            *(*key_variables(self._provider), *_VARIABLE.findall(text), *provider.get("env", ())),
        )
        self.name = f"opencode, {self._model}"
        url = as_text(dig(provider, "options", "baseURL"))
        url = _VARIABLE.sub(lambda found: os.environ.get(found[1], ""), url)
        self.destination: Endpoint | None = Endpoint(self._model, url) if url else None
        self.concurrency = setup.settings.concurrency

    def launch(self, stage: Stage, prompt: str, task: str) -> Invocation:
        settings, folder = self._setup.settings, stage.home / ".config" / "opencode"
        tools = _READ_TOOLS + (_WRITE_TOOLS if settings.allow_writes else ())
        config: dict[str, Any] = {
            "model": self._model,
            "enabled_providers": [self._provider],
            "provider": {self._provider: self._options},
            "permission": {"*": "deny"} | dict.fromkeys(tools, "allow"),
            "share": "disabled",
            "snapshot": False,
            "lsp": False,
            "formatter": False,
        }
        instructions = as_instructions(stage, prompt, stage.work / ".agents" / "skills")
        if self._setup.target.kind == "instructions":
            stage.install_instructions(
                first_present(stage, "AGENTS.md", "CLAUDE.md", "AGENTS.md"), instructions
            )
        elif instructions:
            config["instructions"] = [str(stage.write(stage.root / "prompt.md", instructions))]
        stage.write(folder / "opencode.json", json.dumps(config))
        stage.write(folder / "plugins" / "evolve.js", _PLUGIN)
        for each in filter(Path.is_dir, (folder, stage.work / ".opencode")):
            _prevent_install(stage, each)
        env = {f"OPENCODE_DISABLE_{name}": "1" for name in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD")}
        env["EVOLVE_SYSTEM_FILE"] = str(stage.root / _SYSTEM_FILE)
        env["EVOLVE_MAX_TURNS"] = str(settings.max_turns)
        data = user_folder("XDG_DATA_HOME", ".local/share") / "opencode"
        cache = user_folder("XDG_CACHE_HOME", ".cache") / "opencode"
        logins = link(data, stage.home / ".local/share/opencode", "auth.json")
        # What the user's OpenCode has downloaded: the list of models, and ripgrep.
        reads = link(cache, stage.home / ".cache/opencode", "models.json")
        reads += link(cache / "bin", stage.home / ".cache/opencode/bin", "rg", "rg.exe")
        # Without a title, it spends a request on writing one.
        argv = [*self.program, "run", "--format=json", "--title=rollout"]
        return Invocation(argv, task, env, logins, [*reads, *self._key_files])

    def read(self, stage: Stage, finished: Finished) -> AgentOutput:
        trace, reply, error = Trace(), "", None
        skills: list[str] = []
        steps: list[object] = []
        for event in events(finished.stdout):
            kind, part = event.get("type"), event.get("part")
            if kind == "step_start":
                reply = ""
            elif kind == "text":
                reply += as_text(dig(part, "text"), depth=1)
            elif kind == "tool_use":
                state = dig(part, "state")
                trace.call(dig(part, "callID"), dig(part, "tool"), dig(state, "input"))
                trace.result(dig(part, "callID"), dig(state, "output") or dig(state, "error"))
                skills += _skills(dig(part, "tool"), dig(state, "input")) if not dig(state, "error") else []
            elif kind == "step_finish":
                steps.append(part)
            elif kind == "error":
                error = event.get("error")
        read = [("input",), ("cache", "read"), ("cache", "write")]
        session = AgentOutput(
            trace=trace.calls,
            answered=bool(steps),
            input_tokens=sum(whole(dig(step, "tokens", *keys)) for step in steps for keys in read),
            output_tokens=sum(
                whole(dig(step, "tokens", key)) for step in steps for key in ("output", "reasoning")
            ),
            loaded=was_sent(stage, stage.read(stage.root / _SYSTEM_FILE)),
            skills=tuple(dict.fromkeys(skills)),
        )
        ending = dig(steps[-1], "reason") if steps else None
        if finished.status == _TURN_LIMIT_STATUS or len(steps) > self._setup.settings.max_turns:
            return replace(session, fault="endless")
        if error:
            message = as_text(dig(error, "data", "message") or error)
            return replace(
                session, error=message, status_code=whole(dig(error, "data", "statusCode")) or None
            )
        if ending == "length":
            return replace(session, reply=reply, fault="cut_off")
        return replace(session, reply=reply if ending == "stop" and finished.status == 0 else None)


def _user_settings(folder: Path) -> list[dict[str, Any]]:
    """The layers of the user's settings, the strongest first."""
    inline = parse_json(os.environ.get("OPENCODE_CONFIG_CONTENT", ""), "OPENCODE_CONFIG_CONTENT")
    named = [Path(name).expanduser() for name in [os.environ.get("OPENCODE_CONFIG")] if name]
    files = [folder / name for name in ("opencode.jsonc", "opencode.json", "config.json")]
    return [inline, *map(read_settings, named + files)]


def _merged(weaker: Any, stronger: Any) -> Any:
    if not (isinstance(weaker, dict) and isinstance(stronger, dict)):
        return stronger
    return weaker | {key: _merged(weaker.get(key), value) for key, value in stronger.items()}


def _prevent_install(stage: Stage, folder: Path) -> None:
    """OpenCode downloads its plugin library into each settings folder that doesn't seem to have it."""
    lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    stage.write(folder / "package-lock.json", json.dumps(lock))
    stage.write(folder / "node_modules" / ".keep", "")


def _skills(tool: object, arguments: object) -> list[str]:
    if tool == "skill":
        return [as_text(dig(arguments, "name"))]
    if tool == "bash":
        return skills_printed(as_text(dig(arguments, "command")))
    return skills_at(as_text(dig(arguments, "filePath"))) if tool == "read" else []
