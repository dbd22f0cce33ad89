"""Listing the alike pairs among many texts all at once, and naming the texts for which the list falls short.

Grams are dealt into parts, and a text's grams in one part are hashed together. Two texts that differ in d
grams differ in at most d parts. So if each lists its d + 1 rarest part hashes, two alike texts list one in
common, and only texts that do are compared.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from databuild.hygiene.shingles import SLACK, Integers, Shingles, distinct, mix

_FEWEST_TEXTS = 500
_LOWEST_THRESHOLD = 0.7
_MOST_GRAMS = 400
"""Beyond these three limits the hashes would rule out too few pairs to pay for themselves."""
_SIZE_STEP = 1.3
_SPARE_PARTS = 1.3
"""More parts than differences let a text leave out its commonest hashes, such as that of an empty part."""
_LARGEST_BUCKET = 400
_MOST_PAIRS = 100
"""These two limits keep the work linear when thousands of texts are alike. The second is for one text."""


class AlikePairs(NamedTuple):
    """Alike pairs of texts, each once. A pair can be missing only if both of its texts are `unsettled`."""

    left: Integers
    right: Integers
    similarity: NDArray[np.float64]
    unsettled: NDArray[np.bool_]

    @classmethod
    def unknown(cls, texts: int) -> Self:
        return cls(np.empty(0, int), np.empty(0, int), np.empty(0), np.ones(texts, bool))


def alike_pairs(shingles: Shingles, threshold: float) -> AlikePairs:
    """Long texts, and those that resemble very many others, are left unsettled."""
    if len(shingles) < _FEWEST_TEXTS or threshold < _LOWEST_THRESHOLD:
        return AlikePairs.unknown(len(shingles))
    unsettled: NDArray[np.bool_] = shingles.sizes >= _MOST_GRAMS * threshold - SLACK
    allowances, listed = shingles.allowances(threshold), np.zeros(len(shingles), int)
    keys = [np.empty(0, np.int64)]
    for texts, buckets, is_larger in _rounds(shingles, threshold):
        too_large = np.bincount(buckets)[buckets] > _LARGEST_BUCKET
        unsettled[texts[too_large]] = True
        for one, other in _pairs_in_buckets(texts, buckets, is_larger & ~too_large):
            close = shingles.distances(one, other) <= allowances[one] + allowances[other]
            one, other = one[close], other[close]
            np.add.at(listed, one, 1)
            too_many = listed[one] > _MOST_PAIRS
            unsettled[one[too_many]] = unsettled[other[too_many]] = True
            keys.append((one.astype(np.int64) * len(shingles) + other)[~too_many])
    left, right = np.divmod(distinct(np.concatenate(keys)), len(shingles))
    needed = ~(unsettled[left] & unsettled[right])
    left, right = left[needed], right[needed]
    scores = shingles.pair_similarities(left, right)
    alike = scores >= threshold
    return AlikePairs(left[alike], right[alike], scores[alike], unsettled)


def _rounds(shingles: Shingles, threshold: float) -> Iterator[tuple[Integers, Integers, NDArray[np.bool_]]]:
    """Each round covers the pairs whose larger text is in one range of sizes.

    It gives a text for each listed hash, the hash's bucket, and whether the text is in that range.
    """
    sizes, low = shingles.sizes, 1
    while low <= _MOST_GRAMS:
        high = min(_MOST_GRAMS, math.ceil(low * _SIZE_STEP))
        if len(larger := np.flatnonzero((sizes >= low) & (sizes <= high))):
            smaller = np.flatnonzero((sizes >= low * threshold - SLACK) & (sizes < low))
            texts = np.concatenate((smaller, larger))
            partner = np.minimum(np.floor(sizes[texts] / threshold + SLACK), sizes[larger].max())
            differences = ((sizes[texts] + partner) * (1 - threshold) / (1 + threshold) + SLACK).astype(int)
            members, buckets = _rarest_hashes(shingles, texts, differences)
            yield texts[members], buckets, members >= len(smaller)
        low = high + 1


def _rarest_hashes(shingles: Shingles, texts: Integers, differences: Integers) -> tuple[Integers, Integers]:
    """Positions in `texts`, each with a number for a hash that it lists, sorted by that number."""
    parts = math.ceil((differences.max() + 1) * _SPARE_PARTS)
    hashes = _part_hashes(shingles, texts, parts).ravel()
    # With the entry's position in the low bits, a plain sort orders buckets and their members at once.
    bits = len(hashes).bit_length()
    keys = np.sort(hashes >> bits << bits | np.arange(len(hashes), dtype=np.uint64))
    entries, values = (keys & ((1 << bits) - 1)).astype(np.int64), keys >> bits
    buckets = np.cumsum(np.concatenate(([False], values[1:] != values[:-1])))
    frequency = np.bincount(buckets)[buckets]
    rarity = np.empty(len(hashes), np.int64)
    rarity[entries] = frequency << 32 | buckets
    last_listed = np.sort(rarity.reshape(-1, parts))[np.arange(len(texts)), differences]
    members = entries // parts
    listed = (frequency > 1) & (rarity[entries] <= last_listed[members])
    return members[listed], buckets[listed]


def _part_hashes(shingles: Shingles, texts: Integers, parts: int) -> NDArray[np.uint64]:
    """A row for each text. A part's hash is the part's own number plus a number for each gram in it."""
    mixed = mix(np.arange(1, len(shingles.vocabulary) + parts + 1, dtype=np.uint64))
    # Dealt in order of frequency, the parts fill evenly.
    part_of = shingles.frequency_ranks % parts
    ids = shingles.rows(texts)
    hashes = np.tile(mixed[-parts:], len(texts))
    np.add.at(
        hashes, np.repeat(np.arange(len(texts)) * parts, shingles.sizes[texts]) + part_of[ids], mixed[ids]
    )
    return hashes.reshape(-1, parts)


def _pairs_in_buckets(
    texts: Integers, buckets: Integers, wanted: NDArray[np.bool_]
) -> Iterator[tuple[Integers, Integers]]:
    """Each wanted text with the one before it in its bucket, then with the one before that, and so on."""
    before = np.arange(len(buckets)) - buckets.searchsorted(buckets)
    places, gap = np.flatnonzero(wanted), 1
    while len(places := places[before[places] >= gap]):
        yield texts[places], texts[places - gap]
        gap += 1
