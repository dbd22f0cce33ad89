"""Synthetic cases for a cold start: plan scenarios, write cases, weed them, and top up."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from databuild.errors import DatabuildError
from databuild.example import SYNTHETIC, Example
from databuild.files import fingerprint
from databuild.hygiene.dedupe import find_duplicates, matches
from databuild.hygiene.giveaway import gives_away
from databuild.hygiene.labels import looks_like_labels
from databuild.models import BudgetExhausted, CallFailed, ModelClient, run_all
from databuild.privacy import Anonymizer, ScanFailed
from databuild.progress import SILENT, Reporter
from databuild.sources.admit import DUPLICATE, FORGOTTEN, SCAN_FAILED, Admission, Earlier, admit
from databuild.sources.golden.add import task_id
from databuild.sources.synth import generator
from databuild.sources.synth.generator import Brief, Scenario, SynthRequest
from databuild.store import Dataset
from databuild.target import Target
from databuild.text import cut

MAX_INSTRUCTION_CHARACTERS = 30_000
CASES_PER_SCENARIO = 2
"""A scenario's cases are one group, and a verdict needs many groups, so scenarios are kept small."""
_SCENARIOS_PER_PLAN = 12
_HEADROOM = 3
_BARREN_ROUNDS = 3
_TEMPERATURE = 0.8
_MAX_TOKENS = 2048
_DOUBTS = {
    "boundary": "a boundary case, with an answer that a model chose",
    "unmentioned": "the skill does not cover this, so a model guessed the answer",
}


@dataclass(frozen=True)
class Synthesis:
    """What `synthesize` added."""

    admission: Admission
    failed_requests: int
    shortfall: str
    """Why there are fewer rows than were asked for, or ""."""


def call_limit(count: int) -> int:
    """The most requests that `count` cases may take: a multiple of what they take when all goes well."""
    scenarios = math.ceil(count / CASES_PER_SCENARIO)
    return _HEADROOM * (scenarios + math.ceil(scenarios / _SCENARIOS_PER_PLAN))


def label_rows(dataset: Dataset, scorer: str) -> list[Example]:
    """The rows whose answers tell the generator which labels there are. None is in val or a holdout."""
    hidden = {
        row_id
        for number in dataset.version_numbers()
        for row_id, side in dataset.version(number).sides.items()
        if side != "train"
    }
    rows = [
        row
        for row in dataset.pool()
        if row.labelled and row.review != "rejected" and row.id not in hidden
        if row.provenance.get("split", "train") == "train" and row.scorer in ("", "label")
    ]
    alike = scorer == "label" or (not scorer and looks_like_labels(row.expected_behavior for row in rows))
    return rows if alike else []


def make_brief(
    target: Target, anonymizer: Anonymizer, scorer: str, labels: Sequence[str], reporter: Reporter = SILENT
) -> Brief:
    cleaned = anonymizer.clean([target.text], secrets_only=True)
    if cleaned.findings:
        reporter.warn(f"{target.path} holds a secret. The generator sees a placeholder in its place.")
    if len(cleaned.texts[0]) > MAX_INSTRUCTION_CHARACTERS:
        reporter.warn(
            f"The generator sees the first {MAX_INSTRUCTION_CHARACTERS:,} characters of {target.path}."
        )
    instructions = cut(cleaned.texts[0], MAX_INSTRUCTION_CHARACTERS)
    if scorer == "trigger":
        return Brief(instructions, ("load", "skip"), triggers=True)
    return Brief(instructions, tuple(sorted({label.strip() for label in labels})), exact=scorer == "exact")


def synthesize(
    dataset: Dataset,
    brief: Brief,
    client: ModelClient,
    anonymizer: Anonymizer,
    *,
    count: int,
    seed: int = 0,
    reporter: Reporter = SILENT,
) -> Synthesis:
    """Add up to `count` new rows, in at most `call_limit(count)` requests."""
    work = _Work(dataset, dataset.pool(), brief, client, anonymizer, count, seed, reporter)
    shortfall = work.run()
    if not work.rows:
        reasons = ", ".join(f"{number} {reason}" for reason, number in work.dropped.items())
        raise DatabuildError(
            f"{client.endpoint} gave no usable case{f' ({reasons})' if reasons else ''}. {shortfall} "
            "Nothing was added. Try another --seed or a stronger --model."
        )
    # Rubrics under a dataset's label or regex scorer could never pass, so each row names its own.
    scorer = "label" if brief.labels else "exact" if brief.exact else "rubric"
    scorer = "trigger" if brief.triggers else scorer
    shared = dataset.scorer or ("rubric" if any(row.labelled for row in work.pool) else scorer)
    admission = admit(
        dataset,
        [replace(row, scorer="" if scorer == shared and not brief.triggers else scorer) for row in work.rows],
        anonymizer=anonymizer,
        secrets_only=True,
        source="synth",
        earlier=Earlier(counted=work.dropped, findings=work.findings),
        model=client.endpoint.name,
        scorer=dataset.scorer or (shared if shared != "rubric" else None),
    )
    return Synthesis(admission, len(work.failures), shortfall)


