"""The spreadsheet round trip: rows out to a sheet, and its decisions back, all or none."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import get_args

from databuild.errors import DatabuildError
from databuild.example import DIFFICULTIES, Example, Review
from databuild.files import fingerprint, write_atomic
from databuild.privacy import Anonymizer
from databuild.progress import SILENT, Reporter
from databuild.replay import render
from databuild.replay.messages import shorten
from databuild.review.decisions import EDITABLE, Decision, Outcome, Revision, Verdict, revise
from databuild.review.showing import case_facts, doubt_about, record_review
from databuild.store import Dataset
from databuild.tables import Table, as_text, column_key, encode_table, read_table
from databuild.tables.formulas import protect, unprotect
from databuild.tables.read import DELIMITED
from databuild.text import cut

_COLUMNS = ("id", "decision", *EDITABLE, "source", "doubt", "check")
_REPLAY_COLUMNS = ("conversation_before", "steps_after", "about_the_case")
"""Only a sheet of rows with replays has these. They are for reading, and edits to them are not stored."""
_VERDICTS: Mapping[str, Verdict] = {
    **dict.fromkeys(("", "s", "skip"), ""),
    **dict.fromkeys(("a", "accept", "accepted", "e", "edit", "edited", "y", "yes", "ok"), "accept"),
    **dict.fromkeys(("r", "reject", "rejected", "n", "no"), "reject"),
}
_NO_WORD_LEFT = re.compile(r"^\?\?|(?<!\S)\?{3}")
"""A word of question marks. `Why???` and the operator in `a ?? b` are none."""
# A spreadsheet's cell holds 32,767 UTF-16 units, and one character may take two.
_SHOWN_CHARACTERS = 16_000


def export_sheet(
    dataset: Dataset, rows: Sequence[Example], path: Path, anonymizer: Anonymizer, reporter: Reporter = SILENT
) -> None:
    """Write `rows` to a sheet. The ledger is told first of any holdout rows among them."""
    if path.exists() and path.stat().st_size and _holds_work(dataset, path, anonymizer):
        raise DatabuildError(
            f"{path} exists, and holds decisions that are not in the pool, or other data. Apply it with "
            "--apply, or export under another name."
        )
    lines = [
        {
            "id": row.id,
            "decision": _VERDICTS[row.review],
            **_cells(row),
            "source": row.source,
            "doubt": doubt_about(row),
            **_replay_cells(row),
            "check": _check(_cells(row), row.review),
        }
        for row in rows
    ]
    choices = {"decision": ("accept", "reject"), "difficulty": DIFFICULTIES}
    # Without a byte-order mark, Excel reads a CSV file in the local code page.
    columns = (*_COLUMNS[:-1], *_REPLAY_COLUMNS * any(row.replay for row in rows), _COLUMNS[-1])
    sheet = encode_table(path, columns, lines, mark=protect, bom=True, choices=choices)
    record_review(dataset, rows, reporter)
    write_atomic(path, sheet.content)


def apply_sheet(dataset: Dataset, path: Path, anonymizer: Anonymizer, *, labelled_by: str = "") -> Outcome:
    """Store a sheet's decisions. It needs `id` and any of `decision` and the editable columns."""
    table = read_table(path, _COLUMNS)
    with dataset.workspace.lock():
        pool = dataset.pool()
        revisions = _revisions(table, pool, anonymizer, labelled_by)
        revised = [revisions[row.id].row if row.id in revisions else row for row in pool]
        if revised != pool:
            dataset.save_pool(revised)
    unread = _unread(table)
    notes = (f"{path}: did not read the columns {', '.join(unread)}.",) if unread else ()
    return Outcome.of(revisions.values(), table.notes + notes)


def _unread(table: Table) -> list[str]:
    known = {table.find(name) for name in (*_COLUMNS, *_REPLAY_COLUMNS)}
    return [column for column in table.columns if column not in known]


def _holds_work(dataset: Dataset, path: Path, anonymizer: Anonymizer) -> bool:
    try:
        table = read_table(path, _COLUMNS)
        revisions = _revisions(table, dataset.pool(), anonymizer, "")
    except DatabuildError:
        return True
    return bool(_unread(table)) or any(revision.effect != "unchanged" for revision in revisions.values())


def _revisions(
    table: Table, pool: Sequence[Example], anonymizer: Anonymizer, labelled_by: str
) -> dict[str, Revision]:
    if not table.records:
        raise DatabuildError(f"{table.path} has no rows. Make a sheet with databuild review --export.")
    table.require("id")
    columns = {name: column for name in _COLUMNS if (column := table.find(name))}
    if columns.keys().isdisjoint(("decision", *EDITABLE)):
        raise DatabuildError(
            f"{table.path} needs a decision or expected_behavior column. {table.describe_columns()}"
        )
    marked = table.path.suffix.lower() in DELIMITED
    rows = {row.id: row for row in pool}
    revisions: dict[str, Revision] = {}
    faults = []
    for record in table.records:
        texts = {name: as_text(record.values.get(column)) for name, column in columns.items()}
        cells = {name: unprotect(text) if marked else text for name, text in texts.items()}
        try:
            row = _row_of(cells["id"].strip(), rows, revisions)
            revisions[row.id] = _revision(row, cells, anonymizer, labelled_by)
        except ValueError as fault:
            faults.append((record.place, str(fault)))
    table.check(faults)
    return revisions


