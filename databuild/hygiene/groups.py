"""Which rows must stay on one side of a split."""

import hashlib
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from databuild.errors import Refused, UsageError
from databuild.example import COLUMNS, Example, cell_text
from databuild.files import fingerprint
from databuild.hygiene.exact import alike_links
from databuild.hygiene.shingles import possible_anagrams
from databuild.hygiene.similarity import normalise, passages, words, words_swapped
from databuild.identity import comparable_text, conversation_keys
from databuild.privacy import key_id

SCENARIO = "a synthetic scenario"
CONVERSATION = "the start of a conversation"
PASTE = "a long paste"
ALIKE = "near-duplicate tasks"
PARAPHRASES = "paraphrases"

Link = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Group:
    """Rows that go to one split together."""

    id: str
    """Made from the group's first session, or without one its first row id, so it survives growth."""
    rows: tuple[Example, ...]
    reasons: tuple[str, ...]
    """What holds the rows together, the strongest first."""


def group_rows(rows: Iterable[Example], by: Sequence[str] = ("session",)) -> dict[str, str]:
    """The id of each row's group, by row id."""
    return {row.id: group.id for group in find_groups(rows, by) for row in group.rows}


def find_groups(
    rows: Iterable[Example], by: Sequence[str] = ("session",), paraphrases: Iterable[Sequence[str]] = ()
) -> list[Group]:
    """Join rows that share a session, a value in any column of `by`, a scenario or a paste, or are alike.

    `paraphrases` are sets of row ids to join as well; ids that are not among `rows` are ignored.
    The order of `rows` does not matter: groups and their rows come sorted by id.
    """
    ordered = sorted(rows, key=lambda row: row.id)
    check_columns(ordered, by, "--group-by")
    if "project" in by:
        _check_project_keys(ordered)
    parent = list(range(len(ordered)))

    def root(at: int) -> int:
        while parent[at] != at:
            parent[at] = parent[parent[at]]
            at = parent[at]
        return at

    joins, texts = [], list(map(comparable_text, ordered))
    normalised = list(map(normalise, texts))
    for reason, links in (
        *shared_origins(ordered, by),
        (ALIKE, alike_links(normalised)),
        (ALIKE, _swapped_links(texts, normalised)),
        (PARAPHRASES, _set_links(ordered, paraphrases)),
    ):
        for one, other in links:
            if (left := root(one)) != (right := root(other)):
                parent[max(left, right)] = min(left, right)
                joins.append((one, reason))

    roots = list(map(root, range(len(ordered))))
    reasons: dict[int, tuple[str, ...]] = {}
    for (at, reason), _ in Counter((roots[at], reason) for at, reason in joins).most_common():
        reasons[at] = (*reasons.get(at, ()), reason)
    groups = []
    for first, places in groupby(sorted(range(len(ordered)), key=roots.__getitem__), roots.__getitem__):
        own = tuple(map(ordered.__getitem__, places))
        groups.append(Group(_group_id(own), own, reasons.get(first, ())))
    return sorted(groups, key=lambda group: group.id)


def shared_origins(rows: Sequence[Example], by: Sequence[str]) -> Iterator[tuple[str, Iterator[Link]]]:
    """Each reason to join rows other than likeness, with links from a row to the first row that it joins."""
    for name in dict.fromkeys(("session", *sorted(by))):
        yield column_reason(name), _value_links([row.column(name) for row in rows])
    yield SCENARIO, _value_links([row.provenance.get("scenario") for row in rows])
    if any(row.replay and row.replay.messages and not row.session for row in rows):
        yield CONVERSATION, _links(() if row.session else conversation_keys(row) for row in rows)
    yield PASTE, _links(map(_digest, passages(row.task_input)) for row in rows)


def column_reason(name: str) -> str:
    return f"a value of {name}"


def check_columns(rows: Sequence[Example], names: Iterable[str], option: str) -> None:
    for name in names:
        if rows and name not in COLUMNS and not any(name in row.extra or row.column(name) for row in rows):
            known = ["session", "project", "category", "difficulty", "source"]
            known += sorted({column for row in rows for column in row.extra})
            raise UsageError(f"{option} names {name!r}, which no row has. Choose from: {', '.join(known)}.")


def _digest(passage: bytes) -> bytes:
    return hashlib.blake2b(passage, digest_size=12).digest()


def _links(keys_by_row: Iterable[Iterable[Hashable]]) -> Iterator[Link]:
    first: dict[Hashable, int] = {}
    for at, keys in enumerate(keys_by_row):
        for key in keys:
            if (earlier := first.setdefault(key, at)) != at:
                yield earlier, at


def _value_links(values: Iterable[object]) -> Iterator[Link]:
    return _links((text,) if text else () for text in map(cell_text, values))


def _set_links(rows: Sequence[Example], sets: Iterable[Sequence[str]]) -> Iterator[Link]:
    set_of = {row_id: (number,) for number, own in enumerate(sets) for row_id in own}
    return _links(set_of.get(row.id, ()) for row in (rows if set_of else ()))


def _swapped_links(texts: Sequence[str], normalised: Sequence[str]) -> Iterator[Link]:
    """Texts with the same words in swapped places. Short ones share too few 3-grams to count as alike."""
    first: dict[str, int] = {}
    for at in possible_anagrams(normalised).tolist():
        earlier = first.setdefault(" ".join(sorted(words(texts[at]))), at)
        if earlier != at and words_swapped(texts[earlier], texts[at]):
            yield earlier, at


def _group_id(rows: Sequence[Example]) -> str:
    sessions = [session for row in rows if (session := cell_text(row.session))]
    return fingerprint("session", min(sessions)) if sessions else fingerprint("row", rows[0].id)


def _check_project_keys(rows: Sequence[Example]) -> None:
    keys = {key for project in {row.project for row in rows} if (key := key_id(project))}
    if len(keys) > 1:
        raise Refused(
            f"The project pseudonyms were made under {len(keys)} different keys, so one project may have "
            "several names and end up in two splits. Use --group-by session, or import everything in one "
            "working folder."
        )
