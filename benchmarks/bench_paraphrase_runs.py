"""Ten questions in twelve wordings, through `databuild split` and `evolve run`, with no true gain.

The model is a script on loopback. Each prompt passes each question, in all its wordings, by a coin's toss.
The embedding model must be on disk already: any command with `--semantic --yes` fetches it.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from benchmarks.harness import Figure, scratch_home
from benchmarks.wordings import SUPPORT
from databuild.files import fingerprint, json_line
from tests.support import world
from tests.support.server import MODEL, Request, ScriptedServer

RUNS = 20
ANSWERS = {text: f"team{number}" for number, own in enumerate(SUPPORT) for text in own}


def run(_data: Path) -> list[Figure]:
    ours, plain = verdicts("--semantic"), verdicts("--no-semantic")
    return [
        Figure(
            f"ten questions in twelve wordings: verdicts of {RUNS} runs",
            _listed(ours),
            f"without --semantic: {_listed(plain)}",
            "<= 5% promoted",
            ours["promoted"] <= 0.05 * RUNS,
        )
    ]


def verdicts(flag: str) -> Counter[str]:
    """Each run has a split, a search and coins of its own."""
    found = Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        start = Path(scratch, "start")
        start.mkdir()
        records = ({"task_input": text, "expected_behavior": answer} for text, answer in ANSWERS.items())
        (start / "rows.jsonl").write_text("".join(map(json_line, records)), "utf-8")
        (start / "prompt.md").write_text(world.PROMPT, "utf-8")
        _command(start, "databuild", "add", "rows.jsonl", "--scorer", "label")
        _command(start, "databuild", "split", flag)
        for seed in range(RUNS):
            folder = shutil.copytree(start, Path(scratch, str(seed)))
            _command(folder, "databuild", "split", "--seed", str(seed))
            with _server(seed) as server:
                model = {"LLM_BASE_URL": server.url, "LLM_MODEL": MODEL, "LLM_API_KEY": "none"}
                result = _command(folder, "evolve", "run", "prompt.md", "--seed", str(seed), **model)
            found[result["verdict"]] += 1
    return found


def _server(seed: int) -> ScriptedServer:
    def answer(request: Request) -> str:
        right = ANSWERS[request.user]
        return right if random.Random(fingerprint(seed, request.system, right)).random() < 0.5 else "unsure"

    def reflect(request: Request) -> dict[str, str]:
        return world.edit(f"Mind {world.word(fingerprint(seed, request.text))}.")

    return ScriptedServer(world.model(answer, reflect))


def _command(folder: Path, *words: str, **variables: str) -> dict[str, Any]:
    environment = os.environ | scratch_home(folder) | variables
    done = subprocess.run(
        [sys.executable, "-m", *words, "--json"],
        cwd=folder,
        env=environment,
        capture_output=True,
        check=False,
    )
    result: dict[str, Any] = json.loads(done.stdout)
    if "error" in result:
        raise RuntimeError(f"{' '.join(words)}: {result['error']}")
    return result


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{number} {verdict}" for verdict, number in counts.most_common())
