"""MinHash signatures for a batch of texts, and the candidate pairs that LSH draws from them."""

import hashlib
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from databuild.hygiene.shingles import SLACK, Integers, Shingles

PERMUTATIONS = 128
_MISS_CHANCE = 1e-3
# These caps keep the work linear when thousands of texts are alike, where listing every pair is quadratic.
_WINDOW = 16
_LINKS = 16
_LINKS_IN_LARGE_BUCKET = 4
_RECENT = 4096
_TABLE_LINES = 1 << 14


def signatures(shingles: Shingles) -> NDArray[np.uint32]:
    """One row a text, equal to `datasketch.MinHash().hashvalues` after an update with each gram."""
    slopes, offsets = _permutations()
    hashes = _gram_hashes(shingles)
    minima = np.empty((PERMUTATIONS, len(shingles)), np.uint32)
    for texts, ids in shingles.columns():
        values = hashes.take(ids)
        permuted, least = np.empty_like(values), np.empty((PERMUTATIONS, len(texts)), np.uint32)
        for slope, offset, out in zip(slopes, offsets, least, strict=True):
            np.multiply(values, slope, out=permuted)
            permuted += offset
            np.minimum.reduce(permuted, out=out)
        minima[:, texts] = least
    return minima.T


def band_width(threshold: float) -> int:
    """The widest band with which a pair at the threshold is missed less than once in 1,000.

    A pair shares a band of r values with chance t^r, so b bands miss it with chance (1 - t^r)^b.
    At 0.8 that gives 25 bands of 5, and 1 miss in 20,000.
    """
    widths = range(1, 17)
    return max((r for r in widths if (1 - threshold**r) ** (PERMUTATIONS // r) <= _MISS_CHANCE), default=1)


def earlier_candidates(shingles: Shingles, threshold: float) -> dict[int, list[int]]:
    """For each text that has any, some earlier texts that share a band with it and may well be alike."""
    minima = signatures(shingles)
    allowances, low_bytes = shingles.allowances(threshold), np.ascontiguousarray(minima.astype(np.uint8))
    # Four standard deviations under the number of equal minima that is expected at the threshold.
    agreement = PERMUTATIONS * threshold - 4 * math.sqrt(PERMUTATIONS * threshold * (1 - threshold))
    links = np.full((len(shingles), _LINKS), -1, np.int32)
    filled = np.zeros(len(shingles), np.int64)
    enough = np.full(len(shingles), _LINKS)
    width = band_width(threshold)
    for first in range(0, PERMUTATIONS - width + 1, width):
        pairs = _bucket_pairs(minima.T[first : first + width], filled < enough)
        for gap, (later, earlier) in enumerate(pairs, 1):
            if gap == _WINDOW:
                # Many texts share this bucket. Comparing each with the texts already kept is cheaper than
                # listing pairs.
                enough[later] = _LINKS_IN_LARGE_BUCKET
            close = shingles.distances(later, earlier) <= allowances[later] + allowances[earlier]
            later, earlier = later[close], earlier[close]
            new = (filled[later] < _LINKS) & (links[later] != earlier[:, None]).all(axis=1)
            later, earlier = later[new], earlier[new]
            equal = np.bitwise_count((low_bytes[later] == low_bytes[earlier]).view(np.uint64)).sum(axis=1)
            later, earlier = later[equal >= agreement], earlier[equal >= agreement]
            links[later, filled[later]] = earlier
            filled[later] += 1
    linked = np.flatnonzero(filled).tolist()
    return {text: links[text, : filled[text]].tolist() for text in linked}


def kept_candidates(
    shingles: Shingles, threshold: float, keeper: Sequence[int]
) -> Iterator[tuple[int, Iterable[int]]]:
    """Texts in order, each with the kept texts worth an exact check.

    The caller sets `keeper[text]` before it asks for the next: the text it gave way to, or itself.
    In a large bucket a text's few links may all be dropped already, so it is also compared with the texts
    that were most recently kept from such buckets.
    """
    recent = _RecentlyKept(shingles, threshold)
    for text, links in earlier_candidates(shingles, threshold).items():
        linked = sorted({keeper[link] for link in links})
        if len(links) < _LINKS_IN_LARGE_BUCKET:
            yield text, linked
            continue
        recent.join(linked)
        yield text, itertools.chain(recent.nearest(text), linked)
        if keeper[text] == text:
            recent.join([text])


class _RecentlyKept:
    """The latest `_RECENT` texts to join, in a table of which of them holds which gram.

    Grams may share a line of the table, so an overlap is sometimes counted too high, but never too low.
    """

    def __init__(self, shingles: Shingles, threshold: float) -> None:
        self._shingles = shingles
        self._joined: set[int] = set()
        self._members = [0] * _RECENT
        self._holds = np.zeros((min(len(shingles.vocabulary), _TABLE_LINES), _RECENT), np.uint8)
        # Two texts are alike if they share as many grams as their needs together.
        self._needs = shingles.sizes * threshold / (1 + threshold) - SLACK
        self._member_needs = np.zeros(_RECENT)

    def join(self, texts: Iterable[int]) -> None:
        for text in texts:
            if text not in self._joined:
                slot = len(self._joined) % _RECENT
                if len(self._joined) >= _RECENT:
                    self._holds[self._lines(self._members[slot]), slot] = 0
                self._holds[self._lines(text), slot] = 1
                self._members[slot], self._member_needs[slot] = text, self._needs[text]
                self._joined.add(text)

    def nearest(self, text: int) -> Iterator[int]:
        """The members that may be alike to `text`, the likeliest first."""
        size, lines = min(len(self._joined), _RECENT), self._lines(text)
        # Bytes add up several times faster, where they can't overflow.
        shared = np.add.reduce(self._holds[lines, :size], 0, np.uint8 if len(lines) < 256 else np.uint32)
        spare = shared - self._member_needs[:size]
        for _ in range(_LINKS):
            if spare[slot := spare.argmax()] < self._needs[text]:
                return
            spare[slot] = -np.inf
            yield self._members[slot]

    def _lines(self, text: int) -> Integers:
        return self._shingles.row(text) & (_TABLE_LINES - 1)


def _permutations() -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """The odd slopes and the offsets that datasketch draws by default. Importing it would take half a second.

    NumPy promises that `RandomState` gives the same numbers in every release.
    """
    chance = np.random.RandomState(1)
    slopes = chance.randint(0, 1 << 31, PERMUTATIONS, np.uint32) * np.uint32(2) + np.uint32(1)
    return slopes, chance.randint(0, 1 << 32, PERMUTATIONS, np.uint32)


def _gram_hashes(shingles: Shingles) -> NDArray[np.uint32]:
    """datasketch's hash of each gram: 32 bits of SHA-1, then MurmurHash3's finaliser."""
    digests = (hashlib.sha1(gram.encode(), usedforsecurity=False).digest()[:4] for gram in shingles.spelled())
    values = np.frombuffer(b"".join(digests), "<u4").astype(np.uint32)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        values ^= values >> shift
        values *= np.uint32(factor)
    return values


def _bucket_pairs(band: NDArray[np.uint32], wanted: NDArray[np.bool_]) -> Iterator[tuple[Integers, Integers]]:
    """Each wanted text with the one before it in its bucket, then with the one before that, and so on."""
    keys = np.zeros(band.shape[1], np.uint64)
    for values in band:
        keys = (keys + values) * np.uint64(0x9E3779B97F4A7C15)
    # With the text's number in the low bits, a plain sort orders buckets and their members at once.
    bits = len(keys).bit_length()
    keys = np.sort(keys >> bits << bits | np.arange(len(keys), dtype=np.uint64))
    texts, buckets = (keys & ((1 << bits) - 1)).astype(np.int64), keys >> bits
    places = np.flatnonzero(wanted[texts])
    for gap in range(1, _WINDOW + 1):
        places = places[places.searchsorted(gap) :]
        places = places[buckets[places] == buckets[places - gap]]
        if not len(places):
            return
        yield texts[places], texts[places - gap]
