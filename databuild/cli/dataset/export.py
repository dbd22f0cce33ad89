"""`databuild export`: write a version in a format that another tool reads."""

from pathlib import Path
from typing import Annotated

import typer

from databuild.cli.command import DatasetOption, JsonOption, command
from databuild.cli.terminal import next_step, print_json, say, tell, warn
from databuild.errors import UsageError
from databuild.text import count

app = typer.Typer()

_HOW_TO_LOAD = {
    "parquet": "in Python, datasets.load_dataset({folder!r})",
    "jsonl": "in Python, datasets.load_dataset({folder!r})",
    "csv": "open {folder}/train.csv",
    "promptfoo": "in promptfooconfig.yaml, set tests: file://{folder}/val.jsonl",
    "inspect": "in Python, inspect_ai.dataset.json_dataset({val!r})",
    "skill-creator": "copy {folder}/evals into the skill's folder",
    "prototype": "give {folder} to hermes-agent-self-evolution as its --dataset-path",
}


@command(app, "export", example="databuild export --format parquet --out exports/intent")
def export(
    version: Annotated[str | None, typer.Argument(metavar="[NAME@vN]", help="As for --dataset.")] = None,
    format_name: Annotated[
        str, typer.Option("--format", metavar="NAME", help=f"One of {', '.join(_HOW_TO_LOAD)}.")
    ] = "jsonl",
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: exports/NAME-vN-FORMAT.")] = None,
    holdout: Annotated[
        bool | None,
        typer.Option(
            "--holdout/--no-holdout",
            help="Include the holdout, which spends it. Default: only for the prototype format.",
        ),
    ] = None,
    dataset: DatasetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a version in another tool's format. The exported rows never enter a later holdout."""
    from databuild.store import load_version
    from databuild.store.export.write import export_version, format_called

    if version and dataset and version != dataset:
        raise UsageError(f"Both {version} and --dataset {dataset} are given. Choose one.")
    name = format_called(format_name)
    frozen = load_version(version or dataset)
    if frozen.dataset.pool_has_moved_on():
        warn(f"The pool has changed since {frozen.name}. Run databuild split to export those changes.")
    folder = out or Path("exports", f"{frozen.dataset.name}-v{frozen.number}-{name}")
    done = export_version(frozen, name, folder, holdout=holdout)

    for note in done.notes:
        warn(note)
    if as_json:
        where = {"version": frozen.name, "format": name, "out": folder.as_posix(), "files": done.files}
        print_json(where | {"rows": done.rows, "holdout": "holdout" in done.rows, "warnings": done.notes})
    else:
        sizes = ", ".join(f"{rows:,} {split}" for split, rows in done.rows.items())
        say(f"Exported {count(sum(done.rows.values()), 'row')} of {frozen.name} ({sizes}) to {folder}:")
        say("\n".join(f"  {file}" for file in done.files))
    if "holdout" not in done.rows:
        tell("The holdout is left out. --holdout includes it, and spends it.")
    next_step(_HOW_TO_LOAD[name].format(folder=folder.as_posix(), val=(folder / "val.jsonl").as_posix()))
