"""`dataset.json`: a dataset's format, target and scorer, and the clones and sources that it is mined from."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from databuild.errors import DatabuildError
from databuild.files import FORMAT_VERSION, parse_stamped
from databuild.store.rows import encode

_TEXTS = ("target", "scorer")
_LISTS = ("repos", "sources")


@dataclass(frozen=True)
class DatasetSettings:
    """The content of `dataset.json`. Paths are as `Workspace.relative` spells them."""

    format_version: int = FORMAT_VERSION
    target: str = ""
    scorer: str = ""
    repos: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    other: Mapping[str, Any] = field(default_factory=dict)
    """Keys that this release does not know. They are written back as they were."""

    @classmethod
    def parse(cls, text: str, where: str) -> Self:
        format_version, record = parse_stamped(text, where)
        known: dict[str, Any] = {key: record.pop(key, "") for key in _TEXTS}
        for key, value in known.items():
            if not isinstance(value, str):
                raise DatabuildError(f'{where}: "{key}" must be a string. Repair it, or restore it from git.')
        for key in _LISTS:
            values = record.pop(key, [])
            if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
                raise DatabuildError(
                    f'{where}: "{key}" must be a list of strings. Repair it, or restore it from git.'
                )
            known[key] = tuple(values)
        return cls(format_version, **known, other=record)

    def encode(self) -> bytes:
        record = {
            "format_version": self.format_version,
            **{key: getattr(self, key) for key in _TEXTS},
            **{key: list(getattr(self, key)) for key in _LISTS if getattr(self, key)},
            **self.other,
        }
        return encode(json.dumps(record, ensure_ascii=False, indent=2) + "\n")
