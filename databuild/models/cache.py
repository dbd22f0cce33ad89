"""Paid replies, kept in `.databuild/` under the hash of their request. Requests are not stored."""

import os
import sqlite3
import threading
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from databuild.errors import DatabuildError
from databuild.workspace import Workspace

_FILE = "replies.sqlite"
_SET_UP = """
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS reply (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS about (row_id TEXT, key TEXT, PRIMARY KEY (row_id, key)) WITHOUT ROWID;
"""


class ReplyCache:
    """Stores replies for any number of threads and processes. A reply is on disk when `put` returns."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.path = workspace.private / _FILE
        # SQLite makes a blocked writer sleep and poll; threads queue here instead.
        self._lock = threading.Lock()
        self._opened: tuple[sqlite3.Connection, os.stat_result] | None = None

    def get(self, key: str, about: Iterable[str] = ()) -> str | None:
        """The stored value. From now on it also goes when one of the rows in `about` is forgotten."""
        if not self.path.exists():
            return None
        with self._open() as database:
            found = database.execute("SELECT value FROM reply WHERE key = ?", (key,)).fetchone()
            if found:
                _link(database, key, about)
        return str(found[0]) if found else None

    def put(self, key: str, value: str, about: Iterable[str] = ()) -> None:
        with self._open() as database:
            database.execute("INSERT OR REPLACE INTO reply VALUES (?, ?)", (key, value))
            _link(database, key, about)

    def forget(self, row_ids: Iterable[str]) -> int:
        """Erase every reply about these rows from the file's bytes, and return how many there were."""
        if not self.path.exists():
            return 0
        with self._open() as database:
            gone = database.executemany(
                "DELETE FROM reply WHERE key IN (SELECT key FROM about WHERE row_id = ?)",
                [(row_id,) for row_id in row_ids],
            ).rowcount
            database.execute("DELETE FROM about WHERE key NOT IN (SELECT key FROM reply)")
        return max(gone, 0)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._connection() as database:
                yield database
        except sqlite3.OperationalError as error:
            raise DatabuildError(f"{self.path}: {error}. Put that right and run the command again.") from None
        except sqlite3.DatabaseError as error:
            raise DatabuildError(
                f"{self.path} is damaged ({error}). Delete it: it holds only stored model replies."
            ) from None

    def _connection(self) -> sqlite3.Connection:
        """The open database. Opening costs more than a query, so it is redone only if the file has gone."""
        if self._opened:
            database, file = self._opened
            with suppress(FileNotFoundError):
                if os.path.samestat(file, self.path.stat()):
                    return database
            database.close()
            self._opened = None
        database = sqlite3.connect(self._workspace.private_file(_FILE), timeout=60, check_same_thread=False)
        weakref.finalize(self, database.close).atexit = False
        database.executescript(_SET_UP)
        self._opened = database, self.path.stat()
        return database


def _link(database: sqlite3.Connection, key: str, row_ids: Iterable[str]) -> None:
    database.executemany("INSERT OR IGNORE INTO about VALUES (?, ?)", [(row_id, key) for row_id in row_ids])
