"""Recording who has seen which rows and each opening of a holdout, and asking whether one is still fresh."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from databuild.errors import DatabuildError
from databuild.example import Example
from databuild.progress import SILENT, Reporter
from databuild.store.dataset import Dataset, Version
from databuild.store.ledger.exposure import Sighting, exposure, sightings
from databuild.store.ledger.memory import known_entries, remember
from databuild.store.records.entries import Entry, Event, new_entry
from databuild.store.records.fingerprints import RowFingerprint, group_columns, row_fingerprint, row_key
from databuild.store.upgrade import UpgradeBlocked
from databuild.text import count
from databuild.workspace import Workspace


@dataclass(frozen=True)
class Use:
    """Something that keeps a holdout from being independent."""

    dataset: str
    """Whose ledger tells of it."""
    run: str
    event: Event
    """`opened` or `seen`."""
    purpose: str
    version: int
    """0 for the pool."""
    rows: int
    """How many rows of the holdout in question it touches, with their groups."""
    at: str = ""

    def describe(self) -> str:
        where = f"{self.dataset}@v{self.version}" if self.version else f"the pool of {self.dataset}"
        who = " ".join(dict.fromkeys(filter(None, (self.purpose or "run", self.run.removeprefix("export-")))))
        did = f"opened the holdout of {where}" if self.event == "opened" else f"saw rows of {where}"
        return f"{who} {did}, which covers {count(self.rows, 'row')} of this holdout"


@dataclass(frozen=True)
class Opening:
    """The rows of a holdout, handed over once the ledger knows of it."""

    rows: tuple[Example, ...]
    earlier: tuple[Use, ...]
    """Empty when the holdout was independent."""


def record_seen(
    dataset: Dataset, rows: Iterable[Example], *, run: str, version: Version | None = None, purpose: str = ""
) -> None:
    """Call this before a model or tool gets `rows`. They and all related rows stay out of later holdouts."""
    seen = list(rows)
    with dataset.workspace.lock():
        if version:
            _check_unchanged(version)
            # A group is recorded whole, since what links its rows today may be gone by the next split.
            groups = {version.groups[row.id] for row in seen if row.id in version.groups}
            seen += [row for row in version.rows() if version.group_of(row) in groups]
        own = [entry for entry in dataset.ledger().of("seen") if _is_own(entry, run, version)]
        known = {(known.id, known.text) for entry in own for known in entry.rows}
        if fresh := [row for row in seen if (row.id, row_key(row)) not in known]:
            newest = None if version else _newest(dataset)
            details = {"run": run, "purpose": purpose, "newest": newest.digest if newest else ""}
            dataset.save(entries=[_entry(dataset, "seen", fresh, version, **details)])
        remember(dataset.workspace)


def record_shown(
    dataset: Dataset,
    rows: Iterable[Example],
    *,
    by: Literal["lessons", "review", "ci"],
    reporter: Reporter = SILENT,
) -> None:
    """Call this before something other than a run gets `rows`.

    Rows that `lessons` or `ci` get stay out of later holdouts. A workflow can't write to the ledger, so `ci`
    also covers the val rows of every later version. A person's `review` spends nothing: it is recorded only
    for rows of a holdout that is still sealed, so that the verdict on a hand-written prompt can cite it.
    """
    with dataset.workspace.lock():
        version = _newest(dataset)
        if by == "review":
            _record_review(dataset, version, rows, reporter)
            return
        if by == "ci" and not any(entry.standing for entry in dataset.ledger().of("seen")):
            val = version.val if version else ()
            dataset.save(entries=[_entry(dataset, "seen", val, version, run=by, purpose=by, standing=True)])
        record_seen(dataset, rows, run=by, version=version, purpose=by)


def reviewed_rows(workspace: Workspace, rows: Iterable[Example]) -> list[Example]:
    """Those of `rows` that a person has looked at, by the ledgers or by their own review status."""
    shown = [known for _, entry in known_entries(workspace, "reviewed") for known in entry.rows]
    ids, texts = {known.id for known in shown}, {known.text for known in shown}
    return [row for row in rows if row.review or row.id in ids or row_key(row) in texts]


def earlier_uses(version: Version, *, run: str | None = None) -> tuple[Use, ...]:
    """What any ledger of the workspace holds against this holdout. `run`'s own entries don't count."""

    def is_own(sighting: Sighting) -> bool:
        return sighting.dataset.name == version.dataset.name and _is_own(sighting.entry, run, version)

    workspace = version.dataset.workspace
    everything = sightings(workspace)
    # A resumed run chose its winner before it opened the holdout, so what came later can't have helped it.
    if run and any(is_own(sighting) and sighting.entry.independent for sighting in everything):
        return uses_found_since(workspace, run, version.digest)
    seen = [sighting for sighting in everything if not is_own(sighting)]
    if not seen:
        return ()
    touched: dict[int, set[str]] = {}
    for row_id, positions in exposure(version.dataset, version.rows(), version.group_by, seen).items():
        for position in positions if version.sides[row_id] == "holdout" else ():
            touched.setdefault(position, set()).add(version.groups[row_id])
    uses = (
        _use(seen[at].dataset, seen[at].entry, sum(group in groups for group in version.groups.values()))
        for at, groups in touched.items()
    )
    return tuple(sorted(uses, key=_by_time))


def uses_found_since(workspace: Workspace, run: str, digest: str) -> tuple[Use, ...]:
    """Uses of `run`'s holdout that came before its opening, but reached these ledgers only by a merge."""
    entries = known_entries(workspace, "seen", "opened")
    openings = (entry for _, entry in entries if entry.event == "opened")
    own = next((entry for entry in openings if (entry.run, entry.digest) == (run, digest)), None)
    if own is None:
        return ()
    columns, uses = group_columns(own.group_by), []
    ours = [_hashes(known, columns) for known in own.rows]
    for dataset, other in entries:
        then, ours_at = (other.at, other.microsecond), (own.at, own.microsecond)
        # The first release stored whole seconds. Two openings in one second count against each other.
        if other.run != run and (then < ours_at or (then == ours_at and other.independent)):
            theirs = {value for known in other.rows for value in _hashes(known, columns)}
            if shared := sum(not theirs.isdisjoint(hashes) for hashes in ours):
                uses.append(_use(dataset, other, shared))
    return tuple(sorted(uses, key=_by_time))


