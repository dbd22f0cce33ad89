"""Gathering what an audit needs from a version, or from anyone's folder of splits."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

from databuild.audit.findings import Audit
from databuild.audit.paraphrases import Paraphrases
from databuild.audit.splits import audit
from databuild.embeddings.embedder import Embedder
from databuild.errors import DatabuildError
from databuild.example import SPLITS, Example, SplitName
from databuild.hygiene.semantic.neighbours import neighbours
from databuild.hygiene.semantic.paraphrases import paraphrase_sets
from databuild.hygiene.similarity import THRESHOLD
from databuild.privacy import Anonymizer
from databuild.progress import SILENT, Reporter
from databuild.sources.golden.read import read_golden
from databuild.store import Version, load_version
from databuild.store.ledger import record as ledger
from databuild.store.records.version import MANIFEST
from databuild.store.scans import scanning_once
from databuild.store.versions.paraphrases import paraphrase_basis
from databuild.workspace import is_dataset_folder


def audit_version(
    version: Version,
    anonymizer: Anonymizer,
    *,
    group_by: Sequence[str] = (),
    threshold: float = THRESHOLD,
    reporter: Reporter = SILENT,
    embedder: Embedder | None = None,
) -> Audit:
    """Audit a version under its own grouping, and `group_by` besides. This is no use of its holdout.

    Without an `embedder`, paraphrases are checked only if the manifest records them.
    """
    splits = {split: version.rows(split) for split in SPLITS}
    recorded = version.manifest.get("paraphrases")
    paraphrases = Paraphrases(recorded["sets"]) if recorded else None
    if embedder:
        paraphrases = _find_paraphrases(splits, embedder, recorded, in_dataset=True)
    with scanning_once(version.dataset.workspace, anonymizer, save=False) as scanner:
        return audit(
            splits,
            paraphrases=paraphrases,
            group_by=(*version.group_by, *group_by),
            threshold=threshold,
            scorer=version.dataset.scorer,
            uses=[use.describe() for use in ledger.earlier_uses(version)],
            anonymizer=scanner,
            reporter=reporter,
        )


def audit_folder(
    path: Path,
    anonymizer: Anonymizer,
    *,
    mapping: Mapping[str, str] | None = None,
    group_by: Sequence[str] = (),
    threshold: float = THRESHOLD,
    reporter: Reporter = SILENT,
    embedder: Embedder | None = None,
) -> Audit:
    """Audit a folder of splits, or one file with a mapped `split` column. Rows are named by file and line."""
    golden = read_golden(path, mapping)
    for note in golden.notes:
        reporter.note(note)
    splits = golden.splits
    if len(splits) < 2:
        raise DatabuildError(
            f"{path} has rows for fewer than two splits. Give a folder with files named for train, val and "
            "test or holdout, or name the column that holds each row's split with --map split=COLUMN."
        )
    if unplaced := [row for row in golden.rows if "split" not in row.provenance]:
        reporter.warn(f"Rows with no split were not audited: {len(unplaced):,}, from {unplaced[0].id}.")
    return audit(
        splits,
        group_by=group_by,
        threshold=threshold,
        is_version=False,
        paraphrases=_find_paraphrases(splits, embedder, None, in_dataset=False) if embedder else None,
        anonymizer=anonymizer,
        reporter=reporter,
    )


def _find_paraphrases(
    splits: Mapping[SplitName, Sequence[Example]],
    embedder: Embedder,
    recorded: Mapping[str, Any] | None,
    in_dataset: bool,
) -> Paraphrases:
    rows = [row for own in splits.values() for row in own]
    vectors = embedder.of_rows(rows, in_dataset=in_dataset)
    if recorded and paraphrase_basis(rows, embedder).items() <= recorded.items():
        sets = recorded["sets"]
    else:
        sets = paraphrase_sets(rows, vectors, embedder.threshold, embedder.group_threshold)
    sides = [split for split, own in splits.items() for _ in own]
    by_side = {split: vectors[[side == split for side in sides]] for split in SPLITS}
    close = []
    for early, late in combinations(SPLITS, 2):
        found = neighbours(by_side[late], by_side[early], embedder.threshold, most=1)
        pairs = zip(found.left.tolist(), found.right.tolist(), strict=True)
        close += [(splits[late][one].id, splits[early][other].id) for one, other in pairs]
    return Paraphrases(sets, close)


def version_at(path: Path) -> Version | None:
    """The version that `path` means, if it is datasets/NAME or datasets/NAME/vN in any working folder.

    Read as plain files, a version would skip its hash check and its ledger.
    """
    folder = path.resolve()
    if (folder / MANIFEST).is_file() and is_dataset_folder(folder.parent):
        return load_version(f"{folder.parent.name}@{folder.name}", folder.parents[2])
    return load_version(folder.name, folder.parents[1]) if is_dataset_folder(folder) else None
