"""Recognising a row that was forgotten, however it comes back, and the rows whose replays repeat it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

from databuild.example import Example
from databuild.files import fingerprint
from databuild.store.records.entries import Entry
from databuild.store.records.fingerprints import group_hash, row_key, text_key

COMMONPLACE_BYTES = 30
"""A shorter message, such as "go on", is forgotten only within its own session."""

_PLACEHOLDER_NUMBER = re.compile(r"(?<=[A-Z])_\d+>")
_START_CHARACTERS, _END_CHARACTERS = 100, 50


@dataclass(frozen=True)
class Tombstones:
    """What the ledger keeps of forgotten rows: their ids, and hashes of their sessions and texts."""

    ids: frozenset[str] = frozenset()
    sessions: frozenset[str] = frozenset()
    texts: frozenset[str] = frozenset()

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> Self:
        stones = [entry for entry in entries if entry.event == "forgotten"]
        return cls(
            frozenset(known.id for entry in stones for known in entry.rows),
            frozenset(session for entry in stones for session in entry.sessions),
            frozenset(text for entry in stones for text in entry.texts),
        )

    def cover(self, row: Example) -> bool:
        """Whether the row may not be stored or used."""
        return self.name(row) or self._are_repeated_in(row)

    def name(self, row: Example) -> bool:
        """Whether the row itself was forgotten."""
        if not self.ids.isdisjoint((row.id, turn_of(row))) or (
            self.sessions and group_hash(row, "session") in self.sessions
        ):
            return True
        return bool(self.texts) and row_key(row) in self.texts

    def _are_repeated_in(self, row: Example) -> bool:
        if not (self.texts and row.replay):
            return False
        earlier = (message["content"] for message in row.replay.messages if message["role"] == "user")
        for text in (*earlier, *typed_texts(row)):
            # Tombstones of the first release have only the plain key.
            plain = "" if is_commonplace(text) else text_key(text)
            if not self.texts.isdisjoint((plain, _message_key(text, row.session))):
                return True
        return False


def turn_of(row: Example) -> str:
    """The id of the turn that a correction or control was made from. Any other row has its turn's id."""
    turn = row.provenance.get("turn")
    return turn if isinstance(turn, str) and turn else row.id


def text_keys(row: Example) -> set[str]:
    """The hashes that a tombstone keeps of a row's text."""
    return {row_key(row), *(_message_key(text, row.session) for text in typed_texts(row))} - {""}


def typed_texts(row: Example) -> Iterator[str]:
    """What the person typed: the task and, for a correction, their answer to the step."""
    yield row.task_input
    if isinstance(feedback := row.provenance.get("feedback"), str) and feedback:
        yield feedback


def is_commonplace(text: str) -> bool:
    return len(text.strip().encode(errors="replace")) < COMMONPLACE_BYTES


def plain_form(text: str) -> str:
    """`text` without what differs between its copies: case, spacing and the numbers of placeholders."""
    return " ".join(_PLACEHOLDER_NUMBER.sub(">", text).casefold().split())


def _message_key(text: str, session: str) -> str:
    """A replay may have cut out a message's middle, so only its start and its end count."""
    plain = plain_form(text)
    if is_commonplace(text):
        return fingerprint("message", session, plain) if session else ""
    return fingerprint("message", plain[:_START_CHARACTERS], plain[-_END_CHARACTERS:])
