"""When each row of a manifest was taken: from its day, its date and the name of its visit."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from cutis.study.protocol import Protocol
from cutis.study.timepoints import DAY_MINUTES, TimePoint, Unit, read_timepoint
from cutis.tables import Table, keyword

# What the rows' days come from: a column of numbers, dates, names such as `Week 4`, or nothing.
Basis = Literal["day", "date", "name", "none"]

NAME_COLUMNS: dict[str, Unit | None] = {
    "visit": None,
    "week": "weeks",
    "month": "months",
    "timepoint": None,
    "hours": "hours",
    "minutes": "minutes",
}
JOINED = " / "  # Between the names that several columns give to one visit.
SLIP_DAYS = 3  # The usual allowance either side of a visit.
SAME_VISIT_DAYS = 7  # One visit's rows lie this close together, and so do a planned `day` and its real date.


def read_times(table: Table, subjects: pd.Series, protocol: Protocol) -> tuple[pd.DataFrame, Basis]:
    """What each row says about its time: the fields of `TimePoint`, with its day as `stated`, and these.

    `count` is the day as the manifest counts it, `date` is in days since 1970, and `clock` is in hours.
    """
    rows = _read_names(table, protocol).assign(course=subjects)
    numbered = "day" in table and ("date" not in table or not table.empty("day").all())
    # Beside numbered days, dates are only a check, so one that is hard to read stops nothing.
    dated = replace(table, problems=[]) if numbered else table
    moments = dated.dates("date", protocol.date_order)
    if numbered and dated.problems:
        moments = moments.where(pd.Series(False, moments.index))
    hours = (moments - moments.dt.normalize()) / pd.Timedelta(hours=1)
    rows["date"] = (moments.dt.normalize() - pd.Timestamp(0)).dt.days.astype(float)
    rows["clock"] = hours.where(hours > 0)
    if numbered:
        return rows.assign(count=_numbered_days(table, rows, subjects)), "day"
    if "date" in table:
        table.complain(rows.index[table.empty("date")], "the date is empty")
        return rows.assign(count=rows["date"]), "date"
    if any(column in table for column in NAME_COLUMNS):
        return rows.assign(count=_named_days(table, rows, protocol)), "name"
    return rows.assign(count=0.0), "none"


def _read_names(table: Table, protocol: Protocol) -> pd.DataFrame:
    """Reads the columns that name a visit or a time point, once for each combination of their texts."""
    columns = [name for name in NAME_COLUMNS if name in table] or ["visit"]
    units = NAME_COLUMNS | {"timepoint" if "timepoint" in table else "visit": protocol.time_unit}
    texts = pd.DataFrame({name: table.text(name) for name in columns})
    codes = texts.groupby(columns, sort=False).ngroup().to_numpy()
    typed = [
        [f"{name} {text}" if NAME_COLUMNS[name] and text[-1:].isdigit() and not text[:1].isalpha() else text
         for name, text in zip(columns, cells, strict=True)]
        for cells in texts.drop_duplicates().itertuples(index=False)
    ]  # fmt: skip
    listed = {name_key(name): visit.day for visit in protocol.visits for name in visit.names}

    def read(text: str, column: str) -> TimePoint:
        point = read_timepoint(text, units[column])
        day = listed.get(point.name)
        return TimePoint(minutes=day * DAY_MINUTES) if day is not None and 0 < day < 1 else point

    points = [[read(text, name) for text, name in zip(each, columns, strict=True)] for each in typed]
    # Under several visits, `T0` and `Baseline` only mean "before application".
    pairs = {(first.name, point.name) for first, *others in points for point in others}
    visits_under = Counter(name for _, name in pairs)
    records = []
    for (first, *others), cells in zip(points, typed, strict=True):
        named = [first, *(each for each in others if visits_under[each.name] == 1 or not each.starts)]
        name = JOINED.join(dict.fromkeys(each.name for each in named if each.name))
        dated = next((each for each in named if each.day is not None), TimePoint())
        planned = listed.get(name, next((listed[each.name] for each in named if each.name in listed), np.nan))
        after = planned % 1 * DAY_MINUTES if planned % 1 > 0 else 0
        records.append(
            {
                "name": name,
                "label": name,  # Kept even if the name is later found to mean no one visit.
                "typed": JOINED.join(filter(None, cells)),
                "stated": np.nan if dated.day is None else dated.day,
                "unit": dated.unit,
                "number": next((each.number for each in named if each.number is not None), np.nan),
                "listed": planned // 1,
                "minutes": sum(each.minutes for each in (first, *others)) or after,
                "baseline": any(each.baseline for each in named) or planned == 0,
                "before": any(each.before for each in named) and not dated.day and not planned > 0,
                "screening": any(each.screening for each in named),
            }
        )
    return pd.DataFrame(records).iloc[codes].set_axis(table.cells.index)


def naming_cell(table: Table, row: Any) -> tuple[str, str]:
    """The column and the text that a message about a row's visit should name."""
    cells = {name: table.text(name)[row] for name in ("timepoint", *NAME_COLUMNS) if name in table}
    return next(((name, text) for name, text in cells.items() if text), (next(iter(cells)), ""))


def name_key(name: str) -> str:
    """A visit's name from the protocol, in the form that the rows have it."""
    return JOINED.join(read_timepoint(part).name for part in name.split(JOINED))


