"""The cap on calls and cost, and the count of what each role used."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import msgspec

from databuild.models.errors import BudgetExhausted
from databuild.text import count


@dataclass(frozen=True, slots=True)
class Usage:
    """What one role, or all of them, has used."""

    calls: int = 0
    """Fresh requests, their retries aside."""
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    """None when no price is known."""

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(
            self.calls + other.calls,
            self.cached + other.cached,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            sum(costs) if costs else None,
        )

    def to_dict(self) -> dict[str, float | None]:
        return asdict(self)


@dataclass(frozen=True, slots=True)
class _Entry:
    role: str
    usage: Usage
    request: str = ""


class Budget:
    """Counts calls and cost for all roles and threads. With a `journal`, a resumed run goes on counting.

    `max_calls` is exact. A call's cost is known only afterwards, so `max_cost` can be passed by the
    calls that are in flight when it is reached.
    """

    def __init__(
        self, max_calls: int | None = None, max_cost: float | None = None, *, journal: Path | None = None
    ) -> None:
        self.max_calls = max_calls
        self.max_cost = max_cost
        self._journal = journal
        self._usage: dict[str, Usage] = {}
        self._total = Usage()
        self._reserved = 0
        self._charged: set[tuple[str, str]] = set()
        self._lock = threading.RLock()
        if journal and journal.exists():
            for line in journal.read_bytes().split(b"\n"):
                with suppress(msgspec.DecodeError):  # a line that a crash cut short
                    self._count(msgspec.json.decode(line, type=_Entry))

    @property
    def usage(self) -> dict[str, Usage]:
        with self._lock:
            return dict(self._usage)

    @property
    def total(self) -> Usage:
        return self._total

    @property
    def calls(self) -> int:
        return self.total.calls

    @property
    def cost(self) -> float | None:
        return self.total.cost

    @property
    def remaining(self) -> int | None:
        """The calls that may still be made, those held back aside."""
        return None if self.max_calls is None else max(0, self.max_calls - self._reserved - self.calls)

    def charge(self, role: str, *, once_for: str = "") -> None:
        """Count one fresh request, before it is sent. One whose id is `once_for` is never counted twice."""
        with self._lock:
            if (role, once_for) in self._charged:
                return
            if self.max_calls is not None and self.remaining == 0:
                raise BudgetExhausted(
                    f"The budget of {count(self.max_calls, 'call')} is used up. Raise --max-calls to go on; "
                    "the replies so far are stored.",
                    "calls",
                )
            spent = self.cost or 0.0
            held_back = self._reserved * spent / max(self.calls, 1)
            if self.max_cost is not None and spent + held_back >= self.max_cost:
                raise BudgetExhausted(
                    f"The cost limit of {self.max_cost:g} is reached. Raise it to go on; "
                    "the replies so far are stored.",
                    "cost",
                )
            self._add(role, Usage(calls=1), once_for)

    def record(self, role: str, input_tokens: int, output_tokens: int, cost: float | None = None) -> None:
        """Add what a charged request, or a retry of it, turned out to use."""
        self._add(role, Usage(input_tokens=input_tokens, output_tokens=output_tokens, cost=cost))

    def record_cached(self, role: str) -> None:
        """Count a stored reply. It is free, and a resumed run replays it, so it isn't journalled."""
        with self._lock:
            self._count(_Entry(role, Usage(cached=1)))

    @contextmanager
    def reserve(self, calls: int) -> Iterator[None]:
        """Hold `calls` back for later, and under `max_cost` what so many average calls cost."""
        with self._lock:
            self._reserved += calls
        try:
            yield
        finally:
            with self._lock:
                self._reserved -= calls

    def _add(self, role: str, usage: Usage, request: str = "") -> None:
        entry = _Entry(role, usage, request)
        with self._lock:
            if self._journal:
                # The line end comes first, so that an entry never joins a torn one.
                _append(self._journal, b"\n" + msgspec.json.encode(entry))
            self._count(entry)

    def _count(self, entry: _Entry) -> None:
        if entry.request:
            self._charged.add((entry.role, entry.request))
        self._usage[entry.role] = self._usage.get(entry.role, Usage()) + entry.usage
        self._total += entry.usage


def _append(path: Path, content: bytes) -> None:
    try:
        file = path.open("ab")
    except FileNotFoundError:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("ab")
    with file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
