"""A forgotten turn is still in the history. It must not come back as its neighbour's context."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from databuild.example import Example
from databuild.store.records.tombstones import Tombstones
from importers import Turn
from importers.recording import Recording


class Forgotten:
    """Takes forgotten turns out of what surrounds the other turns."""

    def __init__(self, buried: Tombstones) -> None:
        self._buried = buried
        self._as_typed: set[str] = set()

    def watch(self, turns: Iterable[Turn]) -> Iterator[Turn]:
        """Note how forgotten turns were typed: their rows were anonymized, cut and maybe rewritten."""
        for turn in turns:
            if turn.id in self._buried.ids:
                self._as_typed.add(turn.text)
            yield turn

    def hide_from(self, turn: Turn) -> Turn:
        if not self._buried.ids:
            return turn
        before = tuple(each for each in turn.before if not self.covers(each.text))
        return replace(turn, before=before, after="" if self.covers(turn.after) else turn.after)

    def hide_in(self, recording: Recording) -> Recording:
        """A forgotten message goes together with all that the agent did in answer to it."""
        if not self._buried.ids:
            return recording
        before, hidden = [], False
        for message in recording.before:
            if message["role"] == "user":
                hidden = self.covers(message["content"])
            if not hidden:
                before.append(message)
        return replace(recording, before=tuple(before))

    def covers(self, text: str) -> bool:
        return text in self._as_typed or self._buried.cover(Example("", text))

    def covers_row(self, row: Example) -> bool:
        return self._buried.cover(row)
