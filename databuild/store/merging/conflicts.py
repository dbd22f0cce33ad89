"""The two sides of a conflicted file, and the questions that only a person can answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from databuild.example import Example
from databuild.files import has_conflict
from databuild.store.merging.git import BASE, OURS, THEIRS, GitMerge

Side = Literal["ours", "theirs"]

_MARKERS = {b"<<<<<<<": (OURS,), b"|||||||": (), b"=======": (THEIRS,), b">>>>>>>": (OURS, THEIRS)}


@dataclass(frozen=True)
class Disagreement:
    """One thing that both sides changed, each in its own way. None stands for a value that was removed."""

    subject: str
    ours: Any
    theirs: Any
    dataset: str = ""
    row: Example | None = None


Choose = Callable[[Disagreement], Side]


@dataclass(frozen=True)
class Sides:
    """A file as each side had it, and before they parted. None where it is missing or not known."""

    base: bytes | None
    ours: bytes | None
    theirs: bytes | None


def sides_of(merge: GitMerge, path: Path) -> Sides | None:
    """The sides of a file that conflicts, or None if it does not."""
    if path in merge.unmerged:
        return Sides(*(merge.content(side, path) for side in (BASE, OURS, THEIRS)))
    content = path.read_bytes() if path.is_file() else b""
    if not has_conflict(content):
        return None
    return Sides(merge.content(BASE, path), one_side(content, OURS), one_side(content, THEIRS))


def one_side(content: bytes, side: int) -> bytes:
    """A file with conflict markers, as it would be with every conflict settled for `side`."""
    kept: list[bytes] = []
    within: tuple[int, ...] = (OURS, THEIRS)
    for line in content.splitlines(keepends=True):
        if line[:7] in _MARKERS:
            within = _MARKERS[line[:7]]
        elif side in within:
            kept.append(line)
    return b"".join(kept)


def merge_fields(
    base: Mapping[str, Any],
    ours: Mapping[str, Any],
    theirs: Mapping[str, Any],
    choose: Callable[[str], Side],
) -> dict[str, Any]:
    """Take each field from the side that changed it. `choose` gets the name of each that both changed."""
    merged = {}
    for name in dict.fromkeys((*ours, *theirs)):
        was, mine, other = (fields.get(name, ...) for fields in (base, ours, theirs))
        ours_stands = other in (was, mine) or (mine != was and choose(name) == "ours")
        if (value := mine if ours_stands else other) is not ...:
            merged[name] = value
    return merged
