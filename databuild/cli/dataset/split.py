"""`databuild split`: divide the pool into train, val and holdout, and store that as a version."""

from typing import Annotated, Any

import typer

from databuild.cli.command import DatasetOption, JsonOption, YesOption, command
from databuild.cli.dataset.browse import print_splits
from databuild.cli.dataset.run_hint import suggest_run
from databuild.cli.terminal import TerminalReporter, asker, next_step, print_json, say, warn
from databuild.text import count

app = typer.Typer()


@command(app, "split", example="databuild split --group-by session --ratios 50/25/25")
def split(
    dataset: DatasetOption = None,
    group_by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMNS",
            help="Rows that share a value in any of these stay together. Sessions always do.",
        ),
    ] = None,
    stratify: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMNS", help="Balance these, or none. At first: category,difficulty,source."),
    ] = None,
    ratios: Annotated[
        str | None, typer.Option(metavar="A/B/C", help="Train, val and holdout. At first: 50/25/25.")
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=2**63 - 1, help="Picks among good splits. At first: 0."),
    ] = None,
    real_holdout: Annotated[
        bool | None,
        typer.Option("--real-holdout/--no-real-holdout", help="Keep synthetic rows out of the holdout."),
    ] = None,
    semantic: Annotated[
        bool | None,
        typer.Option("--semantic/--no-semantic", help="Keep paraphrases together, by an embedding model."),
    ] = None,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Freeze the pool as a version with train, val and holdout.

    An option that is left out stays as in the last version.
    """
    from databuild.store import open_dataset
    from databuild.store.versions.freeze import freeze
    from databuild.store.versions.options import SplitOptions, parse_columns, parse_ratios
    from databuild.workspace import Workspace

    given = {
        "group_by": parse_columns(group_by) if group_by else None,
        "stratify": parse_columns(stratify) if stratify else None,
        "ratios": None if ratios is None else parse_ratios(ratios),
        "seed": seed,
        "real_holdout": real_holdout,
        "semantic": semantic,
    }
    changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    with TerminalReporter() as reporter:

        def ask(question: str) -> bool:
            reporter.pause()
            return asker(yes)(question)

        frozen = freeze(open_dataset(Workspace.at(), dataset), reporter=reporter, ask=ask, **changes)
    version = frozen.version
    folder = version.dataset.workspace.relative(version.folder)
    moves = [{"from": old, "to": new, "rows": rows} for (old, new), rows in sorted(frozen.moved.items())]
    if as_json:
        print_json(
            {
                "dataset": version.dataset.name,
                "version": version.name,
                "created": frozen.created,
                "folder": folder,
                "digest": version.digest,
                "options": version.manifest["options"],
                "splits": version.manifest["splits"],
                "waiting": frozen.waiting,
                "rejected": frozen.rejected,
                "moved": moves,
                "warnings": frozen.warnings,
            }
        )
    else:
        say(
            f"Froze {version.name} in {folder}"
            if frozen.created
            else f"Nothing has changed since {version.name}.",
            "bold",
        )
        say(f"Options: {SplitOptions.from_dict(version.manifest['options'])}")
        print_splits(version)
        if found := version.manifest.get("paraphrases"):
            reworded = count(sum(map(len, found["sets"])), "row")
            say(f"Paraphrases kept together: {reworded} in {count(len(found['sets']), 'set')}")
        for (old, new), rows in sorted(frozen.moved.items()):
            say(f"Moved from {old} to {new}: {count(rows, 'row')}")
        if frozen.waiting:
            say(f"Waiting for an expected answer, not frozen: {count(frozen.waiting, 'row')}")
        if frozen.rejected:
            say(f"Rejected in review, not frozen: {count(frozen.rejected, 'row')}")
    for warning in frozen.warnings:
        warn(warning)
    name = version.dataset.name
    if not version.labelled:
        next_step(f"databuild review --dataset {name}")
    else:
        suggest_run(version, name)
