"""The agents that can run a task. A new one is a module in this folder and a line here."""

from typing import NamedTuple


class AgentEntry(NamedTuple):
    """Where an agent's class is. It is named by a string, so that `--help` imports no agent."""

    location: str
    uses_task_model: bool = False
    """Whether it runs on the configured task model. The others bring their own."""
    reports_skills: bool = True
    """Whether its output shows which skills it loaded, which trigger cases need."""


AGENTS = {
    "hermes": AgentEntry("evolve.runners.agents.hermes:Hermes", uses_task_model=True),
    "claude-code": AgentEntry("evolve.runners.agents.claude_code:ClaudeCode"),
    "copilot": AgentEntry("evolve.runners.agents.copilot:Copilot"),
    "codex": AgentEntry("evolve.runners.agents.codex:Codex"),
    "gemini": AgentEntry("evolve.runners.agents.gemini:Gemini"),
    "opencode": AgentEntry("evolve.runners.agents.opencode:OpenCode"),
    "pi": AgentEntry("evolve.runners.agents.pi:Pi"),
    "command": AgentEntry("evolve.runners.agents.command:Command"),
}
RUNNERS = ("chat", *AGENTS)
