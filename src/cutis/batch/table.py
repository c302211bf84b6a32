"""The table of a folder of results. Each run adds its photos, and replaces the rows of those seen before."""

import csv
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from cutis.errors import UsageError
from cutis.files import as_cell, open_csv, write_json
from cutis.formats import check_version
from cutis.outputs import Output, locked

FORMAT = 1


def route(folder: Path, photo: Path) -> str:
    """From `folder` to `photo`, which stays true when the two are moved together."""
    folder, photo = folder.resolve(), Path(os.path.realpath(photo))
    return Path(os.path.relpath(photo, folder) if photo.anchor == folder.anchor else photo).as_posix()


class Table:
    """Its first column names each photo as it was typed, which depends on where the command was run.

    A hidden index therefore says which photo each name stands for.
    """

    def __init__(self, path: Path, kind: str, columns: Sequence[str], overwrite: bool) -> None:
        self._path, self._columns = path, list(columns)
        self._index = f".{path.stem}.json"
        self._earlier: dict[str, str] = {}
        self._output = Output(path.parent, kind, [path.name, self._index], overwrite)

    def check(self) -> None:
        if self._path.is_file() and not self._output.overwrite and not self._header():
            raise UsageError(
                f"{self._path} holds another table: move it, choose another output, or give --overwrite"
            )
        self._output.check()

    def find_earlier_photos(self, find: Callable[[], dict[str, Path]]) -> None:
        """Tables of releases up to 0.2.0 have no index. `find` gives the photo behind each of their names."""
        if self._path.exists() and not self._read_index():
            self._earlier = {_cell(name): route(self._path.parent, photo) for name, photo in find().items()}

    def add(self, photos: dict[str, Path], rows: Iterable[list[str]]) -> None:
        """Adds `rows`, whose first cells are the names of `photos`, as they read back from a CSV file."""
        with locked(self._path):
            self._add(photos, rows)

    def _add(self, photos: dict[str, Path], rows: Iterable[list[str]]) -> None:
        folder = self._path.parent
        header = self._header()
        names = {row[0] for row in self._rows(header)}
        index = self._earlier | self._read_index()
        fresh = {_cell(name): route(folder, photo) for name, photo in photos.items()}
        again = set(fresh.values())
        kept = {name for name in names if index.get(name) not in again}
        # Another photo was typed the same way from another folder, so this one goes by its full route.
        shown = {name: _cell(way) if name in kept else name for name, way in fresh.items()}
        index = {name: index[name] for name in kept & index.keys()}
        index |= {shown[name]: way for name, way in fresh.items()}
        with self._output.writing() as scratch:
            with open_csv(scratch / self._path.name, "w") as file:
                # Rows from another release can have other columns, and keep them.
                writer = csv.DictWriter(file, [*dict.fromkeys(self._columns + header * bool(kept))])
                writer.writeheader()
                writer.writerows(
                    dict(zip(header, row, strict=False)) for row in self._rows(header) if row[0] in kept
                )
                writer.writerows(
                    dict(zip(self._columns, [shown[name], *rest], strict=True)) for name, *rest in rows
                )
            write_json(scratch / self._index, {"format": FORMAT, "photos": dict(sorted(index.items()))})

    def _lines(self) -> Iterator[list[str]]:
        with suppress(FileNotFoundError), open_csv(self._path, "r") as file:
            yield from filter(None, csv.reader(file))

    def _header(self) -> list[str]:
        """The columns of the table in the folder, or none if that table is not one of these."""
        with suppress(csv.Error):
            header = next(self._lines(), [])
            if header == self._columns or (header[:1] == self._columns[:1] and self._output.is_recorded()):
                return header
        return []

    def _rows(self, header: list[str]) -> Iterator[list[str]]:
        return islice(self._lines(), 1, None) if header else iter(())

    def _read_index(self) -> dict[str, str]:
        version, index = FORMAT, {}
        with suppress(OSError, ValueError, KeyError, TypeError):
            content = json.loads(self._path.with_name(self._index).read_bytes())
            version, index = int(content["format"]), dict(content["photos"])
        check_version(version, FORMAT, self._path)
        return index


def _cell(name: str) -> str:
    """A photo's name as it reads back from the table."""
    return as_cell(name).encode(errors="backslashreplace").decode()