@dataclass
class _Work:
    dataset: Dataset
    pool: Sequence[Example]
    brief: Brief
    client: ModelClient
    anonymizer: Anonymizer
    count: int
    seed: int
    reporter: Reporter
    rows: list[Example] = field(default_factory=list)
    scenarios: list[Scenario] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    findings: Counter[str] = field(default_factory=Counter)
    failures: list[CallFailed] = field(default_factory=list)
    requests: int = 0
    exhausted: str = ""

    def run(self) -> str:
        """Go round until there are enough rows. Returns why there are not, or ""."""
        limit, barren = call_limit(self.count), 0
        while (before := len(self.rows)) < self.count:
            self.reporter.progress("Writing cases", before, self.count)
            last = f" The last failure: {self.failures[-1]}" if self.failures else ""
            if self.exhausted:
                return self.exhausted
            if barren == _BARREN_ROUNDS:
                return f"{_BARREN_ROUNDS} rounds in a row brought nothing new.{last}"
            if self.requests + 2 > limit:
                return f"The limit of {limit} requests for {self.count} cases is reached.{last}"
            needed = math.ceil((self.count - before) / CASES_PER_SCENARIO)
            self._write_cases(self._plan(min(needed, _SCENARIOS_PER_PLAN, limit - self.requests - 1)))
            barren = 0 if len(self.rows) > before else barren + 1
        return ""

    def _plan(self, wanted: int) -> list[Scenario]:
        (reply,) = self._ask_all([generator.ask_for_scenarios(self.brief, wanted, self.scenarios)])
        offered = generator.read_scenarios(reply, len(self.scenarios))
        repeats = find_duplicates([scenario.situation for scenario in (*self.scenarios, *offered)])
        fresh = [s for s, repeat in zip(offered, repeats[len(self.scenarios) :], strict=True) if not repeat]
        self.scenarios += fresh[:wanted]
        return fresh[:wanted]

    def _write_cases(self, scenarios: Sequence[Scenario]) -> None:
        questions = [generator.ask_for_cases(self.brief, s, CASES_PER_SCENARIO) for s in scenarios]
        first, replies = self.requests, self._ask_all(questions)
        candidates = []
        for number, (scenario, reply) in enumerate(zip(scenarios, replies, strict=True)):
            cases, unreadable = generator.read_cases(reply)
            self.dropped += Counter(unreadable=unreadable)
            rows = [row for task, answer in cases if (row := self._row(scenario, task, answer))]
            if rows:
                # Ids exist only now. Tying the stored reply to them lets `forget` erase it.
                self._ask(questions[number], first + number, about=[row.id for row in rows])
            candidates += rows
        tasks = [row.task_input for row in candidates]
        known = matches(tasks, [row.task_input for row in (*self.pool, *self.rows)])
        for row, old, new in zip(candidates, known, find_duplicates(tasks), strict=True):
            if old or new:
                self.dropped[DUPLICATE] += 1
            elif len(self.rows) == self.count:
                self.dropped["over_count"] += 1
            else:
                self.rows.append(row)

    def _row(self, scenario: Scenario, task: str, answer: str) -> Example | None:
        if self.brief.labels:
            answer = next(
                (label for label in self.brief.labels if label.casefold() == answer.casefold()), answer
            )
        provenance = {"scenario": scenario.id, "kind": scenario.kind, "model": self.client.endpoint.name}
        if scenario.kind in _DOUBTS:
            provenance["doubt"] = _DOUBTS[scenario.kind]
        if self.brief.triggers:
            provenance["case"] = "trigger"
        raw = Example(
            "", task, answer, scenario.difficulty, scenario.category, SYNTHETIC, provenance=provenance
        )
        try:
            row, found = self.anonymizer.clean_row(raw, secrets_only=True)
        except ScanFailed:
            self.dropped[SCAN_FAILED] += 1
            return None
        row = replace(row, id=task_id(row.task_input))
        if reason := self._fault(row):
            self.dropped[reason] += 1
            return None
        self.findings += found
        return row

    def _fault(self, row: Example) -> str | None:
        # A small model may copy the "..." out of the format that it was shown.
        if not (row.task_input.strip(". …") and row.expected_behavior.strip(". …")):
            return "empty"
        if self.brief.labels and row.expected_behavior not in self.brief.labels:
            return "unknown_label"
        if not self.brief.triggers and gives_away(row.task_input, row.expected_behavior):
            return "answer_in_task"
        return FORGOTTEN if self.dataset.is_forgotten(row) else None

    def _ask_all(self, questions: Sequence[SynthRequest]) -> list[str]:
        """The replies in order, with "" for one that could not be had."""

        def ask(number: int) -> str:
            try:
                return self._ask(questions[number], self.requests + number)
            except BudgetExhausted as error:
                self.exhausted = str(error)
                return ""

        replies = run_all(ask, range(len(questions)), concurrency=self.client.endpoint.concurrency)
        self.requests += len(questions)
        self.failures += [reply for reply in replies if isinstance(reply, CallFailed)]
        return ["" if isinstance(reply, CallFailed) else reply for reply in replies]

    def _ask(self, question: SynthRequest, number: int, about: Sequence[str] = ()) -> str:
        # An interrupted run finds its replies stored. Once it has added rows, the next gets new ones.
        draw = fingerprint(self.seed, len(self.pool), number)
        return self.client.complete(
            question.messages,
            temperature=_TEMPERATURE,
            max_tokens=_MAX_TOKENS,
            seed=int(draw[:7], 16),
            schema=question.schema,
            about=about,
        ).text
