"""Hiding the texts that repeat a holdout row's task."""

from collections.abc import Iterable
from typing import Any

from ahocorasick_rs import AhoCorasick

from databuild.example import Example
from databuild.privacy.structure import map_value
from databuild.store.records.tombstones import is_commonplace, plain_form

SAID_IN_HOLDOUT = "Not shown: a holdout row has the same words."


class SealedTasks:
    """People repeat their requests, so any part of a train row may hold the task of a sealed one."""

    def __init__(self, rows: Iterable[Example] = ()) -> None:
        # A task as short as "go on" gives nothing away.
        tasks = {plain_form(row.task_input) for row in rows if not is_commonplace(row.task_input)}
        self._search = AhoCorasick(sorted(tasks)) if tasks else None

    def are_in(self, text: str) -> bool:
        readable = plain_form(text).encode(errors="replace").decode()
        return bool(self._search and self._search.find_matches_as_indexes(readable))

    def hide_in(self, value: Any) -> Any:
        """A text, a replay or any JSON-like value, with a notice for each text that holds a sealed task."""
        if self._search is None:
            return value
        return map_value(value, lambda piece: SAID_IN_HOLDOUT if self.are_in(piece.text) else piece.text)
