"""The 3-gram sets of many texts, as arrays of integers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from databuild.hygiene.similarity import GRAM

Integers = NDArray[np.integer[Any]]

_POINT_BITS = 21  # three code points fit in 63 bits
_PARITY_WORDS = 4
SLACK = 1e-6  # a bound errs towards one candidate more, whatever the rounding
_BATCH = 1 << 16
"""A batch's working arrays stay in the processor's cache, and its alphabet takes 16 bits at most."""


@dataclass(frozen=True)
class Shingles:
    """Text `i` has the distinct grams `ids[bounds[i]:bounds[i + 1]]`, each a position in `vocabulary`."""

    ids: Integers
    bounds: Integers
    sizes: Integers
    vocabulary: Integers
    """Each gram's code points, packed."""

    @classmethod
    def of(cls, normalised: Sequence[str]) -> Self:
        """Shingle at least one text."""
        padded = [text.ljust(GRAM, "\0") for text in normalised]
        lengths = np.fromiter(map(len, padded), np.int64, len(padded))
        parts = [_shingle(padded[batch], lengths[batch]) for batch in _batches(lengths)]
        vocabulary = distinct(np.concatenate([own for own, _, _ in parts]))
        ids = [np.searchsorted(vocabulary, own).astype(np.int32)[local] for own, local, _ in parts]
        sizes = np.concatenate([sizes for _, _, sizes in parts])
        return cls(np.concatenate(ids), np.concatenate(([0], np.cumsum(sizes))), sizes, vocabulary)

    def __len__(self) -> int:
        return len(self.sizes)

    def row(self, text: int) -> Integers:
        return self.ids[self.bounds[text] : self.bounds[text + 1]]

    def rows(self, texts: Integers) -> Integers:
        """The grams of each of `texts`, one text after another."""
        sizes = self.sizes[texts]
        starts = np.cumsum(sizes) - sizes
        places: Integers = np.arange(sizes.sum()) + np.repeat(self.bounds[texts] - starts, sizes)
        return self.ids[places]

    def only(self, texts: Integers) -> "Shingles":
        sizes = self.sizes[texts]
        return Shingles(self.rows(texts), np.concatenate(([0], np.cumsum(sizes))), sizes, self.vocabulary)

    @cached_property
    def frequency_ranks(self) -> Integers:
        """Each gram's place when the vocabulary is sorted by how many texts hold it."""
        return np.argsort(np.argsort(np.bincount(self.ids, minlength=len(self.vocabulary)), kind="stable"))

    def columns(self) -> Iterator[tuple[Integers, Integers]]:
        """Texts of about one size, and a table with a column of grams for each, whose last gram repeats."""
        by_size = np.argsort(self.sizes, kind="stable")
        # Sizes within one class differ by a quarter at most, which bounds the repeats.
        classes = (3 * np.log2(self.sizes[by_size])).astype(np.int64)
        for alike in np.split(by_size, np.flatnonzero(np.diff(classes)) + 1):
            for batch in _batches(self.sizes[alike]):
                texts = alike[batch]
                depths = np.minimum(np.arange(self.sizes[texts[-1]])[:, None], self.sizes[texts] - 1)
                yield texts, self.ids.take(self.bounds[texts] + depths)

    def batched(self) -> Iterator[tuple[slice, Integers, Integers]]:
        """Runs of texts: their numbers, all their grams, and where each text starts among those."""
        for batch in _batches(self.sizes):
            bounds = self.bounds[batch.start : batch.stop + 1]
            yield batch, self.ids[bounds[0] : bounds[-1]].astype(np.intp), bounds[:-1] - bounds[0]

    @cached_property
    def parities(self) -> NDArray[np.uint64]:
        """256 bits a text, as a column of words. Each gram flips one of them.

        Shared grams cancel, so two texts differ in at least as many grams as their parities do in bits.
        That bound is sharp on short texts and on variants of one template, and passes other long texts.
        """
        slots = np.arange(len(self.vocabulary), dtype=np.uint64) % (64 * _PARITY_WORDS)
        flips = [(slots // 64 == word).astype(np.uint64) << slots % 64 for word in range(_PARITY_WORDS)]
        parities = np.empty((_PARITY_WORDS, len(self)), np.uint64)
        for batch, ids, starts in self.batched():
            for flip, out in zip(flips, parities[:, batch], strict=True):
                np.bitwise_xor.reduceat(flip.take(ids), starts, out=out)
        return parities

    def allowances(self, threshold: float) -> NDArray[np.float64]:
        """Two texts are alike if the grams that only one has are no more than their allowances together."""
        return np.asarray(self.sizes * (1 - threshold) / (1 + threshold) + SLACK)

    def distances(self, left: Integers, right: Integers) -> Integers:
        """For each pair, a lower bound on the grams that only one of them has."""
        total = np.zeros(len(left), np.uint16)
        for word in self.parities:
            total += np.bitwise_count(word.take(left) ^ word.take(right))
        return total

    def spelled(self) -> list[str]:
        """The vocabulary as strings."""
        shifts = _POINT_BITS * np.arange(GRAM)[::-1]
        points = (self.vocabulary[:, None] >> shifts) & ((1 << _POINT_BITS) - 1)
        # NumPy's fixed-width strings shed the padding of short texts.
        return list(points.astype(np.uint32).view(f"U{GRAM}").ravel().tolist())

    def similarities(self, text: int, others: Integers) -> NDArray[np.float64]:
        """The exact Jaccard similarity of `text` to each of `others`."""
        own, sizes = self.row(text), self.sizes[others]
        starts = np.cumsum(sizes) - sizes
        theirs = self.rows(others)
        held = np.zeros(len(self.vocabulary), bool)
        held[own] = True
        shared = np.add.reduceat(held[theirs], starts, dtype=np.int64)
        return np.asarray(shared / (len(own) + sizes - shared))

    def pair_similarities(self, left: Integers, right: Integers) -> NDArray[np.float64]:
        """The exact Jaccard similarity of each pair."""
        together, shared = self.sizes[left] + self.sizes[right], np.zeros(len(left), int)
        for batch in _batches(together):
            pairs = np.arange(batch.stop - batch.start, dtype=np.int64)
            # With its pair's number in the high bits, a shared gram is sorted next to its twin.
            sides = [
                np.repeat(pairs << 32, self.sizes[own]) | self.rows(own)
                for own in (left[batch], right[batch])
            ]
            keys = np.sort(np.concatenate(sides), kind="stable")
            shared[batch] = np.bincount(keys[1:][keys[1:] == keys[:-1]] >> 32, minlength=len(pairs))
        return np.asarray(shared / (together - shared))


def possible_anagrams(normalised: Sequence[str]) -> Integers:
    """The texts that have the same characters as another, spaces aside, and rarely one that has not."""
    lengths = np.fromiter(map(len, normalised), np.int64, len(normalised)) + 1
    sums = np.empty(len(normalised), np.uint64)
    for batch in _batches(lengths):
        points = np.frombuffer(" ".join([*normalised[batch], ""]).encode("utf-32-le"), "<u4")
        # A space becomes 0, which mixing leaves as it is.
        values = mix((points ^ ord(" ")).astype(np.uint64))
        sums[batch] = np.add.reduceat(values, np.cumsum(lengths[batch]) - lengths[batch])
    _, kinds, counts = np.unique(sums, return_inverse=True, return_counts=True)
    return np.flatnonzero(counts[kinds] > 1)


def mix(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """A hash of each value."""
    for factor in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        values = values * np.uint64(factor)
        values ^= values >> 31
    return values


def _batches(sizes: Integers) -> Iterator[slice]:
    """Runs of texts whose sizes add up to one batch at most. A larger text is a run by itself."""
    ends, start = np.cumsum(sizes), 0
    while start < len(sizes):
        stop = max(start + 1, int(ends.searchsorted(ends[start] - sizes[start] + _BATCH, "right")))
        yield slice(start, stop)
        start = stop


def _shingle(texts: Sequence[str], lengths: Integers) -> tuple[Integers, Integers, Integers]:
    """A batch's own vocabulary, each text's positions in it, and each text's number of grams."""
    points = np.frombuffer("".join(texts).encode("utf-32-le"), "<u4").astype(np.int64)
    alphabet = np.flatnonzero(np.bincount(points))
    ranks = np.zeros(alphabet[-1] + 1, np.int64)
    ranks[alphabet] = np.arange(len(alphabet))
    letters, base = ranks.take(points), len(alphabet)
    owner, owner_bits = np.repeat(np.arange(len(texts)), lengths), (len(texts) - 1).bit_length()
    # Spelled in the batch's own alphabet, a gram and its text's number fit one integer, so one sort does.
    grams = (letters[:-2] * base + letters[1:-1]) * base + letters[2:]
    entries = distinct((grams << owner_bits | owner[:-2])[owner[:-2] == owner[2:]])
    grams, owners = entries >> owner_bits, (entries & (1 << owner_bits) - 1).astype(np.uint16)
    is_new = np.concatenate(([True], grams[1:] != grams[:-1]))
    first, second, third = alphabet.take(np.unravel_index(grams[is_new], (base,) * GRAM))
    local = (np.cumsum(is_new, dtype=np.int32) - 1).take(np.argsort(owners, kind="stable"))
    return first << 2 * _POINT_BITS | second << _POINT_BITS | third, local, np.bincount(owners)


def distinct(values: Integers) -> Integers:
    """Each value once, in order. np.unique hashes integers, which is several times slower than this sort."""
    values = np.sort(values)
    return np.concatenate((values[:1], values[1:][values[1:] != values[:-1]]))
