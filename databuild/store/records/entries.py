"""The lines of `ledger.jsonl`. Their order means nothing, so that git can merge two ledgers by union."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import msgspec
from pydantic_core import from_json

from databuild.errors import DatabuildError
from databuild.example import SplitName
from databuild.files import FORMAT_VERSION, NEWEST_FORMAT, parse_record
from databuild.store.records.fingerprints import RowFingerprint
from databuild.store.rows import is_conflict_marker, lines

Event = Literal["seen", "opened", "reviewed", "forgotten", "deleted"]


class Entry(msgspec.Struct, frozen=True, omit_defaults=True):
    """One line of a ledger.

    The fields that say what happened come first, so that they outlive a line that is cut short.
    """

    format_version: int
    event: Event
    version: int = 0
    """0 for the pool."""
    run: str = ""
    purpose: str = ""
    dataset: str = ""
    """The dataset's name at the time."""
    digest: str = ""
    target: str = ""
    at: str = ""
    microsecond: int = 0
    """Within the second of `at`. After a merge it tells which of two openings came first."""
    independent: bool = False
    """For an opening: nothing had used the holdout before it."""
    confirms: str = ""
    """For an opening: the run whose winner gets its second look."""
    standing: bool = False
    """For a sighting: it also covers the val rows of this version and of every later one."""
    newest: str = ""
    """For a sighting of the pool: the digest of the version that was the newest then."""
    group_by: tuple[str, ...] = ()
    sessions: tuple[str, ...] = ()
    """For a tombstone: the `group_hash` of each session forgotten as a whole."""
    texts: tuple[str, ...] = ()
    """For a tombstone: the `text_key` of every wording that the rows had."""
    options: dict[str, Any] = {}
    """For a deleted version, with `sides`: what the next split needs to keep groups where they were."""
    sides: dict[SplitName, tuple[str, ...]] = {}
    rows: tuple[RowFingerprint, ...] = ()
    torn: bool = False
    """Never stored: the line was cut short, and this is what could be read of it."""


class Ledger(msgspec.Struct, frozen=True):
    """The entries of one file, and the numbers of its lines that were cut short."""

    entries: tuple[Entry, ...] = ()
    torn_lines: tuple[int, ...] = ()

    def of(self, *events: Event) -> list[Entry]:
        return [entry for entry in self.entries if entry.event in events]


def new_entry(event: Event, **fields: Any) -> Entry:
    stamp = NEWEST_FORMAT if event == "reviewed" else FORMAT_VERSION
    now = datetime.now(UTC)
    return Entry(stamp, event, at=now.strftime("%Y-%m-%dT%H:%M:%SZ"), microsecond=now.microsecond, **fields)


def parse_ledger(content: bytes, path: Path) -> Ledger:
    entries: dict[bytes, Entry] = {}
    torn = []
    for number, line in lines(content):
        # A merge that did not use the union rule still holds the lines of both sides.
        if is_conflict_marker(line) or line in entries:
            continue
        where = f"{path}, line {number},"
        try:
            record = msgspec.json.decode(line)
        except (ValueError, msgspec.DecodeError, RecursionError):
            torn.append(number)
            record = _readable_start(line, where)
        if record is not None:
            entries[line] = _entry(record, where)
    return Ledger(tuple(entries.values()), tuple(torn))


def appended(content: bytes, new_lines: Iterable[bytes]) -> bytes:
    """A log with more lines. A torn last line is left as it is, and ended."""
    ending = b"\n" if content and not content.endswith(b"\n") else b""
    return content + ending + b"".join(line + b"\n" for line in new_lines)


def with_entries(content: bytes, entries: Sequence[Entry]) -> bytes:
    return appended(content, map(msgspec.json.encode, entries))


def _entry(record: object, where: str) -> Entry:
    stamp = record.get("format_version") if isinstance(record, dict) else None
    parse_record(msgspec.json.encode({"format_version": stamp}).decode(), where)
    try:
        return msgspec.convert(record, Entry)
    except msgspec.ValidationError as error:
        raise DatabuildError(f"{where} is damaged ({error}). Restore the ledger from git.") from None


def _readable_start(line: bytes, where: str) -> dict[str, Any] | None:
    """What a torn line still says, or None when it ends before naming its event."""
    try:
        record = from_json(line, allow_partial=True)
    except ValueError:
        record = None
    # A whole object with something after it is damage of another kind, which may hide an entry.
    if not isinstance(record, dict) or line.count(b'"format_version"') > 1:
        raise DatabuildError(
            f"{where} is damaged, so it is not known which holdouts were used. Restore the ledger from git."
        )
    if "event" not in record:
        return None
    if isinstance(record.get("rows"), list):
        record["rows"] = [row for row in record["rows"] if row != {}]
    return record | {"torn": True}
