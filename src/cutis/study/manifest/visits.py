"""The planned visits, their windows, and the visit that each row belongs to."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from cutis.errors import UsageError
from cutis.study.design import Schedule
from cutis.study.manifest.baseline import Baseline
from cutis.study.manifest.days import SLIP_DAYS, Basis, name_key, naming_cell
from cutis.study.protocol import Protocol, Visit
from cutis.study.timepoints import LONGEST_STUDY_DAYS, planned_time
from cutis.tables import Table

LEAST_PLACED = 0.8  # Visits taken from the days alone must account for this share of the subjects' days.


def with_windows(visit: Visit, allowance: int | None = None) -> Visit:
    """Fills in the windows that a visit lacks. `allowance` is the protocol's number of days either side.

    The usual window is 3 days either side, and 7 by day 84. The analysis window is a week or a quarter of the
    time since baseline. Both are narrower in the first week.
    """
    day = int(visit.day)
    if day <= 0 or day != visit.day:  # The baseline has none, and a reading after application has its day's.
        return visit
    slack = _slack(day) if allowance is None else allowance
    reach = max(min(7, day), day // 4)
    first, last = visit.window or (max(day - slack, 1), day + slack)
    if visit.analysis_window is None:
        wide = (max(min(day - reach, first), 1), max(day + reach, last))
    else:
        wide = visit.analysis_window
    return replace(visit, window=(first, last), analysis_window=wide)


def _slack(day: int) -> int:
    return max(min(SLIP_DAYS, day // 2), round(day / 12))


def declared_days(visits: Iterable[Visit], protocol: Protocol) -> set[int]:
    """The whole days after the baseline that `visits` and the protocol's endpoints name."""
    times = [each.day for each in visits] + [each.day or 0 for each in protocol.endpoints]
    return {int(time) for time in times if time >= 1}


def place_visits(
    table: Table, rows: pd.DataFrame, basis: Basis, baseline: Baseline, protocol: Protocol
) -> tuple[pd.DataFrame, Schedule]:
    """Adds `day`, `visit` (NaN outside every analysis window), `days_off` and `out_of_window`."""
    rows = rows.assign(day=baseline.day, planned=_stated_days(rows, basis, baseline))
    if basis == "name":  # After a baseline on Day 1, Week 4 is still day 28.
        rows["day"] = rows["planned"].where(~baseline.rows).fillna(rows["day"])
    table.complain(
        rows["cell"][rows["day"].abs() > LONGEST_STUDY_DAYS], "the day is over a century from the baseline"
    )
    started = baseline.rows.groupby(rows["course"]).transform("any") | ~baseline.rows.any()
    later = rows[started & ~baseline.rows & ~rows["screening"]]
    listed = _listed_visits(protocol, baseline)
    declared = declared_days(listed, protocol)
    named = _days_of_names(table, later[later["name"] != ""], declared, listed)
    later = later[~later["name"].isin([name for name, day in named.items() if day <= 0])]

    inferred = not listed and not any(day > 0 for day in named.values())
    if listed:
        days: Collection[float] = [visit.day for visit in listed]
    elif inferred:
        days = _usual_days(later[later["day"] > 0], declared)
    else:
        days = list(named.values())
    given = {visit.day: visit for visit in listed}
    visits = {
        int(day): with_windows(given.get(int(day), Visit(int(day))), protocol.visit_window)
        for day in sorted(days)
        if day >= 1
    }
    if listed:
        named = {name: _listed_day(day, visits.values()) for name, day in named.items() if day > 0}
    filed = later["name"].map(named).astype(float)
    visit = filed.where(later["name"].isin(named), _nearest(later["day"], list(visits)))
    if named:
        _check_order(table, later.assign(visit=filed).dropna(subset="visit"))
    visit = visit.where(
        _inside(later["day"], visit, {day: each.analysis_window for day, each in visits.items()})
    )
    rows["visit"] = visit.reindex(rows.index).mask(baseline.rows, 0)

    # Of a subject's days near one visit, the nearest stands for it. Of two as near, the earlier does.
    off = (rows["day"] - rows["visit"]).mask(baseline.rows, 0)
    rows["days_off"] = off.abs() + 0.25 * (off > 0)
    stands = rows["days_off"] == rows.groupby(["course", "visit"])["days_off"].transform("min")
    if inferred:
        _refuse_unclear_days(table, rows.assign(stands=stands).loc[later.index[later["day"] > 0]], visits)
    allowed = {day: each.window for day, each in visits.items()}
    rows["out_of_window"] = stands & (rows["visit"] > 0) & ~_inside(rows["day"], rows["visit"], allowed)

    spelled = later[later["minutes"] == 0].groupby("name")["typed"].first()
    for day, each in visits.items():
        names = [spelled[name] for name, own in named.items() if own == day and name in spelled]
        visits[day] = replace(
            each, names=tuple({name_key(name): name for name in (*names, *each.names)}.values())
        )
    after = (rows["minutes"] > 0) & rows["visit"].notna()
    times = [planned_time(*each) for each in zip(rows["visit"][after], rows["minutes"][after], strict=True)]
    rows.loc[after, "visit"] = np.array(times, float)
    within_days = {time: Visit(time) for time in times} | {each.day: each for each in listed if each.day % 1}
    start = [given.get(0, Visit(0))] if baseline.rows.any() else []
    windows = sorted([*start, *visits.values(), *within_days.values()], key=lambda each: each.day)
    days = tuple(sorted({0, *(each.day for each in windows)}))
    return rows.drop(columns="planned"), Schedule(
        days, inferred and bool(visits), baseline.words, tuple(windows)
    )


