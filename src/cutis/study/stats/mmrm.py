"""The mixed model for repeated measures (MMRM): REML, unstructured covariance, Satterthwaite's df.

The parameters are the entries of the covariance matrix itself. The covariance is linear in them, so the
gradient and the Hessian are exact and cheap, and Newton's method needs about five steps.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from cutis.arrays import Array

MOST_STEPS = 60
MOST_HALVINGS = 30
CONVERGED = 1e-10  # the fall in deviance that one more Newton step would bring
RANK_TOLERANCE = 1e-10  # an eigenvalue below this share of the largest counts as zero


class FitError(Exception):
    """The data do not determine the model. The message says why."""


@dataclass(frozen=True)
class MmrmFit:
    coefficients: Array
    coefficient_covariance: Array
    visit_covariance: Array  # of one subject's residuals
    basis: Array  # orthonormal columns that span the contrasts which can be estimated
    parameter_covariance: Array  # of the estimated entries of `visit_covariance`
    coefficient_slopes: Array  # the derivative of `coefficients` by each of those entries
    covariance_slopes: Array  # and that of `coefficient_covariance`

    def contrasts(self, weights: Array) -> tuple[Array, Array, Array]:
        """The estimate, standard error and degrees of freedom for each row of `weights`.

        All three are NaN for a contrast that the data cannot estimate.
        """
        estimable = np.abs(weights @ self.basis @ self.basis.T - weights).max(axis=1) < 1e-6
        weights = np.where(estimable[:, None], weights, np.nan)
        variance = ((weights @ self.coefficient_covariance) * weights).sum(axis=1)
        slopes = ((weights @ self.covariance_slopes) * weights).sum(axis=2)
        df = 2 * variance**2 / ((self.parameter_covariance @ slopes) * slopes).sum(axis=0)
        return weights @ self.coefficients, np.sqrt(variance), df

    def added_variance(self, weights: Array) -> Array:
        """How much each contrast also varies because the covariance is estimated, by the delta method.

        The usual standard error leaves this out. It is zero for complete data. It matters for one arm's mean
        when those who leave differ from the rest, since their results are then extrapolated.
        """
        slopes = self.coefficient_slopes @ weights.T
        return ((self.parameter_covariance @ slopes) * slopes).sum(axis=0)


def fit_mmrm(response: Array, terms: Array) -> MmrmFit:
    """Fits `response` (subjects by visits, NaN where missing) to `terms` (subjects by visits by columns).

    With one visit, this is ordinary least squares. Columns may be redundant.
    """
    seen = ~np.isnan(response)
    terms = np.where(seen[..., None], terms, 0)
    flat = terms.reshape(-1, terms.shape[2])
    sizes, directions = np.linalg.eigh(flat.T @ flat)
    kept = sizes > RANK_TOLERANCE * sizes[-1]
    basis, to_columns = directions[:, kept], directions[:, kept] / np.sqrt(sizes[kept])
    if seen.sum() <= kept.sum():
        raise FitError("there are too few subjects")

    # Orthonormal columns and the residuals of least squares keep the arithmetic precise in any unit.
    columns, known = terms @ to_columns, np.where(seen, response, 0)
    start = np.tensordot(known, columns, 2)
    residuals = known - columns @ start
    spread = np.sqrt((residuals**2).sum(axis=0))
    if (spread <= RANK_TOLERANCE * np.linalg.norm(known)).any():
        raise FitError("the values do not vary between subjects")
    scale = np.sqrt((residuals**2).sum() / seen.sum())

    likelihood = _Likelihood(residuals / scale, columns, seen)
    point, slopes = _maximise(likelihood)
    spanning = scale * to_columns @ point.inverse_information
    return MmrmFit(
        coefficients=to_columns @ (start + scale * point.coefficients),
        coefficient_covariance=scale * spanning @ to_columns.T,
        visit_covariance=scale**2 * point.covariance,
        basis=basis,
        parameter_covariance=2 * np.linalg.inv(slopes.observed),
        coefficient_slopes=-slopes.moments @ spanning.T,
        covariance_slopes=spanning @ slopes.cross @ spanning.T,
    )


@dataclass(frozen=True)
class _Point:
    """The generalised least squares fit for one covariance matrix."""

    covariance: Array
    deviance: float  # minus twice the restricted log likelihood, apart from a constant
    coefficients: Array
    inverse_information: Array
    weights: Array  # each subject's inverse covariance, with zeros at missing visits
    weighted_columns: Array
    weighted_residuals: Array


class _Derivatives(NamedTuple):
    """By each parameter. V is the covariance, W its inverse, X the columns and r the residuals."""

    gradient: Array  # of the deviance
    observed: Array  # its Hessian
    expected: Array  # the Hessian's expected value
    cross: Array  # X'W dV W X
    moments: Array  # X'W dV W r


class _Likelihood:
    def __init__(self, response: Array, columns: Array, seen: Array) -> None:
        self.response, self.columns = response, columns
        self.visits = seen.shape[1]
        # Subjects who came to the same visits share one inverse.
        _, first, self.pattern, self.counts = np.unique(
            seen @ 2 ** np.arange(self.visits), return_index=True, return_inverse=True, return_counts=True
        )
        self.masks = seen[first, :, None] & seen[first, None, :]
        self.together = np.tensordot(self.counts, self.masks, 1)
        # Two visits that nobody attended together have no covariance to estimate.
        entries = _symmetric_entries(self.visits)
        self.entries = entries[entries @ self.together.ravel() > 0]

    def first_point(self) -> _Point:
        """At the residuals' own covariance. Missing values can make that indefinite; it is then shrunk."""
        df = self.together - self.columns.shape[2] / self.visits
        covariance = self.response.T @ self.response / np.maximum(df, np.maximum(self.together / 2, 1))
        diagonal = np.diag(np.diag(covariance))
        points = (self.at(share * covariance + (1 - share) * diagonal) for share in (1, 0.9, 0.5, 0))
        if (point := next(filter(None, points), None)) is None:
            raise FitError("the model did not converge")
        return point

    def at(self, covariance: Array) -> _Point | None:
        """None unless `covariance` is positive definite."""
        blocks = np.where(self.masks, covariance, np.eye(self.visits))
        try:
            roots = np.linalg.cholesky(blocks)
            weights = (np.linalg.inv(blocks) * self.masks)[self.pattern]
            weighted = weights @ self.columns
            flat = weighted.reshape(-1, weighted.shape[2])
            information = flat.T @ self.columns.reshape(flat.shape)
            root, inverse = np.linalg.cholesky(information), np.linalg.inv(information)
        except np.linalg.LinAlgError:
            return None
        coefficients = inverse @ (self.response.ravel() @ flat)
        residuals = self.response - self.columns @ coefficients
        weighted_residuals = (weights @ residuals[..., None])[..., 0]
        log_determinants = (
            self.counts @ np.log(roots.diagonal(0, 1, 2)).sum(1) + np.log(root.diagonal()).sum()
        )
        deviance = 2 * log_determinants + np.vdot(residuals, weighted_residuals)
        return _Point(covariance, deviance, coefficients, inverse, weights, weighted, weighted_residuals)

    def derivatives(self, point: _Point) -> _Derivatives:
        subjects, visits, width = point.weighted_columns.shape
        weights, weighted, inverse = point.weights, point.weighted_columns, point.inverse_information
        residuals, entries = point.weighted_residuals, self.entries
        leverage = weighted @ inverse @ weighted.transpose(0, 2, 1)
        outer = residuals[:, :, None] * residuals[:, None, :]
        gradient = entries @ (weights - leverage - outer).sum(axis=0).ravel()

        def traces(left: Array) -> Array:
            """The sum over subjects of tr(left dV_j W dV_k), for each pair of parameters."""
            products = left.reshape(subjects, -1).T @ weights.reshape(subjects, -1)
            paired = products.reshape((visits,) * 4).transpose(0, 2, 1, 3).reshape(visits**2, -1)
            return entries @ paired @ entries.T

        stacked = weighted.reshape(subjects, -1)
        blocks = (stacked.T @ stacked).reshape(visits, width, visits, width).transpose(0, 2, 1, 3)
        cross = (entries @ blocks.reshape(visits**2, -1)).reshape(-1, width, width)
        scaled = inverse @ cross
        expected = traces(weights - 2 * leverage)
        expected += scaled.reshape(len(cross), -1) @ scaled.transpose(0, 2, 1).reshape(len(cross), -1).T
        moments = entries @ (residuals.T @ stacked).reshape(visits**2, width)
        observed = 2 * (traces(outer) - moments @ inverse @ moments.T) - expected
        return _Derivatives(gradient, observed, expected, cross, moments)


