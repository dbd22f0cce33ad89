"""Duplicate clusters: each kept row with the duplicates that were dropped in its favour."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from databuild.example import Drop, Example
from databuild.report.facts.sealed import Sealed
from databuild.report.masking import Masker
from databuild.store import Intake, Version
from databuild.text import cut

_QUOTE_CHARACTERS = 240


@dataclass(frozen=True)
class Cluster:
    """A row and the duplicates that were dropped in its favour. Their text was never stored."""

    id: str
    dropped: int
    similarity: tuple[float, float]
    """The lowest and the highest."""
    text: str = ""
    withheld: str = ""
    """Why there is no `text`."""

    @property
    def likeness(self) -> str:
        return " to ".join(dict.fromkeys(f"{share:.0%}" for share in self.similarity)) + " alike"


def clusters(
    intakes: Sequence[Intake],
    pool: Sequence[Example],
    version: Version | None,
    sealed: Sealed,
    masker: Masker,
) -> tuple[Cluster, ...]:
    """The largest first."""
    pooled = {row.id for row in pool}
    frozen = {row.id: row for row in version.rows()} if version else {}

    def quote(row_id: str) -> tuple[str, str]:
        if row_id in sealed.ids:
            return "", "Not shown: it is a holdout row, or like one."
        if row_id in frozen:
            masked, _ = masker.row({"task": frozen[row_id].task_input})
            return cut(" ".join(masked["task"].split()), _QUOTE_CHARACTERS), ""
        if row_id in pooled:
            return "", "Not shown: it may yet go into a holdout."
        return "", "The row that stood for them was dropped at a later stage."

    drops = (drop for intake in intakes for drop in intake.duplicates if drop.id not in pooled)
    found = [
        Cluster(head, len(shares), (min(shares), max(shares)), *quote(head))
        for head, shares in _by_head(drops).items()
    ]
    return tuple(sorted(found, key=lambda cluster: (-cluster.dropped, not cluster.text, cluster.id)))


def _by_head(drops: Iterable[Drop]) -> dict[str, list[float]]:
    """A row that was matched may have given way to a better one since, so matches are followed to the end."""
    latest = {drop.id: drop for drop in drops}
    members = defaultdict(list)
    for drop in latest.values():
        head, passed = drop.matched, {drop.id}
        while head in latest and head not in passed:
            passed.add(head)
            head = latest[head].matched
        members[head].append(drop.similarity or 1.0)
    return members
