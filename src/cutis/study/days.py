"""The day of each row of a manifest: from a number, a date, or a name such as `Week 4`."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from cutis.tables import Table, keyword
from cutis.tables.cells import MISSING

DAY_AND_DATE_AGREE_DAYS = 7  # `day` may be the planned day while `date` is the real one
DAY_NAMERS = ("week", "timepoint", "visit")  # the first of these gives the day, where nothing else does
UNPLANNED = re.compile(r"unsch|uns\b|unplanned|early (term|exit|with|disc)|et$")  # names of no one visit


def day_column(table: Table) -> str:
    return next(name for name in ("day", "date", *DAY_NAMERS) if name in table)


def read_days(table: Table, subjects: pd.Series, date_order: str | None) -> tuple[pd.Series, pd.Series, bool]:
    """Each row's day as the manifest counts, its hour if a date has one, and whether days are numbered."""
    if (column := day_column(table)) in DAY_NAMERS:
        return _named_days(table, column), pd.Series(np.nan, table.cells.index), True
    numbered = "day" in table and ("date" not in table or not table.empty("day").all())
    # Beside numbered days, dates are only a check, so one that is hard to read stops nothing.
    dated = replace(table, problems=[]) if numbered else table
    moments = dated.dates("date", date_order)
    if numbered and dated.problems:
        moments = moments.where(pd.Series(False, moments.index))
    dates = (moments.dt.normalize() - pd.Timestamp(0)).dt.days.astype(float)
    hours = (moments - moments.dt.normalize()) / pd.Timedelta(hours=1)
    if not numbered:
        table.complain(subjects.index[table.empty("date")[subjects.index]], "the date is empty")
        return dates, hours.where(hours > 0), False
    bare = table.each("day", lambda text: re.sub(r"^d(ay)? ?(?=-?\d)", "", keyword(text)))
    days = replace(table, cells=bare.to_frame("day")).numbers("day")
    table.reject("day", days % 1 > 0, "is not a whole number: an hour goes under time_of_day")
    start = dates - days
    usual = start.groupby(subjects).transform("median").reindex(days.index)
    days = days.mask(table.empty("day"), dates - usual)
    table.complain(subjects.index[(table.empty("day") & days.isna())[subjects.index]], "the day is empty")
    astray = (start - usual).abs() > DAY_AND_DATE_AGREE_DAYS
    table.complain(days.index[astray], "the day and the date disagree, going by this subject's other rows")
    return days.round(), hours.where(hours > 0), True


def visit_label(text: str) -> str:
    """`Week 2`, `W2`, `2 weeks` and `D14` all become `day 14`."""
    label = keyword(text)
    if label in MISSING or UNPLANNED.match(label):
        return ""
    label = re.sub(r"^(\d+) ?(day|wk|week)s?$", r"\2 \1", label)
    if parts := re.fullmatch(r"(d|day|w|wk|week)[ _]?(-?\d+)", label):
        return f"day {int(parts[2]) * (1 if parts[1][0] == 'd' else 7)}"
    return "baseline" if label in ("bl", "base line") else re.sub(r"^(-?\d+)\.0$", r"\1", label)


def _named_days(table: Table, column: str) -> pd.Series:
    def day(text: str) -> float:
        label = visit_label(text)
        if column == "week" and re.fullmatch(r"-?\d+", label):
            return 7 * int(label)
        parts = re.fullmatch(r"baseline|day (-?\d+)", label)
        return int(parts[1] or 0) if parts else np.nan

    days = table.each(column, day).astype(float)
    table.reject(column, days.isna(), "names no day, as Baseline or Week 4 does: add a column day or date")
    return days
