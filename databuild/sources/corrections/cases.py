"""From reactions to rows: find the corrections, write a check for each, prove it, and add controls."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from databuild.example import CONTROL, CORRECTION, Drop, Example
from databuild.privacy import project_pseudonym
from databuild.replay import fit
from databuild.replay.fitting import shortened
from databuild.replay.messages import shorten
from databuild.sources.admit import ALREADY_THERE, SCAN_FAILED
from databuild.sources.corrections import writing
from databuild.sources.corrections.finding import Finding, find
from databuild.sources.corrections.proving import prove
from databuild.sources.corrections.reactions import OVER_LIMIT, Reaction
from databuild.sources.corrections.scenes import Scene, SetScene, common_tools
from databuild.sources.importing.batches import Asker
from databuild.sources.importing.options import Options
from databuild.sources.importing.sessions import Sessions

NO_COMPLAINT = "no_complaint"
NOT_PREVENTABLE = "not_preventable"
NO_RECORDING = "no_recorded_steps"
NO_FAIR_STEP = "no_fair_step"

CORRECTIONS_PER_CONTROL = 3
CALLS_PER_CASE = 1.25
"""A share of a request to write the check, two to try it, and a third of that again for controls."""
_CONTROLS_TRIED = 1.2
_STEP_CHARS = 4_000


@dataclass
class CaseWriter:
    """Afterwards, `outcomes` says what became of every reaction."""

    asker: Asker
    sessions: Sessions
    options: Options
    pool: Mapping[str, Example]
    project_key: bytes
    findings: dict[str, Finding] = field(default_factory=dict)
    outcomes: dict[str, Example | Drop] = field(default_factory=dict)
    replaced: Counter[str] = field(default_factory=Counter)
    """How many values of each type were replaced in the scenes of the new rows."""

    def run(self, reactions: Sequence[Reaction]) -> None:
        # Under a cap, half of it is kept for writing cases, or reading would leave none.
        cap = self.options.max_calls
        for name, found in find(reactions, self.asker, self.sessions, cap and max(cap // 2, 1)).items():
            if isinstance(found, Drop):
                self.outcomes[name] = found
            else:
                self.findings[name] = found
                reason = NO_COMPLAINT if found.kind == "neither" else NOT_PREVENTABLE
                self.outcomes[name] = Drop(name, reason)
        read = [reaction for reaction in reactions if reaction.id in self.findings]
        complaints = [reaction for reaction in read if self.findings[reaction.id].kind != "neither"]
        preventable = self._spread([r for r in complaints if self.findings[r.id].preventable])
        self.outcomes |= {r.id: Drop(r.id, OVER_LIMIT) for r in preventable}
        made = self._make(self._affordable(preventable[: self.options.max_examples]), CORRECTION)
        held = sum(row.provenance.get("case") == CORRECTION for row in self.pool.values())

        blamed = {reaction.answers.text for reaction in complaints}
        accepted = [r for r in read if not r.is_certain and r.answers.text not in blamed]
        self._add_controls(self._spread(accepted), held + len(made))

    def _spread(self, reactions: Sequence[Reaction]) -> list[Reaction]:
        """One from each session in turn, since a verdict needs many sessions. A rerun gets the same order."""
        taken: Counter[str] = Counter()
        ranks: dict[str, tuple[int, int]] = {}
        for reaction in sorted(reactions, key=lambda each: self.options.lot(each.id)):
            ranks[reaction.id] = taken[reaction.session], len(ranks)
            taken[reaction.session] += 1
        return sorted(reactions, key=lambda each: ranks[each.id])

    def _affordable(self, reactions: Sequence[Reaction]) -> Sequence[Reaction]:
        """No more than the calls that are left can see through, since an unproved check is worth nothing."""
        if (left := self.asker.client.budget.remaining) is None:
            return reactions
        most = sum(reaction.id in self.pool for reaction in reactions) + max(int(left / CALLS_PER_CASE), 1)
        self.asker.setbacks.exhausted |= most < len(reactions)
        return reactions[:most]

    def _add_controls(self, accepted: Sequence[Reaction], corrections: int) -> None:
        held = sum(row.is_control for row in self.pool.values())
        wanted = round(corrections / CORRECTIONS_PER_CONTROL)
        if wanted > held:
            # Some drafts fail, so a few more are tried than are wanted.
            made = self._make(accepted[: math.ceil(wanted * _CONTROLS_TRIED)], CONTROL)
            self.outcomes |= {row.id: Drop(row.id, NO_COMPLAINT) for row in made[wanted - held :]}

    def _make(self, reactions: Sequence[Reaction], case: str) -> list[Example]:
        """Returns the new rows."""
        new = [reaction for reaction in reactions if reaction.id not in self.pool]
        self.outcomes |= {r.id: Drop(r.id, ALREADY_THERE) for r in reactions if r.id in self.pool}
        made = self.sessions.apply(SetScene(self.options.replay_chars), new, "Anonymizing conversations")
        self.outcomes |= {r.id: Drop(r.id, NO_RECORDING if r.id in made else SCAN_FAILED) for r in new}
        scenes = {name: scene for name, scene in made.items() if scene}
        staged = [reaction for reaction in new if reaction.id in scenes]

        question: Any = writing.CORRECTIONS if case == CORRECTION else writing.CONTROLS
        records = (writing.record_for(r, scenes[r.id], self.findings[r.id].mistake) for r in staged)
        drafts = self.asker.ask(question, records)
        tools = {
            source: common_tools([scenes[r.id] for r in staged if r.turn.source == source])
            for source in {reaction.turn.source for reaction in staged}
        }
        self.outcomes |= {
            r.id: self._row(r, scenes[r.id], drafts[r.id], tools[r.turn.source]) for r in staged
        }
        rows = [row for r in staged if isinstance(row := self.outcomes[r.id], Example)]
        proved = prove(rows, {reaction.id: reaction.about for reaction in staged}, self.asker)
        self.outcomes |= {outcome.id: outcome for outcome in proved}
        kept = [row for row in proved if isinstance(row, Example)]
        for row in kept:
            self.replaced.update(scenes[row.id].findings)
        return kept

    def _row(
        self, reaction: Reaction, scene: Scene, draft: writing.Draft | Drop, common: Mapping[str, Any]
    ) -> Example | Drop:
        if isinstance(draft, Drop):
            return draft
        if not draft.check or not scene.has_step(draft.step):
            return Drop(reaction.id, NO_FAIR_STEP)
        task, replay = scene.before(draft.step)
        tools = {**{tool["function"]["name"]: tool for tool in scene.tools}, **common}
        provenance: dict[str, Any] = {
            "case": CONTROL,
            "turn": reaction.turn.id,
            "model": self.asker.client.endpoint.name,
            "recorded_step": shortened(scene.messages[draft.step], _STEP_CHARS),
        }
        if isinstance(draft, writing.CorrectedDraft):
            provenance |= {
                "case": CORRECTION,
                "feedback": scene.words,
                "mistake": self.findings[reaction.id].mistake,
                "corrected_step": draft.corrected_step,
            }
        # The request is what makes the step fair to judge, so it gets more room than a mined task.
        room = max(self.options.max_chars, self.options.replay_chars // 4)
        return Example(
            reaction.id,
            shorten(task, room),
            draft.check,
            category=provenance["case"],
            source=reaction.turn.source,
            session=reaction.session,
            project=project_pseudonym(self.project_key, reaction.turn.project or ""),
            scorer="judge",
            provenance=provenance | ({"doubts": list(scene.doubts)} if scene.doubts else {}),
            replay=replace(
                fit(replay, self.options.replay_chars), tools=tuple(tools[n] for n in sorted(tools))
            ),
        )
