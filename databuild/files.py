"""How every stored file is written and opened: UTF-8, LF, atomically, with a format version."""

import hashlib
import json
import os
import re
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from databuild.errors import DatabuildError

FORMAT_VERSION = 1
"""The format that a file is written in, unless it holds something that the first release can't read."""
NEWEST_FORMAT = 2

_CONFLICT = re.compile(rb"^<{7}[ \r\n].*?^>{7}", re.MULTILINE | re.DOTALL)
# Given any option, json.dumps builds a new encoder for each call, and these two are called for every row.
_AS_STORED = json.JSONEncoder(ensure_ascii=False).encode
_AS_HASHED = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def write_atomic(path: Path, content: str | bytes) -> None:
    """Replace `path` in one step, so that a crash or a full disk leaves the old file whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def read_text(path: Path) -> str:
    """Read a user's text file with its line ends as they are."""
    try:
        return path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise DatabuildError(f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from None


def json_line(record: Mapping[str, Any]) -> str:
    return _AS_STORED(record) + "\n"


def write_record(path: Path, record: Mapping[str, Any]) -> None:
    """Write a JSON file that carries the format version."""
    stamped = {"format_version": FORMAT_VERSION, **record}
    write_atomic(path, json.dumps(stamped, ensure_ascii=False, indent=2) + "\n")


def read_record(path: Path) -> dict[str, Any]:
    """Read a file made by `write_record`, without its format version."""
    return parse_record(read_text(path), str(path))


def parse_record(text: str, where: str) -> dict[str, Any]:
    return parse_stamped(text, where)[1]


def parse_stamped(text: str, where: str) -> tuple[int, dict[str, Any]]:
    """A record's format version, and the rest of it. A format that is too new is refused."""
    try:
        record = json.loads(text)
    except (ValueError, RecursionError) as error:
        if has_conflict(text.encode(errors="replace")):
            raise conflict_in(where) from None
        raise DatabuildError(f"{where} is damaged ({error}). Restore it from git.") from None
    version = record.pop("format_version", None) if isinstance(record, dict) else None
    if not isinstance(version, int):
        raise DatabuildError(f"{where} is damaged: it has no format_version. Restore it from git.")
    if version > NEWEST_FORMAT:
        raise DatabuildError(
            f"{where} has format version {version}, and this release reads up to {NEWEST_FORMAT}. "
            "Upgrade databuild-evolve."
        )
    return version, dict(record)


def has_conflict(content: bytes) -> bool:
    """Whether git left the markers of a conflict in a file."""
    return b"<<<<<<<" in content and bool(_CONFLICT.search(content))


def conflict_in(where: object) -> DatabuildError:
    return DatabuildError(
        f"{where} has a git conflict. To keep the work of both sides, run: databuild repair"
    )


def sha256(content: str | bytes) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def fingerprint(*parts: object) -> str:
    """Hash JSON values to 16 hex digits that are the same on every machine and in every release."""
    return sha256(_AS_HASHED(parts))[:16]
