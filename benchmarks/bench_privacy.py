"""The anonymizer beside two peers: presidio for personal data, and the first release for speed.

Presidio needs the spaCy model en_core_web_sm. For real text, the data folder needs presidio-research's
`synth_dataset_v2.json` and, under `histories/`, clones that have the Entire CLI's branch. A figure whose
input is missing says so.
"""

import importlib.util
import json
import os
import sys
import sysconfig
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import Figure, cpu_seconds
from benchmarks.privacy.generated import generate
from benchmarks.privacy.hostile import HOSTILE
from benchmarks.privacy.scoring import Case, score
from benchmarks.privacy.tool_output import read_pieces, scan_speeds
from benchmarks.privacy.written import DEVELOPMENT, HELD_OUT, SECOND_LOOK, read_cases
from benchmarks.release import RELEASE, released_python
from databuild.privacy import Anonymizer, anonymize

Clean = Callable[[str], str]

MODEL = "en_core_web_sm"
NO_PEER = f"not run: {MODEL} is not installed"
SEEDS = (52711, 52712, 52713)
MESSAGES = 2000
PEER_MESSAGES = 400
"""Of each seed's messages. The peer is too slow for all of them."""
PEER_PIECES = 150
TOOL_PIECES = 1500
PROSE_TARGETS = {"PERSON": 0.73, "PHONE_NUMBER": 0.83, "CREDIT_CARD": 0.98, "STREET_ADDRESS": 0.55}
PEER_ENTITIES = [
    "PERSON",
    "EMAIL_ADDRESS",
    "PHONE_NUMBER",
    "CREDIT_CARD",
    "IBAN_CODE",
    "US_SSN",
    "IP_ADDRESS",
]
"""The types that we look for too. With dates, URLs and places as well, it would change most clean text."""
TARGETS = {
    "secret": ("secrets removed, no fragment left", 0.99),
    "pii": ("personal data removed", 0.98),
    "name": ("names removed", 0.85),
    "kept": ("surrounding text kept", 0.99),
    "damage": ("clean messages changed", 0.01),
}


def run(data: Path) -> Iterator[Figure]:
    peer = _presidio() if importlib.util.find_spec(MODEL) else None
    if not peer:
        print(
            f"The privacy peer is not run, so the speed target is not checked. Install {MODEL} "
            f"(conda-forge has it as spacy-model-{MODEL}).",
            file=sys.stderr,
        )
    yield from _messages(peer)
    yield _written_cases("development cases, which say nothing about new text", DEVELOPMENT)
    yield _written_cases("held-out cases", [HELD_OUT])
    yield _written_cases("cases written after the fit", [SECOND_LOOK])
    yield from _prose(data / "synth_dataset_v2.json", peer)
    yield from _tool_output(data / "histories")
    yield from _hostile_lines()
    yield _standard_library(peer)


