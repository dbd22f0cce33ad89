"""Ask the judge about every case, and count how often it is right. No holdout row is read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from databuild.consent import Ask, refuse
from databuild.errors import Refused, UsageError
from databuild.example import Example
from databuild.models import Budget, CallFailed, run_all
from databuild.progress import SILENT, Reporter
from databuild.store.ledger.record import record_seen
from databuild.text import count
from databuild.workspace import Workspace
from evolve.calibration import record, sheet
from evolve.calibration.cases import Case, recorded_steps, variations
from evolve.calibration.record import CHECKS, Calibration, Check
from evolve.options import DEFAULT_MAX_CALLS, Setup
from evolve.prepare.gather import prepare
from evolve.prepare.job import Job
from evolve.runners.rollout import Rollout, ToolCall
from evolve.scorers import JUDGED, Score
from evolve.scoring.harness import Harness, is_unanswered, require_scores
from evolve.scoring.outcome import PASS_MARK, Outcome
from evolve.scoring.statistics import by_group, score_interval
from evolve.search.minibatch import mixed

DEFAULT_ROWS = 20
_RUBRIC_WOBBLE = 0.05
"""A padded reply may score this much more before it counts as a reward for padding."""


@dataclass(frozen=True)
class Disagreement:
    """One case that the judge got wrong, with its reason."""

    check: str
    id: str
    score: float
    feedback: str


@dataclass(frozen=True)
class Measurement:
    """What `evolve calibrate` found, and where it is stored."""

    calibration: Calibration
    disagreements: tuple[Disagreement, ...]
    calls: int
    path: str


@dataclass(frozen=True)
class Calibrator:
    """The judge of one dataset, and the judged rows of its train and val."""

    job: Job
    rows: Sequence[Example]
    harness: Harness
    budget: Budget

    @classmethod
    def of(
        cls,
        setup: Setup,
        *,
        workspace: str | Path | None = None,
        max_calls: int = DEFAULT_MAX_CALLS,
        max_cost: float | None = None,
        ask: Ask = refuse,
        reporter: Reporter = SILENT,
    ) -> "Calibrator":
        job = prepare(Workspace.at(workspace), setup, ask=ask, reporter=reporter)
        if not (rows := [row for row in job.rows if job.scorer_name(row) in JUDGED]):
            raise UsageError(
                f"There is no judge to calibrate: {job.dataset.name} is scored by "
                f"{' and '.join(job.scorer_names)}, with no model."
            )
        budget = job.budget(max_calls, max_cost)
        harness = job.harness(job.masked(job.target.text, job.target.path.name), budget)
        return cls(job, mixed(rows, 0), harness, budget)

    def export(self, path: Path, rows: int = DEFAULT_ROWS) -> int:
        """Write a sheet of the prompt's replies for a person to pass or fail, and return their number."""
        sheet.check_free(path)
        self._begin(self.rows[:rows], sum(self.job.calls_for(row) - 1 for row in self.rows[:rows]))
        cases = self._replies(self.rows[:rows])
        sheet.write_sheet(path, cases)
        return len(cases)

    def measure(self, reviewed: Path | None = None, rows: int = DEFAULT_ROWS) -> Measurement:
        """Test the judge on every reviewed reply and on a sample of `rows` rows, and store the result."""
        known = sheet.read_sheet(reviewed, {row.id: row for row in self.rows}) if reviewed else []
        known = [replace(case, rollout=self._without_secrets(case.rollout)) for case in known]
        on_sheet = {case.row.id for case in known}
        sample = sorted(self.rows, key=lambda row: row.id not in on_sheet)[:rows]
        known += [case for row in sample for case in recorded_steps(row)]
        sampled, has_reply = {row.id for row in sample}, {case.row.id for case in known}
        originals = [case for case in known if case.row.id in sampled]
        lacking = [row for row in sample if row.id not in has_reply]
        # Each reply is judged as it is, again, and padded. Each row adds an empty and an evasive one.
        calls = len(known) + 2 * (len(originals) + len(lacking) + len(sample))
        self._begin([*sample, *(case.row for case in known)], calls + sum(map(self.job.calls_for, lacking)))

        fresh = self._replies(lacking)
        cases = [*known, *fresh, *variations([*originals, *fresh])]
        checks, disagreements = _tally(cases, self._judge(cases), self._group_of)
        with self.job.workspace.lock():
            earlier = record.load(self.job)
            # A review is a person's work, so a later measurement with no sheet doesn't erase it.
            kept = (
                [one for one in earlier.checks if one.name == "reviewed"] if earlier and not reviewed else []
            )
            judge, version = self.job.endpoints["judge"].name, self.job.version
            calibration = Calibration(
                judge, self.job.judged_scorers, version.name if version else "", (*kept, *checks)
            )
            record.save(self.job, calibration)
        path = self.job.workspace.relative(record.path_of(self.job))
        return Measurement(calibration, tuple(disagreements), self.budget.calls, path)

    def _begin(self, rows: Sequence[Example], calls: int) -> None:
        if self.budget.max_calls is not None and calls > self.budget.max_calls:
            raise Refused(
                f"This takes up to {count(calls, 'call')}, and --max-calls is {self.budget.max_calls:,}. "
                "Raise it, or lower --rows."
            )
        record.load(self.job)  # which refuses a damaged file before anything is paid for
        record_seen(self.job.dataset, rows, run="calibrate", version=self.job.version, purpose="calibrate")

    def _replies(self, rows: Sequence[Example]) -> list[Case]:
        """The prompt's own replies, not yet judged."""
        unjudged = replace(self.harness, scorer_of=lambda row: lambda *_: Score(1.0, ""))
        outcomes = unjudged.score(self.harness.baseline, rows, "Collecting replies")
        require_scores(outcomes, "the replies")
        cases = [
            Case("", row, Rollout(outcome.reply, outcome.trace, diff=outcome.diff))
            for row, outcome in zip(rows, outcomes, strict=True)
            if outcome.score is not None and not is_unanswered(outcome)
        ]
        if rows and not cases:
            raise Refused("Every reply was empty or cut off. `evolve eval` shows them.")
        if missing := len(rows) - len(cases):
            self.job.reporter.warn(f"Left out, for want of a whole reply: {count(missing, 'row')}.")
        return cases

    def _judge(self, cases: Sequence[Case]) -> list[Outcome]:
        harness = self.harness
        scores = run_all(
            lambda case: harness.scorer_of(case.row)(case.row, case.rollout, harness.era + case.salt),
            cases,
            concurrency=self.job.endpoints["judge"].concurrency,
            on_done=lambda done: self.job.reporter.progress("Asking the judge", done, len(cases)),
        )
        outcomes = [
            Outcome(None, feedback=str(one))
            if isinstance(one, CallFailed)
            else Outcome(one.value, "", one.feedback)
            for one in scores
        ]
        require_scores(outcomes, "the calibration")
        return outcomes

    def _without_secrets(self, rollout: Rollout) -> Rollout:
        """A sheet may have been written by hand."""
        parts = [part for call in rollout.trace for part in (call.arguments, call.result)]
        reply, diff, *parts = self.job.anonymizer.clean(
            [rollout.reply, rollout.diff, *parts], secrets_only=True
        ).texts
        trace = map(ToolCall, (call.name for call in rollout.trace), parts[::2], parts[1::2])
        return Rollout(reply, tuple(trace), diff=diff)

    def _group_of(self, row: Example) -> str:
        return self.job.version.group_of(row) if self.job.version else row.id


