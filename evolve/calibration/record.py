"""A judge's stored calibration, and the sentence by which a verdict's evidence cites it."""

from dataclasses import asdict, dataclass
from pathlib import Path

import msgspec

from databuild.errors import DatabuildError
from databuild.files import fingerprint, read_record, write_record
from databuild.models import Budget
from evolve.prepare.job import Job
from evolve.scorers import judge, rubric

_WORDING = (*judge.WORDING, *rubric.WORDING)
"""A calibration holds only for the wording under which it was measured."""

CHECKS = {
    "reviewed": "agreed with the review on {} replies",
    "recorded": "agreed on {} steps known to be good or bad",
    "repeated": "kept its verdict on {} repeats",
    "padded": "gave no more for {} padded replies",
    "empty": "failed {} empty replies",
    "evasive": "failed {} evasive replies",
}
"""Each check, and what the judge does when it is right."""
WEAK = 0.8
"""Agreement below this is pointed out."""


@dataclass(frozen=True)
class Check:
    """How often the judge was right in one kind of test. The interval is at 95%, and respects groups."""

    name: str
    cases: int
    agreed: int
    interval: tuple[float, float]
    too_kind: int
    """Of the disagreements, those in which the judge gave more than it should. It gave less in the rest."""
    left_out: int
    """Cases on which a call failed. They are not among `cases`."""
    measured: str

    @property
    def agreement(self) -> float:
        return self.agreed / self.cases

    def __str__(self) -> str:
        low, high = self.interval
        return f"{CHECKS[self.name].format(f'{self.agreed} of {self.cases}')} ({low:.0%} to {high:.0%})"


@dataclass(frozen=True)
class Calibration:
    """The checks of one judge on one dataset. It holds counts only, and no text of any row."""

    judge: str
    scorers: tuple[str, ...]
    version: str
    checks: tuple[Check, ...]

    @property
    def summary(self) -> str:
        lead = "The judge is weak here" if self.is_weak else "The judge was calibrated"
        sentence = f"{lead}: on {self.version}, {self.judge} {'; '.join(map(str, self.checks))}."
        if any(check.name == "reviewed" for check in self.checks):
            return sentence
        return f"{sentence} It has not been compared with reviewed replies."

    @property
    def is_weak(self) -> bool:
        return any(check.agreement < WEAK for check in self.checks)


def path_of(job: Job) -> Path:
    """Another model, server, setting, scorer or wording makes another judge, with its own file."""
    key = fingerprint(job.client("judge", Budget()).identity, job.judged_scorers, _WORDING)
    return job.workspace.reports / job.dataset.name / f"calibration-{key}.json"


def load(job: Job) -> Calibration | None:
    if not (path := path_of(job)).exists():
        return None
    try:
        return msgspec.convert(read_record(path), Calibration)
    except msgspec.ValidationError as error:
        raise DatabuildError(f"{path} is damaged ({error}). Delete it, and run evolve calibrate.") from None


def save(job: Job, calibration: Calibration) -> None:
    write_record(path_of(job), asdict(calibration))


def citation(job: Job) -> str:
    """What is known of this very judge on this dataset, or "" when no row is judged.

    It never raises for a damaged file, since it is asked after a holdout has been spent.
    """
    if not job.judged_scorers:
        return ""
    try:
        stored = load(job)
    except DatabuildError:
        return (
            "The judge is unchecked: its stored calibration is damaged. Delete it and run `evolve calibrate`."
        )
    if stored:
        return stored.summary
    return "The judge is unchecked. `evolve calibrate` measures how far it can be trusted."
