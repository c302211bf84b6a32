"""What each column of a manifest stands for, under the names and in the layouts that labs use."""

from collections.abc import Collection, Iterable
from pathlib import Path

import pandas as pd

from cutis.errors import UsageError
from cutis.study.days import DAY_NAMERS, day_column
from cutis.tables import Table, keyword, photos, read_table

ALIASES = {
    **photos.ALIASES,
    **dict.fromkeys(["days", "study_day"], "day"),
    **dict.fromkeys(["visit_date", "date_taken", "taken"], "date"),
    **dict.fromkeys(["treatment_arm", "study_arm"], "arm"),
    "time_point": "timepoint",
    "timeofday": "time_of_day",
    "close_up": "closeup",
    "arm_left": "left_arm",
    "arm_right": "right_arm",
}
# Each is read so only where no column has the name itself: beside it, they are something else.
ARM_STAND_INS = ("treatment", "product", "group")
MEASURE_STAND_INS = ("parameter", "variable", "instrument")
VALUE_STAND_INS = ("result", "reading", "measurement", "score")
REGION_STAND_INS = ("site", "zone", "area", "location", "body_site", "test_site")
# Rows that agree in all of these are repeats of one reading.
POSTPROCESS_VERSION = ("subject", "day", "date", "visit", "time_of_day", "arm", "side", "region", "measure")
KNOWN = {*POSTPROCESS_VERSION, "left_arm", "right_arm", "value", "photo", *photos.ROW_OPTIONS}
BOOKKEEPING = {"age", "id", "no", "row", "rep", "repeat", "replicate", "site", "month", "time", *DAY_NAMERS}
MOST_KINDS = 12  # A column with more texts than this holds notes, and names no places or times.


def open_manifest(path: str | Path) -> Table:
    """The table, with each stand-in under the name that it stands for."""
    try:
        table = read_table(path, ["subject", ("day", "date"), ("photo", "value")], ALIASES)
    except UsageError:  # Only now, since a workbook's list of visits would also pass for this.
        table = read_table(path, ["subject", ("day", "date", *DAY_NAMERS)], ALIASES)
    table = _standing_in(table, "arm", ARM_STAND_INS)
    if "photo" in table:
        return table
    table = _standing_in(table, "measure", MEASURE_STAND_INS if _has_values(table) else ())
    table = _standing_in(table, "value", VALUE_STAND_INS if "measure" in table else ())
    # A site is a place on the skin if one subject's readings differ in it. Otherwise it may be a clinic.
    return _standing_in(table, "region", unlike_repeats(table, REGION_STAND_INS))


def measure_columns(table: Table, covariates: Collection[str]) -> list[str]:
    """Of a table with a column for each measure: those whose numbers vary within a subject."""
    if "photo" in table or "value" in table:
        return []
    subjects = table.each("subject", keyword)
    spare = [] if "measure" in table else unused_columns(table, {*covariates, *BOOKKEEPING})
    numeric = [name for name in spare if table.holds_numbers(name)]
    seen = {name: table.text(name)[~table.empty(name)].groupby(subjects).nunique() for name in numeric}
    if not (varying := [name for name in numeric if (seen[name] > 1).any()]):
        raise UsageError(
            f"{table.path.name} has no column named photo or value"
            + ", and no other with numbers that change between visits" * ("measure" not in table)
        )
    return varying


def unused_columns(table: Table, used: Collection[str]) -> list[str]:
    return [name for name in table.titles if name not in {*KNOWN, *used, day_column(table)}]


def unlike_repeats(table: Table, columns: Iterable[str]) -> dict[str, pd.Index]:
    """Each of `columns` whose words tell apart most of the rows that count as repeats, with those rows."""
    wordy = [name for name in columns if name in table and 1 < table.text(name).nunique() <= MOST_KINDS]
    if not (wordy := [name for name in wordy if not table.holds_numbers(name)]):
        return {}
    keys = [table.each(name, keyword) for name in (*POSTPROCESS_VERSION, day_column(table)) if name in table]
    unlike = {
        name: table.each(name, keyword).mask(table.empty(name)).groupby(keys).transform("nunique") > 1
        for name in wordy
    }
    return {name: rows.index[rows] for name, rows in unlike.items() if rows.mean() > 0.5}


def _has_values(table: Table) -> bool:
    return any(name in table for name in ("value", *VALUE_STAND_INS))


def _standing_in(table: Table, name: str, others: Iterable[str]) -> Table:
    other = next((other for other in others if other in table), None)
    return table if name in table or other is None else table.renamed(other, name)
