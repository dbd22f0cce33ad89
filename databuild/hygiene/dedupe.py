"""Dropping the rows that repeat a better row.

Rows are taken best first, and one is dropped only for a row that was kept. So a chain of small edits never
removes a row that is unlike everything left.
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from databuild.example import GOLDEN, SYNTHETIC, Drop, Example
from databuild.hygiene.exact import ExactIndex, Match, matches
from databuild.hygiene.minhash import kept_candidates
from databuild.hygiene.semantic.neighbours import Vectors
from databuild.hygiene.semantic.paraphrases import find_paraphrases
from databuild.hygiene.shingles import Shingles
from databuild.hygiene.similarity import (
    THRESHOLD,
    check_threshold,
    normalise,
    same_request,
    similarity,
    symbols,
)
from databuild.identity import comparable_text, replay_key

__all__ = [
    "Conflict",
    "DedupeResult",
    "Match",
    "conflicts",
    "dedupe",
    "find_duplicate_records",
    "find_duplicates",
    "find_reworded_records",
    "matches",
]

DUPLICATE = "duplicate"
EXACT_UP_TO = 2_000
"""For this many distinct texts, looking at every pair takes a fraction of a second."""


@dataclass(frozen=True)
class Conflict:
    """Rows with one task and different answers. All are kept, for a person to choose."""

    rows: tuple[Example, ...]

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(row.id for row in self.rows)


@dataclass(frozen=True)
class DedupeResult:
    """The rows that were kept, and the kept row that each of the others repeats."""

    kept: tuple[Example, ...]
    """In the order given."""
    dropped: tuple[Drop, ...]
    conflicts: tuple[Conflict, ...] = ()
    superseded: tuple[Drop, ...] = ()
    """Settled rows that a better new row repeats. Left in the pool, each shares that row's group."""


def find_duplicates(texts: Sequence[str], threshold: float = THRESHOLD) -> list[Match | None]:
    """For each text, the earlier text that it repeats, or None if it is kept. A match is always kept."""
    return _sweep(texts, texts, threshold, lambda _later, _kept: True)


def find_duplicate_records(
    records: Sequence[tuple[str, ...]], threshold: float = THRESHOLD
) -> list[Match | None]:
    """As `find_duplicates`, for several texts to a record. Each must be alike, so a label counts in full."""

    def each_alike(later: int, kept: int) -> bool:
        pairs = zip(records[later], records[kept], strict=True)
        return len(records[kept]) == 1 or all(similarity(one, other) >= threshold for one, other in pairs)

    return _sweep(list(map("\n".join, records)), records, threshold, each_alike)


def find_reworded_records(
    records: Sequence[tuple[str, ...]],
    embed: Callable[[Sequence[str]], Vectors],
    cosine: float,
    threshold: float = THRESHOLD,
) -> list[Match | None]:
    """For each record, the earlier one that it rewords, with their cosine similarity.

    Only the field with the most text is compared by meaning. The others, such as a label, must be alike.
    """
    if not records:
        return []
    main = max(range(len(records[0])), key=lambda field: sum(len(record[field]) for record in records))

    def others_alike(later: int, kept: int) -> bool:
        pairs = enumerate(zip(records[later], records[kept], strict=True))
        return all(field == main or similarity(*pair) >= threshold for field, pair in pairs)

    texts = [record[main] for record in records]
    return find_paraphrases(texts, embed(texts), cosine, others_alike)


