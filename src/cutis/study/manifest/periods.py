"""Designs in which subjects change arm: the periods of a crossover, and the runs of an on/off series."""

import re

import numpy as np
import pandas as pd

from cutis.errors import UsageError
from cutis.study.manifest.arms import NO_ARMS
from cutis.study.manifest.baseline import Baseline, find_baseline
from cutis.study.manifest.days import Basis
from cutis.study.manifest.visits import declared_days
from cutis.study.protocol import Protocol
from cutis.tables import Table, keyword

NUMERALS = {"i": 1, "ii": 2, "iii": 3, "iv": 4, "first": 1, "second": 2, "third": 3, "fourth": 4}


def read_periods(table: Table) -> pd.Series:
    """The number in `2`, `P2`, `Period 2` or `II`. NaN for any other text, and for period 0."""

    def number(text: str) -> float:
        name = re.sub(r"^(p[e\u00e9]riode?|phase|p) ?(?=\d|i)| period$|\.0$", "", keyword(text))
        return (int(name) if name.isdecimal() and len(name) < 5 else NUMERALS.get(name)) or np.nan

    return table.each("period", number).astype(float)


def number_periods(table: Table, rows: pd.DataFrame, basis: Basis) -> pd.DataFrame:
    """Gives every row of a crossover its period. Without that column, a period is a run of one arm."""
    if "period" in table:
        between = table.each("period", lambda text: keyword(text) in (*NO_ARMS, "0")).astype(bool)
        unread = read_periods(table).isna() & ~table.empty("period") & ~between
        table.reject(
            "period", unread, "is not a period's number: give --rename 'period:TEXT=1', or skip its rows"
        )
    elif basis in ("name", "none") or _restarts_without_dates(rows):
        raise UsageError(
            f"{table.path.name} does not say in which order each subject had the arms: a crossover needs a "
            "column period or date (--column TITLE=period)"
        )
    ordered = rows.assign(when=rows["date"].fillna(rows["count"])).sort_values(["when", "clock", "cell"])
    subject = ordered["subject"]
    if "period" in table:
        period = ordered["period"]
    else:
        typed = ordered[ordered["arm"] != ""]
        start = typed.groupby(["subject", "arm"])["when"].transform("median")
        period = start.groupby(typed["subject"]).rank(method="dense").reindex(ordered.index)
    # A row between periods, or before the first, leads into the next one.
    period = period.fillna(period.groupby(subject).bfill()).fillna(period.groupby(subject).ffill())
    rows = rows.assign(period=period.rank(method="dense").fillna(1))
    periods = rows[rows["arm"] != ""].groupby(["subject", "arm"])["period"].transform("nunique")
    table.complain(
        rows["cell"][periods.index[periods > 1]],
        "this subject has the same arm in two periods: if that is the design, give --design on-off",
    )
    return rows


def _restarts_without_dates(rows: pd.DataFrame) -> bool:
    starts = rows[rows["arm"] != ""].groupby(["subject", "arm"])["count"].median()
    return bool(rows["date"].isna().all() and starts.reset_index().duplicated(["subject", "count"]).any())