def open_holdout(
    version: Version, *, run: str, purpose: str, target: str = "", confirms: str = ""
) -> Opening:
    """Record the opening, then hand over the rows. Opening again in the same run adds no entry."""
    dataset = version.dataset
    with dataset.workspace.lock():
        _check_unchanged(version)
        earlier = earlier_uses(version, run=run)
        if not any(_is_own(entry, run, version) for entry in dataset.ledger().of("opened")):
            # A run that is resumed on another branch brings its own line along, with the time it had.
            lines = [e for _, e in known_entries(dataset.workspace, "opened") if _is_own(e, run, version)]
            details = {"run": run, "purpose": purpose, "target": target, "confirms": confirms}
            new = _entry(dataset, "opened", version.holdout, version, independent=not earlier, **details)
            dataset.save(entries=[next((e for e in lines if e.dataset == dataset.name), new)])
        remember(dataset.workspace)
    return Opening(version.holdout, earlier)


def second_looks(workspace: Workspace, run: str) -> list[str]:
    """The runs that opened a holdout to confirm `run`, oldest first."""
    return sorted({entry.run for _, entry in known_entries(workspace, "opened") if entry.confirms == run})


def holdouts_used(workspace: Workspace, target: str, *, run: str | None = None) -> int:
    """How many different holdouts were opened for `target`, in any dataset, other than by `run`."""
    openings = (entry for _, entry in known_entries(workspace, "opened"))
    used = (entry for entry in openings if entry.target == target and (not run or entry.run != run))
    return len({frozenset(known.id for known in entry.rows) for entry in used})


def _record_review(
    dataset: Dataset, version: Version | None, rows: Iterable[Example], reporter: Reporter
) -> None:
    if version is None:
        return
    entries = known_entries(dataset.workspace, "reviewed", "opened")
    recorded = {known.id for _, entry in entries for known in entry.rows}
    if shown := [row for row in rows if version.sides.get(row.id) == "holdout" and row.id not in recorded]:
        entry = _entry(dataset, "reviewed", shown, version, purpose="review")
        try:
            dataset.save(entries=[entry], reporter=reporter)
        except UpgradeBlocked:
            reporter.warn(
                f"This review of holdout rows is recorded in .databuild/ only. The ledger of {dataset.name} "
                "needs format 2 to hold it, and your column called replay stands in the way."
            )
        remember(dataset.workspace, [entry])


def _newest(dataset: Dataset) -> Version | None:
    return dataset.version() if dataset.version_numbers() else None


def _is_own(entry: Entry, run: str | None, version: Version | None) -> bool:
    # A run's name alone is not enough: two runs may start in one second, on two versions or two machines.
    digest = version.digest if version else ""
    return bool(run) and entry.run == run and entry.digest == digest and not entry.torn


def _entry(
    dataset: Dataset, event: Event, rows: Sequence[Example], version: Version | None, **details: Any
) -> Entry:
    sketched = {known.text for entry in dataset.ledger().entries for known in entry.rows if known.sketch}
    columns = version.group_by if version else ()
    fingerprints = tuple(
        row_fingerprint(row, columns, sketched=event != "reviewed" and row_key(row) not in sketched)
        for _, row in sorted({row.id: row for row in reversed(rows)}.items())
    )
    if version:
        details |= {"version": version.number, "digest": version.digest, "group_by": columns}
    return new_entry(event, dataset=dataset.name, rows=fingerprints, **details)


def _hashes(known: RowFingerprint, columns: Sequence[str]) -> set[str]:
    return {known.id, known.text, *(known.groups.get(column, "") for column in columns)} - {""}


def _check_unchanged(version: Version) -> None:
    if version.dataset.version(version.number).digest != version.digest:
        raise DatabuildError(f"{version.name} was replaced after it was loaded. Run the command again.")


def _use(dataset: Dataset, entry: Entry, rows: int) -> Use:
    return Use(dataset.name, entry.run, entry.event, entry.purpose, entry.version, rows, entry.at)


def _by_time(use: Use) -> tuple[str, str, str, str]:
    return use.at, use.dataset, use.run, use.event
