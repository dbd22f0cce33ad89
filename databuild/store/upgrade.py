"""When a dataset needs format 2, and what stands in the way.

A dataset stays in format 1, which the first release reads, until it holds a replay, one of the newer
scorers or one of the newer ledger events.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from databuild.errors import Refused
from databuild.example import REPLAY, Example
from databuild.text import count

_FIRST_SCORERS = ("", "exact", "regex", "label", "json", "range", "command", "judge", "rubric")
_FIRST_EVENTS = ("seen", "opened", "forgotten", "deleted")


class UpgradeBlocked(Refused):
    """The dataset needs format 2, and has a column of the user's own called `replay`."""


def needs_format_2(rows: Iterable[Example] = (), scorer: str = "", events: Iterable[str] = ()) -> str:
    """The first thing among these that format 1 can't hold, as a phrase, or "" if there is none."""
    scorers = {scorer}
    for row in rows:
        if row.replay:
            return "rows with a replay"
        scorers.add(row.scorer)
    if newer := sorted(scorers.difference(_FIRST_SCORERS)):
        return f"the scorer {newer[0]}"
    if newer := sorted(set(events).difference(_FIRST_EVENTS)):
        return f'the ledger event "{newer[0]}"'
    return ""


def check_upgrade(name: str, pool: Sequence[Example], cause: str) -> None:
    """In format 2 the key `replay` is ours, so the user's own column would be misread."""
    if own := sum(REPLAY in row.extra for row in pool):
        raise UpgradeBlocked(
            f"{name} needs format 2 to hold {cause}, and format 2 gives the name {REPLAY} a meaning of its "
            f"own. Your column of that name, in {count(own, 'row')}, must be renamed first. Nothing was "
            f"changed. Run: databuild rename-column {REPLAY} original_{REPLAY} --dataset {name}"
        )


def upgrade_notice(name: str, cause: str) -> str:
    return (
        f"Upgraded {name} to format 2, to hold {cause}. Its versions are unchanged. Everyone who uses the "
        "dataset now needs this release or a later one."
    )


def with_column_moved(row: Example, name: str) -> Example:
    """`row` with the user's column `name` kept as original_NAME."""
    if name not in row.extra:
        return row
    free = f"original_{name}"
    while free in row.extra:
        free = f"original_{free}"
    return replace(row, extra={free if key == name else key: value for key, value in row.extra.items()})
