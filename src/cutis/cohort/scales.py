"""Fits the scores' scales to the measures of a reference population."""

from collections import defaultdict

import numpy as np
import pandas as pd

from cutis.measures.contrast import SHADING
from cutis.scores.concerns import CONCERNS
from cutis.scores.scales import Scale, Scales
from cutis.scores.score import face_value

SCORE_AT_PERCENTILE = {10: 85, 50: 70, 90: 40}
LEAST_PEOPLE = 100  # With fewer, under ten people would set each outer anchor.
FLOOR = 0.01  # Of the median. Lower values are raised to it, because their logarithms would rule the fit.
DIGITS = 4


def fit_scales(table: pd.DataFrame, detector: str) -> Scales:
    """`table` has the columns `photo`, `age`, `region`, `measure` and `value`. Acne has its own scale."""
    people = _by_person(table)
    usual = people[SHADING.name].median()
    people["light"] = np.log(people[SHADING.name] / usual)
    scales = {}
    for name in CONCERNS:
        if name != "acne" and len(measured := people.dropna(subset=[name, "light"])) >= LEAST_PEOPLE:
            scales[name] = _percentile_scale(measured, name)
    return Scales(detector, _rounded(usual), scales)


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


def _percentile_scale(people: pd.DataFrame, concern: str) -> Scale:
    """The effect of light is fitted beside that of age, because old faces are often lit harder."""
    values = people[concern] - CONCERNS[concern].best
    level = np.log(values.clip(lower=FLOOR * values.median()))
    terms = np.column_stack([people["light"], np.vander(people["age"] / 50, 3)])
    power = max(float(np.linalg.lstsq(terms, level)[0][0]), 0)
    anchors = np.exp(np.percentile(level - power * people["light"], list(SCORE_AT_PERCENTILE)))
    scores = tuple(SCORE_AT_PERCENTILE.values())
    return Scale(tuple(map(_rounded, anchors)), scores, _rounded(power), len(people))


def _rounded(value: float) -> float:
    return float(f"{value:.{DIGITS}g}")
