"""Joining two pools row by row, and two copies of a row field by field."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any

from databuild.errors import DatabuildError
from databuild.example import REPLAY, Example
from databuild.files import has_conflict
from databuild.store.merging.conflicts import Choose, Disagreement, Side, merge_fields
from databuild.store.merging.git import BASE, OURS, THEIRS, GitMerge
from databuild.store.records.tombstones import Tombstones
from databuild.store.revisions import earlier_states, revises, revising, states_up_to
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

    rows = [
        _join(states, base.get(row_id, []), merge.in_progress, path.parent.name, choose)
        for row_id, states in copies.items()
        if not any(map(buried.cover, states))
    ]
    replaced = {old for row in rows for old in earlier_ids(row)}
    kept = tuple(row for row in rows if row.review or row.id not in replaced)
    return JoinedPool(kept, sum(len(copies[row.id]) > 1 for row in kept), moved_column)


def _join(
    states: list[Example], before: list[Example], is_certain: bool, dataset: str, choose: Choose
) -> Example:
    """`before` has the row's copies at the merge's base, which `is_certain` only while the merge goes on."""
    states, before = _newest(states), _newest(before)
    if is_certain:
        states = [state for state in states if state not in before] or states
    return reduce(lambda ours, theirs: _join_two(before, ours, theirs, dataset, choose), states)


def _newest(states: list[Example]) -> list[Example]:
    """Without the copies that another one has replaced."""
    return [
        state
        for state in states
        if not any(revises(other, state) and later_copy(state, other) == other for other in states)
    ]


def _fields(row: Example) -> dict[str, Any]:
    return replace(row, provenance={}).to_dict()


def _base(before: list[Example], ours: Example, theirs: Example) -> Example | None:
    """The copy that both came from, if it is known. After a merge has ended, `before` may be another's."""
    shared = states_up_to(ours) & states_up_to(theirs)
    return next((old for old in before if states_up_to(old) == shared), None)


def _guessed_base(ours: Example, theirs: Example) -> dict[str, Any]:
    """Either side may have changed any field, except that one which nobody edited is unset at its default."""
    defaults = _fields(Example(ours.id, ""))
    was: dict[str, Any] = dict.fromkeys((*_fields(ours), *_fields(theirs)), object())
    for row in (ours, theirs):
        if row.review in ("", "accepted") and not earlier_states(row):
            own = _fields(row)
            was |= {name: own.get(name, ...) for name in was if own.get(name) == defaults.get(name)}
    return was


def _join_two(before: list[Example], ours: Example, theirs: Example, dataset: str, choose: Choose) -> Example:
    if later := later_copy(ours, theirs):
        return later
    base, mine, other = _base(before, ours, theirs), _fields(ours), _fields(theirs)
    was = _fields(base) if base else _guessed_base(ours, theirs)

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
    provenance = merge_fields(
        base.provenance if base else {}, ours.provenance, theirs.provenance, lambda _: author
    )
    joined = replace(row, provenance=provenance)
    return revising(joined, [copy for copy in (ours, theirs) if copy != joined])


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

    def copies(self, content: bytes | None) -> Copies:
        found: Copies = {}
        for number, line in lines(content or b""):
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
