"""`intake.jsonl`: what each import, add or synth did. It holds counts, ids and file names only."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from databuild.errors import DatabuildError
from databuild.example import Drop
from databuild.files import FORMAT_VERSION, parse_record
from databuild.store.rows import is_conflict_marker, lines

_OPTIONAL = ("files", "agents", "cases", "doubtful", "forgotten", "key", "added")


@dataclass(frozen=True)
class Intake:
    """What one command read and kept. `found` is `kept` plus everything in `dropped`."""

    source: str
    """The command: import, add or synth."""
    found: int
    dropped: Mapping[str, int] = field(default_factory=dict)
    """By reason."""
    kept: int = 0
    findings: Mapping[str, int] = field(default_factory=dict)
    """Secrets and personal data removed, by type."""
    model: str = ""
    duplicates: tuple[Drop, ...] = ()
    """Each duplicate, with the row that it matched."""
    files: tuple[str, ...] = ()
    """For add: the names of the files, without their folders."""
    agents: tuple[str, ...] = ()
    """For import: the sources whose history had any turn."""
    cases: str = ""
    """For import: corrections or triggers. Empty for tasks."""
    doubtful: int = 0
    """Kept rows that lost a value which may have been harmless."""
    added: tuple[str, ...] = ()
    """The ids of the rows that were new to the pool, but for those forgotten since."""
    forgotten: int = 0
    """How many of the new rows were forgotten since."""
    key: str = ""
    """A hash of what was kept. It stays when `forget` rewrites the line. The first release stored none."""

    @property
    def names_its_rows(self) -> bool:
        return bool(self.key)

    def summary(self) -> dict[str, Any]:
        """What a version's manifest records."""
        return {
            "source": self.source,
            "found": self.found,
            "dropped": dict(sorted(self.dropped.items())),
            "kept": self.kept,
            "findings": dict(sorted(self.findings.items())),
            "model": self.model,
        }

    def without(self, row_ids: Collection[str]) -> "Intake":
        kept = (drop for drop in self.duplicates if drop.id not in row_ids and drop.matched not in row_ids)
        added = tuple(row_id for row_id in self.added if row_id not in row_ids)
        forgotten = self.forgotten + len(self.added) - len(added)
        return replace(self, duplicates=tuple(kept), added=added, forgotten=forgotten)


def distinct(intakes: Sequence[Intake]) -> list[Intake]:
    """Each command once. A merge keeps both forms of a line that one side rewrote to forget a row."""
    found: dict[str | int, Intake] = {}
    for place, intake in enumerate(intakes):
        key = intake.key or place
        if key not in found or intake.forgotten > found[key].forgotten:
            found[key] = intake
    return list(found.values())


def encode_intakes(intakes: Sequence[Intake]) -> list[bytes]:
    return [
        msgspec.json.encode(
            {"format_version": FORMAT_VERSION, **intake.summary(), "duplicates": intake.duplicates}
            | {name: value for name in _OPTIONAL if (value := getattr(intake, name))}
        )
        for intake in intakes
    ]


def decode_intakes(content: bytes, path: Path) -> list[Intake]:
    intakes = []
    for number, line in lines(content):
        if is_conflict_marker(line):
            continue
        where = f"{path}, line {number},"
        try:
            intakes.append(msgspec.convert(parse_record(line.decode(), where), Intake))
        except (UnicodeDecodeError, msgspec.ValidationError) as error:
            raise DatabuildError(f"{where} is damaged ({error}). Restore it from git.") from None
    return intakes
