"""`databuild import` on ten times the history, twice over: the time and memory of all its processes."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import msgspec
import psutil

from benchmarks.harness import Figure, scratch_home
from benchmarks.release import RELEASE, released_python

SIZES = (10_000, 100_000, 1_000_000)
SKILL = Path(__file__).parent / "skills" / "everyday-banking.md"
TURNS_PER_SESSION = 25
TURNS_PER_ROW = 50
"""The rows kept grow with the history, so that anonymizing and dedupe are on trial too."""
FOLLOW_UPS = ("yes", "go on", "can you fix it?", "do the same again", "继续")
MAX_GROWTH = 12
MAX_MEGABYTES = 2_000
MAX_TIMES_THE_RELEASE = 1.2


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float
    processes: int


def write_session(home: Path, number: int, queries: list[str]) -> None:
    """A Claude Code transcript. A fifth of its turns are stock follow-ups, the rest two queries joined."""
    dice, start = random.Random(number), datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=number)
    session, project = f"session-{number}", f"project-{number % 200}"
    messages = []
    for _ in range(TURNS_PER_SESSION):
        task = dice.choice(FOLLOW_UPS) if dice.random() < 0.2 else ", and ".join(dice.choices(queries, k=2))
        reply = [{"type": "text", "text": ". ".join(dice.choices(queries, k=8))}]
        messages += [{"role": "user", "content": task}, {"role": "assistant", "content": reply}]
    where = {"isSidechain": False, "cwd": f"/srv/{project}", "sessionId": session, "timestamp": start}
    records = [
        {"parentUuid": "p", **where, "uuid": f"{session}-{at}", "type": message["role"], "message": message}
        for at, message in enumerate(messages)
    ]
    folder = home / ".claude" / "projects" / f"-srv-{project}"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{session}.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(records))


def measure(home: Path, turns: int, python: str = sys.executable) -> Cost:
    rows = turns // TURNS_PER_ROW
    options = ["--no-llm", "--json", "--home", str(home), "--skill", str(SKILL), "--max-examples", str(rows)]
    # An embedding model that happened to be on disk would rank the turns again, which the release can't.
    scratch = scratch_home(home) | {"HF_HUB_CACHE": str(home / "no-models")}
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        before, start = os.times(), time.perf_counter()
        command = psutil.Popen(
            [python, "-m", "databuild", "import", *options],
            cwd=folder,
            env=os.environ | scratch,
            stdout=output,
            stderr=subprocess.DEVNULL,
        )
        peak, processes = 0, 1
        while command.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [command, *command.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
                processes = max(processes, len(family))
            time.sleep(0.2)
        seconds, after = time.perf_counter() - start, os.times()
        output.seek(0)
        result = json.load(output)
    if (result.get("found"), result.get("kept")) != (turns, rows):
        raise RuntimeError(f"Expected {rows:,} rows from {turns:,} turns, and got: {result}")
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Cost(seconds, cpu, peak / 1e6, processes)


def run(data: Path, sizes: tuple[int, ...] = SIZES) -> list[Figure]:
    clinc = json.loads((data / "queries" / "clinc150_data_full.json").read_bytes())
    queries, costs = [text for text, _ in clinc["train"]], {}
    with tempfile.TemporaryDirectory() as home, released_python() as released:
        for written, turns in pairwise((0, *sizes)):
            for number in range(written // TURNS_PER_SESSION, turns // TURNS_PER_SESSION):
                write_session(Path(home), number, queries)
            if not written:  # The release's first run compiles its code and its privacy rules.
                measure(Path(home), turns, released)
            costs[turns] = measure(Path(home), turns)
        before = measure(Path(home), sizes[-1], released)
    figures = [
        Figure(
            f"{clock} time to import {many:,} turns",
            f"{large:.1f} s, {large / small:.1f} times",
            f"{few:,} turns: {small:.1f} s",
            f"at most {MAX_GROWTH} times",
            large / small <= MAX_GROWTH,
        )
        for clock, times in (
            ("CPU", {turns: cost.cpu_seconds for turns, cost in costs.items()}),
            ("wall", {turns: cost.seconds for turns, cost in costs.items()}),
        )
        for (few, small), (many, large) in pairwise(times.items())
    ]
    least, most = costs[sizes[0]], costs[sizes[-1]]
    memory = Figure(
        f"peak memory to import {sizes[-1]:,} turns",
        f"{most.megabytes:,.0f} MB (processes: {most.processes})",
        f"{sizes[0]:,} turns: {least.megabytes:,.0f} MB (processes: {least.processes})",
        f"under {MAX_MEGABYTES:,} MB",
        most.megabytes < MAX_MEGABYTES,
    )
    times = most.cpu_seconds / before.cpu_seconds
    release = Figure(
        f"CPU time to import {sizes[-1]:,} turns, beside the first release",
        f"{most.cpu_seconds:.0f} s, {times:.2f} times",
        f"{RELEASE}: {before.cpu_seconds:.0f} s, {before.megabytes:,.0f} MB",
        f"at most {MAX_TIMES_THE_RELEASE} times",
        times <= MAX_TIMES_THE_RELEASE,
    )
    return [*figures, memory, release]
