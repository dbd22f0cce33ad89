"""Kills, full disks and rivals: a dataset is always in its old state or its new, and a rerun finishes."""

import errno
import itertools
import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from databuild.store import commit, list_datasets, load_version, open_dataset
from databuild.store.ledger import record as ledger
from databuild.workspace import Workspace
from tests.support.history import claude_session
from tests.support.pools import files, frozen, put, rows, search, task

COMMANDS = {
    "first add": ["add", "cases.jsonl", "--scorer", "label", "--dataset", "new"],
    "add": ["add", "cases.jsonl"],
    "import": ["import", "--sources", "all", "--no-llm"],
    "split": ["split"],
    "review": ["review", "--apply", "sheet.csv"],
    "forget": ["forget", "r0", "--yes"],
}


def write_cases(path, numbers):
    path.write_text("".join(json.dumps({"input": task(n), "expected": "done"}) + "\n" for n in numbers))


@pytest.fixture(autouse=True)
def start(workspace, home):
    search(frozen(workspace, rows(0, 12)))
    put(workspace, rows(12, 16))
    workspace.project_key()
    write_cases(workspace.root / "cases.jsonl", range(20, 24))
    (workspace.root / "sheet.csv").write_text("id,decision\nr1,accept\nr2,reject\n")
    claude_session(home, "one", f"Please {task(30)}", f"Please {task(31)}")


def state(root):
    """Everything that a reader can learn of the datasets."""
    return {
        dataset.name: (
            dataset.pool(),
            dataset.scorer,
            dataset.intakes(),
            [entry.event for entry in dataset.ledger().entries],
            {number: dataset.version(number).digest for number in dataset.version_numbers()},
        )
        for dataset in list_datasets(Workspace.at(root))
    }


@pytest.mark.parametrize("name", COMMANDS)
def test_a_kill_at_any_step_leaves_the_old_state_or_the_new(
    workspace, databuild, monkeypatch, tmp_path, name
):
    old, remains, copying = state(workspace.root), [], []

    def after_a_copy(operation):
        """A copy made between two steps is what a process killed there leaves behind."""

        def step(*arguments, **options):
            now = {} if copying else files(workspace.datasets)
            if now and (not remains or now != files(remains[-1] / "datasets")):
                copying.append(True)
                remains.append(shutil.copytree(workspace.root, tmp_path / f"killed-{len(remains)}"))
                copying.clear()
            return operation(*arguments, **options)

        return step

    with monkeypatch.context() as patch:
        for operation in ("fsync", "replace", "rename", "unlink", "rmdir"):
            patch.setattr(os, operation, after_a_copy(getattr(os, operation)))
        databuild(*COMMANDS[name])
    new, outcomes = state(workspace.root), []

    for root in remains:
        outcomes.append([old, new].index(state(root)))
        monkeypatch.chdir(root)
        databuild(*COMMANDS[name])
        assert state(root) == new
        assert files(root / "datasets").keys() == files(workspace.datasets).keys()
    assert outcomes == sorted(outcomes)
    assert set(outcomes) == {0, 1}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_disk_that_fills_at_any_write_changes_nothing(workspace, databuild, monkeypatch, name):
    before = files(workspace.datasets)
    for room in itertools.count():
        writes = itertools.count()

        def fsync(_descriptor, room=room, writes=writes):
            if next(writes) >= room:
                raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            result = databuild(*COMMANDS[name], status=None)
        if result.exit_code == 0:
            break
        assert "No space left on device" in result.stderr
        assert ".tmp" not in result.stderr
        assert files(workspace.datasets) == before
    assert room > (name != "review")
    assert files(workspace.datasets) != before


def test_commands_in_several_processes_lose_nothing(workspace, programs):
    write_cases(workspace.root / "more.jsonl", range(22, 28))
    commands = (["add", "cases.jsonl"], ["add", "more.jsonl"], ["split"])

    rivals = [programs.start("databuild", *command, stdout=subprocess.DEVNULL) for command in commands]

    assert [rival.wait() for rival in rivals] == [0, 0, 0]
    dataset = open_dataset(workspace)
    assert len(dataset.pool()) == sum(intake.kept for intake in dataset.intakes()) == 24
    assert len(dataset.version(2).rows()) in (16, 20, 22, 24)


def test_an_import_an_add_and_two_splits_at_once_leave_what_they_would_in_turn(workspace, programs):
    commands = [COMMANDS[name] for name in ("split", "import", "split", "add")]

    rivals = [programs.start("databuild", *command, stdout=subprocess.DEVNULL) for command in commands]

    assert [rival.wait() for rival in rivals] == [0, 0, 0, 0]
    dataset = open_dataset(workspace)
    assert len(dataset.pool()) == sum(intake.kept for intake in dataset.intakes()) == 22
    # The imported rows have no answer, so only the add can give the second split something new to freeze.
    sizes = [len(dataset.version(number).rows()) for number in dataset.version_numbers()]
    assert sizes in ([12, 16], [12, 20], [12, 16, 20])


@pytest.mark.parametrize("name", ["add", "import", "split"])
def test_a_write_that_the_system_cuts_short_changes_nothing(workspace, databuild, monkeypatch, name):
    resource = pytest.importorskip("resource")
    before, limits, unlimited = (
        files(workspace.datasets),
        resource.getrlimit(resource.RLIMIT_FSIZE),
        commit.commit,
    )

    def limited(*arguments):
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        try:
            unlimited(*arguments)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    with monkeypatch.context() as patch:
        patch.setattr(commit, "commit", limited)
        result = databuild(*COMMANDS[name], status=None)

    assert (result.exit_code, files(workspace.datasets)) == (1, before)
    assert str(workspace.datasets / "tasks") in result.stderr
    assert os.strerror(errno.EFBIG) in result.stderr
    databuild(*COMMANDS[name])
    assert files(workspace.datasets) != before


def test_of_rivals_for_one_holdout_exactly_one_finds_it_fresh(workspace):
    def open_it(number):
        return ledger.open_holdout(load_version(), run=f"rival-{number}", purpose="run").earlier

    def grow(number):
        return frozen(workspace, rows(100 + 2 * number, 102 + 2 * number))

    with ThreadPoolExecutor(6) as threads:
        assert sorted(map(len, threads.map(open_it, range(6)))) == [0, 1, 2, 3, 4, 5]
        list(threads.map(grow, range(6)))
    assert len(load_version().rows()) == 28
