"""What a ledger keeps of a row: enough to know it again, and none of its text.

Everything computed here is stored, so it is part of the file format and must never change.
"""

import base64
import re
import unicodedata
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from databuild.example import Example, cell_text
from databuild.files import fingerprint
from databuild.identity import comparable_text

OWN_ID = "original_id"
"""The column in which `add` keeps the id that a row had in the user's file."""

_SCENARIO = "scenario"
_SCENARIO_COLUMN = "column:scenario"
"""A synthetic scenario always groups rows. A user's column of that name does so only with --group-by."""

_BANDS, _BAND_SIZE = 64, 3
# At Jaccard 0.8 a band agrees with chance 0.8^3, so 33 of 64 do on average, and fewer than 21 about once in
# a thousand. At 0.6 it is 14 on average, and 21 or more about once in forty.
_AGREEING_BANDS = 21


class RowFingerprint(msgspec.Struct, frozen=True, omit_defaults=True):
    """Hashes by which a row and its relatives can be recognised later."""

    id: str
    text: str = ""
    """`row_key` of the row."""
    groups: dict[str, str] = msgspec.field(default_factory=dict, name="ties")
    """`group_hash` for each column that may relate the row to others."""
    sketch: str = ""
    """Given once per ledger for each text."""


def text_key(text: str) -> str:
    """Equal for tasks that differ only in case, character width and spacing."""
    return fingerprint(" ".join(_folded(text).split()))


def row_key(row: Example) -> str:
    return text_key(comparable_text(row))


def group_columns(group_by: Iterable[str]) -> tuple[str, ...]:
    """The columns in which a shared value makes rows one group, when they are grouped by `group_by`."""
    return ("session", _SCENARIO, *(_SCENARIO_COLUMN if name == _SCENARIO else name for name in group_by))


def group_hash(row: Example, name: str) -> str:
    """A hash of the row's value in one of `group_columns`, or "" when it has none."""
    if name == _SCENARIO:
        return value_key(name, row.provenance.get(_SCENARIO))
    return value_key(name, row.column(_SCENARIO if name == _SCENARIO_COLUMN else name))


def value_key(name: str, value: object) -> str:
    return fingerprint(name, text) if (text := cell_text(value)) else ""


def row_fingerprint(row: Example, columns: Iterable[str] = (), *, sketched: bool = False) -> RowFingerprint:
    hashes = {name: group_hash(row, name) for name in group_columns(("project", OWN_ID, *columns))}
    return RowFingerprint(
        row.id,
        row_key(row),
        {name: value for name, value in hashes.items() if value},
        sketch(comparable_text(row)) if sketched else "",
    )


def sketch(text: str) -> str:
    """64 MinHash bands of the text's character 3-grams, each hashed down to 16 bits.

    A plain MinHash would give a short text away gram by gram. A band mixes three grams into fewer bits than
    they hold, so a sketch can confirm a guess but can't be read.
    """
    words = " ".join(re.findall(r"[^\W_]+", _folded(text)))
    codes = np.array([ord(character) for character in words.ljust(3)], dtype=np.uint64)
    grams = _mix(np.unique(codes[:-2] << np.uint64(42) | codes[1:-1] << np.uint64(21) | codes[2:]))
    seeds = _mix(np.arange(1, _BANDS * _BAND_SIZE + 1, dtype=np.uint64))
    pieces = [_mix(grams[start : start + 4096, None] ^ seeds).min(0) for start in range(0, len(grams), 4096)]
    first, second, third = np.min(pieces, axis=0).reshape(_BAND_SIZE, _BANDS)
    bands = _mix(_mix(_mix(first) ^ second) ^ third) >> np.uint64(48)
    return base64.b64encode(bands.astype("<u2").tobytes()).decode()


def resemblances(texts: Sequence[str], sketches: Sequence[str]) -> list[list[int]]:
    """For each text, the positions of the sketches that come from something nearly the same."""
    known = np.array([_bands(stored) for stored in sketches]).reshape(-1, _BANDS)
    agreeing = ((known == _bands(sketch(text))).sum(axis=1) for text in texts)
    return [np.flatnonzero(counts >= _AGREEING_BANDS).tolist() for counts in agreeing]


def agreeing_bands(text: str, stored: str) -> int:
    """Of the 64 bands. Texts with Jaccard similarity J agree in 64 * J^3 on average."""
    return int((_bands(sketch(text)) == _bands(stored)).sum())


def is_sketch(stored: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z0-9+/]{171}=", stored))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _bands(stored: str) -> NDArray[np.uint16]:
    return np.frombuffer(base64.b64decode(stored), dtype="<u2")


def _mix(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The finaliser of SplitMix64."""
    values = (values ^ values >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ values >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return values ^ values >> np.uint64(31)
