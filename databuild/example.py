"""The row that flows from every source to the pool, the splits and the scorers."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self, get_args

from databuild.replay import Replay

Difficulty = Literal["easy", "medium", "hard"]
Review = Literal["", "accepted", "edited", "rejected"]
SplitName = Literal["train", "val", "holdout"]
ScorerName = Literal[
    "exact", "regex", "label", "json", "range", "command", "judge", "rubric", "trace", "trigger"
]

DIFFICULTIES: tuple[Difficulty, ...] = get_args(Difficulty)
SPLITS: tuple[SplitName, ...] = get_args(SplitName)
SCORERS: tuple[ScorerName, ...] = get_args(ScorerName)

GOLDEN = "golden"
SYNTHETIC = "synthetic"

REPLAY = "replay"
"""The key of a row's replay in format 2. In format 1, a column of this name is the user's own."""

PROVENANCE_KEY = "provenance."

CORRECTION = "correction"
CONTROL = "control"
"""Values of `provenance["case"]`: a step that the person corrected, and one that they accepted."""


@dataclass(frozen=True, slots=True)
class Example:
    """One task and what a good reply to it does. An empty string means "not known"."""

    id: str
    task_input: str
    expected_behavior: str = ""
    difficulty: str = "medium"
    category: str = "general"
    source: str = GOLDEN
    session: str = ""
    """Pseudonym of the conversation, shared by its forks and continuations."""
    project: str = ""
    scorer: str = ""
    """Overrides the dataset's scorer for this row."""
    review: Review = ""
    provenance: Mapping[str, Any] = field(default_factory=dict)
    """How the row came to be. docs/reference/formats.md lists the keys."""
    extra: Mapping[str, Any] = field(default_factory=dict)
    """The user's own columns. In a file they stand beside ours."""
    replay: Replay | None = None
    """What surrounded the task. It is part of the row's identity."""

    @property
    def is_control(self) -> bool:
        """Controls can veto a promotion, and add nothing to the gain."""
        return self.provenance.get("case") == CONTROL

    @property
    def doubts(self) -> tuple[str, ...]:
        """The privacy rules that replaced a value of this row which may have been harmless."""
        rules = self.provenance.get("doubts")
        return tuple(map(str, rules)) if isinstance(rules, list | tuple) else ()

    @property
    def labelled(self) -> bool:
        return bool(self.expected_behavior.strip())

    @property
    def reviewed(self) -> bool:
        return self.review in ("accepted", "edited")

    def column(self, name: str) -> Any:
        """The value of one of our columns or the user's, or None. `provenance.KEY` names a key of that."""
        if name in COLUMNS:
            return getattr(self, name)
        if name.startswith(PROVENANCE_KEY) and name not in self.extra:
            return self.provenance.get(name.removeprefix(PROVENANCE_KEY))
        return self.extra.get(name)

    def to_dict(self) -> dict[str, Any]:
        record = {name: value for name in COLUMNS if (value := getattr(self, name)) or name not in _OPTIONAL}
        if self.extra:
            record |= {name: self.extra[name] for name in sorted(self.extra) if name not in COLUMNS}
        if self.replay:
            record[REPLAY] = self.replay.to_dict()
        return record

    @classmethod
    def from_dict(cls, record: Mapping[str, Any], *, with_replay: bool = False) -> Self:
        """Rebuild a stored row. Raises ValueError when `record` is not one.

        Without `with_replay`, as in format 1, a column called `replay` is the user's own.
        """
        extra = dict(record)
        ours = {name: value for name in COLUMNS if (value := extra.pop(name, None)) is not None}
        for name in ("id", "task_input"):
            if name not in ours:
                raise ValueError(f"it has no {name}")
        for name, value in ours.items():
            if not isinstance(value, dict if name == "provenance" else str):
                raise ValueError(f"its {name} has the wrong type")
        replay = extra.pop(REPLAY, None) if with_replay else None
        return cls(**ours, extra=extra, replay=None if replay is None else Replay.from_dict(replay))


COLUMNS = tuple(column.name for column in fields(Example) if column.name not in ("extra", REPLAY))
_OPTIONAL = ("scorer", "review", "provenance")


def cell_text(value: object) -> str:
    """A column's value as text, so that 7 from a JSON file and "7" from a CSV file are one value."""
    if value is None or isinstance(value, str):
        return (value or "").strip()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value in ([], {}) else json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)


@dataclass(frozen=True, slots=True)
class Drop:
    """A row that a stage did not keep. It holds no text, so it is safe to log."""

    id: str
    reason: str
    matched: str = ""
    """For a duplicate: the id of the row that was kept."""
    similarity: float | None = None
