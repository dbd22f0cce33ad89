"""A typed cell is read as it is shown, or a note names it. No digit is ever lost."""

from pathlib import Path

import xlsxwriter

from databuild.tables import read_table

AS_SHOWN = [
    (0.40625, "hh:mm", "09:45"),
    (0.90625, "h:mm AM/PM", "9:45 PM"),
    (125 / 86400, "mm:ss", "02:05"),
    (1.5, "[h]:mm", "36:00"),
    (2134, "00000", "02134"),
    (21340012, r"00000\-0000", "02134-0012"),
    (5550100123, "(000) 000-0000", "(555) 010-0123"),
    (0.15, "0%", "15%"),
    (0.075, "0.00%", "7.50%"),
    (1234.5, "$#,##0.00", "$1,234.50"),
    (-35, '0.0 "kg"', "-35.0 kg"),
    (12.5, "#,##0.00 [$€-407]", "12.50 €"),
    (0.1234567890123, "General", "0.1234567890123"),
    (0.1 + 0.2, "General", "0.3"),
    (1e-12, "General", "0.000000000001"),
    (1234567890123456, "0", "1234567890123456"),
    (45000, "yyyy-mm-dd", "2023-03-15"),
    ("007", "0.00", "007"),
    (7, "0,000", "0,007"),
    (0.5, "#.00", ".50"),
]
WITH_A_NOTE = [
    (0.1234, "0%", "12.34%"),
    (2.675, "0.00", "2.675"),
    (45000, "dd/mm/yyyy", "2023-03-15"),
    (45000.5, "yyyy-mm-dd", "2023-03-15 12:00:00"),
    (0.40626, "hh:mm", "09:45:00.864"),
    (1.5, "# ?/?", "1.5"),
    (12345, "0.0E+00", "12345"),
    (1234567, "#,##0,", "1234567"),
    (-5, "0;(0)", "-5"),
]


def read(cells, name="a.xlsx"):
    with xlsxwriter.Workbook(name) as book:
        sheet = book.add_worksheet()
        sheet.write_row(1, 2, ["input", "expected"])
        for at, (value, number_format, _) in enumerate(cells, 2):
            sheet.write(at, 2, "task")
            if value is None:
                sheet.write_formula(at, 3, "=1/0", None, "#DIV/0!")
            else:
                sheet.write(at, 3, value, book.add_format({"num_format": number_format}))
    table = read_table(Path(name), ["input"])
    return [record.values["expected"] for record in table.records], " ".join(table.notes)


def test_cells_are_read_as_they_are_shown():
    assert read(AS_SHOWN) == ([text for _, _, text in AS_SHOWN], "")


def test_a_cell_that_shows_something_else_keeps_its_digits_and_is_named():
    texts, note = read([(None, "", ""), *WITH_A_NOTE])

    assert texts == ["", *(text for _, _, text in WITH_A_NOTE)]
    assert f"{len(texts)} cells may not be read as the sheet shows" in note
    assert "D3 as empty, since it holds an error, D4 as 12.34%" in note


def test_without_formats_every_typed_cell_is_named_and_keeps_its_digits():
    texts, note = read([AS_SHOWN[at] for at in (0, 4, 12, 14, 17)], "a.ods")

    assert texts == ["09:45:00", "2134", "0.1234567890123", "0.000000000001", "007"]
    assert "4 cells may not be read as the sheet shows: D3 as 09:45:00, D4 as 2134" in note
