"""Once secret, always secret: a value that was found in one place is removed wherever it recurs."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from urllib.parse import quote, unquote

from ahocorasick_rs import AhoCorasick

from databuild.privacy.lexicon import is_distinctive, is_ordinary, is_tool, listed
from databuild.privacy.spans import HAN, SECRET_TYPES, Span

_SURROGATES = re.compile("[\ud800-\udfff]")


class Repeats:
    """Values to look for again, each with the finding that made it known."""

    def __init__(
        self, found: Iterable[tuple[str, Span]] = (), earlier: Mapping[str, Span] | None = None
    ) -> None:
        self.known = dict(earlier or {})
        for value, span in found:
            for spelling in _spellings(_SURROGATES.sub("\ufffd", value), span):
                if spelling not in self.known or self.known[spelling].doubtful > span.doubtful:
                    self.known[spelling] = span

    def __getstate__(self) -> dict[str, object]:
        return {"known": self.known}  # the search itself can't be pickled

    @cached_property
    def _search(self) -> tuple[AhoCorasick, list[Span]]:
        return AhoCorasick(list(self.known)), list(self.known.values())

    def find(self, text: str) -> Iterator[Span]:
        if not self.known:
            return
        search, spans = self._search
        readable = text if text.isascii() else _SURROGATES.sub("\ufffd", text)
        for index, start, end in search.find_matches_as_indexes(readable, overlapping=True):
            # A long secret counts even inside a word, as in `-pVALUE`.
            anywhere = (
                spans[index].kind in SECRET_TYPES and end - start >= 8 and not text[start:end].isalpha()
            )
            opens = not _inside_word(text, start) or text[start - 2 : start] in ("\\n", "\\t")
            if anywhere or (opens and not _inside_word(text, end)):
                yield spans[index]._replace(start=start, end=end)


def _inside_word(text: str, position: int) -> bool:
    pair = text[position - 1 : position + 1]
    return len(pair) == 2 and pair.isalnum() and max(pair) < HAN[0]


def _spellings(value: str, span: Span) -> Iterable[str]:
    """The forms in which a value is looked for. There are none if it would take ordinary words with it."""
    if span.kind == "PRIVATE_KEY":
        return re.findall(r"[A-Za-z0-9+/]{24,}=*", value.replace("\\n", "\n"))
    if span.kind in SECRET_TYPES:
        # The password "postgres" must not take the database's name with it.
        word = value.lower()
        common = is_tool(word) or word in listed("accounts") or (span.doubtful and is_ordinary(word))
        if common or len(value) < (6 if value.isdigit() or is_ordinary(word) else 4):
            return ()
        forms = {value, unquote(value), re.sub(r"""\\([/"'\\])""", r"\1", value)}
        forms = {form for form in forms if len(form) >= min(len(value), 6)}
        return {each for form in forms for each in (form, quote(form, safe=""), json.dumps(form)[1:-1])}
    if span.kind in ("NAME", "USER"):
        parts = [part for part in value.split() if span.kind == "NAME" and is_distinctive(part)]
        if len(value) > 200:  # a run of many names, which would be slow to search for
            return set(parts)
        return [value, *parts] if " " in value or is_distinctive(value) else ()
    return [value] if len(value) >= 7 else ()
