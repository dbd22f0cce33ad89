"""Turning rows into the bytes of the format that the file's name asks for."""

import csv
import io
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import xlsxwriter

from databuild.errors import DatabuildError, UsageError
from databuild.files import json_line
from databuild.tables.formulas import escape_formula
from databuild.tables.read import DELIMITED, OBJECTS
from databuild.tables.table import as_text, json_value
from databuild.text import count

WRITABLE = (*OBJECTS, *DELIMITED, ".xlsx", ".parquet")
EXCEL_CELL_CHARACTERS = 32_767
_EXCEL_EXACT_INTEGERS = 10**15

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Encoded:
    """The bytes of a table's file."""

    content: bytes
    marked: int = 0
    """How many cells were marked as text."""


def check_writable(path: Path) -> None:
    if path.suffix.lower() not in WRITABLE:
        raise UsageError(f"{path} does not name a format. End it in one of {', '.join(WRITABLE)}.")


def encode_table(
    path: Path,
    columns: Sequence[str],
    rows: Sequence[Row],
    *,
    mark: Callable[[str], str] = escape_formula,
    bom: bool = False,
    schema: Mapping[str, Any] | None = None,
    choices: Mapping[str, Sequence[str]] | None = None,
) -> Encoded:
    """`mark` and `bom` apply to CSV and TSV, `schema` to Parquet, and `choices` (drop-downs) to Excel."""
    check_writable(path)
    suffix = path.suffix.lower()
    if suffix == ".json":
        values = [json_value(dict(row)) for row in rows]
        return Encoded(f"{json.dumps(values, ensure_ascii=False, indent=2)}\n".encode())
    if suffix in OBJECTS:
        return Encoded("".join(json_line(json_value(dict(row))) for row in rows).encode())
    if suffix in DELIMITED:
        grid = [list(columns), *([as_text(row.get(name)) for name in columns] for row in rows)]
        marked = sum(mark(cell) != cell for cells in grid for cell in cells)
        return Encoded(_delimited([list(map(mark, cells)) for cells in grid], suffix, bom).encode(), marked)
    if suffix == ".xlsx":
        return Encoded(_workbook(path, columns, rows, choices or {}))
    # polars is slow to import, so it is loaded when a file needs it.
    return Encoded(resolve_name("databuild.tables.parquet:encode_parquet")(columns, rows, schema))


def marks_note(marked: int) -> tuple[str, ...]:
    note = (
        f"Put an apostrophe before {count(marked, 'cell')} that a spreadsheet would run as a formula. "
        "JSONL and Parquet hold the text exactly."
    )
    return (note,) if marked else ()


def _delimited(grid: Sequence[Sequence[str]], suffix: str, bom: bool) -> str:
    separator = "\t" if suffix == ".tsv" else ","
    lines = []
    for cells in grid:
        line = io.StringIO()
        # Quotes around every cell keep it whole in a spreadsheet that splits on another separator.
        writer = csv.writer(line, delimiter=separator, quoting=csv.QUOTE_ALL if bom else csv.QUOTE_MINIMAL)
        writer.writerow(cells)
        lines.append(line.getvalue().removesuffix("\r\n"))
    return "\ufeff" * bom + "".join(f"{line}\n" for line in lines)


def _workbook(
    path: Path, columns: Sequence[str], rows: Sequence[Row], choices: Mapping[str, Sequence[str]]
) -> bytes:
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        # The text format also keeps what is typed later, such as 007, from being converted.
        text = book.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
        sheet.freeze_panes(1, 0)
        for index, name in enumerate(columns):
            cells = [json_value(row.get(name)) for row in rows]
            width = max([len(name), *(len(as_text(cell)) for cell in cells)])
            if width > EXCEL_CELL_CHARACTERS:
                raise DatabuildError(
                    f"A value of {name} has {width:,} characters, and an Excel cell holds "
                    f"{EXCEL_CELL_CHARACTERS:,}. Write {path.with_suffix('.csv')} instead."
                )
            sheet.set_column(index, index, min(width, 70) + 2, text)
            sheet.write_string(0, index, name, bold)
            for number, cell in enumerate(cells, 1):
                if type(cell) in (int, float) and abs(cell) < _EXCEL_EXACT_INTEGERS:
                    sheet.write_number(number, index, cell)
                else:
                    _write_text(sheet, number, index, as_text(cell))
            if rows and name in choices:
                sheet.data_validation(
                    1, index, len(rows), index, {"validate": "list", "source": [*choices[name]]}
                )
    return buffer.getvalue()


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):
        # xlsxwriter takes such a string for rich-text XML and would write it unescaped.
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
    elif text:
        sheet.write_string(row, column, text)
