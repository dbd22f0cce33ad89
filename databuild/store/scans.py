"""Remembering which rows the anonymizer found nothing in, so that each is scanned once.

The record is a list of hashes in `.databuild/`, which is never committed. Each covers a whole row and the
kind of scan, so an edited row is a new one. The record holds for one set of rules, lists and identities, and
is ignored under any other.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, replace
from functools import cache
from hashlib import blake2b
from importlib.metadata import version
from pathlib import Path

import msgspec

from databuild import privacy
from databuild.example import Example
from databuild.files import write_atomic
from databuild.privacy import Anonymizer
from databuild.workspace import Workspace

_FILE = "scanned"
_HASH_BYTES = 16
_ROW_ENCODER = msgspec.json.Encoder(order="deterministic")


class Scanner:
    """Cleans rows with an anonymizer, and passes over those whose hash is in `clean`."""

    def __init__(self, anonymizer: Anonymizer, clean: set[bytes]) -> None:
        # Column names and labels recur in every row, and `scans` has each of them scanned once.
        self.anonymizer = replace(anonymizer, scans={}) if anonymizer.scans is None else anonymizer
        self._clean = clean

    def clean_row(self, row: Example, *, secrets_only: bool = False) -> tuple[Example, Counter[str]]:
        # A scan for everything includes the scan for secrets.
        keys = _keys(row)[: 1 + secrets_only]
        if not self._clean.isdisjoint(keys):
            return row, Counter()
        cleaned, found = self.anonymizer.clean_row(row, secrets_only=secrets_only)
        if cleaned == row and not found:
            self._clean.update(keys[-1:])
        return cleaned, found

    def give_id(self, row: Example, row_id: str) -> None:
        """What is known of `row` holds from now on under `row_id`, which must be a hash of its text."""
        for old, new in zip(_keys(row), _keys(replace(row, id=row_id)), strict=True):
            if old in self._clean:
                self._clean.remove(old)
                self._clean.add(new)


@contextmanager
def scanning_once(workspace: Workspace, anonymizer: Anonymizer, *, save: bool = True) -> Iterator[Scanner]:
    """A scanner that passes over the rows that the same rules have found clean in this workspace.

    With `save`, the rows that it finds clean are recorded too, unless the block raises.
    """
    path, rules = workspace.private / _FILE, _rules(anonymizer)
    stored = path.read_bytes() if path.is_file() else b""
    starts = range(_HASH_BYTES, len(stored), _HASH_BYTES) if stored.startswith(rules) else ()
    clean = {stored[start : start + _HASH_BYTES] for start in starts}
    before = len(clean)
    yield Scanner(anonymizer, clean)
    if save and len(clean) > before:
        write_atomic(workspace.private_file(_FILE), b"".join([rules, *clean]))


def forget_scans(workspace: Workspace) -> None:
    """Delete the record, since a hash would confirm a guess at a forgotten row."""
    (workspace.private / _FILE).unlink(missing_ok=True)


def _keys(row: Example) -> list[bytes]:
    """The hashes of all that a row holds: for a scan for everything, then for secrets alone."""
    try:
        digest = blake2b(_ROW_ENCODER.encode(row), digest_size=_HASH_BYTES - 1).digest()
    except (TypeError, ValueError, RecursionError):
        return []  # Such a row is scanned every time.
    return [digest + b"e", digest + b"s"]


def _rules(anonymizer: Anonymizer) -> bytes:
    lists = list(map(sorted, astuple(anonymizer.identities)))
    return _hash(_code(), lists, anonymizer.spacy_model)


@cache
def _code() -> bytes:
    """A hash of the anonymizer's code and word lists, some of which are Faker's."""
    files = sorted(Path(privacy.__file__).parent.rglob("*"))
    own = [path.read_bytes() for path in files if path.is_file() and path.parent.name != "__pycache__"]
    return _hash(own, version("faker"), sys.version)


def _hash(*values: object) -> bytes:
    return blake2b(repr(values).encode(), digest_size=_HASH_BYTES).digest()
