"""`databuild review`: let a person accept, edit or reject rows, in the terminal or in a spreadsheet."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from databuild.cli.command import DatasetOption, JsonOption, command, workspace_anonymizer
from databuild.cli.terminal import TerminalReporter, next_step, print_json, quoted, say, tell, warn
from databuild.errors import UsageError
from databuild.text import by_type, count

if TYPE_CHECKING:
    from databuild.review import Outcome
    from databuild.store import Dataset

app = typer.Typer()


@command(app, "review", example="databuild review --export sheet.xlsx")
def review(
    export: Annotated[
        Path | None, typer.Option("--export", metavar="SHEET", help="Write the rows to a .xlsx or .csv file.")
    ] = None,
    apply: Annotated[
        Path | None, typer.Option("--apply", metavar="SHEET", help="Store a sheet's answers and decisions.")
    ] = None,
    labelled_by: Annotated[
        str | None,
        typer.Option(
            "--labelled-by",
            metavar="MODEL",
            help="With --apply: this model wrote the sheet, so its rows are model-labelled and not reviewed.",
        ),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Include the rows already decided.")] = False,
    doubts: Annotated[
        bool, typer.Option("--doubts", help="Only rows that lost a value which may have been harmless.")
    ] = False,
    dataset: DatasetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Accept, edit or reject rows, in the terminal or in a spreadsheet."""
    from databuild.cli.dataset.review_keys import review_by_keys
    from databuild.review import apply_sheet, export_sheet, review_order
    from databuild.store import open_dataset
    from databuild.workspace import Workspace

    if export and apply:
        raise UsageError("--export and --apply are two steps. Export, fill in the sheet, then apply it.")
    if doubts and apply:
        raise UsageError("--doubts chooses the rows to show or export. Leave it out with --apply.")
    if labelled_by is not None and not (apply and labelled_by.strip()):
        raise UsageError("--labelled-by takes a model's name, and goes with --apply SHEET.")
    opened = open_dataset(Workspace.at(), dataset)
    if opened.number:
        raise UsageError(f"{dataset} is frozen. Review its pool with --dataset {opened.name}, then split.")
    anonymizer = workspace_anonymizer(opened.workspace)
    if apply:
        return _print_outcome(
            opened, apply_sheet(opened, apply, anonymizer, labelled_by=labelled_by or ""), as_json
        )

    rows = review_order(opened.pool(), decided_too=everything)
    if doubts:
        rows = [row for row in rows if row.doubts]
    if doubts and not rows:
        tell("No row that is waiting for review has a doubtful replacement.")
    elif not rows:
        tell("No row is waiting for review. --all includes the rows already decided.")
    if not export:
        return _print_outcome(opened, review_by_keys(opened, rows, anonymizer), as_json)
    export_sheet(opened, rows, export, anonymizer, TerminalReporter())
    if as_json:
        print_json({"dataset": opened.name, "sheet": export.as_posix(), "rows": len(rows)})
    else:
        say(f"Wrote {count(len(rows), 'row')} to {export}. Edit cells, or fill in the decision column.")
    return next_step(f"databuild review --apply {quoted(export)} --dataset {opened.name}")


def _print_outcome(dataset: "Dataset", outcome: "Outcome", as_json: bool) -> None:
    from databuild.review.decisions import Effect

    effects, pool = outcome.effects, dataset.pool()
    waiting = Counter(row.labelled for row in pool if not row.review)
    for note in outcome.notes:
        tell(note)
    if outcome.secrets:
        warn(f"Removed secrets from the edited text: {by_type(outcome.secrets)}.")
    if effects["no_answer"]:
        warn(f"Still waiting, for want of an expected_behavior: {count(effects['no_answer'], 'row')}.")
    if effects["protected"]:
        warn(f"Kept {count(effects['protected'], 'row')} as already decided, and not as the model had it.")
    if as_json:
        counts = {name: effects[name] for name in get_args(Effect)}
        left = {"waiting": waiting.total(), "unlabelled": waiting[False]}
        print_json({"dataset": dataset.name, **counts, **left, "findings": dict(outcome.secrets)})
    else:
        shown = {
            name.replace("_", "-"): n for name, n in effects.items() if name not in ("no_answer", "protected")
        }
        say(f"{dataset.name}: {by_type(shown) or 'nothing decided'}.")
        unlabelled = f", {waiting[False]:,} of them without an answer" if waiting[False] else ""
        say(f"Not reviewed: {waiting.total():,} of {count(len(pool), 'row')}{unlabelled}.")
    next_step(f"databuild split --dataset {dataset.name}")
