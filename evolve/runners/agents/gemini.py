"""Google's Gemini CLI, in a scratch home that has the user's choice of model and login."""

import json
import os
from dataclasses import replace
from pathlib import Path

from databuild.processes import Finished
from databuild.settings import Endpoint
from evolve.runners.agent import AgentOutput, AgentSetup, Invocation, as_text, as_words, dig, events, whole
from evolve.runners.agents.candidate import as_instructions, was_sent
from evolve.runners.agents.session_files import read_session_file, status_in
from evolve.runners.agents.user_files import link, read_settings, user_folder
from evolve.runners.stage import Stage
from importers.gemini.chats import read_transcript

# With nobody to ask, Gemini withholds `activate_skill` and the writing tools unless a policy allows them.
_READ_TOOLS = ("read_file", "read_many_files", "list_directory", "glob", "grep_search", "activate_skill")
_WRITE_TOOLS = ("write_file", "replace", "run_shell_command")
_POLICY = """\
[[rule]]
toolName = "*"
decision = "deny"
priority = 400

[[rule]]
toolName = {tools}
decision = "allow"
priority = 500
allowRedirection = true
"""
_TURN_LIMIT_STATUS = 53


class Gemini:
    """The runner `gemini`."""

    inherits: tuple[str, ...] = (
        *("GEMINI_API_KEY*", "GEMINI_CLI_CUSTOM_HEADERS", "GOOGLE_API_KEY", "GOOGLE_GENAI_*"),
        *("GOOGLE_*_BASE_URL", "GOOGLE_CLOUD_*", "GOOGLE_APPLICATION_CREDENTIALS"),
    )

    def __init__(self, setup: AgentSetup) -> None:
        self._setup = setup
        self.program = setup.program("gemini")
        self._home = user_folder("GEMINI_CLI_HOME", "") / ".gemini"
        own = read_settings(self._home / "settings.json")
        self._login = dig(own, "security", "auth") or {}
        self._model = setup.settings.model or os.environ.get("GEMINI_MODEL") or dig(own, "model", "name")
        self.name = f"gemini, {self._model or 'its default model'}"
        if dig(self._login, "selectedType") == "vertex-ai":
            url = os.environ.get("GOOGLE_VERTEX_BASE_URL") or "https://aiplatform.googleapis.com"
        else:
            url = os.environ.get("GOOGLE_GEMINI_BASE_URL") or "https://generativelanguage.googleapis.com"
        self.destination: Endpoint | None = Endpoint(self._model or "gemini", url)
        self.concurrency = setup.settings.concurrency

    def launch(self, stage: Stage, prompt: str, task: str) -> Invocation:
        settings, home = self._setup.settings, stage.home / ".gemini"
        if instructions := as_instructions(stage, prompt, stage.work / ".agents" / "skills"):
            stage.install_instructions("GEMINI.md", instructions)
        config = {
            "security": {"auth": self._login},
            "model": {"maxSessionTurns": settings.max_turns},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            # By default it retries a failing server for four minutes.
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": 4},
        }
        stage.write(home / "settings.json", json.dumps(config))
        tools = _READ_TOOLS + (_WRITE_TOOLS if settings.allow_writes else ())
        policy = stage.write(stage.root / "policy.toml", _POLICY.format(tools=json.dumps(tools)))
        argv = [*self.program, "--output-format=stream-json", "--skip-trust", f"--policy={policy}"]
        argv += [f"--model={self._model}"] if self._model else []
        # Without the second variable, it starts itself twice, to raise its own memory limit.
        env = {"GEMINI_CLI_HOME": str(stage.home), "GEMINI_CLI_NO_RELAUNCH": "true"}
        logins = link(self._home, home, "oauth_creds.json", "google_accounts.json", "gemini-credentials.json")
        account = os.environ.get("GOOGLE_APPLICATION_CREDENTIALS")
        reads = [*link(self._home, home, ".env"), *([Path(account)] if account else [])]
        return Invocation(argv, as_words(task), env, logins, reads)

    def read(self, stage: Stage, finished: Finished) -> AgentOutput:
        session, reply, warning = AgentOutput(), "", ""
        for event in events(finished.stdout):
            kind = event.get("type")
            if kind == "message" and event.get("role") == "assistant":
                session, reply = AgentOutput(answered=True), reply + as_text(event.get("content"), depth=1)
            elif kind == "tool_use":
                session, reply = AgentOutput(answered=True), ""
            elif kind == "error":
                warning = as_text(event.get("message"))
            elif kind == "result":
                read, written = (whole(dig(event, "stats", f"{way}_tokens")) for way in ("input", "output"))
                session = replace(session, reply=reply, input_tokens=read, output_tokens=written)
                if event.get("status") != "success":
                    error = as_text(dig(event, "error", "message")) or warning or "an unnamed error"
                    # Its exit status is the HTTP status modulo 256.
                    refused = finished.status + 256 if 145 <= finished.status <= 148 else None
                    session = replace(
                        session, reply=None, error=error, status_code=refused or status_in(error)
                    )
        if finished.status == _TURN_LIMIT_STATUS or warning.startswith(
            ("Loop detected", "Maximum session turns")
        ):
            session = replace(session, reply=None, error="", fault="endless", answered=True)
        file = read_session_file(stage, ".gemini/tmp/*/chats/session-*.jsonl", read_transcript)
        inputs = [each.get("content") for each in file.records if each.get("type") == "user"][:1]
        inputs += [dig(each, "$set", "messages") for each in file.records]
        return replace(session, trace=file.trace, skills=file.skills, loaded=was_sent(stage, as_text(inputs)))
