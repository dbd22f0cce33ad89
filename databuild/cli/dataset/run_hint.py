"""The `evolve run` command to suggest for a version, with the options that its rows need."""

from collections import Counter
from typing import TYPE_CHECKING

from databuild.cli.terminal import next_step, tell
from databuild.example import Example
from databuild.replay import needs_of

if TYPE_CHECKING:
    from databuild.store import Version

_AGENT = " --runner AGENT"
_ADVICE = {
    "agent": ("a real agent, to see whether it loads the skill", _AGENT),
    "checkout": ("an agent, in a checkout of the repository", _AGENT),
    "clone": ("an agent, and a clone of the repository to make checkouts from", f"{_AGENT} --repo DIR"),
    "fixture": (
        "the repository, and name no commit. Import again with --repo, or give an agent a copy of the "
        "project to work in",
        f"{_AGENT} --fixture DIR",
    ),
    "service": ("an agent that can reach an outside service", f"{_AGENT} --ignore-needs"),
}


def suggest_run(version: "Version", name: str) -> None:
    """Print the next step, for the dataset or version called `name`.

    A run leaves out the rows that its runner can't attempt, so the options suit the commonest kind of row.
    """
    dataset = version.dataset
    scorer, has_clone = dataset.scorer, any(folder.is_dir() for folder in dataset.repos)
    needs = Counter(_need(row, scorer, has_clone) for row in version.val if row.labelled)
    options = ""
    if need := max(sorted(needs), key=needs.__getitem__, default=""):
        what, options = _ADVICE[need]
        tell(f"{needs[need]:,} of {needs.total():,} val rows need {what}.")
        tell("For AGENT, give one of the runners that evolve run --help lists.")
    next_step(f"evolve run{'' if dataset.target_path else ' PROMPT'} --dataset {name}{options}")


def _need(row: Example, scorer: str, has_clone: bool) -> str:
    """A key of `_ADVICE`, or "" if a plain chat model can attempt the row."""
    if (row.scorer or scorer) == "trigger":
        return "agent"
    needs = needs_of(row.replay, row.provenance)
    if row.replay and row.replay.is_step:
        return ""
    if "service" in needs:
        return "service"
    if "repo" not in needs:
        return ""
    if not (row.replay and row.replay.commit):
        return "fixture"
    return "checkout" if has_clone else "clone"