def _maximise(likelihood: _Likelihood) -> tuple[_Point, _Derivatives]:
    """Newton's method, with Fisher scoring wherever the likelihood is not concave."""
    point = likelihood.first_point()
    for number in range(MOST_STEPS):
        slopes = likelihood.derivatives(point)
        gradient = slopes.gradient
        newton = _solve_definite(slopes.observed, gradient)
        if newton is not None and gradient @ newton < CONVERGED:
            return point, slopes
        # Scoring is the safer of the two far from the maximum.
        near = newton is not None and (number > 2 or gradient @ newton < 1)
        step = newton if near else _solve_definite(slopes.expected, gradient)
        if step is None:
            break
        change = (step @ likelihood.entries).reshape(point.covariance.shape)
        trials = (likelihood.at(point.covariance - change / 2**halvings) for halvings in range(MOST_HALVINGS))
        limit = point.deviance + 1e-12 * abs(point.deviance) + CONVERGED
        if (better := next((each for each in trials if each and each.deviance <= limit), None)) is None:
            break
        point = better
    raise FitError("the model did not converge")


def _solve_definite(matrix: Array, vector: Array) -> Array | None:
    try:
        np.linalg.cholesky(matrix)
        return np.linalg.solve(matrix, vector)
    except np.linalg.LinAlgError:
        return None


@cache
def _symmetric_entries(size: int) -> Array:
    """A row for each distinct entry of a symmetric matrix: the flattened matrix with ones at its places."""
    rows, columns = np.triu_indices(size)
    entries = np.zeros((len(rows), size, size))
    entries[np.arange(len(rows)), rows, columns] = entries[np.arange(len(rows)), columns, rows] = 1
    return entries.reshape(len(rows), -1)
