"""One-sample tests for many groups at once. They follow R's `t.test` and `wilcox.test`."""

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from cutis.arrays import Array
from cutis.study.protocol import ALPHA

EXACT_BELOW = 50  # R's rule, with no ties and no zeros
DIGITS = 10  # relative to a group's largest value; beyond them, differences are rounding


def t_quantile(df: Array) -> Array:
    distinct, where = np.unique(df, return_inverse=True)
    return stdtrit(distinct, 1 - ALPHA / 2)[where]


def with_t_interval(frame: pd.DataFrame) -> pd.DataFrame:
    """Adds `ci_low`, `ci_high`, `t` and `p` from `estimate`, `se` and `df`. No spread, no inference."""
    estimate, df = frame["estimate"], frame["df"].to_numpy(float)
    se = frame["se"].where((frame["se"] > 10.0**-DIGITS * estimate.abs()) & (df > 0))
    margin, t = t_quantile(df) * se, estimate / se
    return frame.assign(
        se=se, ci_low=estimate - margin, ci_high=estimate + margin, t=t, p=2 * stdtr(df, -t.abs())
    )


def t_tests(frame: pd.DataFrame, keys: list[str], column: str) -> pd.DataFrame:
    """Whether the mean of `column` is zero, for each group, indexed by `keys`."""
    tests = frame.groupby(keys, observed=True)[column].agg(n="count", estimate="mean", sd="std")
    return with_t_interval(tests.assign(se=tests["sd"] / np.sqrt(tests["n"]), df=tests["n"] - 1))


def signed_rank_p(frame: pd.DataFrame, keys: list[str], column: str) -> Array:
    """Wilcoxon's two-sided p for each group, in the order of `t_tests`."""
    from scipy import stats  # slow, and a study that is only read back runs no test

    groups = frame.groupby(keys, observed=True)
    group, sizes = groups.ngroup().to_numpy(), groups.size().to_numpy()
    largest = frame[column].abs().groupby(group).transform("max")
    rounded = (frame[column] / largest).fillna(0).round(DIGITS).to_numpy()
    group, rounded = group[rounded != 0], rounded[rounded != 0]
    rounded = rounded[np.lexsort((np.abs(rounded), group))]
    counts = np.bincount(group, minlength=len(sizes))
    starts = np.cumsum(counts) - counts
    p = np.full(len(sizes), np.nan)
    # SciPy is quick on a full matrix, so groups of equal size go together.
    for count in np.unique(counts[(counts > 0) & (sizes > 1)]):
        chosen = np.flatnonzero((counts == count) & (sizes > 1))
        matrix = rounded[starts[chosen, None] + np.arange(count)]
        exact = (count < EXACT_BELOW) & (sizes[chosen] == count) & np.diff(np.abs(matrix)).all(axis=1)
        for method, rows in (("exact", exact), ("approx", ~exact)):
            if rows.any():
                p[chosen[rows]] = stats.wilcoxon(matrix[rows], axis=1, method=method, correction=True).pvalue
    return p
