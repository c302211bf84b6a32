"""Finding the table in a CSV file or a workbook."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice
from pathlib import Path
from typing import Any

import chardet
import pandas as pd

from cutis.errors import UsageError
from cutis.tables.cells import column_key, keyword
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


class SeveralSheetsError(UsageError):
    """More than one worksheet has the columns that are needed."""


class NoHeaderError(UsageError):
    """No row has the columns that are needed."""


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
    sheet: str | None = None,
    same_titles: bool = False,
) -> Table:
    """The table whose header has every column of `needs`; a tuple there means any one of its names.

    Columns are named by `column_key`, then through `aliases`. Rows above the header and empty rows are left
    out. Call `check` on the result after reading its columns. With `content`, `path` is only a name.
    `sheet` names the worksheet to read. With `same_titles`, a second column titled `Notes` is not a problem,
    and becomes `Notes (2)`.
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
        if sheet is not None and not sheets[0].separator:
            sheets = _named_sheet(path, sheets, sheet)
        chosen, at, anchor = _find_header(path, sheets, wanted, aliases or {})
        titles, at = _titles(chosen.top, at, anchor)
        rows = [*chosen.top[at + 1 :], *chosen.rest]
    except csv.Error as error:
        raise UsageError(f"{path.name} has a quotation mark that is never closed ({error})") from error
    titles = _numbered(titles) if same_titles else titles
    return _tabulate(path, chosen.separator, at, titles, _names(titles, aliases or {}), rows)


def decode(content: bytes) -> str | None:
    """The text of a file that a person saved, or None if it is not text."""
    encoding = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=ENCODINGS)["encoding"]
    return encoding and unicodedata.normalize("NFC", content.decode(encoding, "replace")).strip("\ufeff\x1a")


def _refuse_large(path: Path, size: int) -> None:
    if size > LARGEST_TABLE_MB * 1e6:
        raise UsageError(f"{path.name} holds more than {LARGEST_TABLE_MB} MB: split it by measure")


def _sheet(name: str, separator: str, rows: Iterator[list[str]]) -> _Sheet:
    return _Sheet(name, separator, list(islice(rows, HEADER_WITHIN_ROWS)), rows)


def _splits(path: Path, content: bytes) -> list[_Sheet]:
    if (text := decode(content)) is None:
        raise UsageError(f"{path.name} is not a CSV file or an xlsx workbook: save it as one of those")
    return [
        _sheet("", mark, csv.reader(io.StringIO(text, newline=""), delimiter=mark, skipinitialspace=True))
        for mark in SEPARATORS
    ]


def _worksheets(path: Path, content: bytes) -> list[_Sheet]:
    import openpyxl

    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        _refuse_large(path, sum(part.file_size for part in archive.infolist()))
        # The quicker read-only mode cannot tell which cells are merged.
        merged = any(b"mergeCell " in archive.read(name) for name in archive.namelist() if "sheets/" in name)
        with warnings.catch_warnings(action="ignore"):  # They are about styles, never about values.
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=not merged, data_only=True)
            return [
                _sheet(sheet.title, "", iter(_sheet_rows(sheet, merged)))
                for sheet in book.worksheets
                if sheet.sheet_state == "visible"
            ]
    except UsageError:
        raise
    except Exception as error:  # a damaged archive fails in whichever parser meets it first
        raise UsageError(f"{path.name} is not a readable xlsx workbook: save it again as xlsx") from error


def _sheet_rows(sheet: Any, merged: bool) -> list[list[str]]:
    """The text of a worksheet. Merged cells all hold the text that they show together."""
    if not merged:
        sheet.reset_dimensions()  # Some programs record a wrong extent.
    rows = [[_cell_text(cell) for cell in row] for row in sheet.rows]
    for span in sheet.merged_cells.ranges if merged else ():
        text = rows[span.min_row - 1][span.min_col - 1]
        for row in rows[span.min_row - 1 : span.max_row]:
            row[span.min_col - 1 : span.max_col] = [text] * span.size["columns"]
    return rows


def _named_sheet(path: Path, sheets: list[_Sheet], name: str) -> list[_Sheet]:
    if not (named := [sheet for sheet in sheets if keyword(sheet.name) == keyword(name)]):
        raise UsageError(
            f"{path.name} has no sheet {name!r}: try {' or '.join(each.name for each in sheets)}"
        )
    return named


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else unicodedata.normalize("NFC", str(value))
    if value == int(value):  # the id 007 is often the number 7 in the format 000
        return str(int(value)).zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 0)
    return re.sub(r"(\.\d{3})$", r"\g<1>0", repr(value))  # so that 1.234 cannot be taken for a thousand


