"""Atomic writes: a reader sees the old file or the whole new one, never a part."""

import csv
import hashlib
import json
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, Literal, TextIO

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
BUSY_WAITS_S = (0.01, 0.05, 0.2, 0.5, 1.0)


def move(source: Path, target: Path) -> None:
    """Renames over `target`. Windows refuses while a reader or a virus scanner has either file open."""
    for wait in BUSY_WAITS_S:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(wait)
    source.replace(target)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path with the same suffix, which becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        yield scratch
        move(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode(errors="backslashreplace"))


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def as_cell(value: Any) -> Any:
    """`value` as a CSV cell that no spreadsheet will run as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value


def open_csv(path: Path, mode: Literal["r", "w"]) -> TextIO:
    """Opens a UTF-8 table for the csv module. Excel may have put a byte order mark before it."""
    encoding = "utf-8-sig" if mode == "r" else "utf-8"
    return path.open(mode, newline="", encoding=encoding, errors="backslashreplace")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    with replacing(path) as scratch, open_csv(scratch, "w") as file:
        csv.writer(file).writerows(map(as_cell, row) for row in chain([header], rows))
