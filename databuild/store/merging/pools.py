"""Joining two pools row by row, and two copies of a row field by field."""

from collections.abc import Iterable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

from databuild.errors import DatabuildError
from databuild.example import REPLAY, Example
from databuild.files import has_conflict
from databuild.store.merging.conflicts import Choose, Disagreement, Side, merge_fields
from databuild.store.merging.git import BASE, OURS, THEIRS, GitMerge
from databuild.store.merging.lineage import Edit, Lineage
from databuild.store.records.tombstones import Tombstones
from databuild.store.rows import decode_row, is_conflict_marker, later_copy, lines
from databuild.store.upgrade import with_column_moved
from databuild.store.versions.parent import earlier_ids

Copies = dict[str, list[Example]]
"""The different states of each row, by id."""


@dataclass(frozen=True)
class JoinedPool:
    """A pool with one row for each id."""

    rows: tuple[Example, ...]
    joined: int
    """How many rows had more than one state."""
    moved_column: bool
    """Whether a user's own `replay` column met a side that has format 2, and became original_replay."""


def join_pool(
    merge: GitMerge, path: Path, with_replay: bool, buried: Tombstones, choose: Choose
) -> JoinedPool | None:
    """The pool at `path` with the work of both sides, or None if it needs no repair."""
    content = path.read_bytes() if path.exists() else b""
    reader = _Reader(path, with_replay)
    copies = reader.copies(content)
    conflicted = path in merge.unmerged or has_conflict(content)
    if not (conflicted or reader.moved_column or any(len(states) > 1 for states in copies.values())):
        return None
    moved_column, base = reader.moved_column, reader.copies(merge.content(BASE, path))
    if path in merge.unmerged or (merge.in_progress and merge.commits):
        ours, theirs = (reader.copies(merge.content(side, path)) for side in (OURS, THEIRS))
        # Restoring the file from one side, which is the usual advice, must not lose the other's rows.
        copies = {
            row_id: _distinct(state for side in (ours, theirs, copies) for state in side.get(row_id, ()))
            for row_id in (*ours, *theirs, *copies)
        }
        removed = base.keys() - (ours.keys() & theirs.keys())
        copies = {
            row_id: own for row_id, own in copies.items() if row_id not in removed or own != base[row_id]
        }

    copies = {row_id: states for row_id, states in copies.items() if not any(map(buried.cover, states))}
    known = base if merge.is_recent else {}
    unclear = {row_id for row_id, states in copies.items() if len(states) > 1 != len(known.get(row_id, ()))}
    lineages = _lineages(merge, reader, unclear)
    rows = [
        _join(states, known.get(row_id, []), lineages.get(row_id), path.parent.name, choose)
        for row_id, states in copies.items()
    ]
    replaced = {old for row in rows for old in earlier_ids(row)}
    kept = tuple(row for row in rows if row.review or row.id not in replaced)
    return JoinedPool(kept, sum(len(copies[row.id]) > 1 for row in kept), moved_column)


def _lineages(merge: GitMerge, reader: "_Reader", row_ids: set[str]) -> dict[str, Lineage]:
    edits: dict[str, list[Edit]] = {row_id: [] for row_id in row_ids}
    for change in merge.changes(reader.path) if row_ids else ():
        removed, added = (reader.copies(content, skip_damage=True) for content in change)
        for row_id in row_ids & removed.keys():
            edits[row_id].append(Edit(removed[row_id], added.get(row_id, [])))
    return {row_id: Lineage.of(own) for row_id, own in edits.items()}


def _join(
    states: list[Example], before: list[Example], lineage: Lineage | None, dataset: str, choose: Choose
) -> Example:
    """`before` is the row where the two sides parted. Unless that is one state, `lineage` has to tell."""
    changed, bases = [state for state in states if state not in before], before
    if lineage and before and changed:
        bases = lineage.newest(before)
    elif lineage:
        changed = lineage.newest(states)
        bases = lineage.bases(changed)
    # For a row that both sides added, a field at its default is one that nobody set.
    bases = bases or [Example(states[0].id, "")]
    return reduce(lambda ours, theirs: _join_two(bases, ours, theirs, dataset, choose), changed or states)


def _join_two(bases: list[Example], ours: Example, theirs: Example, dataset: str, choose: Choose) -> Example:
    if later := later_copy(ours, theirs):
        return later
    mine, other, *olds = (replace(row, provenance={}).to_dict() for row in (ours, theirs, *bases))
    # Where the possible bases differ in a field, either side may have changed it.
    was = {
        name: olds[0].get(name, ...) if all(old.get(name) == olds[0].get(name) for old in olds) else object()
        for name in (*mine, *other)
    }

    def settle(name: str) -> Side:
        if name == "review" and ours.reviewed and theirs.reviewed:
            return "ours" if ours.review == "edited" else "theirs"
        return choose(
            Disagreement(f"{dataset}, row {ours.id}, {name}", mine.get(name), other.get(name), dataset, ours)
        )

    row = Example.from_dict(
        merge_fields(was, mine, other, settle), with_replay=bool(ours.replay or theirs.replay)
    )
    # Provenance says where the answer came from, so it follows the answer.
    author: Side = "ours" if row.expected_behavior == ours.expected_behavior else "theirs"
    return replace(
        row,
        provenance=merge_fields(bases[0].provenance, ours.provenance, theirs.provenance, lambda _: author),
    )


def _distinct(rows: Iterable[Example]) -> list[Example]:
    found: list[Example] = []
    for row in rows:
        if row not in found:
            found.append(row)
    return found


@dataclass
class _Reader:
    """Reads every row of a pool, whichever side of a conflict it stands on."""

    path: Path
    with_replay: bool
    moved_column: bool = False

    def copies(self, content: bytes | None, *, skip_damage: bool = False) -> Copies:
        """With `skip_damage`, for old commits, which nobody can correct."""
        found: Copies = {}
        for number, line in lines(content or b""):
            with suppress(DatabuildError) if skip_damage else nullcontext():
                if not is_conflict_marker(line):
                    row = self._row(number, line)
                    found[row.id] = _distinct([*found.get(row.id, ()), row])
        return found

    def _row(self, number: int, line: bytes) -> Example:
        try:
            row = decode_row(line, with_replay=False)
        except ValueError as error:
            raise DatabuildError(
                f"{self.path}, line {number}, is not a row: {error}. Correct that line."
            ) from None
        if not (self.with_replay and REPLAY in row.extra):
            return row
        try:
            return decode_row(line, with_replay=True)
        except ValueError:
            self.moved_column = True
            return with_column_moved(row, REPLAY)
