"""Users' tables, as people save them, and tables that are safe to hand back."""

from cutis.tables.cells import column_key, keyword
from cutis.tables.read import read_table
from cutis.tables.table import Table
from cutis.tables.write import write_frame, write_workbook

__all__ = ["Table", "column_key", "keyword", "read_table", "write_frame", "write_workbook"]
