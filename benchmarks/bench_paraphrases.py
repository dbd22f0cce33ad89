"""`--semantic` with the default model: errors on labelled pairs, false promotions, labels and scale.

Embeddings are cached in the working folder. The pairs are read from `pairs/` under the data folder:
`mqp.csv` (Curai's Medical Question Pairs) and `lcqmc_dev.tsv` (LCQMC).
"""

import csv
import itertools
import json
import tracemalloc
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import wordings
from benchmarks.harness import Figure, cpu_seconds
from databuild.embeddings.embedder import Embedder
from databuild.errors import Refused
from databuild.example import Example
from databuild.hygiene.semantic.neighbours import close_pairs
from databuild.hygiene.semantic.paraphrases import clusters, paraphrase_sets
from databuild.hygiene.split import split
from databuild.workspace import Workspace

SEEDS, TRIALS, CANDIDATES, ALPHA = 20, 50, 5, 0.04


def run(data: Path) -> list[Figure]:
    embedder = Embedder(Workspace.at())
    return [
        *promotions(embedder),
        *pair_errors(data, embedder),
        *labels(data, embedder),
        *scale(data, embedder),
    ]


def promotions(embedder: Embedder) -> Iterator[Figure]:
    for name in ("SUPPORT", "CHINESE", "CODING", "EVERYDAY"):
        rows = [
            Example(f"{number}-{at}", text, str(number))
            for number, own in enumerate(getattr(wordings, name))
            for at, text in enumerate(own)
        ]
        sets = _sets(rows, embedder)
        rate, groups = _false_promotions(rows, sets), len(rows) - sum(len(own) - 1 for own in sets)
        yield Figure(
            f"ten questions in twelve wordings ({name.lower()}): false promotions",
            f"{rate:.1%}, {groups} groups",
            f"without --semantic {_false_promotions(rows, []):.1%}",
            "<= 5%",
            rate <= 0.05,
        )


def pair_errors(data: Path, embedder: Embedder) -> Iterator[Figure]:
    for name, delimiter, first in (("mqp.csv", ",", 400), ("lcqmc_dev.tsv", "\t", 600)):
        if not (path := data / "pairs" / name).is_file():
            yield Figure(f"{name}: errors on labelled pairs", f"not measured: no pairs/{name}", "", "", None)
            continue
        with path.open(encoding="utf-8", newline="") as file:
            pairs = [record[-3:] for record in itertools.islice(csv.reader(file, delimiter=delimiter), first)]
        vectors = embedder.of_texts([text for pair in pairs for text in pair[:2]])
        scores, same = (
            (vectors[::2] * vectors[1::2]).sum(axis=1),
            np.array([pair[2] == "1" for pair in pairs]),
        )
        for threshold in (embedder.group_threshold, embedder.threshold):
            errors = f"{(scores[same] < threshold).mean():.0%}; {(scores[~same] >= threshold).mean():.0%}"
            yield Figure(f"{name} at {threshold}: paraphrases missed; others joined", errors, "", "", None)


def labels(data: Path, embedder: Embedder) -> Iterator[Figure]:
    for name, pairs in _intents(data).items():
        rows = [Example(str(at), text, label, category=label) for at, (text, label) in enumerate(pairs)]
        result, wanted = split(rows, paraphrases=_sets(rows, embedder)), len({label for _, label in pairs})
        held = [Counter(row.category for row in own) for own in result.splits.values()]
        fewest, scarcest = min(map(len, held)), min(min(own.values()) for own in held)
        sizes = "/".join(str(len(own)) for own in result.splits.values())
        yield Figure(
            f"{name}: labels in the split that has fewest",
            f"{fewest} of {wanted}, with {scarcest} rows or more "
            f"({sizes} rows, {len(set(result.groups.values())):,} groups)",
            "",
            "all",
            fewest == wanted,
        )


def scale(data: Path, embedder: Embedder) -> Iterator[Figure]:
    """BANKING77's vectors, copied under random rotations, so that neighbourhoods keep their real shape."""
    real = embedder.of_texts([text for text, _ in _intents(data)["BANKING77"]])
    chance = np.random.default_rng(0)
    turns = (np.linalg.qr(chance.normal(size=(real.shape[1],) * 2))[0].astype(np.float32) for _ in range(8))
    vectors = np.concatenate([real @ turn for turn in turns])
    for size in (25_000, 100_000):
        part = vectors[:size]
        seconds, _ = cpu_seconds(lambda: clusters(part, embedder.threshold, embedder.group_threshold))  # noqa: B023
        tracemalloc.start()
        pairs = close_pairs(part, embedder.group_threshold)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        found, sample = (
            set(zip(pairs.left.tolist(), pairs.right.tolist(), strict=True)),
            range(0, size, size // 500),
        )
        exact, scores = cpu_seconds(lambda: part[sample] @ part.T)  # noqa: B023
        scores[range(len(sample)), sample] = -1
        nearest = [
            (min(at, other), max(at, other)) in found
            for at, other, score in zip(sample, scores.argmax(axis=1), scores.max(axis=1), strict=True)
            if score >= embedder.group_threshold
        ]
        yield Figure(
            f"grouping {size:,} vectors: CPU time; the search's memory; nearest neighbours found",
            f"{seconds:.1f} s; {peak / 1e6:.0f} MB; {np.mean(nearest):.1%}",
            f"all dot products, from 500 rows: {exact * size / len(sample):.0f} s",
            "",
            None,
        )


def _sets(rows: list[Example], embedder: Embedder) -> list[list[str]]:
    vectors = embedder.of_rows(rows, in_dataset=False)
    return paraphrase_sets(rows, vectors, embedder.threshold, embedder.group_threshold)


def _false_promotions(rows: list[Example], sets: list[list[str]]) -> float:
    """Every prompt passes each question by a coin's toss. The best on val gets a sign-flip test."""
    chance, promoted = np.random.default_rng(0), 0
    for seed in range(SEEDS):
        try:
            result = split(rows, seed=seed, paraphrases=sets)
        except Refused:
            continue
        groups = defaultdict(list)
        for row in result.holdout:
            groups[result.groups[row.id]].append(int(row.expected_behavior))
        val = [int(row.expected_behavior) for row in result.val]
        signs = chance.choice([-1, 1], (2000, len(groups)))
        for _ in range(TRIALS):
            gains = chance.integers(2, size=(CANDIDATES, 10)) - chance.integers(2, size=10)
            best = gains[gains[:, val].sum(axis=1).argmax()]
            means = np.array([best[own].mean() for own in groups.values()])
            promoted += best[val].sum() > 0 and (signs @ means >= means.sum() - 1e-9).mean() <= ALPHA
    return promoted / (SEEDS * TRIALS)


def _intents(data: Path) -> dict[str, list[tuple[str, str]]]:
    banking = []
    for part in ("train", "test"):
        with (data / "queries" / f"banking77_{part}.csv").open(encoding="utf-8", newline="") as file:
            banking += [(record["text"], record["category"]) for record in csv.DictReader(file)]
    clinc = json.loads((data / "queries" / "clinc150_data_full.json").read_bytes())
    return {"BANKING77": banking, "CLINC150": [*clinc["train"], *clinc["val"], *clinc["test"]]}
