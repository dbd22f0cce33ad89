"""One folder under `datasets/`: its pool, its logs and its versions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from databuild.errors import DatabuildError
from databuild.example import REPLAY, Example
from databuild.files import FORMAT_VERSION, NEWEST_FORMAT, read_text, sha256
from databuild.progress import SILENT, Reporter
from databuild.store import commit
from databuild.store.names import folded, version_number
from databuild.store.records.dataset_settings import DatasetSettings
from databuild.store.records.entries import Entry, Ledger, appended, parse_ledger, with_entries
from databuild.store.records.intake_log import Intake, decode_intakes, encode_intakes
from databuild.store.records.tombstones import Tombstones
from databuild.store.records.version import VersionContents, freezable, read_files, stated_digest
from databuild.store.rows import decode_rows, encode_rows
from databuild.store.upgrade import (
    check_upgrade,
    needs_format_2,
    upgrade_notice,
)
from databuild.target import Target
from databuild.workspace import SETTINGS, Workspace

POOL = "pool.jsonl"
LEDGER = "ledger.jsonl"
INTAKES = "intake.jsonl"

FIRST_SOURCES = ("claude-code", "copilot", "hermes")
"""What `--sources all` meant in the first release, so no dataset needs to ask about them."""


@dataclass(frozen=True, eq=False)
class Version(VersionContents):
    """A frozen train, val and holdout. It keeps the bytes that were checked, whatever happens on disk."""

    dataset: "Dataset"
    number: int
    manifest: Mapping[str, Any] = field(repr=False)
    _files: Mapping[str, bytes] = field(repr=False)

    @property
    def name(self) -> str:
        return f"{self.dataset.name}@v{self.number}"

    @property
    def folder(self) -> Path:
        return self.dataset.folder / f"v{self.number}"


class Dataset:
    """One dataset's folder. Get one from `open_dataset`. Every method reads the files as they are now.

    Hold `workspace.lock()` from reading the pool to saving it.
    """

    def __init__(
        self, workspace: Workspace, name: str, *, number: int | None = None, target: Target | None = None
    ) -> None:
        self.workspace = workspace
        self.name = name
        self.folder = workspace.datasets / name
        self.number = number
        """The version that was asked for, if one was."""
        self._offered = target
        self._free_of_forgotten: set[tuple[str, Tombstones]] = set()

    def __repr__(self) -> str:
        return f"Dataset({self.name!r})"

    @property
    def exists(self) -> bool:
        return _holds_dataset(self.folder)

    @property
    def target_path(self) -> Path | None:
        stored = self._settings().target
        return self.workspace.locate(stored) if stored else None

    @property
    def scorer(self) -> str:
        return self._settings().scorer

    @property
    def format_version(self) -> int:
        """1 until the dataset holds something that the first release can't read, and 2 from then on."""
        return self._settings().format_version

    @property
    def takes_replays(self) -> bool:
        """Whether rows with a replay can be stored without upgrading an existing dataset."""
        return not self.exists or self.format_version > FORMAT_VERSION

    @property
    def repos(self) -> tuple[Path, ...]:
        """The clones that rows were mined with. They may not exist on this machine."""
        return tuple(map(self.workspace.locate, self._settings().repos))

    @property
    def sources(self) -> tuple[str, ...]:
        """The sources of history that `--sources all` may read for this dataset without asking."""
        return tuple(sorted({*FIRST_SOURCES, *self._settings().sources}))

    def pool(self) -> list[Example]:
        """The working rows. A forgotten row that a merge brought back is not among them."""
        buried = Tombstones.of(self.ledger().entries)
        rows = self.stored_rows()
        return rows if buried == Tombstones() else [row for row in rows if not buried.cover(row)]

    def stored_rows(self) -> list[Example]:
        with_replay = self.format_version > FORMAT_VERSION
        return decode_rows(self._read(POOL), self.folder / POOL, with_replay=with_replay)

    def save_pool(self, rows: Iterable[Example]) -> None:
        self.save(pool=rows)

    def replace_row(self, old: Example, new: Example) -> bool:
        """Store `new`, which has `old`'s id, in its place. False if the pool no longer holds `old`."""
        with self.workspace.lock():
            content, line = self._read(POOL), encode_rows([old])
            # Decoding a large pool is too slow for a key press. Only an edited or merged file needs it.
            alone = content.count(line) == content.count(line[: line.index(b', "task_input"')]) == 1
            if alone and not Tombstones.of(self.ledger().entries).cover(old):
                self.save(files={POOL: content.replace(line, encode_rows([new]))})
                return True
            pool = self.pool()
            if held := old in pool:
                self.save_pool(new if row.id == old.id else row for row in pool)
            return held

    def is_forgotten(self, row: Example) -> bool:
        """Whether any dataset of the workspace had forgotten the row when this was first asked."""
        return self._tombstones.cover(row)

    def intakes(self) -> list[Intake]:
        return decode_intakes(self._read(INTAKES), self.folder / INTAKES)

    def ledger(self) -> Ledger:
        return parse_ledger(self._read(LEDGER), self.folder / LEDGER)

    def version_folders(self) -> dict[int, Path]:
        """By number, oldest first. Includes a deleted version that is still, or again, on disk."""
        commit.finish(self.workspace, self.folder)
        numbered = ((version_number(path.name), path) for path in self.folder.glob("v*") if path.is_dir())
        return dict(sorted((number, path) for number, path in numbered if number))

    def version_numbers(self) -> list[int]:
        deleted: dict[int, set[str]] = {}
        for entry in self.ledger().of("deleted"):
            deleted.setdefault(entry.version, {""}).add(entry.digest)
        # Another clone may have given the number of a deleted version to a version of its own.
        return [
            number
            for number, folder in self.version_folders().items()
            if number not in deleted or stated_digest(folder) not in deleted[number]
        ]

    def version(self, number: int | None = None) -> Version:
        """`number`, else the version that was asked for, else the newest. Its hashes are checked."""
        self._settings()
        numbers = self.version_numbers()
        wanted = number or self.number or max(numbers, default=0)
        if wanted in numbers:
            version = read_version(self, wanted)
            self._refuse_forgotten_rows(version)
            return version
        advice = f"Run: databuild split --dataset {self.name}"
        if numbers:
            advice = f"It has {', '.join(f'v{known}' for known in numbers)}."
        if any(entry.version == wanted for entry in self.ledger().of("deleted")):
            raise DatabuildError(f"{self.name}@v{wanted} was deleted, as it held a forgotten row. {advice}")
        raise DatabuildError(f"{self.name} has no version{f' v{wanted}' if wanted else ' yet'}. {advice}")

    def version_with(self, digest: str) -> Version | None:
        """The version with this digest, under whatever number `repair` has given it since."""
        found = (number for number in self.version_numbers() if self.version_digest(number) == digest)
        return next(map(self.version, found), None)

    def version_digest(self, number: int) -> str:
        """The digest that a version's manifest gives, unchecked, or "" if it can't be read."""
        return stated_digest(self.folder / f"v{number}")

    def pool_has_moved_on(self) -> bool:
        """Whether a split now would freeze other rows than the newest version holds.

        False when a version was asked for by number, since the pool is then beside the point.
        """
        if self.number or not self.version_numbers():
            return False
        manifest = self.version().manifest
        if sha256(self._read(POOL)) == manifest["pool"]["sha256"]:
            return False
        return bool(sha256(encode_rows(freezable(self.pool()))) != manifest["rows_sha256"])

    def save(
        self,
        *,
        pool: Iterable[Example] | None = None,
        intake: Intake | None = None,
        entries: Sequence[Entry] = (),
        files: Mapping[str, bytes] | None = None,
        scorer: str | None = None,
        repos: Iterable[Path] = (),
        sources: Iterable[str] = (),
        upgrade: str = "",
        reporter: Reporter = SILENT,
    ) -> None:
        """Store everything given in one step, or nothing. A target on offer is adopted with it.

        `repos` and `sources` are added to those remembered. If what is stored needs format 2, or `upgrade`
        names another cause, the dataset is upgraded and `reporter` is told. That may raise `UpgradeBlocked`.
        """
        rows = None if pool is None else list(pool)
        with self.workspace.lock():
            check_folder(self.workspace, self.name)
            existed, old = self.exists, self._settings()
            settings = replace(
                old,
                scorer=old.scorer if scorer is None else scorer,
                repos=tuple(dict.fromkeys([*old.repos, *map(self.workspace.relative, repos)])),
                sources=tuple(sorted({*old.sources, *sources}.difference(FIRST_SOURCES))),
            )
            cause = needs_format_2(rows or (), settings.scorer, (entry.event for entry in entries)) or upgrade
            if upgrading := bool(cause) and old.format_version < NEWEST_FORMAT:
                check_upgrade(self.name, self.stored_rows() if rows is None else rows, cause)
                settings = replace(settings, format_version=NEWEST_FORMAT)
            wanted = {SETTINGS: settings.encode()}
            if rows is not None:
                if settings.format_version > FORMAT_VERSION and any(REPLAY in row.extra for row in rows):
                    raise DatabuildError(f"{self.name} has format 2, so no column may be called replay.")
                wanted[POOL] = encode_rows(rows)
            if intake:
                wanted[INTAKES] = appended(self._read(INTAKES), encode_intakes([intake]))
            if entries:
                wanted[LEDGER] = with_entries(self._read(LEDGER), entries)
            changed = {
                name: content
                for name, content in {**wanted, **(files or {})}.items()
                if content != self._read(name) or not (self.folder / name).exists()
            }
            if changed:
                commit.commit(self.workspace, self.folder, changed)
        self.__dict__.pop("_tombstones", None)
        if upgrading and existed:
            reporter.note(upgrade_notice(self.name, cause))

    def _refuse_forgotten_rows(self, version: Version) -> None:
        """Another clone may have frozen a row while this one forgot it."""
        buried = Tombstones.of(self.ledger().entries)
        if buried == Tombstones() or (version.digest, buried) in self._free_of_forgotten:
            return
        if held := next(filter(buried.cover, version.rows()), None):
            raise DatabuildError(
                f"{version.name} holds the row {held.id}, which was forgotten. To delete the version, run "
                f"databuild repair, or: databuild forget {held.id} --dataset {self.name}"
            )
        self._free_of_forgotten.add((version.digest, buried))

    @cached_property
    def _tombstones(self) -> Tombstones:
        return workspace_tombstones(self.workspace)

    def _read(self, name: str) -> bytes:
        commit.finish(self.workspace, self.folder)
        path = self.folder / name
        return path.read_bytes() if path.exists() else b""

    def _settings(self) -> DatasetSettings:
        commit.finish(self.workspace, self.folder)
        path = self.folder / SETTINGS
        settings = DatasetSettings.parse(read_text(path), str(path)) if path.exists() else DatasetSettings()
        if self._offered and not settings.target:
            return replace(settings, target=self.workspace.relative(self._offered.path))
        return settings