def _stated_days(rows: pd.DataFrame, basis: Basis, baseline: Baseline) -> pd.Series:
    """The planned day that each row's name gives, counted from the baseline. NaN if it gives none.

    After a baseline named Week 2, Week 6 is day 28. After Day 1, both Day 29 and Week 4 are.
    """
    counts_itself = (rows["unit"] == "days") | (abs(baseline.numbered) > SLIP_DAYS)
    # Numbered days may count from enrolment while the names count from the baseline.
    names_baseline = basis != "day" or rows["stated"][baseline.rows].notna().any()
    stated = rows["stated"] - baseline.numbered * (counts_itself & names_baseline)
    if basis != "name":  # A month is 28 days in one trial and 30 in another, so the dates decide.
        stated = stated.where(rows["unit"] != "months")
    return rows["listed"].fillna(stated)


def _listed_visits(protocol: Protocol, baseline: Baseline) -> list[Visit]:
    """The protocol's visits.

    A list that starts at the baseline's own number, as 1,15,29 does, counts from it.
    """
    visits = protocol.visits
    if visits and visits[0].day == baseline.numbered != 0 and all(each.day for each in visits):
        return [replace(each, day=planned_time(each.day - baseline.numbered)) for each in visits]
    return list(visits)


def _days_of_names(
    table: Table, named: pd.DataFrame, declared: Collection[int], listed: Collection[Visit]
) -> dict[str, float]:
    """The planned day of each name: the one that it states, or else the one on which its subjects came.

    If the protocol lists the visits, a name that gives no day is left out, and its rows are placed by theirs.
    """
    seen = named.drop_duplicates(["name", "course", "day"])
    groups = sorted(seen.groupby("name"), key=lambda each: (each[1]["planned"].isna().all(), -len(each[1])))
    days: dict[str, float] = {}
    attended: dict[float, set[object]] = {}
    for name, own in groups:
        day, usual = own["planned"].iloc[0], own["day"].median()
        _check_name(table, own, day, usual)
        if np.isnan(day):
            if listed and usual > 0:
                continue
            # Two spellings of one visit fall on the same days, and nobody has both.
            likely = [other for other, courses in attended.items() if courses.isdisjoint(own["course"])]
            likely += [each for each in own[["number", "stated"]].iloc[0] if _spans(own["day"], each)]
            day = next((each for each in likely if _near(usual, each)), _usual_day(own["day"]))
        days[str(name)] = day
        attended.setdefault(day, set()).update(own["course"])
    moved = _as_declared(set(days.values()) - set(seen["planned"]), set(declared) - set(days.values()))
    return {name: moved.get(day, day) for name, day in days.items()}


def _check_name(table: Table, rows: pd.DataFrame, planned: float, usual: float) -> None:
    """Notes a name that its rows' days contradict, or that falls at the same time as the baseline."""
    column, text = naming_cell(table, rows["cell"].iloc[0])
    if not planned > 0 and usual == 0:
        table.complain(
            rows["cell"],
            f"{text!r} is on the baseline's day, but does not say how long after it: give --rename "
            f"'{column}:{text}=30 min' or --time-unit minutes, --column {column}=time_of_day if it is a "
            f"time of day, or --skip '{column}={text}'",
        )
    elif len(rows) > 2 and rows["listed"].isna().all() and not _near(usual, planned, wide=True):
        table.complain(
            rows["cell"],
            f"{text!r} should be {planned:g} days after the baseline, but is usually {usual:g}: check the "
            f"dates and the baseline (--baseline), or give --rename '{column}:{text}=Day {usual:.0f}'",
        )


def _as_declared(usual: Collection[float], declared: Collection[int]) -> dict[float, int]:
    """Matches each day that the protocol names with the nearest `usual` day within its window."""
    nearest = {day: min(usual, key=lambda other: abs(other - day)) for day in sorted(declared) if usual}
    return {other: day for day, other in nearest.items() if _near(other, day)}


def _spans(days: pd.Series, day: float) -> bool:
    return bool(days.min() <= day <= days.max())


