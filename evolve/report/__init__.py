"""Reports of runs and evaluations."""

from databuild.files import write_atomic
from databuild.report.masking import Masker
from databuild.report.sealed_tasks import SealedTasks
from databuild.store.dataset import list_datasets
from evolve.report.comment import evaluation_markdown
from evolve.report.difference import difference
from evolve.report.masking import masked_history, masked_result
from evolve.report.run_markdown import run_markdown
from evolve.report.run_page import run_page
from evolve.result import RunResult
from evolve.runs.folder import RunFolder
from evolve.search.history import read_history

__all__ = ["evaluation_markdown", "write_reports"]


def write_reports(folder: RunFolder, result: RunResult) -> None:
    """Write `report.md` and `report.html`. The same run always gives the same bytes."""
    baseline = folder.text("baseline.md", result.baseline_sha256)
    best = folder.text("best.md", result.best_sha256)
    masker = Masker.for_workspace(folder.workspace, _sealed_tasks(folder, result))
    history = masked_history(read_history(folder.path / "history.jsonl"), masker)
    result = masked_result(result, masker)
    diff = difference(baseline, best)
    write_atomic(folder.path / "report.md", run_markdown(result, diff, history))
    write_atomic(folder.path / "report.html", run_page(result, diff, history))


def _sealed_tasks(folder: RunFolder, result: RunResult) -> SealedTasks:
    """The holdout of the run's version, unless the run has opened it and shows its rows anyway."""
    datasets = () if result.holdout else list_datasets(folder.workspace)
    versions = filter(None, (dataset.version_with(result.version_digest) for dataset in datasets))
    return SealedTasks(row for version in versions for row in version.holdout)
