"""Splitting rows into train, val and holdout: whole groups, stratified, the same on every machine."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from databuild.errors import DatabuildError, Refused, UsageError
from databuild.example import SPLITS, Example, SplitName, cell_text
from databuild.hygiene.balance import HOLDOUT, SIDES, assign
from databuild.hygiene.groups import ALIKE, PARAPHRASES, PASTE, Group, check_columns, find_groups
from databuild.text import count

MIN_HOLDOUT_GROUPS = 5
"""The smallest p of a sign-flip test over k groups is 2^-k, which first falls under 0.05 at 5."""
_TOLERATED_POINTS = 10


@dataclass(frozen=True)
class SplitResult:
    """Each split is sorted by row id."""

    train: tuple[Example, ...]
    val: tuple[Example, ...]
    holdout: tuple[Example, ...]
    groups: Mapping[str, str]
    """The id of each row's group, by row id."""
    warnings: tuple[str, ...] = ()

    @property
    def splits(self) -> dict[SplitName, tuple[Example, ...]]:
        return {"train": self.train, "val": self.val, "holdout": self.holdout}

    @property
    def holdout_groups(self) -> int:
        return len({self.groups[row.id] for row in self.holdout})


def split(
    rows: Iterable[Example],
    *,
    group_by: Sequence[str] = ("session",),
    stratify: Sequence[str] = ("category", "difficulty", "source"),
    ratios: Sequence[int] = (50, 25, 25),
    seed: int = 0,
    pinned: Mapping[str, SplitName] | None = None,
    barred: Collection[str] = (),
    paraphrases: Iterable[Sequence[str]] = (),
) -> SplitResult:
    """Split `rows`, or raise `Refused` with the cause. Their order does not matter.

    `pinned` gives the side that a row had before, which its group keeps. No group with a `barred` row goes
    to the holdout, pinned there or not. Each set of row ids in `paraphrases` is kept in one group.
    Ids that are not among `rows` are ignored.
    """
    ordered = sorted(rows, key=lambda row: row.id)
    _check_input(ordered, stratify, ratios)
    sets = list(paraphrases)
    groups = find_groups(ordered, group_by, sets)
    _check_enough(groups, len(ordered), ratios)
    group_of = {row.id: group.id for group in groups for row in group.rows}
    closed = {group_of[row] for row in barred if row in group_of}
    pins, warnings = _pins(groups, pinned, closed) if pinned else ({}, [])

    row_groups = [group_of[row.id] for row in ordered]
    sides = assign(
        row_groups,
        [[cell_text(row.column(name)) for row in ordered] for name in sorted(set(stratify))],
        ratios=ratios,
        seed=seed,
        pinned=pins,
        barred=closed,
        # Paraphrases gather each label into a few groups. Any other split must stay as it was released.
        small_strata_first=bool(sets),
    )
    _check_none_empty(sides, pins, closed)
    members: list[list[Example]] = [[] for _ in SIDES]
    for row, group in zip(ordered, row_groups, strict=True):
        members[sides[group]].append(row)
    train, val, holdout = map(tuple, members)
    sizes = [len(train), len(val), len(holdout)]
    warnings += _uneven(sizes, ratios, groups, constrained=bool(pins or closed))
    if (held := Counter(sides.values())[HOLDOUT]) < MIN_HOLDOUT_GROUPS:
        warnings.append(
            f"The holdout has {count(held, 'group')}, and no verdict is possible with fewer than "
            f"{MIN_HOLDOUT_GROUPS}. Add rows from more sessions, or give it a larger share with --ratios."
        )
    return SplitResult(train, val, holdout, group_of, tuple(warnings))


def _check_input(rows: Sequence[Example], stratify: Sequence[str], ratios: Sequence[int]) -> None:
    if len(ratios) != len(SPLITS) or not all(isinstance(ratio, int) and ratio > 0 for ratio in ratios):
        raise UsageError(
            f"--ratios is {_slashed(ratios)}. Give three whole numbers above 0, for train, val and holdout, "
            "such as 50/25/25."
        )
    check_columns(rows, stratify, "--stratify")
    for row_id, times in Counter(row.id for row in rows).most_common(1):
        if times > 1:
            raise DatabuildError(f"{times} rows have the id {row_id!r}. Keep one, or give each its own id.")


