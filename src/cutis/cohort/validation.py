"""Each person's age as predicted by a fit that never saw them."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from cutis.arrays import Array, Mask
from cutis.cohort.groups import ALPHA
from cutis.cohort.people import People
from cutis.cohort.regression import regress
from cutis.cohort.terms import Method, fit_terms, term_points
from cutis.cohort.weights import line
from cutis.youthfulness.reference import COVERAGE, AgeLine

FOLDS = 10
SEED = 0
# Of the guess's error. With less, estimates hardly leave the mean age: at 12%, the London cohort's
# intervals held none of 20 people over 45.
LEAST_GAIN = 0.15


@dataclass(frozen=True)
class Fold:
    fitted: Mask  # The people that the fit saw
    measures: list[str]  # The parameters that it chose
    points: Array  # Theirs, for everyone


def split(people: People) -> list[Mask]:
    """For each fold, who is fitted. Folds have like ages, and do not depend on the order of the rows."""
    ages = people.ages.to_numpy()
    order = np.random.default_rng(SEED).permutation(np.lexsort([*people.inputs.to_numpy().T, ages]))
    turns = np.argsort(order[np.argsort(ages[order], kind="stable")]) % FOLDS
    return [turns != fold for fold in range(FOLDS)]


def fit_folds(people: People, groups: pd.Series, method: Method) -> list[Fold]:
    folds = []
    for fitted in split(people):
        terms = fit_terms(people.only(people.ages.index[fitted]), groups[fitted], method).terms
        folds.append(Fold(fitted, [term.measure for term in terms], term_points(terms, people).to_numpy()))
    return folds


def ages_by_index(
    folds: list[Fold], ages: Array, without: Collection[str] = (), by: Array | None = None
) -> Array:
    """With `by`, each person's group, the line runs through group means, as the paper's does."""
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
    """The interval is conformal: it rests on the held-out errors, whatever their distribution."""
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
