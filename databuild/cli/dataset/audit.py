"""`databuild audit`: check a version, or a folder of splits, for leaks, secrets and gaps."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from databuild.audit.findings import SEVERITIES, Audit
from databuild.cli.command import DatasetOption, JsonOption, YesOption, command, workspace_anonymizer
from databuild.cli.dataset.run_hint import suggest_run
from databuild.cli.terminal import TerminalReporter, asker, next_step, print_json, quoted, say
from databuild.errors import DatabuildError, Refused, UsageError
from databuild.hygiene.similarity import THRESHOLD, check_threshold
from databuild.text import count

app = typer.Typer()

_STYLES = {"error": "bold red", "warning": "yellow", "note": "cyan"}


@command(app, "audit", example="databuild audit splits/ --map task_input=text --map expected_behavior=label")
def audit(
    what: Annotated[
        str | None,
        typer.Argument(
            metavar="[NAME@vN | DIR]",
            help="A version (default: the newest), or a folder with train, val and test or holdout files.",
        ),
    ] = None,
    dataset: DatasetOption = None,
    pairs: Annotated[
        list[str] | None,
        typer.Option(
            "--map", metavar="FIELD=COLUMN", help="The column of a folder's files that feeds a field."
        ),
    ] = None,
    group_by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMNS", help="More columns whose values must not be shared between splits."),
    ] = None,
    threshold: Annotated[float, typer.Option(help="The similarity that makes a near-duplicate.")] = THRESHOLD,
    semantic: Annotated[
        bool, typer.Option("--semantic", help="Also look for paraphrases, with an embedding model.")
    ] = False,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Look for leaks, secrets and gaps in a set of splits. Exits 3 on a leak or a secret."""
    from databuild.audit import inputs
    from databuild.embeddings.embedder import Embedder
    from databuild.sources.golden.columns import parse_mapping
    from databuild.store import open_dataset
    from databuild.store.versions.options import parse_columns
    from databuild.workspace import Workspace

    check_threshold(threshold)
    if what and dataset:
        raise UsageError(f"Give {what} or --dataset {dataset}, not both.")
    workspace = Workspace.at()
    columns = parse_columns(group_by or [])
    path = _as_path(what, workspace.datasets)
    version = inputs.version_at(path) if path else open_dataset(workspace, what or dataset).version()
    owner = version.dataset.workspace if version else workspace
    anonymizer = workspace_anonymizer(owner)

    with TerminalReporter() as reporter:
        embedder = Embedder(owner, asker(yes), reporter) if semantic else None
        if version:
            if pairs:
                raise UsageError(f"--map is for other people's files, and {version.name} is a version.")
            if version.dataset.pool_has_moved_on():
                reporter.warn(f"The pool has changed since {version.name}. databuild split freezes it anew.")
            name = version.name
            result = inputs.audit_version(
                version,
                anonymizer,
                group_by=columns,
                threshold=threshold,
                reporter=reporter,
                embedder=embedder,
            )
        else:
            name, mapping = str(path), parse_mapping(pairs or ())
            result = inputs.audit_folder(
                Path(name),
                anonymizer,
                mapping=mapping,
                group_by=columns,
                threshold=threshold,
                reporter=reporter,
                embedder=embedder,
            )

    if as_json:
        print_json({"audited": name, **result.to_dict()})
    else:
        _show(name, result)
    if not result.passed:
        next_step("apply the fixes for the errors, then run databuild audit again")
        raise typer.Exit(Refused.exit_status)
    if not version:
        next_step(f"databuild add {quoted(name)}" + "".join(f" --map {quoted(pair)}" for pair in pairs or ()))
    elif any(finding.kind == "holdout_used" for finding in result.findings):
        next_step(f"add rows, then databuild split --dataset {version.dataset.name}")
    elif not version.labelled:
        next_step(f"databuild review --dataset {version.dataset.name}")
    else:
        suggest_run(version, name)


def _as_path(what: str | None, datasets: Path) -> Path | None:
    """The folder that the argument names, or None if it names a dataset.

    A bare name that fits both means the dataset, since a skill's folder often has its dataset's name.
    """
    if not what:
        return None
    path = Path(what)
    if path.name == what and ((datasets / what / "dataset.json").is_file() or not path.exists()):
        return None
    if not path.exists():
        raise DatabuildError(f"There is no folder {what}. Give a folder of splits, or a version as NAME@vN.")
    return path


def _show(name: str, result: Audit) -> None:
    say(f"{name}: " + ", ".join(f"{size:,} {split}" for split, size in result.sizes.items()), "bold")
    for finding in result.findings:
        say()
        say(f"{finding.severity.capitalize()}: {finding.message}", _STYLES[finding.severity])
        for example in finding.examples:
            say(f"  {example}")
        say(f"  Fix: {finding.fix}")
    tally = Counter(finding.severity for finding in result.findings)
    summary = ", ".join(count(tally[severity], severity) for severity in SEVERITIES)
    say()
    say(f"{'Passed' if result.passed else 'Failed'}: {summary}.", "bold")
