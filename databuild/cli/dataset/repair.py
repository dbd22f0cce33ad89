"""`databuild repair`: finish a git merge of datasets, asking the user where the two sides disagree."""

import sys
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from databuild.cli.command import JsonOption, command
from databuild.cli.terminal import TerminalReporter, next_step, print_json, say, tell, warn
from databuild.errors import Refused
from databuild.example import cell_text
from databuild.text import count, cut

if TYPE_CHECKING:
    from databuild.store.merging.conflicts import Disagreement, Side
    from databuild.store.merging.repair import DatasetRepair

app = typer.Typer()

_SHOWN_CHARACTERS = 1_500
_ANSWERS: dict[str, "Side"] = {"o": "ours", "ours": "ours", "t": "theirs", "theirs": "theirs"}


@command(app, "repair", example="databuild repair")
def repair(
    keep: Annotated[
        Literal["ours", "theirs"] | None,
        typer.Option(
            help="Where both sides changed one thing, keep this side without asking. As git names them."
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Finish a git merge of datasets/ and reports/, keeping the rows, reviews and versions of both sides."""
    from databuild.review.showing import record_review
    from databuild.store import Dataset
    from databuild.store.merging.repair import repair as repair_workspace
    from databuild.workspace import Workspace

    workspace = Workspace.at()
    answers: dict[str, Side] = {}
    shown: list[Disagreement] = []

    def choose(question: "Disagreement") -> "Side":
        answers[question.subject] = keep or _ask(question)
        if not keep:
            shown.append(question)
        return answers[question.subject]

    done = repair_workspace(workspace, choose)
    for name in {question.dataset for question in shown if question.row}:
        rows = [question.row for question in shown if question.row and question.dataset == name]
        record_review(Dataset(workspace, name), rows, TerminalReporter())
    files = [workspace.relative(path) for path in done.files]
    if as_json:
        print_json({"datasets": list(map(_as_json, done.datasets)), "files": files, "kept": answers})
    else:
        for dataset in done.datasets:
            _say_repair(dataset)
        for path, name in zip(done.files, files, strict=True):
            say(f"Settled {name}" if path.exists() else f"Removed {name}")
        for subject, side in answers.items():
            say(f"Kept {side}: {subject}")
        if not (done.datasets or files):
            return say("Nothing needs repair.")
    for note in (note for dataset in done.datasets for note in dataset.notes):
        warn(note)
    if done.merge_in_progress:
        return next_step("finish the merge or rebase in git, then run databuild split")
    return next_step("commit datasets/ and reports/, then run databuild split")


def _ask(question: "Disagreement") -> "Side":
    """Show both sides of a conflict, and ask which to keep."""
    if not sys.stdin.isatty():
        raise Refused(
            f"Both sides changed {question.subject}, so nothing was repaired. Run databuild repair in a "
            "terminal to choose, or pass --keep ours or --keep theirs."
        )
    tell(f"\nBoth sides changed {question.subject}.", "bold")
    if question.row:
        tell(f"Task: {cut(question.row.task_input, _SHOWN_CHARACTERS)}")
    for side, value in (("ours", question.ours), ("theirs", question.theirs)):
        tell(f"{side}:", "cyan")
        tell("(removed)" if value is None else cut(cell_text(value), _SHOWN_CHARACTERS))
    while (answer := typer.prompt("Keep [o]urs or [t]heirs", err=True).lower()) not in _ANSWERS:
        pass
    return _ANSWERS[answer]


def _as_json(done: "DatasetRepair") -> dict[str, Any]:
    erased = done.forgotten
    return {
        "dataset": done.name,
        "rows": done.rows,
        "joined_rows": done.joined_rows,
        "renumbered": {f"v{old}": f"v{new}" for old, new in done.renumbered.items()},
        "forgotten_rows": erased.rows if erased else (),
        "deleted_versions": [f"v{number}" for number in (erased.versions if erased else ())],
        "deleted_runs": sorted({path.name for path in (erased.runs if erased else ())}),
        "warnings": done.notes,
    }


def _say_repair(done: "DatasetRepair") -> None:
    facts = _as_json(done)
    say(f"Repaired {done.name}.", "bold")
    if done.rows is not None:
        say(f"  The pool has {count(done.rows, 'row')}; {done.joined_rows:,} differed between the sides.")
    for old, new in facts["renumbered"].items():
        say(f"  One side's {old} is now {new}, with the same bytes. Its runs and ledger lines still find it.")
    if facts["forgotten_rows"]:
        say(f"  Removed {count(len(facts['forgotten_rows']), 'row')} that one side had forgotten.")
    for name in (*facts["deleted_versions"], *(f"run {run}" for run in facts["deleted_runs"])):
        say(f"  Deleted {name}, which held a forgotten row.")
