"""Rows to and from the bytes of a stored JSONL file."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from databuild.errors import DatabuildError
from databuild.example import GOLDEN, Example
from databuild.files import conflict_in, json_line
from databuild.store.revisions import earlier_states, revises, states_up_to

MAX_LINE_BYTES = 16 * 1024 * 1024
MAX_ROWS = 2_000_000


def lines(content: bytes) -> Iterator[tuple[int, bytes]]:
    """The lines that hold something, numbered from 1. Only LF ends a line: U+2028 is text."""
    for number, line in enumerate(content.removeprefix(b"\xef\xbb\xbf").split(b"\n"), 1):
        if stripped := line.strip():
            yield number, stripped


def encode(text: str) -> bytes:
    """JSON text as UTF-8. Half of a surrogate pair, which UTF-8 can't carry, becomes its JSON escape."""
    return text.encode(errors="backslashreplace")


def encode_rows(rows: Iterable[Example]) -> bytes:
    """One row a line, in order of id, so that equal rows give equal bytes and small git diffs."""
    return joined(row_lines(rows))


def joined(lines_by_id: Mapping[str, bytes], only: Iterable[Example] | None = None) -> bytes:
    """What `encode_rows` gives, from lines that are encoded already."""
    ids = lines_by_id if only is None else (row.id for row in only)
    return b"".join(lines_by_id[row_id] for row_id in sorted(ids))


def row_lines(rows: Iterable[Example]) -> dict[str, bytes]:
    """Each row's line, by id."""
    encoded: dict[str, bytes] = {}
    for row in rows:
        if row.id in encoded:
            raise DatabuildError(f"Two rows have the id {row.id}. Give each row an id of its own.")
        encoded[row.id] = encode(json_line(row.to_dict()))
        if len(encoded[row.id]) > MAX_LINE_BYTES:
            raise DatabuildError(f"Row {row.id} is larger than {MAX_LINE_BYTES >> 20} MB. Shorten it.")
    if len(encoded) > MAX_ROWS:
        raise DatabuildError(f"A dataset holds at most {MAX_ROWS:,} rows. Use --dataset to start another.")
    return encoded


def decode_rows(content: bytes, path: Path, *, with_replay: bool = False) -> list[Example]:
    """Read stored rows, in format 2 if `with_replay`. A row that a merge left twice is read once."""
    found: dict[str, tuple[int, Example]] = {}
    for number, line in lines(content):
        if is_conflict_marker(line):
            raise conflict_in(f"{path}, line {number},")
        try:
            row = decode_row(line, with_replay=with_replay)
        except ValueError as error:
            raise DatabuildError(
                f"{path}, line {number}, is not a row: {error}. Correct the line or, after a git merge, run "
                "databuild repair."
            ) from None
        first_line, first = found.setdefault(row.id, (number, row))
        if first_line != number and first != row:
            if (later := later_copy(first, row)) is None:
                raise DatabuildError(
                    f"{path} has two different rows with the id {row.id}, on lines {first_line} and "
                    f"{number}, as after a git merge. To join them, run: databuild repair"
                )
            found[row.id] = first_line, later
        if len(found) > MAX_ROWS:
            raise DatabuildError(f"{path} has more than {MAX_ROWS:,} rows. Divide it among several datasets.")
    return [row for _, row in found.values()]


def later_copy(one: Example, other: Example) -> Example | None:
    """Of two copies of a row, the one that stands, or None if choosing could lose a person's work.

    git keeps the lines of both sides where it merges a pool, so a row that one side changed may stand
    beside its old self. A review outranks the one that it revises and a model's label, which outranks no
    answer. Two clones that mined the same turn have equally good copies, and the first stands.
    """

    def rank(row: Example) -> tuple[bool, ...]:
        return bool(row.review), row.labelled, "labelled_by" in row.provenance

    def typed(row: Example) -> tuple[str, ...]:
        return row.task_input, row.category, row.difficulty

    def with_replay_of(earlier: Example, later: Example) -> Example:
        return replace(later, replay=earlier.replay if brings_replay(earlier, later) else later.replay)

    if (one.source, one.extra) != (other.source, other.extra):
        return None
    for earlier, later in ((one, other), (other, one)):
        if revises(later, earlier):
            return with_replay_of(earlier, later)
    if states_up_to(one) and states_up_to(other):
        return None
    earlier, later = sorted((other, one), key=rank)
    if one.source == GOLDEN and (rank(one) == rank(other) or one.scorer != other.scorer):
        return None
    # A row without an answer can be edited, and still not count as reviewed.
    only_by_hand = (one.source == GOLDEN or not later.labelled) and not earlier_states(later)
    if only_by_hand and later.review in ("", "accepted") and typed(one) != typed(other):
        return None
    # Accepting a row changes none of its fields, so another answer is the other side's work.
    answers_differ = earlier.labelled and one.expected_behavior != other.expected_behavior
    if only_by_hand and later.review == "accepted" and answers_differ:
        return None
    return with_replay_of(earlier, later)


def brings_replay(row: Example, known: Example) -> bool:
    """Whether `row` has the replay that `known` lacks, or the same one with its missing commit."""
    if not (row.replay and known.replay):
        return bool(row.replay)
    return bool(row.replay.commit) and replace(row.replay, commit="") == known.replay


def is_conflict_marker(line: bytes) -> bool:
    return line.startswith((b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>"))


def decode_row(line: bytes, *, with_replay: bool) -> Example:
    """Raises ValueError with a clause that says why the line is not a row."""
    if len(line) > MAX_LINE_BYTES:
        raise ValueError(f"it is longer than {MAX_LINE_BYTES >> 20} MB")
    try:
        record = json.loads(line.decode())
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON (column {error.colno})") from None
    if not isinstance(record, dict):
        raise ValueError("it is not a JSON object")
    return Example.from_dict(record, with_replay=with_replay)