def _check_enough(groups: Sequence[Group], rows: int, ratios: Sequence[int]) -> None:
    for_verdict = -(-MIN_HOLDOUT_GROUPS * sum(ratios) // ratios[HOLDOUT])
    needed = f"at least {len(SPLITS)} are needed, one for each split, and about {for_verdict} for a verdict"
    if rows < len(SPLITS):
        raise Refused(f"Too few rows to split: there {_are(rows, 'row')}, and {needed}. Add more rows.")
    largest = max(groups, key=lambda group: len(group.rows))
    if len(groups) < len(SPLITS):
        raise Refused(
            f"Too few groups to split: the {rows:,} rows form {count(len(groups), 'group')}, and {needed}. "
            + _blame(largest, rows)
        )
    # Past this size, the other two splits can't reach even half of their shares.
    if 2 * (rows - len(largest.rows)) * sum(ratios) < rows * (sum(ratios) - max(ratios)):
        raise Refused(
            f"One giant group leaves too little for a {_slashed(ratios)} split. {_blame(largest, rows)}"
        )


def _blame(group: Group, rows: int) -> str:
    if group.reasons[:1] == (PARAPHRASES,):
        remedy = (
            "Add other requests. If these are different requests, take any shared instruction out of the "
            "tasks, or raise group_threshold under [semantic] in databuild.toml."
        )
    elif PASTE in group.reasons or ALIKE in group.reasons:
        remedy = (
            "If the tasks share an instruction, take it out of them and set it as the target's template in "
            "databuild.toml. Otherwise add unrelated rows."
        )
    else:
        remedy = "Add rows from other sessions, or name a finer column in --group-by."
    return (
        f"The largest group holds {len(group.rows):,} of the {rows:,} rows, tied by "
        f"{' and by '.join(group.reasons)}. {remedy}"
    )


def _pins(
    groups: Sequence[Group], pinned: Mapping[str, SplitName], closed: set[str]
) -> tuple[dict[str, int], list[str]]:
    pins, merged, evicted = {}, 0, 0
    for group in groups:
        sides = {SPLITS.index(pinned[row.id]) for row in group.rows if row.id in pinned}
        if sides == {HOLDOUT} and group.id in closed:
            evicted += 1
        elif sides:
            # Train before val before holdout: a row may move to a side that is seen more, never less.
            pins[group.id] = min(sides)
            merged += len(sides) > 1
    warnings = []
    if merged:
        warnings.append(
            f"Rows that were in different splits are now related, in {count(merged, 'group')}. Each such "
            "group went to train if any of it was there, and otherwise to val."
        )
    if evicted:
        warnings.append(
            f"{count(evicted, 'group')} left the holdout for train or val, for holding a row that may not "
            "be in a holdout."
        )
    return pins, warnings


def _check_none_empty(sides: Mapping[str, int], pins: Mapping[str, int], closed: set[str]) -> None:
    empty = [side for side in SIDES if side not in sides.values()]
    if not empty:
        return
    unpinned = len(closed - pins.keys())
    causes = [f"{count(len(pins), 'group')} must stay on the same side as before"] if pins else []
    if unpinned and HOLDOUT in empty:
        causes.append(
            f"{count(unpinned, 'group')} may not enter a holdout (seen by a run, in an opened holdout, or "
            "synthetic under --real-holdout)"
        )
    wanted = len(empty) + (MIN_HOLDOUT_GROUPS - 1) * (HOLDOUT in empty)
    raise Refused(
        f"No group is left for {' or '.join(SPLITS[side] for side in empty)}: {', and '.join(causes)}. "
        f"Add rows in at least {count(len(empty), 'new group')}"
        + (f", or {wanted} for a verdict." if HOLDOUT in empty else ".")
    )


def _uneven(
    sizes: Sequence[int], ratios: Sequence[int], groups: Sequence[Group], constrained: bool
) -> list[str]:
    rows, parts = sum(sizes), sum(ratios)
    worst = max(abs(size * parts - ratio * rows) for size, ratio in zip(sizes, ratios, strict=True))
    if 100 * worst <= _TOLERATED_POINTS * rows * parts or worst < parts:  # less than a row can't be helped
        return []
    largest = max(groups, key=lambda group: len(group.rows))
    cause = (
        "Groups keep their side, and some may not enter a holdout. New rows will even it out."
        if constrained or not largest.reasons
        else _blame(largest, rows)
    )
    return [f"The splits have {_slashed(sizes)} rows, far from the ratios {_slashed(ratios)}. {cause}"]


def _are(number: int, noun: str) -> str:
    return f"{'is' if number == 1 else 'are'} {count(number, noun)}"


def _slashed(numbers: Iterable[object]) -> str:
    return "/".join(map(str, numbers))
