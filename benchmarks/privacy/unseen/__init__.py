"""Secrets and harmless look-alikes from four kinds of coding-agent history.

The cases are model-written and model-labelled. They were written apart from the anonymizer's rules, and
they stop being unseen once someone reads their misses, which is why `score` returns counts only. The
folder `seen` beside this one holds cases in the same form whose misses were read. The scorer learns from it.

Each line of `<kind>_secret.txt` and `<kind>_harmless.txt` is one case, with `⏎` for a line break. A slot
such as `{{hex:32}}` or `{{github}}` is the case's one secret. A slot with a tilde, such as `{{~hex:40}}`,
is filled the same way but is no secret: a commit id, a digest, a request id.
"""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.privacy.unseen.slots import draw

KINDS = ("chat", "code", "logs", "config")
UNSEEN = Path(__file__).parent
SEEN = UNSEEN.with_name("seen")
RUN = 6
_SLOT = re.compile(r"\{\{(~?)([a-z][a-z0-9_]*)(?::(\d+))?\}\}")
_COUNTS = ("secrets", "removed", "harmless", "changed")


@dataclass(frozen=True)
class Case:
    """A text and its secret characters (without any public prefix), or None if it is harmless."""

    kind: str
    text: str
    secret: str | None


def _survives(secret: str, text: str) -> bool:
    return any(secret[start : start + RUN] in text for start in range(len(secret) - RUN + 1))


def _fill(kind: str, line: str, rng: random.Random) -> Case:
    def filler(slot: re.Match[str]) -> str:
        return "".join(draw(slot[2], int(slot[3] or 0), rng)) if slot[1] else slot[0]

    text = _SLOT.sub(filler, line.replace("⏎", "\n"))
    slot = _SLOT.search(text)
    if slot is None:
        return Case(kind, text, None)
    before, after = text[: slot.start()], text[slot.end() :]
    while True:
        prefix, secret = draw(slot[2], int(slot[3] or 0), rng)
        # A secret that shares a run with its context would count as a miss even when it was removed.
        if not _survives(secret, before + prefix + after):
            return Case(kind, before + prefix + secret + after, secret)


def cases(seed: int = 0, folder: Path = UNSEEN) -> list[Case]:
    """Every case, with its slots filled. The same seed gives the same texts."""
    found = []
    for kind in KINDS:
        for label, expected in (("secret", 1), ("harmless", 0)):
            path = folder / f"{kind}_{label}.txt"
            for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
                if sum(not slot[1] for slot in _SLOT.finditer(line)) != expected:
                    raise ValueError(f"{path.name}:{number} must have {expected} secret slots")
                found.append(_fill(kind, line, random.Random(f"{seed}:{line}")))
    return found


def score(anonymize: Callable[[str], str], seed: int = 0) -> dict[str, dict[str, int]]:
    """Count secrets removed and harmless cases changed, under "overall" and under each kind.

    A secret is removed when no run of `RUN` of its characters survives. A harmless case is changed when
    the output differs at all.
    """
    counts = {group: dict.fromkeys(_COUNTS, 0) for group in ("overall", *KINDS)}
    for case in cases(seed):
        output = anonymize(case.text)
        for row in (counts["overall"], counts[case.kind]):
            if case.secret is None:
                row["harmless"] += 1
                row["changed"] += output != case.text
            else:
                row["secrets"] += 1
                row["removed"] += not _survives(case.secret, output)
    return counts
