"""Everything that scoring needs. `gather.prepare` collects and checks it before the first call."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from statistics import fmean

from databuild.consent import Ask, allow_history, allow_history_to
from databuild.errors import UsageError
from databuild.example import GOLDEN, SYNTHETIC, Example
from databuild.models import Budget, ModelClient, ReplyCache
from databuild.privacy import Anonymizer
from databuild.progress import Reporter
from databuild.settings import Endpoint, Role, TargetSettings
from databuild.store import Dataset, Version
from databuild.target import Target, installed_skills
from databuild.text import count
from databuild.workspace import Workspace
from evolve import scorers
from evolve.options import DEFAULT_MAX_COST
from evolve.prepare.cases import Cases
from evolve.prompts import placeholders
from evolve.prompts.constraints import Constraints
from evolve.runners import OWN_MODEL
from evolve.runners.checkouts.source import CheckoutSource
from evolve.runners.factory import make_runner
from evolve.scorers.command import file_hashes
from evolve.scoring import drift
from evolve.scoring.graders import grader_for
from evolve.scoring.harness import Harness
from evolve.scoring.user_tests import UserTests
from evolve.verdict.vetting import HoldoutFacts


@dataclass(frozen=True)
class Job:
    """One prompt, the rows that it can be scored on, and the models and programs that will do it."""

    workspace: Workspace
    target: Target
    dataset: Dataset
    version: Version | None
    """None when the pool is scored."""
    rows: tuple[Example, ...]
    """Those of train and val, or of the pool, that the runner can score."""
    config: TargetSettings
    cases: Cases
    endpoints: Mapping[Role, Endpoint]
    anonymizer: Anonymizer
    reporter: Reporter
    holdout: HoldoutFacts
    totals: Counter[str]
    """The sum of `Cases.tally` over every row, the holdout's too."""
    checkouts: CheckoutSource | None = None
    _task_clients: list[ModelClient] = field(default_factory=list, repr=False, compare=False)

    @property
    def default_scorer(self) -> str:
        return self.cases.default_scorer

    def scorer_name(self, row: Example) -> str:
        return self.cases.scorer_name(row)

    def can_score(self, row: Example) -> bool:
        return self.cases.can_score(row)

    def calls_for(self, row: Example) -> int:
        return self.cases.calls_for(row)

    @property
    def train(self) -> tuple[Example, ...]:
        return tuple(filter(self.can_score, self.version.train if self.version else ()))

    @property
    def val(self) -> tuple[Example, ...]:
        return tuple(filter(self.can_score, self.version.val if self.version else ()))

    @property
    def holdout_calls(self) -> int:
        """The most calls that scoring one prompt once on the holdout can take."""
        return self.holdout.totals["calls"]

    @property
    def holdout_is_judged(self) -> bool:
        return bool(self.holdout.scorers & scorers.JUDGED)

    @property
    def is_trigger(self) -> bool:
        """Whether every row is a trigger case, so that a run edits only the description."""
        return self.scorer_names == ("trigger",)

    @property
    def scorer_files(self) -> dict[str, str]:
        """The hash of each of the score command's own files, as they are at this moment."""
        is_used = "command" in {*self.scorer_names, *self.holdout.scorers}
        command = self.config.score_command
        return file_hashes(command, self.workspace.root) if command and is_used else {}

    @property
    def doubts(self) -> tuple[str, ...]:
        """What the evidence must say about the way in which the rows were run."""
        found = []
        if left_out := sum(self.cases.lacks_in(self.totals, left_out=True).values()):
            found.append(f"Left out, because the runner lacks what they need: {count(left_out, 'row')}.")
        if forced := sum(self.cases.lacks_in(self.totals, left_out=False).values()):
            found.append(
                f"--ignore-needs let in {count(forced, 'row')} of the dataset although the runner lacks what "
                "they need. Their scores may say little about the prompt."
            )
        if self.checkouts and self.checkouts.sandbox is None:
            found.append("The agent ran with no sandbox, so it could have read later commits in the clone.")
        return tuple(found)

    @property
    def runs_in_process(self) -> bool:
        return "task" in self.endpoints and self.endpoints["task"].runs_in_process

    @property
    def priced(self) -> bool:
        prices = [(endpoint.input_price, endpoint.output_price) for endpoint in self.endpoints.values()]
        return any(price != (None, None) for price in prices)

    @property
    def scorer_names(self) -> tuple[str, ...]:
        return tuple(sorted({self.scorer_name(row) for row in self.rows}))

    @property
    def judged_scorers(self) -> tuple[str, ...]:
        """Those of `scorer_names` that ask the judge."""
        return tuple(name for name in self.scorer_names if name in scorers.JUDGED)

    @property
    def calls_per_row(self) -> float:
        return fmean(map(self.calls_for, self.rows))

    @property
    def labels(self) -> tuple[str, ...]:
        found = {row.expected_behavior.strip() for row in self.rows if self.scorer_name(row) == "label"}
        return self.config.labels or tuple(sorted(found))

    @property
    def constrains_labels(self) -> bool:
        if self.scorer_names != ("label",) or self.config.runner != "chat":
            return False
        return self.runs_in_process if self.config.constrain_labels is None else self.config.constrain_labels

    @property
    def replies_were_constrained(self) -> bool:
        """Read it after scoring: a server may have refused to hold replies to the labels."""
        return self.constrains_labels and all(client.schema_honoured for client in self._task_clients)

    @property
    def judges_itself(self) -> bool:
        task, judge = self.endpoints.get("task"), self.endpoints.get("judge")
        return bool(task and judge and task.model == judge.model and self.judged_scorers)

    def masked(self, text: str, name: object) -> str:
        """`text` without its secrets, which go to no model and into no report."""
        cleaned = self.anonymizer.clean([text], secrets_only=True)
        if cleaned.texts[0] != text:
            found = count(cleaned.findings.total(), "secret")
            self.reporter.warn(f"{name} holds {found}. Models and reports get a placeholder instead.")
        return cleaned.texts[0]

    def constraints(self, baseline: str) -> Constraints:
        return Constraints(baseline, self.config.limits, self.train, only_description=self.is_trigger)

    def failure_of_tests(self, prompt: str) -> str | None:
        """What `--test-command` said, if `prompt` fails it."""
        command = self.config.test_command
        return (
            UserTests(command, self.target, self.workspace).failure(prompt, self.anonymizer)
            if command
            else None
        )

    def cost_limit(self, asked: float | None) -> float | None:
        if asked is not None and not self.priced:
            raise UsageError(
                "--max-cost needs input_price and output_price under [models.default] in databuild.toml."
            )
        return asked or (DEFAULT_MAX_COST if self.priced else None)

    def budget(self, max_calls: int, max_cost: float | None = None, journal: Path | None = None) -> Budget:
        budget = Budget(max_calls, self.cost_limit(max_cost), journal=journal)
        for role in self.endpoints:
            self.client(role, budget)  # which refuses a role without prices, before any other is paid
        if self.priced and self.config.runner in OWN_MODEL:
            self.reporter.warn(
                f"The cost and its limit leave out what the {self.config.runner} agent spends."
            )
        return budget

    def client(self, role: Role, budget: Budget) -> ModelClient:
        cache = ReplyCache(self.workspace)
        return ModelClient(self.endpoints[role], role, cache=cache, budget=budget, reporter=self.reporter)

    def harness(self, baseline: str, budget: Budget) -> Harness:
        def task_client() -> ModelClient:
            self._task_clients.append(self.client("task", budget))
            return self._task_clients[-1]

        runner = make_runner(
            self.config.runner,
            target=self.target,
            settings=self.config,
            workspace=self.workspace,
            cache=ReplyCache(self.workspace),
            budget=budget,
            anonymizer=self.anonymizer,
            client=task_client,
            labels=self.labels if self.constrains_labels else (),
            checkouts=self.checkouts,
            other_skills=self._other_skills() if self.totals["triggers"] else (),
        )
        values = {
            name: self.masked(value, f"The variable {name}") for name, value in self.config.vars.items()
        }
        context = scorers.ScorerContext(
            baseline=placeholders.fill(baseline, values),
            labels=self.labels,
            judge=lambda: self.client("judge", budget),
            command=self.config.score_command or "",
            folder=self.workspace.root,
            anonymizer=self.anonymizer,
            skill=self.target.name,
        )
        scorer = cache(lambda name: scorers.REGISTRY[name](context))
        depends_on = (self.labels, self.config.score_command, self.scorer_files)
        harness = Harness(
            runner,
            lambda row: scorer(self.scorer_name(row)),
            baseline,
            self.config.template,
            values,
            self.reporter,
            self.runs_in_process,
            grader_of=lambda row: grader_for(
                row, self.scorer_name(row), scorer(self.scorer_name(row)), depends_on
            ),
            is_trigger=self.cases.is_trigger,
            trigger_skill=self.target.name if self.totals["triggers"] else "",
        )
        return drift.in_current_era(harness, self.workspace)

    def ask_to_send_history(self, ask: Ask) -> None:
        if self.holdout.from_history or any(row.source not in (GOLDEN, SYNTHETIC) for row in self.rows):
            for endpoint in self.endpoints.values():
                allow_history(self.workspace, endpoint, ask)
            if self.config.runner in OWN_MODEL:
                allow_history_to(self.workspace, f"the {self.config.runner} agent and its model", ask)

    def _other_skills(self) -> list[Target]:
        """The skills that compete with the target for a task."""
        skills = [
            one
            for one in installed_skills(self.workspace.root)
            if one.is_skill and one.name != self.target.name
        ]
        texts = self.anonymizer.clean([one.text for one in skills], secrets_only=True).texts
        return [replace(one, text=text) for one, text in zip(skills, texts, strict=True)]
