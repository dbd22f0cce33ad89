"""What weakens a score or a verdict, beyond what the statistical test can see."""

from collections.abc import Iterator, Sequence

from databuild.example import GOLDEN, SYNTHETIC, Example
from databuild.settings import Limits
from databuild.store import Version
from databuild.store.ledger import record as ledger
from databuild.text import count
from databuild.workspace import Workspace
from evolve.calibration import citation
from evolve.prepare.job import Job
from evolve.prompts.constraints import Constraints
from evolve.runs import standing
from evolve.runs.folder import RunFolder
from evolve.scorers import JUDGED
from evolve.scoring.comparison import Comparison
from evolve.scoring.drift import NOISY
from evolve.scoring.harness import is_unanswered


def of_scores(job: Job, rows: Sequence[Example]) -> Iterator[str]:
    synthetic = sum(row.source == SYNTHETIC for row in rows)
    if rows and synthetic == len(rows):
        yield "Every row is synthetic, so this says nothing yet about real tasks."
    elif rows and 2 * synthetic >= len(rows):
        yield f"{synthetic} of {count(len(rows), 'row')} are synthetic."
    unreviewed = [
        row for row in rows if not row.reviewed and (row.source != GOLDEN or "model" in row.provenance)
    ]
    if unreviewed:
        kind = "rubrics" if JUDGED & {job.scorer_name(row) for row in unreviewed} else "answers"
        yield f"{len(unreviewed)} of {count(len(rows), 'row')} have unreviewed {kind}."
    if job.judges_itself:
        yield "The task model was its own judge."
    if job.replies_were_constrained:
        yield "Replies were constrained to the known labels; unconstrained ones may score less."
    yield from job.doubts


def of_judge(job: Job) -> Iterator[str]:
    """What `evolve calibrate` found, or that the judge is unchecked."""
    if sentence := citation(job):
        yield sentence


def of_gain(change: Comparison | None) -> Iterator[str]:
    if change is None or change.gain <= 0:
        return
    if unread := sum(row.change == "fixed" and is_unanswered(row.before) for row in change.rows):
        yield (
            f"In {unread} of the {count(change.fixed, 'fixed row')}, the old reply was empty, cut off or "
            "endless. That gain may be gone where max_tokens, or an agent's time and turns, are looser."
        )
    if change.controls is None and any(row.replay and row.replay.is_step for row in change.rows):
        yield "There were no controls, so a prompt that only makes the agent more hesitant could gain too."


def of_exam(*, noise: float | None, independent: bool, holdouts_used: int) -> Iterator[str]:
    if noise and noise > NOISY:
        yield f"The baseline's score on a row moved by {noise:.2f} on average when scored again."
    if not independent:
        yield "This holdout had been used before, so the result is not independent."
    if holdouts_used:
        yield (
            f"Holdouts already used for this target: {holdouts_used}. Each try is another chance of a fluke."
        )


def of_version(version: Version) -> Iterator[str]:
    if not version.manifest["options"].get("semantic"):
        yield (
            "Paraphrases were not checked, so one question in several wordings may have counted as several. "
            "`databuild split --semantic` groups them."
        )


def of_hand_written(
    workspace: Workspace, baseline: str, candidate: str, holdout: Sequence[Example]
) -> Iterator[str]:
    """A search never sees the holdout, but the author of `candidate` may have."""
    if reviewed := ledger.reviewed_rows(workspace, holdout):
        yield (
            f"A person reviewed {len(reviewed)} of the {count(len(holdout), 'holdout row')}. If the "
            "candidate was written with those in mind, its gain on them proves nothing."
        )
    plain = Constraints(baseline, Limits(), ()).excesses(candidate)
    if Constraints(baseline, Limits(), holdout).excesses(candidate) != plain:
        yield "The candidate repeats the wording of a holdout row, so its author may have seen that row."


def of_champions(job: Job, started_from: str | None, runner: str) -> Iterator[str]:
    """A run that starts from a champion never meets the user's file, so it inherits each doubt on the way."""
    for result in standing.ancestors(RunFolder(job.workspace, job.dataset.name, ""), started_from):
        lead = f"The baseline was a champion and not {job.target.path.name}, and the run {result.run}"
        if result.needs_force == standing.SYNTHETIC_ONLY:
            yield f"{lead} {result.needs_force}."
        if not result.independent:
            yield f"{lead} is not independent."
        if (result.runner, result.scorers) != (runner, job.scorer_names):
            yield f"{lead} was judged through {result.runner}, by {' and '.join(result.scorers)}."
