"""Each photo's outcome in SQLite, stored as soon as it is known, so that a killed run loses nothing."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from cutis.errors import PhotoError, UsageError
from cutis.formats import check_version
from cutis.measures.tally import Tally
from cutis.study.photos.record import Record

FORMAT = 1
CACHE_FILE = "cache.sqlite"
BUSY_WAIT_S = 60
Row = tuple[str, bytes | None]  # Facts as JSON, and content, such as a tally.


def record_row(record: Record) -> Row:
    return json.dumps(record.facts), record.tally.to_bytes()


class Cache:
    """Rows by key. A row without content is a refusal, whose facts are its code and reason."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def __contains__(self, key: str) -> bool:
        return self._select("1", key) is not None

    def __getitem__(self, key: str) -> Record | PhotoError:
        return self.refusal(key) or self.record(key)

    def facts(self, key: str) -> str:
        return self._select("facts", key)

    def content(self, key: str) -> bytes:
        return self._select("tally", key)

    def record(self, key: str) -> Record:
        return Record(json.loads(self.facts(key)), Tally.from_bytes(self.content(key)))

    def refusal(self, key: str) -> PhotoError | None:
        return PhotoError(*json.loads(self.facts(key))) if self._select("tally IS NULL", key) else None

    def store(self, rows: Mapping[str, Row]) -> None:
        with self._connection:
            listed = [(key, *row) for key, row in rows.items()]
            self._connection.executemany("INSERT OR REPLACE INTO photos VALUES (?, ?, ?)", listed)

    def refuse(self, key: str, error: PhotoError) -> None:
        self.store({key: (json.dumps([error.code, error.reason]), None)})

    def _select(self, column: str, key: str) -> Any:
        row = self._connection.execute(f"SELECT {column} FROM photos WHERE key = ?", (key,)).fetchone()
        return row and row[0]


@contextmanager
def open_cache(folder: Path | None) -> Iterator[Cache]:
    """The cache in `folder`. Without one, SQLite keeps it in a temporary file of its own."""
    path = ""
    if folder is not None:
        folder.mkdir(parents=True, exist_ok=True)
        path = str(folder / CACHE_FILE)
    try:
        with closing(sqlite3.connect(path, timeout=BUSY_WAIT_S)) as connection:
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            tables = {name for (name,) in connection.execute("SELECT tbl_name FROM sqlite_master")}
            if tables and not (version and "photos" in tables):
                raise UsageError(f"{path} is not a study's cache: move it, or choose another output")
            check_version(version, FORMAT, path)
            connection.executescript(
                f"PRAGMA user_version = {FORMAT};"
                "CREATE TABLE IF NOT EXISTS photos (key TEXT PRIMARY KEY, facts TEXT NOT NULL, tally BLOB)"
            )
            yield Cache(connection)
    except sqlite3.OperationalError as error:
        raise UsageError(f"the cache {path} cannot be used: {error}") from error
    except sqlite3.DatabaseError as error:
        raise UsageError(
            f"{path} is damaged ({error}): delete it, and the photos are measured again"
        ) from error
