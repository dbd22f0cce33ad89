"""Removing rows for good. The tombstone is written first, so running it again finishes an interrupted job."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from databuild.embeddings.cache import EmbeddingCache
from databuild.errors import DatabuildError, UsageError
from databuild.example import SPLITS, Example
from databuild.models.cache import ReplyCache
from databuild.store import commit
from databuild.store.dataset import INTAKES, Dataset, Version, list_datasets, read_version
from databuild.store.drops import erase_drops
from databuild.store.forget import traces
from databuild.store.records.entries import Entry, appended, new_entry
from databuild.store.records.fingerprints import RowFingerprint, group_hash, value_key
from databuild.store.records.intake_log import encode_intakes
from databuild.store.records.tombstones import (
    Tombstones,
    is_commonplace,
    plain_form,
    text_keys,
    turn_of,
    typed_texts,
)
from databuild.store.scans import forget_scans
from databuild.store.versions.parent import earlier_ids


@dataclass(frozen=True)
class Forgetting:
    """Everything that forgetting some rows removes. Making one changes nothing."""

    rows: tuple[str, ...]
    """The ids found in the pool or in a version."""
    tombstones: Tombstones
    """Those that the dataset has already, and the new ones."""
    versions: tuple[int, ...]
    runs: tuple[Path, ...]
    champions: tuple[Path, ...]
    reports: tuple[Path, ...]
    elsewhere: tuple[str, ...]
    """Other datasets of the workspace that hold one of the rows."""
    repeating: tuple[str, ...] = ()
    """Those of `rows` that go only because their replay repeats what a forgotten row said."""


def plan_forgetting(dataset: Dataset, ids: Sequence[str] = (), sessions: Sequence[str] = ()) -> Forgetting:
    """`ids` name rows or sessions. `sessions` name sessions, each by itself or by one of its rows."""
    if dataset.number:
        raise UsageError(f"A row is forgotten in every version at once. Leave out @v{dataset.number}.")
    with dataset.workspace.lock():
        ledger = dataset.ledger()
        versions = [read_version(dataset, number) for number in dataset.version_numbers()]
        stored = [*dataset.stored_rows(), *(row for version in versions for row in version.rows())]
        before = Tombstones.of(ledger.entries)
        named = _widened(_named(dataset, ids, sessions, stored, before), stored, dataset)
        buried = Tombstones(named.ids | _echoing(named, stored), named.sessions, named.texts)
        rows = {row.id for row in stored if buried.cover(row)}
        holding = [version.number for version in versions if any(map(buried.cover, version.rows()))]
        numbers = {*dataset.version_folders(), *(entry.version for entry in ledger.of("deleted"))}
        deleted = numbers.difference(dataset.version_numbers()).union(holding)
        others = (other for other in list_datasets(dataset.workspace) if other.name != dataset.name)
        found = traces.find_traces(dataset, deleted, rows | buried.ids, buried.texts)
        return Forgetting(
            rows=tuple(sorted(rows)),
            tombstones=buried,
            versions=tuple(number for number in dataset.version_folders() if number in deleted),
            runs=found.runs,
            champions=found.made_from_runs,
            reports=found.pages,
            elsewhere=tuple(other.name for other in others if _holds(other, buried)),
            repeating=tuple(sorted(rows - named.ids)),
        )


def forget(
    dataset: Dataset,
    ids: Sequence[str] = (),
    sessions: Sequence[str] = (),
    *,
    agreed: Forgetting | None = None,
) -> tuple[Forgetting, int]:
    """Remove the rows and all that holds them. Returns what went, and the number of cached replies erased.

    With `agreed`, the plan that the user was shown, nothing happens unless it still holds.
    """
    with dataset.workspace.lock():
        plan = plan_forgetting(dataset, ids, sessions)
        if agreed and (agreed.versions, agreed.runs) != (plan.versions, plan.runs):
            raise DatabuildError(f"{dataset.name} changed meanwhile, so nothing was removed. Run this again.")
        traces.refuse_running(plan.runs)
        buried, live = plan.tombstones, dataset.version_numbers()
        doomed = [read_version(dataset, number) for number in plan.versions if number in live]
        gone = buried.ids.union(plan.rows)
        intakes = [intake.without(gone) for intake in dataset.intakes()]
        dataset.save(
            pool=[row for row in dataset.stored_rows() if not buried.cover(row)],
            entries=[*_new_tombstone(dataset, buried), *(_deletion(version, gone) for version in doomed)],
            files={INTAKES: appended(b"", encode_intakes(intakes))} if intakes else {},
        )
        replies = ReplyCache(dataset.workspace).forget(gone | buried.sessions)
        EmbeddingCache(dataset.workspace).forget(gone)
        forget_scans(dataset.workspace)
        erase_drops(dataset, gone)
        folders = (dataset.folder / f"v{number}" for number in plan.versions)
        # A champion or a later run is found through the run before it, so that one goes last.
        for path in (*plan.champions, *reversed(plan.runs), *plan.reports, *folders):
            commit.remove(path)
        commit.clear_leftovers(dataset.folder)
    return plan, replies


def finish_forgetting(dataset: Dataset) -> Forgetting | None:
    """Remove whatever a merge brought back of rows that were forgotten. None if there is nothing."""
    if not (forgotten := Tombstones.of(dataset.ledger().entries).ids):
        return None
    plan = plan_forgetting(dataset, [min(forgotten)])
    return forget(dataset, [min(forgotten)])[0] if plan.rows or plan.versions or plan.runs else None


def _named(
    dataset: Dataset,
    ids: Sequence[str],
    sessions: Sequence[str],
    stored: Sequence[Example],
    before: Tombstones,
) -> Tombstones:
    if not ids and not sessions:
        raise UsageError("Give the id of a row or a session. To find one: databuild show --find TEXT")
    session_of = {name: group_hash(row, "session") for row in stored for name in (row.id, turn_of(row))}
    known_rows = {*session_of, *(old for row in stored for old in earlier_ids(row)), *before.ids}
    known_sessions = {*session_of.values(), *before.sessions} - {""}
    rows, whole = set(), set()
    for name, as_session in (*((name, False) for name in ids), *((name, True) for name in sessions)):
        is_session = value_key("session", name) in known_sessions
        if is_session and (as_session or name not in known_rows):
            whole.add(value_key("session", name))
        elif name not in known_rows:
            raise DatabuildError(
                f"{dataset.name} has no row or session called {name[:80]!r}, so nothing was removed. "
                f"To find an id: databuild show --dataset {dataset.name} --find TEXT"
            )
        elif as_session and session_of.get(name):
            whole.add(session_of[name])
        else:
            rows.add(name)
    return Tombstones(before.ids | rows, before.sessions | whole, before.texts)


def _widened(buried: Tombstones, stored: Sequence[Example], dataset: Dataset) -> Tombstones:
    """Add every wording the rows have had, and the duplicates that would take their place in an import."""
    duplicates = [drop for intake in dataset.intakes() for drop in intake.duplicates]
    while True:
        rows = [row for row in stored if buried.name(row)]
        ids = buried.ids | {row_id for row in rows for row_id in (row.id, turn_of(row), *earlier_ids(row))}
        ids |= {drop.id for drop in duplicates if drop.matched in ids}
        wider = Tombstones(ids, buried.sessions, buried.texts.union(*map(text_keys, rows)))
        if wider == buried:
            return buried
        buried = wider


def _echoing(buried: Tombstones, stored: Sequence[Example]) -> set[str]:
    """Other rows with a replay that hold a forgotten text anywhere, as in a call or the agent's own words.

    A hash can't find a text inside another, so this is searched for while the text is still known.
    """
    others = [row for row in stored if row.replay and not buried.cover(row)]
    typed = (text for row in stored if others and buried.name(row) for text in typed_texts(row))
    wanted = {plain_form(text) for text in typed if not is_commonplace(text)}
    texts = ((row.id, plain_form(" ".join(_strings(row.to_dict())))) for row in others if wanted)
    return {row_id for row_id, whole in texts if any(text in whole for text in wanted)}


def _strings(value: object) -> Iterator[str]:
    """Every text inside `value`, also those inside the JSON of a tool call's arguments."""
    if isinstance(value, str):
        yield value
        if value.startswith("{"):
            with suppress(ValueError, RecursionError):
                yield from _strings(json.loads(value))
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _holds(dataset: Dataset, buried: Tombstones) -> bool:
    try:
        versions = (read_version(dataset, number) for number in dataset.version_numbers())
        return any(map(buried.cover, dataset.pool())) or any(
            buried.cover(row) for version in versions for row in version.rows()
        )
    except DatabuildError:
        return True  # what can't be read may hold it


def _new_tombstone(dataset: Dataset, buried: Tombstones) -> list[Entry]:
    before = Tombstones.of(dataset.ledger().entries)
    if buried == before:
        return []
    entry = new_entry(
        "forgotten",
        dataset=dataset.name,
        sessions=_added(buried.sessions, before.sessions),
        texts=_added(buried.texts, before.texts),
        rows=tuple(map(RowFingerprint, _added(buried.ids, before.ids))),
    )
    return [entry]


def _deletion(version: Version, gone: Collection[str]) -> Entry:
    kept = [row_id for row_id in version.sides if row_id not in gone]
    return new_entry(
        "deleted",
        version=version.number,
        dataset=version.dataset.name,
        digest=version.digest,
        options=version.manifest["options"],
        sides={side: tuple(row_id for row_id in kept if version.sides[row_id] == side) for side in SPLITS},
    )


def _added(now: Collection[str], before: Collection[str]) -> tuple[str, ...]:
    return tuple(sorted(item for item in now if item not in before))
