"""What differs between two versions, or between a version and the pool. By id, so no text is shown."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from databuild.example import Example
from databuild.store.choose import open_dataset
from databuild.store.dataset import Dataset, Version
from databuild.store.names import version_number
from databuild.store.records.version import freezable
from databuild.workspace import Workspace


@dataclass(frozen=True)
class State:
    """One side of a comparison: a version, or the pool."""

    dataset: str
    name: str
    rows: Mapping[str, Example]
    sides: Mapping[str, str]
    options: Mapping[str, Any]
    """Empty for a pool, as is `sides`."""

    @classmethod
    def of_version(cls, version: Version) -> Self:
        return cls(
            version.dataset.name,
            version.name,
            _by_id(version.rows()),
            version.sides,
            version.manifest["options"],
        )

    @classmethod
    def of_pool(cls, dataset: Dataset) -> Self:
        """The rows that a split would freeze now."""
        return cls(dataset.name, f"the pool of {dataset.name}", _by_id(freezable(dataset.pool())), {}, {})


@dataclass(frozen=True)
class Diff:
    """What changed between two states of a dataset."""

    old: str
    new: str
    added: Mapping[str, str]
    """The split of each row, or "pool", by id. So is `removed`."""
    removed: Mapping[str, str]
    changed: Mapping[str, tuple[str, ...]]
    """The columns that differ, by row id."""
    moved: Mapping[str, tuple[str, str]]
    options: Mapping[str, tuple[Any, Any]]

    @property
    def same(self) -> bool:
        return not (self.added or self.removed or self.changed or self.moved or self.options)


def choose_states(
    workspace: Workspace, spec: str | None, old: str | None, new: str | None
) -> tuple[State, State]:
    """Each of `old` and `new` is vN, pool, NAME or NAME@vN.

    With neither, the last change: the pool against the newest version if they differ, else that version
    against the one before. With one, `new` is the newest version, or the pool if `old` is that version.
    """

    def resolve(label: str) -> Version | Dataset:
        if label == "pool":
            return open_dataset(workspace, spec)
        number = version_number(label.removeprefix("@"))
        return open_dataset(workspace, spec if number else label).version(number)

    def state(chosen: Version | Dataset) -> State:
        return State.of_version(chosen) if isinstance(chosen, Version) else State.of_pool(chosen)

    if old and new:
        return state(resolve(old)), state(resolve(new))
    if old:
        given = resolve(old)
        dataset = given.dataset if isinstance(given, Version) else given
        newest = dataset.version(max(dataset.version_numbers(), default=None))
        is_newest = isinstance(given, Version) and given.number == newest.number
        return state(given), state(dataset if is_newest else newest)
    dataset = open_dataset(workspace, spec)
    version = dataset.version()
    earlier = [number for number in dataset.version_numbers() if number < version.number]
    if dataset.pool_has_moved_on() or not earlier:
        return state(version), state(dataset)
    return state(dataset.version(earlier[-1])), state(version)


def diff(old: State, new: State) -> Diff:
    both = [row_id for row_id in old.rows if row_id in new.rows]
    sides = (
        {row_id: (old.sides[row_id], new.sides[row_id]) for row_id in both} if old.sides and new.sides else {}
    )
    options = {name: (value, new.options[name]) for name, value in old.options.items() if name in new.options}
    return Diff(
        old.name,
        new.name,
        added={row_id: new.sides.get(row_id, "pool") for row_id in new.rows if row_id not in old.rows},
        removed={row_id: old.sides.get(row_id, "pool") for row_id in old.rows if row_id not in new.rows},
        changed={
            row_id: columns for row_id in both if (columns := _columns(old.rows[row_id], new.rows[row_id]))
        },
        moved={row_id: pair for row_id, pair in sides.items() if pair[0] != pair[1]},
        options={name: pair for name, pair in options.items() if pair[0] != pair[1]},
    )


def _by_id(rows: Iterable[Example]) -> dict[str, Example]:
    return {row.id: row for row in sorted(rows, key=lambda row: row.id)}


def _columns(old: Example, new: Example) -> tuple[str, ...]:
    before, after = old.to_dict(), new.to_dict()
    return tuple(name for name in before | after if before.get(name, ...) != after.get(name, ...))
