"""The files of a frozen version, read with their hashes checked."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from databuild.errors import DatabuildError
from databuild.example import SPLITS, Example, SplitName
from databuild.files import conflict_in, has_conflict, parse_record, read_record, sha256
from databuild.store.rows import decode_rows, lines

MANIFEST = "manifest.json"
GROUPS = "groups.jsonl"
HASHED_FILES = (*(f"{split}.jsonl" for split in SPLITS), GROUPS)


class VersionContents(ABC):
    """The rows and facts in a version's checked files. `Version` adds the dataset that it belongs to."""

    manifest: Mapping[str, Any]
    _files: Mapping[str, bytes]

    @property
    @abstractmethod
    def folder(self) -> Path:
        """Where the files were read from."""

    @property
    def digest(self) -> str:
        """Covers the manifest and, through it, the files. Renaming or copying the dataset keeps it."""
        return str(self.manifest["digest"])

    @property
    def group_by(self) -> tuple[str, ...]:
        return tuple(self.manifest["options"]["group_by"])

    @property
    def labelled(self) -> bool:
        """False for a version frozen from a pool with no expected answers."""
        return bool(self.manifest["labelled"])

    @cached_property
    def train(self) -> tuple[Example, ...]:
        return self._decode("train")

    @cached_property
    def val(self) -> tuple[Example, ...]:
        return self._decode("val")

    @cached_property
    def holdout(self) -> tuple[Example, ...]:
        """Reading this leaves no record. Whatever scores or exports it uses `ledger.open_holdout`."""
        return self._decode("holdout")

    def rows(self, split: SplitName | None = None) -> tuple[Example, ...]:
        """One split by name, or all three."""
        return getattr(self, split) if split else (*self.train, *self.val, *self.holdout)

    @cached_property
    def sides(self) -> Mapping[str, SplitName]:
        """Each row's split, by id."""
        return {place["id"]: place["split"] for place in self._places}

    @cached_property
    def groups(self) -> Mapping[str, str]:
        """Each row's group, by id."""
        return {place["id"]: place["group"] for place in self._places}

    def group_of(self, row: Example) -> str:
        return self.groups[row.id]

    @property
    def holdout_rows(self) -> int:
        return int(self.manifest["splits"]["holdout"]["rows"])

    @property
    def holdout_groups(self) -> int:
        return int(self.manifest["splits"]["holdout"]["groups"])

    def holds(self, files: Mapping[str, bytes]) -> bool:
        return files == self._files

    @cached_property
    def _places(self) -> list[dict[str, Any]]:
        return [json.loads(line) for _, line in lines(self._files[GROUPS])]

    def _decode(self, split: SplitName) -> tuple[Example, ...]:
        name = f"{split}.jsonl"
        # The digest covers this key and not the format version, so no edit can change what `replay` means.
        with_replay = bool(self.manifest.get("replays"))
        return tuple(decode_rows(self._files[name], self.folder / name, with_replay=with_replay))


def freezable(pool: Iterable[Example]) -> list[Example]:
    """The rows that a split takes: those with an answer, or all when none has one. Never a rejected row."""
    wanted = [row for row in pool if row.review != "rejected"]
    return [row for row in wanted if row.labelled] or wanted


def manifest_digest(manifest: Mapping[str, Any]) -> str:
    covered = {key: value for key, value in manifest.items() if key not in ("digest", "format_version")}
    return sha256(json.dumps(covered, sort_keys=True, separators=(",", ":")))


def stated_manifest(folder: Path) -> Mapping[str, Any]:
    """A version's manifest, unchecked, or nothing if it can't be read."""
    try:
        return read_record(folder / MANIFEST)
    except (DatabuildError, FileNotFoundError):
        return {}


def stated_digest(folder: Path) -> str:
    return str(stated_manifest(folder).get("digest", ""))


def read_files(folder: Path) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The manifest and the checked files of the version in `folder`."""
    names = (name for name in (MANIFEST, *HASHED_FILES) if (folder / name).is_file())
    return checked_files({name: (folder / name).read_bytes() for name in names}, folder)


def checked_files(given: Mapping[str, bytes], folder: Path) -> tuple[dict[str, Any], dict[str, bytes]]:
    """A version's manifest and the files that it vouches for. Raises unless every hash matches."""

    def refuse(name: str, fault: str) -> DatabuildError:
        if has_conflict(given.get(name, b"")):
            return conflict_in(folder / name)
        return DatabuildError(
            f"{folder / name} {fault}. A version never changes: restore the file from git, or delete the "
            f"folder {folder.name} and run databuild split. Make edits in the pool, with databuild review. "
            "During a git merge, run databuild repair."
        )

    for name in (MANIFEST, *HASHED_FILES):
        if name not in given:
            raise refuse(name, "is missing")
    manifest = parse_record(given[MANIFEST].decode("utf-8-sig", "replace"), str(folder / MANIFEST))
    if manifest.get("digest") != manifest_digest(manifest):
        raise refuse(MANIFEST, "was edited: it does not match its own hash")
    # JSON escapes every line end inside a text, so the only ones here are those that git may have converted.
    files = {name: given[name].replace(b"\r\n", b"\n") for name in HASHED_FILES}
    for name, content in files.items():
        if sha256(content) != manifest["files"][name]:
            raise refuse(name, "was edited: it does not match the hash in the manifest")
    return manifest, files