def _names(titles: list[str], aliases: Mapping[str, str]) -> list[str]:
    """A minus sign is kept, so that `Day -7` and `Day 7` are two columns."""
    keys = (column_key(re.sub(r"(?<=[ (_])[-\u2212](?=\d)", "minus ", title)) for title in titles)
    return [aliases.get(key, key) for key in keys]


def _find_header(
    path: Path, sheets: list[_Sheet], wanted: list[tuple[str, ...]], aliases: Mapping[str, str]
) -> tuple[_Sheet, int, int]:
    """The sheet, the header's row in it, and the place of the first needed column."""
    found, nearest = [], wanted
    for sheet in sheets:
        for at, row in enumerate(sheet.top):
            names = _names(row, aliases)
            missing = [need for need in wanted if not set(need) & set(names)]
            nearest = min(nearest, missing, key=len)
            if not missing:
                found.append(
                    (sheet, at, next(place for place, name in enumerate(names) if name in wanted[0]))
                )
                break
    if not found:
        columns = " and ".join(f"no column named {_any_of(need)}" for need in nearest)
        raise NoHeaderError(f"{path.name} has {columns}")
    if len(found) > 1 and not found[0][0].separator:
        raise SeveralSheetsError(
            f"{path.name} has a table on each of the sheets "
            f"{', '.join(repr(sheet.name) for sheet, _, _ in found)}: keep just one"
        )
    return max(found, key=lambda header: len(header[0].top[header[1]]))


def _titles(top: list[list[str]], at: int, anchor: int) -> tuple[list[str], int]:
    """The columns' titles, and the header's last row.

    A header has two rows when one title spans several columns, such as `Hydration` over `D0` and `D28`.
    The title of the column at `anchor` may stand in either row, or be merged over both.
    """
    width = max(map(len, top[max(at - 1, 0) : at + 2]))
    above, header, below = (
        [cell.strip() for cell in (*(top[row] if 0 <= row < len(top) else ()), *[""] * width)][:width]
        for row in (at - 1, at, at + 1)
    )
    spans = _spanning(header)
    if below[anchor] in ("", header[anchor]) and any(
        below[place] and below[place - 1] not in ("", below[place]) and spans[place] == spans[place - 1] != ""
        for place in range(1, width)
    ):
        return [
            f"{group} {title}" if title and title != group else own
            for group, own, title in zip(spans, header, below, strict=True)
        ], at + 1
    spans = _spanning(above)
    groups = {group for group, title in zip(spans, header, strict=True) if title and header.count(title) > 1}
    return [
        f"{group} {title}" if title and group in groups and len(groups) > 1 else title
        for group, title in zip(spans, header, strict=True)
    ], at


def _spanning(row: list[str]) -> list[str]:
    """The row with each title carried over the empty cells to its right."""
    carried: Iterator[str] = accumulate(row, lambda before, cell: cell or before)
    return list(carried)


def _numbered(titles: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    numbered = []
    for title, name in zip(titles, _names(titles, {}), strict=True):
        seen[name] += 1
        numbered.append(f"{title} ({seen[name]})" if name and seen[name] > 1 else title)
    return numbered


def _any_of(names: tuple[str, ...]) -> str:
    return " or ".join(names[:MAX_NAMES_SUGGESTED]) + " or the like" * (len(names) > MAX_NAMES_SUGGESTED)


def _tabulate(
    path: Path, separator: str, at: int, header: list[str], names: list[str], rows: list[list[str]]
) -> Table:
    places = {name: place for place, name in enumerate(names) if name}
    titles = {name: header[place] for name, place in places.items()}
    columns = {
        name: [row[place].strip() if place < len(row) else "" for row in rows]
        for name, place in places.items()
    }
    cells = pd.DataFrame(columns, index=range(at + 2, at + 2 + len(rows)), dtype=object)
    repeated_header = (cells == pd.Series(titles, dtype=object)).all(axis=1)
    cells = cells[(cells != "").any(axis=1) & ~repeated_header]
    if cells.empty:
        raise NoRowsError(f"{path.name} has no rows under its header")
    table = Table(path, cells, titles, separator)
    for name in places:
        if len(same := [header[place] for place, other in enumerate(names) if other == name]) > 1:
            table.complain([at + 1], f"the columns {' and '.join(map(repr, same))} both mean {name}")
    if separator == ",":
        end = max(places.values()) + 1
        spilled = [number for number, row in enumerate(rows, at + 2) if any(row[end:])]
        table.complain(spilled, "more cells than the header has: put quotes around any comma")
    if separator:
        # An unclosed quotation mark makes one cell of all the rows after it.
        width = len(places) - 1
        for name in places:
            broken = [t for t in cells[name].unique() if "\n" in t and t.count(separator) >= width > 0]
            table.complain(cells.index[cells[name].isin(broken)], "a quotation mark is never closed")
    return table
