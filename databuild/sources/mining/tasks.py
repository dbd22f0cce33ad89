"""From history to tasks: prefilter, anonymize, dedupe, model gate, replays. Every turn is accounted for."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from databuild.example import Drop, Example
from databuild.models import Usage
from databuild.privacy import Anonymizer, ScanFailed
from databuild.sources.admit import ALREADY_THERE
from databuild.sources.importing.batches import CALL_FAILED
from databuild.sources.importing.job import Import
from databuild.sources.importing.options import Forecast, Mined
from databuild.sources.mining.candidates import Candidate, LeadCleaner, Selection, Selector
from databuild.sources.mining.gate import GIVES_AWAY, IRRELEVANT, NOT_STANDALONE, Categories, Gate
from databuild.sources.mining.labelling import Labeller
from databuild.sources.mining.prefilter import Lead, shortlist
from databuild.sources.mining.replays import LoadConversation, kind_of, needs_by_tools, with_replays
from databuild.sources.mining.reranking import reranked
from databuild.text import count
from importers import SOURCES

CANDIDATES_PER_ROW = 3
_TURNED_DOWN = (IRRELEVANT, NOT_STANDALONE, GIVES_AWAY)


@dataclass(frozen=True)
class _Gated:
    outcomes: Mapping[str, Example | Drop]
    """For each candidate that was reached."""
    forecast: Forecast = field(default_factory=Forecast)
    usage: Usage = field(default_factory=Usage)
    outage: str = ""

    def judged(self) -> set[str]:
        """The candidates on which the model gave a verdict, for or against."""
        return {
            row_id
            for row_id, outcome in self.outcomes.items()
            if isinstance(outcome, Example) or outcome.reason in _TURNED_DOWN
        }


def mine_tasks(job: Import) -> Mined:
    """Add the best turns of the history to the pool. Nothing but model replies is stored before the end."""
    dataset, options = job.dataset, job.options
    waiting = {row.id: row for row in job.pool.values() if options.endpoint and _awaits_label(row)}
    wanted = options.max_examples * (CANDIDATES_PER_ROW if options.endpoint else 1)

    found = shortlist(job.turns(), options.target, wanted=wanted, seed=options.seed, hold=waiting)
    found = reranked(found, job)
    if options.endpoint and (warning := found.too_few_sessions(options.target)):
        job.reporter.warn(warning)
    ranked = found.matches + found.others if options.endpoint else found.matches
    leads = {lead.id: replace(lead, turn=job.forgotten.hide_from(lead.turn)) for lead in ranked}
    cleaner = LeadCleaner(options.max_chars, surroundings=bool(options.endpoint))
    selection = Selector(cleaner, job.sessions, job.project_key, job.pool).select(
        list(leads.values()), wanted, [lead for lead in leads.values() if lead.id in waiting]
    )
    candidates = {each.row.id: each for each in (*selection.chosen, *selection.held)}
    if options.endpoint:
        gated = _label(job, selection, _earlier_rows(job, waiting.values(), selection, candidates))
    else:
        gated = _Gated({name: selection.present.get(name, each.row) for name, each in candidates.items()})
    outcomes = _replayed(job, gated.outcomes, leads, cleaner)
    completed = _completed(job, outcomes, leads, cleaner)
    outcomes |= completed

    rows = [each for each in outcomes.values() if isinstance(each, Example)]
    known = [candidates[row.id] for row in rows if row.id in candidates]
    # A row whose turn has left the history could never be had again, so it stays whatever the model says.
    judged = set() if options.dry_run else gated.judged() & candidates.keys() & waiting.keys()
    unlabelled = {row.id for row in rows if not row.labelled}
    with dataset.workspace.lock():
        untouched = frozenset(row.id for row in dataset.pool() if row.id in judged and not row.review)
        admission = job.admit(
            (*found.duplicates, *selection.dropped, *outcomes.values()),
            found.passed_over({*outcomes, *(drop.id for drop in selection.dropped)}),
            sum((each.findings for each in known), Counter[str]()),
            context={
                each.row.id: each.context for each in known if each.context and each.row.id in unlabelled
            },
            withdrawn=untouched,
        )
        staying = [row for row in dataset.pool() if row.labelled or row.id not in untouched]
        if untouched and not admission.intake.kept:  # `admit` stores nothing unless a row gets in.
            dataset.save_pool(staying)
    sorts_by_need = options.upgrade or (options.endpoint and not options.dry_run)
    return Mined(
        admission,
        job.scan.stores,
        removed=len(untouched - {row.id for row in staying}),
        unlabelled=sum(map(_awaits_label, staying)),
        forecast=gated.forecast,
        usage=gated.usage,
        outage=gated.outage,
        replayed=sum(row.id in completed for row in admission.updated),
        kinds=Counter(map(kind_of, (*admission.added, *admission.updated)) if sorts_by_need else ()),
    )


def _awaits_label(row: Example) -> bool:
    return row.source in SOURCES and not row.labelled and row.review != "rejected" and not row.scorer


def _takes_replays(job: Import) -> bool:
    return job.options.upgrade or job.dataset.takes_replays


def _replayed(
    job: Import, outcomes: Mapping[str, Example | Drop], leads: Mapping[str, Lead], cleaner: LeadCleaner
) -> dict[str, Example | Drop]:
    rows = [each for each in outcomes.values() if isinstance(each, Example)]
    if job.options.upgrade and not job.options.endpoint:
        rows = [replace(r, provenance={**r.provenance, "needs": needs_by_tools(leads[r.id])}) for r in rows]
    if not _takes_replays(job):
        return dict(outcomes)
    load = LoadConversation(cleaner, job.options.replay_chars)
    replayed = with_replays(rows, leads, job.sessions, load, job.history.repos)
    return {**outcomes, **{each.id: each for each in replayed}}


def _completed(
    job: Import, outcomes: Mapping[str, Example | Drop], leads: Mapping[str, Lead], cleaner: LeadCleaner
) -> dict[str, Example]:
    """Rows of an earlier import, each with the replay or the commit that it lacked and can now have."""
    if not job.options.upgrade:
        return {}
    lacking = []
    for name, outcome in outcomes.items():
        row = job.pool.get(name)
        if not (row and name in leads and isinstance(outcome, Drop) and outcome.reason == ALREADY_THERE):
            continue
        if row.replay is None:
            needs = row.provenance.get("needs", () if row.labelled else needs_by_tools(leads[name]))
        else:
            needs = ["repo"] if "repo" in row.replay.needs and not row.replay.commit else []
        if needs:
            lacking.append(replace(row, provenance={"needs": needs}))
    load = LoadConversation(cleaner, job.options.replay_chars)
    completed = {}
    for new in with_replays(lacking, leads, job.sessions, load, job.history.repos):
        if isinstance(new, Example) and new.replay:
            old = job.pool[new.id]
            replay = replace(old.replay, commit=new.replay.commit) if old.replay else new.replay
            if replay != old.replay:
                completed[new.id] = replace(old, replay=replay)
    return completed


def _earlier_rows(
    job: Import, waiting: Iterable[Example], selection: Selection, candidates: Mapping[str, Candidate]
) -> dict[str, Candidate]:
    """Unlabelled rows of the pool as candidates: with their turn, unless it is gone or they were edited."""
    anonymizer: Anonymizer = job.sessions.anonymizer
    failed = {drop.id for drop in selection.dropped}
    earlier = {}
    for row in waiting:
        if row.id in candidates and row.review != "edited":
            earlier[row.id] = candidates[row.id]
        elif row.id in candidates or (job.history.covers(row) and row.id not in failed):
            with suppress(ScanFailed):  # It is not sent, and stays unlabelled.
                earlier[row.id] = Candidate(anonymizer.clean_row(row)[0])
    return earlier


def _label(job: Import, selection: Selection, earlier: Mapping[str, Candidate]) -> _Gated:
    options, reporter = job.options, job.reporter
    gate = Gate(job.client, options.target, job.sessions.anonymizer, options.max_chars, _takes_replays(job))

    def approve(forecast: Forecast) -> None:
        job.approve(f"{forecast.describe('anonymized turn')}, one call for each")

    labeller = Labeller(gate, Categories(job.pool.values()), None if options.dry_run else approve, reporter)
    ranked = [earlier.get(each.row.id, each) for each in selection.chosen]
    reached = labeller.label(ranked, options.max_examples, selection.present, list(earlier.values()))
    setbacks = labeller.setbacks
    if setbacks.exhausted:
        reporter.warn("--max-calls stopped the model gate. The same command again goes on from there.")
    outage = ""
    if setbacks.failure:
        failed = sum(isinstance(v, Drop) and v.reason == CALL_FAILED for v in labeller.verdicts.values())
        message = (
            f"No verdict for {count(failed, 'turn')}: {setbacks.failure} The same command tries them again."
        )
        if setbacks.gave_up or failed == len(labeller.verdicts):
            outage = message
        else:
            reporter.warn(message)
    outcomes = {name: drop for name, drop in selection.present.items() if name in reached} | labeller.verdicts
    return _Gated(outcomes, labeller.forecast, job.client.budget.total, outage)
