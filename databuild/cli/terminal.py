"""What the commands print. Results go to standard output, everything else to standard error.

Nothing here reads markup or passes a control character on, so users' text stays text.
"""

import json
import os
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from databuild.progress import Reporter
from databuild.report.wording import visible

_SECONDS_BETWEEN_LOG_LINES = 15


def plain(value: object, style: str = "") -> Text:
    return Text(visible(str(value)), style=style)


def say(line: object = "", style: str = "") -> None:
    Console(soft_wrap=True).print(plain(line, style))


def tell(line: object, style: str = "") -> None:
    Console(stderr=True, soft_wrap=True).print(plain(line, style))


def warn(message: str) -> None:
    tell(f"Warning: {message}", "yellow")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table. Columns of integers are aligned right."""
    body = list(rows)
    grid = Table(box=None, pad_edge=False)
    for index, name in enumerate(header):
        numeric = bool(body) and all(isinstance(row[index], int) for row in body)
        grid.add_column(plain(name), justify="right" if numeric else "left", overflow="fold")
    for row in body:
        grid.add_row(*(plain(f"{cell:,}" if isinstance(cell, int) else cell) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(grid)


def print_json(result: Mapping[str, Any]) -> None:
    typer.echo(json.dumps(result, ensure_ascii=False, indent=2))


def next_step(command: str) -> None:
    tell(f"Next: {command}", "cyan")


def quoted(argument: object) -> str:
    """A path or value as it must be typed in a shell."""
    return subprocess.list2cmdline([str(argument)]) if os.name == "nt" else shlex.quote(str(argument))


def asker(yes: bool) -> Callable[[str], bool]:
    """Questions get a yes under `--yes`, a no in a script, and go to the user in a terminal."""

    def ask(question: str) -> bool:
        return yes or (sys.stdin.isatty() and typer.confirm(plain(question).plain, err=True))

    return ask


class TerminalReporter(Reporter):
    """A live bar in a terminal, and a line now and then in a log. Use it as a context manager."""

    def __init__(self) -> None:
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._task = self._bar.add_task("")
        self._on_terminal = self._bar.console.is_terminal
        self._activity = ""
        self._last_line = time.monotonic()
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.pause()

    def pause(self) -> None:
        """Take the bar down, as before a question. The next `progress` puts it back."""
        if self._bar.live.is_started:
            self._bar.stop()

    def note(self, message: str) -> None:
        self._bar.console.print(plain(message), soft_wrap=True)

    def warn(self, message: str) -> None:
        self._bar.console.print(plain(f"Warning: {message}", "yellow"), soft_wrap=True)

    def progress(self, activity: str, done: int, total: int | None = None) -> None:
        with self._lock:
            if self._on_terminal:
                if activity != self._activity:
                    self._bar.remove_task(self._task)
                    self._task = self._bar.add_task(plain(activity).plain, total=total)
                    self._activity = activity
                self._bar.update(self._task, completed=done, total=total)
                self._bar.start()
            elif time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LOG_LINES:
                self._last_line = time.monotonic()
                self.note(f"{activity}: {done:,}" + (f" of {total:,}" if total else ""))
