"""The scorer `exact`: the whole reply is the expected answer."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from databuild.example import Example
from evolve.runners.rollout import Rollout
from evolve.scorers.reading.markup import without_thinking
from evolve.scorers.score import Score, Scorer, ScorerContext, pass_or_fail

_QUOTES = [
    re.compile(f"{pair[0]}(.*){pair[1]}", re.DOTALL) for pair in ('""', "''", "``", "“”", "‘’", "「」")
]
_MARKUP = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        r"```[\w+-]*[ \t]*\r?\n(.*)```",
        r"\*(.+)\*",
        r"\$(.+)\$",
        r"\\[(\[](.+)\\[)\]]",
        r"\\(?:boxed|text|textbf|mathrm|mathbf)\{(.+)\}",
        r"<answer>(.+)</answer>",
    )
]
_MAX_WRAPPERS = 8


def build(context: ScorerContext) -> Scorer:
    return exact


def exact(row: Example, rollout: Rollout, salt: str) -> Score:
    """The whole reply is the answer, apart from thinking, letter case, and quotes or markup around it."""
    *_, expected = _unwrapped(row.expected_behavior, _QUOTES)
    replies = (rollout.reply, without_thinking(rollout.reply))
    same = any(expected in _unwrapped(reply, [*_MARKUP, *_QUOTES]) for reply in replies)
    return pass_or_fail(same, f"The whole reply should be: {row.expected_behavior}")


def _unwrapped(text: str, wrappers: Sequence[re.Pattern[str]]) -> Iterator[str]:
    """`text`, folded, and then what is left as each outer wrapper is taken off."""
    text = unicodedata.normalize("NFKC", text).casefold().strip()
    yield text
    for _ in range(_MAX_WRAPPERS):
        if not (found := next(filter(None, (wrapper.fullmatch(text) for wrapper in wrappers)), None)):
            return
        yield (text := found[1].strip())
