"""Differences between arms at each visit."""

import numpy as np
import pandas as pd

from cutis.study.design import Design, contrast_name
from cutis.study.stats.changes import SERIES, zero_roundoff
from cutis.study.stats.tests import signed_rank_p, t_tests, with_t_interval

KEYS = [*SERIES, "day"]
RANK_TOLERANCE = 1e-10


def side_differences(changes: pd.DataFrame, arm: str, other: str) -> pd.DataFrame:
    """Each subject's `change` under `arm` less their change under `other`."""
    one, two = (changes[changes["arm"] == name] for name in (arm, other))
    both = one.merge(two[[*KEYS, "subject", "change"]], on=[*KEYS, "subject"], suffixes=("", "_other"))
    return both.assign(change=zero_roundoff(both["change"] - both["change_other"], both["baseline"]))


def covariate_columns(covariates: pd.DataFrame) -> pd.DataFrame:
    """Standardised numbers and indicators, a row for each subject."""
    if covariates.empty:
        return covariates
    columns = pd.get_dummies(covariates, drop_first=True, dtype=float)
    columns = columns.loc[:, columns.nunique() > 1]
    return (columns - columns.mean()) / columns.std()


def compare_arms(changes: pd.DataFrame, design: Design, covariates: pd.DataFrame) -> list[pd.DataFrame]:
    """A table for each pair of arms, with a row for each measure, region and visit after the baseline."""
    changes = changes[changes["day"] > 0]
    if design.kind == "parallel-group":
        return _adjusted(changes, design, covariates) if len(changes) else []
    tables = []
    for pair in design.pairs:
        differences = side_differences(changes, *pair)
        tests = t_tests(differences, KEYS, "change")
        wilcoxon = signed_rank_p(differences, KEYS, "change")
        tables.append(tests.assign(contrast=contrast_name(*pair), p_wilcoxon=wilcoxon).reset_index())
    return tables


def _adjusted(changes: pd.DataFrame, design: Design, covariates: pd.DataFrame) -> list[pd.DataFrame]:
    """R's `lm(value ~ arm + baseline + covariates)` for every measure, region and visit at once."""
    groups = changes.groupby(KEYS, observed=True)
    group, sizes = groups.ngroup().to_numpy(), groups.size()
    spread = groups["baseline"].transform("std")
    baseline = (changes["baseline"] - groups["baseline"].transform("mean")) / spread
    columns = [
        *((changes["arm"] == arm).to_numpy(float) for arm in design.arms),
        baseline.where(spread > RANK_TOLERANCE * changes["baseline"].abs(), 0).to_numpy(),
        *covariate_columns(covariates).reindex(changes["subject"].astype(object)).to_numpy(float).T,
    ]
    # With the baseline among the terms, the change gives the same contrasts as the value.
    outcome = changes["change"].to_numpy()
    gram = np.moveaxis(np.array([[np.bincount(group, a * b) for a in columns] for b in columns]), -1, 0)
    inverse = np.linalg.pinv(gram, RANK_TOLERANCE, hermitian=True)
    moments = np.array([np.bincount(group, column * outcome) for column in columns]).T
    fitted = np.einsum("gij,gj->gi", inverse, moments)
    residuals = outcome - sum(column * fitted[group, place] for place, column in enumerate(columns))
    projection = inverse @ gram
    df = sizes.to_numpy() - np.trace(projection, axis1=1, axis2=2).round()
    sd = np.sqrt(np.bincount(group, residuals**2) / np.maximum(df, 1))
    size = pd.Series(np.sqrt(np.bincount(group, outcome**2)), sizes.index)
    sd[sd <= RANK_TOLERANCE * size] = np.nan  # a perfect fit

    tables = []
    for pair in design.pairs:
        one, two = (design.arms.index(arm) for arm in pair)
        weights = np.zeros(len(columns))
        weights[[one, two]] = 1, -1
        table = pd.DataFrame(
            {
                "contrast": contrast_name(*pair),
                "n": (gram[:, one, one] + gram[:, two, two]).round().astype(int),
                "estimate": zero_roundoff(pd.Series(fitted @ weights, sizes.index), size),
                "sd": sd,
                "se": sd * np.sqrt((inverse @ weights @ weights).clip(0)),
                "df": df,
            },
            sizes.index,
        )
        # Not so where an arm is absent, or a covariate tells the arms apart.
        estimable = np.abs(projection @ weights - weights).max(axis=1) < 1e-6
        table["estimate"] = table["estimate"].where(estimable)
        present = (gram[:, one, one] > 0) & (gram[:, two, two] > 0)
        tables.append(with_t_interval(table[present]).reset_index())
    return tables
