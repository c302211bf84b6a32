"""Numbers and results in words. A sentence claims no more than its test shows."""

import math
from typing import Any

import pandas as pd

from cutis.report.page import label
from cutis.study.design import contrast_name
from cutis.study.protocol import ALPHA
from cutis.study.result import Overview

NOTHING = "\u2013"
MINUS = "\u2212"


def figure(value: float, like: float | None = None, signed: bool = False) -> str:
    """To three significant figures of `like`, so that an estimate and its interval line up."""
    if pd.isna(value):
        return NOTHING
    size = abs(value if like is None or pd.isna(like) else like)
    decimals = min(max(2 - math.floor(math.log10(size)), 0), 12) if size else 0
    return _fixed(value, decimals, signed)


def interval(row: Any, width: float | None = None) -> str:
    """`estimate (low to high)` of a table's row. A common `width` gives a whole table the same decimals."""
    if pd.isna(row.ci_low):
        return figure(row.estimate, signed=True)
    estimate, low, high = _aligned(row, width)
    return f"{estimate} ({low} to {high})"


def p_value(p: float) -> str:
    if pd.isna(p):
        return NOTHING
    # 0.0496 must not print as 0.050 beside a sentence that calls it clear.
    decimals = 4 if abs(p - ALPHA) < 0.001 else 3 if p < 0.1 else 2
    return "<0.001" if p < 0.001 else f"{p:.{decimals}f}"


def per_cent(value: float, signed: bool = True, decimals: int = 1) -> str:
    return NOTHING if pd.isna(value) else f"{_fixed(value, decimals, signed)}%"


def series_title(overview: Overview, measure: str, region: str) -> str:
    title = overview.measures[measure].title
    return title if region == "face" else f"{title}, {label(region).lower()}"


def change_unit(overview: Overview, measure: str) -> str:
    """A share that falls from 5% to 4% falls by one point, which must not read as 1%."""
    unit = overview.measures[measure].unit
    return "points" if unit == "%" else unit


def finding(overview: Overview, row: Any, percent: float = math.nan) -> str:
    """One row of the comparisons. Only a comparison with a control is called an effect."""
    design, outcome = overview.design, overview.measures[row.measure]
    pair = next((pair for pair in design.pairs if contrast_name(*pair) == row.contrast), None)
    what = outcome.title if row.region == "face" else f"{outcome.title} ({label(row.region).lower()})"
    unit = f" {change_unit(overview, row.measure)}".rstrip()
    people = f"{row.n} subject{'s' * (row.n != 1)}"
    where = f" in arm {row.contrast}" if len(design.arms) > 1 else ""
    adjusted = "allowing for baseline; " if pair and design.kind == "parallel-group" else ""
    if pd.isna(row.estimate):
        return f"{what}: the arms cannot be compared at day {row.day}, since a covariate tells them apart."
    if pd.isna(row.p):
        seen = f"the change with {pair[0]} less that with {pair[1]}" if pair else f"the change{where}"
        why = "too few for a test" if row.df < 1 else "no spread between them, so no test"
        return f"{what}: {seen} at day {row.day} was {interval(row)}{unit} ({adjusted}{people}: {why})."

    estimate, low, high = _aligned(row)
    p = ("p" if row.p_adjusted == row.p else "adjusted p") + f" = {p_value(row.p_adjusted)}".replace(
        "= <", "< "
    )
    support = f"{adjusted}95% interval {low} to {high}; {p}; {people}"
    clear = row.p_adjusted < ALPHA
    if row.p < ALPHA and not clear:
        support += "; it does not survive the correction for multiple tests"
    for_better = outcome.better and (row.estimate < 0) == (outcome.better == "lower")
    size, day = f"{estimate}{unit}", f"day {row.day}"
    if pair is None:
        share = "" if pd.isna(percent) else f", or {per_cent(percent)},"
        claim = f"{what} changed{where} by {size}{share} from baseline to {day}"
        doubt = f"{what} showed no clear change{where} by {day}: {size}"
        verdict = f"That is for the {'better' if for_better else 'worse'}."
    else:
        arm, other = pair
        verdict = f"This favours {arm if for_better else other}."
        if design.control:
            claim = f"{what}: the estimated effect of {arm} against {other} at {day} is {size}"
            doubt = f"{what} shows no clear effect of {arm} against {other} at {day}: {size}"
        else:
            claim = f"{what} changed differently with {arm} than with {other} by {day}: {size}"
            doubt = f"{what} shows no clear difference between {arm} and {other} at {day}: {size}"
    if not clear:
        return f"{doubt} ({support})."
    return f"{claim} ({support})." + f" {verdict}" * bool(outcome.better)


def _fixed(value: float, decimals: int, signed: bool) -> str:
    """What rounds to zero has no sign."""
    sign = "+" if signed and round(value, decimals) else ""
    return f"{value:{sign}z,.{decimals}f}".replace("-", MINUS)


def _aligned(row: Any, width: float | None = None) -> tuple[str, ...]:
    width = row.ci_high - row.ci_low if width is None or pd.isna(width) else width
    return tuple(figure(value, width * 3, signed=True) for value in (row.estimate, row.ci_low, row.ci_high))
