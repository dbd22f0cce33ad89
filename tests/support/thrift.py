"""Spares the suite work that no test can observe."""

import functools
import gc
import itertools
import os
import sqlite3
from contextlib import contextmanager

import pytest
import typer.testing

_OBJECTS_PER_COLLECTION = 50_000
_CORES = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
_numbers = itertools.count()


def pytest_configure():
    # At the default of 700, the collector keeps walking the objects of the libraries that tests import.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    # Idle BLAS threads spin, and the tests' matrices are too small to share out.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and _CORES:
        # A worker's threads take turns at the interpreter. Passing it between cores costs a fifth more CPU.
        os.sched_setaffinity(0, [_CORES[int(worker.removeprefix("gw")) % len(_CORES)]])


def pytest_collection_finish():
    gc.freeze()


@contextmanager
def on_every_core():
    """Processes started in here are not held to the worker's core, so that they can truly race."""
    if not _CORES:
        yield
        return
    own = os.sched_getaffinity(0)
    os.sched_setaffinity(0, _CORES)
    try:
        yield
    finally:
        os.sched_setaffinity(0, own)


@pytest.fixture(scope="session", autouse=True)
def _no_waiting_for_the_disk():
    """Only a power cut could tell. A killed process loses nothing, and child processes still wait."""
    connect = sqlite3.connect

    def connect_without_syncing(*arguments, **options):
        database = connect(*arguments, **options)
        try:
            database.execute("PRAGMA synchronous = OFF")
        except sqlite3.DatabaseError:
            # The file is damaged or locked, and the code under test must find that out for itself.
            database.close()
            return connect(*arguments, **options)
        return database

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda descriptor: None)
        patch.setattr(sqlite3, "connect", connect_without_syncing)
        yield


@pytest.fixture(scope="session", autouse=True)
def _one_parser_for_each_program():
    """`CliRunner` would build the parser of every command anew for each call."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(typer.testing, "_get_command", functools.cache(typer.testing._get_command))
        yield


@pytest.fixture
def new_folder(tmp_path_factory):
    """Makes an empty folder. pytest's own numbering lists all the earlier ones to find the next number."""
    return lambda name: tmp_path_factory.mktemp(f"{name}-{next(_numbers)}", numbered=False)


@pytest.fixture
def tmp_path(new_folder, request):
    return new_folder(request.node.originalname[:30])
