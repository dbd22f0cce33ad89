"""The working folder: where datasets, reports and private files lie."""

import os
import secrets
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from filelock import FileLock

from databuild.files import write_atomic

SETTINGS = "dataset.json"
"""The file that makes a folder under `datasets/` a dataset."""


@dataclass(frozen=True)
class Workspace:
    """A working folder, with its `datasets/`, `reports/` and private `.databuild/`."""

    root: Path = field(default_factory=Path.cwd)

    @classmethod
    def at(cls, folder: str | Path | None = None) -> "Workspace":
        return cls(Path(folder or ".").resolve())

    @property
    def datasets(self) -> Path:
        return self.root / "datasets"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def private(self) -> Path:
        """`.databuild/`, which may not exist yet. Use `private_file` to write there."""
        return self.root / ".databuild"

    def private_file(self, name: str) -> Path:
        """A path in `.databuild/`, after making sure that git ignores the folder."""
        self.private.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (self.private / ".gitignore").exists():
            write_atomic(self.private / ".gitignore", "*\n")
        return self.private / name

    def lock(self) -> FileLock:
        """Held for every read-change-write of stored data; re-entrant. Never hold it over a model call."""
        return _lock_at(self.private_file("lock"))

    def project_key(self) -> bytes:
        """The private key behind project pseudonyms, made on first use."""
        path = self.private_file("project.key")
        with self.lock():
            if not path.exists():
                write_atomic(path, secrets.token_hex(32))
        return path.read_bytes().strip()

    def relative(self, path: Path) -> str:
        """`path` as stored files spell it: from the root, with forward slashes."""
        path, home = (self.root / path).resolve(), Path.home().resolve()
        # From outside the home folder, a relative path into it would put the user's name in a shared file.
        if path.is_relative_to(home) and not (
            path.is_relative_to(self.root) or self.root.is_relative_to(home)
        ):
            return f"~/{path.relative_to(home).as_posix()}"
        try:
            return Path(os.path.relpath(path, self.root)).as_posix()
        except ValueError:  # another Windows drive
            return path.as_posix()

    def locate(self, stored: str) -> Path:
        """The file that `relative` spelled so."""
        return (Path.home() / stored[2:] if stored.startswith("~/") else self.root / stored).resolve()


@lru_cache(maxsize=8)
def _lock_at(path: Path) -> FileLock:
    """Making a lock takes longer than acquiring it, and a command acquires it many times."""
    return FileLock(path, is_singleton=True)


def is_dataset_folder(folder: Path) -> bool:
    """Whether `folder` is datasets/NAME of any working folder."""
    return folder.parent.name == "datasets" and (folder / SETTINGS).is_file()
