"""`databuild list`, `show` and `diff`: the commands that describe datasets and change nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from databuild.cli.command import DatasetOption, JsonOption, command
from databuild.cli.terminal import next_step, print_json, say, table, warn
from databuild.errors import DatabuildError, UsageError
from databuild.example import SPLITS
from databuild.text import count, cut

if TYPE_CHECKING:
    from databuild.store import Version
    from databuild.store.versions.diff import Diff

app = typer.Typer()

_IDS_SHOWN = 5


@command(app, "list", example="databuild list")
def list_all(as_json: JsonOption = False) -> None:
    """List the datasets of this folder, and whether each newest holdout is still sealed."""
    from databuild.store import list_datasets
    from databuild.store.overview import describe_dataset, describe_version
    from databuild.workspace import Workspace

    found: list[dict[str, Any]] = []
    damaged = []
    for dataset in list_datasets(Workspace.at()):
        try:
            newest = describe_version(dataset.version()) if dataset.version_numbers() else None
            found.append(describe_dataset(dataset) | {"newest": newest})
        except DatabuildError as error:
            damaged.append({"dataset": dataset.name, "error": str(error)})
    if as_json:
        print_json({"datasets": found, "damaged": damaged})
    elif found:
        header = ("Dataset", "Pool", "Waiting", "Newest", "Train/val/holdout", "Holdout", "Target")
        table(header, map(_dataset_line, found))
    elif not damaged:
        say("There is no dataset in this folder yet.")
    for fault in damaged:
        warn(f"{fault['dataset']} can't be read: {fault['error']}")
    if damaged:
        raise typer.Exit(1)
    next_step(
        f"databuild show --dataset {found[0]['dataset']}" if found else "databuild import --sources all"
    )


@command(app, "show", example="databuild show --dataset support@v2 --split train")
def show(
    name: Annotated[str | None, typer.Argument(metavar="[NAME[@vN]]", help="The same as --dataset.")] = None,
    dataset: DatasetOption = None,
    split: Annotated[
        Literal["train", "val", "holdout", "pool"] | None, typer.Option(help="List these rows.")
    ] = None,
    find: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="List the rows that hold this, in the pool or any version."),
    ] = None,
    row: Annotated[
        str | None, typer.Option(metavar="ID", help="Print one row in full, with its replay.")
    ] = None,
    limit: Annotated[int, typer.Option(metavar="N", min=0, help="Rows to list; 0 for all.")] = 20,
    as_json: JsonOption = False,
) -> None:
    """Describe a dataset and its version, or list rows. Holdout rows are listed by id, without their text."""
    from databuild.review.showing import sections
    from databuild.store import open_dataset
    from databuild.store.overview import describe_dataset, describe_version, listing
    from databuild.workspace import Workspace

    if name and dataset and name != dataset:
        raise UsageError(f"Both {name} and --dataset {dataset} were given. Give one.")
    opened = open_dataset(Workspace.at(), name or dataset)
    needs_version = opened.number or opened.version_numbers() or split in SPLITS
    version = opened.version() if needs_version else None
    facts: dict[str, Any] = describe_dataset(opened)
    facts |= {"shown": describe_version(version) if version else None}
    if split or find or row:
        rows = listing(opened, version, split or "all", find or row or "")
        rows = [listed for listed in rows if row in (None, listed.row.id)]
        if row and not rows:
            raise DatabuildError(f"{opened.name} has no row {cut(row, 80)}. To find an id, use --find TEXT.")
        facts |= {"matching": len(rows), "rows": [listed.to_dict() for listed in rows[: limit or None]]}
    if as_json:
        print_json(facts)
    elif row and not rows[0].hidden:
        say(f"{row} | {rows[0].split or 'pool'} | {rows[0].row.source}", "bold")
        for title, text in sections(rows[0].row, whole=True):
            say(f"\n{title}", "cyan")
            say(text)
    elif "rows" in facts:
        _print_rows(facts["rows"], facts["matching"])
    else:
        _print_overview(facts, version)
    if facts["pool_has_moved_on"]:
        warn("The pool has changed since the newest version was frozen.")
    current = version and not facts["pool_has_moved_on"] and facts["shown"]["holdout"] == "sealed"
    next_step(
        f"databuild audit {version.name}"
        if version and current
        else f"databuild split --dataset {opened.name}"
    )


@command(app, "diff", example="databuild diff v1 v2")
def diff(
    old: Annotated[
        str | None, typer.Argument(metavar="[OLD]", help="vN, NAME@vN or pool. Default: the last change.")
    ] = None,
    new: Annotated[str | None, typer.Argument(metavar="[NEW]", help="Default: the newest version.")] = None,
    dataset: DatasetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show which rows were added, removed, changed or moved between two versions, or since the newest."""
    from databuild.store.versions import diff as comparing
    from databuild.workspace import Workspace

    before, after = comparing.choose_states(Workspace.at(), dataset, old, new)
    difference = comparing.diff(before, after)
    if as_json:
        print_json(asdict(difference) | {"same": difference.same})
    else:
        _print_diff(difference)
    unfrozen = not after.sides and not difference.same
    next_step(f"databuild {'split' if unfrozen else 'show'} --dataset {after.dataset}")


