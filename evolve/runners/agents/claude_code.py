"""Claude Code in print mode, under the user's own login."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from databuild.processes import Finished
from databuild.settings import Endpoint
from evolve.prompts.rendering import render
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
from evolve.runners.agents.candidate import as_instructions, is_placed_at
from evolve.runners.agents.user_files import user_folder
from evolve.runners.stage import Stage
from importers.skill_files import skills_at

_READ_TOOLS = "Read,Grep,Glob"
_WRITE_TOOLS = "Edit,Write,Bash"
_MENTION = re.compile(r"(?<![\w\\])@")
_BARE_MODE = (
    "If `claude` works when you run it by hand, print mode may be defaulting to --bare, which ignores a "
    "subscription: set ANTHROPIC_API_KEY"
)
_INPUT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class ClaudeCode:
    """The runner `claude-code`."""

    # The login lies in the real home. CLAUDECODE is left out: with it, Claude Code refuses to start.
    inherits: tuple[str, ...] = (
        *("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "ANTHROPIC_*", "CLAUDE_CONFIG_DIR"),
        *("CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_*", "CLAUDE_CODE_GIT_BASH_PATH"),
    )

    def __init__(self, setup: AgentSetup) -> None:
        self._setup = setup
        self._model = setup.settings.model or os.environ.get("ANTHROPIC_MODEL")
        self.program = setup.program("claude")
        self.name = f"claude-code, {self._model or 'its default model'}"
        url = os.environ.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com"
        self.destination: Endpoint | None = Endpoint(self._model or "claude-code", url)
        self.concurrency = setup.settings.concurrency

    def launch(self, stage: Stage, prompt: str, task: str) -> Invocation:
        settings, target = self._setup.settings, self._setup.target
        skills = stage.work / ".claude" / "skills"
        # Skills are off, so the candidate is sent as text, filled in as a skill would be.
        if target.is_skill and not stage.is_trigger:
            prompt = render(prompt, task, name=target.name, folder=str(skills / stage.skill_name))
        instructions = as_instructions(stage, prompt, skills)
        tools = [_READ_TOOLS, *[_WRITE_TOOLS] * settings.allow_writes, *["Skill"] * stage.is_trigger]
        allowed = [*["Bash"] * settings.allow_writes, *["Skill"] * stage.is_trigger]
        argv = [
            *self.program,
            *("--print", "--output-format=stream-json", "--verbose", "--no-session-persistence"),
            # Without the source "user", no personal skill is found that could outrank the candidate.
            *("--setting-sources=project", "--strict-mcp-config"),
            *(f"--max-turns={settings.max_turns}", f"--tools={','.join(tools)}"),
            f"--permission-mode={'acceptEdits' if settings.allow_writes else 'dontAsk'}",
            *([f"--allowedTools={','.join(allowed)}"] if allowed else []),
            *([f"--model={self._model}"] if self._model else []),
        ]
        switches = ["NONESSENTIAL_TRAFFIC", "AUTO_MEMORY"]
        # A task that names @~/.zshrc would have that file attached, with nothing in the trace.
        if stage.is_trigger:  # Switching attachments off might take the list of skills with it.
            task = _MENTION.sub(r"\\@", task)
        else:
            switches.append("ATTACHMENTS")
            argv.append("--disable-slash-commands")
        if instructions and (
            "--bare" in self.program or not is_placed_at(stage, "CLAUDE.md", ".claude/CLAUDE.md")
        ):
            argv.append(f"--append-system-prompt-file={stage.write(stage.root / 'prompt.md', instructions)}")
        env = {f"CLAUDE_CODE_DISABLE_{name}": "1" for name in switches}
        folder = user_folder("CLAUDE_CONFIG_DIR", ".claude")
        account = (folder if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json"
        # The account's file also lists MCP servers to start, so the agent must not be able to write it.
        return Invocation(argv, as_words(task), env, [folder / ".credentials.json"], [account])

    def read(self, stage: Stage, finished: Finished) -> AgentOutput:
        session, trace = AgentOutput(), Trace()
        loads: dict[str, list[str]] = {}
        for event in events(finished.stdout):
            for block in _blocks(dig(event, "message", "content")):
                if block.get("type") == "tool_use":
                    trace.call(block.get("id"), block.get("name"), block.get("input"))
                    loads[as_text(block.get("id"))] = _skills(block.get("name"), block.get("input"))
                elif block.get("type") == "tool_result":
                    parts = [part.get("text") for part in _blocks(block.get("content"))]
                    trace.result(block.get("tool_use_id"), parts or block.get("content"))
                    if block.get("is_error"):
                        loads.pop(as_text(block.get("tool_use_id")), None)
            session = _after(session, event)
        if session.status_code == 401 or "Not logged in" in session.error:
            hint = "" if os.environ.get("ANTHROPIC_API_KEY") else f". {_BARE_MODE}"
            session = replace(session, error=session.error.rstrip(".") + hint, status_code=401)
        skills = tuple(dict.fromkeys(skill for found in loads.values() for skill in found))
        return replace(session, trace=trace.calls, skills=skills)


def _skills(tool: object, arguments: object) -> list[str]:
    if tool == "Skill":
        return [as_text(dig(arguments, "skill")).removeprefix("/")]
    return skills_at(as_text(dig(arguments, "file_path"))) if tool == "Read" else []


def _after(session: AgentOutput, event: dict[str, Any]) -> AgentOutput:
    kind, subtype = event.get("type"), event.get("subtype")
    if kind == "assistant" and not event.get("error"):
        return AgentOutput(answered=True)
    if kind == "assistant" or subtype == "api_retry":
        error = as_text(event.get("error")) or "a request failed"
        status = 401 if error == "authentication_failed" else whole(event.get("error_status"))
        return replace(session, error=error, status_code=status or None)
    if kind != "result":
        return session
    used = AgentOutput(
        answered=True,
        input_tokens=sum(whole(dig(event, "usage", name)) for name in _INPUT_TOKENS),
        output_tokens=whole(dig(event, "usage", "output_tokens")),
    )
    if subtype == "error_max_turns":
        return replace(used, fault="endless")
    # A failed request ends with the subtype "success", and the error's text in place of a reply.
    if event.get("is_error") or subtype != "success":
        error = as_text(event.get("result") or event.get("errors") or subtype) or "an unnamed error"
        status = whole(event.get("api_error_status")) or session.status_code or 0
        return replace(used, answered=session.answered, error=error, status_code=status or None)
    cut_off = event.get("stop_reason") == "max_tokens"
    return replace(used, reply=as_text(event.get("result"), depth=1), fault="cut_off" if cut_off else "")


def _blocks(content: object) -> list[dict[str, Any]]:
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
