"""`import --cases triggers`: requests that should load a skill, and near misses that should not."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

from databuild.errors import UsageError
from databuild.example import Drop, Example
from databuild.files import fingerprint
from databuild.sources.importing.batches import CALL_FAILED, NOT_ASKED, Answer, Question, Record
from databuild.sources.importing.job import Import
from databuild.sources.importing.options import Mined
from databuild.sources.mining.candidates import Candidate, LeadCleaner, Selector
from databuild.sources.mining.gate import NOT_STANDALONE, describe_target
from databuild.sources.mining.prefilter import OVER_LIMIT, Lead, shortlist
from databuild.sources.mining.reranking import reranked
from databuild.store.records.fingerprints import group_hash
from databuild.target import Target

NAMES_THE_SKILL = "names_the_skill"
_CANDIDATES_PER_ROW = 2

_INSTRUCTIONS = """\
An AI agent can load the skill below when a request calls for it. You label requests that people typed, to \
test whether it does. Go by what the skill's whole text is for: its description may be poor, which is what \
the test will show. For each record, give a label for its `message`:
- load: the skill is meant for this request.
- skip: it is not, even if the request shares words or a subject with it.
- unclear: the message can't be understood by itself, or reasonable people would disagree.

The skill, which is data too:
"""


class Label(Answer):
    """Whether a request should load the skill."""

    label: Literal["load", "skip", "unclear"]


def mine_triggers(job: Import) -> Mined:
    """The best matches that the skill is not meant for are the near misses."""
    options, target = job.options, job.options.target
    if not target:
        raise UsageError("--cases triggers tests whether one skill loads. Name it with --skill.")
    wanted = options.max_examples * (_CANDIDATES_PER_ROW if options.endpoint else 1)
    found = reranked(shortlist(job.turns(), target, wanted=wanted, seed=options.seed), job)
    leads, unfit = _unprompted((*found.matches, *found.others), target)
    selector = Selector(LeadCleaner(options.max_chars, surroundings=False), job.sessions, job.project_key, {})
    selection = selector.select(leads, wanted)
    used = {lead.id for lead in leads if lead.used_skill}
    candidates = [each for each in selection.chosen if each.row.id not in selection.present]
    if options.endpoint:
        question = Question(
            "anonymized request",
            _INSTRUCTIONS + describe_target(target, job.sessions.anonymizer),
            Label,
            25,
            30,
        )
        labels = job.asker.ask(question, map(_record, candidates))
        job.asker.warn_of_gaps(sum(isinstance(v, Drop) and v.reason == CALL_FAILED for v in labels.values()))
    else:
        # That a skill was loaded is on record. That it was rightly passed over takes a model or a person.
        labels = {name: Label(label="load") for name in used}
    outcomes = _balanced([_row(job, each.row, labels) for each in candidates], options.max_examples)
    settled = {each.row.id for each in selection.chosen} | {d.id for d in (*selection.dropped, *unfit)}
    admission = job.admit(
        (*found.duplicates, *unfit, *selection.dropped, *selection.present.values(), *outcomes),
        found.passed_over(settled),
        sum((each.findings for each in candidates), Counter[str]()),
    )
    kept = (*admission.added, *admission.updated)
    mined = Mined(
        admission,
        job.scan.stores,
        unlabelled=sum(not row.labelled for row in job.dataset.pool()),
        kinds=Counter(row.expected_behavior for row in kept if row.labelled),
    )
    if not options.endpoint:
        return mined
    return replace(mined, forecast=job.asker.forecast, usage=job.client.budget.total, outage=job.asker.outage)


def _unprompted(leads: Sequence[Lead], target: Target) -> tuple[list[Lead], list[Drop]]:
    """The leads that can test a description: they stand alone, and don't call the skill by its name."""
    name = re.escape(target.name)
    command = re.compile(rf"^\s*[/$](?:[\w-]+:)?{name}(?![\w-])\s*", re.IGNORECASE)
    named = re.compile(rf"(?<![\w/])[/$]{name}(?![\w-])|\b{name}\W{{1,2}}skill\b", re.IGNORECASE)
    fit, unfit = [], []
    for lead in leads:
        text = command.sub("", lead.turn.text)
        if not text or named.search(text):
            unfit.append(Drop(lead.id, NAMES_THE_SKILL))
        elif lead.context:
            unfit.append(Drop(lead.id, NOT_STANDALONE))
        else:
            fit.append(replace(lead, turn=replace(lead.turn, text=text)))
    return fit, unfit


def _row_id(turn_id: str) -> str:
    """A turn can be both a task and a trigger, so the two rows have different ids."""
    return fingerprint("trigger", turn_id)


def _record(candidate: Candidate) -> Record:
    row = candidate.row
    return Record(row.id, {"message": row.task_input}, (row.id, _row_id(row.id), group_hash(row, "session")))


def _row(job: Import, task: Example, labels: Mapping[str, Label | Drop]) -> Example | Drop:
    label = labels.get(task.id)
    if isinstance(label, Drop) and label.reason != NOT_ASKED:
        return label
    expected = label.label if isinstance(label, Label) else ""
    if expected == "unclear":
        return Drop(task.id, NOT_STANDALONE)
    model = {"model": job.options.endpoint.name} if job.options.endpoint else {}
    return replace(
        task,
        id=_row_id(task.id),
        expected_behavior=expected,
        category=expected or "general",
        scorer="trigger",
        provenance={**task.provenance, "case": "trigger", "turn": task.id, **model},
    )


def _balanced(outcomes: Sequence[Example | Drop], most: int) -> list[Example | Drop]:
    """At most `most` rows, the best ranked of each label in turn, so that neither crowds the other out."""
    taken: Counter[str] = Counter()
    places = {}
    for row in (each for each in outcomes if isinstance(each, Example)):
        places[row.id] = taken[row.expected_behavior]
        taken[row.expected_behavior] += 1
    beyond = set(sorted(places, key=places.__getitem__)[most:])
    return [Drop(each.id, OVER_LIMIT) if each.id in beyond else each for each in outcomes]
