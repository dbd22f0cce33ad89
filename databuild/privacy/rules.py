"""A rule is a named pattern that is run only on the lines where one of its keywords stands."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

from ahocorasick_rs import AhoCorasick, Implementation

from databuild.privacy.spans import Span

RULES: dict[str, "Rule"] = {}
"""Every rule by its name. tests/privacy/rules.txt has the examples of each."""

_ESCAPES = re.compile(
    r"\\[nrt]|(?:\x1b|\\u001b|\\x1b|\\033|\^\[)\[[0-9;]{0,16}m|\\u(?:000[0-9a-f]|2[0-9a-f]{3})"
)
_TIMESTAMP = re.compile(r"20[0-9]{2}-[01][0-9]-[0-3][0-9](?![0-9])(?:[t ][0-9]{2}:[0-9:.]{2,15})?")
_LINE_NUMBER = re.compile(r"\n *+([0-9]{1,6}+)(?:→|: |(?=\t))")
_WIDE = re.compile(
    "[\uff01-\uff5e\u00a0\u3000\u2010\u2011\u2018\u2019\u201c\u201d\u300c\u300d\u3010\u3011\u0130"
    "\ud800-\udfff]"
)
_NARROW = {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)} | {
    **dict.fromkeys("\u00a0\u3000", " "),
    **dict.fromkeys("\u2010\u2011", "-"),
    **dict.fromkeys("\u2018\u2019", "'"),
    **dict.fromkeys("\u201c\u201d\u300c\u300d\u3010\u3011", '"'),
    # These end a value, which their ASCII twins don't always do.
    **{mark: mark for mark in "，；！？"},
    # The one letter that gets longer in lower case, which would shift every offset after it.
    "\u0130": "I",
}
_OUTLINE = bytes(code if 97 <= code <= 122 else 48 if 48 <= code <= 57 else 95 for code in range(256))
_SECRET_PLACEHOLDER = re.compile(r"(?:PASSWORD|SECRET|PRIVATE_KEY)(?=_[0-9]{1,9}>)")


class Text:
    """One text in several spellings of equal length, so that an offset holds in all of them."""

    def __init__(self, raw: str) -> None:
        self.raw = raw
        plain = raw if raw.isascii() else _WIDE.sub(lambda match: _NARROW.get(match[0], "\ufffd"), raw)
        plain = _ESCAPES.sub(_blank, plain) if "\\" in plain or "\x1b" in plain or "^[" in plain else plain
        plain = _without_line_numbers(plain) if "\n" in plain else plain
        # The word in <PASSWORD_1> must not be a cue for what follows it.
        self.plain = (
            _SECRET_PLACEHOLDER.sub(lambda match: "X" * len(match[0]), plain) if "<" in plain else plain
        )
        """With ASCII for full-width forms, and white space for escapes and the line numbers of a listing."""
        self.lower = self.plain.lower()
        undated = _TIMESTAMP.sub(_blank, self.lower)  # logs are full of them, and they start many rules
        self.outline = f"_{undated.encode('ascii', 'replace').translate(_OUTLINE).decode()}_"
        """`lower` with `0` for each digit and `_` for all else but letters, and one `_` added at each end."""
        self.keywords: defaultdict[Rule, list[int]] = defaultdict(list)
        """Where the keywords of each rule stand."""
        for (search, owners), spelling in zip(_searches(len(RULES)), (undated, self.outline), strict=True):
            for index, start, _ in search.find_matches_as_indexes(spelling, overlapping=True):
                for rule in owners[index]:
                    self.keywords[rule].append(start)

    def before(self, position: int, width: int = 40) -> str:
        """The lower-case text that leads up to `position` on its line."""
        return self.lower[max(0, position - width) : position].rpartition("\n")[2]

    def after(self, position: int, width: int = 40) -> str:
        return self.lower[position : position + width].partition("\n")[0]


def _blank(escape: re.Match[str]) -> str:
    return "\n " if escape[0] == "\\n" else " " * len(escape[0])


def _without_line_numbers(text: str) -> str:
    parts = _LINE_NUMBER.split(lines := f"\n{text}", maxsplit=2)
    if len(parts) < 5 or int(parts[1]) + 1 != int(parts[3]):
        return text
    return _LINE_NUMBER.sub(lambda number: "\n".ljust(len(number[0])), lines)[1:]


@cache
def _searches(rule_count: int) -> list[tuple[AhoCorasick, list[list["Rule"]]]]:
    """One search for all literal keywords and one for all outlines, each with the keywords' rules."""
    owners: list[defaultdict[str, list[Rule]]] = [defaultdict(list), defaultdict(list)]
    for rule in RULES.values():
        for keyword in filter(None, rule.keywords.split("|")):
            owners["_" in keyword or "0" in keyword][keyword].append(rule)
    return [(AhoCorasick(group, implementation=Implementation.DFA), [*group.values()]) for group in owners]


