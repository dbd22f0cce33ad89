"""Which copy of a row came from which, by the edits in the pool's git history.

git keeps the lines of both sides, so a row can stand beside its older self for any number of merges. A
merge or a rebase only adds such a line, while a person's edit replaces one.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple, Self

from databuild.example import Example


class Edit(NamedTuple):
    """The copies of one row that a commit removed, and those that it added."""

    removed: Sequence[Example]
    added: Sequence[Example]


@dataclass
class Lineage:
    """The states that one row has had. Each chain starts with the oldest state that git knows."""

    chains: list[list[Example]] = field(default_factory=list)

    @classmethod
    def of(cls, edits: Iterable[Edit]) -> Self:
        """`edits` are in order, oldest first."""
        lineage = cls()
        for removed, added in edits:
            if replaced := [lineage._chain(state) for state in removed if state not in added]:
                lineage.chains += [[*max(replaced, key=len), new] for new in added if new not in removed]
        return lineage

    def newest(self, states: Sequence[Example]) -> list[Example]:
        """Those of `states` that none of the others has replaced."""
        chains = list(map(self._chain, states))
        return [own[-1] for own in chains if not any(other[: len(own)] == own != other for other in chains)]

    def bases(self, states: Sequence[Example]) -> list[Example]:
        """The state that `states` all came from or, where git can't tell, each that they might have."""
        chains = list(map(self._chain, states))
        steps = zip(*chains, strict=False)
        shared = [step[0] for step in takewhile(lambda step: step.count(step[0]) == len(step), steps)]
        return shared[-1:] or [old for chain in chains if len(chain) > 1 for old in chain]

    def _chain(self, state: Example) -> list[Example]:
        return next((chain for chain in reversed(self.chains) if chain[-1] == state), [state])
