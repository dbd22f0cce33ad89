"""Read a golden set from one file, from a folder with a golden file, or from a folder of splits."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from databuild.errors import DatabuildError
from databuild.example import COLUMNS, DIFFICULTIES, GOLDEN, SCORERS, SPLITS, SYNTHETIC, Example, SplitName
from databuild.sources.golden.columns import (
    KNOWN_NAMES,
    choose_columns,
    field_called,
    names_scorers,
    scorer_called,
    scorer_of_type,
    suggest_mapping,
)
from databuild.sources.golden.replays import read_replay
from databuild.tables import READABLE, Record, Table, as_text, column_key, json_value, read_table
from databuild.tables.formulas import unescape_formula
from databuild.tables.read import DELIMITED, OBJECTS
from databuild.text import count, cut

_SPLIT_WORDS: Mapping[str, SplitName] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("holdout", "test", "testing"), "holdout"),
}
_EXPORTED_COLUMNS = {*COLUMNS, "group"}


@dataclass(frozen=True)
class Golden:
    """A golden set as it was read, secrets included. Until a row is added, its id is its file and line."""

    rows: tuple[Example, ...]
    notes: tuple[str, ...]
    """Notes for the user on anything surprising in how the files were read."""
    files: tuple[str, ...] = ()
    """The names of the files, without their folder."""

    @property
    def splits(self) -> dict[SplitName, tuple[Example, ...]]:
        """The rows of each split that the files have. Empty for a file without splits."""
        found = {name: tuple(r for r in self.rows if r.provenance.get("split") == name) for name in SPLITS}
        return {name: rows for name, rows in found.items() if rows}

    def without_splits(self) -> "Golden":
        return replace(self, rows=tuple(replace(row, provenance={}) for row in self.rows))


def read_golden(path: Path, mapping: Mapping[str, str] | None = None, *, sheet: str | None = None) -> Golden:
    """Read every row or raise. `mapping` gives a field's column, as `--map FIELD=COLUMN` does."""
    mapping = {field_called(name): column for name, column in (mapping or {}).items()}
    wanted = [*mapping.values(), *(name for names in KNOWN_NAMES.values() for name in names)]
    files, notes = _folder_files(path) if path.is_dir() else ({path: None}, [])
    rows: list[Example] = []
    for file, split in files.items():
        table = read_table(file, wanted, sheet=sheet)
        if table.records:
            reader = _Reader(table, choose_columns(table, mapping), split)
            read = reader.rows()
            rows += read
            notes += [*table.notes, *reader.notes(read)]
    if not rows:
        raise DatabuildError(f"{path} has no rows. It needs a header or keys, and at least one task.")
    return Golden(tuple(rows), tuple(notes), tuple(file.name for file in files))


def _folder_files(folder: Path) -> tuple[dict[Path, SplitName | None], list[str]]:
    """The files to read, each with its split if it has one, and a note on the tables that are left out."""
    # Hugging Face keeps the files in data/. Excel leaves ~$ lock files, and macOS ._ files.
    found = sorted([*folder.iterdir(), *folder.glob("data/*")])
    tables = [p for p in found if p.suffix.lower() in READABLE and p.name[0] not in "~." and p.is_file()]
    named = {path: split for path in tables if (split := _split_in(path.stem))}
    golden = [path for path in tables if path.stem.lower() == "golden"]
    files: dict[Path, SplitName | None]
    if len(set(named.values())) > 1:
        files = dict(sorted(named.items(), key=lambda item: SPLITS.index(item[1])))
    elif golden or named:
        files = dict.fromkeys(golden or named)
    else:
        raise DatabuildError(
            f"{folder} has no golden.jsonl, and no files named for train, val and test or holdout. "
            "Give the path of one file."
        )
    unread = [path.name for path in tables if path not in files and path.name != "manifest.json"]
    return files, [f"{folder}: did not read {', '.join(unread)}."] if unread else []


def _split_in(name: str) -> SplitName | None:
    """The split that a file is named for. The last such word decides, so test_cases_train is train."""
    words = [_SPLIT_WORDS[word] for word in re.findall(r"[a-z]+", name.lower()) if word in _SPLIT_WORDS]
    return words[-1] if words else None


