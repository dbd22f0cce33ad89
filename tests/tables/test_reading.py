"""Files as people save them give the same rows, or a message that names the cause."""

import datetime
import json
from pathlib import Path

import pytest
import xlsxwriter
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from databuild.errors import DatabuildError
from databuild.tables import formulas, read_table
from databuild.tables.table import MAX_CELL_CHARACTERS
from tests.support.sheets import AWKWARD, save, write

WANTED = ("input", "expected")
ROWS = [{"input": "总结, please", "expected": "007"}, {"input": "b", "expected": "NA"}]
LINES = [json.dumps(row, ensure_ascii=False) for row in ROWS]
in_one_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)


def read(path, **options):
    table = read_table(path, WANTED, **options)
    table.check()
    return [dict(record.values) for record in table.records]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "json", "jsonl", "xlsx", "parquet"])
def test_awkward_text_comes_back_from_every_format(suffix):
    rows = [{"input": text, "expected": text} for text in AWKWARD]
    assert read(write(f"rows [1].{suffix}", rows)) == rows


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", '\ufeffinput,expected\r\n"总结, please",007\r\nb,NA'),
        ("a.csv", 'input,expected\r"总结, please",007\rb,NA\r'),
        ("a.CSV", "input;expected\n总结, please;007\nb;NA\n"),
        ("a.csv", "sep=;\ninput;expected\n总结, please;007\nb;NA\n"),
        ("a.csv", "input\texpected\n总结, please\t007\nb\tNA\n"),
        ("a.csv", 'Our cases, v2\n\n,input,expected,\n,"总结, please",007,\n,,,\n,b,NA,\n\n'),
        ("a.csv", 'input, expected\n"总结, please", "007"\nb, NA\n'),
        ("a.csv", 'input,expected\n"总结, please",007\n\ufeffinput,expected\nb,NA\n'),
        ("a.csv", '```csv\ninput,expected\n"总结, please",007\nb,NA\n```\n'),
        ("a.jsonl", f"\ufeff{LINES[0]}\r\n\r\n{LINES[1]}"),
        ("a.jsonl", json.dumps(ROWS, indent=2)),
        ("a.jsonl", "\n".join(json.dumps(row, indent=2) for row in ROWS)),
        ("a.json", "\n".join(LINES)),
        ("a.json", json.dumps({"name": "x", "tags": ["t"], "cases": ROWS})),
    ],
)
def test_other_ways_of_saving_give_the_same_rows(name, content):
    assert read(save(name, content)) == ROWS


def test_with_no_column_to_look_for_a_header_may_leave_the_index_unnamed():
    table = read_table(save("a.csv", "Our cases,\n,text\n0,hello\n"), ())
    assert [record.values for record in table.records] == [{"column_1": "0", "text": "hello"}]


def test_quotes_and_separators_that_are_only_text():
    assert read(save("a.csv", 'input,expected\na 5" disk, b\n')) == [{"input": 'a 5" disk', "expected": " b"}]
    assert read(save("a.tsv", 'input\texpected\n"Hi" he said\tb\n'))[0]["input"] == '"Hi" he said'
    assert read(save("a.jsonl", '{"input": "a\u2028b"}\n')) == [{"input": "a\u2028b"}]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "input\n总结\n".encode("gbk"), "not UTF-8.*Save it as UTF-8"),
        ("a.csv", "input\nx\n".encode("utf-16"), "not UTF-8"),
        ("a.csv", "input\nx\n".encode("utf-16-le"), "UTF-16"),
        ("a.csv", 'input,expected\n"two\nlines",a\nx, y,b\n', "line 4: 3 cells under 2 columns"),
        ("a.csv", 'input,expected\na,b\n"open,c\nd,e\n', "line 3: a quote is not closed"),
        ("a.csv", "input,input\na,b\n", "two columns are called 'input'"),
        (
            "a.jsonl",
            f'{LINES[0]}\nnull\n{{"input": \n',
            "(?s)2 bad rows.*line 2: not a JSON obj.*line 3: not",
        ),
        ("a.jsonl", f"{LINES[0]},\n{LINES[1]}", "line 1: .*trailing comma"),
        ("a.jsonl", '{"input": "a", "input": "b"}', "line 1: the key 'input' is given twice"),
        ("a.jsonl", '{"input": "\\ud83d"}', "line 1: .*half of a character"),
        ("a.jsonl", '{"input": ' + "[" * 40 + "]" * 40 + "}", "nested more than 32"),
        # Python 3.13 and later point at the comma, and earlier ones at the bracket.
        ("a.json", '[\n{"input": "a"},\n]', "line [23]: .*trailing comma"),
        ("a.json", '// ours\n[\n{"input": "a"}\n]', "line 1: .*remove the comment"),
        ("a.json", json.dumps({"train": ROWS, "test": ROWS}), "several lists .'train', 'test'"),
        ("a.xlsx", "input,expected", "not a workbook"),
        ("a.parquet", "input,expected", "not a Parquet file"),
        ("a.docx", "x", "Use .jsonl"),
    ],
)
def test_a_file_that_cannot_be_read_says_why_and_where(name, content, message):
    with pytest.raises(DatabuildError, match=message):
        read(save(name, content))


