"""Counting days from each subject's baseline, and grouping them into planned visits."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cutis.errors import UsageError
from cutis.study.days import read_days, visit_label
from cutis.study.protocol import Protocol, Visit
from cutis.study.slips import group_days, planned_day
from cutis.study.timepoints import LONGEST_STUDY_DAYS
from cutis.tables import Table

SLIP_DAYS = 3  # the usual allowance either side of a visit in a trial's protocol
COMMON_START = 0.75  # when this share of subjects start on one numbered day, the numbers are study days


@dataclass(frozen=True)
class Schedule:
    visits: tuple[int | float, ...]  # planned days, from 0
    inferred: bool  # from the days on which people came, since no plan was given
    baseline: str  # in words
    windows: tuple[Visit, ...] = ()


def schedule_visits(table: Table, entries: pd.DataFrame, plan: Protocol) -> tuple[pd.DataFrame, Schedule]:
    """Adds `day`, `visit` (NaN outside any), `days_off` from the planned day, and `clock` in hours."""
    from types import SimpleNamespace

    plan = SimpleNamespace(**vars(plan) | {"visits": tuple(each.day for each in plan.visits)})
    calendar, clock, numbered = read_days(table, entries["subject"], plan.date_order)
    entries = entries.assign(day=calendar, clock=clock, label=table.each("visit", visit_label))
    entries = entries[entries["day"].notna()]
    if entries.empty:
        table.check()
    origin, at_baseline, words = _baselines(entries, _named_baseline(entries, plan, numbered), numbered)
    if numbered and plan.visits and (origin == plan.visits[0]).mean() >= COMMON_START:
        plan.visits = tuple(day - plan.visits[0] for day in plan.visits)  # as in 1,15,29
    day = entries["day"] - origin
    table.complain(day.index[day.abs() > LONGEST_STUDY_DAYS], "the day is over a century from the baseline")
    entries["day"] = day
    enrolled = entries["subject"].isin(entries["subject"][at_baseline].unique())
    later = entries[enrolled & ~at_baseline]
    named = later[later["label"] != ""]
    inferred = not plan.visits and named.empty
    if inferred:
        visit = _infer(later[later["day"] > 0], plan)
    elif plan.visits:
        visit = _nearest(later["day"], plan.visits)
    else:
        visit = _by_label(table, named, entries["label"][at_baseline])
        visit = visit.combine_first(_nearest(later["day"].drop(named.index), tuple(visit.dropna().unique())))
    entries["visit"] = visit.where(visit > 0).reindex(entries.index).mask(at_baseline, 0)
    # Whatever the user files under a visit's name belongs to it, on whichever day.
    filed = at_baseline | ((entries["label"] != "") & (not plan.visits))
    entries["days_off"] = (day - entries["visit"]).abs().mask(filed, 0)
    planned = {0, *(int(day) for day in plan.visits or entries["visit"].dropna().unique() if day > 0)}
    return entries.drop(columns="label"), Schedule(tuple(sorted(planned)), inferred, words)


def _named_baseline(entries: pd.DataFrame, plan: Protocol, numbered: bool) -> str | int | None:
    """The baseline that the plan or the manifest gives. A number is a day; text may be a visit's name."""
    day, labels = entries["day"], set(entries["label"].unique()) - {""}
    if plan.baseline is not None:
        return plan.baseline
    first = day.groupby(entries["subject"]).transform("min")
    if not labels & {"baseline", "day 0"}:
        # A first day of -1 with nothing more by day 0 is a baseline that came early, not a run-in.
        if numbered and (day == 0).any() and ((day > first) & (day <= 0) | (day < -SLIP_DAYS)).any():
            return 0
        if not numbered and 0 in plan.visits[1:]:
            return -plan.visits[0]
    if not labels:
        return None
    openers = entries[day == first].drop_duplicates(["subject", "label"])["label"]
    return next((name for name in ("baseline", "day 0", "0") if name in labels), openers.mode()[0] or None)


