"""Finding every alike text, with no sampling and no cap. The rules against leaks rest on this."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from databuild.hygiene.partition import AlikePairs, alike_pairs
from databuild.hygiene.shingles import SLACK, Integers, Shingles, distinct
from databuild.hygiene.similarity import THRESHOLD, check_threshold, normalise

_FEW_QUERIES = 500
"""So few are looked up sooner than all pairs are listed."""


@dataclass(frozen=True, slots=True)
class Match:
    """The position of the text that was matched, and how closely."""

    index: int
    similarity: float


class ExactIndex:
    """An inverted index over the first `members` texts, ordered by size."""

    def __init__(self, shingles: Shingles, threshold: float, members: int | None = None) -> None:
        self._shingles, self._threshold = shingles, threshold
        self._count = len(shingles) if members is None else members
        sizes, ids = shingles.sizes[: self._count], shingles.ids[: shingles.bounds[self._count]]
        self._by_size = np.argsort(sizes, kind="stable")
        self._sizes = sizes[self._by_size]
        self._rank = np.argsort(self._by_size)
        self._keys = np.sort(ids.astype(np.int64) * self._count + np.repeat(self._rank, sizes))
        self._postings = (self._keys % self._count).astype(np.int32)
        self._frequency = np.bincount(ids, minlength=len(shingles.vocabulary))

    def candidates(self, text: int, *, each_pair_once: bool = False) -> Integers:
        """Every member alike to `text` and a few that are not, the likeliest first."""
        own, threshold = self._shingles.row(text), self._threshold
        size = len(own)
        low, high = self._sizes.searchsorted((math.floor(size * threshold), int(size / threshold) + 2))
        if each_pair_once:
            high = self._rank[text]
        # An alike text lacks at most `spare` of these grams, so it holds half of the rarest 2 * spare.
        spare = int(size * (1 - threshold) + SLACK)
        rare = own[self._frequency[own].argsort()[: 2 * spare + 2]].astype(np.int64) * self._count
        starts, ends = (self._keys.searchsorted(rare + edge).tolist() for edge in (low, high))
        hits = np.concatenate([self._postings[start:end] for start, end in zip(starts, ends, strict=True)])
        held = np.bincount(hits - low)
        found = np.flatnonzero(held >= len(rare) - spare)
        most = held[found] + size - len(rare)
        margin = most - (size + self._sizes[found + low]) * threshold / (1 + threshold)
        possible = margin >= -SLACK
        ranks: Integers = low + found[possible][np.argsort(-margin[possible])]
        return self._by_size[ranks]


class Matcher:
    """Matches any of `texts` to any others of them. The alike pairs are listed once, for all such calls."""

    def __init__(self, texts: Iterable[str], threshold: float = THRESHOLD) -> None:
        check_threshold(threshold)
        self._threshold = threshold
        self._normalised: dict[str, int] = {}
        self._numbers = {
            text: self._normalised.setdefault(normalise(text), len(self._normalised))
            for text in dict.fromkeys(texts)
        }

    def matches(
        self, texts: Sequence[str], others: Sequence[str], threshold: float | None = None
    ) -> list[Match | None]:
        """As the function `matches`. The threshold is the matcher's own, unless another is given."""
        threshold = self._threshold if threshold is None else threshold
        check_threshold(threshold)
        if not texts or not others:
            return [None] * len(texts)
        positions: dict[int, int] = {}
        for position, other in enumerate(others):
            positions.setdefault(self._numbers[other], position)
        asked = [self._numbers[text] for text in texts]
        queries = distinct(np.array(asked))
        is_worth_listing = len(queries) > _FEW_QUERIES and threshold >= self._threshold
        pairs = self._pairs if is_worth_listing else AlikePairs.unknown(len(self._normalised))

        alike = [(number, number, 1.0) for number in queries.tolist() if number in positions]
        for one, another in ((pairs.left, pairs.right), (pairs.right, pairs.left)):
            alike += zip(one.tolist(), another.tolist(), pairs.similarity.tolist(), strict=True)
        alike += self._closest(queries[pairs.unsettled[queries]], list(positions), threshold)
        worst_first = sorted(
            (score, -positions[other], number)
            for number, other, score in alike
            if score >= threshold and other in positions
        )
        best = {number: Match(-position, score) for score, position, number in worst_first}
        return [best.get(number) for number in asked]

    @cached_property
    def _shingles(self) -> Shingles:
        return Shingles.of(list(self._normalised))

    @cached_property
    def _pairs(self) -> AlikePairs:
        return alike_pairs(self._shingles, self._threshold)

    def _closest(
        self, queries: Integers, members: Sequence[int], threshold: float
    ) -> Iterator[tuple[int, int, float]]:
        """Each query that has candidates, with the closest of them and their similarity."""
        if not len(queries):
            return
        shingles = self._shingles.only(np.concatenate((members, queries)))
        index = ExactIndex(shingles, threshold, len(members))
        for place, number in enumerate(queries.tolist(), len(members)):
            if len(candidates := np.sort(index.candidates(place))):
                scores = shingles.similarities(place, candidates)
                yield number, members[candidates[scores.argmax()]], float(scores.max())


def matches(texts: Sequence[str], others: Sequence[str], threshold: float = THRESHOLD) -> list[Match | None]:
    """For each of `texts`, the most alike of `others` (the first, among equals), or None."""
    return Matcher([*others, *texts] if texts and others else (), threshold).matches(texts, others)


def alike_links(normalised: Sequence[str], threshold: float = THRESHOLD) -> Iterator[tuple[int, int]]:
    """Pairs of alike texts: not all of them, but enough to connect any two that a chain of pairs connects."""
    first: dict[str, int] = {}
    for position, text in enumerate(normalised):
        if (twin := first.setdefault(text, position)) != position:
            yield twin, position
    if len(first) < 2:
        return
    shingles, positions = Shingles.of(list(first)), np.array(list(first.values()))
    pairs = alike_pairs(shingles, threshold)
    yield from zip(positions[pairs.left].tolist(), positions[pairs.right].tolist(), strict=True)
    if len(rest := np.flatnonzero(pairs.unsettled)) > 1:
        yield from _links_one_by_one(shingles.only(rest), positions[rest].tolist(), threshold)


def _links_one_by_one(
    shingles: Shingles, positions: Sequence[int], threshold: float
) -> Iterator[tuple[int, int]]:
    index = ExactIndex(shingles, threshold)
    cluster = np.arange(len(positions))
    members = [[number] for number in range(len(positions))]
    for number in np.argsort(shingles.sizes, kind="stable").tolist():
        waiting = index.candidates(number, each_pair_once=True)
        step = 1
        # One link into a cluster is enough, so thousands of alike texts don't need millions of pairs.
        while len(waiting := waiting[cluster[waiting] != cluster[number]]):
            tried, waiting, step = waiting[:step], waiting[step:], step * 8
            for other in tried[shingles.similarities(number, tried) >= threshold].tolist():
                small, large = sorted((cluster[number], cluster[other]), key=lambda at: len(members[at]))
                if small != large:
                    cluster[members[small]] = large
                    members[large] += members[small]
                    yield positions[number], positions[other]
