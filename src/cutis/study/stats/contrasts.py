"""The model of each design, fitted over all follow-up visits together or at each visit alone.

Every design is reduced to one response for each subject and visit. In parallel groups that is the change
from baseline. In a split face or a crossover it is the difference between the subject's two arms.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cutis.arrays import Array
from cutis.study.design import Design, contrast_name
from cutis.study.stats.changes import SERIES
from cutis.study.stats.mmrm import RANK_TOLERANCE, FitError, fit_mmrm
from cutis.study.stats.paired import with_t_interval

MMRM, ANCOVA, PAIRED, CROSSOVER = "MMRM", "ANCOVA", "paired t", "paired t with period"
ESTIMATES = ["day", "contrast", "n", "n_seen", "estimate", "sd", "se", "df", "method", "failure"]
MOST_VISITS = 12  # in one model: the covariance has 78 parameters by then
# A visit is in effect regressed on the terms and on all earlier visits. It must keep this many df after that.
SPARE_DF = 3

Row = tuple[Any, ...]


@dataclass(frozen=True)
class Model:
    """A linear model of one measure in one region. The first axis of each array is the subject."""

    change: Array  # by visit; NaN where it is missing
    terms: Array  # by visit and column; each column has its own coefficient at each visit
    covariates: Array  # by column; each has one coefficient for all visits
    contrasts: dict[str, Array]  # the weight of each column of `terms`
    one_visit_method: str
    # Where the baseline is not a term, it is modelled as a visit, since dropout may depend on it.
    baseline: Array | None = None
    one_arm: bool = False


def estimate_contrasts(
    changes: pd.DataFrame, design: Design, covariates: pd.DataFrame, main_day: float, with_arms: bool = True
) -> pd.DataFrame:
    """A row for each measure, region, contrast and follow-up visit, from the MMRM wherever it can be fitted.

    A row without a `day` holds the MMRM's mean over its visits, or else the reason why there is no MMRM.
    `with_arms` adds each arm's own change to the differences between arms.
    """
    subject, names = pd.factorize(changes["subject"].astype(object))
    arm = pd.Index(design.arms).get_indexer(changes["arm"].astype(object))
    adjusters = _covariate_columns(covariates.reindex(names))
    periods = np.zeros((len(names), len(design.arms)), int)
    periods[subject, arm] = changes.get("period", 0)
    # Without a baseline, the values themselves are compared.
    readings = np.array([changes["baseline"].fillna(0), changes["change"].fillna(changes["value"])], float)
    day = changes["day"].to_numpy(float)

    rows: list[Row] = []
    for series, own in changes.groupby(SERIES, observed=True).indices.items():
        people, person = np.unique(subject[own], return_inverse=True)
        days = np.union1d(0, day[own])
        grid = np.full((2, len(people), len(design.arms), len(days)), np.nan)
        grid[:, person, arm[own], np.searchsorted(days, day[own])] = readings[:, own]
        for model in _models(grid[0], grid[1], design, adjusters[people], periods[people], with_arms):
            rows += [(*series, *row) for row in _fit(model, days[1:], main_day)]
    table = pd.DataFrame(rows, columns=[*SERIES, *ESTIMATES]).astype(dict.fromkeys(ESTIMATES[4:8], float))
    return with_t_interval(table.astype({name: changes[name].dtype for name in SERIES} | {"day": float}))


def thinned(days: Array, main_day: float, most: int) -> Array:
    """At most `most` of `days`, evenly spaced, with the main day among them."""
    if len(days) <= most:
        return days
    spaced = days[np.linspace(0, len(days) - 1, most).round().astype(int)]
    if main_day in days:
        spaced[np.abs(spaced - main_day).argmin()] = main_day
    return spaced


def _covariate_columns(covariates: pd.DataFrame) -> Array:
    """Standardised numbers and indicators, with a row for each subject."""
    if covariates.empty:
        return np.empty((len(covariates), 0))
    columns = pd.get_dummies(covariates, drop_first=True, dtype=float)
    columns = columns.loc[:, columns.nunique() > 1]
    return ((columns - columns.mean()) / columns.std()).to_numpy(float)


def _models(
    baseline: Array, change: Array, design: Design, covariates: Array, periods: Array, with_arms: bool
) -> Iterator[Model]:
    """`baseline` and `change` are by subject, arm and visit. Visit 0 is the baseline."""
    if design.has_baseline and (with_arms or not design.pairs):
        for arm, name in enumerate(design.arms):
            yield replace(_mean_model(name, baseline[:, arm], change[:, arm]), one_arm=True)
    places = {contrast_name(*pair): [design.arms.index(arm) for arm in pair] for pair in design.pairs}
    if design.kind == "parallel-group":
        yield _parallel_model(places, baseline, change, covariates)
        return
    for name, (one, two) in places.items():
        # Everything that both arms share cancels in the difference, including the covariates.
        difference = change[:, one] - change[:, two]
        difference[np.abs(difference) < 1e-12 * np.abs(baseline[:, one])] = 0
        order = None
        if design.kind == "crossover":
            indicators = periods[..., None] == np.unique(periods)
            order = indicators[:, one].astype(float) - indicators[:, two]
        yield _mean_model(name, baseline[:, one] - baseline[:, two], difference, order)


def _mean_model(name: str, baseline: Array, change: Array, order: Array | None = None) -> Model:
    """The mean of `change` at each visit. In a crossover, `order` holds the columns of the period effects."""
    columns = np.ones((len(change), 1)) if order is None else np.column_stack([np.ones(len(change)), order])
    start = baseline[:, 0]
    known = start[~np.isnan(start)]
    size = np.abs(np.nan_to_num(change)).max(initial=0) + np.abs(known).max(initial=0)
    varies = len(known) > 1 and np.ptp(known) > RANK_TOLERANCE * size
    return Model(
        change=change[:, 1:],
        terms=np.repeat(columns[:, None], change.shape[1] - 1, axis=1),
        covariates=columns[:, :0],
        contrasts={name: np.eye(columns.shape[1])[0]},
        one_visit_method=PAIRED if order is None else CROSSOVER,
        baseline=start if varies else None,
    )


def _parallel_model(places: dict[str, list[int]], baseline: Array, change: Array, covariates: Array) -> Model:
    """`change ~ 0 + visit:arm + visit:baseline + covariates`, with all arms in one model."""
    arm = (~np.isnan(change)).any(axis=2).argmax(axis=1)
    baseline, change = (each[np.arange(len(arm)), arm] for each in (baseline, change))
    level, spread = np.nanmean(baseline), np.nanstd(baseline)
    scaled = (baseline - level) / spread if spread > RANK_TOLERANCE * abs(level) else 0 * baseline
    unit = np.eye(max(arm.max(), *map(max, places.values())) + 2)  # a column for each arm, then the baseline
    return Model(
        change=change[:, 1:],
        terms=unit[arm, None] + np.nan_to_num(scaled[:, 1:, None]) * unit[-1],
        covariates=covariates,
        contrasts={name: unit[one] - unit[two] for name, (one, two) in places.items()},
        one_visit_method=ANCOVA,
    )


def _fit(model: Model, days: Array, main_day: float) -> Iterator[Row]:
    seen = ~np.isnan(model.change)
    remaining = seen.sum(axis=0) > 0
    # Readings in the hours after an application form a model of their own, apart from the whole days.
    courses = np.where(days % 1 == 0, -1, days // 1)
    main_course = -1 if main_day % 1 == 0 else main_day // 1
    for course in np.unique(courses[remaining]):
        failure = "it needs two visits after the baseline"
        visits = np.flatnonzero(remaining & (courses == course))
        if len(visits) > 1:
            failure = "there are too few subjects for an unstructured covariance"
        for chosen in _visit_sets(model, visits, days, main_day):
            try:
                rows = _fit_together(model, chosen, days)
            except FitError as error:
                failure = str(error)
                continue
            yield from (row for row in rows if course == main_course or not np.isnan(row[0]))
            remaining[chosen] = False
            break
        else:
            if course == main_course:
                yield from ((np.nan, name, 0, 0, *[np.nan] * 4, MMRM, failure) for name in model.contrasts)
    for visit in np.flatnonzero(remaining).tolist():
        yield from _fit_alone(model, visit, days[visit])


def _visit_sets(model: Model, visits: Array, days: Array, main_day: float) -> Iterator[Array]:
    """The largest set of visits that the subjects can support, then smaller ones in case a fit fails."""
    if len(visits) < 2:
        return
    counts = (~np.isnan(model.change)).sum(axis=0)
    fewest = np.linalg.matrix_rank(model.terms[:, visits[0]]) + (model.baseline is not None) + SPARE_DF

    def thin(chosen: Array, most: int) -> Array:
        return np.searchsorted(days, thinned(days[chosen], main_day, most))

    chosen = thin(visits[counts[visits] > fewest], MOST_VISITS)
    while len(chosen) > 1:
        by_count = chosen[np.argsort(-counts[chosen], kind="stable")]
        if (counts[by_count] >= fewest + np.arange(len(chosen))).all():
            yield chosen
            varying = chosen[[_has_spread(model, visit) for visit in chosen]]
            chosen = varying if len(varying) < len(chosen) else thin(chosen, (len(chosen) + 1) // 2)
        elif days[by_count[-1]] == main_day:
            chosen = thin(chosen, len(chosen) - 1)
        else:
            chosen = chosen[chosen != by_count[-1]]


def _has_spread(model: Model, visit: int) -> bool:
    """False if the terms fit the visit exactly, as when everyone's count is zero."""
    response = model.change[:, visit] + (0 if model.baseline is None else model.baseline)
    seen = ~np.isnan(response)
    return bool(least_squares(response[seen], model.terms[seen, visit], np.zeros(1))[1] > 0)


