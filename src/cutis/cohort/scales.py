"""Fits the scores' scales to the measures of a reference population."""

from collections import defaultdict

import numpy as np
import pandas as pd
from statsmodels.regression.quantile_regression import QuantReg

from cutis.scores.concerns import CONCERNS, Concern
from cutis.scores.scales import Scale, Scales
from cutis.scores.score import face_value

SCORE_AT_PERCENTILE = {10: 85, 50: 70, 90: 40}
LEAST_PEOPLE = 100  # With fewer, under ten people would set each outer anchor.
FLOOR = 0.01  # Of the median. Lower values are raised to it, because their logarithms would rule the fit.
DIGITS = 4


def fit_scales(table: pd.DataFrame, detector: str) -> Scales:
    """`table` has the columns `photo`, `age`, `region`, `measure` and `value`. Acne has its own scale."""
    people = _by_person(table)
    usual = {name: _rounded(people[name].median()) for each in CONCERNS.values() for name in each.allow_for}
    scales = {}
    for name, concern in CONCERNS.items():
        if (
            name != "acne"
            and len(measured := people.dropna(subset=[name, *concern.allow_for])) >= LEAST_PEOPLE
        ):
            scales[name] = _percentile_scale(measured, concern, usual)
    return Scales(detector, usual, scales)


def _by_person(table: pd.DataFrame) -> pd.DataFrame:
    """One row for each photo: its age, the measures of its whole face, and each concern's value."""
    rows = []
    for _, photo in table.groupby("photo"):
        regions: dict[str, dict[str, float]] = defaultdict(dict)
        for region, measure, value in zip(photo["region"], photo["measure"], photo["value"], strict=True):
            regions[region][measure] = value
        values = {name: face_value(concern, regions) for name, concern in CONCERNS.items()}
        rows.append(regions["face"] | values | {"age": photo["age"].iloc[0]})
    return pd.DataFrame(rows, dtype=float)


def _percentile_scale(people: pd.DataFrame, concern: Concern, usual: dict[str, float]) -> Scale:
    """The effect of light is fitted beside that of age, because old faces are often lit harder. It is a
    regression of the median, because some generated faces have light that no photo has."""
    values = people[concern.name] - concern.best
    level = np.log(values.clip(lower=FLOOR * values.median()).to_numpy())
    light = np.log(people[list(concern.allow_for)].to_numpy() / [usual[name] for name in concern.allow_for])
    terms = np.column_stack([light, np.vander(people["age"] / 50, 3)])
    powers = QuantReg(level, terms).fit(max_iter=5000).params[: light.shape[1]]
    anchors = np.exp(np.percentile(level - light @ powers, list(SCORE_AT_PERCENTILE)))
    return Scale(
        tuple(map(_rounded, anchors)),
        tuple(SCORE_AT_PERCENTILE.values()),
        dict(zip(concern.allow_for, map(_rounded, powers), strict=True)),
        len(people),
    )


def _rounded(value: float) -> float:
    return float(f"{value:.{DIGITS}g}")
