"""One process, every core and a Dask cluster give the same pool."""

import importlib
import os
from contextlib import nullcontext

import pytest

from databuild import parallel
from databuild.errors import DatabuildError
from databuild.parallel import cores
from databuild.sources.importing import sessions
from databuild.sources.mining.candidates import LeadCleaner
from importers.scanning import reading
from importers.scanning import scan as scanning
from tests.support.history import claude_session
from tests.support.tasks import distinct_tasks


@pytest.fixture
def imported(databuild, home, workspace, monkeypatch):
    """Imports a history that is cut into many pieces of work, and returns the pool's bytes."""
    monkeypatch.setattr(scanning, "BATCH_BYTES", 1)
    monkeypatch.setattr(sessions, "_ITEMS_PER_JOB", 2)
    for number, task in enumerate(distinct_tasks(12)):
        claude_session(home, f"s{number}", f"{task} for kim{number}@fastmail.com", "can you fix it?")

    def run(name, *options):
        assert databuild.json("import", "--dataset", name, "--max-examples", 14, *options)["kept"] == 14
        return (workspace.datasets / name / "pool.jsonl").read_bytes()

    return run


def where(item):
    return item, os.getpid()


def test_a_small_job_starts_no_workers():
    with parallel.workers() as spread:
        assert list(spread(where, range(9))) == [(n, os.getpid()) for n in range(9)]


def test_worker_processes_give_the_same_pool(imported, monkeypatch):
    alone = imported("alone")
    monkeypatch.setattr(cores, "usable_cpus", lambda: 2)
    monkeypatch.setattr(cores, "WORTH_A_POOL_MS", 0)

    # Workers import the modules afresh, so only this process is left unable to do the work.
    monkeypatch.setattr(reading, "_finish", None)
    monkeypatch.setattr(LeadCleaner, "__call__", None)
    assert imported("pooled") == alone


def loopback_cluster(**options):
    dashboards = dict.fromkeys(("dashboard_address", "worker_dashboard_address"), "127.0.0.1:0")
    return pytest.importorskip("distributed").LocalCluster(
        n_workers=1, threads_per_worker=2, protocol="tcp://", host="127.0.0.1", **dashboards, **options
    )


def test_a_dask_cluster_gives_the_same_pool(imported):
    with loopback_cluster() as cluster:
        assert imported("cluster", "--scheduler", cluster.scheduler_address) == imported("alone")
        assert {"read_batch", "run"} <= set(cluster.scheduler.task_prefixes)


def test_a_missing_package_and_a_lost_scheduler_are_clear_errors(monkeypatch):
    monkeypatch.setattr(
        "databuild.parallel.cluster._CLUSTER_TIMEOUT_SECONDS", 8
    )  # how long Dask tries to reconnect
    with loopback_cluster(processes=False) as cluster, parallel.workers(cluster.scheduler_address) as spread:
        with pytest.raises(DatabuildError, match="is installed for them"):
            list(spread(importlib.import_module, ["a_package_that_is_not_there"]))
        cluster.close()
        with pytest.raises(DatabuildError, match="went away"):
            list(spread(where, range(3)))


def test_a_bad_scheduler_address_is_a_clear_error(databuild):
    pytest.importorskip("distributed")
    assert "No Dask scheduler" in databuild("import", "--scheduler", "bogus://localhost", status=1).stderr


@pytest.fixture
def contacted(monkeypatch):
    """The schedulers that would have been given work. None is."""
    addresses = []
    monkeypatch.setattr(parallel, "workers", lambda address: addresses.append(address) or nullcontext(map))
    return addresses


@pytest.mark.parametrize("command", [("sources",), ("import",), ("import", "--dry-run")])
@pytest.mark.parametrize("address", ["tcp://dask.invalid:8786", "dask.invalid:8786", "tcp://[oops"])
def test_a_cluster_elsewhere_gets_work_only_after_one_yes(databuild, contacted, command, address):
    assert "raw agent history" in databuild(*command, "--scheduler", address, status=1).stderr
    assert not contacted

    databuild(*command, "--scheduler", address, "--yes")
    databuild(*command, "--scheduler", address)
    databuild(*command, "--scheduler", "tcp://another.invalid:8786", status=1)
    assert contacted == [address, address]


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:8786", "localhost:8786", "tls://[::1]:8786"])
def test_a_loopback_cluster_needs_no_yes(databuild, contacted, address):
    databuild("sources", "--scheduler", address)
    assert contacted == [address]