def _baselines(
    entries: pd.DataFrame, named: str | int | None, numbered: bool
) -> tuple[pd.Series, pd.Series, str]:
    """For each entry: its subject's baseline day and whether it is part of the baseline. Then the rule."""
    subject, day, label = entries["subject"], entries["day"], entries["label"]
    labels = set(label.unique()) - {""}
    first = day.groupby(subject).transform("min")
    if isinstance(named, str) and visit_label(named) in labels:
        chosen = label == visit_label(named)
        origin = day.where(chosen).groupby(subject).transform("min")
        chosen |= (label == "") & (day == origin)
        return origin.fillna(origin.median() // 1 if numbered else first), chosen, f"the visit named {named}"
    if named is not None:
        if not re.fullmatch(r"-?\d{1,5}", str(named).strip()):
            raise UsageError(f"the baseline {named!r} is neither a day nor a name in the visit column")
        target = int(named) + (0 if numbered else first)
        # Day 1 follows treatment where day 0 is the baseline, but the end of a run-in can slip either way.
        late = 0 if numbered and int(named) == 0 else SLIP_DAYS
        off = (day - target).where((day - target).between(-SLIP_DAYS, late))
        origin = day.where(off.abs() == off.abs().groupby(subject).transform("min"))
        origin = origin.groupby(subject).transform("min")
        if origin.isna().all():
            raise UsageError(f"no subject was seen on or near day {named}, which is named as the baseline")
        words = f"day {named}" if numbered else f"{named} days after each subject's first date"
        return origin.fillna(target), day == origin, words

    starts = day.groupby(subject).min()
    usual = starts.mode()[0]
    if numbered and (starts == usual).mean() >= COMMON_START:
        # Someone who begins weeks after the rest and ends with them has missed the baseline.
        last = day.groupby(subject).transform("max")
        missed = (first > usual + SLIP_DAYS) & (last <= last[first == usual].max() + SLIP_DAYS)
        first = first.mask(missed, usual)
    return first, day == first, "each subject's first day"


def _nearest(days: pd.Series, visits: tuple[int, ...]) -> pd.Series:
    """The planned day that is nearest; NaN halfway between two, or as far beyond the last."""
    planned = np.array(sorted({0, *(day for day in visits if day > 0)}))
    if len(planned) == 1:
        return days * np.nan
    beyond = np.append(planned, 2 * planned[-1] - planned[-2])
    edges = (beyond[:-1] + beyond[1:]) / 2
    place = np.searchsorted(edges, days)
    inside = (place < len(planned)) & ~np.isin(days, edges)
    return pd.Series(beyond[place], days.index, dtype=float).where(inside)


def _by_label(table: Table, named: pd.DataFrame, baseline_labels: pd.Series) -> pd.Series:
    start = re.fullmatch(r"day (-?\d+)", baseline_labels.mode()[0])
    planned: dict[str, int] = {}
    for label, days in named.drop_duplicates(["subject", "label", "day"]).groupby("label")["day"]:
        stated = re.fullmatch(r"(day )?(-?\d+)", str(label))
        # A bare number may be a day, or only the visit's place in the order.
        trusted = stated and (stated[1] or days.min() <= int(stated[2]) <= days.max())
        if stated and trusted:
            # After a baseline named Week 2, Week 6 is day 28. After Day 1, Week 4 is too.
            readings = int(stated[2]) - np.array([0, int(start[1]) if start else 0])
            planned[str(label)] = int(readings[np.abs(readings - days.median()).argmin()])
        else:
            planned[str(label)] = planned_day(days.to_numpy())
    visit = named["label"].map(planned).astype(float)
    visits = named.assign(visit=visit)[visit > 0]
    for day, labels in visits.groupby("visit")["label"]:
        if labels.nunique() > 1:
            names = " and ".join(sorted(labels.unique()))
            table.complain(labels.drop_duplicates().index, f"the visits {names} both fall on day {day:.0f}")
    spans = visits.groupby(["subject", "visit"])["day"].max()
    before = spans.groupby("subject").shift(fill_value=0).rename("before")
    early = visits["day"] <= visits.join(before, on=["subject", "visit"])["before"]
    table.complain(visits.index[early], "this visit is dated on or before the visit that it should follow")
    return visit


def _infer(later: pd.DataFrame, plan: Protocol) -> pd.Series:
    seen = later[["subject", "day"]].drop_duplicates()
    planned: dict[int, int] = {}
    for days in group_days(seen):
        declared = plan.primary is not None and days[0] <= plan.primary.day <= days[-1]
        day = plan.primary.day if plan.primary and declared else planned_day(days)
        planned |= dict.fromkeys(days.tolist(), day)
    return later["day"].map(planned).astype(float)
