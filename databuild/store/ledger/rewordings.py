"""Recognising a seen row that comes back slightly changed.

One more word, or one typo, takes a short task below the threshold for near-duplicates. These looser tests
are only put to rows that arrived after the sighting, where a false match costs one holdout row at most.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from databuild.example import Example
from databuild.hygiene.similarity import normalise, similarity
from databuild.identity import comparable_text
from databuild.store.records.fingerprints import (
    OWN_ID,
    RowFingerprint,
    agreeing_bands,
    group_hash,
    is_sketch,
    text_key,
)

Matches = Iterator[tuple[str, str]]
"""The id of a new row, and the text key of the seen row that it repeats."""

_SHORT = 120
"""In characters. A longer text with one word changed is still a near-duplicate."""
_WORD = re.compile(r"[\u2e80-\u9fff]|[^\s\u2e80-\u9fff]+")
_SPELLED = re.compile(r"[^\W\d_\u2e80-\u9fff]{4,}")
# Two files may both number their rows from 1, so a shared id counts only if the texts are somewhat alike.
_ALIKE_UNDER_ONE_ID, _BANDS_UNDER_ONE_ID = 0.4, 4


def of_rows(rows: Sequence[Example], seen: Mapping[str, Example]) -> Matches:
    """Match `rows` with seen rows whose text is still on hand, given by text key."""
    by_id, whole, less_a_word, less_a_letter = (defaultdict[object, list[Example]](list) for _ in range(4))
    for row in rows:
        text, answer = _wording(row)
        by_id[group_hash(row, OWN_ID)].append(row)
        whole[text, answer].append(row)
        for shorter in _without_a_word(text):
            less_a_word[shorter, answer].append(row)
        for shorter in _without_a_letter(text):
            less_a_letter[shorter, answer].append(row)
    for key, old in seen.items():
        text, answer = _wording(old)
        found = [*less_a_word.get((text, answer), ())]
        found += (row for shorter in _without_a_word(text) for row in whole.get((shorter, answer), ()))
        found += (row for other in _without_a_letter(text) for row in less_a_letter.get((other, answer), ()))
        if own_id := group_hash(old, OWN_ID):
            found += (
                row
                for row in by_id.get(own_id, ())
                if similarity(row.task_input, old.task_input) >= _ALIKE_UNDER_ONE_ID
            )
        yield from ((row.id, key) for row in found)


def of_fingerprints(rows: Sequence[Example], seen: Mapping[str, RowFingerprint]) -> Matches:
    """Match `rows` with seen rows of which only the fingerprints are left, given by text key."""
    by_id = defaultdict(list)
    for known in seen.values():
        if OWN_ID in known.groups and is_sketch(known.sketch):
            by_id[known.groups[OWN_ID]].append(known)
    for row in rows if seen else ():
        text = comparable_text(row)
        for known in by_id.get(group_hash(row, OWN_ID), ()):
            if agreeing_bands(text, known.sketch) >= _BANDS_UNDER_ONE_ID:
                yield row.id, known.text
        yield from ((row.id, key) for key in map(text_key, _without_a_word(text)) if key in seen)


def _wording(row: Example) -> tuple[str, str]:
    return normalise(comparable_text(row)), normalise(row.expected_behavior)


def _without_a_word(text: str) -> Iterator[str]:
    words = list(_WORD.finditer(text)) if len(text) <= _SHORT else []
    for word in words if len(words) > 2 else ():
        yield " ".join((text[: word.start()] + text[word.end() :]).split())


def _without_a_letter(text: str) -> Iterator[str]:
    """Two texts share one of these if a letter was added, dropped or changed, or two were swapped."""
    yield text
    for word in _SPELLED.finditer(text if len(text) <= _SHORT else ""):
        yield from (text[:at] + text[at + 1 :] for at in range(*word.span()))
