"""The candidates' family tree, laid out like a commit graph so that a long line needs no indenting."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from evolve.result import Proposal


@dataclass(frozen=True)
class FamilyNode:
    """One proposal in the tree."""

    line: Proposal
    parent: Proposal | None
    leads_to_winner: bool
    branches: tuple["Lineage", ...]
    """Its children, but for the one that follows it in its own lineage."""


Lineage = tuple[FamilyNode, ...]
"""Each member is the child of the one before."""


def family_tree(history: Sequence[Proposal], winner: str) -> Lineage:
    """The trunk runs from the baseline through the winner. Elsewhere the largest family goes straight on."""
    # A text that is proposed again has the same hash, but only a kept proposal can be a parent.
    kept: dict[str | None, int] = {}
    parents: dict[int, int] = {}
    children = defaultdict(list)
    for place, line in enumerate(history):
        if place:
            parents[place] = kept.get(line.parent, 0)
            children[parents[place]].append(place)
        if line.kept:
            kept.setdefault(line.hash, place)
    descendants: Counter[int] = Counter()
    trunk = {kept.get(winner, 0)}
    for place in reversed(parents):
        descendants[parents[place]] += 1 + descendants[place]
        if place in trunk:
            trunk.add(parents[place])

    def lineage(place: int | None) -> Lineage:
        members = []
        while place is not None:
            followers = (child for child in children[place] if history[child].kept)
            follower = max(
                followers, key=lambda child: (child in trunk, descendants[child], child), default=None
            )
            branches = tuple(lineage(child) for child in children[place] if child != follower)
            parent = history[parents[place]] if place else None
            members.append(FamilyNode(history[place], parent, place in trunk, branches))
            place = follower
        return tuple(members)

    return lineage(0 if history else None)
