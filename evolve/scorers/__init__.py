"""Scorers turn one reply into a score from 0 to 1, with feedback.

Each name in `databuild.example.ScorerName` is a module of this package. Its function `build` makes the scorer
from a `ScorerContext`, and it sets `IS_JUDGED` if scoring costs a call.
"""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from databuild.example import SCORERS, Example
from evolve.runners.rollout import Rollout
from evolve.scorers.score import BadAnswer, Score, Scorer, ScorerContext

_MODULES = {name: import_module(f"{__name__}.{name}") for name in SCORERS}

REGISTRY: dict[str, Callable[[ScorerContext], Scorer]] = {name: each.build for name, each in _MODULES.items()}
JUDGED: frozenset[str] = frozenset(
    name for name, each in _MODULES.items() if getattr(each, "IS_JUDGED", False)
)
"""The scorers that cost a call."""


def answer_fault(scorer: str, row: Example) -> str | None:
    """Why `scorer` can't score `row`, found by trying it on a made-up reply. No model or program runs."""
    if scorer not in REGISTRY:
        return f"there is no scorer called {scorer}"
    if scorer in JUDGED or scorer == "command":
        return None
    unused: Any = None
    try:
        REGISTRY[scorer](ScorerContext("", (), unused, "", Path(), unused))(row, Rollout("0"), "")
    except BadAnswer as fault:
        return str(fault)
    return None


Means = ScorerContext
"""The name under which the first release exported it."""

__all__ = ["JUDGED", "REGISTRY", "BadAnswer", "Means", "Score", "Scorer", "ScorerContext", "answer_fault"]
