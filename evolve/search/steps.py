"""The steps of a search, and the record of each. A step is one parent and one child."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from databuild.example import Example
from databuild.models import CallFailed
from databuild.text import count
from evolve.result import Proposal, SearchResult, StopReason
from evolve.scoring.comparison import mean_score
from evolve.scoring.harness import Outage
from evolve.search.brakes import Brakes, Progress
from evolve.search.history import History, text_hash
from evolve.search.minibatch import Minibatches
from evolve.search.population import EPSILON, Population
from evolve.search.problem import Problem
from evolve.search.proposer import Attempt, ProposalRequest, Suggestion, pick_failures

TRIES_PER_STEP = 2
_FAILED_CALLS_IN_A_ROW = 3
_SEED_DIAGNOSIS = "A starting text, given to the search."

T = TypeVar("T")


@dataclass(frozen=True)
class _Task:
    """A parent and its minibatch, under the names that GEPA asks of a sampling strategy."""

    parent_idx: int
    parent_candidate: dict[str, str]
    minibatch_ids: list[int]
    minibatch: list[Example]


class Steps:
    """GEPA's stopper, sampling strategy and acceptance criterion.

    The opening steps add the seeds and then the perturbations, which need not beat their parent.
    `best_as_parent` is how often a later step takes the best member, and not GEPA's draw from the front.
    """

    def __init__(self, problem: Problem, brakes: Brakes, history: History, best_as_parent: float) -> None:
        self._problem = problem
        self._brakes = brakes
        self._history = history
        self._best_as_parent = best_as_parent
        self._chance = random.Random(problem.seed)
        self._minibatches = Minibatches(problem.train, problem.harness, problem.seed)
        self._population = Population(problem.harness, problem.val, problem.constraints)
        self._opening_steps = len(problem.seeds) + problem.perturbations
        self._step = self._last_gain = self._answered = 0
        self._failed_calls: list[CallFailed] = []
        self._stop_reason: StopReason = "max_iterations"
        self.parent = problem.harness.baseline
        self._child: tuple[str, Proposal] | None = (self.parent, self._line(Suggestion("", self.parent)))

    def should_stop(self, gepa_state: Any) -> bool:
        """Called between steps, by which time an accepted child has been scored on val."""
        self._admit_child()
        members = self._population.members
        best = members[self._population.best]
        progress = Progress(
            iterations=self._step - self._opening_steps,
            since_gain=self._step - max(self._last_gain, self._opening_steps),
            best_score=members[0].fitness + best.gain,
            nothing_fails=self._minibatches.all_right(best.text),
        )
        reason = self._brakes.reason_to_stop(progress)
        if not (reason or self._history.resumed_here or self._brakes.can_pay(self._next_step_calls())):
            reason = "max_calls"
        self._stop_reason = reason or self._stop_reason
        return reason is not None

    def sample_tasks(self, state: Any, pareto_selector: Any, *_: Any) -> list[Any]:
        self._step += 1
        train, harness = self._problem.train, self._problem.harness
        if self._is_opening:
            place = 0
        elif self._chance.random() < self._best_as_parent:
            place = self._population.best
        else:
            place = pareto_selector.select_candidate_idx(state)
        self.parent = self._population.members[place].text
        if self._is_opening:
            # GEPA skips a step with no rows, so this one is given a row that the baseline has met.
            rows = [next((row for row in train if harness.known(self.parent, row)), train[0])]
        else:
            rows = self._minibatches.draw(self.parent)
        task = _Task(place, state.program_candidates[place], [train.index(row) for row in rows], rows)
        return [task] if rows else []

    @property
    def seed(self) -> Suggestion | None:
        """The given text that this step adds, if it is such a step."""
        seeds = self._problem.seeds
        return Suggestion(_SEED_DIAGNOSIS, seeds[self._step - 1]) if self._step <= len(seeds) else None

    def request(self, attempts: Sequence[Attempt], retry: int = 0) -> ProposalRequest | None:
        """What to ask the proposer, or None when the parent got the whole minibatch right."""
        shown = () if self._is_opening else attempts
        if not (failures := pick_failures(shown)) and not self._is_opening:
            return None
        return ProposalRequest(
            parent=self.parent,
            size_limit=self._problem.constraints.size_limit,
            failures=failures,
            passes=tuple(attempt for attempt in shown if attempt.outcome.score == 1),
            rejected=self._history.rejections(),
            perturbation=self._step - len(self._problem.seeds) - 1 if self._is_opening else None,
            seed=(self._problem.seed * 10_000 + self._step * TRIES_PER_STEP + retry) % 2**31,
        )

    def ask(self, reflect: Callable[[], T]) -> T | Suggestion:
        """The reflection model's answer, or a suggestion with no text. Repeated failure is an outage."""
        try:
            answer = reflect()
        except CallFailed as failure:
            self._failed_calls.append(failure)
            if len(self._failed_calls) >= _FAILED_CALLS_IN_A_ROW:
                raise self._outage() from None
            return Suggestion("", None, f"the reflection call failed: {str(failure).rstrip('.')}")
        self._failed_calls.clear()
        self._answered += 1
        return answer

    def offer(self, suggestion: Suggestion) -> bool:
        """Make the suggestion this step's child, or record why it is not worth a rollout."""
        text, line = suggestion.text, self._line(suggestion)
        if text is not None and not (fault := self._fault(text)):
            self._child = (text, line)
            return True
        self._record(line, kept=False, reason=suggestion.fault if text is None else fault or "")
        return False

    def should_accept(self, proposal: Any, state: Any) -> bool:
        """Whether the child beat its parent on the minibatch. A control counts here like any other row."""
        if self._child is None or self._is_opening:
            return self._child is not None
        text, line = self._child
        pairs = zip(proposal.eval_before.outputs, proposal.eval_after.outputs, strict=True)
        scored = [(old, new) for old, new in pairs if old.score is not None and new.score is not None]
        before, after = mean_score([old for old, _ in scored]), mean_score([new for _, new in scored])
        line = replace(line, train_before=before, train_after=after)
        penalty = self._problem.constraints.length_penalty
        accepted = max(0.0, after - penalty(text)) > max(0.0, before - penalty(self.parent)) + EPSILON
        self._child = (text, line) if accepted else None
        if not accepted:
            self._record(line, kept=False, reason="it did no better than its parent on the train rows")
        return accepted

    def cut_short(self, reason: StopReason) -> None:
        self._stop_reason = reason
        if self._child:
            self._record(self._child[1], kept=False, reason="the budget ran out before it was scored")

    def result(self) -> SearchResult:
        if self._failed_calls and not self._answered:
            raise self._outage()
        return SearchResult(self._stop_reason, tuple(self._history.proposals), self._population.contenders())

    @property
    def _is_opening(self) -> bool:
        return self._step <= self._opening_steps

    def _next_step_calls(self) -> int:
        problem = self._problem
        if self._step >= self._opening_steps:
            return round((len(problem.val) + 2 * self._minibatches.size) * problem.calls_per_row) + 1
        reflections = problem.proposer.calls if self._step >= len(problem.seeds) else 0
        return round((len(problem.val) + 1) * problem.calls_per_row) + reflections

    def _admit_child(self) -> None:
        if self._child is None:
            return
        (text, line), self._child = self._child, None
        member = self._population.add(text)
        if self._population.members[self._population.best] is member:
            self._last_gain, reason = self._step, "best so far"
        else:
            reason = f"vetoed on val: {member.vetoed}" if member.vetoed else "not the best on val"
        self._record(replace(line, val=member.score), kept=True, reason=reason)

    def _outage(self) -> Outage:
        times = count(len(self._failed_calls), "time")
        return Outage(f"The reflection model failed {times} in a row: {self._failed_calls[-1]}")

    def _fault(self, text: str) -> str | None:
        if text.strip() == self.parent.strip():
            return "it changes nothing"
        if any(line.hash == text_hash(text) for line in self._history.proposals):
            return "it was tried before"
        return self._problem.constraints.violation(text)

    def _line(self, suggestion: Suggestion) -> Proposal:
        return Proposal(
            step=self._step,
            kind="baseline" if not self._step else "perturbation" if self._is_opening else "reflection",
            parent=text_hash(self.parent) if self._step else None,
            hash=None if suggestion.text is None else text_hash(suggestion.text),
            diagnosis=suggestion.diagnosis,
            kept=False,
            reason="",
            calls=0,
            size=None if suggestion.text is None else len(suggestion.text),
        )

    def _record(self, line: Proposal, *, kept: bool, reason: str) -> None:
        self._history.add(replace(line, kept=kept, reason=reason, calls=self._brakes.budget.calls))
