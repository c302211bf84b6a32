"""Cross-validated ages: by the index, by guessing the mean, and by the paper's multiple regression."""

import math
import warnings
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.regression.linear_model import OLS

from cutis.arrays import Array, Mask
from cutis.cohort.people import People
from cutis.cohort.terms import CohortMethod, fit_terms, term_points
from cutis.cohort.weights import ALPHA, line
from cutis.youthfulness.reference import COVERAGE, AgeLine

INTERCEPT = "intercept"
FOLDS = 10
SEED = 0
# The index must reduce the error of guessing by this share. With less, its estimates stay near the mean age:
# at 12%, the London cohort's intervals held the true age of none of 20 people over 45.
LEAST_GAIN = 0.15


@dataclass(frozen=True)
class Regression:
    coefficients: pd.DataFrame  # `estimate`, `se` and `p`, for the intercept and each parameter kept
    r_squared: float

    def ages(self, inputs: pd.DataFrame) -> pd.Series:
        return inputs.assign(**{INTERCEPT: 1.0})[self.coefficients.index] @ self.coefficients["estimate"]


def regress(inputs: pd.DataFrame, ages: pd.Series) -> Regression:
    """Regresses age on the parameters, dropping the weakest until all that remain are significant."""
    terms = inputs.assign(**{INTERCEPT: 1.0})
    while True:
        with warnings.catch_warnings(action="ignore"):  # A repeated column gets a p of NaN and is dropped.
            fit = OLS(ages, terms).fit()
            table = pd.DataFrame({"estimate": fit.params, "se": fit.bse, "p": fit.pvalues})
        p = table["p"].drop(INTERCEPT).fillna(1.0)
        if not (p > ALPHA).any():
            return Regression(table, max(float(fit.rsquared), 0.0))
        terms = terms.drop(columns=p.idxmax())


@dataclass(frozen=True)
class Fold:
    fitted: Mask  # The people that the fit saw
    measures: list[str]  # The parameters that it chose
    points: Array  # What each of them adds to the index, for all people


def split(people: People) -> list[Mask]:
    """Who is fitted in each fold. Folds are stratified by age, and do not depend on the order of the rows."""
    ages = people.ages.to_numpy()
    order = np.random.default_rng(SEED).permutation(np.lexsort([*people.inputs.to_numpy().T, ages]))
    turns = np.argsort(order[np.argsort(ages[order], kind="stable")]) % FOLDS
    return [turns != fold for fold in range(FOLDS)]


def fit_folds(people: People, groups: pd.Series, method: CohortMethod) -> list[Fold]:
    folds = []
    for fitted in split(people):
        terms = fit_terms(people.only(people.ages.index[fitted]), groups[fitted], method).terms
        folds.append(Fold(fitted, [term.measure for term in terms], term_points(terms, people).to_numpy()))
    return folds


def ages_by_index(
    folds: list[Fold], ages: Array, without: Collection[str] = (), by: Array | None = None
) -> Array:
    """Predicts ages from the index. With `by`, each person's group, the line is fitted to group means."""
    predicted = np.empty(len(ages))
    for fold in folds:
        index = fold.points @ np.array([name not in without for name in fold.measures], float)
        x, y = index[fold.fitted], ages[fold.fitted]
        if by is None:
            intercept, slope = line(x, y)
            limits = y.min(), y.max()
        else:
            intercept, slope = line(
                *pd.DataFrame({"x": x, "y": y}).groupby(by[fold.fitted]).mean().to_numpy().T
            )
            limits = -np.inf, np.inf
        predicted[~fold.fitted] = np.clip(intercept + slope * index[~fold.fitted], *limits)
    return predicted


def ages_by_guessing(folds: list[Fold], ages: Array) -> Array:
    return np.sum([~fold.fitted * ages[fold.fitted].mean() for fold in folds], axis=0)


def ages_by_regression(folds: list[Fold], people: People) -> Array:
    predicted = np.empty(len(people))
    for fold in folds:
        ages = people.ages[fold.fitted]
        unseen = regress(people.inputs[fold.fitted], ages).ages(people.inputs[~fold.fitted])
        predicted[~fold.fitted] = unseen.clip(ages.min(), ages.max())
    return predicted


def age_line(index: Array, ages: Array, predicted: Array, guessed: Array) -> AgeLine:
    """The line from index to age. Its interval is conformal: a quantile of the cross-validated errors."""
    errors, guess_errors = np.abs(predicted - ages), np.abs(guessed - ages)
    # Half of all useless indices would beat guessing by a little, so the gain must be significant.
    gain = guess_errors - errors
    needed = stats.t.isf(ALPHA, len(ages) - 1) * gain.std(ddof=1) / math.sqrt(len(ages))
    intercept, slope = line(index, ages)
    return AgeLine(
        intercept=intercept,
        slope=slope,
        margin_years=np.sort(errors)[math.ceil(COVERAGE * (len(ages) + 1)) - 1],
        error_years=errors.mean(),
        guess_error_years=guess_errors.mean(),
        beats_guessing=bool(slope < 0 and gain.mean() > max(needed, LEAST_GAIN * guess_errors.mean())),
    )
