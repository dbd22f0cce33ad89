"""Keeping text as text when a spreadsheet opens a CSV file: a leading apostrophe, put on and taken off.

Each pattern allows apostrophes in front, so text that already begins with one gets another, and
taking one off always gives back the original.
"""

import re

_FORMULA = r"[\t\r]|\s*[=+\-@＝＋－＠]"
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_RUNS = re.compile(rf"'*({_FORMULA})")
# What a spreadsheet would rewrite: 007, 1e5, (5), $5, .50, 3/4, MARCH1, true, #N/A.
_CHANGES = re.compile(
    rf"'*({_FORMULA}|\s*([$€£¥(.#]*\d|#[A-Z]|(true|false)\s*$"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ /-]?\d))",
    re.IGNORECASE,
)


def escape_formula(text: str) -> str:
    """For files that programs read: marks only what a spreadsheet would run."""
    return f"'{text}" if _RUNS.match(text) and not _NUMBER.fullmatch(text) else text


def unescape_formula(text: str) -> str:
    """The inverse of `escape_formula`."""
    return text[1:] if text == escape_formula(text[1:]) else text


def protect(text: str) -> str:
    """For files that come back from a spreadsheet: also marks what it would turn into a number or date."""
    return f"'{text}" if _CHANGES.match(text) else text


def unprotect(text: str) -> str:
    """The inverse of `protect`."""
    return text[1:] if text == protect(text[1:]) else text
