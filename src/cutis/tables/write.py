"""Writes CSV files and workbooks, making sure that a spreadsheet cannot run any text as a formula."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cutis.files import as_cell, replacing

SHEET_ROWS = 1_048_575  # what a worksheet holds under its header


def write_frame(path: Path, frame: pd.DataFrame) -> None:
    """A UTF-8 CSV file. Missing values are empty cells.

    Excel reads accents and units correctly only after a byte order mark. A file of plain ASCII gets none,
    since some programs take the mark for a part of the first column's name.
    """
    safe = frame.rename(columns=as_cell)
    is_ascii = all(str(title).isascii() for title in safe)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        texts = safe[name].dropna().unique()
        is_ascii &= all(str(text).isascii() for text in texts)
        guarded = {text: as_cell(text) for text in texts if as_cell(text) != text}
        safe[name] = safe[name].astype(object).replace(guarded)
    with replacing(path) as scratch:
        safe.to_csv(
            scratch, index=False, encoding="utf-8" if is_ascii else "utf-8-sig", errors="backslashreplace"
        )


def write_workbook(path: Path, sheets: Mapping[str, pd.DataFrame]) -> None:
    """An xlsx workbook with a sheet for each frame. A frame too long for one sheet goes on in the next."""
    from openpyxl import Workbook
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    for name, frame in sheets.items():
        for start in range(0, max(len(frame), 1), SHEET_ROWS):
            sheet = book.create_sheet(name)
            sheet.freeze_panes = "A2"
            for place, title in enumerate(frame.columns, 1):
                sheet.column_dimensions[get_column_letter(place)].width = max(12, len(str(title)) + 2)
            for row in _rows(frame.iloc[start : start + SHEET_ROWS]):
                sheet.append([_as_text(sheet, value) if isinstance(value, str) else value for value in row])
    with replacing(path) as scratch:
        book.save(scratch)


def _rows(frame: pd.DataFrame) -> Iterator[Any]:
    yield list(frame.columns)
    yield from frame.astype(object).where(frame.notna() & ~frame.isin([np.inf, -np.inf]), None).to_numpy()


def _as_text(sheet: Any, text: str) -> Any:
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    text = ILLEGAL_CHARACTERS_RE.sub("\ufffd", text.encode(errors="backslashreplace").decode())
    if not text.startswith(("=", "#")):  # openpyxl takes only these for a formula or an error
        return text
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"
    cell.quotePrefix = True  # it stays text when someone edits the cell
    return cell
