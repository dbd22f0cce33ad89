"""GEPA's adapters: the one place where outcomes become its numbers, and its candidates become prompts."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from gepa import EvaluationBatch  # type: ignore[attr-defined]  # gepa exports it, but has no __all__

from databuild.example import Example
from evolve.scoring.harness import require_scores
from evolve.scoring.outcome import Outcome
from evolve.search.problem import Problem
from evolve.search.proposer import Attempt, ProposalRequest, Proposer, Suggestion
from evolve.search.proposers.reflective import DIAGNOSIS, GepaProposer, UnusableReply, fenced
from evolve.search.steps import TRIES_PER_STEP, Steps

COMPONENT = "prompt"

Candidate = dict[str, str]
Batch = EvaluationBatch[Attempt, Outcome]
Records = Mapping[str, Sequence[Mapping[str, Any]]]


class Escape(BaseException):
    """Carries an error out through GEPA, which logs any `Exception` from a proposer and carries on."""

    def __init__(self, error: Exception) -> None:
        self.error = error


@contextmanager
def _escaping() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise Escape(error) from error


class _Adapter:
    def __init__(self, problem: Problem, steps: Steps) -> None:
        self._harness = problem.harness
        self._constraints = problem.constraints
        self._train_ids = {row.id for row in problem.train}
        self._steps = steps

    def _score(self, prompt: str, batch: Sequence[Example]) -> Batch:
        # GEPA asks for traces on val too, so only the rows tell the splits apart.
        split = "train" if batch[0].id in self._train_ids else "val"
        outcomes = self._harness.score(prompt, batch, f"Scoring a candidate on {split}")
        require_scores(outcomes, f"a candidate on {split}")
        filled = [self._or_baseline(row, outcome) for row, outcome in zip(batch, outcomes, strict=True)]
        penalty = self._constraints.length_penalty(prompt)
        brevity = 1 - len(prompt) / self._constraints.size_limit
        names = sorted({name for outcome in filled for name in outcome.dimensions})
        return EvaluationBatch(
            outputs=outcomes,
            scores=[max(0.0, (outcome.score or 0) - penalty) for outcome in filled],
            trajectories=[Attempt(row, outcome) for row, outcome in zip(batch, outcomes, strict=True)],
            objective_scores=[
                {"task": outcome.score or 0, "size": brevity}
                | {name: outcome.dimensions.get(name, outcome.score or 0) for name in names}
                for outcome in filled
            ],
        )

    def _train_attempts(self, batch: Batch) -> Sequence[Attempt]:
        attempts = batch.trajectories or []
        if any(attempt.row.id not in self._train_ids for attempt in attempts):
            raise AssertionError("only train rows may reach the reflection model")
        return attempts

    def _or_baseline(self, row: Example, outcome: Outcome) -> Outcome:
        """GEPA needs a number for every row. The baseline's own makes an outage neither gain nor loss."""
        baseline = self._harness.known(self._harness.baseline, row)
        if baseline is None:
            return outcome
        return baseline if outcome.score is None or baseline.score is None else outcome


class ProposingAdapter(_Adapter):
    """For our own proposers. A candidate is the whole prompt, and the adapter writes the next one."""

    def __init__(self, problem: Problem, steps: Steps, proposer: Proposer) -> None:
        super().__init__(problem, steps)
        self._proposer = proposer

    def settings(self) -> dict[str, Any]:
        return {"seed_candidate": {COMPONENT: self._harness.baseline}, "frontier_type": "hybrid"}

    def evaluate(self, batch: list[Example], candidate: Candidate, capture_traces: bool = False) -> Batch:
        return self._score(candidate[COMPONENT], batch)

    def make_reflective_dataset(self, candidate: Candidate, batch: Batch, components: list[str]) -> Records:
        with _escaping():
            return {COMPONENT: [{"attempt": attempt} for attempt in self._train_attempts(batch)]}

    def propose_new_texts(self, candidate: Candidate, records: Records, components: list[str]) -> Candidate:
        """An empty answer makes GEPA skip the step, with no rollout."""
        with _escaping():
            for suggestion in self._suggestions([record["attempt"] for record in records[COMPONENT]]):
                if self._steps.offer(suggestion) and suggestion.text is not None:
                    return {COMPONENT: suggestion.text}
            return {}

    def _suggestions(self, attempts: Sequence[Attempt]) -> Iterator[Suggestion]:
        if seed := self._steps.seed:
            yield seed
            return
        for retry in range(TRIES_PER_STEP):
            if request := self._steps.request(attempts, retry):
                yield self._steps.ask(partial(self._proposer, request))


class ReflectingAdapter(_Adapter):
    """For GEPA's own proposer. A candidate is the editable part of a prompt, so the rest can't be lost."""

    propose_new_texts = None

    def __init__(self, problem: Problem, steps: Steps, proposer: GepaProposer) -> None:
        super().__init__(problem, steps)
        self._proposer = proposer
        self._first = proposer.scope.read(problem.harness.baseline)
        self._prompts = {self._first: problem.harness.baseline}
        self._request: ProposalRequest | None = None
        self._settled: Suggestion | None = None
        """This step's suggestion when it isn't what GEPA reads from the reply: a seed, or a failure."""
        self._refused = False

    def settings(self) -> dict[str, Any]:
        return {
            "seed_candidate": {COMPONENT: self._first},
            "reflection_lm": self.reflect,
            "callbacks": [self],
        }

    def evaluate(self, batch: list[Example], candidate: Candidate, capture_traces: bool = False) -> Batch:
        if self._refused:
            # GEPA scores every child. This one was refused, so it gets no rollout and won't be accepted.
            self._refused = False
            return EvaluationBatch([Outcome(0.0)] * len(batch), [0.0] * len(batch))
        return self._score(self._prompts[candidate[COMPONENT]], batch)

    def make_reflective_dataset(self, candidate: Candidate, batch: Batch, components: list[str]) -> Records:
        """With no records, GEPA skips the step."""
        with _escaping():
            self._request = self._steps.request(self._train_attempts(batch))
            return {COMPONENT: self._proposer.records(self._request) if self._request else []}

    def reflect(self, prompt: str) -> str:
        """GEPA's reflection model."""
        with _escaping():
            assert self._request is not None
            answer: str | Suggestion
            ask = partial(self._proposer.reflect, prompt, self._request)
            try:
                answer = self._steps.seed if self._steps.seed else self._steps.ask(ask)
            except UnusableReply as fault:
                answer = Suggestion(DIAGNOSIS, None, str(fault))
            if isinstance(answer, str):
                self._settled = None
                return answer
            self._settled = answer
            return fenced(self._proposer.scope.read(answer.text) if answer.text else "")

    def on_proposal_end(self, event: Mapping[str, Any]) -> None:
        """GEPA's callback, between reading the reply and scoring the child."""
        with _escaping():
            part = event["new_instructions"][COMPONENT]
            child = self._settled or Suggestion(
                DIAGNOSIS, self._proposer.scope.write(self._steps.parent, part)
            )
            self._refused = not self._steps.offer(child)
            if child.text is not None and not self._refused:
                self._prompts[part] = child.text