def read_version(dataset: Dataset, number: int) -> Version:
    """A version with its hashes checked, even if it holds a forgotten row."""
    return Version(dataset, number, *read_files(dataset.folder / f"v{number}"))


def list_datasets(workspace: Workspace) -> list[Dataset]:
    """Every dataset, under whatever name its folder was given, since each may hold a ledger."""
    folders = sorted(workspace.datasets.iterdir()) if workspace.datasets.is_dir() else []
    return [Dataset(workspace, folder.name) for folder in folders if _holds_dataset(folder)]


def workspace_tombstones(workspace: Workspace) -> Tombstones:
    return Tombstones.of(entry for dataset in list_datasets(workspace) for entry in dataset.ledger().entries)


def check_folder(workspace: Workspace, name: str) -> None:
    """Refuse a name that leads out of `datasets/`, or that another system would take for another's."""
    folder = workspace.datasets / name
    if folder.resolve().parent != workspace.datasets.resolve():
        raise DatabuildError(f"{folder} leads out of {workspace.datasets}. Put the dataset itself there.")
    names = [path.name for path in workspace.datasets.glob("*")]
    twins = [other for other in names if folded(other) == folded(name)]
    if twins and name not in twins:
        raise DatabuildError(
            f"{name} and {twins[0]} would be one folder on macOS and Windows. "
            f"Use --dataset {twins[0]}, or choose another name."
        )


def _holds_dataset(folder: Path) -> bool:
    return any((folder / name).exists() for name in (SETTINGS, POOL, LEDGER, commit.READY))
