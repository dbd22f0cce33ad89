"""A private copy of the ledgers in `.databuild/`, which git doesn't touch.

A dataset's ledger goes away with its branch or its folder. What the person and their models have seen does
not, so every entry is copied here, and is still held against a holdout afterwards.
"""

from collections.abc import Iterable

import msgspec

from databuild.errors import DatabuildError
from databuild.files import write_atomic
from databuild.store.dataset import LEDGER, Dataset, list_datasets
from databuild.store.records.entries import Entry, Event, parse_ledger, with_entries
from databuild.workspace import Workspace

_COPIED: tuple[Event, ...] = ("seen", "opened", "reviewed")


def known_entries(workspace: Workspace, *events: Event) -> list[tuple[Dataset, Entry]]:
    """The entries of every ledger, then those that only the copy still has, each with its dataset."""
    stored = [(each, entry) for each in list_datasets(workspace) for entry in each.ledger().of(*events)]
    lost = _not_among((entry for entry in _copy(workspace) if entry.event in events), (e for _, e in stored))
    return stored + [(_dataset_of(entry, workspace), entry) for entry in lost]


def remember(workspace: Workspace, more: Iterable[Entry] = ()) -> None:
    """Bring the copy up to date with every ledger, and add `more`. Call it under the workspace's lock."""
    stored = [entry for each in list_datasets(workspace) for entry in each.ledger().of(*_COPIED)]
    if new := _not_among((entry for entry in (*stored, *more) if not entry.torn), _copy(workspace)):
        path = workspace.private_file(LEDGER)
        write_atomic(path, with_entries(path.read_bytes() if path.exists() else b"", new))


def _copy(workspace: Workspace) -> tuple[Entry, ...]:
    path = workspace.private / LEDGER
    try:
        return parse_ledger(path.read_bytes(), path).entries if path.exists() else ()
    except DatabuildError as error:
        raise DatabuildError(
            f"{error} This copy is not in git. If you delete it, holdouts that were opened on other branches "
            "or in deleted datasets will look fresh."
        ) from None


def _dataset_of(entry: Entry, workspace: Workspace) -> Dataset:
    # The name comes from a file, so it must not be able to lead out of datasets/.
    plain = (workspace.datasets / entry.dataset).parent == workspace.datasets and entry.dataset != ".."
    return Dataset(workspace, entry.dataset if plain else "unnamed")


def _not_among(entries: Iterable[Entry], others: Iterable[Entry]) -> list[Entry]:
    known = set(map(msgspec.json.encode, others))
    lines = {msgspec.json.encode(entry): entry for entry in entries}
    return [entry for line, entry in lines.items() if line not in known]
