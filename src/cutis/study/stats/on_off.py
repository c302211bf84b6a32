"""On/off series, in which each person goes on and off a treatment several times.

A person's daily means are regressed on the arm and a linear trend. Their errors are correlated from day to
day, AR(1), and each period may have a random level of its own. A short series says little about either, and
taking their best estimates as known gave up to 10% false positives in simulation. The fit is therefore
averaged over a grid of both, weighted by the restricted likelihood.
"""

import numpy as np
import pandas as pd

from cutis.arrays import Array
from cutis.study.design import Design, contrast_name
from cutis.study.stats.changes import SERIES, SUBJECT, on_baseline_skin
from cutis.study.stats.contrasts import ESTIMATES, Row, least_squares
from cutis.study.stats.mmrm import RANK_TOLERANCE
from cutis.study.stats.paired import with_t_interval

WITHIN_PEOPLE, ACROSS_PEOPLE = "AR(1) regression", "t-test of people's AR(1) effects"
INDIVIDUALS = [*SERIES, "subject", "contrast", "days", "periods", "estimate", "sd", "se", "df", "correlation"]
CORRELATIONS = np.arange(-0.25, 1, 0.1)
# The variance of a period's own level over that of a day, and the prior weight of each ratio.
PERIOD_RATIOS, PERIOD_PRIOR = np.array([0, 0.25, 1]), np.array([0.9, 0.07, 0.03])
FEWEST_DF = 3
FEWEST_PEOPLE = 3  # to estimate how the effect varies between people


def day_means(values: pd.DataFrame) -> pd.DataFrame:
    """Each person's mean for each day. A day on which the arm changes has a row for each arm."""
    levels = values.assign(value=on_baseline_skin(values))
    means = levels.groupby([*SUBJECT, "period", "day"], observed=True)["value"].mean().reset_index()
    return means.sort_values([*SERIES, "subject", "period", "day"], ignore_index=True)


def individual_effects(days: pd.DataFrame, design: Design) -> pd.DataFrame:
    """Each person's own effect, for each measure, region and pair of arms that they tried."""
    arm = pd.Index(design.arms).get_indexer(days["arm"].astype(object))
    day, period, value = (days[name].to_numpy(float) for name in ("day", "period", "value"))
    rows: list[Row] = []
    for keys, own in days.groupby([*SERIES, "subject"], observed=True).indices.items():
        tried = np.unique(arm[own]).tolist()
        for pair in design.pairs:
            one, two = (design.arms.index(name) for name in pair)
            if one in tried and two in tried:
                # With an intercept and no column for arm `two`, the first coefficient is the contrast.
                arms = arm[own, None] == [one, *(other for other in tried if other not in (one, two))]
                figures = _fit_person(value[own], arms, day[own], period[own])
                counts = len(set(day[own])), len(set(period[own]))
                rows.append((*keys, contrast_name(*pair), *counts, *figures))
    table = pd.DataFrame(rows, columns=INDIVIDUALS).astype(dict.fromkeys(INDIVIDUALS[6:], float))
    return with_t_interval(table.astype({name: days[name].dtype for name in SERIES}))


def combine_people(individuals: pd.DataFrame, days: pd.DataFrame, last_day: float) -> pd.DataFrame:
    """The mean of the people's effects, in the columns of `estimate_contrasts`."""
    first_arms = days.sort_values("period", kind="stable").groupby("subject", observed=True)["arm"].first()
    fitted = individuals.dropna(subset="estimate")
    starts = pd.factorize(fitted["subject"].map(first_arms.astype(object)))[0]
    figures = fitted[["estimate", "sd", "se", "df"]].to_numpy()
    rows: list[Row] = []
    for (*series, contrast), own in fitted.groupby([*SERIES, "contrast"], observed=True).indices.items():
        estimate, sd, se, df = figures[own].T
        if len(own) >= FEWEST_PEOPLE:
            combined, method = (
                least_squares(estimate, _sequence_columns(starts[own]), np.ones(1)),
                ACROSS_PEOPLE,
            )
        else:
            variance = (se**2).sum()
            welch_df = variance**2 / (se**4 / df).sum() if variance > 0 else df.min()
            combined = estimate.mean(), sd.mean(), np.sqrt(variance) / len(own), welch_df
            method = WITHIN_PEOPLE
        rows.append((*series, last_day, contrast, len(own), len(own), *combined, method, None))
    table = pd.DataFrame(rows, columns=[*SERIES, *ESTIMATES]).astype(dict.fromkeys(ESTIMATES[4:8], float))
    return with_t_interval(table.astype({name: days[name].dtype for name in SERIES}))


