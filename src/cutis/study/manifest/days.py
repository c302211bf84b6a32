"""When each row of a manifest was taken, and which rows are the baseline."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from cutis.errors import UsageError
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
LEAST_WITH_BASELINE = 0.75  # With fewer subjects than this at the baseline, it may be the wrong one.


@dataclass(frozen=True)
class Baseline:
    day: pd.Series  # Each row's days since its baseline.
    rows: pd.Series  # True for the rows of the baseline visit.
    rule: str  # As a protocol states it.
    words: str  # As a report states it.
    numbered: float = 0  # The baseline's own day, as the manifest counts.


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
        starts |= _filed_under(rows, protocol.baseline)
    days = rows["stated"].fillna(rows["listed"]).mask(starts & rows["stated"].isna(), 0)
    days = days.mask(rows["screening"] & days.isna(), min(days.min(), 0) - 1)
    if unknown := list(rows["typed"][days.isna()].unique()):
        column, text = naming_cell(table, days.isna().idxmax())
        cure = f"--rename '{column}:{text}=Day 14', with its own day"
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


def _filed_under(rows: pd.DataFrame, name: str) -> pd.Series:
    """True for the rows filed under `name`, or under another name for its day, as `W1` is for `Week 1`."""
    key, day = name_key(name), read_timepoint(name).day
    same = [each for each in rows["name"].unique() if key and key in (each, *each.split(JOINED))]
    found = rows["name"].isin(same)
    return found if day is None else found | ((rows["stated"] == day) & ~_any_in_course(rows, found))


def _baseline_rows(rows: pd.DataFrame, name: str) -> pd.Series:
    found = _filed_under(rows, name)
    flagged = rows["baseline"] | rows["before"]
    if read_timepoint(name).starts or (found & flagged).any():
        # Some subjects' baseline may be filed as `Day 0`, and the others' as `Baseline`.
        found |= flagged & ~rows["course"].isin(rows["course"][found].unique())
    return found


def find_baseline(table: Table, rows: pd.DataFrame, basis: Basis, protocol: Protocol) -> Baseline:
    """The baseline of each `course`, which is a subject or, in a crossover, one period of a subject.

    The first of these applies: the protocol's; a visit named as the baseline; day 0; day 1 after a run-in;
    and, if there is no run-in, the first visit.
    """
    asked = protocol.baseline
    if asked is not None and keyword(asked) == "first":
        return _first_days(rows)
    if asked is not None:
        if (chosen := _baseline_rows(rows, asked)).any() and not (
            basis == "day" and asked.startswith("day ")
        ):
            return _named_baseline(table, rows, basis, chosen)
        if not (day := re.fullmatch(r"(?:d|day)? ?(-?\d{1,5})", keyword(asked))):
            names = ", ".join(rows["typed"][rows["name"] != ""].unique()[:12]) or "none"
            raise UsageError(
                f"the baseline {asked!r} is neither a day nor one of the visits' names ({names})"
            )
        return _numbered_baseline(rows, basis, int(day[1]))

    flagged = rows["baseline"] if rows["baseline"].any() else rows["before"]
    if flagged.any():
        return _named_baseline(
            table, rows, basis, flagged | (rows["before"] & ~_any_in_course(rows, flagged))
        )
    planned = [visit.day for visit in protocol.visits]
    if basis == "date" and 0 in planned[1:] and (rows["name"] == "").all():
        return _numbered_baseline(rows, basis, -int(planned[0]))
    days = (
        rows["stated"].fillna(rows["number"].clip(upper=0).replace(0, np.nan))
        if basis == "date"
        else rows["count"]
    )
    run_in = rows["screening"] | (days < 0)
    treated = days[~rows["screening"]]
    if basis != "date" and (treated == 0).any():
        return _most_subjects(table, _numbered_baseline(rows, basis, 0), rows)
    if not run_in.any() or (basis == "day" and _is_early_baseline(rows)):
        if basis == "day":
            return _most_subjects(table, _numbered_baseline(rows, basis, int(days.min())), rows)
        return _first_visit(table, rows, basis)
    # Many trials have no day 0, and first apply the product on day 1. But if the only earlier visit was just
    # before it, day 1 may as well be the first reading after treatment.
    day_1 = (days == 1) & ~rows["screening"]
    since_first = rows["count"] - rows["count"].groupby(rows["course"]).transform("min")
    if day_1.any() and since_first[day_1].median() > SLIP_DAYS + 1:
        if basis == "date":
            return _named_baseline(table, rows, basis, day_1)
        return _most_subjects(table, _numbered_baseline(rows, basis, 1), rows)
    labels = rows["typed"].where(rows["name"] != "", rows["count"].astype(int).astype(str))
    order = since_first.groupby(labels).mean().sort_values().index
    choices = [*order[order.isin(labels[run_in])][-1:], *order[~order.isin(labels[run_in])][:1]]
    raise UsageError(
        f"{table.path.name} has a screening or run-in visit, but no visit named Baseline or Day 0: say "
        f"which is the baseline, with {' or '.join(f'--baseline={choice!r}' for choice in choices)}"
    )


def _any_in_course(rows: pd.DataFrame, chosen: pd.Series) -> pd.Series:
    return chosen.groupby(rows["course"]).transform("any")


def _is_early_baseline(rows: pd.DataFrame) -> bool:
    """Whether days such as -1 are all that comes before the follow-up, so that they are no run-in."""
    early = rows[rows["count"] <= 1]
    once = (early.groupby("course")["count"].nunique() == 1).all()
    return bool(once and rows["count"].min() >= -SLIP_DAYS and not rows["screening"].any())


def _first_days(rows: pd.DataFrame) -> Baseline:
    day = rows["count"] - rows["count"].groupby(rows["course"]).transform("min")
    return Baseline(day, day == 0, "first", "each subject's first day")


def _first_visit(table: Table, rows: pd.DataFrame, basis: Basis) -> Baseline:
    first = _first_days(rows)
    order = first.day.groupby(rows["name"]).mean()
    name = str(order.idxmin())
    return _named_baseline(table, rows, basis, _baseline_rows(rows, name)) if name else first


def _named_baseline(table: Table, rows: pd.DataFrame, basis: Basis, chosen: pd.Series) -> Baseline:
    course, count = rows["course"], rows["count"]
    typed = rows["typed"][chosen & (rows["minutes"] == 0)].value_counts().index
    name = str(typed[0] if len(typed) else rows["typed"][chosen].iloc[0])
    own = count.where(chosen).groupby(course)
    origin, last = own.transform("min"), own.transform("max")
    # `Baseline` and `Day 0` on different days are two candidates, and so is one name on days far apart.
    two_names = rows["name"].where(chosen).groupby(course).transform("nunique") > 1
    table.complain(
        rows["cell"][chosen & ((last - origin >= SAME_VISIT_DAYS) | (two_names & (last > origin)))],
        "these rows all count as the baseline, but lie on different days: name one with --baseline, or leave "
        "out the others",
    )
    usual = origin[chosen].median() // 1
    chosen = chosen | ((rows["name"] == "") & (count == origin.fillna(np.nan if basis == "date" else usual)))
    if origin.isna().any():
        _check_first_visits(table, rows, _any_in_course(rows, chosen), name)
    if basis == "date":  # Without a baseline, days count from where the first visit's name puts it.
        usual = count.groupby(course).transform("min") - rows["stated"].groupby(course).transform(
            "min"
        ).fillna(0)
    stated = rows["stated"][chosen].dropna()
    numbered = stated.mode()[0] if len(stated) * 2 > chosen.sum() else 0
    return Baseline(count - origin.fillna(usual), chosen, name, f"the visit named {name}", numbered)


def _check_first_visits(table: Table, rows: pd.DataFrame, has_baseline: pd.Series, name: str) -> None:
    """Someone who starts with a visit that nobody else has may have the baseline under another name."""
    others, own = rows[has_baseline], rows[~has_baseline & ~rows["screening"]]
    first = own[own["count"] == own.groupby("course")["count"].transform("min")]
    known = first["name"].isin([*others["name"].unique(), ""]) | first["stated"].isin(
        others["stated"].dropna()
    )
    for _, cells in first[~known & ~(first["stated"] > SLIP_DAYS)].groupby("name")["cell"]:
        column, text = naming_cell(table, cells.iloc[0])
        table.complain(
            cells,
            f"this subject has no {name!r} and starts with {text!r}: if that is the baseline, give "
            f"--rename '{column}:{text}={name.rpartition(JOINED)[2]}', and if not, --skip '{column}={text}'",
        )


def _numbered_baseline(rows: pd.DataFrame, basis: Basis, day: int) -> Baseline:
    """The day nearest to `day`, within three. A later day counts only if it is nobody's follow-up visit."""
    course = rows["course"]
    start = rows["count"].groupby(course).transform("min") if basis == "date" else 0
    off = rows["count"] - start - day
    near = (off.abs() <= SLIP_DAYS) & ~(rows["screening"] & (off != 0))
    on_time = near & (off <= 0)
    follow_ups = off[(off > 0) & _any_in_course(rows, on_time)].unique()
    near &= ~off.isin(follow_ups) & (on_time | ~_any_in_course(rows, on_time))
    distance = off.abs().where(near)
    origin = rows["count"].where(distance == distance.groupby(course).transform("min"))
    origin = origin.groupby(course).transform("min")
    if origin.isna().all():
        raise UsageError(f"no subject was seen on or near day {day}: name another baseline with --baseline")
    words = f"{day} days after each subject's first date" if basis == "date" else f"day {day}"
    since = rows["count"] - origin.fillna(start + day)
    return Baseline(since, rows["count"] == origin, f"day {day}", words, 0 if basis == "date" else day)


def _most_subjects(table: Table, baseline: Baseline, rows: pd.DataFrame) -> Baseline:
    """Refuses a baseline that many subjects lack, since their days may count from their own start."""
    present = baseline.rows.groupby(rows["course"]).any()
    if present.mean() < LEAST_WITH_BASELINE:
        table.check()
        raise UsageError(
            f"in {table.path.name}, {(~present).sum()} of {len(present)} subjects have no row on "
            f"{baseline.words}: give --baseline={baseline.numbered:g} if they missed the baseline, or "
            "--baseline=first if each subject's first day is their baseline"
        )
    return baseline
