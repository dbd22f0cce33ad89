"""Taking candidates through the model gate, best first, until there are enough rows."""

from collections import deque
from collections.abc import Callable, Collection, Sequence

from databuild.example import Drop, Example
from databuild.models import CallFailed, Setbacks, run_all
from databuild.progress import Reporter
from databuild.sources.importing.batches import CALL_FAILED, OVER_BUDGET
from databuild.sources.importing.options import Forecast, estimate_tokens
from databuild.sources.mining.candidates import Candidate
from databuild.sources.mining.gate import Categories, Gate

_SAMPLES = 2
_ROUNDS_PER_WAVE = 4


class Labeller:
    """Which candidates are judged depends only on their order and their verdicts, never on timing.

    Verdicts are cached, so a second import walks the same stretch for nothing and stops at the same place.
    `approve` is called once, before the first fresh call. In a dry run there is none, and a candidate
    without a stored verdict is taken to be kept.
    """

    def __init__(
        self,
        gate: Gate,
        categories: Categories,
        approve: Callable[[Forecast], None] | None,
        reporter: Reporter,
    ) -> None:
        self._gate, self._categories, self._approve, self._reporter = gate, categories, approve, reporter
        self.verdicts: dict[str, Example | Drop] = {}
        self.forecast = Forecast()
        self.setbacks = Setbacks()
        self._announced = False

    def label(
        self, ranked: Sequence[Candidate], wanted: int, present: Collection[str], also: Sequence[Candidate]
    ) -> set[str]:
        """Judge `ranked` until `wanted` are kept, and all of `also`. Returns the ids that were reached.

        Those in `present` need no judging, and count as kept.
        """
        waiting, reached = deque(ranked), set()
        kept, size = 0, self._gate.client.endpoint.concurrency
        while waiting and kept < wanted:
            # No wave is larger than what is still missing, so no call is made for a row too many.
            wave = [waiting.popleft() for _ in range(min(size, wanted - kept, len(waiting)))]
            reached |= {each.row.id for each in wave}
            ahead = [each for each in wave if each.row.id not in present]
            if not self._announced and self._fresh(ahead):
                self._announce([*wave, *waiting], wanted - kept, present, also)
            self._judge(ahead)
            kept += sum(not isinstance(self.verdicts.get(each.row.id), Drop) for each in wave)
            self._reporter.progress("Labelling rows", kept, min(wanted, len(ranked)))
            # The first wave is small, since it has no categories to reuse.
            size = _ROUNDS_PER_WAVE * self._gate.client.endpoint.concurrency

        rest = [each for each in also if each.row.id not in self.verdicts]
        if not self._announced and self._fresh(rest):
            self._announce([], 0, present, rest)
        for at in range(0, len(rest), size):
            self._judge(rest[at : at + size])
            self._reporter.progress("Labelling earlier rows", min(at + size, len(rest)), len(rest))
        return reached

    def _fresh(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        return [each for each in candidates if not self._gate.is_free(each)]

    def _announce(
        self, ranked: Sequence[Candidate], missing: int, present: Collection[str], also: Sequence[Candidate]
    ) -> None:
        self._announced = True
        fresh = {c.row.id: c for c in self._fresh([c for c in (*ranked, *also) if c.row.id not in present])}
        certain = fresh.keys() & {each.row.id for each in (*ranked[:missing], *also)}
        remaining = self._gate.client.budget.remaining
        most = len(fresh) if remaining is None else min(len(fresh), remaining)
        tokens = estimate_tokens(self._gate.request(fresh[name]) for name in sorted(certain)[:most])
        samples = (self._gate.request(c, self._categories.known()) for c in list(fresh.values())[:_SAMPLES])
        self.forecast = Forecast(min(len(certain), most), most, tuple(samples), tokens)
        if self._approve and most:
            self._approve(self.forecast)

    def _judge(self, wave: Sequence[Candidate]) -> None:
        known = self._categories.known()
        concurrency = self._gate.client.endpoint.concurrency
        results = run_all(lambda each: self._verdict(each, known), wave, concurrency=concurrency)
        for each, result in zip(wave, results, strict=True):
            if isinstance(result, CallFailed):
                result = Drop(each.row.id, CALL_FAILED)
            self.verdicts[each.row.id] = (
                self._categories.file(result) if isinstance(result, Example) else result
            )

    def _verdict(self, candidate: Candidate, categories: Sequence[str]) -> Example | Drop:
        gave_up = self.setbacks.gave_up
        if (not self._approve or gave_up) and not self._gate.is_free(candidate):
            return Drop(candidate.row.id, CALL_FAILED) if gave_up else candidate.row
        verdict = self.setbacks.attempt(lambda: self._gate.judge(candidate, categories))
        return verdict or Drop(candidate.row.id, OVER_BUDGET)
