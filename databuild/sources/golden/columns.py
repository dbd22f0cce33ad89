"""Decide which column of a golden file each field of a row is read from."""

from collections.abc import Iterable, Mapping

from databuild.errors import DatabuildError, UsageError
from databuild.example import SCORERS
from databuild.tables import Table, as_text, column_key

KNOWN_NAMES: Mapping[str, tuple[str, ...]] = {
    "task_input": ("task_input", "input"),
    "expected_behavior": ("expected_behavior", "expected_behaviour", "expected"),
    "difficulty": ("difficulty",),
    "category": ("category",),
    "session": ("session", "session_id"),
    "project": ("project",),
    "scorer": ("scorer",),
    "split": (),
    "replay": (),
}
"""For each field, the column names that it is read from when `--map` gives none."""

_SCORER_WORDS = {name: name for name in SCORERS} | {
    "classification": "label",
    "classify": "label",
    "exactmatch": "exact",
    "equals": "exact",
    "extraction": "exact",
    "jsonschema": "json",
    "llmjudge": "judge",
    "llmrubric": "rubric",
    "generation": "rubric",
}
# Used only to word a suggestion: a guess never decides what is read.
_LIKELY = {
    "task_input": ("text", "prompt", "question", "query", "instruction", "utterance", "message", "task"),
    "expected_behavior": ("expected_output", "answer", "label", "target", "output", "intent", "category"),
}


def parse_mapping(pairs: Iterable[str]) -> dict[str, str]:
    """Turn `--map FIELD=COLUMN` options into a mapping."""
    mapping: dict[str, str] = {}
    for pair in pairs:
        name, _, column = (part.strip() for part in pair.partition("="))
        if not column:
            raise UsageError(f"--map {pair} is not FIELD=COLUMN, such as --map task_input=text.")
        if mapping.setdefault(field_called(name), column) != column:
            raise UsageError(f"--map names two columns for {name}. Choose one.")
    return mapping


def field_called(name: str) -> str:
    """The field that `name` means, however it is spelt."""
    for field, others in KNOWN_NAMES.items():
        if column_key(name) in map(column_key, (field, *others)):
            return field
    raise UsageError(f"--map takes FIELD=COLUMN, and {name!r} is no field. Use {', '.join(KNOWN_NAMES)}.")


def choose_columns(table: Table, mapping: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    """The columns for each field that the table has. A row's value is in the first that it holds.

    There may be several, since the rows of a JSONL file need not all spell their keys alike.
    """
    chosen = {}
    for field, known in KNOWN_NAMES.items():
        names = [mapping[field]] if field in mapping else [name for name in known if table.find(name)]
        if names:
            chosen[field] = tuple(column for name in names for column in table.spellings(name))
    if "task_input" not in chosen:
        table.check()
        raise DatabuildError(
            f"{table.path} has no task_input or input column. {table.describe_columns()} "
            f"Say which to read, for example: {suggest_mapping(table, _LIKELY.keys() - chosen.keys())}"
        )
    return chosen


def suggest_mapping(table: Table, fields: Iterable[str]) -> str:
    """The `--map` options that would probably read `fields` from the table."""
    ordered = sorted(fields, reverse=True)
    return " ".join(f"--map {field}={table.find(*_LIKELY[field]) or 'COLUMN'}" for field in ordered)


def scorer_called(word: str) -> str | None:
    """The scorer that `word` means here or in other tools, or None."""
    return _SCORER_WORDS.get(column_key(word))


def scorer_of_type(word: str) -> str | None:
    """The scorer that a value in a `type` column means, or None.

    There, `trace` and `trigger` may be a row's topic. Only a `scorer` column can name those two.
    """
    scorer = scorer_called(word)
    return None if scorer in ("trace", "trigger") else scorer


def names_scorers(table: Table, column: str) -> bool:
    """Whether most of the column's values are scorers.

    Some golden sets use `type` for how a row is checked, and others for its topic.
    """
    words = [word for record in table.records if (word := as_text(record.values.get(column)).strip())]
    return 2 * sum(scorer_of_type(word) is not None for word in words) > len(words)
