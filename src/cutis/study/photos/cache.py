"""Each photo's outcome in SQLite, stored as soon as it is known, so that a killed run loses nothing."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from cutis.errors import PhotoError, UsageError
from cutis.formats import check_version
from cutis.measures.tally import Tally
from cutis.study.photos.record import Record

FORMAT = 1
CACHE_FILE = "cache.sqlite"
BUSY_WAIT_S = 60


class Cache:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def __contains__(self, key: str) -> bool:
        return self._connection.execute("SELECT 1 FROM photos WHERE key = ?", (key,)).fetchone() is not None

    def __getitem__(self, key: str) -> Record | PhotoError:
        facts, tally = self._connection.execute(
            "SELECT facts, tally FROM photos WHERE key = ?", (key,)
        ).fetchone()
        return (
            PhotoError(*json.loads(facts))
            if tally is None
            else Record(json.loads(facts), Tally.from_bytes(tally))
        )

    def store(self, key: str, outcome: tuple[str, bytes] | PhotoError) -> None:
        row = (
            (json.dumps([outcome.code, outcome.reason]), None) if isinstance(outcome, PhotoError) else outcome
        )
        with self._connection:
            self._connection.execute("INSERT OR REPLACE INTO photos VALUES (?, ?, ?)", (key, *row))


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
