"""Which copy of a reviewed row came from which.

git keeps the lines of both sides, so a row can stand beside its older self after any number of merges and
rebases, and git's history does not say which is newer. So a second review records what it replaced.
"""

from collections.abc import Sequence
from dataclasses import replace

from databuild.example import Example
from databuild.files import fingerprint

REVISES = "revises"
"""The key of `provenance` that lists the hashes of a row's earlier reviewed states."""


def earlier_states(row: Example) -> set[str]:
    listed = row.provenance.get(REVISES)
    return set(map(str, listed)) if isinstance(listed, list) else set()


def states_up_to(row: Example) -> set[str]:
    """`earlier_states`, and the row's own if it has been reviewed."""
    earlier = earlier_states(row)
    decided = (row.task_input, row.expected_behavior, row.category, row.difficulty, row.scorer, row.review)
    return earlier | {fingerprint(decided, sorted(earlier))} if row.review or earlier else earlier


def revising(row: Example, before: Sequence[Example]) -> Example:
    """`row`, marked as the successor of the copies in `before`."""
    states = sorted({state for old in before for state in states_up_to(old)})
    return replace(row, provenance={**row.provenance, REVISES: states}) if states else row


def revises(row: Example, other: Example) -> bool:
    """Whether `row` came from the reviewed copy `other`."""
    return bool(states := states_up_to(other)) and states <= earlier_states(row)
