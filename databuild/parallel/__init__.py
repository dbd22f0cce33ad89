"""Where work runs: in this process, on every core, or on a Dask cluster. The results are the same."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module

from databuild.collector import collecting_rarely
from databuild.errors import DatabuildError
from databuild.parallel.cores import Map, machine, usable_cpus

__all__ = ["Map", "usable_cpus", "workers"]


@contextmanager
def workers(scheduler: str | None = None) -> Iterator[Map]:
    """A map over this machine's cores, or over the Dask cluster whose scheduler has that address."""
    with collecting_rarely(), _cluster(scheduler) if scheduler else machine() as spread:
        yield spread


def _cluster(address: str) -> AbstractContextManager[Map]:
    try:
        optional = import_module("databuild.parallel.cluster")
    except ImportError:
        raise DatabuildError(
            "--scheduler needs the `dask` extra. In the checkout, run: pip install '.[dask]'"
        ) from None
    return optional.cluster(address)  # type: ignore[no-any-return]
