"""Which rows of a manifest are the baseline, from which each subject's days count."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cutis.errors import UsageError
from cutis.study.manifest.days import (
    JOINED,
    SAME_VISIT_DAYS,
    SLIP_DAYS,
    Basis,
    any_in_course,
    filed_under,
    naming_cell,
)
from cutis.study.protocol import Protocol
from cutis.study.timepoints import read_timepoint
from cutis.tables import Table, keyword

LEAST_WITH_BASELINE = 0.75  # With fewer subjects than this at the baseline, it may be the wrong one.


@dataclass(frozen=True)
class Baseline:
    day: pd.Series  # Each row's days since its baseline.
    rows: pd.Series  # True for the rows of the baseline visit.
    rule: str  # As a protocol states it.
    words: str  # As a report states it.
    numbered: float = 0  # The baseline's own day, as the manifest counts.


def find_baseline(table: Table, rows: pd.DataFrame, basis: Basis, protocol: Protocol) -> Baseline:
    """The baseline of each `course`, which is a subject or, in a crossover, one period of a subject.

    The first of these applies: the protocol's; a visit named as the baseline; day 0; day 1 after a run-in;
    and, if there is no run-in, the first visit.
    """
    if protocol.baseline is not None:
        return _stated_baseline(table, rows, basis, protocol.baseline)
    flagged = rows["baseline"] if rows["baseline"].any() else rows["before"]
    if flagged.any():
        flagged = flagged | (rows["before"] & ~any_in_course(rows, flagged))
        return _named_baseline(table, rows, basis, flagged)
    planned = [visit.day for visit in protocol.visits]
    if basis == "date" and 0 in planned[1:]:
        return _numbered_baseline(rows, basis, -int(planned[0]))
    # With dates, only the names can show a run-in, as `D-7` and `T-14` do.
    days = rows["stated"].fillna(rows["number"][rows["number"] < 0]) if basis == "date" else rows["count"]
    run_in = rows["screening"] | (days < 0)
    if not run_in.any() and (basis != "day" or (rows["name"] != "").all()):
        return _first_visit(table, rows, basis)
    if basis != "date" and (days[~rows["screening"]] == 0).any():
        return _most_subjects(table, _numbered_baseline(rows, basis, 0), rows)
    if basis == "day" and (not run_in.any() or _is_early_baseline(rows)):
        return _most_subjects(table, _numbered_baseline(rows, basis, int(days.min())), rows)
    return _after_run_in(table, rows, basis, run_in, (days == 1) & ~rows["screening"])


def _stated_baseline(table: Table, rows: pd.DataFrame, basis: Basis, stated: str) -> Baseline:
    if keyword(stated) == "first":
        return _first_days(rows)
    day = re.fullmatch(r"(d|day)? ?(-?\d{1,5})", keyword(stated))
    # A written protocol says `day 0` for a number in the column of days, whatever the visits are called.
    by_number = basis == "day" and stated.startswith("day ") and day is not None
    if not by_number and (chosen := _baseline_rows(rows, stated)).any():
        return _named_baseline(table, rows, basis, chosen)
    if keyword(stated) == "none":
        raise UsageError("only a crossover can do without a baseline: name this study's with --baseline")
    if day is None:
        names = ", ".join(rows["typed"][rows["name"] != ""].unique()[:12]) or "none"
        raise UsageError(f"the baseline {stated!r} is neither a day nor one of the visits' names ({names})")
    return _numbered_baseline(rows, basis, int(day[2]))


def _after_run_in(
    table: Table, rows: pd.DataFrame, basis: Basis, run_in: pd.Series, day_1: pd.Series
) -> Baseline:
    """Many trials have no day 0, and first apply the product on day 1.

    But if the run-in ends just before it, day 1 may as well be the first reading after treatment.
    """
    since_first = _first_days(rows).day
    if day_1.any() and since_first[day_1].median() > SLIP_DAYS + 1:
        if basis == "date":
            return _named_baseline(table, rows, basis, day_1)
        return _most_subjects(table, _numbered_baseline(rows, basis, 1), rows)
    labels = rows["typed"].where(rows["name"] != "", rows["count"].astype(int).astype(str))
    order = since_first.groupby(labels).mean().sort_values().index
    choices = [*order[order.isin(labels[run_in])][-1:], *order[~order.isin(labels[run_in])][:1]]
    raise UsageError(
        f"{table.path.name} has a screening or run-in visit, but no visit named Baseline or Day 0: say which "
        f"is the baseline, with {' or '.join(f'--baseline={choice!r}' for choice in choices)}"
    )


def _is_early_baseline(rows: pd.DataFrame) -> bool:
    """Whether days such as -1 are all that comes before the follow-up, so that they are no run-in."""
    early = rows[rows["count"] <= 1]
    once = (early.groupby("course")["count"].nunique() == 1).all()
    return bool(once and rows["count"].min() >= -SLIP_DAYS and not rows["screening"].any())


def _baseline_rows(rows: pd.DataFrame, name: str) -> pd.Series:
    found = filed_under(rows, name)
    flagged = rows["baseline"] | rows["before"]
    if read_timepoint(name).starts or (found & flagged).any():
        # Some subjects' baseline may be filed as `Day 0`, and the others' as `Baseline`.
        found |= flagged & ~rows["course"].isin(rows["course"][found].unique())
    return found


def _first_days(rows: pd.DataFrame) -> Baseline:
    day = rows["count"] - rows["count"].groupby(rows["course"]).transform("min")
    return Baseline(day, day == 0, "first", "each subject's first day")


def _first_visit(table: Table, rows: pd.DataFrame, basis: Basis) -> Baseline:
    first = _first_days(rows)
    order = first.day.groupby(rows["name"]).mean()
    name = str(order.idxmin())
    if (late := (rows["name"] == name) & (rows["stated"] > SLIP_DAYS)).any():
        table.check()
        typed = rows["typed"][late].iloc[0]
        raise UsageError(
            f"{table.path.name} starts at {typed!r}, which may be after treatment began: add the baseline's "
            f"rows, or give --baseline={typed!r} if that is the baseline"
        )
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
        _check_first_visits(table, rows, any_in_course(rows, chosen), name)
    if basis == "date":  # Without a baseline, days count from where the first visit's name puts it.
        usual = count.groupby(course).transform("min") - rows["stated"].groupby(course).transform(
            "min"
        ).fillna(0)
    stated = rows["stated"][chosen].dropna()
    numbered = stated.mode()[0] if len(stated) * 2 > chosen.sum() else usual if basis == "day" else 0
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
    follow_ups = off[(off > 0) & any_in_course(rows, on_time)].unique()
    near &= ~off.isin(follow_ups) & (on_time | ~any_in_course(rows, on_time))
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
