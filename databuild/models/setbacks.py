"""What went wrong over a series of calls: failures, and reaching the cap on calls or cost."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from databuild.models.errors import BudgetExhausted, CallFailed

Result = TypeVar("Result")

_FAILURES_IN_A_ROW = 10


@dataclass
class Setbacks:
    """Watches the calls of one job, so that it can stop asking a model that is down and say why."""

    failure: CallFailed | None = None
    """The last call that failed."""
    exhausted: bool = False
    """Whether the cap kept a call from being made."""
    _in_a_row: int = 0

    @property
    def gave_up(self) -> bool:
        """Whether so many calls failed in a row that no more should be made. A late reply can't undo it."""
        return self._in_a_row >= _FAILURES_IN_A_ROW

    def attempt(self, call: Callable[[], Result]) -> Result | None:
        """The call's result, or None if the cap prevents it. `CallFailed` is counted and raised again."""
        try:
            result = call()
        except BudgetExhausted:
            self.exhausted = True
            return None
        except CallFailed as failure:
            self._in_a_row, self.failure = self._in_a_row + 1, failure
            raise
        if not self.gave_up:
            self._in_a_row = 0
        return result