def _near(usual: float, day: float, wide: bool = False) -> bool:
    """Whether `usual` lies in the default window of a visit on `day`. Anything is near an unknown day."""
    if np.isnan(day):
        return True
    visit = with_windows(Visit(min(int(day), LONGEST_STUDY_DAYS)))
    first, last = (visit.analysis_window if wide else visit.window) or (-np.inf, 0)
    return first <= usual <= last


def _usual_day(days: pd.Series) -> int:
    """The day that most people kept or, failing that, a round number near the middle of their days."""
    counts, median = days.value_counts(), days.median()
    if counts.iloc[0] * 2 > len(days):
        return int(counts.index[0])
    rounded = [round(median / step) * step for step in (7, 10)]
    near = [day for day in rounded if abs(day - days.mean()) <= 1.5 and _spans(days, day)]
    return near[0] if near else round(median)


def _usual_days(later: pd.DataFrame, declared: Collection[int]) -> list[float]:
    """The visits of a manifest that names none, from the days on which people came.

    A day that the protocol names takes the place of the nearest of these.
    """
    seen = later[["course", "day"]].drop_duplicates().sort_values("day")
    days = _common_days(seen)
    # A late visit that few people reached still counts, if at least two of them came within its window.
    windows = {int(day): with_windows(Visit(int(day))).analysis_window for day in days}
    rest = seen[~_inside(seen["day"], _nearest(seen["day"], sorted(windows)), windows)]
    rest = rest[rest["day"] > max(days, default=0)]
    days |= {day for day in _common_days(rest) if sum(_near(each, day) for each in rest["day"]) > 1}
    moved = _as_declared(days - set(declared), set(declared) - days)
    kept = {day for day in declared if any(_near(each, day) for each in seen["day"].unique())}
    return sorted({moved.get(day, day) for day in days} | kept)


def _common_days(seen: pd.DataFrame) -> set[float]:
    """Each day that most subjects kept, and the usual day of their first, second and each later visit."""
    if seen.empty:
        return set()
    by_subject = seen.groupby("course")["day"]
    times = by_subject.transform("size")
    daily = (by_subject.diff() == 1) | (by_subject.diff(-1) == -1)
    last_days, in_a_row = by_subject.max(), (daily & (daily.mean() > 0.5)).groupby(seen["day"]).sum()
    days = set()
    for day, came in seen["day"].value_counts().items():
        # Those who had left by then do not count, and in a series of daily photos two subjects are enough.
        remaining = (last_days >= day - _slack(day)).sum()
        if (came >= min(2, len(last_days)) and came * 2 > remaining) or in_a_row[day] > 1:
            days.add(day)
    # Those who finished came this often. Fewer times mean a missed visit, and more mean a repeated one.
    full = seen[times == by_subject.size().quantile(0.75, interpolation="lower")]
    turns = [own["day"] for _, own in full.groupby(full.groupby("course").cumcount())]
    return days | {_usual_day(own) for own in turns if own.isin(days).mean() < 0.5}


def _refuse_unclear_days(table: Table, later: pd.DataFrame, visits: Collection[int]) -> None:
    days = later.groupby(["course", "day"])["stands"].any()
    if len(days) and days.mean() < LEAST_PLACED:
        table.check()
        raise UsageError(
            f"the days in {table.path.name} do not fall into clear visits ({(~days).sum()} of {len(days)} "
            f"fit none): list the planned days, as in --visits {','.join(map(str, [0, *visits][:8]))}"
        )


def _listed_day(day: float, visits: Iterable[Visit]) -> float:
    """The listed visit whose window holds `day`. NaN if there is none."""
    near = [each.day for each in visits if each.window and each.window[0] <= day <= each.window[1]]
    return min(near, key=lambda other: abs(other - day), default=np.nan)


def _nearest(days: pd.Series, visits: list[int]) -> pd.Series:
    """The visit that is nearest to each day. NaN if that is the baseline, or if two are as near."""
    planned = np.array([0, *visits], float)
    edges = (planned[:-1] + planned[1:]) / 2
    nearest = pd.Series(planned[np.searchsorted(edges, days)], days.index)
    return nearest.where((nearest > 0) & ~days.isin(edges))


def _inside(days: pd.Series, visits: pd.Series, windows: dict[int, tuple[int, int] | None]) -> pd.Series:
    inside = np.zeros(len(days), bool)
    day, planned = days.to_numpy(), visits.to_numpy()
    for visit, (first, last) in ((visit, ends) for visit, ends in windows.items() if ends):
        inside |= (planned == visit) & (first <= day) & (day <= last)
    return pd.Series(inside, days.index)


def _check_order(table: Table, filed: pd.DataFrame) -> None:
    last_days = filed.groupby(["course", "visit"])["day"].max()
    before = last_days.groupby("course").shift(fill_value=0).rename("previous")
    early = filed["day"] <= filed.join(before, on=["course", "visit"])["previous"]
    table.complain(filed["cell"][early], "this visit is dated on or before the visit that it should follow")
