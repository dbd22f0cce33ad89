"""What people said in answer to their agent's work: a next message, or words at a refused tool."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from databuild.example import Example
from databuild.files import fingerprint
from databuild.replay import Message, calls_of
from databuild.sources.admit import FORGOTTEN
from databuild.sources.corrections.remark import Remark
from databuild.sources.importing.forgotten import Forgotten
from importers import Exchange, Turn
from importers.recording import Recording

OPENING = "opens_a_session"
OVER_LIMIT = "over_max_examples"

Moment = Literal["after the agent finished", "after stopping the agent", "while refusing a tool call"]


@dataclass(frozen=True, slots=True)
class Reaction(Remark):
    """One thing that a person said about the agent's work. Its text is raw."""

    moment: Moment
    refusal: int | None = None
    """Which of the turn's refusals this is. Without one, it is the turn's own text."""

    @property
    def id(self) -> str:
        """Also the id of the row that it may become, which differs from that of the turn's task."""
        return fingerprint("reaction", self.turn.id, self.refusal)

    @property
    def words(self) -> str:
        return self.turn.text if self.refusal is None else self.turn.refusals[self.refusal]

    @property
    def answers(self) -> Exchange:
        """The request, and the agent's reply, that the person is reacting to."""
        return self.turn.before[-1] if self.refusal is None else Exchange(self.turn.text, self.turn.reply)

    @property
    def is_certain(self) -> bool:
        """Whether the person stopped the agent, which takes no model to tell."""
        return self.moment != "after the agent finished"


def refused_step(reaction: Reaction, recording: Recording) -> int | None:
    """Where in `recording.steps` the call lies that the person refused with these words."""
    return next((each.step for each in recording.refusals if each.words == reaction.words), None)


def conversation_before(reaction: Reaction, recording: Recording) -> list[Message]:
    """All that had been said and done when the person spoke. Empty if the history has no record of it."""
    if reaction.refusal is None:
        return list(recording.before)
    if (refused := refused_step(reaction, recording)) is None:
        return []
    end = refused + 1 + len(calls_of(recording.steps[refused]))
    return [*recording.before, {"role": "user", "content": reaction.turn.text}, *recording.steps[:end]]


@dataclass(frozen=True)
class Gathered:
    """The newest reactions, newest first, and a count of all that was passed over."""

    reactions: tuple[Reaction, ...]
    counted: Counter[str]


def gather(turns: Iterable[Turn], limit: int, forgotten: Forgotten) -> Gathered:
    """Holds no more than `limit` reactions at a time, however long the history is."""
    counted: Counter[str] = Counter()

    def reactions() -> Iterator[Reaction]:
        previous: Turn | None = None
        for turn in turns:
            if not turn.before and not turn.is_command:
                counted[OPENING] += 1
            for reaction in _reactions_in(turn, previous):
                counted[OVER_LIMIT] += 1
                yield reaction
            previous = turn

    newest = heapq.nlargest(limit, reactions(), key=_age)
    counted[OVER_LIMIT] -= len(newest)
    kept = tuple(reaction for reaction in newest if not _is_forgotten(reaction, forgotten))
    counted[FORGOTTEN] += len(newest) - len(kept)
    return Gathered(kept, +counted)


def _reactions_in(turn: Turn, previous: Turn | None) -> Iterator[Reaction]:
    if turn.before and not turn.is_command:
        stopped = previous is not None and previous.interrupted and previous.text == turn.before[-1].text
        yield Reaction(turn, "after stopping the agent" if stopped else "after the agent finished")
    for number in range(len(turn.refusals)):
        yield Reaction(turn, "while refusing a tool call", number)


def _is_forgotten(reaction: Reaction, forgotten: Forgotten) -> bool:
    rows = (
        Example(name, reaction.words, session=reaction.session) for name in (reaction.id, reaction.turn.id)
    )
    return any(map(forgotten.covers_row, rows)) or forgotten.covers(reaction.answers.text)


def _age(reaction: Reaction) -> tuple[float, str, int]:
    time = reaction.turn.timestamp
    return (
        time.timestamp() if time else 0,
        reaction.turn.id,
        -1 if reaction.refusal is None else reaction.refusal,
    )
