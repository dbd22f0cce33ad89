"""Which rows are no longer fit for a holdout. `split` and every opening ask the same question here.

A row is exposed by a ledger entry when it is one of the entry's rows (by id, or by text under another id),
shares a session, scenario or grouping value with one, is a near-duplicate or a later rewording of one, or
holds the same long paste. Ledgers have no text, so for the last three the text is looked up in the versions
and the pool. Where it has been edited away or forgotten, its sketch stands in.
"""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import msgspec

from databuild.errors import DatabuildError
from databuild.example import Example
from databuild.hygiene.exact import matches
from databuild.hygiene.similarity import passages
from databuild.identity import comparable_text
from databuild.store.dataset import Dataset, Version
from databuild.store.ledger import rewordings
from databuild.store.ledger.memory import known_entries
from databuild.store.records.entries import Entry
from databuild.store.records.fingerprints import (
    RowFingerprint,
    group_columns,
    group_hash,
    is_sketch,
    resemblances,
    row_fingerprint,
    row_key,
)
from databuild.workspace import Workspace

Hits = Iterator[tuple[str, set[int]]]
"""A row's id, and the positions of sightings that expose it."""


@dataclass(frozen=True)
class Sighting:
    """A run seeing rows, or an opening of a holdout, and the dataset whose ledger tells of it."""

    dataset: Dataset
    entry: Entry


def sightings(workspace: Workspace) -> list[Sighting]:
    return [
        Sighting(dataset, entry)
        for dataset, stored in known_entries(workspace, "seen", "opened")
        for entry in (_with_later_versions(stored, dataset) if stored.standing else [_whole(stored, dataset)])
    ]


def seen_rows(seen: Sequence[Sighting]) -> list[Example]:
    """The rows that `seen` names, as far as some file still holds their text."""
    return list(_History(seen).rows.values())


def exposure(
    dataset: Dataset, rows: Sequence[Example], group_by: Sequence[str], seen: Sequence[Sighting]
) -> dict[str, set[int]]:
    """The positions in `seen` that expose each row directly, by row id. Its group is for the caller."""
    if not seen:
        return {}
    keys, history = {row.id: row_key(row) for row in rows}, _History(seen)
    found: defaultdict[str, set[int]] = defaultdict(set)
    for hits in (
        _same_rows(keys, history),
        _same_groups(dataset, rows, group_by, seen),
        _alike(rows, keys, history),
        _reworded([row for row in rows if keys[row.id] not in history.by_text], history),
    ):
        for row_id, positions in hits:
            if positions:
                found[row_id] |= positions
    return dict(found)


class _History:
    """The rows that some sightings name. Their text is read from the datasets only when it is asked for."""

    def __init__(self, seen: Sequence[Sighting]) -> None:
        self.seen = seen
        self.by_id: dict[str, set[int]] = {}
        self.by_text: dict[str, set[int]] = {}
        for position, sighting in enumerate(seen):
            for known in sighting.entry.rows:
                self.by_id.setdefault(known.id, set()).add(position)
                self.by_text.setdefault(known.text, set()).add(position)
        self._datasets = list({sighting.dataset.name: sighting.dataset for sighting in seen}.values())

    @cached_property
    def versions(self) -> dict[str, Version]:
        return {version.digest: version for each in self._datasets for version in _readable_versions(each)}

    @cached_property
    def rows(self) -> dict[str, Example]:
        """The seen rows that some file still holds, by text key."""
        found: dict[str, Example] = {}
        for rows in self._stored_rows():
            found |= {key: row for row in rows if (key := row_key(row)) in self.by_text}
            if len(found) == len(self.by_text):
                break
        return found

    @cached_property
    def lost(self) -> dict[str, RowFingerprint]:
        """The other seen rows, by text key, each with its sketch if any entry gave one."""
        gone = self.by_text.keys() - self.rows.keys()
        ledgers = (entry for each in self._datasets if gone for entry in each.ledger().entries)
        entries = (*(sighting.entry for sighting in self.seen), *ledgers)
        named = (known for entry in entries for known in entry.rows if known.text in gone)
        return {known.text: known for known in sorted(named, key=lambda known: is_sketch(known.sketch))}

    def came_after(self, row: Example, position: int) -> bool:
        """Whether the row is new since that sighting, as far as the versions on disk can tell."""
        entry = self.seen[position].entry
        version = self.versions.get(entry.digest or entry.newest)
        return version is None or row.id not in version.sides

    def _stored_rows(self) -> Iterator[Sequence[Example]]:
        yield from (version.rows() for version in self.versions.values())
        for dataset in self._datasets:
            with contextlib.suppress(DatabuildError):
                yield dataset.pool()


