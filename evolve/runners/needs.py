"""Whether a runner can give a row a fair attempt, and if not, what would."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from databuild.example import Example
from databuild.replay import needs_of
from databuild.text import count

_WHAT_WOULD_RUN_IT = {
    "agent": "a real agent, to see whether it loads the skill (pass --runner NAME)",
    "chat": "the chat runner, to take one step with nothing executed (pass --runner chat)",
    "repo": "the repository (pass --repo DIR with an agent as --runner, or --ignore-needs)",
    "clone": "a commit that is in no given clone (fetch it, or pass the right --repo)",
    "commit": (
        "the repository, with no known commit to check out (import again with --repo, or give an agent a "
        "--fixture, or pass --ignore-needs)"
    ),
    "service": "an outside service (pass --ignore-needs if the agent can reach it)",
}


@dataclass(frozen=True)
class Abilities:
    """What a runner has to offer."""

    is_agent: bool
    has_fixture: bool = False
    has_commit: Callable[[str], bool] | None = None
    """Whether a clone holds this commit. None when there is no clone."""
    ignore_needs: bool = False

    def lack(self, row: Example, *, is_trigger: bool) -> str | None:
        """A short name for what a fair attempt at `row` would take, and this runner doesn't have."""
        if is_trigger:
            return None if self.is_agent else "agent"
        if row.replay and row.replay.is_step:
            return "chat" if self.is_agent else None
        needs, commit = needs_of(row.replay, row.provenance), row.replay.commit if row.replay else ""
        if "service" in needs:
            return "service"
        if "repo" not in needs or (self.is_agent and self.has_fixture):
            return None
        if not commit:
            return "commit"
        if not (self.is_agent and self.has_commit):
            return "repo"
        return None if self.has_commit(commit) else "clone"

    def bars(self, lack: str | None) -> bool:
        """Whether a row with this lack is left out. No flag lets a chat call load a skill."""
        return lack is not None and (lack == "agent" or not self.ignore_needs)


def describe(lacks: Mapping[str, int]) -> str:
    """Such as "3 rows need the repository (pass ...)"."""
    return "; ".join(
        f"{count(rows, 'row')} need{'s' * (rows == 1)} {_WHAT_WOULD_RUN_IT[lack]}"
        for lack, rows in sorted(lacks.items(), key=lambda item: -item[1])
    )
