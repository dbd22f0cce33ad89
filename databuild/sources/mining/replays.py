"""Giving mined tasks what a fair attempt needs: the conversation before them, and their commit."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from databuild.errors import DatabuildError
from databuild.example import Drop, Example
from databuild.privacy import Anonymizer
from databuild.replay import NEEDS, Message, Replay, fit
from databuild.sources.admit import SCAN_FAILED
from databuild.sources.importing.sessions import Sessions
from databuild.sources.importing.window import window
from databuild.sources.mining.candidates import LeadCleaner
from databuild.sources.mining.prefilter import Lead
from importers import load_recordings
from importers.commits import CommitFinder, GitError
from importers.recording import Recording

CONVERSATION = "conversation"
"""A need that the row itself can meet, by holding the earlier messages."""

_WORKS_ON_FILES = re.compile(
    "read|view|edit|writ|patch|replace|grep|glob|file|bash|shell|exec|terminal", re.I
)


def needs_by_tools(lead: Lead) -> list[str]:
    """What a task needs as far as can be told with no model."""
    on_files = any(_WORKS_ON_FILES.search(name) for name in lead.turn.tools)
    return [*([CONVERSATION] if lead.turn.before else []), *(["repo"] if on_files else [])]


def kind_of(row: Example) -> str:
    """How the funnel counts a task: by the most that it needs."""
    replay = row.replay or Replay()
    needs = replay.needs or row.provenance.get("needs", ())
    if "service" in needs:
        return "needs_service"
    if "repo" in needs:
        return "checkout" if replay.commit else "needs_repo"
    return "conversation" if replay.messages else "message"


def with_replays(
    rows: Sequence[Example],
    leads: Mapping[str, Lead],
    sessions: Sessions,
    load: "LoadConversation",
    repos: Sequence[Path],
) -> list[Example | Drop]:
    """Each row with the `needs` in its provenance moved to a replay, and met where history can meet them."""

    def needing(need: str) -> list[Lead]:
        return [leads[row.id] for row in rows if row.id in leads and need in row.provenance.get("needs", ())]

    conversations = sessions.apply(load, needing(CONVERSATION), "Anonymizing conversations")
    commits, reasons = _commits(needing("repo"), repos)
    if reasons:
        listed = "".join(f"\n  {number:,}: {reason}" for reason, number in reasons.most_common())
        sessions.reporter.note(f"Some tasks need the repository, and have no fair commit:{listed}")
    results: list[Example | Drop] = []
    for row in rows:
        provenance = dict(row.provenance)
        needs = provenance.pop("needs", ())
        if CONVERSATION in needs and row.id not in conversations:
            results.append(Drop(row.id, SCAN_FAILED))
            continue
        messages, doubts = conversations.get(row.id, ((), ()))
        if doubts:
            provenance["doubts"] = sorted({*doubts, *provenance.get("doubts", ())})
        replay = Replay(messages, commit=commits.get(row.id, ""), needs=tuple(n for n in NEEDS if n in needs))
        results.append(replace(row, provenance=provenance, replay=replay if replay != Replay() else None))
    return results


@dataclass(frozen=True)
class LoadConversation:
    """Work for `Sessions.apply`: the messages before a turn, and the rules that were in doubt about them."""

    cleaner: LeadCleaner
    replay_chars: int

    def __call__(
        self, lead: Lead, recording: Recording, anonymizer: Anonymizer
    ) -> tuple[tuple[Message, ...], tuple[str, ...]]:
        said = [
            {"role": role, "content": text}
            for each in lead.turn.before
            for role, text in (("user", each.text), ("assistant", each.reply))
            if text
        ]
        # The candidate's texts come first again, so that placeholders keep the numbers that the row uses.
        raw = [self.cleaner.raw(lead, recording), window(recording.before or said, self.replay_chars)]
        cleaned = anonymizer.clean_values(raw, project=lead.turn.project or "")
        return fit(Replay(tuple(cleaned.values[1])), self.replay_chars).messages, tuple(cleaned.doubts)


def _commits(leads: Iterable[Lead], repos: Sequence[Path]) -> tuple[dict[str, str], Counter[str]]:
    """The commit of each turn that is a fair checkout case, and why the others are not."""
    try:
        finders = [CommitFinder(repo) for repo in repos]
    except GitError as error:
        raise DatabuildError(f"A clone that --repo names can't be read: {error}") from None
    commits: dict[str, str] = {}
    reasons: Counter[str] = Counter()
    for turn, recording in load_recordings([lead.turn for lead in leads] if finders else []):
        matches = [finder.find(turn, recording) for finder in finders]
        best = min(matches, key=lambda match: (bool(match.reason), not match.commit))
        if best.reason:
            reasons[best.reason] += 1
        else:
            commits[turn.id] = best.commit
    return commits, reasons