def _row_of(row_id: str, rows: Mapping[str, Example], earlier: Mapping[str, Revision]) -> Example:
    if not row_id:
        raise ValueError("the id is empty; new rows go in through databuild add")
    if row_id in earlier:
        raise ValueError(f"the id {row_id} is in the sheet twice")
    if row_id not in rows:
        raise ValueError(
            f"no row has the id {cut(row_id, 40)}; it was forgotten, retyped or is in another --dataset"
        )
    return rows[row_id]


def _revision(row: Example, cells: Mapping[str, str], anonymizer: Anonymizer, labelled_by: str) -> Revision:
    word = column_key(cells.get("decision", ""))
    if word not in _VERDICTS:
        raise ValueError(f"the decision {cut(word, 40)!r} is not accept, reject or empty")
    shown = _cells(row)
    edits = _edits(row, cells)
    revision = revise(row, Decision(_VERDICTS[word], edits), anonymizer, labelled_by)

    check = cells.get("check", "").strip()
    if not check or check == _check(shown, row.review) or revision.effect == "unchanged":
        return revision
    # The pool has moved on. A line that nobody touched must not undo that, and need not stop the rest.
    as_in_sheet = {name: cells.get(name, shown[name]) for name in EDITABLE}
    states = [state for state in get_args(Review) if _VERDICTS[state] == _VERDICTS[word]]
    if any(check == _check(as_in_sheet, state) for state in states):
        return Revision(row, "unchanged")
    raise ValueError(
        f"stale: row {row.id} changed after this sheet was exported; export a new sheet, or clear this "
        "line's check cell to overwrite the row"
    )


def _edits(row: Example, cells: Mapping[str, str]) -> dict[str, str]:
    """The cells that differ from the row. An empty cell leaves its field as it is."""
    edits = {}
    for name, shown in _cells(row).items():
        text = _comparable(cells.get(name, ""))
        if name == "difficulty":
            text = column_key(text)
        if not text or text in (_comparable(shown), _comparable(row.column(name))):
            continue
        if name == "difficulty" and text not in DIFFICULTIES:
            raise ValueError(f"the difficulty {cut(text, 40)!r} is not easy, medium or hard")
        if _lost_characters(shown, text):
            raise ValueError(
                f"{name} has lost characters, or has ? in their place, so the sheet was saved in an "
                'encoding that lacks them, such as ANSI; export it again, and save it as "CSV UTF-8" or .xlsx'
            )
        if shown != row.column(name) and "check" in cells:
            raise ValueError(f"{name} is too long for a sheet and was cut; edit it with databuild review")
        typed = text if name == "difficulty" else _lines(cells[name]).rstrip()
        edits[name] = typed if "\n" in text else typed.lstrip()
    return edits


def _cells(row: Example) -> dict[str, str]:
    return {name: cut(row.column(name), _SHOWN_CHARACTERS) for name in EDITABLE}


def _replay_cells(row: Example) -> dict[str, str]:
    if row.replay is None:
        return {}
    texts = (render(row.replay.messages), render(row.replay.steps), "\n".join(case_facts(row)))
    return {name: shorten(text, _SHOWN_CHARACTERS) for name, text in zip(_REPLAY_COLUMNS, texts, strict=True)}


def _lost_characters(shown: str, returned: str) -> bool:
    """Whether saving the sheet damaged a cell, whatever else was edited in it.

    A narrow encoding writes a question mark for each character that it lacks. A file that is read in the
    wrong encoding and saved again holds replacement marks, or each byte of UTF-8 as a character.
    """
    lost = Counter(character for character in _comparable(shown) if not character.isascii()) - Counter(
        returned
    )
    if not lost:
        # What was typed into the sheet can be lost too.
        return len(_NO_WORD_LEFT.findall(returned)) > len(_NO_WORD_LEFT.findall(shown))
    if any(character.encode().decode("cp1252", "replace") in returned for character in lost):
        return True
    # A person who retypes a Chinese question in English has also changed its question mark.
    marks = sum(returned.count(mark) - shown.count(mark) for mark in "?\ufffd") - lost["？"]
    return marks >= min(lost.total(), 2) or (marks > 0 and len(returned) == len(_comparable(shown)))


def _lines(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)


def _comparable(text: str) -> str:
    """Saving or pasting a sheet may change line ends, spaces and how accents are stored. That is no edit."""
    return unicodedata.normalize("NFC", _lines(text)).replace("\xa0", " ").strip()


def _check(cells: Mapping[str, str], state: str) -> str:
    """Stands for the row as exported. The leading letter keeps a spreadsheet from reading a number."""
    return "k" + fingerprint([_comparable(cells[name]) for name in EDITABLE], state)[:8]
