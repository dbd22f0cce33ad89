"""OpenAI's Codex CLI, in a scratch home that has the user's model settings and a link to their login."""

import json
import os
from dataclasses import replace
from typing import Any

from databuild.errors import DatabuildError
from databuild.processes import Finished
from databuild.settings import Endpoint
from evolve.runners.agent import AgentOutput, AgentSetup, Invocation, as_text, dig, events, whole
from evolve.runners.agents.candidate import body, first_present, was_sent
from evolve.runners.agents.session_files import read_session_file, status_in
from evolve.runners.agents.user_files import link, only, read_settings, user_folder
from evolve.runners.stage import Stage
from importers.codex.sessions import read_transcript

_MODEL_SETTINGS = (
    *("model", "model_provider", "model_reasoning_effort", "model_verbosity", "model_context_window"),
    *(
        "openai_base_url",
        "chatgpt_base_url",
        "service_tier",
        "forced_login_method",
        "forced_chatgpt_workspace_id",
    ),
)
# In the settings file, a release ignores a feature that it lacks. As an option it would be an error.
_FEATURES_OFF = (
    *("omit_skill_descriptions", "unbounded_connection_retries", "multi_agent", "multi_agent_v2", "goals"),
    *("plugins", "remote_plugin", "apps", "hooks", "memories", "shell_snapshot", "api_key_model_discovery"),
    *("daemon_auto_start", "daemon_updates"),
)
_FIXED_SETTINGS: dict[str, Any] = {
    "approval_policy": "never",
    "web_search": "disabled",
    "check_for_update_on_startup": False,
    "allow_login_shell": False,
    "analytics": {"enabled": False},
    "feedback": {"enabled": False},
    "otel": {"metrics_exporter": "none"},
    "features": dict.fromkeys(_FEATURES_OFF, False),
    # Keeps variables named like a key or a token from the commands that the model runs.
    "shell_environment_policy": {"ignore_default_excludes": False},
    # By default, AGENTS.md is cut at 32 KB.
    "project_doc_max_bytes": 1_000_000,
}


class Codex:
    """The runner `codex`."""

    def __init__(self, setup: AgentSetup) -> None:
        self._setup = setup
        self.program = setup.program("codex")
        self._home = user_folder("CODEX_HOME", ".codex")
        own = read_settings(self._home / "config.toml")
        own |= dig(own, "profiles", str(own.get("profile"))) or {}
        self._settings = only(own, *_MODEL_SETTINGS) | _FIXED_SETTINGS
        if setup.settings.model:
            self._settings["model"] = setup.settings.model
        provider_name = own.get("model_provider", "openai")
        if provider := dig(own, "model_providers", provider_name) or {}:
            self._settings["model_providers"] = {provider_name: provider}
        if own.get("cli_auth_credentials_store") == "keyring" and not (
            provider or os.environ.get("CODEX_API_KEY")
        ):
            raise DatabuildError(
                "Codex keeps your login in the keychain, where a rollout's scratch home can't find it. Set "
                f'cli_auth_credentials_store = "file" in {self._home / "config.toml"} and log in again.'
            )
        variables = (provider.get("env_key"), *provider.get("env_http_headers", {}).values())
        self.inherits: tuple[str, ...] = ("CODEX_API_KEY", "CODEX_CA_CERTIFICATE", *filter(None, variables))
        model = self._settings.get("model")
        self.name = f"codex, {model or 'its default model'}"
        url = provider.get("base_url") or own.get("openai_base_url")
        url = url or ("https://api.openai.com" if provider_name == "openai" else "")
        self.destination: Endpoint | None = Endpoint(model or "codex", url) if url else None
        self.concurrency = setup.settings.concurrency

    def launch(self, stage: Stage, prompt: str, task: str) -> Invocation:
        settings, home, target = dict(self._settings), stage.home / ".codex", self._setup.target
        if target.is_skill:
            path = stage.install_skill(stage.work / ".agents" / "skills", prompt)
            if not stage.is_trigger:  # Codex itself sends the body of a skill that the task mentions.
                task = f"[${stage.skill_name}]({path})\n\n{task}"
        elif target.kind == "instructions":
            stage.install_instructions(first_present(stage, "AGENTS.override.md", "AGENTS.md"), prompt)
        else:
            settings["developer_instructions"] = body(stage, prompt)
        stage.write(home / "config.toml", "\n".join(_pairs(settings)))
        argv = [
            *self.program,
            "exec",
            "--json",
            "--skip-git-repo-check",
            f"--sandbox={self._sandbox(stage)}",
            "-",
        ]
        logins = link(self._home, home, "auth.json")
        return Invocation(argv, task, {"CODEX_HOME": str(home)}, logins, link(self._home, home, ".env"))

    def _sandbox(self, stage: Stage) -> str:
        if (
            stage.sandboxed
        ):  # Codex's own sandbox can't start inside ours, which sets the same limit on writes.
            return "danger-full-access"
        return "workspace-write" if self._setup.settings.allow_writes else "read-only"

    def read(self, stage: Stage, finished: Finished) -> AgentOutput:
        session, reply = AgentOutput(), ""
        for event in events(finished.stdout):
            kind, item = event.get("type"), dig(event, "item", "type")
            if item == "agent_message":
                reply = as_text(dig(event, "item", "text"), depth=1)
            if item not in (None, "error"):  # An item of the type "error" is a warning.
                session = AgentOutput(answered=True)
            elif kind in ("error", "turn.failed"):
                error = as_text(event.get("message") or dig(event, "error", "message")) or "an unnamed error"
                session = replace(session, error=error, status_code=status_in(error))
            elif kind == "turn.completed":
                read, written = (whole(dig(event, "usage", f"{way}_tokens")) for way in ("input", "output"))
                session = AgentOutput(reply, answered=True, input_tokens=read, output_tokens=written)
        file = read_session_file(stage, ".codex/sessions/*/*/*/rollout-*.jsonl", read_transcript)
        if file.requests > self._setup.settings.max_turns:  # It has no option for this limit.
            session = replace(session, reply=None, error="", fault="endless")
        elif "max_output_tokens" in session.error:
            session = AgentOutput(fault="cut_off", answered=True)
        inputs = [each for each in file.records if dig(each, "payload", "role") in ("user", "developer")]
        return replace(session, trace=file.trace, skills=file.skills, loaded=was_sent(stage, as_text(inputs)))


def _pairs(table: dict[str, Any]) -> list[str]:
    """The `key = value` lines of a TOML table."""
    return [f"{_toml(key)} = {_toml(value)}" for key, value in table.items()]


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(_pairs(value))}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    # JSON spells strings, numbers and booleans as TOML does, except that it leaves DEL unescaped.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
