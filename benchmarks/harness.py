"""What the benchmarks share. Each module has `run(data: Path) -> list[Figure]`."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from platformdirs import user_cache_path

T = TypeVar("T")


@dataclass(frozen=True)
class Figure:
    """One line of the table in docs/background/benchmarks.md."""

    measure: str
    ours: str
    peer: str
    target: str
    met: bool | None
    """None when the figure has no target."""


def cpu_seconds(work: Callable[[], T]) -> tuple[float, T]:
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def scratch_home(folder: Path | str) -> dict[str, str]:
    """The variables for a command that gets a home of its own, the user's caches, and stored bytecode."""
    return {"HOME": str(folder), "XDG_CACHE_HOME": str(user_cache_path()), "PYTHONDONTWRITEBYTECODE": ""}