@dataclass
class _Reader:
    """Turns the records of one table into rows, and counts the values that it did not understand."""

    table: Table
    columns: Mapping[str, tuple[str, ...]]
    split: SplitName | None
    unknown_difficulties: Counter[str] = field(default_factory=Counter)
    unknown_types: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        suffix = self.table.path.suffix.lower()
        self.is_sheet = suffix not in (*OBJECTS, ".parquet")
        self.has_escaped_formulas = suffix in DELIMITED and _EXPORTED_COLUMNS.issubset(self.table.columns)
        self.type_column = self.table.find("type")
        self.type_is_scorer = bool(self.type_column and names_scorers(self.table, self.type_column))

    def rows(self) -> list[Example]:
        rows, faults = [], []
        for record in self.table.records:
            try:
                rows.append(self._row(record))
            except ValueError as fault:
                faults.append((record.place, str(fault)))
        self.table.check(faults)
        return rows

    def notes(self, rows: Sequence[Example]) -> list[str]:
        notes = []
        if "expected_behavior" not in self.columns:
            option = suggest_mapping(self.table, ["expected_behavior"])
            notes.append(f"no column of expected answers was found. If there is one, pass {option}.")
        if self.type_is_scorer and "scorer" not in self.columns:
            notes.append(f"the column {self.type_column} gives each row's scorer.")
        if not self.split and "split" not in self.columns and (column := self.table.find("split")):
            notes.append(
                f"{column} is kept as a plain column. To keep that split, pass --map split={column}."
            )
        if "replay" not in self.columns and _EXPORTED_COLUMNS.union(["replay"]).issubset(self.table.columns):
            notes.append("replay is kept as a plain column. To read the replays, pass --map replay=replay.")
        alone = [row.id for row in rows if not row.session]
        if self.is_sheet and 0 < len(alone) < len(rows):
            notes.append(
                f"session is empty in {count(len(alone), 'row')}, such as {alone[0]}, so each is a group "
                "of its own. Merged cells count as empty: give each row its value."
            )
        if self.unknown_types:
            notes.append(
                f"type names no scorer in {_rows_with(self.unknown_types)}, so the dataset's is used."
            )
        if self.unknown_difficulties:
            notes.append(
                f"difficulty is not easy, medium or hard in {_rows_with(self.unknown_difficulties)}, "
                "so it is read as medium and kept as original_difficulty."
            )
        return [f"{self.table.path}: {note}" for note in notes]

    def _row(self, record: Record) -> Example:
        values = {name: self._cell_value(value) for name, value in record.values.items()}
        column_of = {
            name: next((column for column in columns if column in values), "")
            for name, columns in self.columns.items()
        }
        given = {name: as_text(values.get(column_of.get(name, ""))) for name in KNOWN_NAMES}
        if not given["task_input"].strip():
            raise ValueError(f"{self.columns['task_input'][0]} is empty or missing")
        extra = {name: value for name, value in values.items() if name not in column_of.values()}
        kind = as_text(extra.get(self.type_column or "")).strip()

        difficulty = column_key(given["difficulty"]) or "medium"
        if difficulty not in DIFFICULTIES:
            self.unknown_difficulties[difficulty] += 1
            extra["difficulty"], difficulty = values[column_of["difficulty"]], "medium"
        # A verdict says when it rests on synthetic rows, whichever tool made them.
        source = extra.pop("source") if extra.get("source") in (GOLDEN, SYNTHETIC) else GOLDEN
        row = Example(
            id=f"{self.table.path.name}:{record.place.split()[-1]}",
            task_input=given["task_input"],
            expected_behavior=given["expected_behavior"],
            difficulty=difficulty,
            category=given["category"].strip() or kind or "general",
            source=source,
            session=given["session"].strip(),
            project=given["project"].strip(),
            scorer=self._scorer(given["scorer"].strip(), kind),
            extra=_without_name_clashes(extra),
            replay=read_replay(given["replay"]),
        )
        split = self._split(given["split"].strip())
        return replace(row, provenance={"split": split}) if split else row

    def _cell_value(self, value: Any) -> Any:
        """Undo what saving a sheet does to a cell. JSON and Parquet text is exact, so it is left alone."""
        if not self.is_sheet:
            return json_value(value)
        text = re.sub(r"\r\n?", "\n", unescape_formula(value) if self.has_escaped_formulas else value)
        return text.rstrip() if "\n" in text.strip() else text.strip()

    def _scorer(self, name: str, kind: str) -> str:
        if name:
            if not (scorer := scorer_called(name)):
                raise ValueError(f"the scorer {cut(name, 40)!r} is not one of {', '.join(SCORERS)}")
            return scorer
        if not (kind and self.type_is_scorer):
            return ""
        if not (scorer := scorer_of_type(kind)):
            self.unknown_types[kind] += 1
        return scorer or ""

    def _split(self, word: str) -> SplitName | None:
        if word and column_key(word) not in _SPLIT_WORDS:
            raise ValueError(f"the split {cut(word, 40)!r} is not train, val, test or holdout")
        return _SPLIT_WORDS.get(column_key(word), self.split)


def _without_name_clashes(extra: Mapping[str, Any]) -> dict[str, Any]:
    """Prefix each of the user's columns that has the name of a field, since a file holds both together."""
    kept = {name: value for name, value in extra.items() if name not in COLUMNS}
    for name in COLUMNS:
        if extra.get(name) not in (None, ""):
            free = f"original_{name}"
            while free in kept:
                free = f"original_{free}"
            kept[free] = extra[name]
    return kept


def _rows_with(values: Counter[str]) -> str:
    shown = ", ".join(repr(cut(value, 20)) for value, _ in values.most_common(3))
    return f"{count(values.total(), 'row')} ({shown})"
