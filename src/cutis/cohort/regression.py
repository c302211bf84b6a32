"""The multiple regression that the paper compares its index with."""

import warnings
from dataclasses import dataclass

import pandas as pd
from statsmodels.regression.linear_model import OLS

from cutis.cohort.groups import ALPHA

INTERCEPT = "intercept"


@dataclass(frozen=True)
class Regression:
    coefficients: pd.DataFrame  # `estimate`, `se` and `p`, for the intercept and each parameter kept
    r_squared: float

    def ages(self, inputs: pd.DataFrame) -> pd.Series:
        return inputs.assign(**{INTERCEPT: 1.0})[self.coefficients.index] @ self.coefficients["estimate"]


def regress(inputs: pd.DataFrame, ages: pd.Series) -> Regression:
    """Age on the parameters as measured. The weakest leaves, until all that remain are significant."""
    terms = inputs.assign(**{INTERCEPT: 1.0})
    while True:
        with warnings.catch_warnings(action="ignore"):  # A repeated column leaves a p of NaN, and goes.
            fit = OLS(ages, terms).fit()
            table = pd.DataFrame({"estimate": fit.params, "se": fit.bse, "p": fit.pvalues})
        p = table["p"].drop(INTERCEPT).fillna(1.0)
        if not (p > ALPHA).any():
            return Regression(table, max(float(fit.rsquared), 0.0))
        terms = terms.drop(columns=p.idxmax())
