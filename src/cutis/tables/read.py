"""Finding the table in a CSV file or a workbook."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import chardet
import pandas as pd

from cutis.errors import UsageError
from cutis.tables.cells import column_key
from cutis.tables.table import Table

SEPARATORS = ",;\t|"
# A table has too little text to tell all code pages apart, so only the common ones are considered.
UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
ENCODINGS = (*UNICODE, "cp1252", "cp1251", "cp932", "cp949", "gb18030")
HEADER_WITHIN_ROWS = 50
MAX_NAMES_SUGGESTED = 4
LARGEST_TABLE_MB = 500  # as text, or unpacked; about ten million values


class NoRowsError(UsageError):
    """The header is there, with nothing under it."""


@dataclass(frozen=True)
class _Sheet:
    """One way to read the file: a worksheet, or the text split at one separator."""

    name: str
    separator: str
    top: list[list[str]]
    rest: Iterator[list[str]]


def read_table(
    path: str | Path,
    needs: Sequence[str | tuple[str, ...]],
    aliases: Mapping[str, str] | None = None,
    content: bytes | None = None,
) -> Table:
    """The table whose header has every column of `needs`; a tuple there means any one of its names.

    Columns are named by `column_key`, then through `aliases`. Rows above the header and empty rows are left
    out. Call `check` on the result after reading its columns. With `content`, `path` is only a name.
    """
    path = Path(path)
    if content is None:
        if not path.is_file():
            raise UsageError(f"{path} is not a file")
        _refuse_large(path, path.stat().st_size)
        content = path.read_bytes()
    wanted = [(need,) if isinstance(need, str) else need for need in needs]
    try:
        sheets = _worksheets(path, content) if content.startswith(b"PK\x03\x04") else _splits(path, content)
        sheet, at, names = _find_header(path, sheets, wanted, aliases or {})
        rows = [*sheet.top[at + 1 :], *sheet.rest]
    except csv.Error as error:
        raise UsageError(f"{path.name} has a quotation mark that is never closed ({error})") from error
    return _tabulate(path, sheet, at, names, rows)


def _refuse_large(path: Path, size: int) -> None:
    if size > LARGEST_TABLE_MB * 1e6:
        raise UsageError(f"{path.name} holds more than {LARGEST_TABLE_MB} MB: split it by measure")


def _sheet(name: str, separator: str, rows: Iterator[list[str]]) -> _Sheet:
    return _Sheet(name, separator, list(islice(rows, HEADER_WITHIN_ROWS)), rows)


def _splits(path: Path, content: bytes) -> list[_Sheet]:
    encoding = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise UsageError(f"{path.name} is not a CSV file or an xlsx workbook: save it as one of those")
    text = unicodedata.normalize("NFC", content.decode(encoding, "replace")).strip("\ufeff\x1a")
    return [
        _sheet("", mark, csv.reader(io.StringIO(text, newline=""), delimiter=mark, skipinitialspace=True))
        for mark in SEPARATORS
    ]


def _worksheets(path: Path, content: bytes) -> list[_Sheet]:
    import openpyxl

    try:
        _refuse_large(path, sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, never about values
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs record a wrong extent
            return [
                _sheet(sheet.title, "", iter([[_cell_text(cell) for cell in row] for row in sheet.rows]))
                for sheet in book.worksheets
                if sheet.sheet_state == "visible"
            ]
    except UsageError:
        raise
    except Exception as error:  # a damaged archive fails in whichever parser meets it first
        raise UsageError(f"{path.name} is not a readable xlsx workbook: save it again as xlsx") from error


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else unicodedata.normalize("NFC", str(value))
    if value == int(value):  # the id 007 is often the number 7 in the format 000
        return str(int(value)).zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 0)
    return re.sub(r"(\.\d{3})$", r"\g<1>0", repr(value))  # so that 1.234 cannot be taken for a thousand


def _find_header(
    path: Path, sheets: list[_Sheet], wanted: list[tuple[str, ...]], aliases: Mapping[str, str]
) -> tuple[_Sheet, int, list[str]]:
    found, nearest = [], wanted
    for sheet in sheets:
        for at, row in enumerate(sheet.top):
            names = [aliases.get(key, key) for key in map(column_key, row)]
            missing = [need for need in wanted if not set(need) & set(names)]
            nearest = min(nearest, missing, key=len)
            if not missing:
                found.append((sheet, at, names))
                break
    if not found:
        columns = " and ".join(f"no column named {_any_of(need)}" for need in nearest)
        raise UsageError(f"{path.name} has {columns}")
    if len(found) > 1 and not found[0][0].separator:
        names = [repr(sheet.name) for sheet, _, _ in found]
        raise UsageError(f"{path.name} has a table on each of the sheets {', '.join(names)}: keep just one")
    return max(found, key=lambda header: len(header[2]))


def _any_of(names: tuple[str, ...]) -> str:
    return " or ".join(names[:MAX_NAMES_SUGGESTED]) + " or the like" * (len(names) > MAX_NAMES_SUGGESTED)


def _tabulate(path: Path, sheet: _Sheet, at: int, names: list[str], rows: list[list[str]]) -> Table:
    places = {name: place for place, name in enumerate(names) if name}
    titles = {name: sheet.top[at][place].strip() for name, place in places.items()}
    columns = {
        name: [row[place].strip() if place < len(row) else "" for row in rows]
        for name, place in places.items()
    }
    cells = pd.DataFrame(columns, index=range(at + 2, at + 2 + len(rows)), dtype=object)
    repeated_header = (cells == pd.Series(titles, dtype=object)).all(axis=1)
    cells = cells[(cells != "").any(axis=1) & ~repeated_header]
    if cells.empty:
        raise NoRowsError(f"{path.name} has no rows under its header")
    table = Table(path, cells, titles, sheet.separator)
    for name in places:
        if len(same := [sheet.top[at][place] for place, other in enumerate(names) if other == name]) > 1:
            table.complain([at + 1], f"the columns {' and '.join(map(repr, same))} both mean {name}")
    if sheet.separator == ",":
        end = max(places.values()) + 1
        spilled = [number for number, row in enumerate(rows, at + 2) if any(row[end:])]
        table.complain(spilled, "more cells than the header has: put quotes around any comma")
    if sheet.separator:
        # An unclosed quotation mark makes one cell of all the rows after it.
        width = len(places) - 1
        for name in places:
            broken = [t for t in cells[name].unique() if "\n" in t and t.count(sheet.separator) >= width > 0]
            table.complain(cells.index[cells[name].isin(broken)], "a quotation mark is never closed")
    return table
