"""Gathering all that the dataset report says."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from databuild.audit.findings import SEVERITIES, Audit
from databuild.audit.inputs import audit_version
from databuild.example import CONTROL, CORRECTION, SPLITS
from databuild.progress import Reporter
from databuild.report.facts.clusters import Cluster, clusters
from databuild.report.facts.coverage import Coverage, Parts, coverage
from databuild.report.facts.funnel import Funnel, Replaced, pool_funnel, replacements, source_funnels
from databuild.report.facts.rows import list_rows
from databuild.report.facts.sealed import Sealed, find_sealed
from databuild.report.listing import Listing
from databuild.report.masking import Masker
from databuild.report.terms import explain
from databuild.store import Dataset, Version
from databuild.store.ledger import record as ledger
from databuild.store.records.intake_log import distinct
from databuild.store.records.tombstones import Tombstones
from databuild.text import count


@dataclass(frozen=True)
class Split:
    """The size of train, val or the holdout."""

    name: str
    rows: int
    groups: int
    state: str
    """For the holdout: sealed or spent."""


@dataclass(frozen=True)
class DatasetReport:
    """A report on one version. A report on the pool has no `splits`, `audit` or `listing`."""

    name: str
    target: str
    rows: int
    notices: tuple[str, ...]
    splits: tuple[Split, ...]
    funnels: tuple[Funnel, ...]
    findings: tuple[Replaced, ...]
    clusters: tuple[Cluster, ...]
    coverage: tuple[Coverage, ...]
    audit: Audit | None
    date: str
    listing: Listing | None
    doubtful: int
    """The rows that lost a value which may have been harmless."""
    has_controls: bool

    @property
    def withheld(self) -> int:
        """The train and val rows that are not listed, because another holdout has them."""
        shown = sum(split.rows for split in self.splits if split.name != "holdout")
        return shown - len(self.listing.rows) if self.listing else 0

    @property
    def doubts(self) -> str:
        found = (
            f"{count(self.doubtful, 'row is', 'rows are')} doubtful: a replaced value may have been harmless."
        )
        return f"{found} To check them, run `databuild review --doubts`." if self.doubtful else ""

    @property
    def terms(self) -> dict[str, str]:
        cases = ("Correction", "Control") if self.has_controls else ()
        usual = ("Row", "Train", "Val", "Holdout", "Group", "Detectable gain", "Points")
        return explain(*usual, *cases, "Doubtful" if self.doubtful else "")

    @property
    def standing(self) -> str:
        return "Not split" if not self.audit else "Audit passed" if self.audit.passed else "Audit failed"

    @property
    def summary(self) -> str:
        if not self.audit:
            return f"The pool holds {count(self.rows, 'row')}, and has not been split yet."
        tally = Counter(finding.severity for finding in self.audit.findings)
        found = " and ".join(
            count(tally[kind], kind) if tally[kind] else f"no {kind}s" for kind in SEVERITIES[:2]
        )
        groups = sum(split.groups for split in self.splits)
        return f"{count(self.rows, 'row')} in {count(groups, 'group')}; the audit found {found}."

    @property
    def duplicates(self) -> str:
        dropped = sum(cluster.dropped for cluster in self.clusters)
        found = f"{count(dropped, 'duplicate')} dropped, in {count(len(self.clusters), 'cluster')}."
        return (
            f"{found if dropped else 'There are none.'} Exact repeats in added files are one row, "
            "and are counted in the funnel only."
        )


def gather(dataset: Dataset, version: Version | None, reporter: Reporter) -> DatasetReport:
    pool, intakes = dataset.pool(), distinct(dataset.intakes())
    sealed = find_sealed(version, pool) if version else Sealed()
    masker = Masker.for_workspace(dataset.workspace, sealed.tasks)
    parts: Parts = {split: version.rows(split) for split in SPLITS} if version else {"pool": pool}
    rows = [row for own in parts.values() for row in own]
    tables = coverage(parts, dataset.scorer, masker)
    uses = ledger.earlier_uses(version) if version else ()
    changes = _notices(dataset, version) if version else ()
    audit = audit_version(version, masker.anonymizer, reporter=reporter) if version else None
    forgotten = Tombstones.of(dataset.ledger().entries).ids
    notices = (
        *changes,
        f"The holdout is spent: {uses[0].describe()}. Add rows, then run `databuild split`." if uses else "",
        *(table.warning for table in tables),
    )
    return DatasetReport(
        name=version.name if version else dataset.name,
        target=dataset.target_path.name if dataset.target_path else "",
        rows=len(rows),
        notices=tuple(filter(None, notices)),
        splits=_splits(version, spent=bool(uses)) if version else (),
        funnels=(*source_funnels(intakes), pool_funnel(intakes, pool, forgotten, version)),
        findings=replacements(intakes),
        clusters=clusters(intakes, pool, version, sealed, masker),
        coverage=tables,
        audit=audit and _without_quotes(audit, sealed.unquotable(rows)),
        date=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        listing=list_rows(version, sealed, masker, reporter) if version else None,
        doubtful=sum(bool(row.doubts) for row in rows),
        has_controls=any(row.provenance.get("case") in (CORRECTION, CONTROL) for row in rows),
    )


def _notices(dataset: Dataset, version: Version) -> tuple[str, ...]:
    later = "The funnel, the findings and the duplicates count what came in later too."
    if (newest := max(dataset.version_numbers(), default=0)) != version.number:
        return (f"The newest version is v{newest}. {later}",)
    if Dataset(dataset.workspace, dataset.name).pool_has_moved_on():
        return (
            f"The pool has changed since v{version.number}, and `databuild split` freezes it anew. {later}",
        )
    return ()


def _splits(version: Version, *, spent: bool) -> tuple[Split, ...]:
    sizes, states = version.manifest["splits"], {"holdout": "spent" if spent else "sealed"}
    return tuple(
        Split(name, sizes[name]["rows"], sizes[name]["groups"], states.get(name, "")) for name in SPLITS
    )


def _without_quotes(audit: Audit, sealed: Collection[str]) -> Audit:
    """The audit guards the holdout of its own version. A row of its train may be in another version's."""

    def safe(example: str) -> bool:
        return not any(f'{row_id} "' in example for row_id in sealed)

    findings = (replace(found, examples=tuple(filter(safe, found.examples))) for found in audit.findings)
    return replace(audit, findings=tuple(findings))