def dedupe(
    rows: Iterable[Example],
    *,
    threshold: float = THRESHOLD,
    settled: Iterable[Example] = (),
    context: Mapping[str, str] | None = None,
) -> DedupeResult:
    """Keep the best of each set of duplicates: reviewed, then golden, mined, synthetic; then the first.

    `settled` rows are in the pool already, and win among equals. `context` maps the id of a follow-up to
    the text that gives it meaning: two follow-ups are duplicates only if their contexts are alike too.
    Rows with different replays are never duplicates, and neither are a trigger and a task.
    """
    everything = list(settled)
    old = len(everything)
    everything += rows
    order = sorted(range(len(everything)), key=lambda at: _rank(everything[at]))
    ranked = [everything[at] for at in order]
    answers = [_trusted_answer(row) for row in ranked]
    cases = [_case(row) for row in ranked]
    contexts = [(context or {}).get(row.id, "") for row in ranked]
    texts = [
        f"{before}\n{row.task_input}" if before else comparable_text(row)
        for before, row in zip(contexts, ranked, strict=True)
    ]

    def gives_way(later: int, kept: int) -> bool:
        if cases[later] != cases[kept] or (answers[later] and answers[later] != _answer(ranked[kept])):
            return False
        if contexts[later] or contexts[kept] or ranked[later].replay:
            # A long context would otherwise outweigh the difference between two short follow-ups.
            return similarity(ranked[later].task_input, ranked[kept].task_input) >= threshold
        return True

    found = _sweep(texts, list(zip(texts, answers, cases, strict=True)), threshold, gives_way)
    drops = {
        at: Drop(everything[at].id, DUPLICATE, ranked[match.index].id, round(match.similarity, 4))
        for at, match in zip(order, found, strict=True)
        if match and max(at, order[match.index]) >= old
    }
    kept = [row for at, row in enumerate(everything) if at >= old and at not in drops]
    new = set(map(id, kept))
    clashes = conflicts(row for at, row in enumerate(everything) if at not in drops)
    return DedupeResult(
        tuple(kept),
        tuple(drops[at] for at in sorted(drops) if at >= old),
        tuple(clash for clash in clashes if not new.isdisjoint(map(id, clash.rows))),
        tuple(drops[at] for at in sorted(drops) if at < old),
    )


def conflicts(rows: Iterable[Example]) -> list[Conflict]:
    """Identical tasks whose golden or reviewed answers differ. Two rubrics by a model never match anyway."""
    by_words: defaultdict[str, list[Example]] = defaultdict(list)
    for row in rows:
        if _trusted_answer(row):
            by_words[normalise(row.task_input)].append(row)
    by_task: defaultdict[Hashable, list[Example]] = defaultdict(list)
    for words, same in by_words.items():
        for row in same if len(same) > 1 else ():
            by_task[words, symbols(row.task_input), _case(row)].append(row)
    return [Conflict(tuple(same)) for same in by_task.values() if len(set(map(_answer, same))) > 1]


def _case(row: Example) -> tuple[str, bool]:
    """What, beside the task, two rows must share to test the same thing."""
    return replay_key(row.replay), row.scorer == "trigger"


def _rank(row: Example) -> tuple[bool, bool, bool, bool]:
    return not row.reviewed, row.source != GOLDEN, row.source == SYNTHETIC, not row.labelled


def _answer(row: Example) -> str:
    return " ".join(row.expected_behavior.split())


def _trusted_answer(row: Example) -> str:
    """The answer, if a person stands behind it."""
    return _answer(row) if row.reviewed or (row.source == GOLDEN and row.review != "rejected") else ""


def _sweep(
    texts: Sequence[str],
    identities: Sequence[Hashable],
    threshold: float,
    gives_way: Callable[[int, int], bool],
) -> list[Match | None]:
    """Match each text to an earlier one that is kept. Texts of one identity are compared only once."""
    check_threshold(threshold)
    if not texts:
        return []
    first: dict[Hashable, int] = {}
    twins = [first.setdefault(identity, at) for at, identity in enumerate(identities)]
    positions = list(first.values())
    shingles = Shingles.of([normalise(texts[at]) for at in positions])

    @functools.lru_cache(maxsize=4096)
    def grams_of(number: int) -> frozenset[int]:
        return frozenset(shingles.row(number).tolist())

    found: dict[int, Match] = {}
    keeper = list(range(len(positions)))
    candidates = kept_candidates if len(shingles) > EXACT_UP_TO else _all_kept_candidates
    for number, worth_checking in candidates(shingles, threshold, keeper):
        at, own = positions[number], shingles.row(number).tolist()
        for kept in worth_checking:
            theirs = grams_of(kept)
            shared = len(theirs.intersection(own))
            score, other = shared / (len(own) + len(theirs) - shared), positions[kept]
            if (
                score >= threshold
                and gives_way(at, other)
                and same_request(texts[at], texts[other], threshold)
            ):
                keeper[number], found[at] = kept, Match(other, score)
                break
    return [found.get(twin) or (None if twin == at else Match(twin, 1.0)) for at, twin in enumerate(twins)]


def _all_kept_candidates(
    shingles: Shingles, threshold: float, keeper: Sequence[int]
) -> Iterator[tuple[int, Iterable[int]]]:
    index = ExactIndex(shingles, threshold)
    for text in range(len(shingles)):
        found = index.candidates(text)
        yield text, (other for other in found[found < text].tolist() if keeper[other] == other)
