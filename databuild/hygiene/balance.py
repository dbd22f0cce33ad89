"""Assigning groups to train, val and holdout, so that sizes and strata come close to their shares.

The arithmetic is all on Python integers, and the only chance comes from SHA-256, so no machine, library
or input order can change the result.
"""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from databuild.files import sha256

TRAIN, VAL, HOLDOUT = SIDES = (0, 1, 2)

Shape = tuple[tuple[int, int], ...]
"""A group as (stratum, rows) pairs. The first is stratum 0, which holds every row."""
_Kind = tuple[Shape, bool]
"""A shape, and whether it is barred. Groups of one kind are interchangeable."""

_PRECISION = 1000
_ROUNDS = 12
_SWAP_KINDS = 40  # a side's smallest kinds: they make the fine corrections, and bound the quadratic step


def assign(
    groups: Sequence[str],
    columns: Sequence[Sequence[str]],
    *,
    ratios: Sequence[int] = (50, 25, 25),
    seed: int = 0,
    pinned: Mapping[str, int] | None = None,
    barred: Collection[str] = frozenset(),
    small_strata_first: bool = False,
) -> dict[str, int]:
    """The side of each group, given each row's group and its value in each column to stratify by.

    `pinned` groups stay where they are, and `barred` ones never go to the holdout. No side is left empty
    if that can be avoided.

    Train lacks the most rows at first, so the largest groups all go there. If a label lies in a few large
    groups, none is left for the other sides. `small_strata_first` prevents that, by counting what a side
    lacks as a share of the stratum.
    """
    pinned = pinned or {}
    shapes, totals, varied = _shapes(groups, columns)
    assignment = _Assignment(totals, _targets(shapes, ratios, pinned, barred), size_weight=varied + 1)
    for group, side in pinned.items():
        assignment.count(shapes[group], side, 1)
    free = sorted(
        (group for group in shapes if group not in pinned), key=lambda group: sha256(f"{seed}:{group}")
    )
    # Barred groups have less choice, so they go first; then the largest, while there is room to even out.
    free.sort(key=lambda group: -shapes[group][0][1])
    free.sort(key=lambda group: group not in barred)
    urgency = [_PRECISION * totals[0] // total if small_strata_first else 1 for total in totals]
    for group in free:
        assignment.place(group, (shapes[group], group in barred), urgency)
    for _ in range(_ROUNDS):
        if not (assignment.try_moves() | assignment.try_swaps()):
            break
    assignment.try_exchange()
    placed = {group: side for side in SIDES for same in assignment.placed[side].values() for group in same}
    return {**pinned, **placed}


def _shapes(
    groups: Sequence[str], columns: Sequence[Sequence[str]]
) -> tuple[dict[str, Shape], list[int], int]:
    """Each group's shape, each stratum's rows, and the number of columns with more than one value.

    Each column is balanced by itself: their combinations are mostly too rare to be shared out.
    """
    totals, strata = [len(groups)], []
    for column in columns:
        counts = Counter(column)
        if len(counts) > 1:
            numbers = {value: number for number, value in enumerate(sorted(counts), len(totals))}
            totals += [counts[value] for value in numbers]
            strata.append([numbers[value] for value in column])
    sizes, shapes = Counter(groups), {}
    held: defaultdict[str, list[int]] = defaultdict(list)
    shape_of_row = functools.cache(_shape)  # Often most groups are single rows, which have few shapes.
    for group, own in zip(groups, zip([0] * len(groups), *strata, strict=True), strict=True):
        if sizes[group] == 1:
            shapes[group] = shape_of_row(own)
        else:
            held[group] += own
    return shapes | {group: _shape(own) for group, own in held.items()}, totals, len(strata)


def _shape(strata: Iterable[int]) -> Shape:
    return tuple(sorted(Counter(strata).items()))


def _targets(
    shapes: Mapping[str, Shape], ratios: Sequence[int], pinned: Mapping[str, int], barred: Collection[str]
) -> list[int]:
    """The shares that can be reached. The holdout gets its own first, and train and val share the rest."""
    unit, fixed, total, eligible = sum(ratios) * (ratios[TRAIN] + ratios[VAL]), [0, 0, 0], 0, 0
    for group, shape in shapes.items():
        size = shape[0][1] * unit
        total += size
        if group in pinned:
            fixed[pinned[group]] += size
        elif group not in barred:
            eligible += size
    holdout = min(max(total * ratios[HOLDOUT] // sum(ratios), fixed[HOLDOUT]), fixed[HOLDOUT] + eligible)
    rest = total - holdout
    train = min(max(rest * ratios[TRAIN] // (ratios[TRAIN] + ratios[VAL]), fixed[TRAIN]), rest - fixed[VAL])
    return [train, rest - train, holdout]


class _Assignment:
    """The groups on each side, and how far each stratum there is from its target.

    The better of two assignments has fewer empty sides, then less error, then more groups in the holdout.
    The error is the number of misplaced rows, summed over strata. A row misplaced by size outweighs one
    misplaced in every column.
    """

    def __init__(self, totals: Sequence[int], targets: Sequence[int], size_weight: int) -> None:
        self._row = sum(targets)  # one row, in the units of `_excess`
        self._excess = [[-total * target for total in totals] for target in targets]
        self._weights = [size_weight] + [1] * (len(totals) - 1)
        self._groups = [0, 0, 0]
        self.placed: list[defaultdict[_Kind, list[str]]] = [defaultdict(list) for _ in SIDES]

    def count(self, shape: Shape, side: int, sign: int) -> None:
        excess, step = self._excess[side], sign * self._row
        for stratum, rows in shape:
            excess[stratum] += rows * step
        self._groups[side] += sign

    def place(self, group: str, kind: _Kind, urgency: Sequence[int]) -> None:
        """Put a group where its strata are most lacking: the least squared error, weighted by `urgency`."""
        shape, barred = kind
        train, val, holdout = self._excess
        surplus = [0, 0, 0]
        for stratum, rows in shape:
            weight = rows * urgency[stratum]
            surplus[TRAIN] += weight * train[stratum]
            surplus[VAL] += weight * val[stratum]
            surplus[HOLDOUT] += weight * holdout[stratum]
        side = surplus.index(min(surplus[:HOLDOUT] if barred else surplus))
        self.count(shape, side, 1)
        self.placed[side][kind].append(group)

    def try_moves(self) -> bool:
        improved = False
        for source, sink in itertools.permutations(SIDES, 2):
            for kind in self._movable(source, sink):
                while kind in self.placed[source] and self._gains(kind[0], 1, source, sink):
                    self._move(kind, source, sink)
                    improved = True
        return improved

    def try_swaps(self) -> bool:
        improved = False
        for one, other in itertools.combinations(SIDES, 2):
            offers = self._movable(one, other)[:_SWAP_KINDS], self._movable(other, one)[:_SWAP_KINDS]
            for given, taken in itertools.product(*offers):
                net = _difference(given[0], taken[0])
                while (
                    given in self.placed[one]
                    and taken in self.placed[other]
                    and self._gains(net, 0, one, other)
                ):
                    self._move(given, one, other)
                    self._move(taken, other, one)
                    improved = True
        return improved

    def try_exchange(self) -> None:
        """Let val and the holdout trade all they can, if the holdout gains groups at no cost."""
        given, taken = (
            [kind for kind in self._movable(source, sink) for _ in self.placed[source][kind]]
            for source, sink in ((VAL, HOLDOUT), (HOLDOUT, VAL))
        )
        net = _difference(*(itertools.chain(*(shape for shape, _ in kinds)) for kinds in (given, taken)))
        if self._gains(net, len(given) - len(taken), VAL, HOLDOUT):
            for kind in given:
                self._move(kind, VAL, HOLDOUT)
            for kind in taken:
                self._move(kind, HOLDOUT, VAL)

    def _movable(self, source: int, sink: int) -> list[_Kind]:
        return sorted(kind for kind in self.placed[source] if not (kind[1] and sink == HOLDOUT))

    def _gains(self, shape: Shape, groups: int, source: int, sink: int) -> bool:
        """Whether it is better with `shape`, which is `groups` groups net, taken from one side to another."""
        had, has = self._groups[source], self._groups[sink]
        if emptied := (had == groups) + (has == -groups) - (had == 0) - (has == 0):
            return emptied < 0
        error, left, right = 0, self._excess[source], self._excess[sink]
        for stratum, rows in shape:
            step, here, there = rows * self._row, left[stratum], right[stratum]
            error += self._weights[stratum] * (abs(here - step) - abs(here) + abs(there + step) - abs(there))
        return error < 0 or (error == 0 and sink == HOLDOUT and groups > 0)

    def _move(self, kind: _Kind, source: int, sink: int) -> None:
        self.placed[sink][kind].append(self.placed[source][kind].pop())
        if not self.placed[source][kind]:
            del self.placed[source][kind]
        self.count(kind[0], source, -1)
        self.count(kind[0], sink, 1)


def _difference(given: Iterable[tuple[int, int]], taken: Iterable[tuple[int, int]]) -> Shape:
    net: dict[int, int] = {}
    for sign, pairs in ((1, given), (-1, taken)):
        for stratum, rows in pairs:
            net[stratum] = net.get(stratum, 0) + sign * rows
    return tuple(net.items())
