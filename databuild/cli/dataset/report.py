"""`databuild report`: write a dataset's report as a web page and as Markdown."""

from typing import Annotated

import typer

from databuild.cli.command import DatasetOption, JsonOption, command
from databuild.cli.terminal import TerminalReporter, next_step, print_json, say, warn
from databuild.errors import UsageError

app = typer.Typer()


@command(app, "report", example="databuild report triage@v2")
def report(
    what: Annotated[
        str | None, typer.Argument(metavar="[NAME[@vN]]", help="Default: the newest version, else the pool.")
    ] = None,
    dataset: DatasetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a page and Markdown on a dataset: funnel, findings, duplicates, coverage and audit."""
    from databuild.report.dataset import write_dataset_report
    from databuild.store import open_dataset
    from databuild.workspace import Workspace

    if what and dataset:
        raise UsageError(f"Give {what} or --dataset {dataset}, not both.")
    workspace = Workspace.at()
    with TerminalReporter() as reporter:
        written = write_dataset_report(open_dataset(workspace, what or dataset), reporter)
    found, page, markdown = (
        written.report,
        workspace.relative(written.page),
        workspace.relative(written.markdown),
    )
    for notice in found.notices:
        warn(notice)
    if as_json:
        passed = found.audit.passed if found.audit else None
        print_json({"dataset": found.name, "html": page, "markdown": markdown, "audit_passed": passed})
    else:
        say(f"{found.name}: {found.summary}")
        say(f"Wrote {page} and {markdown}.")
    next_step(f"open {page} in a browser")