def _sequence_columns(first_arms: Array) -> Array:
    """An intercept that weights each starting arm equally, which cancels a period effect that all share."""
    arms, counts = np.unique(first_arms, return_counts=True)
    indicators = (first_arms[:, None] == arms[: len(arms) if counts.min() > 1 else 1]).astype(float)
    return np.column_stack([np.ones(len(first_arms)), indicators[:, 1:] - indicators[:, :1]])


def _fit_person(value: Array, arms: Array, day: Array, period: Array) -> tuple[float, ...]:
    """The first arm's coefficient, the SD of a day, the standard error, the df and the correlation."""
    terms = np.column_stack([arms, np.ones(len(day)), (day - day.mean()) / max(np.ptp(day), 1)])
    width, df = terms.shape[1], len(value) - terms.shape[1]
    start, scale, _, _ = least_squares(value, terms, np.ones(1))
    if df < FEWEST_DF or not scale > RANK_TOLERANCE * np.abs(value).max():
        return start, np.nan, np.nan, 0 if df < FEWEST_DF else df, np.nan

    periods = period[:, None] == np.unique(period)
    columns = np.column_stack([terms, (value - value.mean()) / scale, periods])
    # Taking from each day what the day before predicts leaves independent errors.
    carried = CORRELATIONS[:, None] ** np.maximum(np.diff(day), 1)
    carried = np.column_stack([np.zeros(len(CORRELATIONS)), carried])[..., None]
    whitened = (columns - carried * np.roll(columns, 1, axis=0)) / np.sqrt(1 - carried**2)
    gram = whitened.transpose(0, 2, 1) @ whitened
    # Woodbury's identity adds the periods' random levels. The axes are now ratio, then correlation.
    fixed, mixed = gram[:, : width + 1, : width + 1], gram[:, width + 1 :, : width + 1]
    ratios = PERIOD_RATIOS[:, None, None, None]
    inner = np.eye(periods.shape[1]) + ratios * gram[:, width + 1 :, width + 1 :]
    gram = fixed - ratios * mixed.transpose(0, 2, 1) @ np.linalg.solve(inner, mixed)
    information, moments = gram[..., :width, :width], gram[..., :width, width:]
    inverse = np.linalg.inv(information)
    coefficients = inverse @ moments
    variance = (gram[..., width, width] - (moments * coefficients).sum(axis=(2, 3))) / df

    deviance = df * np.log(variance) + np.log(1 - carried**2).sum(axis=(1, 2))
    deviance += np.linalg.slogdet(inner)[1] + np.linalg.slogdet(information)[1]
    weight = PERIOD_PRIOR[:, None] * np.exp((deviance.min() - deviance) / 2)
    weight /= weight.sum()
    estimate = (weight * coefficients[..., 0, 0]).sum()
    squared_error = variance * inverse[..., 0, 0] + (coefficients[..., 0, 0] - estimate) ** 2
    # The mixture is matched to a t distribution. The log of a variance with d df has a variance near 2/d.
    logs = np.log(squared_error)
    matched_df = 1 / (1 / df + (weight * (logs - (weight * logs).sum()) ** 2).sum() / 2)
    se, sd = ((weight / each).sum() ** -0.5 for each in (squared_error, variance))
    return scale * estimate, scale * sd, scale * se, matched_df, (weight * CORRELATIONS).sum()
