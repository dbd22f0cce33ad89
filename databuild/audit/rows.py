"""The rows under audit, and the one way to name or quote them in a finding."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, combinations, islice

from databuild.audit.findings import MAX_EXAMPLES, Finding, Severity
from databuild.example import SPLITS, Example, SplitName
from databuild.hygiene.exact import Match, Matcher
from databuild.hygiene.similarity import THRESHOLD, normalise, passages
from databuild.identity import comparable_text
from databuild.privacy import Anonymizer, ScanFailed
from databuild.progress import Reporter
from databuild.store.scans import Scanner
from databuild.text import cut

_QUOTE_CHARACTERS = 90
_ALL_BUT_THE_SAME = 0.9


@dataclass(frozen=True, slots=True)
class Placed:
    """A row with its split and the result of its privacy scan."""

    split: SplitName
    row: Example
    cleaned: Example | None
    """None if the scan failed."""
    private: Counter[str]
    quotable: bool

    @property
    def name(self) -> str:
        return f"{self.split} {self.row.id}"

    def __str__(self) -> str:
        if not (self.quotable and self.cleaned):
            return self.name
        return f'{self.name} "{cut(" ".join(self.cleaned.task_input.split()), _QUOTE_CHARACTERS)}"'


@dataclass(frozen=True)
class Evidence:
    """What every check works from."""

    splits: Mapping[SplitName, Sequence[Placed]]
    alike: Mapping[tuple[SplitName, SplitName], Sequence[Match | None]]
    """For an earlier and a later split: the closest earlier row to each later row."""
    threshold: float
    is_version: bool

    @cached_property
    def rows(self) -> Sequence[Placed]:
        return [placed for split in SPLITS for placed in self.splits[split]]

    def advice(self, *, version: str, folder: str) -> str:
        return version if self.is_version else folder


def gather(
    splits: Mapping[SplitName, Sequence[Example]],
    anonymizer: Anonymizer | Scanner,
    threshold: float,
    is_version: bool,
    reporter: Reporter,
    unquotable: Collection[str] = (),
) -> Evidence:
    """Compare the splits and scan every row. `unquotable` names more rows that would reveal the holdout."""
    tasks = {split: [row.task_input for row in splits.get(split, ())] for split in SPLITS}
    texts = {split: list(map(comparable_text, splits.get(split, ()))) for split in SPLITS}
    matcher = Matcher(chain(*tasks.values(), *texts.values()), min(threshold, THRESHOLD))
    alike = {
        (early, late): matcher.matches(texts[late], texts[early], threshold)
        for early, late in combinations(SPLITS, 2)
    }
    placed: dict[SplitName, list[Placed]] = {split: [] for split in SPLITS}
    done, total = 0, sum(map(len, tasks.values()))
    for split in SPLITS:
        hidden = (
            [True] * len(tasks[split])
            if split == "holdout"
            else _would_reveal(tasks[split], tasks["holdout"], matcher, is_version)
        )
        for row, is_hidden in zip(splits.get(split, ()), hidden, strict=True):
            cleaned: Example | None
            try:
                cleaned, private = anonymizer.clean_row(row)
            except ScanFailed:
                cleaned, private = None, Counter()
            placed[split].append(
                Placed(split, row, cleaned, private, not is_hidden and row.id not in unquotable)
            )
            reporter.progress("Scanning rows", done := done + 1, total)
    return Evidence(placed, alike, threshold, is_version)


def about(
    rows: Sequence[Placed],
    kind: str,
    severity: Severity,
    message: str,
    fix: str,
    examples: Iterable[str] = (),
) -> list[Finding]:
    """A finding about `rows` if there are any. By default its examples are the first of them."""
    if not rows:
        return []
    shown = tuple(islice(examples, MAX_EXAMPLES)) or tuple(map(str, rows[:MAX_EXAMPLES]))
    return [Finding(kind, severity, len(rows), message, shown, fix, tuple(placed.row.id for placed in rows))]


def by_split(rows: Sequence[Placed], evidence: Evidence) -> str:
    tally = Counter(placed.split for placed in rows)
    return ", ".join(
        f"{tally[split]:,} of {len(own):,} in {split} ({tally[split] / len(own):.1%})"
        for split, own in evidence.splits.items()
        if tally[split]
    )


def _would_reveal(tasks: Sequence[str], holdout: Sequence[str], matcher: Matcher, sealed: bool) -> list[bool]:
    """Quoting a leaked row shows its holdout twin. Where nothing is sealed, a mere likeness may be shown."""
    pasted = {passage for task in holdout for passage in passages(task)}

    def reveals(task: str, match: Match | None) -> bool:
        if pasted and not pasted.isdisjoint(passages(task)):
            return True
        if match is None:
            return False
        shorter, longer = sorted((normalise(task), normalise(holdout[match.index])), key=len)
        return sealed or match.similarity >= _ALL_BUT_THE_SAME or shorter in longer

    return list(map(reveals, tasks, matcher.matches(tasks, holdout)))
