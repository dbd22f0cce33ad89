"""`databuild lessons`, from the scan to the report."""

import heapq
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from databuild.errors import DatabuildError, Refused
from databuild.example import CORRECTION, Example
from databuild.lessons import sealing
from databuild.lessons.grouping import MAX_EMBEDDED
from databuild.lessons.lessons import Lessons, Quote
from databuild.lessons.recurring import REQUESTS_PER_CALL, recurring_by_model, recurring_by_words
from databuild.lessons.themes import quotes_of, themes_by_model, themes_by_words
from databuild.privacy import session_pseudonym
from databuild.sources.corrections.finding import show
from databuild.sources.corrections.mine import REACTIONS_PER_CASE, MinedCorrections, mine_corrections
from databuild.sources.corrections.reactions import OVER_LIMIT, Reaction, gather
from databuild.sources.corrections.remark import Remark
from databuild.sources.importing.batches import CALL_FAILED, OVER_BUDGET
from databuild.sources.importing.job import Import
from databuild.sources.importing.options import Mined
from databuild.sources.mining.prefilter import skill_key
from databuild.sources.mining.terms import is_acknowledgement
from databuild.store import Version
from databuild.store.upgrade import check_upgrade
from databuild.store.versions.freeze import freeze
from databuild.target import installed_skills
from importers import Turn

_SINGLES = 5
_SORTING_CALLS = 2
"""One names the themes, and one the kinds of task."""
_SESSIONS_COUNTED = 100


@dataclass(frozen=True)
class Learnt:
    """The report, which a dry run lacks, and the import behind it, which takes a model."""

    lessons: Lessons | None
    mined: Mined | None


@dataclass
class _Survey:
    """What is kept of the turns as they stream by: the newest requests, and which skills were used."""

    limit: int
    turns: int = 0
    used_skills: set[str] = field(default_factory=set)
    answered: set[str] = field(default_factory=set)
    """Sessions in which the person reacted to the agent: enough of them to tell if a verdict is possible."""
    _newest: list[tuple[float, str, Turn]] = field(default_factory=list)

    def watch(self, turns: Iterable[Turn]) -> Iterator[Turn]:
        for turn in turns:
            self.turns += 1
            self.used_skills.update(map(skill_key, turn.skills))
            if (turn.before or turn.refusals) and len(self.answered) < _SESSIONS_COUNTED:
                self.answered.add(session_pseudonym(turn.source, turn.lineage))
            if not is_acknowledgement(turn.text):
                push = heapq.heappush if len(self._newest) < self.limit else heapq.heappushpop
                push(self._newest, (turn.timestamp.timestamp() if turn.timestamp else 0, turn.id, turn))
            yield turn

    def requests(self, job: Import) -> list[Remark]:
        newest = (Remark(turn) for *_, turn in sorted(self._newest, reverse=True))
        return [
            r for r in newest if not job.forgotten.covers_row(Example(r.id, r.turn.text, session=r.session))
        ]