@dataclass(frozen=True, eq=False)
class Rule:
    """One way to find private data. The last group that its pattern matched is the value.

    Patterns are ASCII, so that `\\b` falls between Chinese and a value that touches it. Every repeat is
    bounded, or possessive behind a look-behind: that keeps the time linear on a megabyte without spaces.
    """

    name: str
    kind: str
    """The type of the placeholder."""
    reason: str
    """What the rule finds, in words for a user who asks why something was replaced."""
    source: str = ""
    """The pattern. A rule without one is applied by code of its own."""
    keywords: str = ""
    """Lower-case pieces, separated by `|`. In them, `0` is any digit and `_` is any sign or space."""
    accept: Callable[[str], object] | None = None
    lines: int = 1
    """How many lines a match may take from its keyword on."""
    reach: int = 400
    """How far before its keyword a match may start: on the same line, unless it may take several."""
    needs: re.Pattern[str] | None = None
    """A simple pattern that every match contains. The full one is run only where this is found."""
    reads: Literal["plain", "raw", "lower"] = "plain"
    """In a Windows path, `\\n` is no line break. And `lower` is several times faster than ignoring case."""

    def __post_init__(self) -> None:
        RULES[self.name] = self

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.source, re.ASCII | re.MULTILINE)

    def matches(self, text: Text) -> list[re.Match[str]]:
        """The matches near the rule's keywords. Each search runs to the end of a line, so no value is cut."""
        if self not in text.keywords:
            return []
        spelling, line_end = getattr(text, self.reads), -1
        wrap = len(spelling) + 1  # turns the -1 of a failed search into the end of the text
        windows: list[tuple[int, int]] = []
        for position in sorted(text.keywords[self]):
            if position > line_end:
                start = max(0, position - self.reach)
                if self.lines == 1:
                    start = spelling.rfind("\n", start, position) + 1 or start
                end = line_end = spelling.find("\n", position) % wrap
                for _ in range(self.lines - 1):
                    end = spelling.find("\n", end + 1) % wrap
                windows.append((windows.pop()[0] if windows and start <= windows[-1][1] else start, end))
        if self.needs:
            windows = [window for window in windows if self.needs.search(spelling, *window)]
        return [match for window in windows for match in self.pattern.finditer(spelling, *window)]

    def span(self, start: int, end: int) -> Span:
        return Span(start, end, self.kind, self.name)


def runs_of(chars: str, shortest: int, unless: str = "(?!)") -> re.Pattern[str]:
    """A pattern whose group is the next long run of `chars`, or empty at the end of the text.

    It steps over whole runs that are short or match `unless`, which is faster than a search at each letter.
    """
    skipped = rf"(?:{unless}|[{chars}]{{1,{shortest - 1}}}+)(?![{chars}])"
    return re.compile(rf"[^{chars}]*+(?:{skipped}[^{chars}]*+)*+([{chars}]*+)", re.ASCII)


def apply(rules: Iterable[Rule], text: Text) -> Iterator[Span]:
    """The values that `rules` match and accept."""
    for rule in filter(text.keywords.__contains__, rules):
        for match in rule.matches(text):
            group = match.lastindex or 0
            if rule.accept is None or rule.accept(match[group]):
                yield rule.span(*match.span(group))