def print_splits(version: "Version") -> None:
    """Print a table of the rows, groups, categories and sources in each split."""

    def line(split: str) -> tuple[object, ...]:
        counts = version.manifest["splits"][split]
        return (
            split,
            counts["rows"],
            counts["groups"],
            len(counts["category"]),
            _counts_as_text(counts["source"]),
        )

    table(("Split", "Rows", "Groups", "Categories", "Sources"), map(line, SPLITS))


def _dataset_line(facts: Mapping[str, Any]) -> tuple[object, ...]:
    cells = ("none", "", "")
    if newest := facts["newest"]:
        label = newest["version"].rpartition("@")[2] + (
            ", pool changed" if facts["pool_has_moved_on"] else ""
        )
        cells = (label, "/".join(str(newest["splits"][name]["rows"]) for name in SPLITS), newest["holdout"])
    return facts["dataset"], facts["pool"]["rows"], facts["pool"]["waiting"], *cells, facts["target"] or ""


def _print_overview(facts: Mapping[str, Any], version: "Version | None") -> None:
    from databuild.store.versions.options import SplitOptions

    pool = facts["pool"]
    say(facts["dataset"], "bold")
    say(f"Target: {facts['target'] or 'none yet'}")
    say(f"Scorer: {facts['scorer'] or 'not set'}")
    say(f"Pool: {count(pool['rows'], 'row')} ({_counts_as_text(pool['source']) or 'empty'})")
    say(
        f"      {pool['waiting']:,} waiting for an answer, {pool['reviewed']:,} reviewed, "
        f"{pool['rejected']:,} rejected"
    )
    if facts["format"] > 1:
        say(f"      {pool['replays']:,} with a replay (format {facts['format']})")
    if facts["repos"]:
        say(f"Clones: {', '.join(facts['repos'])}")
    say(f"Versions: {', '.join(name.rpartition('@')[2] for name in facts['versions']) or 'none yet'}")
    if version is None:
        return
    shown = facts["shown"]
    say()
    say(version.name, "bold")
    say(f"Options: {SplitOptions.from_dict(shown['options'])}")
    print_splits(version)
    if shown["models"]:
        say(f"Rows written or labelled by a model: {_counts_as_text(shown['models'])}")
    say(f"The holdout is {shown['holdout']}.")
    for use in shown["holdout_uses"]:
        say(f"  {use}")


def _print_rows(rows: Sequence[Mapping[str, Any]], matching: int) -> None:
    def line(row: Mapping[str, Any]) -> tuple[str, ...]:
        texts = (
            ("(holdout: not shown)", "") if row["hidden"] else (row["task_input"], row["expected_behavior"])
        )
        task, answer = (" ".join(text.split()) for text in texts)
        return row["id"], row["session"], row["split"] or "pool", cut(task, 80), cut(answer, 40)

    if rows:
        table(("Id", "Session", "In", "Task", "Expected"), map(line, rows))
    more = f", of which {len(rows):,} shown (--limit 0 shows all)" if len(rows) < matching else ""
    say(f"{count(matching, 'row')}{more}")


def _print_diff(difference: "Diff") -> None:
    say(f"From {difference.old} to {difference.new}", "bold")
    if difference.same:
        say("No difference.")
    for name, (old, new) in difference.options.items():
        say(f"Option {name}: {old} became {new}")
    kinds = {
        **{("added", row_id): f"to {split}" for row_id, split in difference.added.items()},
        **{("removed", row_id): f"from {split}" for row_id, split in difference.removed.items()},
        **{("moved", row_id): f"from {old} to {new}" for row_id, (old, new) in difference.moved.items()},
        **{("changed", row_id): f"in {', '.join(columns)}" for row_id, columns in difference.changed.items()},
    }
    ids: dict[str, list[str]] = {}
    for (kind, row_id), detail in kinds.items():
        ids.setdefault(f"{kind} {detail}", []).append(row_id)
    if ids:
        lines = (
            (change, len(some), ", ".join(some[:_IDS_SHOWN]) + ", ..." * (len(some) > _IDS_SHOWN))
            for change, some in sorted(ids.items())
        )
        table(("Change", "Rows", "Ids"), lines)


def _counts_as_text(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {number:,}" for name, number in counts.items())
