"""Pieces of real tool output, from a clone in which the Entire CLI keeps its agents' transcripts."""

import json
import random
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.privacy.written import DEVELOPMENT, read_cases

BRANCH = "origin/entire/checkpoints/v1"
PIECE_CHARS = 4000
MAX_TRANSCRIPT_BYTES = 3_000_000
TURN_PIECES = 50
_TIMED = """
import json, sys, time
from databuild.privacy import anonymize
for line in sys.stdin:
    texts, start = json.loads(line), time.process_time()
    for text in texts:
        anonymize(text)
    print(time.process_time() - start, flush=True)
"""


def read_pieces(clone: Path, count: int, seed: int = 1) -> list[str]:
    """The starts of `count` different tool results, at most 40 from a transcript, chosen by `seed`."""
    rng, pieces = random.Random(seed), dict[str, None]()
    entries = [line.split() for line in _git(clone, "ls-tree", "-r", "-l", BRANCH).splitlines()]
    entries = [entry for entry in entries if entry[3].isdigit()]  # a partial clone lacks some files
    blobs = sorted(
        {e[2] for e in entries if e[4].endswith("full.jsonl") and int(e[3]) <= MAX_TRANSCRIPT_BYTES}
    )
    for blob in rng.sample(blobs, len(blobs)):
        found = sorted({text[:PIECE_CHARS] for text in _results(_git(clone, "cat-file", "blob", blob))})
        pieces |= dict.fromkeys(rng.sample(found, min(len(found), 40)))
        if len(pieces) >= count:
            break
    return list(pieces)[:count]


def scan_speeds(pythons: Sequence[str], pieces: list[str]) -> list[float]:
    """Megabytes per CPU-second for the anonymizer that each of these interpreters has installed.

    They take turns, so that all meet the same load. Loading is not timed: the written cases come first, and
    make each of them compile its rules.
    """
    children = list(map(_start, pythons))
    warm_up = [case.text for path in DEVELOPMENT for case in read_cases(path, 1)]
    turns = [warm_up, *(pieces[start : start + TURN_PIECES] for start in range(0, len(pieces), TURN_PIECES))]
    seconds = [[_time(child, texts) for child in children] for texts in turns]
    for child in children:
        child.communicate()
    return [sum(map(len, pieces)) / 1e6 / sum(spent) for spent in zip(*seconds[1:], strict=True)]


def _start(python: str) -> "subprocess.Popen[str]":
    command = [python, "-P", "-c", _TIMED]  # Without -P, each would import the code in the current folder.
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def _time(child: "subprocess.Popen[str]", texts: list[str]) -> float:
    assert child.stdout
    print(json.dumps(texts), file=child.stdin, flush=True)
    return float(child.stdout.readline())


def _git(clone: Path, *arguments: str) -> str:
    command = ["git", "-C", str(clone), *arguments]
    return subprocess.run(command, capture_output=True, check=True, encoding="utf-8", errors="replace").stdout


def _results(transcript: str) -> Iterator[str]:
    for line in transcript.split("\n"):
        if '"tool_result"' not in line and '"function_call_output"' not in line:
            continue
        try:
            record = json.loads(line)
            if isinstance(output := record.get("payload", {}).get("output"), str):
                yield output  # Codex
                continue
            blocks = record["message"]["content"]
        except (ValueError, KeyError, TypeError):
            continue  # another agent's format, or a line that was cut
        for block in blocks if isinstance(blocks, list) else ():
            content = block.get("content") if block.get("type") == "tool_result" else None
            parts = [content] if isinstance(content, str) else [part.get("text") for part in content or ()]
            yield from filter(None, parts)
