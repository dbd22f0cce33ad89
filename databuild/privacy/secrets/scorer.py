"""The one scorer that weighs the evidence about each proposed value.

It is a logistic regression. `python -m benchmarks.privacy.fit` writes its weights.
"""

import json
import math
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files

from databuild.privacy.rules import Text
from databuild.privacy.secrets.evidence import context_of, features
from databuild.privacy.secrets.proposals import Proposal, propose
from databuild.privacy.secrets.tokens import PUBLIC_KEYS, find_certain
from databuild.privacy.spans import Span

REPLACE_FROM = 0.35
"""The probability from which a value is replaced. It is under a half, since a leak is the worse mistake."""
CERTAIN_FROM = 0.9
"""Below this, a replaced value is doubtful."""


def find_secrets(text: Text) -> Iterator[Span]:
    """The certain secrets, and the likely ones. Of two proposals that overlap, the first wins."""
    certain, taken = list(find_certain(text)), bytearray(len(text.raw))
    yield from certain
    public = [key.span() for form in PUBLIC_KEYS for key in form.finditer(text.plain)]
    for start, end in [span[:2] for span in certain] + public:
        taken[start:end] = b"\1" * (end - start)
    wholes: dict[int, int] = {}
    for proposal in propose(text):
        start, end, rule, _ = proposal
        # A token that a vendor's shape covers only in part is still weighed as a whole.
        if taken.find(0, start, end) < 0 or taken.find(2, start, end) >= 0:
            continue
        context = context_of(text, proposal)
        if (chance := probability(features(proposal.shape, context))) >= REPLACE_FROM:
            end = max(end, wholes.get(start, end))
            taken[start:end] = b"\2" * (end - start)
            yield Span(start, end, _kind(proposal, context), rule.name, chance < CERTAIN_FROM)
        elif {"name=password", "quoted"} <= set(context) and proposal.shape.family != "phrase":
            wholes[start] = end  # if the start of a quoted password goes, the rest must go with it


def _kind(proposal: Proposal, context: Sequence[str]) -> str:
    if proposal.rule.kind:
        return proposal.rule.kind
    if not {"name=password", "name=pass", "name=pin"}.isdisjoint(context):
        return "PASSWORD"
    named = not {"name=secret", "name=token", "name=key", "name=some-key"}.isdisjoint(context)
    return "SECRET" if named or proposal.shape.family in ("random", "hex", "uuid") else "PASSWORD"


def probability(evidence: Sequence[str]) -> float:
    weights = _weights()
    return 1 / (1 + math.exp(-sum(filter(None, map(weights.get, evidence)))))


@cache
def _weights() -> dict[str, float]:
    groups = json.loads(files(__package__).joinpath("weights.json").read_text("utf-8"))
    return {f"{group} {name}": weight for group, named in groups.items() for name, weight in named.items()}