def _fit_together(model: Model, visits: Array, days: Array) -> list[Row]:
    response, terms = model.change[:, visits], model.terms[:, visits]
    seen = ~np.isnan(response)
    to_change = np.eye(len(visits))
    if model.baseline is not None:
        response = np.column_stack([model.baseline, model.baseline[:, None] + response])
        terms = np.concatenate([terms[:, :1], terms], axis=1)
        to_change = np.column_stack([-np.ones(len(visits)), to_change])
    count = response.shape[1]
    by_visit = (np.eye(count)[:, :, None] * terms[:, :, None]).reshape(len(terms), count, -1)
    columns = np.concatenate([by_visit, np.repeat(model.covariates[:, None], count, axis=1)], axis=2)
    present = ~np.isnan(response).all(axis=1)
    fit = fit_mmrm(response[present], columns[present])

    rows = []
    for name, weights in model.contrasts.items():
        members = model.terms[:, 0, weights != 0] != 0
        counts = seen.T @ members.astype(int)
        compared = np.flatnonzero(counts.all(axis=1))
        if not len(compared):
            continue
        spans = np.vstack([to_change[compared], to_change[compared].mean(axis=0)])
        full = np.zeros((len(spans), columns.shape[2]))
        full[:, : by_visit.shape[2]] = (spans[:, :, None] * weights).reshape(len(spans), -1)
        estimate, se, df = fit.contrasts(full)
        if model.one_arm:  # without this, heavy dropout gave 7% false positives in simulation
            se = np.sqrt(se**2 + fit.added_variance(full))
        sd = np.sqrt(((spans @ fit.visit_covariance) * spans).sum(axis=1))
        n = members[seen.any(axis=1)].sum()
        places = zip([*days[visits[compared]], np.nan], [*counts[compared].sum(axis=1), n], strict=True)
        for (day, n_seen), *figures in zip(places, estimate, sd, se, df, strict=True):
            rows.append((day, name, n, n_seen, *figures, MMRM, None))
    return rows


