"""From raw leads to distinct, anonymized candidates. No raw text gets past this module."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from databuild.example import Drop, Example
from databuild.hygiene.dedupe import dedupe
from databuild.privacy import Anonymizer, project_pseudonym, session_pseudonym
from databuild.replay import calls_of
from databuild.sources.admit import ALREADY_THERE, FORGOTTEN, SCAN_FAILED
from databuild.sources.importing.sessions import Sessions
from databuild.sources.mining.prefilter import Lead
from databuild.text import cut
from importers import Exchange
from importers.recording import Recording

_CONTEXT_CHARS = 400
_EARLIER_REPLY_CHARS = 600
_REPLY_CHARS = 1_000
_AFTER_CHARS = 500
_CALLS_SHOWN = 15
_CALL_CHARS = 160
_LONGEST_ARGUMENTS = 2_000
"""Longer ones hold a file's text. They are left out whole, which spares anonymizing them."""


@dataclass(frozen=True, slots=True)
class Candidate:
    """An unlabelled row and what surrounded it, all cleaned and then cut."""

    row: Example
    context: str = ""
    """What a short follow-up is compared together with."""
    before: tuple[Exchange, ...] = ()
    reply: str = ""
    after: str = ""
    findings: Counter[str] = field(default_factory=Counter)
    calls: tuple[str, ...] = ()
    """The first tool calls with which the agent answered."""


@dataclass(frozen=True)
class LeadCleaner:
    """Work for `Sessions.apply`, which makes a lead a candidate."""

    max_chars: int
    surroundings: bool
    """Only a model reads the replies, the tool calls and the next turn."""

    def raw(self, lead: Lead, recording: Recording) -> dict[str, Any]:
        turn = lead.turn
        shown = {"text": turn.text, "context": lead.context}
        if not self.surroundings:
            return shown
        calls = [call for step in recording.steps for call in calls_of(step)][:_CALLS_SHOWN]
        return shown | {
            "reply": turn.reply,
            "after": turn.after,
            "before": [(each.text, each.reply) for each in turn.before],
            "calls": [(c.name, c.arguments if len(c.arguments) <= _LONGEST_ARGUMENTS else "") for c in calls]
            or [(name, "") for name in turn.tools],
        }

    def __call__(self, lead: Lead, recording: Recording, anonymizer: Anonymizer) -> Candidate:
        turn = lead.turn
        cleaned = anonymizer.clean_values([self.raw(lead, recording)], project=turn.project or "")
        shown = cleaned.values[0]
        provenance: dict[str, Any] = {"cut": True} if len(shown["text"]) > self.max_chars else {}
        row = Example(
            turn.id,
            cut(shown["text"], self.max_chars),
            source=turn.source,
            session=session_pseudonym(turn.source, turn.lineage),
            provenance=provenance | ({"doubts": list(cleaned.doubts)} if cleaned.doubts else {}),
        )
        return Candidate(
            row,
            cut(shown["context"], _CONTEXT_CHARS),
            tuple(
                Exchange(cut(asked, _CONTEXT_CHARS), cut(answered, _EARLIER_REPLY_CHARS))
                for asked, answered in shown.get("before", ())
            ),
            cut(shown.get("reply", ""), _REPLY_CHARS),
            cut(shown.get("after", ""), _AFTER_CHARS),
            cleaned.findings,
            tuple(cut(" ".join(call).strip(), _CALL_CHARS) for call in shown.get("calls", ())),
        )


@dataclass(frozen=True)
class Selection:
    """A lead that is in none of these was not reached."""

    chosen: tuple[Candidate, ...]
    held: tuple[Candidate, ...]
    dropped: tuple[Drop, ...]
    present: Mapping[str, Drop]
    """Those of `chosen` that the pool would turn away. They keep their place, and nobody pays for them."""


@dataclass(frozen=True)
class Selector:
    """Cleans leads in rank order until there are enough distinct ones."""

    cleaner: LeadCleaner
    sessions: Sessions
    project_key: bytes
    """Stays in this process: workers don't get it."""
    pool: Mapping[str, Example]

    def select(self, leads: Sequence[Lead], wanted: int, held: Collection[Lead] = ()) -> Selection:
        """The first `wanted` leads that repeat no earlier one. Those in `held` are cleaned in any case."""
        chosen: dict[str, Candidate] = {}
        dropped: list[Drop] = []
        present: dict[str, Drop] = {}
        position = 0
        while len(chosen) < wanted and position < len(leads):
            # Rounds grow with the duplicates met, so that thousands of them don't take a round for each few.
            size = wanted - len(chosen) + len(dropped)
            fresh, failed = self._cleaned(leads[position : position + size])
            position += size
            repeats = self._repeats(fresh, chosen)
            dropped += failed
            for each in fresh:
                repeat = repeats.get(each.row.id)
                if repeat and (repeat.matched in chosen or repeat.matched not in self.pool):
                    dropped.append(repeat)
                elif len(chosen) < wanted:
                    chosen[each.row.id] = each
                    if reason := repeat or self._refusal(each.row):
                        present[each.row.id] = reason

        also, failed = self._cleaned([lead for lead in held if lead.id not in chosen])
        taken = {*chosen, *(each.row.id for each in also)}
        drops = {drop.id: drop for drop in (*dropped, *failed) if drop.id not in taken}
        waiting = {lead.id for lead in held}
        present = {name: drop for name, drop in present.items() if name not in waiting}
        return Selection(tuple(chosen.values()), tuple(also), tuple(drops.values()), present)

    def _repeats(self, fresh: Sequence[Candidate], chosen: Mapping[str, Candidate]) -> dict[str, Drop]:
        """The candidates that repeat a better one or a row of the pool, found in one pass."""
        seen = {**chosen, **{each.row.id: each for each in fresh}}
        contexts = {name: each.context for name, each in seen.items() if each.context}
        # A turn is compared as it was typed, since its row may have been rewritten since.
        settled = [row for row in self.pool.values() if row.id not in seen]
        settled += [each.row for each in chosen.values()]
        result = dedupe([each.row for each in fresh], settled=settled, context=contexts)
        return {drop.id: drop for drop in result.dropped}

    def _refusal(self, row: Example) -> Drop | None:
        if self.sessions.forgotten.covers_row(row):
            return Drop(row.id, FORGOTTEN)
        return Drop(row.id, ALREADY_THERE) if row.id in self.pool else None

    def _cleaned(self, leads: Sequence[Lead]) -> tuple[list[Candidate], list[Drop]]:
        made = self.sessions.apply(self.cleaner, leads, "Anonymizing turns")
        candidates = []
        for lead in leads:
            if each := made.get(lead.id):
                project = project_pseudonym(self.project_key, lead.turn.project or "")
                candidates.append(replace(each, row=replace(each.row, project=project)))
        return candidates, [Drop(lead.id, SCAN_FAILED) for lead in leads if lead.id not in made]
