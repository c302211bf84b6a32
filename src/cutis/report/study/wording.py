"""Numbers and results in words. A sentence claims no more than its test shows."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from cutis.report.page import label
from cutis.study.design import contrast_name
from cutis.study.protocol import ALPHA
from cutis.study.result import Overview
from cutis.study.timepoints import visit_name

NOTHING = "\u2013"
MINUS = "\u2212"
ALLOWANCES = {"crossover": "period", "on-off": "trend and correlated days"}
ANALYSIS_TITLES = {
    "main": "Main analysis",
    "per_protocol": "Per protocol",
    "conservative": "Conservative",
    "cleaned": "Without outliers",
}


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


def counted(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"


def analysis_title(row: Any) -> str:
    return f"Centre {row.centre}" if row.analysis == "centre" else ANALYSIS_TITLES[row.analysis]


def visit_title(day: float) -> str:
    return visit_name(day).capitalize() if day else "Baseline"


def when(overview: Overview, day: float, preposition: str = "at") -> str:
    """` at day 28`, with its leading space. An on/off series has no visits, so it gets nothing."""
    return "" if overview.design.kind == "on-off" else f" {preposition} {visit_name(day)}"


def pair_of(overview: Overview, contrast: str) -> tuple[str, str] | None:
    """The two arms of a contrast as a sentence names them, or None if it is one arm's change."""
    pair = next((pair for pair in overview.design.pairs if contrast_name(*pair) == contrast), None)
    return ("treatment", "no treatment") if pair == ("on", "off") else pair


def series_name(overview: Overview, measure: str, region: str) -> str:
    """`series_title` for use in a sentence."""
    title = overview.measures[measure].title
    return title if region == "face" else f"{title} ({label(region).lower()})"


def headline(overview: Overview, row: Any) -> str:
    """One row of the comparisons in plain words, without numbers."""
    what, pair = series_name(overview, row.measure, row.region), pair_of(overview, row.contrast)
    at = when(overview, row.day)
    if what.partition(" ")[0].islower():  # but `pH` stays as it is
        what = what[0].upper() + what[1:]
    if pd.notna(row.withheld):
        return f"{what} has no result{at}, since the photos were not taken alike."
    if pd.isna(row.p):
        return f"{what} could not be tested{at}."
    way = "lower" if row.estimate < 0 else "higher"
    if pair is None:
        clear, unclear = f"was {way}{at} than at baseline", f"showed no clear change{at}"
    else:
        clear = f"was {way} with {pair[0]} than with {pair[1]}{at}"
        unclear = f"did not clearly differ between {pair[0]} and {pair[1]}{at}"
        if overview.design.has_baseline:  # an arm that starts higher can fall further and still end higher
            clear += ", allowing for baseline"
    return f"{what} {clear if row.p_adjusted < ALPHA else unclear}."


def finding(
    overview: Overview,
    row: Any,
    percent: float = math.nan,
    noise: float = math.nan,
    covariates: Sequence[str] = (),
) -> str:
    """One row of the comparisons with its numbers. Only a comparison with a control is called an effect.

    An estimate that is smaller than `noise` is not called better or worse.
    """
    design, outcome = overview.design, overview.measures[row.measure]
    what, pair = series_name(overview, row.measure, row.region), pair_of(overview, row.contrast)
    unit = f" {change_unit(overview, row.measure)}".rstrip()
    people, at, by = counted(row.n, "subject"), when(overview, row.day), when(overview, row.day, "by")
    where = f" in arm {row.contrast}" if len(design.arms) > 1 else ""
    terms = _adjusted_for(overview, covariates) if pair else ""
    adjusted = f"allowing for {terms}; " if terms else ""
    if pd.notna(row.withheld):
        seen = f"the difference between {pair[0]} and {pair[1]}" if pair else f"the change{where}"
        return f"{what}: {seen}{at} is withheld, since {row.withheld}."
    if pd.isna(row.estimate):
        cause = {"crossover": "everyone had them in the same order", "on-off": "there are too few days"}
        reason = cause.get(design.kind, f"{' or '.join(covariates) or 'baseline'} tells them apart")
        return f"{what}: the arms cannot be compared{at}, since {reason}."
    if pd.isna(row.p):
        seen = f"the difference between {pair[0]} and {pair[1]}" if pair else f"the change{where}"
        why = "too few for a test" if row.df < 1 else "no spread between them, so no test"
        return f"{what}: {seen}{at} was {interval(row)}{unit} ({adjusted}{people}: {why})."

    estimate, low, high = _aligned(row)
    p = f"{'p' if row.p_adjusted == row.p else 'adjusted p'} = {p_value(row.p_adjusted)}".replace("= <", "< ")
    support = f"{adjusted}95% interval {low} to {high}; {p}; {people}"
    clear = row.p_adjusted < ALPHA
    if row.p < ALPHA and not clear:
        support += "; it does not survive the correction for multiple tests"
    for_better = outcome.better and (row.estimate < 0) == (outcome.better == "lower")
    size = f"{estimate}{unit}"
    if pair is None:
        share = "" if pd.isna(percent) else f", or {per_cent(percent)},"
        claim = f"{what} changed{where} by {size}{share} from baseline to {visit_name(row.day)}"
        doubt = f"{what} showed no clear change{where}{by}: {size}"
        verdict = f" That is for the {'better' if for_better else 'worse'}."
    else:
        arm, other = pair
        verdict = f" This favours {arm if for_better else other}."
        if design.control:
            claim = f"{what}: the estimated effect of {arm} against {other}{at} is {size}"
            doubt = f"{what} shows no clear effect of {arm} against {other}{at}: {size}"
        else:
            differed = f"changed differently with {arm} than with {other}{by}"
            differed = differed if design.has_baseline else f"differed between {arm} and {other}{at}"
            claim = f"{what} {differed}: {size}"
            doubt = f"{what} shows no clear difference between {arm} and {other}{at}: {size}"
    if not clear:
        return f"{doubt} ({support})."
    if abs(row.estimate) < noise:
        verdict = f" That is less than the noise of a single reading (SD {figure(noise)}{unit})."
        return f"{claim} ({support}).{verdict}"
    return f"{claim} ({support})." + verdict * bool(outcome.better)


def _adjusted_for(overview: Overview, covariates: Sequence[str]) -> str:
    """The terms beside the arm in the model of a difference between arms."""
    if overview.design.kind != "parallel-group":
        return ALLOWANCES.get(overview.design.kind, "")
    terms = ["baseline"] * overview.design.has_baseline + list(covariates)
    return " and ".join(filter(None, [", ".join(terms[:-1]), *terms[-1:]]))


def _fixed(value: float, decimals: int, signed: bool) -> str:
    """What rounds to zero has no sign."""
    sign = "+" if signed and round(value, decimals) else ""
    return f"{value:{sign}z,.{decimals}f}".replace("-", MINUS)


def _aligned(row: Any, width: float | None = None) -> tuple[str, ...]:
    width = row.ci_high - row.ci_low if width is None or pd.isna(width) else width
    return tuple(figure(value, width * 3, signed=True) for value in (row.estimate, row.ci_low, row.ci_high))
