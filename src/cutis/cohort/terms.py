"""Fits the terms of a cohort's index. Cross-validation repeats all of this in each fold."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy import stats

from cutis.cohort.people import People
from cutis.cohort.weights import ALPHA, Criterion, Step, residuals, select_forward, weigh
from cutis.errors import UsageError
from cutis.youthfulness.index import PARAMETERS, PUBLISHED_WEIGHTS, floor_of, tone_depth
from cutis.youthfulness.reference import Term, ToneTrend

Weights = Literal["fitted", "published"]


@dataclass(frozen=True)
class CohortMethod:
    """How a cohort's index is fitted.

    Attributes:
        weights: `fitted` to these people, or the paper's `published` ones.
        select_by: Whether parameters are selected by how well they predict the ages of `people` or, as in
            the paper, of `groups`.
        group_years: The width of an age group.

    Raises:
        UsageError: A value is not one of these, or the width is outside 1 to 50 years.

    Example:
        >>> method = cutis.CohortMethod(weights="published")
    """

    weights: Weights = "fitted"
    select_by: Criterion = "people"
    group_years: float = 5.0

    def __post_init__(self) -> None:
        if self.weights not in ("fitted", "published"):
            raise UsageError(f"weights are fitted or published, not {self.weights!r}")
        if self.select_by not in ("people", "groups"):
            raise UsageError(f"parameters are selected by people or groups, not {self.select_by!r}")
        if not 1 <= self.group_years <= 50:
            raise UsageError(f"age groups are 1 to 50 years wide, not {self.group_years:g}")


@dataclass(frozen=True)
class Fitted:
    terms: tuple[Term, ...]
    weights: Weights  # Falls back to published if selection keeps no parameter.
    factors: pd.DataFrame  # From `weigh`
    steps: list[Step]


def fit_terms(people: People, groups: pd.Series, method: CohortMethod) -> Fitted:
    values = people.inputs + [PARAMETERS[name].offset for name in people.inputs]
    floors = values.apply(lambda column: floor_of(column.to_numpy()))
    values = values.clip(lower=floors, axis=1)
    logs = np.log(values)
    factors = weigh(values.groupby(groups).mean())
    impacts = (factors["sign"] * factors["impact"])[factors["linear"]]
    steps = select_forward(logs[impacts.index] * impacts, people.ages, groups, method.select_by)

    fitted = method.weights == "fitted" and any(step.kept for step in steps)
    if fitted:
        kept = impacts[[step.measure for step in steps if step.kept]]
        weights = (kept / kept.abs().sum()).to_dict()
    else:  # They are not rescaled for a missing parameter, so a ratio is always worth the same points.
        weights = {name: weight for name, weight in PUBLISHED_WEIGHTS.items() if name in logs}
    terms = tuple(
        Term(
            measure=name,
            weight=weight,
            floor=floors[name],
            mean_log=logs[name].mean(),
            span=(people.inputs[name].min(), people.inputs[name].max()),
            tone=None if fitted else _tone_trend(logs[name], people),
        )
        for name, weight in weights.items()
    )
    return Fitted(terms, "fitted" if fitted else "published", factors, steps)


def term_points(terms: tuple[Term, ...], people: People) -> pd.DataFrame:
    """What each term adds to each person's index."""
    lightness = people.lightness.fillna(people.lightness.mean())
    points = {term.measure: term.points(people.inputs[term.measure], lightness) for term in terms}
    return pd.DataFrame(points, people.ages.index, dtype=float)


def tone_gap(index: pd.Series, ages: pd.Series, tone: pd.Series) -> float:
    """The lightest third's mean index minus the darkest third's, adjusted for age, in standard deviations."""
    at_equal_age = pd.Series(residuals(ages.to_numpy(), index.to_numpy()), index.index)
    dark, light = tone.quantile([1 / 3, 2 / 3])
    return float(
        (at_equal_age[tone >= light].mean() - at_equal_age[tone <= dark].mean()) / at_equal_age.std()
    )


def _tone_trend(logs: pd.Series, people: People) -> ToneTrend | None:
    """How a parameter follows skin tone at equal age, if it does so significantly.

    The published weights come from people of one skin tone, but highlights and shadows have a different
    contrast on other tones. Such a parameter is therefore compared with what is usual for the person's tone.
    """
    known = people.lightness.notna()
    depth, ages = tone_depth(people.lightness[known].to_numpy()), people.ages[known].to_numpy()
    if len(set(depth)) < 3 or logs[known].nunique() < 2:
        return None
    trend = stats.linregress(residuals(ages, depth), residuals(ages, logs[known].to_numpy()))
    if not trend.pvalue < ALPHA:
        return None
    return ToneTrend(slope=trend.slope, mean=depth.mean(), span=(depth.min(), depth.max()))
