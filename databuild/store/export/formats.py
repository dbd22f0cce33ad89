"""The shape that each other tool reads. A format is one function from rows to files."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from databuild.example import COLUMNS, REPLAY, Example, SplitName
from databuild.files import json_line
from databuild.store.dataset import Version
from databuild.store.export.conversations import has_conversation, inspect_messages, one_text
from databuild.store.export.promptfoo import PromptfooCases
from databuild.tables import encode_table
from databuild.tables.parquet import to_frame
from databuild.tables.write import marks_note
from databuild.target import kind_of, load_target
from databuild.text import count

Splits = Mapping[SplitName, Sequence[Example]]

# Hugging Face does not know "holdout" as the name of a split.
_HUB_NAMES: Mapping[SplitName, str] = {"train": "train", "val": "validation", "holdout": "test"}
_HUB_TYPES = {"String": "string", "Int64": "int64", "Float64": "float64", "Boolean": "bool"}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ][\d:]+(Z|[+-][\d:]+)?)?")
_PROTOTYPE_FIELDS = ("task_input", "expected_behavior", "difficulty", "category", "source")

_CARD = """\
---
{front_matter}---

# {name}

Tasks, each with what a good reply does, exported by databuild. The version's digest is `{digest}`.

| Split | Rows | Groups |
|---|---:|---:|
{counts}

{holdout} Rows with one `group` are related, and no group spans two splits.

Sources: {sources}. {reviewed:,} of the {rows:,} rows are marked as reviewed. `task_input` is the user's
message, and `expected_behavior` is the answer or rubric. `provenance` is JSON, and names the model where one
wrote or labelled the row. Text such as `<EMAIL_1>` stands for a value that was removed. Removal is automatic
and can miss things, so read the rows before you publish them.
{replays}"""
_ABOUT_REPLAYS = """
`replay` is JSON. Its `messages` came before the task and its `steps` after it, both as OpenAI chat messages.
It may also declare `tools`, and give the `commit` at which the task was typed and what the task `needs`.
"""


@dataclass(frozen=True)
class Rendered:
    """The files of an export, its warnings, and the ids of the rows that it could not hold."""

    files: Mapping[str, bytes]
    notes: tuple[str, ...] = ()
    left_out: frozenset[str] = frozenset()


@dataclass(frozen=True)
class ExportFormat:
    """One of the values of `export --format`."""

    render: Callable[[Version, Splits], Rendered]
    needs_holdout: bool = False


def _hub(suffix: str, version: Version, splits: Splits) -> Rendered:
    # One frame for all splits, because the library refuses splits whose columns or types differ.
    frame = to_frame(*_flat(version, _all(splits)))
    files, dated, start = {}, set(), 0
    for split, rows in splits.items():
        name, records = f"{_HUB_NAMES[split]}{suffix}", frame.slice(start, len(rows)).to_dicts()
        files[name] = encode_table(Path(name), frame.columns, records, schema=frame.schema).content
        start += len(rows)
        if suffix == ".jsonl":
            dated |= {column for column in frame.columns if _all_dates([row[column] for row in records])}
    features = [
        {
            "name": name,
            **({"dtype": _HUB_TYPES[str(kind)]} if str(kind) in _HUB_TYPES else {"list": "string"}),
        }
        for name, kind in frame.schema.items()
    ]
    data_files = [{"split": Path(name).stem, "path": name} for name in files]
    front_matter = {
        "pretty_name": version.name,
        "configs": [{"config_name": "default", "data_files": data_files}],
        "dataset_info": {"features": features},
    }
    note = (
        f"The datasets library rewrites the dates in {', '.join(sorted(dated))} as it loads JSONL, such as "
        "2024-01-31 to 2024-01-31 00:00:00. With --format parquet it keeps them as they are."
    )
    card = _card(version, splits, front_matter).encode()
    return Rendered(files | {"README.md": card}, (note,) if dated else ())


def _all_dates(values: Sequence[object]) -> bool:
    given = [value for value in values if value is not None]
    return bool(given) and all(isinstance(value, str) and _ISO_DATE.fullmatch(value) for value in given)


def _card(version: Version, splits: Splits, front_matter: Mapping[str, Any]) -> str:
    rows = _all(splits)
    counts = (
        f"| {_HUB_NAMES[split]} | {len(held):,} | {len(set(map(version.group_of, held))):,} |"
        for split, held in splits.items()
    )
    return _CARD.format(
        front_matter=yaml.safe_dump(front_matter, sort_keys=False, allow_unicode=True),
        name=version.name,
        digest=version.digest[:16],
        counts="\n".join(counts),
        holdout="`test` is the holdout." if "holdout" in splits else "The holdout is not included.",
        sources=", ".join(sorted({row.source for row in rows})),
        reviewed=sum(row.reviewed for row in rows),
        rows=len(rows),
        replays=_ABOUT_REPLAYS * any(row.replay for row in rows),
    )


def _csv(version: Version, splits: Splits) -> Rendered:
    columns, _ = _flat(version, _all(splits))
    encoded = {
        f"{split}.csv": encode_table(Path("rows.csv"), columns, _flat(version, rows)[1], bom=True)
        for split, rows in splits.items()
    }
    marked = sum(table.marked for table in encoded.values())
    return Rendered({name: table.content for name, table in encoded.items()}, marks_note(marked))


def _inspect(version: Version, splits: Splits) -> Rendered:
    def sample(row: Example) -> dict[str, Any]:
        (rest,) = _flat(version, [row])[1]
        own = {"id": rest.pop("id"), "input": rest.pop("task_input"), "target": rest.pop("expected_behavior")}
        if row.replay:
            # The conversation is the input. A solver finds the tools, the commit and the needs in metadata.
            rest[REPLAY] = replace(row.replay, messages=(), steps=()).to_dict() or None
            own |= {"input": inspect_messages(row)} if has_conversation(row) else {}
        return own | {"metadata": {name: value for name, value in rest.items() if value not in (None, "")}}

    return Rendered(_jsonl_files(splits, sample))


def _promptfoo(version: Version, splits: Splits) -> Rendered:
    cases = PromptfooCases(_all(splits), version.dataset.scorer)
    kept = {split: [row for row in held if row.id not in cases.left_out] for split, held in splits.items()}
    return Rendered(_jsonl_files(kept, cases.case), cases.notes(), cases.left_out)


def _skill_creator(version: Version, splits: Splits) -> Rendered:
    rows = _all(splits)
    is_trigger = {row.id: (row.scorer or version.dataset.scorer) == "trigger" for row in rows}
    evals = [
        {
            "id": number,
            "prompt": one_text(row),
            "expected_output": row.expected_behavior,
            "files": [],
            "expectations": [row.expected_behavior] if row.labelled else [],
        }
        for number, row in enumerate((row for row in rows if not is_trigger[row.id]), 1)
    ]
    triggers = [
        {"query": one_text(row), "should_trigger": row.expected_behavior.strip().casefold() == "load"}
        for row in rows
        if is_trigger[row.id]
    ]
    name, notes = _skill_name(version)
    contents: dict[str, object] = {"evals/evals.json": {"skill_name": name, "evals": evals}}
    if triggers:
        contents["evals/trigger_evals.json"] = triggers
    files = {file: f"{json.dumps(value, ensure_ascii=False, indent=2)}\n" for file, value in contents.items()}
    return Rendered({file: text.encode() for file, text in files.items()}, (*notes, *_one_text_note(rows)))


def _skill_name(version: Version) -> tuple[str, tuple[str, ...]]:
    """The name in the skill's front matter, by which skill-creator knows it, and any warning."""
    path = version.dataset.target_path
    if path is None or kind_of(path) != "skill":
        return version.dataset.name, ()
    if not path.is_file():
        return path.parent.name, (f"{path} is missing, so skill_name is the name of its folder.",)
    return load_target(path).name, ()