def test_values_over_the_limits_are_refused():
    long = "x" * (MAX_CELL_CHARACTERS + 2)
    for path in (save("a.csv", f"input\n{long}\n"), save("a.jsonl", json.dumps({"input": long}))):
        with pytest.raises(DatabuildError, match="1,000,000 characters"):
            read(path)
    with pytest.raises(DatabuildError, match="nested"):
        read(save("a.json", "[" * 100_000))


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl", "xlsx", "parquet"])
def test_too_many_rows_or_bytes_are_refused(monkeypatch, suffix):
    monkeypatch.setattr("databuild.tables.table.MAX_ROWS", 2)
    assert read(write(f"a.{suffix}", ROWS)) == ROWS
    with pytest.raises(DatabuildError, match="more than 2 rows"):
        read(write(f"b.{suffix}", [*ROWS, ROWS[0]]))
    monkeypatch.setattr("databuild.tables.read.MAX_FILE_BYTES", 10)
    with pytest.raises(DatabuildError, match="Cut it into several"):
        read(Path(f"a.{suffix}"))


def test_a_workbook_with_a_cover_sheet_a_title_and_typed_cells():
    with xlsxwriter.Workbook("a.xlsx") as book:
        book.add_worksheet("About").write(0, 0, "Our cases")
        sheet = book.add_worksheet("Cases")
        sheet.write(0, 1, "Title")
        sheet.write_row(2, 1, ["input", "expected"])
        sheet.write_column(3, 1, list("abcd"))
        sheet.write_column(3, 2, [7, 1.5, True])
        sheet.write_datetime(6, 2, datetime.date(2024, 1, 2), book.add_format({"num_format": "d/m/yyyy"}))
        book.add_worksheet("More").write_column(0, 0, ["input", "z"])

    table = read_table(Path("a.xlsx"), WANTED)

    assert [record.values["expected"] for record in table.records] == ["7", "1.5", "true", "2024-01-02"]
    assert table.records[0].place == "row 4"
    assert "read the sheet 'Cases', and not 'About', 'More'" in table.notes[-1]
    assert read(Path("a.xlsx"), sheet="More") == [{"input": "z"}]
    with pytest.raises(DatabuildError, match="It has: About, Cases, More"):
        read(Path("a.xlsx"), sheet="Nope")


@pytest.mark.parametrize("name", ["cases.xls", "cases.ods"])
def test_older_and_open_workbooks_read_like_xlsx(name):
    """Written with xlwt and odfpy: a cover sheet, then a title, an empty row, and text and typed cells."""
    table = read_table(Path(__file__).with_name(name), WANTED)

    assert [record.values for record in table.records[:2]] == ROWS
    typed = [record.values["expected"] for record in table.records[2:]]
    assert typed == ["7", "1.5", "true", "2024-01-02", "two\nlines"]
    assert table.records[0].place == "row 4"
    assert "read the sheet 'Cases', and not 'About'" in table.notes[-1]
    with pytest.raises(DatabuildError, match="not a workbook"):
        read(save(name, Path(__file__).with_name(name).read_bytes()[:600]))


PIECES = ["input", "expected", *'",;\t\n\r{}[]:\\ \0`1a总', '"input"', "null", "\\ud800", "```"]


@in_one_folder
@given(st.lists(st.sampled_from(PIECES), max_size=25), st.sampled_from(["csv", "tsv", "json", "jsonl"]))
def test_any_text_gives_rows_or_a_message(pieces, suffix):
    path = save(f"a.{suffix}", "".join(pieces))
    try:
        rows, message = read(path), str(path)
    except DatabuildError as error:
        rows, message = [], str(error)
    assert message.startswith(str(path))
    assert json.loads(json.dumps(rows, ensure_ascii=False).encode()) == rows


@in_one_folder
@given(
    st.lists(st.text(st.characters(codec="utf-8"), max_size=12), min_size=1, max_size=4),
    st.sampled_from(["csv", "tsv", "jsonl", "parquet"]),
)
@example(['"', "\r", " a", '" b', "\n```"], "tsv")
def test_any_cells_come_back(cells, suffix):
    rows = [{"input": f"row {number}", "expected": cell} for number, cell in enumerate(cells)]
    assert read(write(f"a.{suffix}", rows)) == rows


@given(st.text(st.sampled_from("'=+-@ \t07.ea总"), max_size=6))
def test_marking_a_cell_as_text_can_be_undone_and_leaves_no_formula(text):
    assert formulas.unprotect(formulas.protect(text)) == text
    assert formulas.unescape_formula(formulas.escape_formula(text)) == text
    assert not formulas.protect(text).lstrip().startswith(tuple("=+-@07"))
    assert not formulas.escape_formula(text).lstrip().startswith(tuple("=@"))