def _same_rows(keys: Mapping[str, str], history: _History) -> Hits:
    for row_id, key in keys.items():
        yield row_id, history.by_id.get(row_id, set()) | history.by_text.get(key, set())


def _same_groups(
    dataset: Dataset, rows: Sequence[Example], group_by: Sequence[str], seen: Sequence[Sighting]
) -> Hits:
    by_group: defaultdict[str, set[int]] = defaultdict(set)
    columns = set()
    for position, sighting in enumerate(seen):
        # How a run's rows were grouped binds its own dataset for good. In another dataset, a column of
        # the same name may mean something else.
        then = sighting.entry.group_by if sighting.dataset.name == dataset.name else ()
        binding = set(group_columns((*group_by, *then)))
        for known in sighting.entry.rows:
            for column in binding.intersection(known.groups):
                columns.add(column)
                by_group[known.groups[column]].add(position)
    for row in rows:
        for column in columns:
            yield row.id, by_group.get(group_hash(row, column), set())


def _alike(rows: Sequence[Example], keys: Mapping[str, str], history: _History) -> Hits:
    # A seen text that is among `rows` is in one group with whatever is like it, so it needs no search.
    absent = history.by_text.keys() - set(keys.values())
    if not absent:
        return
    texts = [comparable_text(row) for row in rows]
    on_hand = sorted(absent & history.rows.keys())
    closest = matches(texts, [comparable_text(history.rows[key]) for key in on_hand])
    pastes = {passage: key for key in on_hand for passage in passages(history.rows[key].task_input)}
    sketched = [known for key, known in history.lost.items() if key in absent and is_sketch(known.sketch)]
    resembled = resemblances(texts, [known.sketch for known in sketched]) if sketched else [[]] * len(rows)
    for row, match, places in zip(rows, closest, resembled, strict=True):
        like = [on_hand[match.index]] if match else []
        like += (sketched[at].text for at in places)
        if pastes:
            like += (pastes[passage] for passage in passages(row.task_input) if passage in pastes)
        yield from ((row.id, history.by_text[key]) for key in like)


def _reworded(rows: Sequence[Example], history: _History) -> Hits:
    # Rows that one split took for different ones stay different, or a search would spend its own holdout.
    everywhere = range(len(history.seen))
    late = {row.id: row for row in rows if any(history.came_after(row, at) for at in everywhere)}
    if not late:
        return
    new = list(late.values())
    for row_id, key in (
        *rewordings.of_rows(new, history.rows),
        *rewordings.of_fingerprints(new, history.lost),
    ):
        yield row_id, {at for at in history.by_text[key] if history.came_after(late[row_id], at)}


def _readable_versions(dataset: Dataset) -> Iterator[Version]:
    """Newest first. A damaged version has lost its text, like a deleted one. Its own readers say so."""
    for number in reversed(dataset.version_numbers()):
        with contextlib.suppress(DatabuildError):
            yield dataset.version(number)


def _whole(entry: Entry, dataset: Dataset) -> Entry:
    """A torn line counts for all the rows that it could have gone on to name."""
    if not entry.torn:
        return entry
    version = next((each for each in _readable_versions(dataset) if each.digest == entry.digest), None)
    if version is None and entry.version not in dataset.version_numbers():
        return entry
    version = version or dataset.version(entry.version)
    return _naming(
        entry, version, version.holdout if entry.event == "opened" else (*version.train, *version.val)
    )


def _with_later_versions(entry: Entry, dataset: Dataset) -> Iterator[Entry]:
    """A standing entry, and one like it for the val rows of each version that was made since."""
    yield entry
    for version in _readable_versions(dataset):
        if version.number >= entry.version and version.digest != entry.digest:
            yield _naming(entry, version, version.val)
    for deleted in dataset.ledger().of("deleted"):
        if deleted.version > entry.version:
            rows = tuple(map(RowFingerprint, deleted.sides.get("val", ())))
            yield msgspec.structs.replace(entry, rows=rows, version=deleted.version, digest=deleted.digest)


def _naming(entry: Entry, version: Version, rows: Sequence[Example]) -> Entry:
    return msgspec.structs.replace(
        entry,
        rows=tuple(row_fingerprint(row, version.group_by) for row in rows),
        group_by=version.group_by,
        version=version.number,
        digest=version.digest,
    )
