"""`add`, `split` and `audit` as whole processes, beside the first release."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from benchmarks.harness import Figure, scratch_home
from benchmarks.release import RELEASE, released_python
from databuild.files import json_line

SMALL, LARGE = 44, 20_000
SMALL_ROUNDS, LARGE_ROUNDS = 10, 3
COMMANDS = {"add": ("add", "rows.jsonl", "--scorer", "label"), "split": ("split",), "audit": ("audit",)}

Times = dict[str, float]


def run(data: Path) -> list[Figure]:
    with released_python() as released:

        def take_turns(rows: int, rounds: int) -> Iterator[tuple[Times, ...]]:
            both = [
                (seconds(sys.executable, data, rows), seconds(released, data, rows)) for _ in range(rounds)
            ]
            return zip(*both, strict=True)

        take_turns(SMALL, 1)  # The first run compiles the code and the privacy rules.
        small, small_before = ([each["split"] for each in own] for own in take_turns(SMALL, SMALL_ROUNDS))
        large, large_before = map(_medians, take_turns(LARGE, LARGE_ROUNDS))
    share = sum(large.values()) / sum(large_before.values())
    return [
        Figure(
            f"`databuild split` on {SMALL} rows, CPU time in {SMALL_ROUNDS} runs",
            _spread(small),
            f"{RELEASE}: {_spread(small_before)}",
            "<= 1.5 s",
            max(small) <= 1.5,
        ),
        Figure(
            f"`add`, `split` and `audit` on {LARGE:,} rows, median CPU time of {LARGE_ROUNDS} runs",
            f"{_sum(large)} ({share:.2f} of it)",
            f"{RELEASE}: {_sum(large_before)}",
            "<= a third",
            3 * share <= 1,
        ),
    ]


def _medians(runs: Sequence[Times]) -> Times:
    return {name: median(each[name] for each in runs) for name in COMMANDS}


def _spread(times: Sequence[float]) -> str:
    return f"{median(times):.2f} s ({min(times):.2f} to {max(times):.2f})"


def _sum(times: Times) -> str:
    return f"{' + '.join(f'{each:.1f}' for each in times.values())} = {sum(times.values()):.1f} s"


def seconds(python: str, data: Path, rows: int) -> Times:
    """The CPU time of each command under that interpreter, on that many of CLINC150's rows."""
    clinc = json.loads((data / "queries" / "clinc150_data_full.json").read_bytes())
    pairs = [pair for part in ("train", "val", "test") for pair in clinc[part]]
    records = (
        {"task_input": text, "expected_behavior": label}
        for text, label in pairs[:: len(pairs) // rows][:rows]
    )
    taken = {}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rows.jsonl").write_text("".join(map(json_line, records)), "utf-8")
        environment = os.environ | scratch_home(folder)
        for name, arguments in COMMANDS.items():
            before = os.times()
            command = [python, "-m", "databuild", *arguments]
            subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
            after = os.times()
            taken[name] = (
                after.children_user + after.children_system - before.children_user - before.children_system
            )
    return taken
