"""Splitting the pool and freezing the result as the next version."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from databuild.embeddings.cache import NotCached
from databuild.errors import Refused, UsageError
from databuild.example import CONTROL, CORRECTION, PROVENANCE_KEY, SYNTHETIC, Example, SplitName
from databuild.files import fingerprint
from databuild.hygiene.labels import has_only_labels
from databuild.hygiene.split import split
from databuild.privacy import Anonymizer, ScanFailed
from databuild.progress import SILENT, Reporter
from databuild.store.dataset import LEDGER, Dataset, Version, list_datasets
from databuild.store.ledger.exposure import Sighting, exposure, seen_rows, sightings
from databuild.store.pages import withdraw_pages
from databuild.store.records.version import freezable
from databuild.store.rows import row_lines
from databuild.store.scans import Scanner, scanning_once
from databuild.store.versions import manifest
from databuild.store.versions.options import SplitOptions
from databuild.store.versions.parent import Parent, find_parent, given_side, next_number, pins, train_or_val
from databuild.text import count

# Named by a string so that a plain split doesn't wait for the settings' library to load.
_SEMANTIC = "databuild.store.versions.paraphrases"


@dataclass(frozen=True)
class Frozen:
    """The version that a split gave, and how it differs from the one before."""

    version: Version
    created: bool
    """False when nothing had changed, and `version` is the one from before."""
    waiting: int
    """Rows of the pool that were left out for want of an expected answer."""
    rejected: int
    moved: Mapping[tuple[SplitName, SplitName], int]
    """Rows that changed sides since the version before, by old and new side."""
    warnings: tuple[str, ...]


def freeze(
    dataset: Dataset,
    *,
    anonymizer: Anonymizer | None = None,
    reporter: Reporter = SILENT,
    ask: Callable[[str], bool] = lambda _question: False,
    **changes: Any,
) -> Frozen:
    """Make the next version, unless it would equal the last. Raises `Refused`, and then writes nothing.

    `changes` are fields of `SplitOptions`. The others stay as in the last version. With `semantic`, `ask`
    is called before a model is downloaded, or history is sent to a server.
    """
    if dataset.number:
        raise UsageError(f"A version never changes. Leave out @v{dataset.number} to make the next one.")
    anonymizer = anonymizer or Anonymizer.for_workspace(dataset.workspace)
    while True:
        try:
            with dataset.workspace.lock():
                return _freeze(dataset, changes, anonymizer, reporter, ask)
        except NotCached as missing:
            missing.fill()


def _freeze(
    dataset: Dataset,
    changes: Mapping[str, Any],
    anonymizer: Anonymizer,
    reporter: Reporter,
    ask: Callable[[str], bool],
) -> Frozen:
    parent = find_parent(dataset)
    options = SplitOptions.from_dict({**(parent.options.to_dict() if parent else {}), **changes})
    with scanning_once(dataset.workspace, anonymizer, save=False) as scanner:
        pool, secrets = _without_secrets(dataset.pool(), scanner, reporter)
    rows, seen = freezable(pool), sightings(dataset.workspace)
    exposed = set(exposure(dataset, rows, options.group_by, seen))
    synthetic = {row.id for row in rows if options.real_holdout and row.source == SYNTHETIC}
    before = parent.sides if parent and parent.options == options else {}
    implied = _implied_strata(rows, options, dataset.scorer)
    paraphrases: dict[str, Any] = {}
    if options.semantic:
        semantic = import_module(_SEMANTIC)
        embedder = semantic.Embedder(dataset.workspace, ask, reporter)
        earlier = parent.version.manifest.get("paraphrases") if parent and parent.version else None
        exposed |= semantic.paraphrases_of_seen(rows, seen_rows(seen), exposed, before, embedder)
        paraphrases = semantic.paraphrase_record(rows, embedder, earlier)
    try:
        result = split(
            rows,
            group_by=options.group_by,
            stratify=(*options.stratify, *implied),
            ratios=options.ratios,
            seed=options.seed,
            pinned=pins(rows, before),
            barred=exposed | synthetic | train_or_val(rows),
            paraphrases=paraphrases.get("sets", ()),
        )
    except Refused as refusal:
        raise Refused(f"{refusal}{_left_out(pool, rows)}") from None

    lines = row_lines(pool)
    files = manifest.row_files(result.splits, result.groups, lines)
    facts = manifest.describe(result.splits, result.groups, pool, lines)
    sides = {row.id: side for side, members in result.splits.items() for row in members}
    warnings = [*secrets, *_warnings(dataset, rows, sides, parent, options), *result.warnings]
    created = not (parent and parent.options == options and parent.version and parent.version.holds(files))
    number = parent.number if parent and not created else next_number(dataset)
    new_files = {}
    if created:
        inputs = _inputs(dataset, number, options, parent, seen)
        inputs |= {"also_stratified": implied} if implied else {}
        inputs |= {"merged": list(parent.merged)} if parent and parent.merged else {}
        facts |= {"paraphrases": paraphrases} if paraphrases else {}
        new_files = manifest.sealed(files, inputs | facts, str(options))
        withdraw_pages(dataset.workspace)
    dataset.save(
        pool=pool if secrets else None,
        files={f"v{number}/{name}": content for name, content in new_files.items()},
    )
    was = parent.sides if parent else {}
    moved = Counter((was[row_id], side) for row_id, side in sides.items() if was.get(row_id, side) != side)
    left = facts["pool"]
    return Frozen(dataset.version(number), created, left["waiting"], left["rejected"], moved, tuple(warnings))


def _implied_strata(rows: Sequence[Example], options: SplitOptions, scorer: str) -> list[str]:
    """What is balanced beside the columns that the options name.

    These are not options themselves, since a change of options would deal an existing dataset anew.
    """
    implied = []
    if options.stratify and any(row.provenance.get("case") in (CORRECTION, CONTROL) for row in rows):
        implied.append(f"{PROVENANCE_KEY}case")
    if "category" in options.stratify and has_only_labels(rows, scorer):
        implied.append("expected_behavior")
    return [name for name in implied if name not in options.stratify]


def _without_secrets(
    pool: Sequence[Example], scanner: Scanner, reporter: Reporter
) -> tuple[list[Example], list[str]]:
    """A secret may have been typed into the pool, or be known only to newer rules. Frozen, it would stay."""
    wanted = {row.id for row in freezable(pool)}
    cleaned, changed, found = [], [], Counter[str]()
    for done, row in enumerate(pool):
        reporter.progress("Scanning for secrets", done, len(pool))
        try:
            clean, findings = scanner.clean_row(row, secrets_only=True) if row.id in wanted else (row, None)
        except ScanFailed as error:
            raise Refused(f"Row {row.id} can't be frozen. {error} Run: databuild forget {row.id}") from None
        cleaned.append(clean)
        if findings:
            changed.append(row.id)
            found += findings
    if not changed:
        return cleaned, []
    return cleaned, [
        f"Replaced {count(found.total(), 'secret')} ({', '.join(sorted(found))}) in the pool, "
        f"in {count(len(changed), 'row')} such as {', '.join(changed[:3])}. Earlier versions and git history "
        "may hold a copy: revoke them, and see databuild forget --help."
    ]


def _left_out(pool: Sequence[Example], rows: Sequence[Example]) -> str:
    rejected = sum(row.review == "rejected" for row in pool)
    waiting = len(pool) - len(rows) - rejected
    if not waiting and not rejected:
        return ""
    return (
        f" Left out: {count(waiting, 'row')} with no expected answer and {rejected:,} rejected. "
        "databuild review changes either."
    )


def _warnings(
    dataset: Dataset,
    rows: Sequence[Example],
    sides: Mapping[str, SplitName],
    parent: Parent | None,
    options: SplitOptions,
) -> list[str]:
    warnings = []
    if not any(row.labelled for row in rows):
        warnings.append(
            "No row has an expected answer, so nothing can be scored on this version. Label the rows with "
            "databuild review, or import again with a model, then split again."
        )
    if parent and parent.options != options:
        warnings.append(f"The options differ from those of v{parent.number}, so the groups were dealt anew.")
    loose = train_or_val(rows)
    if lent := sum(sides[row_id] == "val" for row_id in loose):
        warnings.append(
            f"The files gave no val split, so it takes {count(lent, 'row')} of their train split."
        )
    strict = (row for row in rows if row.id not in loose)
    if displaced := [row.id for row in strict if given_side(row) not in (None, sides[row.id])]:
        warnings.append(
            f"{count(len(displaced), 'row')} could not keep the split that the files gave, such as "
            f"{', '.join(displaced[:3])}: each is related to a row of another split, or is no longer fit "
            "for a holdout."
        )
    for other in list_datasets(dataset.workspace):
        warnings += [
            f"{other.folder / LEDGER}, line {line}, is cut short. What is left of it still counts, but it "
            "may have told of more. Restore the ledger from git if you can."
            for line in other.ledger().torn_lines
        ]
    return warnings


def _inputs(
    dataset: Dataset, number: int, options: SplitOptions, parent: Parent | None, seen: Sequence[Sighting]
) -> dict[str, Any]:
    # Times and run names are left out, so that the same events in any order give the same hash.
    known_rows = sorted({(known.id, known.text) for sighting in seen for known in sighting.entry.rows})
    return {
        "version": number,
        "options": options.to_dict(),
        "parent": {"version": parent.number, "digest": parent.digest} if parent else None,
        "ledger": {"rows_seen": len(known_rows), "digest": fingerprint(known_rows)},
        "scorer": dataset.scorer,
        "intakes": [intake.summary() for intake in dataset.intakes()],
    }
