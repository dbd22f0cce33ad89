"""`databuild forget`: say what erasing some rows would delete, ask, and then erase them."""

from typing import Annotated

import typer

from databuild.cli.command import DatasetOption, JsonOption, YesOption, command
from databuild.cli.terminal import asker, next_step, print_json, say, tell, warn
from databuild.errors import Refused
from databuild.text import count

app = typer.Typer()


@command(app, "forget", example="databuild forget 3f623cb41b203f7d --yes")
def forget(
    ids: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ID]...", help="Rows or sessions. databuild show --find TEXT gives their ids."
        ),
    ] = None,
    session: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="A whole session, by its id or that of one of its rows."),
    ] = None,
    dataset: DatasetOption = None,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Remove rows or sessions for good: from the pool, the cache and later imports.

    Versions, runs and a champion that hold them are deleted, after a question. This can't be undone.
    """
    from databuild.store import open_dataset
    from databuild.store.forget import erase
    from databuild.workspace import Workspace

    workspace = Workspace.at()
    opened = open_dataset(workspace, dataset)
    named = (ids or [], session or [])
    plan = erase.plan_forgetting(opened, *named)
    versions = [f"{opened.name}@v{number}" for number in plan.versions]
    runs = sorted({path.name for path in plan.runs})
    if versions or runs or plan.repeating:
        if not yes:
            tell(f"Forgetting {count(len(plan.rows), 'row')} deletes:")
            if plan.repeating:
                tell(f"  {count(len(plan.repeating), 'other row')} whose replay repeats the forgotten text")
            for name in (*versions, *(f"run {run}, with its report and best prompt" for run in runs)):
                tell(f"  {name}")
            if plan.champions:
                tell("  the champion. To keep its prompt, run evolve apply first.")
        if not asker(yes)("Delete them? This can't be undone."):
            raise Refused("Nothing was removed. To delete what is listed above, pass --yes.")
    plan, replies = erase.forget(opened, *named, agreed=plan)

    reports = [workspace.relative(path) for path in (*plan.champions, *plan.reports)]
    warnings = [
        "If the rows were ever committed, git history keeps a copy, as do exports and review sheets. "
        "An applied prompt keeps what it learnt from them. Revoke any secret that they held.",
        *(
            f"{other} may hold these rows too. Run this again with --dataset {other}."
            for other in plan.elsewhere
        ),
    ]
    if as_json:
        print_json(
            {
                "dataset": opened.name,
                "rows": plan.rows,
                "repeating": plan.repeating,
                "versions": versions,
                "runs": runs,
                "reports": reports,
                "cached_replies": replies,
                "warnings": warnings,
            }
        )
    else:
        say(
            f"Forgot {count(len(plan.rows), 'row')} of {opened.name}." if plan.rows else "Already forgotten.",
            "bold",
        )
        if plan.repeating:
            say(f"Of those, {len(plan.repeating):,} went for repeating the forgotten text in a replay.")
        say(f"Erased {count(replies, 'cached reply', 'cached replies')}. Later imports leave the rows out.")
        for name in (*versions, *(f"run {run}" for run in runs), *reports):
            say(f"Deleted {name}")
    for warning in warnings:
        warn(warning)
    next_step(f"databuild split --dataset {opened.name}")
