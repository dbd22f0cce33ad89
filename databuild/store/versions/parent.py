"""Where each row stood before a split: in the version before, or in the files that it was added from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from databuild.example import SPLITS, Example, SplitName
from databuild.store.dataset import Dataset, Version
from databuild.store.records.version import stated_manifest
from databuild.store.versions.options import SplitOptions


@dataclass(frozen=True)
class Parent:
    """The newest version there has been. If `forget` deleted it, the ledger stands in for it."""

    number: int
    digest: str
    options: SplitOptions
    sides: Mapping[str, SplitName]
    version: Version | None
    merged: tuple[str, ...] = ()
    """The digests of other clones' versions, whose rows are in `sides` too."""


def find_parent(dataset: Dataset) -> Parent | None:
    deleted = max(
        dataset.ledger().of("deleted"), key=lambda entry: (entry.version, entry.digest), default=None
    )
    newest = max(dataset.version_numbers(), default=0)
    if deleted and deleted.version > newest:
        sides = {row_id: side for side, ids in deleted.sides.items() for row_id in ids}
        return Parent(deleted.version, deleted.digest, SplitOptions.from_dict(deleted.options), sides, None)
    if not newest:
        return None
    version = dataset.version(newest)
    options = SplitOptions.from_dict(version.manifest["options"])
    others = _last_in_other_clones(dataset, newest)
    sides = {row_id: side for each in (*others, version) for row_id, side in each.sides.items()}
    return Parent(newest, version.digest, options, sides, version, tuple(each.digest for each in others))


def _last_in_other_clones(dataset: Dataset, newest: int) -> list[Version]:
    """After a merge, each clone's last version has rows of its own, and they keep their sides too."""
    folders = dataset.version_folders()
    manifests = {number: stated_manifest(folders[number]) for number in dataset.version_numbers()}
    parents = {(manifest.get("parent") or {}).get("digest") for manifest in manifests.values()}
    continued = parents.union(*(manifest.get("merged", ()) for manifest in manifests.values()))
    return [
        dataset.version(number)
        for number, manifest in manifests.items()
        if number != newest
        and manifest.get("digest") not in continued
        and manifest.get("options") == manifests[newest]["options"]
    ]


def next_number(dataset: Dataset) -> int:
    """A number that a folder or the ledger has ever had is never given out again."""
    return 1 + max((0, *dataset.version_folders(), *(entry.version for entry in dataset.ledger().entries)))


def given_side(row: Example) -> SplitName | None:
    """The split that the row had in the user's own files."""
    side = row.provenance.get("split")
    return side if side in SPLITS else None


def train_or_val(rows: Sequence[Example]) -> set[str]:
    """Many sets come as train and test only. Val is then drawn from these rows of their train file."""
    given = {row.id: given_side(row) for row in rows}
    return set() if "val" in given.values() else {row_id for row_id in given if given[row_id] == "train"}


def earlier_ids(row: Example) -> list[str]:
    """The ids of the duplicates that this row took the place of."""
    replaced = row.provenance.get("replaces")
    return [item for item in replaced if isinstance(item, str)] if isinstance(replaced, list) else []


def pins(rows: Sequence[Example], before: Mapping[str, SplitName]) -> dict[str, SplitName]:
    """The side that each row keeps. Of several, the one seen most: train, then val, then holdout."""
    pinned, loose = {}, train_or_val(rows)
    for row in rows:
        held = [row.id] if row.id in before else earlier_ids(row)
        sides = [before[row_id] for row_id in held if row_id in before]
        if row.id not in loose and (given := given_side(row)):
            sides.append(given)
        if sides:
            pinned[row.id] = min(sides, key=SPLITS.index)
    return pinned