def _presidio() -> Clean:
    # Otherwise its e-mail recognizer fetches the public suffix list.
    os.environ["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""
    presidio = importlib.import_module("presidio_analyzer")
    language = presidio.nlp_engine.SpacyNlpEngine(models=[{"lang_code": "en", "model_name": MODEL}])
    engine = presidio.AnalyzerEngine(nlp_engine=language)

    def clean(text: str) -> str:
        letters = list(text)
        for hit in engine.analyze(text, language="en", entities=PEER_ENTITIES):
            letters[hit.start : hit.end] = "*" * (hit.end - hit.start)
        return "".join(letters)

    return clean


def _outputs(tool: Clean, cases: list[Case]) -> list[str]:
    return [tool(case.text) for case in cases]


def _messages(peer: Clean | None) -> Iterator[Figure]:
    tools = [(anonymize, MESSAGES), *([(peer, PEER_MESSAGES)] if peer else [])]
    for tool, count in tools:  # loading is not timed, for either
        _outputs(tool, list(generate(0, count // 4)))
    seconds = [0.0, 0.0]
    cases: list[list[Case]] = [[], []]
    outputs: list[list[str]] = [[], []]
    for seed in SEEDS:  # in turns, so that both meet the same load on the machine
        for index, (tool, count) in enumerate(tools):
            batch = list(generate(seed, count))
            spent, cleaned = cpu_seconds(partial(_outputs, tool, batch))
            seconds[index] += spent
            cases[index].extend(batch)
            outputs[index].extend(cleaned)
    ours, theirs = map(score, cases, outputs)
    for name, (measure, target) in TARGETS.items():
        bound = f"at {'most' if name == 'damage' else 'least'} {target:.0%}"
        met = ours[name] <= target if name == "damage" else ours[name] >= target
        compared = f"{theirs[name]:.1%}" if peer else NO_PEER
        compared = "it does not look for secrets" if name == "secret" else compared
        yield Figure(measure, f"{ours[name]:.1%}", compared, bound, met)
    measure, rate = "messages per CPU-second", len(cases[0]) / seconds[0]
    if peer:
        peer_rate = len(cases[1]) / seconds[1]
        ratio = rate / peer_rate
        yield Figure(measure, f"{rate:,.0f} ({ratio:.1f}x)", f"{peer_rate:,.0f}", "15x", ratio >= 15)
    else:
        yield Figure(measure, f"{rate:,.0f}", NO_PEER, "15x", None)


def _written_cases(name: str, paths: list[Path]) -> Figure:
    cases = [case for path in paths for seed in SEEDS for case in read_cases(path, seed)]
    scores = score(cases, _outputs(anonymize, cases))
    rates = ", ".join(f"{key} {rate:.1%}" for key, rate in scores.items() if key != "kept")
    return Figure(f"{len(cases) // len(SEEDS):,} {name}", rates, "", "", None)


def _prose(path: Path, peer: Clean | None) -> Iterator[Figure]:
    """A labelled value counts as removed if it no longer stands whole in the sentence."""
    if not path.exists():
        yield Figure("personal data in ordinary prose", f"not run: {path.name} is missing", "", "", None)
        return
    rows = json.loads(path.read_text("utf-8"))
    outputs = [[tool(row["full_text"]) for row in rows] for tool in filter(None, (anonymize, peer))]
    for entity, target in PROSE_TARGETS.items():
        values = [
            (i, s["entity_value"])
            for i, row in enumerate(rows)
            for s in row["spans"]
            if s["entity_type"] == entity
        ]
        ours, *theirs = (
            sum(value not in cleaned[i] for i, value in values) / len(values) for cleaned in outputs
        )
        measure = f"ordinary prose: {entity} removed, of {len(values)}"
        yield Figure(
            measure, f"{ours:.1%}", f"{theirs[0]:.1%}" if theirs else NO_PEER, f"{target:.0%}", ours >= target
        )


def _tool_output(histories: Path) -> Iterator[Figure]:
    """Every secret counts as a loss here, though a few may be real: the share is an upper bound."""
    clones = sorted(histories.glob("*/"))
    if not clones:
        yield Figure("real tool output", f"not run: {histories.name}/ has no clone", "", "", None)
    for clone in clones:
        pieces = read_pieces(clone, TOOL_PIECES)
        share = sum(bool(Anonymizer().clean([p], secrets_only=True).findings) for p in pieces) / len(pieces)
        measure = f"{clone.name}: pieces of tool output that lose a secret, of {len(pieces):,}"
        yield Figure(measure, f"{share:.2%}", "", "at most 1%", share <= 0.01)
        yield _speed(f"{clone.name}: tool output, MB per CPU-second", pieces)


def _speed(measure: str, pieces: list[str]) -> Figure:
    with released_python() as released:
        ours, theirs = scan_speeds([sys.executable, released], pieces)
    peer = f"{RELEASE}: {theirs:.2f}"
    return Figure(measure, f"{ours:.2f} ({ours / theirs:.1f}x)", peer, "4x", ours >= 4 * theirs)


def _hostile_lines() -> Iterator[Figure]:
    for name, make in HOSTILE.items():
        small, large = (cpu_seconds(partial(anonymize, make(size)))[0] for size in (100_000, 1_000_000))
        measure = f"one line of {name}: time for 1 MB over time for 100 KB"
        ours = f"{large / small:.1f}x ({large:.1f} s)"
        yield Figure(measure, ours, "", "under 20x; linear is 10x", large < 20 * small)


def _standard_library(peer: Clean | None) -> Figure:
    """All of it but its test suites: the share is too near its target for a sample to settle it."""
    root, pieces = Path(sysconfig.get_path("stdlib")), []
    for path in sorted(root.rglob("*.py")):
        if not {"site-packages", "test", "tests", "idle_test"} & set(path.relative_to(root).parts):
            lines = path.read_text("utf-8", "replace").splitlines()
            pieces += ["\n".join(lines[start : start + 10]) for start in range(0, len(lines) - 9, 10)]

    def changed(tool: Clean, chosen: list[str]) -> float:
        return sum(tool(piece) != piece for piece in chosen) / len(chosen)

    ours = changed(anonymize, pieces)
    theirs = f"{changed(peer, pieces[:: len(pieces) // PEER_PIECES]):.1%}" if peer else NO_PEER
    measure = f"ten-line pieces of the standard library changed, of {len(pieces):,}"
    return Figure(measure, f"{ours:.2%}", theirs, "under 1%", ours < 0.01)