def learn(job: Import, *, no_holdout: bool) -> Learnt:
    """Import corrections, set sessions aside for the verdict, and report on the others."""
    options, dataset = job.options, job.dataset
    survey = _Survey(options.max_examples * REACTIONS_PER_CASE)
    turns = survey.watch(job.turns())
    found = _corrections(job, turns) if options.endpoint else None
    reactions = found.reactions if found else gather(turns, survey.limit, job.forgotten).reactions
    if found and found.mined.outage:
        raise DatabuildError(found.mined.outage)
    if options.dry_run or not survey.turns:
        return Learnt(None, _with_later_calls(found.mined, survey) if found else None)

    requests = survey.requests(job)
    complaints = [each for each in reactions if (found.is_correction(each) if found else each.is_certain)]
    # Until a model has been through all of it, any session that goes on past one message may hold a case.
    dropped = found.mined.admission.intake.dropped if found else {}
    unfinished = any(dropped.get(reason) for reason in (OVER_LIMIT, OVER_BUDGET, CALL_FAILED))
    whole = found and not unfinished and not job.asker.setbacks.exhausted
    cases = {row.session for row in dataset.pool() if row.provenance.get("case") == CORRECTION}
    reading = sealing.choose_sessions(
        dataset,
        _split(job, freezing=bool(found)),
        {each.session for each in requests} | {each.session for each in reactions},
        likely=len(cases if whole else survey.answered),
        no_holdout=no_holdout,
    )
    sealing.record_reading(dataset, reading)
    if dataset.exists:  # Or the next run would take these sources for new ones, and leave them out.
        dataset.save(repos=job.history.repos, sources=job.sources_read)
    complaints = [each for each in complaints if each.session in reading.sessions]
    requests = [each for each in requests if each.session in reading.sessions]

    skills = [
        skill
        for root in dict.fromkeys((dataset.workspace.root, *(repo.resolve() for repo in job.history.repos)))
        for skill in installed_skills(root, job.history.homes)
    ]
    unsorted = False
    if found:
        themes = themes_by_model(complaints, found.findings, options.target, job.asker, job.sessions)
        unsorted = bool(job.asker.gaps)
        recurring = recurring_by_model(requests, skills, job.asker, job.sessions)
    else:
        lengths: Counter[str] = Counter()
        for each in requests:
            lengths[each.session] += len(each.turn.reply)
        themes = themes_by_words(complaints, job.sessions, job.embed, lengths)
        recurring = recurring_by_words(requests, skills, job.sessions, job.embed, lengths)
    read = [each for each in reactions if each.session in reading.sessions]
    themed = {turn for theme in themes for turn in theme.turns}
    lessons = Lessons(
        dataset.name,
        dataset.workspace.relative(options.target.path) if options.target else "",
        options.endpoint.name if options.endpoint else "",
        len(reading.sessions),
        reading.set_aside,
        reading.unsealed,
        corrections=tuple(dict.fromkeys(each.turn.id for each in complaints)),
        refusals=sum(each.refusal is not None for each in read),
        interruptions=sum(each.is_certain and each.refusal is None for each in read),
        themes=tuple(themes),
        singles=_singles(job, [each for each in complaints if each.turn.id not in themed]),
        recurring=tuple(recurring),
        unused_skills=tuple(sorted({s.name for s in skills if skill_key(s.name) not in survey.used_skills})),
        notes=(
            *(dict.fromkeys(job.asker.gaps) if found else _grouped_by(job)),
            *(
                f"This report read sessions of {name}'s holdout, which is now spent."
                for name in reading.spends
            ),
        ),
        holdout_spent=reading.is_spent,
        incomplete=unsorted or bool(found and any(each.id in found.unanswered for each in read)),
    )
    return Learnt(lessons, replace(found.mined, usage=job.client.budget.total) if found else None)


def _corrections(job: Import, turns: Iterable[Turn]) -> MinedCorrections:
    """Under --max-calls, the calls that turn findings into a report are held back."""
    check_upgrade(job.dataset.name, list(job.pool.values()), "replays")
    cap = job.options.max_calls or 0
    with job.client.budget.reserve(min(_SORTING_CALLS, cap // 3)):
        return mine_corrections(job, turns)


def _with_later_calls(mined: Mined, survey: _Survey) -> Mined:
    """A dry run's forecast, with the calls that label requests and name the themes and the kinds of task."""
    later = math.ceil(min(survey.turns, survey.limit) / REQUESTS_PER_CALL) + _SORTING_CALLS
    return replace(mined, forecast=replace(mined.forecast, most=mined.forecast.most + later))


def _split(job: Import, *, freezing: bool) -> Version | None:
    """The version whose sides the report keeps to. A pool that is too small to split has none."""
    dataset = job.dataset
    if freezing and dataset.pool():
        # A dataset that has been split before keeps its options, and so its groups keep their sides.
        changes: dict[str, Any] = {} if dataset.version_numbers() else {"ratios": sealing.RATIOS}
        with suppress(Refused):
            freeze(dataset, anonymizer=job.sessions.anonymizer, reporter=job.reporter, **changes)
    return dataset.version() if dataset.exists and dataset.version_numbers() else None


def _grouped_by(job: Import) -> tuple[str, ...]:
    by_meaning = f"Lists of up to {MAX_EMBEDDED} texts were grouped by meaning, with the `semantic` extra."
    return (by_meaning,) if job.embed else ()


def _singles(job: Import, reactions: Sequence[Reaction]) -> tuple[Quote, ...]:
    newest = reactions[:_SINGLES]
    return quotes_of(newest, job.sessions.apply(show, newest, "Anonymizing quotes"))
