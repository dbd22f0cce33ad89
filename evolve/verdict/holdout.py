"""The only reader of the holdout's rows: opening it, and scoring both prompts on it."""

import json
import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from databuild.example import Example
from databuild.files import write_atomic
from databuild.store import Version
from databuild.store.ledger import record as ledger
from databuild.text import count
from evolve.scorers.command import CRASHED
from evolve.scoring.comparison import Comparison, GroupOf, ScorerOf
from evolve.scoring.gain import measure_gain, pooled
from evolve.scoring.harness import Harness
from evolve.scoring.outcome import Outcome
from evolve.verdict.decision import MAX_LEFT_OUT, Decision, decide, outage

__all__ = ["MAX_LEFT_OUT", "Examination", "average", "decide", "open_rows"]

Trial = tuple[str, int]
"""A row's id, and which of its repeats it is."""
Pair = tuple[Outcome, Outcome]
"""The baseline's outcome and the winner's."""


def open_rows(version: Version, *, target: str, run: str, purpose: str, confirms: str = "") -> ledger.Opening:
    """The ledger is written before any row is returned."""
    return ledger.open_holdout(version, run=run, purpose=purpose, target=target, confirms=confirms)


@dataclass(frozen=True)
class Examination:
    """The baseline and one winner on the rows of an opened holdout."""

    harness: Harness
    winner: str
    rows: Sequence[Example]
    group_of: GroupOf
    scorer_of: ScorerOf
    repeats: int
    state: Path
    """The run's private folder."""

    def decide(
        self, run: str, min_improvement: float, *, independent: bool, first_look: Comparison | None = None
    ) -> Decision:
        """No reply from before the opening is used, since `run` is part of each request's key.

        An interruption can leave a trial with one prompt's reply, and the model may change before the other
        is asked. If a promotion rests on such trials, they are made again for both prompts.

        A reply on which the score command crashes is left out, but the gain must not depend on that.
        """

        def as_scored(pairs: Mapping[Trial, Pair]) -> Decision:
            found = self._compare(pairs)
            if no_verdict := outage(found, independent=independent):
                return no_verdict
            both = pooled(first_look, found) if first_look else found
            return decide(both, min_improvement, independent=independent)

        def decided(pairs: Mapping[Trial, Pair]) -> Decision:
            found = as_scored(pairs)
            crashes = sum(_crashed(new) for _, new in pairs.values())
            if not crashes or found.holdout is None or found.verdict == "rejected":
                return found
            strict = as_scored({trial: _crashes_as_zero(pair) for trial, pair in pairs.items()})
            if strict.verdict in (found.verdict, "promoted"):
                return found
            veto = f"the gain rests on leaving out {count(crashes, 'rollout')} that crashed the score command"
            return decide(replace(found.holdout, veto=veto), min_improvement, independent=independent)

        halved, salt = self._halved(), f"holdout of {run}"
        trials = [(row.id, repeat) for repeat in range(self.repeats) for row in self.rows]
        try:
            pairs = self._score(trials, salt)
        finally:
            self._note_halved(halved, trials, salt)
        decision = decided(pairs)
        doubted = {trial: pairs[trial] for trial in halved if trial in pairs}
        if decision.verdict != "promoted" or not doubted:
            return decision
        if decided(pairs | {trial: (old, old) for trial, (old, _) in doubted.items()}).verdict == "promoted":
            return decision
        return decided(pairs | self._score(doubted, f"{salt}, again {secrets.token_hex(4)}"))

    def _score(self, trials: Iterable[Trial], salt: str) -> dict[Trial, Pair]:
        wanted = set(trials)
        pairs: dict[Trial, Pair] = {}
        for repeat in range(self.repeats):
            rows = [row for row in self.rows if (row.id, repeat) in wanted]
            which = f", {repeat + 1} of {self.repeats}" if self.repeats > 1 else ""
            before, after = self.harness.score_beside_baseline(
                self.winner, rows, f"Scoring both on the holdout{which}", salt=f"{salt}, {repeat}"
            )
            pairs |= {(row.id, repeat): (old, new) for row, old, new in zip(rows, before, after, strict=True)}
        return pairs

    def _compare(self, pairs: Mapping[Trial, Pair]) -> Comparison:
        means = [average([pairs[row.id, repeat] for repeat in range(self.repeats)]) for row in self.rows]
        before, after = [old for old, _ in means], [new for _, new in means]
        return measure_gain(self.rows, before, after, self.group_of, self.scorer_of)

    def _halved(self) -> set[Trial]:
        path = self.state / "halved.json"
        return {(row, repeat) for row, repeat in json.loads(path.read_bytes())} if path.exists() else set()

    def _note_halved(self, earlier: set[Trial], trials: Sequence[Trial], salt: str) -> None:
        rows = {row.id: row for row in self.rows}

        def is_halved(row_id: str, repeat: int) -> bool:
            prompts = (self.harness.baseline, self.winner)
            outcomes = [self.harness.known(text, rows[row_id], f"{salt}, {repeat}") for text in prompts]
            answered = [bool(each and (each.score is not None or each.reply)) for each in outcomes]
            return any(answered) and not all(each and each.score is not None for each in outcomes)

        if halved := {trial for trial in trials if is_halved(*trial)} - earlier:
            write_atomic(self.state / "halved.json", json.dumps(sorted(earlier | halved)))


def average(repeats: Sequence[Pair]) -> Pair:
    """One row's mean scores, over the repeats in which both prompts were scored.

    Each comes with the reply whose own score is nearest to it.
    """
    whole = [pair for pair in repeats if pair[0].score is not None and pair[1].score is not None]
    if len(whole) < 2:
        return (whole or repeats)[0]
    return _typical([old for old, _ in whole]), _typical([new for _, new in whole])


def _crashed(outcome: Outcome) -> bool:
    return outcome.score is None and outcome.feedback.startswith(CRASHED)


def _crashes_as_zero(pair: Pair) -> Pair:
    old, new = (replace(outcome, score=0.0) if _crashed(outcome) else outcome for outcome in pair)
    return old, new


def _typical(outcomes: Sequence[Outcome]) -> Outcome:
    mean = fmean(outcome.score or 0 for outcome in outcomes)
    return replace(min(outcomes, key=lambda outcome: abs((outcome.score or 0) - mean)), score=mean)
