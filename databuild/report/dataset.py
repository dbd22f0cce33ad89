"""Writing a dataset's report, and writing it again when a holdout has changed."""

from dataclasses import dataclass
from pathlib import Path

from databuild.errors import DatabuildError
from databuild.files import write_atomic
from databuild.progress import SILENT, Reporter
from databuild.report.dataset_markdown import dataset_markdown
from databuild.report.facts.gather import DatasetReport, gather
from databuild.report.page import render_page
from databuild.report.wording import visible
from databuild.store import Dataset, pages
from databuild.store.dataset import list_datasets
from databuild.text import count
from databuild.workspace import Workspace


@dataclass(frozen=True)
class WrittenReport:
    """A report, and the two files that hold it."""

    report: DatasetReport
    page: Path
    markdown: Path


def write_dataset_report(dataset: Dataset, reporter: Reporter = SILENT) -> WrittenReport:
    """Report on the version that was asked for, else the newest, else the pool. No holdout is spent."""
    workspace = dataset.workspace
    forgotten, state = dataset.ledger().of("forgotten"), pages.holdout_state(workspace)
    version = dataset.version() if dataset.number or dataset.version_numbers() else None
    report = gather(dataset, version, reporter)
    folder = workspace.reports / dataset.name
    written = WrittenReport(report, folder / pages.PAGE, folder / pages.MARKDOWN)
    page, markdown = dataset_page(report, state), dataset_markdown(report)
    with workspace.lock():
        if dataset.ledger().of("forgotten") != forgotten:
            raise DatabuildError(f"Rows of {dataset.name} were forgotten meanwhile. Run the command again.")
        if pages.holdout_state(workspace) != state:
            raise DatabuildError("A dataset was split or used meanwhile. Run databuild report again.")
        # The page tells whether both files are current, so it is written last.
        write_atomic(written.markdown, markdown)
        write_atomic(written.page, page)
    return written


def refresh_pages(workspace: Workspace, reporter: Reporter = SILENT) -> None:
    """Write again each report on disk that is older than a split, or than a use of a holdout."""
    datasets = {workspace.reports / dataset.name: dataset for dataset in list_datasets(workspace)}
    state = pages.holdout_state(workspace)
    for folder in pages.page_folders(workspace):
        if folder not in datasets or pages.is_current(folder, state):
            continue
        pages.withdraw_page(folder)
        path = workspace.relative(folder / pages.PAGE)
        try:
            report = write_dataset_report(datasets[folder], reporter).report
        except DatabuildError as error:
            reporter.warn(f"{path} was out of date, and could not be written again. {error}")
        else:
            reporter.note(f"Brought {path} up to date with {report.name}.")


def dataset_page(report: DatasetReport, state: str = "") -> str:
    clusters = [
        {
            "id": visible(cluster.id),
            "size": count(cluster.dropped + 1, "row"),
            "likeness": cluster.likeness,
            "text": visible(cluster.text),
            "withheld": cluster.withheld,
        }
        for cluster in report.clusters
    ]
    context = {"report": report, "clusters": clusters, "state": state}
    return render_page("databuild.report", "dataset", context)