def _numbered_days(table: Table, rows: pd.DataFrame, subjects: pd.Series) -> pd.Series:
    def day(text: str) -> float | None:
        point = read_timepoint(text, "days")
        whole = not point.minutes and not re.search(r"[.,]\d*[1-9]", text) and point.unit != "months"
        return np.nan if not whole else 0 if point.day is None and point.starts else point.day

    days, empty = table.each("day", day).astype(float), table.empty("day")
    advice = "is not a whole number of days: an hour goes under time_of_day, and a time after application"
    table.reject("day", days.isna() & ~empty, f"{advice} under timepoint (--column day=timepoint)")
    # Days may start again in each period of a crossover, and so in each arm.
    start = rows["date"] - days
    usual = start.groupby([subjects, table.each("period", keyword), table.each("arm", keyword)]).transform(
        "median"
    )
    usual = usual.fillna(start.groupby(subjects).transform("median"))
    days = days.mask(empty, rows["date"] - usual).round()
    table.complain(days.index[empty & days.isna()], "the day is empty")
    table.complain(
        days.index[(start - usual).abs() > SAME_VISIT_DAYS],
        "the day and the date disagree, going by this subject's other rows: correct one, or go by the other "
        "with --column day=ignore or --column date=ignore",
    )
    return days


def _named_days(table: Table, rows: pd.DataFrame, protocol: Protocol) -> pd.Series:
    """Without days or dates, each name must give its own day.

    Only the baseline and a screening visit need not.
    """
    starts = rows["baseline"] | rows["before"] | ((rows["name"] == "") & (rows["minutes"] > 0))
    if protocol.baseline is not None:
        starts |= filed_under(rows, protocol.baseline)
    days = rows["stated"].fillna(rows["listed"]).mask(starts & rows["stated"].isna(), 0)
    days = days.mask(rows["screening"] & days.isna(), min(days.min(), 0) - 1)
    if unknown := list(rows["typed"][days.isna()].unique()):
        column, text = naming_cell(table, days.isna().idxmax())
        cure = f"--rename '{column}:{text}=Day 14', with its own day (Day 0 for the baseline)"
        if rows["number"][days.isna()].notna().all():
            cure = "--time-unit days (or weeks, hours or minutes)"
        table.complain(
            rows.index[days.isna()],
            f"{table.titles[column]} {' or '.join(map(repr, unknown[:4]))} names no day, as Baseline or "
            f"Week 4 does: add a column day or date, or give {cure}",
        )
    elif not (days > 0).any() and (dashed := rows["name"].str.contains(r"[a-z]-\d") & (days < 0)).any():
        column, text = naming_cell(table, dashed.idxmax())
        table.complain(
            rows.index[dashed],
            f"the dash in {text!r} may be a minus sign or only a dash: give --rename "
            f"'{column}:{text}={text.replace('-', ' ')}' for a visit after the baseline, or "
            f"'{column}:{text}={text.replace('-', ' -')}' for one before it",
        )
    return days


def join_applications(rows: pd.DataFrame, basis: Basis) -> pd.DataFrame:
    """Files a reading such as `1 h` under the visit at which the product was applied.

    That is the subject's visit of the same day or, for a reading on the next morning, of the day before.
    """
    loose = (rows["minutes"] > 0) & (rows["name"] == "")
    if not loose.any():
        return rows
    shared = ["name", "stated", "unit", "number", "listed", "baseline", "before", "screening"]
    visits = rows[rows["minutes"] == 0].sort_values("screening", kind="stable")
    if basis == "name":  # Nothing says which visit it follows, so it is the first one.
        visits = visits[~visits["screening"] & (visits["count"] >= 0)]
        first = visits.groupby("course")["count"].min()
        rows = rows.assign(count=rows["count"].mask(loose, rows["course"].map(first).fillna(0)))
    visits = visits.drop_duplicates(["course", "count"]).set_index(["course", "count"])
    rows = rows.copy()
    for days_before in (0, 1):
        keys = pd.MultiIndex.from_arrays([rows["course"], rows["count"] - days_before])
        found = loose & keys.isin(visits.index)
        for name in shared:
            rows.loc[found, name] = visits[name].reindex(keys[found]).to_numpy()
        rows.loc[found, "count"] -= days_before
        loose &= ~found
    return rows


def drop_recurring_names(rows: pd.DataFrame) -> pd.DataFrame:
    """Forgets a name that subjects have on days far apart, such as `Follow-up`: it names no one visit."""
    days = rows[(rows["name"] != "") & ~rows["baseline"] & ~rows["screening"] & rows["stated"].isna()]
    if days.empty:
        return rows
    spans = days.groupby(["name", "course"])["count"].agg(["min", "max"])
    recurs = (spans["max"] - spans["min"] >= SAME_VISIT_DAYS).groupby("name").mean() > 0.5
    vague = rows["name"].isin(recurs.index[recurs])
    return rows.assign(name=rows["name"].mask(vague, ""), before=rows["before"] & ~vague)


def filed_under(rows: pd.DataFrame, name: str) -> pd.Series:
    """True for the rows filed under `name`, or under another name for its day, as `W1` is for `Week 1`."""
    key, day = name_key(name), read_timepoint(name).day
    same = [each for each in rows["name"].unique() if key and key in (each, *each.split(JOINED))]
    found = rows["name"].isin(same)
    return found if day is None else found | ((rows["stated"] == day) & ~any_in_course(rows, found))


def any_in_course(rows: pd.DataFrame, chosen: pd.Series) -> pd.Series:
    """True for every row of a subject, or of a subject's period, that has a `chosen` row."""
    return chosen.groupby(rows["course"]).transform("any")
