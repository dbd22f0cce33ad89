"""One rollout of a real agent: stage it, run it, check what it touched, anonymize it and store it."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from databuild.errors import DatabuildError
from databuild.files import fingerprint
from databuild.models import Budget, CallFailed, ModelError, ReplyCache
from databuild.privacy import Anonymizer
from databuild.processes import CommandTooLong, Finished, is_file
from databuild.replay import render
from databuild.target import Target
from databuild.text import count, cut
from evolve.prompts import rendering
from evolve.runners.agent import Agent, AgentOutput, AgentSetup
from evolve.runners.checkouts.source import CheckoutSource
from evolve.runners.cleaning import Cleaner
from evolve.runners.rollout import Grade, Grader, Rollout, RunVoided, ScoringFailed, Task, ToolCall
from evolve.runners.secrecy import Secrecy
from evolve.runners.stage import Props, fresh_stage
from evolve.runners.stored_rollouts import StoredRollouts
from evolve.runners.target_copies import TargetCopies
from evolve.runners.workplace import Workplace, workplace_on

_ATTEMPTS = 2
_FAILURES_BEFORE_GIVING_UP = 3
_HOPELESS_STATUSES = (401, 402, 403, 404)


class AgentRunner:
    """Runs any `Agent`. `checkouts` serves rows with a commit, and `other_skills` trigger cases."""

    def __init__(
        self,
        agent: Agent,
        setup: AgentSetup,
        *,
        cache: ReplyCache,
        budget: Budget,
        anonymizer: Anonymizer,
        checkouts: CheckoutSource | None = None,
        other_skills: Sequence[Target] = (),
    ) -> None:
        self._agent, self._settings, self._target = agent, setup.settings, setup.target
        self._stored, self._budget, self._anonymizer = StoredRollouts(cache), budget, anonymizer
        self._checkouts = checkouts
        self._secrecy = Secrecy(setup.workspace)
        self._copies = TargetCopies(setup.target)
        self._props = Props.gather(setup.target, setup.settings.fixture, setup.workspace, other_skills)
        self._has_worked = False
        self._failures = 0
        self._lock = threading.Lock()
        self.name = agent.name
        self.concurrency = agent.concurrency
        self.destination = agent.destination
        self.identity = fingerprint(
            agent.name,
            agent.destination and agent.destination.base_url,
            [_release(word) for word in agent.program],
            setup.settings.model_dump(exclude={"concurrency", "sandbox_reads"}),
            setup.target.is_skill and setup.target.name,
            self._props.digest,
            *([checkouts.sandbox is not None, setup.settings.sandbox_reads] if checkouts else []),
        )

    def __call__(self, prompt: str, task: Task, *, salt: str = "", grader: Grader | None = None) -> Rollout:
        if self._target.kind == "command":
            prompt = rendering.render(prompt, task.text, name=self._target.name, folder=".")
        commit = self._commit(task)
        task = replace(task, text=self._with_conversation(task))
        where = [commit, task.is_trigger] if commit or task.is_trigger else []
        key = "rollout:" + fingerprint(self.identity, prompt, task.text, salt, *where)
        if (stored := self._stored.get(key, task.id, grader)) is not None:
            self._budget.record_cached("task")
            return stored
        self._budget.charge("task")
        rollout, altered = self._with_retries(prompt, task, commit, grader)
        self._stored.put(key, task.id, grader, rollout, altered=altered, checkout=bool(commit))
        return rollout

    def _commit(self, task: Task) -> str:
        commit = task.replay.commit if task.replay and not task.is_trigger else ""
        return commit if commit and self._checkouts and self._checkouts.clones.has(commit) else ""

    def _with_conversation(self, task: Task) -> str:
        """Few agents can be handed earlier turns, so all of them get those as text."""
        if task.replay is None or not (task.replay.messages or task.replay.steps):
            return task.text
        replay = self._copies.removed_from(task.replay)
        before = f"Earlier in this conversation, in which you are AGENT:\n\n{render(replay.messages)}\n\n"
        after = f"\n\nWhat you have done about it so far:\n\n{render(replay.steps)}" if replay.steps else ""
        return (f"{before}The person now says:\n\n" if replay.messages else "") + task.text + after

    def _with_retries(
        self, prompt: str, task: Task, commit: str, grader: Grader | None
    ) -> tuple[Rollout, bool]:
        for _ in range(_ATTEMPTS):
            try:
                with fresh_stage(self._props, prompt, is_trigger=task.is_trigger) as stage:
                    plain_env = self._secrecy.environment(stage, self._settings.pass_env)
                    with workplace_on(stage, plain_env, self._checkouts, commit) as place:
                        return self._attempt(place, task, grader)
            except ScoringFailed:
                raise
            except CallFailed as error:
                failure = error
                if error.timed_out:
                    break
        with self._lock:
            self._failures += 1
            if not self._has_worked and self._failures >= _FAILURES_BEFORE_GIVING_UP:
                raise ModelError(f"No rollout has worked. {failure} Check that the agent runs by hand.")
        raise failure

    def _attempt(self, place: Workplace, task: Task, grader: Grader | None) -> tuple[Rollout, bool]:
        """The anonymized rollout, and whether a scorer would see anything else in the raw one."""
        stage, settings = place.stage, self._settings
        launch = self._agent.launch(stage, stage.prompt, task.text)
        scripts = [
            Path(word) for word in self._agent.program if Path(word).is_absolute() and is_file(Path(word))
        ]
        launch = replace(launch, reads=[*launch.reads, *scripts])
        env = self._secrecy.environment(stage, (*self._agent.inherits, *settings.pass_env)) | dict(launch.env)
        try:
            finished = place.run_agent(launch, env, settings.timeout, settings.allow_writes)
        except CommandTooLong:
            raise CallFailed(f"Row {task.id} is too long for the command line of {self.name}.") from None
        session, cleaner = self._agent.read(stage, finished), Cleaner(self._anonymizer, stage, env)
        self._record_usage(session)
        self._check_secrecy(session, task, place, cleaner)
        session = self._checked(session, finished, task, cleaner)
        self._has_worked = True

        trace = tuple(
            ToolCall(call.name, cleaner.relative(call.arguments), cleaner.relative(call.result))
            for call in session.trace
        )
        skills = (self._target.name if name == stage.skill_name else name for name in session.skills)
        reply = cleaner.relative(session.reply or "")
        raw = Rollout(reply, trace, session.fault, place.diff(), tuple(dict.fromkeys(skills)))
        rollout = cleaner.rollout(raw, task.text)
        return replace(rollout, grade=_grade(grader, raw, rollout, place)), rollout != raw

    def _check_secrecy(self, session: AgentOutput, task: Task, place: Workplace, cleaner: Cleaner) -> None:
        calls = (*session.trace, ToolCall("reply", "", session.reply or ""))
        given = f"{place.stage.prompt}\n{task.text}"
        if call := self._secrecy.touched(
            place.stage,
            calls,
            given,
            sandboxed=place.sandbox is not None,
            has_past=place.checkout is not None,
        ):
            [tool] = cleaner.texts([call.name])
            raise RunVoided(
                f"The run is void: on row {task.id}, the agent's {cut(tool, 60)} touched the datasets or "
                "reports, where the answers lie. Remove whatever leads there from the prompt, the row and "
                "the fixture, then start a new run."
            )

    def _checked(self, session: AgentOutput, finished: Finished, task: Task, cleaner: Cleaner) -> AgentOutput:
        """`session` with any fault of the prompt's. What is not the prompt's fault is raised."""
        if task.is_trigger:
            # Once the skill has loaded, the rest is beside the point. Running out of turns without it is a
            # miss, but a crash or a time-out is not: counted as one, it would pass every near miss.
            loaded = {self._target.name, cleaner.stage.skill_name} & set(session.skills)
            if not loaded and (session.error or finished.timed_out or not _has_ended(session)):
                raise self._outage(session, finished, cleaner)
            return replace(session, fault="")
        # An agent waits on a dead server for minutes, so the time limit alone doesn't blame the prompt.
        # Where its model was never heard from, the harness finds out which it was.
        ran_on = finished.timed_out and not session.error and session.answered
        if session.fault == "endless" or finished.overflowed or ran_on:
            session = replace(session, reply="", fault="endless")
        elif session.error or not _has_ended(session):
            raise self._outage(session, finished, cleaner)
        if not session.loaded:
            raise CallFailed(f"The agent ({self.name}) never loaded the prompt, so its reply is no score.")
        return session

    def _outage(self, session: AgentOutput, finished: Finished, cleaner: Cleaner) -> DatabuildError:
        [said] = cleaner.texts([session.error or finished.stderr or finished.stdout])
        said = cut(" ".join(" ".join(said.strip().splitlines()[-3:]).split()), 400).rstrip(".")
        if session.status_code in _HOPELESS_STATUSES:
            return ModelError(f"The agent ({self.name}) was refused: {said}. Check its key, login and model.")
        if finished.timed_out:
            what = f"was silent for {count(round(self._settings.timeout), 'second')}"
        else:
            what = f"gave no reply (exit status {finished.status})"
        message = f"The agent ({self.name}) {what}{': ' if said else ''}{said}."
        if cleaner.stage.sandboxed and not session.answered:
            message += " If it misses a file in the sandbox, list that under sandbox_reads."
        return CallFailed(message, timed_out=finished.timed_out)

    def _record_usage(self, session: AgentOutput) -> None:
        model, cost = self.destination, None
        if model and (model.input_price is not None or model.output_price is not None):
            cost = session.input_tokens * (model.input_price or 0) / 1e6
            cost += session.output_tokens * (model.output_price or 0) / 1e6
        self._budget.record("task", session.input_tokens, session.output_tokens, cost)


def _has_ended(session: AgentOutput) -> bool:
    return session.reply is not None or bool(session.fault)


def _grade(grader: Grader | None, raw: Rollout, cleaned: Rollout, place: Workplace) -> Grade | None:
    if grader is None or raw.fault:
        return None
    if grader.in_checkout and place.checkout:
        return grader.in_checkout(cleaned, place)
    return grader.of_raw(raw) if grader.of_raw else None


def _release(word: str) -> object:
    """Changes when a program or script is updated."""
    path = Path(word)
    if not (path.is_absolute() and is_file(path)):
        return word
    status = path.stat()
    return [path.name, status.st_size, status.st_mtime_ns]
