"""Repairing a working folder after a merge. Every question is answered before anything is written."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from databuild.example import REPLAY
from databuild.files import FORMAT_VERSION, write_atomic
from databuild.store import commit
from databuild.store.dataset import INTAKES, LEDGER, POOL, Dataset, list_datasets
from databuild.store.forget.erase import Forgetting, finish_forgetting
from databuild.store.merging.conflicts import Choose, Disagreement, Side, Sides, merge_fields, sides_of
from databuild.store.merging.git import GitMerge, find_merge
from databuild.store.merging.pools import JoinedPool, join_pool
from databuild.store.merging.versions import VersionRepair, plan_versions
from databuild.store.records.dataset_settings import DatasetSettings
from databuild.store.records.entries import parse_ledger
from databuild.store.records.tombstones import Tombstones
from databuild.store.records.version import MANIFEST
from databuild.store.rows import encode_rows, is_conflict_marker, lines
from databuild.workspace import SETTINGS, Workspace

_GIT_FILES = (".gitattributes", ".gitignore")


@dataclass(frozen=True)
class DatasetRepair:
    """What `repair` did to one dataset."""

    name: str
    rows: int | None
    """The size of the pool, if it had to be joined."""
    joined_rows: int
    renumbered: Mapping[int, int]
    """The new number of each version that moved, by its old one."""
    forgotten: Forgetting | None
    """What one side had forgotten, and the other brought back."""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Repair:
    """What `repair` did. It lists only what needed it."""

    datasets: tuple[DatasetRepair, ...]
    files: tuple[Path, ...]
    """The other files whose conflict was settled."""
    merge_in_progress: bool


@dataclass(frozen=True)
class _Changes:
    files: Mapping[str, bytes]
    pool: JoinedPool | None
    versions: VersionRepair


def repair(workspace: Workspace, choose: Choose) -> Repair:
    """Settle every conflict under `datasets/` and `reports/`, and mark it as resolved in git.

    `choose` is asked where both sides changed one thing. If it raises, nothing has been changed.
    """
    with workspace.lock():
        merge = find_merge(workspace.root)
        planned = [(dataset, _plan(merge, dataset, choose)) for dataset in list_datasets(workspace)]
        others = _other_files(merge, workspace, choose)
        for path, content in others.items():
            if content is None:
                path.unlink(missing_ok=True)
            else:
                write_atomic(path, content)
        for dataset, changes in planned:
            _write(dataset, changes)
        # Forgetting reads every dataset's ledger, so it waits until all of them can be read.
        done = [_outcome(dataset, changes, finish_forgetting(dataset)) for dataset, changes in planned]
        touched = [
            (dataset, outcome)
            for (dataset, changes), outcome in zip(planned, done, strict=True)
            if changes != _Changes({}, None, VersionRepair())
            or outcome.forgotten
            or any(path.is_relative_to(dataset.folder) for path in merge.unmerged)
        ]
        if merge.in_progress:
            merge.stage([*(dataset.folder for dataset, _ in touched), *merge.unmerged.keys() & others.keys()])
            merge.stage_removals(workspace.reports)
    return Repair(tuple(outcome for _, outcome in touched), tuple(others), merge.in_progress)


def _plan(merge: GitMerge, dataset: Dataset, choose: Choose) -> _Changes:
    folder = dataset.folder
    commit.finish(dataset.workspace, folder)
    files = {
        name: _all_lines(folder / name, sides)
        for name in (LEDGER, INTAKES)
        if (sides := sides_of(merge, folder / name))
    }
    if sides := sides_of(merge, folder / SETTINGS):
        settings = _joined_settings(folder / SETTINGS, sides, choose)
        files[SETTINGS], format_version = settings.encode(), settings.format_version
    else:
        format_version = dataset.format_version
    ledger = parse_ledger(files[LEDGER], folder / LEDGER) if LEDGER in files else dataset.ledger()
    pool = join_pool(
        merge, folder / POOL, format_version > FORMAT_VERSION, Tombstones.of(ledger.entries), choose
    )
    if pool:
        files[POOL] = encode_rows(pool.rows)
    deleted = {entry.digest for entry in ledger.of("deleted")}
    highest = max((entry.version for entry in ledger.entries), default=0)
    return _Changes(files, pool, plan_versions(merge, folder, deleted, highest))


def _write(dataset: Dataset, changes: _Changes) -> None:
    """The versions that move are written first, so that after a crash both sides can still be found."""
    folder, placements = dataset.folder, changes.versions.placements
    in_place = [placed for placed in placements if (folder / f"v{placed.number}").exists()]
    new = {
        f"v{placed.number}/{name}": content
        for placed in placements
        if placed not in in_place
        for name, content in placed.files.items()
    }
    if changes.files or new:
        commit.commit(dataset.workspace, folder, {**changes.files, **new})
    for placed in in_place:
        for name in sorted(placed.files, key=lambda name: name == MANIFEST):
            write_atomic(folder / f"v{placed.number}" / name, placed.files[name])
    for number in changes.versions.removed:
        commit.remove(folder / f"v{number}")


def _outcome(dataset: Dataset, changes: _Changes, forgotten: Forgetting | None) -> DatasetRepair:
    pool, living = changes.pool, dataset.version_numbers()
    moved = f"{dataset.name} now has format 2, so one side's column {REPLAY} is now original_{REPLAY}."
    return DatasetRepair(
        dataset.name,
        len(dataset.pool()) if pool else None,
        pool.joined if pool else 0,
        {p.was: p.number for p in changes.versions.placements if p.was != p.number and p.number in living},
        forgotten,
        (moved,) if pool and pool.moved_column else (),
    )


def _joined_settings(path: Path, sides: Sides, choose: Choose) -> DatasetSettings:
    base, ours, theirs = (
        DatasetSettings.parse(content.decode("utf-8-sig", "replace"), str(path))
        if content
        else DatasetSettings()
        for content in (sides.base, sides.ours, sides.theirs)
    )
    shared = {
        "format_version": max(ours.format_version, theirs.format_version),
        "repos": tuple(dict.fromkeys((*ours.repos, *theirs.repos))),
        "sources": tuple(sorted({*ours.sources, *theirs.sources})),
    }

    def settle(name: str) -> Side:
        return choose(Disagreement(f"{path.parent.name}, {name}", getattr(ours, name), getattr(theirs, name)))

    was, mine, other = (asdict(replace(side, **shared)) for side in (base, ours, theirs))  # type: ignore[arg-type]
    return DatasetSettings(**merge_fields(was, mine, other, settle))


def _other_files(merge: GitMerge, workspace: Workspace, choose: Choose) -> dict[Path, bytes | None]:
    """The new content of git's own files and of those under `reports/`, or None for one that goes.

    A report's format is not known here, so one side's file is kept whole.
    """
    reports = {
        *workspace.reports.glob("*/*"),
        *(p for p in merge.unmerged if p.is_relative_to(workspace.reports)),
    }
    git_files = (root / name for root in (workspace.datasets, workspace.reports) for name in _GIT_FILES)
    settled: dict[Path, bytes | None] = {}
    for path in sorted(reports.union(git_files)):
        if not (sides := sides_of(merge, path)):
            continue
        if path.name in _GIT_FILES:
            settled[path] = _all_lines(path, sides)
        elif path.name.startswith(("dataset.", "lessons.")) or path.suffix == ".html":
            # A page made from one side's rows could quote what is now a holdout, and it can be made again.
            settled[path] = None
        else:
            ours, theirs = (text and text.decode(errors="replace") for text in (sides.ours, sides.theirs))
            kept = choose(Disagreement(workspace.relative(path), ours, theirs))
            settled[path] = sides.ours if kept == "ours" else sides.theirs
    return settled


def _all_lines(path: Path, sides: Sides) -> bytes:
    """Every line of both sides, and any that was added since, once each."""
    contents: Iterable[bytes | None] = (
        sides.ours,
        sides.theirs,
        path.read_bytes() if path.exists() else None,
    )
    found = dict.fromkeys(line for content in contents for _, line in lines(content or b""))
    return b"".join(line + b"\n" for line in found if not is_conflict_marker(line))
