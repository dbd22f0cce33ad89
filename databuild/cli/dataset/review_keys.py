"""Review in the terminal, where one row is shown at a time and a key decides it."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import typer
from rich.console import Console

from databuild.cli.terminal import TerminalReporter, plain, tell, warn
from databuild.errors import UsageError
from databuild.example import DIFFICULTIES, Example
from databuild.files import read_text
from databuild.privacy import Anonymizer
from databuild.review import Decision, Outcome, decide
from databuild.review.decisions import Revision
from databuild.review.showing import doubt_about, rows_revealing_holdout, sections
from databuild.store import Dataset
from databuild.store.ledger.record import record_shown

_KEY_HELP = (
    "[a]ccept  [e]dit answer  [r]eject  [s]kip  [b]ack  [q]uit\n"
    "[c]ategory  [d]ifficulty  in your editor: [t]ask, [E] answer"
)
_MOVES = {"s": 1, " ": 1, "b": -1}
_DECIDING_KEYS = "aeEr"
_KNOWN_KEYS = frozenset(f"{_DECIDING_KEYS}cdtqw") | _MOVES.keys()


def review_by_keys(dataset: Dataset, waiting: Sequence[Example], anonymizer: Anonymizer) -> Outcome:
    """Show each row until the user quits. Every decision is stored at once, so Ctrl-C loses none."""
    rows, at, message = list(waiting), 0, ""
    revisions: dict[str, Revision] = {}
    revealing, whole = rows_revealing_holdout(dataset, rows), False
    with suppress(KeyboardInterrupt, EOFError):
        while at < len(rows):
            Console(stderr=True).clear()
            if shown := revealing.pop(rows[at].id, None):
                record_shown(dataset, shown, by="review", reporter=TerminalReporter())
            _show(rows[at], f"{dataset.name}: {at + 1:,} of {len(rows):,}", message, whole)
            key, message = _read_key(first=not revisions and not at), ""
            whole = key == "w" and not whole
            if key == "q":
                break
            if key == "w":
                continue
            if key in _MOVES:
                at = max(0, at + _MOVES[key])
            elif decision := _decision(key, rows[at]):
                revision = decide(dataset, rows[at], decision, anonymizer)
                rows[at], message = revision.row, _feedback(revision)
                if earlier := revisions.get(revision.row.id):
                    effect = earlier.effect if revision.effect == "unchanged" else revision.effect
                    revision = replace(revision, effect=effect, secrets=earlier.secrets + revision.secrets)
                revisions[revision.row.id] = revision
                at += key in _DECIDING_KEYS and bool(revision.row.review)
    return Outcome.of(revisions.values())


def _show(row: Example, heading: str, message: str, whole: bool) -> None:
    if message:
        tell(message, "yellow")
    facts = (heading, row.id, row.source, row.category, row.difficulty, row.review)
    tell(" | ".join(filter(None, facts)), "bold")
    if doubt := doubt_about(row):
        tell(f"Doubt: {doubt}", "yellow")
    for title, text in sections(row, whole=whole):
        tell(f"\n{title}", "cyan")
        tell(text)
    tell(f"\n{_KEY_HELP}{'  [w]hole replay' * bool(row.replay)}", "dim")


def _read_key(*, first: bool) -> str:
    """Wait for a key that means something. The end of the input counts as quitting."""
    while True:
        # getchar reads the terminal even when the input is a pipe, which would hang a script.
        key = typer.getchar() if sys.stdin.isatty() else sys.stdin.read(1)
        if not key and first:
            raise UsageError("Review by keys needs a terminal. In a script, use --export and --apply.")
        if not key or key in _KNOWN_KEYS:
            return key or "q"


def _decision(key: str, row: Example) -> Decision | None:
    """The decision that a key stands for, or None if the user began an edit and changed nothing."""
    if key in "ar":
        return Decision("accept" if key == "a" else "reject")
    if key == "d":
        following = DIFFICULTIES[1:] + DIFFICULTIES[:1]
        order: dict[str, str] = dict(zip(DIFFICULTIES, following, strict=True))
        return Decision(edits={"difficulty": order.get(row.difficulty, "easy")})
    name = {"c": "category", "t": "task_input"}.get(key, "expected_behavior")
    text = _edit(row.column(name)) if key in "tE" else _type_line(name)
    return Decision(edits={name: text}) if text.strip() and text != row.column(name).rstrip() else None


def _feedback(revision: Revision) -> str:
    if revision.secrets:
        return f"Removed a secret from the edit of {revision.row.id}."
    return "This row has no answer yet. Press e to write one." if revision.effect == "no_answer" else ""


def _type_line(name: str) -> str:
    with suppress(ImportError):
        import readline  # noqa: F401 (gives input() its cursor keys; Windows has its own)
    Console(stderr=True).print(plain(f"New {name} (Enter alone keeps it):", "cyan"))
    return input().strip()


def _edit(text: str) -> str:
    """Open `text` in the user's editor, and return the result. It is empty if the editor failed."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "edit.txt")
        path.write_bytes(f"{text}\n".encode())
        try:
            words = [word.strip('"') for word in shlex.split(editor, posix=os.name != "nt")]
            subprocess.run([*words, path], check=True)
        except (OSError, ValueError, subprocess.CalledProcessError):
            warn(f"The editor {editor} did not finish, so nothing changed. Set EDITOR. Press Enter to go on.")
            input()
            return ""
        return read_text(path).replace("\r\n", "\n").rstrip()
