"""A user's own mixed models with random effects, fitted by statsmodels and reported as R's lme4 does."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from cutis.arrays import Array

OPTIMISERS = ["bfgs", "powell"]


@dataclass(frozen=True)
class Terms:
    """A mixed model's terms in formula notation. Formulas are code: never build one from a user's file.

    Attributes:
        fixed: The fixed effects, such as `value ~ baseline + day + arm`.
        by_subject: What varies between subjects. `1 + day` adds a random slope.
        within_subject: A column, such as `side`, with a random intercept for each of its levels.
        reml: Whether to fit by restricted maximum likelihood.

    Example:
        >>> terms = cutis.Terms("value ~ day", by_subject="1 + day", within_subject="side")
    """

    fixed: str
    by_subject: str = "1"
    within_subject: str | None = None
    reml: bool = True


@dataclass(frozen=True)
class MixedFit:
    """A fit that failed has its reason in `failure`, and no numbers."""

    failure: str | None = None
    coefficients: pd.Series = field(default_factory=pd.Series)
    covariance: pd.DataFrame = field(default_factory=pd.DataFrame)  # of the coefficients
    subject_covariance: pd.DataFrame = field(default_factory=pd.DataFrame)
    within_subject_sd: float | None = None
    residual_sd: float | None = None
    log_likelihood: float | None = None

    @property
    def standard_errors(self) -> pd.Series:
        return pd.Series(np.sqrt(np.diag(self.covariance)), self.coefficients.index)


def fit_mixed(frame: pd.DataFrame, terms: Terms) -> MixedFit:
    """Fits `terms` to `frame`, which has a `subject` column and no missing values."""
    from statsmodels.regression.mixed_linear_model import MixedLM  # slow to import

    nested = {"within": f"0 + C({terms.within_subject})"} if terms.within_subject else None
    model = MixedLM.from_formula(
        terms.fixed, frame, groups="subject", re_formula=terms.by_subject, vc_formula=nested
    )
    rows, columns = model.exog.shape
    if rows <= max(columns, model.n_groups * model.k_re) or np.linalg.matrix_rank(model.exog) < columns:
        return MixedFit("the data cannot tell the model's terms apart")
    try:
        # statsmodels also warns of a variance near zero, which is a valid fit, so its flag decides.
        with warnings.catch_warnings(action="ignore"):
            fit = model.fit(reml=terms.reml, method=OPTIMISERS)
            covariance, log_likelihood = _coefficient_covariance(model, fit), float(fit.llf)
    except (np.linalg.LinAlgError, ValueError):
        return MixedFit("the model did not converge")
    sound = (
        np.isfinite(log_likelihood)
        and (np.diag(covariance) > 0).all()
        and fit.scale > 1e-10 * model.endog.var()
    )
    if not (fit.converged and sound):
        return MixedFit("the model did not converge")
    names = fit.fe_params.index
    return MixedFit(
        coefficients=fit.fe_params,
        covariance=pd.DataFrame(covariance, names, names),
        subject_covariance=fit.cov_re,
        within_subject_sd=float(np.sqrt(fit.vcomp[0])) if nested else None,
        residual_sd=float(np.sqrt(fit.scale)),
        log_likelihood=log_likelihood,
    )


def _coefficient_covariance(model: Any, fit: Any) -> Array:
    """The inverse of X'V⁻¹X, as in R. That of statsmodels differs, and fails where a variance is zero."""
    information = 0
    for place, (fixed, varying) in enumerate(zip(model.exog_li, model.exog_re_li, strict=True)):
        variance = varying @ np.asarray(fit.cov_re) @ varying.T + fit.scale * np.eye(len(fixed))
        for component, levels in zip(fit.vcomp, model.exog_vc.mats, strict=True):
            variance += component * levels[place] @ levels[place].T
        information += fixed.T @ np.linalg.solve(variance, fixed)
    return np.linalg.inv(information)
