"""Keeping both versions when two clones gave one number to different ones.

A version's bytes never change, so the one that moves keeps its digest and its manifest, in which the old
number still stands. Ledgers and runs find it by the digest.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from databuild.errors import DatabuildError
from databuild.files import has_conflict, parse_record
from databuild.store.merging.conflicts import one_side
from databuild.store.merging.git import BASE, OURS, THEIRS, GitMerge
from databuild.store.names import version_number
from databuild.store.records.version import MANIFEST, checked_files

Files = Mapping[str, bytes]


@dataclass(frozen=True)
class Placement:
    """Where a version that the merge damaged or displaced is to be written."""

    was: int
    number: int
    files: Files


@dataclass(frozen=True)
class VersionRepair:
    """What has to change among a dataset's version folders."""

    placements: tuple[Placement, ...] = ()
    removed: tuple[int, ...] = ()
    """Folders whose version moves away, or was deleted by `forget` on the other side."""


@dataclass(frozen=True)
class _Copy:
    number: int
    digest: str
    read: Callable[[], Files]


def plan_versions(merge: GitMerge, folder: Path, deleted: Collection[str], highest: int) -> VersionRepair:
    """`deleted` holds the digests that `forget` deleted, and `highest` is the last number in the ledger."""
    on_disk = {number: path for path in folder.glob("v*") if (number := version_number(path.name))}
    conflicted = {number for number, path in on_disk.items() if _conflicts(merge, path)}
    if not (conflicted or merge.in_progress):
        return VersionRepair()
    intact = {number: digest for number, path in on_disk.items() if (digest := _verified(_read(path)))}
    broken = conflicted - intact.keys()
    old = {copy.digest for copy in _committed(merge, BASE, folder)}
    keeper, mover = (
        _side(merge, side, folder, conflicted) for side in (merge.published, OURS + THEIRS - merge.published)
    )

    def is_missing(copy: _Copy) -> bool:
        is_wanted = copy.digest not in deleted and (copy.number in broken or copy.digest not in old)
        return is_wanted and copy.digest not in taken.values()

    taken, placements, removed = dict(intact), [], set(broken)
    free = 1 + max(highest, *on_disk, *(copy.number for copy in (*keeper, *mover)), 0)
    kept = {copy.digest for copy in keeper} | old
    for side in (keeper, mover):
        moving = False
        for copy in side:
            # Once one version of a side has moved, its later ones follow, so that they stay in order.
            follows = moving and copy.digest not in kept and intact.get(copy.number) == copy.digest
            if not (follows or is_missing(copy)):
                continue
            if _verified(files := copy.read()) != copy.digest:
                raise _unrecoverable(folder / f"v{copy.number}")
            number = copy.number
            if moving := moving or number in taken:
                number, free = free, free + 1
            if follows:
                removed.add(copy.number)
            taken[number] = copy.digest
            placements.append(Placement(copy.number, number, files))
    if unexplained := broken - {copy.number for copy in (*keeper, *mover)}:
        raise _unrecoverable(folder / f"v{min(unexplained)}")
    return VersionRepair(tuple(placements), tuple(sorted(removed - {p.number for p in placements})))


def _side(merge: GitMerge, side: int, folder: Path, conflicted: Collection[int]) -> list[_Copy]:
    """One side's versions, oldest first: from its commit during a merge, and else from the files."""
    if merge.in_progress and side in merge.commits:
        return sorted(_committed(merge, side, folder), key=lambda copy: copy.number)
    copies = []
    for number in sorted(conflicted):
        path = folder / f"v{number}"
        files = {name: one_side(content, side) for name, content in _read(path).items()}
        for file in (file for file in merge.unmerged if file.parent == path):
            files[file.name] = merge.content(side, file) or b""
        if digest := _stated(files.get(MANIFEST, b"")):
            copies.append(_Copy(number, digest, files.copy))
    return copies


def _committed(merge: GitMerge, side: int, folder: Path) -> Iterator[_Copy]:
    blobs = merge.tree(side, folder)
    for path, blob in blobs.items():
        if (
            path.name == MANIFEST
            and path.parent.parent == folder
            and (number := version_number(path.parent.name))
        ):

            def read(version: Path = path.parent) -> Files:
                return {file.name: merge.blob(name) for file, name in blobs.items() if file.parent == version}

            if digest := _stated(merge.blob(blob)):
                yield _Copy(number, digest, read)


def _conflicts(merge: GitMerge, folder: Path) -> bool:
    if any(path.parent == folder for path in merge.unmerged):
        return True
    # Two different versions always differ in the manifest.
    return (folder / MANIFEST).is_file() and has_conflict((folder / MANIFEST).read_bytes())


def _read(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*") if path.is_file()}


def _stated(manifest: bytes) -> str:
    try:
        return str(parse_record(manifest.decode(errors="replace"), MANIFEST).get("digest", ""))
    except DatabuildError:
        return ""


def _verified(files: Files) -> str:
    """The digest of the version that `files` make up, or "" if they fail its hashes."""
    try:
        return str(checked_files(files, Path())[0]["digest"])
    except DatabuildError:
        return ""


def _unrecoverable(folder: Path) -> DatabuildError:
    return DatabuildError(
        f"The versions that met in {folder} can't be put together again from what is left, so nothing was "
        "changed. Run git merge --abort, merge again, and run databuild repair before you edit anything."
    )
