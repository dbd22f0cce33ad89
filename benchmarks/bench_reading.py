"""Reading history: speed beside a `json.loads` loop, memory, and growth up to a million turns.

`python -m benchmarks.bench_reading CLONE` measures the speed on the transcripts of Entire's branch instead.
"""

import json
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import msgspec

from benchmarks.clones import default_clone, main
from benchmarks.harness import Figure, cpu_seconds
from benchmarks.transcripts import Author
from importers import read_turns
from importers.claude_code.bulk import is_bulk
from importers.claude_code.shapes import RECORDS, Record
from importers.entire.checkpoints import fullest_checkpoints
from importers.git import BlobReader
from importers.store import Search
from importers.tally import Tally
from tests.support.history import claude_session

CORPUS_BYTES = 520_000_000
TURN_COUNTS = (10_000, 100_000, 1_000_000)
TURNS_PER_SESSION = 25
ROUNDS = 5

# A process of its own, so that the peak is the reader's. Linux's getrusage would report the parent's.
_MEASURE = """
import json, re, resource, sys, time
from pathlib import Path
from importers import read_turns
start = time.process_time()
turns = sum(1 for _ in read_turns(home=sys.argv[1]))
seconds = time.process_time() - start
if sys.platform == "linux":
    peak = 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
else:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(json.dumps([turns, seconds, peak / 1e6]))
"""


def run(data: Path) -> list[Figure]:
    return [
        *recall(data / "history"),
        *speed(CORPUS_BYTES),
        *default_clone(data, real_speed),
        *growth(TURN_COUNTS),
    ]


def recall(home: Path) -> list[Figure]:
    def key(name: str) -> list[dict]:
        return [json.loads(line) for line in (home / f"{name}.jsonl").read_bytes().splitlines()]

    turns, expected = list(read_turns(home=home)), key("expected")
    extra = list(turns)
    for wanted in expected:
        place = (wanted["source"], wanted["session_id"])
        same = [t for t in extra if (t.source, t.session_id) == place and wanted["text_prefix"] in t.text]
        if same:
            extra.remove(min(same, key=lambda turn: len(turn.text)))
    found = len(turns) - len(extra)
    noise = key("noise")
    noisy = sum(any(n["source"] == t.source and n["substring"] in t.text for n in noise) for t in turns)
    measure = "Sample history: expected turns found; others; with injected text"
    ours = f"{found} of {len(expected)}; {len(extra)}; {noisy}"
    return [Figure(measure, ours, "", "all; 0; 0", found == len(expected) and not extra and not noisy)]


def speed(corpus_bytes: int) -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        home, author = Path(folder), Author()
        author.write(home, corpus_bytes)
        files = sorted(home.rglob("*.jsonl"))
        readers = {
            "ours": lambda: sum(1 for _ in read_turns(home=home)),
            "json": lambda: _loop(files, json.loads),
            "msgspec": lambda: _loop(files, msgspec.json.Decoder(Record).decode),
        }
        # Taking turns, so that a busy spell of the machine falls on every reader.
        rounds = [{name: cpu_seconds(read)[0] for name, read in readers.items()} for _ in range(ROUNDS)]
        turns, _, peak = _measure(home)
    if turns != author.prompts:
        raise AssertionError(f"read {turns} turns of {author.prompts}")
    ours, plain, typed = (min(each[name] for each in rounds) for name in readers)
    corpus = f"{author.bytes.total() / 1e6:.0f} MB, {author.lines:,} lines, {turns:,} turns"
    return [
        Figure(
            f"CPU time on {corpus}",
            f"{ours:.2f} s, {plain / ours:.1f} times faster",
            f"`json.loads` loop: {plain:.2f} s",
            "5 times",
            plain / ours >= 5,
        ),
        Figure("The same", f"{typed / ours:.1f} times faster", f"msgspec loop: {typed:.2f} s", "", None),
        Figure("Peak memory on the same", f"{peak:.0f} MB", "", "under 300 MB", peak < 300),
    ]


def real_speed(clone: Path) -> list[Figure]:
    """A team's transcripts, laid out as a home folder so that both readers read plain files."""
    with tempfile.TemporaryDirectory() as folder, BlobReader(clone) as blobs:
        project = Path(folder, ".claude", "projects", "team")
        project.mkdir(parents=True)
        for number, each in enumerate(fullest_checkpoints(Search((), repos=(clone,)))):
            if b'"parentUuid"' in (transcript := b"\n".join(map(blobs.read, each.chunks))):
                (project / f"{number}.jsonl").write_bytes(transcript)
        if not (files := sorted(project.iterdir())):
            raise SystemExit(f"{clone} has no Claude Code transcripts.")
        size = sum(path.stat().st_size for path in files)
        readers = {
            "ours": lambda: sum(1 for _ in read_turns("claude-code", folder)),
            "json": lambda: _loop(files, json.loads),
            "records": lambda: [deque(RECORDS.lines(path, Tally(), is_bulk), 0) for path in files],
        }
        rounds = [{name: cpu_seconds(read)[0] for name, read in readers.items()} for _ in range(ROUNDS)]
    ours, plain, records = (min(each[name] for each in rounds) for name in readers)
    return [
        Figure(
            f"CPU time on {len(files)} real transcripts, {size / 1e6:.0f} MB",
            f"{ours:.2f} s, {plain / ours:.1f} times faster",
            f"`json.loads` loop: {plain:.2f} s",
            "6 times",
            plain / ours >= 6,
        ),
        Figure(
            "Of that, getting the records and doing nothing with them",
            f"{records:.2f} s, {plain / records:.1f} times faster",
            "",
            "",
            None,
        ),
    ]


def _loop(files: list[Path], decode: Callable[[bytes], object]) -> None:
    for path in files:
        with path.open("rb") as file:
            while True:
                with suppress(ValueError):  # After a damaged line, go on with the next.
                    for line in file:
                        decode(line)
                    break


def growth(turn_counts: tuple[int, ...]) -> list[Figure]:
    """Short sessions of nothing but prompts and replies, which is the most turns for the bytes."""
    seconds, sessions = [], 0
    with tempfile.TemporaryDirectory() as folder:
        for count in turn_counts:
            for number in range(sessions, sessions := count // TURNS_PER_SESSION):
                talk = [(f"Fix test {n} of suite {number}", "Fixed. " * 60) for n in range(TURNS_PER_SESSION)]
                claude_session(Path(folder), f"s{number}", *talk, project=f"/work/app{number % 100}")
            turns, best, peak = min(_measure(Path(folder)) for _ in range(2))
            if turns != count:
                raise AssertionError(f"read {turns} turns of {count}")
            seconds.append(best)
    steps = [later / earlier for earlier, later in pairwise(seconds)]
    sizes = ", ".join(f"{count:,}" for count in turn_counts)
    times = f"{', '.join(f'{each:.2f}' for each in seconds)} s; at most {max(steps):.1f} times a step"
    return [
        Figure(f"CPU time for {sizes} turns", times, "", "12 times a step", max(steps) <= 12),
        Figure(f"Peak memory at {turn_counts[-1]:,} turns", f"{peak:.0f} MB", "", "under 2 GB", peak < 2000),
    ]


def _measure(home: Path) -> list[float]:
    """Turns, CPU seconds and peak megabytes."""
    return json.loads(subprocess.check_output([sys.executable, "-c", _MEASURE, home]))


if __name__ == "__main__":
    main(real_speed, __doc__)