def _fit_alone(model: Model, visit: int, day: float) -> Iterator[Row]:
    seen = ~np.isnan(model.change[:, visit])
    columns = np.column_stack([model.terms[seen, visit], model.covariates[seen]])
    for name, weights in model.contrasts.items():
        members = model.terms[seen, visit][:, weights != 0] != 0
        if members.any(axis=0).all():
            figures = least_squares(model.change[seen, visit], columns, weights)
            yield day, name, members.sum(), members.sum(), *figures, model.one_visit_method, None


def least_squares(response: Array, columns: Array, weights: Array) -> tuple[float, float, float, float]:
    """The estimate of a contrast of the first columns, the residual SD, the standard error and the df.

    The estimate is NaN if the columns cannot determine it, and the SD is NaN if the fit is perfect.
    """
    left, sizes, right = np.linalg.svd(columns, full_matrices=False)
    kept = sizes**2 > RANK_TOLERANCE * sizes[0] ** 2
    left, sizes, right = left[:, kept], sizes[kept], right[kept]
    weights = np.append(weights, np.zeros(columns.shape[1] - len(weights)))
    df = len(response) - len(sizes)
    if np.abs(right @ weights @ right - weights).max() > 1e-6:
        return np.nan, np.nan, np.nan, df
    influence, size = left @ (right @ weights / sizes), np.linalg.norm(response)
    estimate = float(f"{influence @ response:.14g}")  # the digits beyond are rounding errors
    sd = np.linalg.norm(response - left @ (response @ left)) / np.sqrt(max(df, 1))
    sd = sd if sd > RANK_TOLERANCE * size else np.nan
    return estimate if abs(estimate) > 1e-12 * size else 0.0, sd, sd * np.linalg.norm(influence), df