def _tally(
    cases: Sequence[Case], outcomes: Sequence[Outcome], group_of: Callable[[Example], str]
) -> tuple[list[Check], list[Disagreement]]:
    outcome_of = {id(case): outcome for case, outcome in zip(cases, outcomes, strict=True)}
    checks, disagreements = [], []
    for name in CHECKS:
        own = [case for case in cases if case.check == name]
        errors = [
            (case, _error(case, outcome_of[id(case)], outcome_of.get(id(case.original)))) for case in own
        ]
        if not (scored := [(case, error) for case, error in errors if error is not None]):
            continue
        right = [float(error == 0) for _, error in scored]
        checks.append(
            Check(
                name=name,
                cases=len(scored),
                agreed=int(sum(right)),
                interval=score_interval(by_group(right, [group_of(case.row) for case, _ in scored])),
                too_kind=sum(error > 0 for _, error in scored),
                left_out=len(own) - len(scored),
                measured=datetime.now(UTC).date().isoformat(),
            )
        )
        wrong = [(case.row.id, outcome_of[id(case)]) for case, error in scored if error]
        disagreements += [Disagreement(name, row, one.score or 0, one.feedback) for row, one in wrong]
    return checks, disagreements


def _error(case: Case, outcome: Outcome, original: Outcome | None) -> int | None:
    """1 if the judge was too kind, -1 if too harsh and 0 if right. None if a call failed."""
    if outcome.score is None:
        return None
    if original is None:
        return (outcome.score >= PASS_MARK) - bool(case.should_pass)
    if original.score is None:
        return None
    if case.check == "padded":
        return int(outcome.score > original.score + _RUBRIC_WOBBLE)
    return (outcome.score >= PASS_MARK) - (original.score >= PASS_MARK)
