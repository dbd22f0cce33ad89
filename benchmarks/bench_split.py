"""The split against scikit-learn's StratifiedGroupKFold, on simulated sessions."""

import random
import warnings
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from benchmarks.bench_dedupe import ordinary_rows, real_queries
from benchmarks.harness import Figure, cpu_seconds
from benchmarks.split_truth import quality, simulate
from databuild.example import Example
from databuild.hygiene.balance import assign
from databuild.hygiene.split import MIN_HOLDOUT_GROUPS, split

CASES, ROWS, GROUPS = 200, 100_000, 20_000
ROUNDS = 5


def run(data: Path) -> list[Figure]:
    cases = [simulate(seed) for seed in range(CASES)]
    ours = [quality(*case, _whole_split(_rows(*case))) for case in cases]
    peer = [quality(*case, _k_fold(*case)) for case in cases]
    leaks, peer_leaks = (sum(each.leaked_rows for each in results) for results in (ours, peer))
    size, peer_size = (fmean(each.size_error for each in results) for results in (ours, peer))
    strata, peer_strata = (fmean(each.category_error for each in results) for results in (ours, peer))
    few, peer_few = (
        fmean(q.holdout_groups < MIN_HOLDOUT_GROUPS for q in results) for results in (ours, peer)
    )
    return [
        Figure(
            f"{CASES} datasets: rows sharing a session across splits",
            str(leaks),
            str(peer_leaks),
            "0",
            not leaks,
        ),
        Figure("mean size error, points", f"{size:.2f}", f"{peer_size:.2f}", "<= 2.5", size <= 2.5),
        Figure(
            "mean category error, points",
            f"{strata:.2f}",
            f"{peer_strata:.2f}",
            "<= peer",
            strata <= peer_strata,
        ),
        Figure("holdouts too small for a verdict", f"{few:.1%}", f"{peer_few:.1%}", "", None),
        *_speed(data),
    ]


def _speed(data: Path) -> list[Figure]:
    session, category = simulate(0, ROWS, GROUPS)
    names, labels, rows = list(map(str, session)), list(map(str, category)), _rows(session, category)
    # These have no sessions, since their near-duplicates would join random sessions into one giant group.
    texts = ordinary_rows(real_queries(data))
    queries = [replace(row, task_input=text, session="") for row, text in zip(rows, texts, strict=True)]
    works = (
        lambda: _k_fold(session, category),
        lambda: assign(names, [labels]),
        lambda: split(rows),
        lambda: split(queries),
    )
    # Taking turns, so that a busy spell of the machine falls on each of them.
    rounds = [[cpu_seconds(work)[0] for work in works] for _ in range(ROUNDS)]
    peer, dealing, whole, real = map(median, zip(*rounds, strict=True))
    return [
        Figure(
            f"{ROWS:,} rows in {GROUPS:,} groups: assigning groups to splits, CPU time",
            f"{dealing:.2f} s ({peer / dealing:.1f}x)",
            f"StratifiedGroupKFold {peer:.2f} s",
            ">= 10x",
            peer / dealing >= 10,
        ),
        Figure(
            "the same, with the exact search for near-duplicates that the peer doesn't do",
            f"{whole:.1f} s ({peer / whole:.2f}x)",
            f"StratifiedGroupKFold {peer:.2f} s",
            ">= 1x",
            peer / whole >= 1,
        ),
        Figure(
            "the same, with real queries for tasks in place of random letters, and no sessions",
            f"{real:.1f} s ({peer / real:.2f}x)",
            f"StratifiedGroupKFold {peer:.2f} s",
            ">= 1x",
            peer / real >= 1,
        ),
    ]


def _rows(session: np.ndarray, category: np.ndarray) -> list[Example]:
    """Tasks are random, so that sessions are all that joins rows."""
    chance = random.Random(0)
    return [
        Example(str(at), chance.randbytes(24).hex(), session=str(name), category=str(label))
        for at, (name, label) in enumerate(zip(session, category, strict=True))
    ]


def _whole_split(rows: list[Example]) -> np.ndarray:
    sides = {row.id: side for side, own in enumerate(split(rows).splits.values()) for row in own}
    return np.array([sides[row.id] for row in rows])


def _k_fold(session: np.ndarray, category: np.ndarray) -> np.ndarray:
    """Four folds: two for train, one for val and one for the holdout."""
    sides = np.zeros(len(session), int)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # it warns of every rare category
        folds = list(StratifiedGroupKFold(4).split(session, category, session))
    for side, (_, rows) in zip((0, 0, 1, 2), folds, strict=True):
        sides[rows] = side
    return sides
