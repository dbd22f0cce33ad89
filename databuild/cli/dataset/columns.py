"""`databuild rename-column`: rename a column that came from the user's own files."""

from typing import Annotated

import typer

from databuild.cli.command import DatasetOption, JsonOption, command
from databuild.cli.terminal import print_json, say
from databuild.text import count

app = typer.Typer()


@command(app, "rename-column", example="databuild rename-column replay original_replay --dataset routing")
def rename(
    old: Annotated[str, typer.Argument(metavar="OLD", help="A column that came from your own files.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="Its new name.")],
    dataset: DatasetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rename one of your own columns in the pool. Ids and frozen versions stay as they are."""
    from databuild.store import open_dataset
    from databuild.store.columns import rename_column
    from databuild.workspace import Workspace

    opened = open_dataset(Workspace.at(), dataset)
    rows = rename_column(opened, old, new)
    if as_json:
        print_json({"dataset": opened.name, "old": old, "new": new, "rows": rows})
    else:
        say(f"Renamed {old} to {new} in {count(rows, 'row')} of {opened.name}.")
