"""Which sessions a report may read. The others are set aside, so that they can judge the fix."""

from collections.abc import Collection
from dataclasses import dataclass

from databuild.example import Example
from databuild.sources.importing.options import draw_lot
from databuild.store import Dataset, Version, list_datasets
from databuild.store.ledger.record import earlier_uses, record_shown

RATIOS = (40, 20, 40)
"""A verdict on corrections needs many cases, so the holdout is as large as train."""
HOLDOUT_GROUPS = 5
"""With fewer, no result can be significant."""


@dataclass(frozen=True)
class SessionsToRead:
    """The sessions to read, by pseudonym."""

    sessions: frozenset[str]
    set_aside: int = 0
    unsealed: str = ""
    """Why none is set aside for this dataset's verdict, if none is."""
    is_spent: bool = False
    """Whether the holdout has been read or opened before, so that it can't judge."""
    spends: tuple[str, ...] = ()
    """The other datasets that have one of these sessions in their holdout."""


def choose_sessions(
    dataset: Dataset, version: Version | None, sessions: Collection[str], *, likely: int, no_holdout: bool
) -> SessionsToRead:
    """Train's sessions. One that has no case is drawn by lot in the same share, since it may get one later.

    `likely` is how many sessions have, or may yet have, a correction case.
    """
    holdouts = _holdouts(dataset)
    others = {name: held for name, held in holdouts.items() if name != dataset.name}
    if no_holdout:
        spends = tuple(name for name, held in others.items() if not held.isdisjoint(sessions))
        return SessionsToRead(frozenset(sessions), unsealed="you passed --no-holdout", spends=spends)
    too_few = likely * RATIOS[2] < HOLDOUT_GROUPS * sum(RATIOS)
    if too_few and len(holdouts.get(dataset.name, ())) < HOLDOUT_GROUPS:
        rest = frozenset(sessions).difference(*others.values())
        return SessionsToRead(rest, len(sessions) - len(rest), "there is too little history for a verdict")
    sides = {row.session: version.sides[row.id] for row in version.rows()} if version else {}
    sealed = set[str]().union(*holdouts.values())
    chosen = frozenset(
        session
        for session in sessions
        if session not in sealed
        and sides.get(session, "train" if draw_lot(0, session) % sum(RATIOS) < RATIOS[0] else "") == "train"
    )
    return SessionsToRead(
        chosen, len(sessions) - len(chosen), is_spent=bool(version and earlier_uses(version))
    )


def record_reading(dataset: Dataset, reading: SessionsToRead) -> None:
    """Call this first. No row of these sessions enters a later holdout, even one that is mined later."""
    rows = [row for row in dataset.pool() if row.session in reading.sessions]
    caseless = reading.sessions - {row.session for row in rows}
    rows += [Example(f"session-{name}", name, session=name) for name in sorted(caseless)]
    if rows:
        record_shown(dataset, rows, by="lessons")


def _holdouts(dataset: Dataset) -> dict[str, set[str]]:
    """The sessions in the holdout of each dataset of the workspace, by its name."""
    split = (each for each in list_datasets(dataset.workspace) if each.exists and each.version_numbers())
    return {each.name: {row.session for row in each.version().holdout} for each in split}
