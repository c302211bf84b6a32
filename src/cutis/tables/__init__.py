"""Reads users' CSV files and workbooks, and writes tables that are safe to open in a spreadsheet."""

from cutis.tables.cells import column_key, keyword
from cutis.tables.read import read_table
from cutis.tables.table import Table
from cutis.tables.write import write_frame, write_workbook

__all__ = ["Table", "column_key", "keyword", "read_table", "write_frame", "write_workbook"]
