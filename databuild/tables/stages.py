"""Anonymizing and deduplicating any table, with no dataset."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from databuild.embeddings.embedder import Embedder
from databuild.errors import DatabuildError, UsageError
from databuild.files import write_atomic
from databuild.hygiene.dedupe import find_duplicate_records, find_reworded_records
from databuild.privacy import Anonymizer, ScanFailed
from databuild.privacy.placeholders import Replacement
from databuild.progress import SILENT, Reporter
from databuild.tables.formulas import escape_formula
from databuild.tables.read import DELIMITED, read_table
from databuild.tables.table import Record, Table, as_text, json_value
from databuild.tables.write import check_writable, encode_table, marks_note
from databuild.workspace import is_dataset_folder


@dataclass(frozen=True)
class Duplicate:
    """A row that was dropped, and the place of the row that it repeats."""

    place: str
    matched: str
    similarity: float
    reworded: bool = False
    """Whether it was matched by meaning, so that `similarity` is a cosine."""


@dataclass(frozen=True)
class Anonymized:
    """What anonymizing a table changed, and what it could not scan."""

    rows: int
    changed: int
    findings: Counter[str]
    failed: tuple[str, ...]
    """The places of the rows that could not be scanned, which are not written."""
    unscanned_columns: tuple[str, ...]
    notes: tuple[str, ...]
    replacements: tuple[tuple[str, Replacement], ...] = ()
    """Each placeholder's rule, with the place of its row."""


@dataclass(frozen=True)
class Deduplicated:
    """How many rows a table had, and which of them were duplicates."""

    rows: int
    duplicates: tuple[Duplicate, ...]
    notes: tuple[str, ...]

    @property
    def kept(self) -> int:
        return self.rows - len(self.duplicates)


def anonymize_table(
    path: Path,
    fields: Sequence[str],
    out: Path,
    anonymizer: Anonymizer,
    *,
    secrets_only: bool = False,
    sheet: str | None = None,
    reporter: Reporter = SILENT,
) -> Anonymized:
    """Clean `fields`, or with none every column. A value gets one placeholder throughout its row."""
    table, columns = _open(path, fields, out, sheet)
    rows, failed, changed, retyped, findings = [], [], 0, set[str](), Counter[str]()
    replacements: list[tuple[str, Replacement]] = []
    if not fields:
        # In a file without a header, or an object keyed by user, the names are data too.
        names = anonymizer.clean(table.columns, secrets_only=secrets_only)
        table, findings = _renamed(table, names.texts), names.findings
        columns = list(table.columns)
    for done, record in enumerate(table.records):
        reporter.progress("Anonymizing", done, len(table.records))
        chosen = {name: json_value(value) for name, value in record.values.items() if name in columns}
        try:
            cleaned = anonymizer.clean_values(chosen, secrets_only=secrets_only)
        except ScanFailed:
            failed.append(record.place)
            continue
        pairs = zip(chosen.items(), cleaned.values.values(), strict=True)
        changes = {name: after for (name, before), after in pairs if after != before}
        rows.append({**record.values, **changes})
        changed += bool(changes)
        retyped |= {name for name in changes if not _fits(changes[name], record.values[name], table, name)}
        findings += cleaned.findings
        replacements += [(record.place, replacement) for replacement in cleaned.replacements]
    notes = _write(table, rows, out, retyped)
    unscanned = tuple(name for name in table.columns if name not in columns)
    return Anonymized(
        len(table.records), changed, findings, tuple(failed), unscanned, notes, tuple(replacements)
    )


def dedupe_table(
    path: Path,
    fields: Sequence[str],
    out: Path,
    *,
    threshold: float,
    sheet: str | None = None,
    embedder: Embedder | None = None,
) -> Deduplicated:
    """Keep the first of each set of rows that are alike in each of `fields`. One with no text is kept.

    With an `embedder`, the rows that are left are then compared by meaning.
    """
    table, _ = _open(path, fields, out, sheet)
    spellings = list(map(table.spellings, fields))

    def texts_of(record: Record) -> tuple[str, ...]:
        return tuple("\n".join([as_text(record.values.get(name)) for name in same]) for same in spellings)

    compared = [(record, texts) for record in table.records if "".join(texts := texts_of(record)).strip()]
    matches = find_duplicate_records([texts for _, texts in compared], threshold)
    dropped = {
        id(record): Duplicate(record.place, compared[match.index][0].place, round(match.similarity, 4))
        for (record, _), match in zip(compared, matches, strict=True)
        if match
    }
    if embedder:
        left = [(record, texts) for record, texts in compared if id(record) not in dropped]
        matches = find_reworded_records(
            [texts for _, texts in left], embedder.of_texts, embedder.threshold, threshold
        )
        dropped |= {
            id(record): Duplicate(record.place, left[match.index][0].place, round(match.similarity, 4), True)
            for (record, _), match in zip(left, matches, strict=True)
            if match
        }
    notes = _write(table, [record.values for record in table.records if id(record) not in dropped], out)
    return Deduplicated(
        len(table.records),
        tuple(dropped[id(record)] for record, _ in compared if id(record) in dropped),
        notes,
    )


def _open(path: Path, fields: Sequence[str], out: Path, sheet: str | None) -> tuple[Table, list[str]]:
    check_writable(out)
    if out.exists() and path.exists() and out.samefile(path):
        raise UsageError(
            f"--out {out} is the file being read. Name a new file, so that the original is kept."
        )
    if any(map(is_dataset_folder, out.resolve().parents)):
        raise UsageError(f"--out {out} is inside a dataset. Write it elsewhere, then run databuild add.")
    table = read_table(path, fields, sheet=sheet)
    table.check()
    if not table.columns:
        raise UsageError(f"{path} has no rows.")
    return table, [column for name in fields for column in table.spellings(name)] or list(table.columns)


def _renamed(table: Table, names: Sequence[str]) -> Table:
    if tuple(names) == table.columns:
        return table
    if len(set(names)) < len(names):
        raise DatabuildError(f"Two columns of {table.path} have one name once it is anonymized. Rename them.")
    new = dict(zip(table.columns, names, strict=True))

    def rekeyed(values: Mapping[str, Any]) -> dict[str, Any]:
        return {new[name]: value for name, value in values.items()}

    return replace(
        table,
        columns=tuple(names),
        records=tuple(Record(record.place, rekeyed(record.values)) for record in table.records),
        schema=rekeyed(table.schema or {}),
        notes=(*table.notes, f"{table.path}: column names held private data too. Is the header missing?"),
    )


def _fits(after: object, before: object, table: Table, column: str) -> bool:
    """Whether a Parquet column can keep its type. A number's can't hold a placeholder, nor can an enum."""

    def shape(value: object) -> object:
        if isinstance(value, dict):
            return {key: shape(item) for key, item in value.items()}
        return list(map(shape, value)) if isinstance(value, list) else type(value)

    return shape(after) == shape(before) and "Enum(" not in str((table.schema or {}).get(column))


def _write(
    table: Table, rows: Sequence[Mapping[str, Any]], out: Path, retyped: Collection[str] = ()
) -> tuple[str, ...]:
    # From one CSV file to another, a cell stays as the user had it. Otherwise we would be making a formula.
    mark = str if table.path.suffix.lower() in DELIMITED else escape_formula
    schema = {name: kind for name, kind in (table.schema or {}).items() if name not in retyped}
    encoded = encode_table(out, table.columns, rows, mark=mark, bom=table.bom, schema=schema)
    write_atomic(out, encoded.content)
    return (*table.notes, *marks_note(encoded.marked))
