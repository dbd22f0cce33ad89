"""Datasets and versions as `list` and `show` present them. The text of a holdout row is never shown."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from databuild.example import SPLITS, Example, SplitName
from databuild.replay import render
from databuild.store.dataset import Dataset, Version
from databuild.store.ledger import record as ledger
from databuild.store.records.fingerprints import row_key
from databuild.store.versions.parent import earlier_ids, find_parent, given_side


@dataclass(frozen=True)
class Listed:
    """A row that `show` found. Of a `hidden` one, only the id and the session may be printed."""

    row: Example
    split: SplitName | None
    hidden: bool

    def to_dict(self) -> dict[str, Any]:
        place = {"id": self.row.id, "session": self.row.session, "split": self.split, "hidden": self.hidden}
        return place if self.hidden else self.row.to_dict() | place


def describe_dataset(dataset: Dataset) -> dict[str, Any]:
    pool, target = dataset.pool(), dataset.target_path
    wanted = [row for row in pool if row.review != "rejected"]
    return {
        "dataset": dataset.name,
        "target": dataset.workspace.relative(target) if target else None,
        "scorer": dataset.scorer or None,
        "format": dataset.format_version,
        "repos": [dataset.workspace.relative(path) for path in dataset.repos],
        "pool": {
            "rows": len(pool),
            "waiting": sum(not row.labelled for row in wanted),
            "rejected": len(pool) - len(wanted),
            "reviewed": sum(row.reviewed for row in pool),
            "replays": sum(row.replay is not None for row in pool),
            "doubts": sum(bool(row.doubts) for row in pool),
            "source": dict(sorted(Counter(row.source for row in pool).items())),
        },
        "versions": [f"{dataset.name}@v{number}" for number in dataset.version_numbers()],
        "pool_has_moved_on": dataset.pool_has_moved_on(),
    }


def describe_version(version: Version) -> dict[str, Any]:
    manifest, uses = version.manifest, ledger.earlier_uses(version)
    return {
        "version": version.name,
        "digest": version.digest,
        **{key: manifest[key] for key in ("options", "parent", "labelled", "splits", "models")},
        "unreviewed": manifest["review"]["unreviewed"],
        "holdout": "spent" if uses else "sealed",
        "holdout_uses": [use.describe() for use in uses],
    }


def listing(dataset: Dataset, version: Version | None, where: str, words: str = "") -> list[Listed]:
    """The rows that hold `words`, in one split of `version`, in the `pool`, or in `all` the dataset's files.

    A row that is, or is meant to be, in a holdout is listed by id alone.
    """
    versions = [dataset.version(number) for number in dataset.version_numbers()]
    rows: Sequence[Example] = getattr(version, where) if where in SPLITS else dataset.pool()
    if where == "all":
        rows = [*(row for older in versions for row in older.rows()), *rows]
    found = {row.id: row for row in rows if any(words.casefold() in text.casefold() for text in _texts(row))}

    # A row's last place decides, so an older version's train does not give a newer holdout away.
    parent = find_parent(dataset)
    placed = {row_id: side for older in versions for row_id, side in older.sides.items()}
    placed |= parent.sides if parent else {}
    sides = version.sides if version else {}
    sealed = {row_id for places in (placed, sides) for row_id, side in places.items() if side == "holdout"}
    sealed_texts = {row_key(row) for older in versions for row in older.rows() if row.id in sealed}
    sealed_sessions = {row.session for older in versions for row in older.rows() if row.id in sealed} - {""}

    def entry(row: Example) -> Listed:
        unplaced = row.id not in placed and (given_side(row) == "holdout" or sealed & set(earlier_ids(row)))
        # A later turn of a holdout's session has the holdout's tasks in its replay.
        repeats = row.replay is not None and row.session in sealed_sessions
        hidden = bool(unplaced) or row.id in sealed or row_key(row) in sealed_texts or repeats
        return Listed(row, sides.get(row.id), hidden)

    return [entry(found[row_id]) for row_id in sorted(found)]


def _texts(row: Example) -> list[str]:
    others = (*row.extra.values(), *row.provenance.values())
    replay = (render((*row.replay.messages, *row.replay.steps)), row.replay.commit) if row.replay else ()
    return [row.id, row.session, row.task_input, row.expected_behavior, *map(str, others), *replay]