def align_periods(
    table: Table, rows: pd.DataFrame, basis: Basis, protocol: Protocol
) -> tuple[pd.DataFrame, Baseline]:
    """Counts each period's days from its own start, so that the periods share their visits.

    A period has its own baseline if one is named, or if it has as many visits as the first period. If only
    the first has one, that is copied into the others. A crossover may also have no baseline at all.
    """
    treated = rows[~rows["screening"]]
    days = treated.groupby(["period", "course"])["count"]
    visits = days.nunique().groupby("period").quantile(0.75, interpolation="higher")
    first, later = rows[rows["period"] == 1], rows[rows["period"] > 1]
    flagged = (treated["baseline"] | treated["before"]).groupby(treated["period"]).any()
    stated = treated["count"] if basis in ("day", "name") else treated["stated"]
    starts = stated.groupby(treated["course"]).transform("min").groupby(treated["period"]).median()
    # Days that start again in each period begin before the first period's last day. They may also begin
    # on it, if that is the later periods' only visit.
    end, later_visits = stated[treated["period"] == 1].max(), visits.iloc[1:]
    restarts = bool(((starts < end) | ((starts == end) & (visits == 1))).iloc[1:].all())
    if protocol.baseline is not None:
        has_baseline = keyword(protocol.baseline) != "none"
    else:
        has_baseline = flagged[1] or (visits[1] > 1 and not starts[1] > 1)
    if has_baseline and (flagged.all() or (restarts and (starts == starts[1]).all())):
        return rows, find_baseline(table, rows, basis, protocol)

    if has_baseline:
        found = find_baseline(table, first, basis, protocol)
    else:
        declared = declared_days(protocol.visits, protocol)
        own = first["count"] - first["count"].groupby(first["course"]).transform("min")
        day = stated.reindex(first.index).fillna(own + min(declared, default=1))
        found = Baseline(
            day, pd.Series(False, first.index), "none", "absent, so the arms are compared directly"
        )
    follow_up = found.day[(found.day > 0) & ~found.rows].groupby(first["course"]).min().median() // 1
    own_baselines = has_baseline and not restarts and (visits == visits[1]).all()
    if restarts:
        day = stated.reindex(later.index) - found.numbered
    elif own_baselines or (later_visits == visits[1] - has_baseline).all():
        start = later["count"].mask(later["screening"]).groupby(later["course"]).transform("min")
        if basis != "date":  # Someone who missed a visit is placed by the period's usual start.
            missed = later.groupby("course")["count"].transform("nunique") < later["period"].map(visits)
            start = start.mask(missed, later["period"].map(starts) // 1)
        day = later["count"] - start + (0 if own_baselines else follow_up)
        # Names such as `Week 10` count from the start of the trial, so the days alone place these rows.
        later = later.assign(name="", stated=np.nan, listed=np.nan)
    else:
        raise UsageError(
            f"the periods in {table.path.name} have {' and '.join(map(str, visits))} visits, so they cannot "
            "be lined up: count each period's days from its own start, or leave out the extra visits with "
            "--skip"
        )
    later = later.assign(day=day, at_baseline=(day == 0) & own_baselines)
    first = first.assign(day=found.day, at_baseline=found.rows)
    parts, words = [first, later], f"{found.words}, and the first visit of each later period"
    if not own_baselines:
        arms = later[["subject", "period", "course", "arm"]].drop_duplicates(["subject", "period"])
        parts.append(first[found.rows].drop(columns=["period", "course", "arm"]).merge(arms, on="subject"))
        words = f"{found.words}, for every period" if has_baseline else found.words
    rows = pd.concat(parts).dropna(subset="day").sort_values("cell", kind="stable", ignore_index=True)
    return rows, Baseline(rows.pop("day"), rows.pop("at_baseline"), found.rule, words, found.numbered)


def days_before_period(rows: pd.DataFrame) -> pd.Series:
    """What to add to the days of an on/off series that start again in each period, to lay them end to end."""
    spans = rows.groupby(["subject", "period"])["count"].agg(["min", "max"])
    ends = spans["max"].groupby("subject").shift()
    restarts = (spans["min"] < ends) | (spans["max"] == ends)
    before = (ends + 1 - spans["min"]).where(restarts, 0).groupby("subject").cumsum()
    return rows.join(before.rename("days_before"), on=["subject", "period"])["days_before"].fillna(0)


def number_runs(rows: pd.DataFrame) -> pd.Series:
    """In an on/off series, numbers each subject's runs of one arm from 1."""
    ordered = rows.sort_values(["time", "cell"])
    site = [ordered["subject"], ordered["side"]]
    return (ordered["arm"] != ordered["arm"].groupby(site).shift()).groupby(site).cumsum()