def _prototype(version: Version, splits: Splits) -> Rendered:
    # Its loader opens files in the system's encoding, and older releases refuse unknown keys.
    def line(row: Example) -> str:
        fields = {name: row.column(name) for name in _PROTOTYPE_FIELDS}
        return json.dumps(fields | {"task_input": one_text(row)}) + "\n"

    files = {f"{split}.jsonl": "".join(map(line, rows)).encode() for split, rows in splits.items()}
    return Rendered(files, _one_text_note(_all(splits)))


def _one_text_note(rows: Sequence[Example]) -> tuple[str, ...]:
    if not (written_out := sum(map(has_conversation, rows))):
        return ()
    return (
        f"This format takes one message, so the conversation is written into the task of "
        f"{count(written_out, 'row')}, and no tools are declared.",
    )


def _all(splits: Splits) -> list[Example]:
    return [row for rows in splits.values() for row in rows]


def _jsonl_files(splits: Splits, shape: Callable[[Example], Mapping[str, Any]]) -> dict[str, bytes]:
    return {
        f"{split}.jsonl": "".join(json_line(shape(row)) for row in rows).encode()
        for split, rows in splits.items()
    }


def _flat(version: Version, rows: Sequence[Example]) -> tuple[list[str], list[dict[str, Any]]]:
    """The rows with every column of ours and their group, and the names of all columns."""
    records = []
    for row in rows:
        theirs = {("original_group" if name == "group" else name): row.extra[name] for name in row.extra}
        ours = {name: row.column(name) for name in COLUMNS} | {"provenance": dict(row.provenance) or None}
        ours |= {REPLAY: row.replay.to_dict()} if row.replay else {}
        records.append(ours | {"group": version.group_of(row)} | theirs)
    own = [*COLUMNS, "group"]
    return [*own, *sorted({name for record in records for name in record} - set(own))], records


FORMATS: Mapping[str, ExportFormat] = {
    "parquet": ExportFormat(partial(_hub, ".parquet")),
    "jsonl": ExportFormat(partial(_hub, ".jsonl")),
    "csv": ExportFormat(_csv),
    "promptfoo": ExportFormat(_promptfoo),
    "inspect": ExportFormat(_inspect),
    "skill-creator": ExportFormat(_skill_creator),
    "prototype": ExportFormat(_prototype, needs_holdout=True),
}
