"""Hidden folders in which results are prepared, and the lock under which they are moved into place."""

import os
import platform
import re
import shutil
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SCRATCH = re.compile(r"\.cutis-(?P<host>[0-9a-f]{8})-(?P<pid>\d{1,9})-[0-9a-f]{8}")
ABANDONED_S = 20  # A lock is held while files are renamed or one table is copied, so this one's run is dead.
POLL_S = 0.02
MOST_DENIALS = 50


@contextmanager
def scratch_folder(place: Path) -> Iterator[Path]:
    """Yields a new hidden folder in `place`, and removes it afterwards. Those of killed runs go too."""
    host = f"{zlib.crc32(platform.node().encode()):08x}"
    for name in os.listdir(place):  # noqa: PTH208 - a folder can hold many thousands of results
        if (found := SCRATCH.fullmatch(name)) and found["host"] == host and not _is_alive(int(found["pid"])):
            shutil.rmtree(place / name, ignore_errors=True)
    folder = place / f".cutis-{host}-{os.getpid()}-{uuid.uuid4().hex[:8]}"
    try:
        folder.mkdir()
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def is_scratch(folder: Path) -> bool:
    return any(map(SCRATCH.fullmatch, folder.parts))


def _is_alive(pid: int) -> bool:
    import psutil  # Most runs find nothing left over, and need not import it.

    return psutil.pid_exists(pid)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Lets one run at a time update a file. Unlike flock, making a directory works on every network drive."""
    lock, holder, since = path.with_name(f".{path.name.lstrip('.')}.lock"), None, 0.0
    denials = 0
    while True:
        try:
            with suppress(FileExistsError):
                lock.mkdir()
                break
            # A file server's clock may differ from ours, so its times only tell one holder from the next.
            if (made := lock.stat().st_mtime_ns) != holder:
                holder, since = made, time.monotonic()
            elif time.monotonic() - since > ABANDONED_S:
                lock.rmdir()
        except (FileNotFoundError, PermissionError):  # The last holder is removing it, unless this goes on.
            if (denials := denials + 1) > MOST_DENIALS:
                raise
        time.sleep(POLL_S)
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            lock.rmdir()
