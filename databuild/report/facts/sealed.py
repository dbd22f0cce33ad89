"""Which text a dataset's report must not quote, because a holdout has it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from databuild.example import Example
from databuild.hygiene.exact import matches
from databuild.identity import comparable_text
from databuild.report.sealed_tasks import SealedTasks
from databuild.store import Version
from databuild.store.dataset import list_datasets
from databuild.store.versions.parent import given_side


@dataclass(frozen=True)
class Sealed:
    """The rows of a version that its report leaves out, and the tasks that no other row may repeat."""

    ids: frozenset[str] = frozenset()
    tasks: SealedTasks = field(default_factory=SealedTasks)

    def unquotable(self, rows: Sequence[Example]) -> set[str]:
        """The ids of those `rows` whose task must not be quoted."""
        return {row.id for row in rows if row.id in self.ids or self.tasks.are_in(row.task_input)}


def find_sealed(version: Version, pool: Sequence[Example]) -> Sealed:
    """The version's own holdout, spent or not, and its rows that are or resemble a sealed row elsewhere."""
    shown = (*version.train, *version.val)
    elsewhere = [
        *(row for other in _unopened_elsewhere(version) for row in other.holdout),
        *(row for row in pool if row.id not in version.sides and given_side(row) == "holdout"),
    ]
    ids = {row.id for row in version.holdout} | _in_deleted_holdouts(version)
    if elsewhere:
        texts, their_ids = sorted(set(map(comparable_text, elsewhere))), {row.id for row in elsewhere}
        found = matches([comparable_text(row) for row in shown], texts)
        ids |= {row.id for row, match in zip(shown, found, strict=True) if match or row.id in their_ids}
    return Sealed(frozenset(ids), SealedTasks((*version.holdout, *elsewhere)))


def _unopened_elsewhere(version: Version) -> Iterator[Version]:
    """Later versions, and the newest of each other dataset. An earlier split was replaced by this one."""
    for dataset in list_datasets(version.dataset.workspace):
        numbers = dataset.version_numbers()
        is_own = dataset.name == version.dataset.name
        opened = {entry.digest for entry in dataset.ledger().of("opened")}
        for number in [n for n in numbers if n > version.number] if is_own else numbers[-1:]:
            if dataset.version_digest(number) not in opened:
                yield dataset.version(number)


def _in_deleted_holdouts(version: Version) -> set[str]:
    """`forget` deletes a version, but the next split puts the rest of its holdout back where it was."""
    later = (entry for entry in version.dataset.ledger().of("deleted") if entry.version > version.number)
    return {row_id for entry in later for row_id in entry.sides.get("holdout", ())}
