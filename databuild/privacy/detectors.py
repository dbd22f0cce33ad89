"""Runs the finders of secrets and of personal data on a text, and applies the user's allow list."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from databuild.privacy.columns import TELLING, find_cells
from databuild.privacy.identities import Identities
from databuild.privacy.lexicon import fold, is_distinctive, is_ordinary
from databuild.privacy.personal.accounts import find_accounts
from databuild.privacy.personal.addresses import find_addresses
from databuild.privacy.personal.chinese_names import find_chinese_names
from databuild.privacy.personal.hosts import find_hosts
from databuild.privacy.personal.names import find_names
from databuild.privacy.personal.network import find_network_addresses
from databuild.privacy.personal.numbers import find_numbers
from databuild.privacy.personal.presidio import find_people
from databuild.privacy.placeholders import replaceable
from databuild.privacy.rules import Text
from databuild.privacy.secrets.cues import SECRET_ROLES, role_of
from databuild.privacy.secrets.prose import is_plain_prose
from databuild.privacy.secrets.scorer import find_secrets
from databuild.privacy.secrets.shapes import UNUSUAL_WORD
from databuild.privacy.spans import SECRET_TYPES, ScanFailed, Span

MAX_CHARS = 20_000_000
SHORT_CHARS = 32
"""Texts up to this length, such as keys and categories, recur in every row, so their results are kept."""
_ROW_ID = re.compile("(?:s-)?[0-9a-f]{16}")
"""The form of the ids that every row has. Under the name `id`, no rule takes one for a secret."""
PERSONAL_FINDERS = (
    *(find_accounts, find_hosts, find_network_addresses, find_numbers),
    *(find_addresses, find_names, find_chinese_names),
)


@dataclass(frozen=True)
class Detector:
    """Finds what is private in one text."""

    identities: Identities
    spacy_model: str | None

    def find(self, raw: str, label: str, secrets_only: bool) -> list[Span]:
        """What to replace next: the secrets, or if none is left, the personal data. Raises `ScanFailed`.

        In that order, since the end of a password is not the start of an e-mail address. `label` is the
        name of the column that holds the text, if any.
        """
        if len(raw) > MAX_CHARS:
            raise ScanFailed(f"A text of {len(raw):,} characters is over the limit of {MAX_CHARS:,}.")
        if label == "id" and secrets_only and _ROW_ID.fullmatch(raw):
            return []
        scan = _remembered_scan if len(raw) <= SHORT_CHARS else Detector._scan
        return scan(self, raw, label, secrets_only)

    def _scan(self, raw: str, label: str, secrets_only: bool) -> list[Span]:
        try:
            views = list(read_views(raw, label))
            for stage in (_secrets,) if secrets_only else (_secrets, self._personal):
                found = [span for view in views for span in view.place(stage(view.text))]
                if found and (spans := replaceable(raw, self.unless_allowed(raw, found))):
                    return spans
        except (RuntimeError, TimeoutError, ValueError, MemoryError) as error:
            # The error's own words might quote the text.
            kind = type(error).__name__
            raise ScanFailed(f"A text could not be scanned ({kind}), so it is not used.") from None
        return []

    def _personal(self, text: Text) -> Iterator[Span]:
        for find in (*PERSONAL_FINDERS, self.identities.find):
            yield from find(text)
        if self.spacy_model:
            yield from (span for span in find_people(text, self.spacy_model) if _could_be_a_name(text, span))

    def unless_allowed(self, raw: str, spans: Iterable[Span]) -> list[Span]:
        """Personal data is allowed inside a listed term, but a secret only by its whole value."""
        if not (allowed := self.identities.allowed):
            return list(spans)
        text = Text(raw)
        terms = self.identities.find_allowed(text)
        return [
            span
            for span in spans
            if f"rule:{span.rule}" not in allowed
            and text.lower[span.start : span.end] not in allowed
            and (span.kind in SECRET_TYPES or not _within(span, terms))
        ]


def _secrets(text: Text) -> Iterable[Span]:
    return () if len(text.raw) < 400 and is_plain_prose(text.raw) else find_secrets(text)


_remembered_scan = lru_cache(maxsize=1 << 10)(Detector._scan)


class View(NamedTuple):
    """The part of a text from `start` to `end`, as the finders read it: after `lead` characters of cue."""

    text: Text
    start: int
    end: int
    lead: int = 0

    def place(self, spans: Iterable[Span]) -> Iterator[Span]:
        shift = self.start - self.lead
        for span in spans:
            first, last = max(self.start, span.start + shift), min(self.end, span.end + shift)
            if first < last:
                yield span._replace(start=first, end=last)


def read_views(raw: str, label: str) -> Iterator[View]:
    """The text itself, and each value in it whose only cue is the name of its column."""
    line = raw.strip()
    is_cell = label and "\n" not in line
    if is_cell and (" " not in line or role_of(label) or re.search(TELLING, label.lower())):
        yield _labelled(raw, label, raw.index(line), raw.index(line) + len(line))
        if " " not in line:
            return
    text = Text(raw)
    yield View(text, 0, len(raw))
    for heading, start, end in find_cells(text):
        if heading.startswith("_") or is_ordinary(raw[start:end].lower()):
            continue
        if " " in raw[start:end] and role_of(heading) in SECRET_ROLES - {"password"}:
            # The cell is a description, or a value with a note beside it.
            for word in UNUSUAL_WORD.finditer(raw, start, end):
                yield _labelled(raw, heading, *word.span())
        else:
            yield _labelled(raw, heading, start, end)


def _labelled(raw: str, label: str, start: int, end: int) -> View:
    """A column's name and its value are read as an assignment."""
    quote = next((mark for mark in "\"'`" if mark not in raw[start:end]), '"')
    lead = f"{label.replace(' ', '_')}: {quote}"
    return View(Text(f"{lead}{raw[start:end]}{quote}"), start, end, len(lead))


def _could_be_a_name(text: Text, span: Span) -> bool:
    """Models trained on news take tools, identifiers and our placeholders for people."""
    parts = fold(text.plain[span.start : span.end]).split()
    spelled = all(part.strip(".").replace("-", "").replace("'", "").isalpha() for part in parts)
    return spelled and any(map(is_distinctive, parts))


def _within(span: Span, ranges: list[tuple[int, int]]) -> bool:
    index = bisect_right(ranges, span.start, key=lambda pair: pair[0]) - 1
    return index >= 0 and span.end <= ranges[index][1]
