"""Pasted tables and INSERT statements, where a value's only cue is the heading above it."""

import re
from collections.abc import Generator, Iterator
from typing import NamedTuple

from databuild.privacy.rules import Rule, Text

MAX_ROW_CHARS = 2000


class Cell(NamedTuple):
    """Where a value of a pasted table stands, and the heading of its column."""

    heading: str
    start: int
    end: int


TELLING = (
    "pass|pwd|secret|token|key|name|phone|mobile|birth|dob|ssn|address|card|owner|author|customer|assignee"
    "|密码|姓名|电话|手机"
)
_HEADINGS = Rule(
    "table",
    "",
    "The heading of a table, which is read as the name of each cell below it.",
    r"^[ |]{0,9}+(?:[^\n,|\t(){}=:;.]{1,40}+([,|\t])){1,40}+[^\n,|\t(){}=:;.]{0,40}+$",
    TELLING,
)
_INSERT = re.compile(r"(?i)\(([\w\s,`\"]{1,1000}+)\)\s{0,20}values\s{0,20}")
_TUPLE = re.compile(r"\(((?:'[^'\n]{0,400}+'|[^'()]){1,1000}+)\)(?:\s{0,20},\s{0,20})?")
_ROW = re.compile(rf"\n([^\n]{{1,{MAX_ROW_CHARS}}}+)")
_CELLS = {
    separator: re.compile(
        rf"""(?:^|(?<=[{separator}])) *(?:"([^"]*)"|'([^']*)'|`([^`]*)`|\*\*([^*]*)\*\*|([^{separator}]*))"""
    )
    for separator in ",|\t"
}


def find_cells(text: Text) -> Iterator[Cell]:
    """The cells under a heading that speaks of something private."""
    done = 0
    for header in _HEADINGS.matches(text):
        if header.start() >= done and re.search(TELLING, header[0].lower()):
            done = yield from _rows(text, header[0], header[1], _ROW, header.end())
    for insert in _INSERT.finditer(text.plain) if "values" in text.lower else ():
        yield from _rows(text, insert[1], ",", _TUPLE, insert.end())


def _rows(
    text: Text, header: str, separator: str, row: re.Pattern[str], position: int
) -> Generator[Cell, None, int]:
    """Returns where the table ends."""
    headings = [header[start:end].strip().replace(" ", "_") for start, end in _split(header, separator)]
    while sum(map(bool, headings)) > 1 and (match := row.match(text.plain, position)):
        cells = _split(match[1], separator)
        if len(cells) == len(headings):
            for heading, (start, end) in zip(headings, cells, strict=True):
                if end - start > 1 and _is_telling(heading):
                    yield Cell(heading, match.start(1) + start, match.start(1) + end)
        elif match[1].strip("-+=|: \r"):
            break
        position = match.end()
    return position


def _is_telling(heading: str) -> bool:
    """A row of test results, such as `| login | ✅ PASS |`, is no heading. Nor is a numbered line of code."""
    named = heading.count("_") < 3 and re.match(r"[^\W\d]|\*", heading)
    return bool(named and re.search(TELLING, heading.lower()))


def _split(row: str, separator: str) -> list[tuple[int, int]]:
    cells = [(match, match.lastindex or 0) for match in _CELLS[separator].finditer(row)]
    return [(match.start(group), match.start(group) + len(match[group].rstrip())) for match, group in cells]
