"""What came into a dataset, and what was dropped or replaced on the way."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from databuild.example import Example
from databuild.privacy import SECRET_TYPES
from databuild.sources.reasons import REASONS
from databuild.store import Intake, Version
from databuild.store.records.version import freezable
from databuild.text import count

_ALREADY_THERE = "already_in_pool"
_FILES_NAMED = 3


@dataclass(frozen=True)
class Funnel:
    """How many were found, how many of them were dropped for each reason, and how many were kept."""

    title: str
    found_as: str
    kept_as: str
    kept: int
    dropped: Mapping[str, int]
    """By reason, in the words that users read."""
    note: str = ""

    @property
    def found(self) -> int:
        return self.kept + sum(self.dropped.values())

    def steps(self) -> Iterator[tuple[str, int, int]]:
        """Each reason, the commonest first, with its count and what is left after it."""
        left = self.found
        for reason, dropped in sorted(self.dropped.items(), key=lambda item: (-item[1], item[0])):
            left -= dropped
            if dropped:
                yield reason, dropped, left


@dataclass(frozen=True)
class Replaced:
    """How often one type of private value was replaced by a placeholder."""

    type: str
    times: int

    @property
    def kind(self) -> str:
        return "secret" if self.type in SECRET_TYPES else "personal data"


def source_funnels(intakes: Sequence[Intake]) -> list[Funnel]:
    """One funnel for each thing that was read.

    An import reads the whole history again, and a second `add` the whole file. Summing them would count a
    turn twice, so the latest reading stands for the earlier ones. Synthetic cases are new each time.
    """
    readings: list[list[Intake]] = []
    for intake in intakes:
        repeated = [own for own in readings if _reads_again(intake, own[-1])]
        readings = [own for own in readings if not _reads_again(intake, own[-1])]
        readings.append([*(earlier for own in repeated for earlier in own), intake])
    return [_funnel(own) for own in readings]


def pool_funnel(
    intakes: Sequence[Intake],
    pool: Sequence[Example],
    forgotten_ids: Collection[str],
    version: Version | None,
) -> Funnel:
    """From every row that the pool has held to those of the version, or those that a split would take."""
    forgotten = _forgotten(intakes, len(pool), forgotten_ids)
    if version:
        then = version.manifest["pool"]
        kept, waiting, rejected = then["frozen"], then["waiting"], then["rejected"]
        later = max(0, len(pool) - kept - waiting - rejected)
    else:
        kept, rejected, later = len(freezable(pool)), sum(row.review == "rejected" for row in pool), 0
        waiting = len(pool) - kept - rejected
    left_out = {
        REASONS["forgotten"]: forgotten,
        "waiting for an answer": waiting,
        "rejected in review": rejected,
        "added after this version": later,
    }
    title = f"From the pool to v{version.number}" if version else "The pool"
    return Funnel(title, "Rows taken in", "Rows frozen" if version else "Rows to split", kept, left_out)


def replacements(intakes: Sequence[Intake]) -> tuple[Replaced, ...]:
    """Secrets come first, since they may need revoking. Then the commonest type."""
    latest = {intake.files: intake for intake in intakes if intake.files}
    # Adding a file cleans all of it again, while an import counts only what it found in its new rows.
    counted = (intake for intake in intakes if latest.get(intake.files, intake) is intake)
    tally = sum((Counter(intake.findings) for intake in counted), Counter[str]())
    found = (Replaced(*item) for item in tally.items())
    return tuple(sorted(found, key=lambda each: (each.kind != "secret", -each.times, each.type)))


def _reads_again(later: Intake, earlier: Intake) -> bool:
    if (later.source, later.cases) != (earlier.source, earlier.cases):
        return False
    if later.source == "add":
        return bool(later.files) and later.files == earlier.files and _ALREADY_THERE in later.dropped
    # The first release did not record which agents an import read.
    return later.source != "import" or not later.agents or set(earlier.agents) <= set(later.agents)


def _funnel(readings: Sequence[Intake]) -> Funnel:
    latest = readings[-1]
    summed = readings if latest.source not in ("import", "add") else [latest]
    dropped = sum((Counter(intake.dropped) for intake in summed), Counter[str]())
    already = dropped.pop(_ALREADY_THERE, 0)
    notes = [f"{count(already, 'kept row was', 'kept rows were')} in the pool already." if already else ""]
    if earlier := readings[: -len(summed)]:
        notes.insert(0, f"This is the latest of {len(readings):,} readings, so that nothing counts twice.")
        if (unseen := sum(intake.kept for intake in earlier) - already) > 0:
            notes.append(f"Earlier readings kept up to {count(unseen, 'row')} that this one did not reach.")
    if doubtful := sum(intake.doubtful for intake in readings):
        notes.append(f"{count(doubtful, 'row')} lost a value that may have been harmless.")
    worded = {REASONS.get(reason, reason.replace("_", " ")): rows for reason, rows in dropped.items()}
    kept = already + sum(intake.kept for intake in summed)
    return Funnel(*_names(latest), "Rows kept", kept, worded, " ".join(filter(None, notes)))


def _names(intake: Intake) -> tuple[str, str]:
    """The funnel's title, and what it calls the things that were found."""
    if intake.source == "import":
        agents = f" ({', '.join(intake.agents)})" if intake.agents else ""
        return f"Agent history{agents}{f', for {intake.cases}' if intake.cases else ''}", "Turns found"
    if intake.source == "add":
        more = f" and {len(intake.files) - _FILES_NAMED:,} more" if len(intake.files) > _FILES_NAMED else ""
        return f"Added from {', '.join(intake.files[:_FILES_NAMED]) or 'a file'}{more}", "Rows read"
    return ("Synthetic cases", "Cases written") if intake.source == "synth" else (intake.source, "Found")


def _forgotten(intakes: Sequence[Intake], pooled: int, forgotten_ids: Collection[str]) -> int:
    """The ledger also names the turns and duplicates behind a forgotten row, so its ids can't be counted."""
    if all(intake.names_its_rows for intake in intakes):
        return sum(intake.forgotten + sum(row in forgotten_ids for row in intake.added) for intake in intakes)
    return max(0, min(len(forgotten_ids), sum(intake.kept for intake in intakes) - pooled))
