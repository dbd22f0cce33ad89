"""The scorer that runs the user's own program, in the working folder or in an agent's checkout."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from databuild.example import Example
from databuild.files import sha256
from databuild.privacy import Anonymizer
from databuild.processes import Finished, find_program, is_file, run_process, split_command
from databuild.text import cut
from evolve.runners.checkouts.installations import package_of
from evolve.runners.rollout import FinishedCheckout, Rollout, ScoringFailed
from evolve.scorers.score import Score, Scorer, ScorerContext, pass_or_fail

CRASHED = "The score command crashed"

_SECONDS = 120
_SECONDS_IN_A_CHECKOUT = 900
_ATTEMPTS = 2
_NOT_STARTED = (126, 127)
_KILLED = (-9, 128 + 9)
_TRACEBACK = re.compile(
    r'^(?:Traceback \(most recent call last\):|  File ".*", line \d+)\n(?:[ \t].*\n)*(?P<error>\w[\w.]*)',
    re.MULTILINE,
)
_OTHER_CRASH = re.compile(r"^Node\.js v\d|^goroutine \d+ \[running\]|^thread .* panicked at", re.MULTILINE)
_IMPORT = re.compile(r"^\s*(?:from\s+\.?([\w.]*)\s+)?import\s+\(?([\w., ]+)", re.MULTILINE)


class CommandScorer:
    """Exit status 0 passes. The reply is on standard input.

    {reply}, {task}, {expected} and {diff} name files, so a row's text only ever reaches the program as
    data, never as a part of its command line.
    """

    def __init__(self, command: str, folder: Path, anonymizer: Anonymizer) -> None:
        self._words, self._folder, self._anonymizer = split_command(command), folder, anonymizer

    def __call__(self, row: Example, rollout: Rollout, salt: str, /) -> Score:
        return self.score(row, rollout)

    def score(self, row: Example, rollout: Rollout, checkout: FinishedCheckout | None = None) -> Score:
        """A program that crashes says nothing about the reply. It is tried again, and is then an outage."""
        for _ in range(_ATTEMPTS):
            finished, output = self._run(row, rollout, checkout)
            if finished.timed_out:
                seconds = _SECONDS_IN_A_CHECKOUT if checkout else _SECONDS
                return Score(0.0, f"The check did not end within {seconds} seconds.")
            said = self._anonymizer.clean([output]).texts[0]
            if not _crashed(finished, in_checkout=checkout is not None):
                # A test suite says at its end what failed.
                said = f"{cut(said, 400)}\n{said[-1600:]}" if len(said) > 2000 else said
                return pass_or_fail(
                    finished.status == 0, f"The check ended with status {finished.status}. {said}"
                )
        last_line = cut(said.rpartition("\n")[2], 300)
        raise ScoringFailed(f"{CRASHED} (status {finished.status}): {last_line}")

    def _run(self, row: Example, rollout: Rollout, checkout: FinishedCheckout | None) -> tuple[Finished, str]:
        texts = {"reply": rollout.reply, "task": row.task_input, "expected": row.expected_behavior}
        with tempfile.TemporaryDirectory() as scratch:
            argv = self._for_checkout(checkout, Path(scratch)) if checkout else self._words
            for name, text in (texts | {"diff": rollout.diff}).items():
                path = Path(scratch, f"{name}.txt")
                path.write_bytes(text.encode())
                argv = [word.replace(f"{{{name}}}", str(path)) for word in argv]
            if checkout:
                shown = [Path(scratch)]
                finished = checkout.run(
                    argv, stdin=rollout.reply, timeout=_SECONDS_IN_A_CHECKOUT, shown=shown
                )
            else:
                finished = run_process(argv, cwd=self._folder, stdin=rollout.reply, timeout=_SECONDS)
        # The scratch folder's name changes, and would make every reflection request a new one.
        return finished, (finished.stdout + finished.stderr).replace(scratch, "").strip()

    def _for_checkout(self, checkout: FinishedCheckout, scratch: Path) -> list[str]:
        """The command, with a copy in place of each file of the user's that the commit lacks.

        Run where it lies, a script would import the code beside it, which may already solve the task.
        """

        def copied(name: str) -> str:
            copy = scratch / "files" / os.path.relpath(self._folder / name, self._folder).replace("..", "up")
            copy.parent.mkdir(parents=True, exist_ok=True)
            return str(shutil.copy(self._folder / name, copy))

        program, *arguments = self._words
        if Path(program).name == program or not checkout.had(program):
            found = Path(find_program(program, self._folder))
            is_script = Path(program).name != program and found.is_relative_to(self._folder)
            is_script = is_script and not found.is_symlink() and package_of(found) == found
            program = copied(program) if is_script else str(found)
        named = [(word, *_flag_and_value(word)) for word in arguments]
        return [program] + [
            flag + copied(name) if is_file(self._folder / name) and not checkout.had(name) else word
            for word, flag, name in named
        ]


def build(context: ScorerContext) -> Scorer:
    return CommandScorer(context.command, context.folder, context.anonymizer)


def file_hashes(command: str, folder: Path) -> dict[str, str]:
    """The hash of each file that `command` names, and of the modules beside it that a Python file imports."""
    return {
        (path.relative_to(folder).as_posix() if path.is_relative_to(folder) else path.name): sha256(
            path.read_bytes()
        )
        for path in _own_files(split_command(command), folder)
    }


def _own_files(argv: list[str], folder: Path) -> list[Path]:
    named = [folder / _flag_and_value(word)[1] for word in argv]
    modules = [name for flag, name in pairwise(argv) if flag == "-m"]
    found = list(dict.fromkeys(filter(is_file, (*named, *_module_files(folder, modules)))))
    for path in found:  # it grows as imports are found
        if path.suffix == ".py":
            names = [
                name
                for package, listed in _IMPORT.findall(path.read_bytes().decode(errors="replace"))
                for item in re.findall(r"(?:^|,)\s*([\w.]+)", listed)
                for name in (package, f"{package}.{item}")
            ]
            for top in (path.parent, found[0].parent, folder):
                found += [file for file in dict.fromkeys(_module_files(top, names)) if file not in found]
    return found


def _module_files(folder: Path, modules: list[str]) -> Iterator[Path]:
    for module in filter(None, modules):
        stem = module.strip(".").replace(".", "/")
        yield from filter(
            is_file, (folder / f"{stem}{end}" for end in (".py", "/__init__.py", "/__main__.py"))
        )


def _flag_and_value(word: str) -> tuple[str, str]:
    flag, equals, value = word.partition("=")
    return (flag + equals, value) if equals and word.startswith("-") else ("", word)


def _crashed(finished: Finished, *, in_checkout: bool) -> bool:
    """Whether the program broke down, where a failed assertion or a plain exit status is its verdict."""
    if finished.status == 0:
        return False
    if finished.status in (*_NOT_STARTED, *_KILLED) or finished.stderr.startswith("bwrap:"):
        return True
    tracebacks = list(_TRACEBACK.finditer(finished.stderr))
    raised = tracebacks[-1] if tracebacks and tracebacks[-1]["error"] != "AssertionError" else None
    if in_checkout:
        # There, the code that breaks down may be the agent's. Paths in the checkout are relative.
        return raised is not None and not re.search(
            r'File "(?!/|<)|\'\./', raised[0] + finished.stderr[raised.end() :]
        )
    by_signal = finished.status < 0 or finished.status - 128 in (4, 6, 7, 8, 11)
    other = _OTHER_CRASH.search(finished.stderr) and "assert" not in finished.stderr.lower()
    return bool(raised or by_signal or other)
