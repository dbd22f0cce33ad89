"""Stored files: odd and damaged content, newer formats, and what must never change between releases."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from databuild.errors import DatabuildError
from databuild.example import Example
from databuild.store import open_dataset
from databuild.store import rows as stored_rows
from databuild.store.ledger import record as ledger
from databuild.store.records.entries import parse_ledger
from databuild.store.records.fingerprints import row_fingerprint
from databuild.store.records.intake_log import decode_intakes
from databuild.store.rows import decode_rows, encode_rows
from tests.support.pools import files, frozen, put, row, rows

TEXT = st.text(st.characters() | st.sampled_from("\n\r\u2028\x85\ud83d\\"), max_size=8)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=5,
)
KEYS = [
    "id",
    "task_input",
    "event",
    "rows",
    "version",
    "source",
    "found",
    "sides",
    "provenance",
    "duplicates",
]
RECORDS = st.dictionaries(st.sampled_from(KEYS), JSON | st.just("seen"), max_size=4)
LINES = st.builds(
    lambda record, end: json.dumps({"format_version": 1, **record}).encode()[:end],
    RECORDS,
    st.none() | st.integers(0, 60),
)


@given(TEXT, JSON)
def test_any_row_survives_being_stored(text, value):
    example = Example("a", text, extra={"note": value})
    assert decode_rows(encode_rows([example]), Path("pool.jsonl")) == [example]


@pytest.mark.parametrize("read", [decode_rows, parse_ledger, decode_intakes])
@given(content=st.binary(max_size=30) | LINES)
def test_any_bytes_are_read_or_refused_by_file_and_line(read, content):
    try:
        read(content, Path("stored.jsonl"))
    except DatabuildError as error:
        assert "stored.jsonl, line" in str(error)  # noqa: PT017


def test_a_pool_saved_by_an_editor_or_merged_by_git_reads_the_same(workspace):
    put(workspace, rows(0, 3))
    path = workspace.datasets / "tasks" / "pool.jsonl"
    lines = path.read_bytes().splitlines()
    path.write_bytes(b"\xef\xbb\xbf" + b"\r\n".join([*lines, b"", lines[0]]))
    assert open_dataset(workspace).pool() == rows(0, 3)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"<<<<<<< HEAD", "git conflict"),
        (b'{"id": "r0", "task_input": "changed"}', "two different rows with the id r0"),
        (b'{"id": "x"}', "no task_input"),
        (b"[" * 200_000, "nested too deeply"),
        (b'{"id": "\xe9"}', "not UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_pool_is_refused_and_left_as_it_is(workspace, line, cause):
    put(workspace, rows(0, 3))
    with (workspace.datasets / "tasks" / "pool.jsonl").open("ab") as file:
        file.write(line)
    before = files(workspace.datasets)
    with pytest.raises(DatabuildError, match=cause):
        put(workspace, rows(3, 5))
    assert files(workspace.datasets) == before


def test_nothing_is_stored_that_could_not_be_read_back(workspace, monkeypatch):
    dataset = open_dataset(workspace, "tasks", create=True)
    with pytest.raises(DatabuildError, match="larger than 16 MB"):
        dataset.save_pool([row(0, task_input="x" * stored_rows.MAX_LINE_BYTES)])
    with pytest.raises(DatabuildError, match="Two rows have the id r0"):
        dataset.save_pool([row(0), row(0)])
    monkeypatch.setattr(stored_rows, "MAX_ROWS", 2)
    with pytest.raises(DatabuildError, match="at most 2 rows"):
        dataset.save_pool(rows(0, 3))
    assert not dataset.exists


@pytest.mark.parametrize("name", ["dataset.json", "ledger.jsonl", "intake.jsonl", "v1/manifest.json"])
def test_a_newer_format_is_refused_and_not_touched(workspace, databuild, name):
    version = frozen(workspace, rows(0, 12))
    ledger.record_seen(version.dataset, version.train, run="run-1", version=version)
    put(workspace, rows(12, 14))
    path = version.dataset.folder / name
    path.write_bytes(
        path.read_bytes()
        .replace(b'"format_version":1', b'"format_version":3')
        .replace(b'"format_version": 1', b'"format_version": 3')
    )
    before = files(workspace.datasets)

    for command in (["split"], ["forget", "r0", "--yes"]):
        said = databuild(*command, status=1).stderr
        assert "has format version 3" in said
        assert "Upgrade" in said
    assert files(workspace.datasets) == before


def test_the_fingerprints_in_released_ledgers_are_still_computed_the_same():
    known = row_fingerprint(Example("a", "Summarise  这个 thread, please", session="s-1"), sketched=True)
    assert (known.text, known.groups, known.sketch[:24]) == (
        "8100cd67fb5c0e58",
        {"session": "f1724d922135821b"},
        "p2yd0SwVzud4NPnntIyhS3VW",
    )
