"""Paired tests for many groups at once, and each arm's observed change from baseline.

The tests follow R's `t.test` and `wilcox.test`.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from cutis.arrays import Array
from cutis.study.protocol import ALPHA
from cutis.study.stats.changes import SERIES

LEVELS = [*SERIES, "arm", "day", "n", "mean", "sd"]
OF_CHANGE = [
    *("baseline_mean", "estimate", "change_sd", "se", "df", "ci_low", "ci_high", "t", "p", "p_wilcoxon"),
    *("percent", "percent_low", "percent_high", "share_improved", "share_lower", "share_higher"),
]
EXACT_BELOW = 50  # R's rule, with no ties and no zeros
DIGITS = 10  # relative to a group's largest value; beyond them, differences are rounding


def t_quantile(df: Array) -> Array:
    distinct, where = np.unique(df, return_inverse=True)
    return stdtrit(distinct, 1 - ALPHA / 2)[where]


def with_t_interval(frame: pd.DataFrame) -> pd.DataFrame:
    """Adds `ci_low`, `ci_high`, `t` and `p` from `estimate`, `se` and `df`. They are NaN without spread."""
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
    from scipy import stats  # slow to import, and reading a stored study does not need it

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


def summarise_arms(changes: pd.DataFrame, better: Mapping[str, str | None]) -> pd.DataFrame:
    """For each measure, region, arm and visit: the level, and the paired tests of its change."""
    keys, change = [*SERIES, "arm", "day"], changes["change"]
    flagged = changes.assign(
        fell=change < 0, rose=change > 0, least=changes[["baseline", "value"]].min(axis=1)
    )
    summary = flagged.groupby(keys, observed=True).agg(
        mean=("value", "mean"),
        sd=("value", "std"),
        baseline_mean=("baseline", "mean"),
        baseline_sd=("baseline", "std"),
        share_lower=("fell", "mean"),
        share_higher=("rose", "mean"),
        least=("least", "min"),
    )
    tests = t_tests(changes, keys, "change").rename(columns={"sd": "change_sd"})
    summary = tests.join(summary).assign(p_wilcoxon=signed_rank_p(changes, keys, "change")).reset_index()
    direction = summary["measure"].astype(object).map(better)
    improved = summary["share_lower"].where(direction == "lower", summary["share_higher"])
    summary["n"] = flagged.groupby(keys, observed=True).size().to_numpy()  # also without a baseline
    summary = summary.assign(share_improved=improved.where(direction.notna()), **_per_cent(summary))
    return summary[LEVELS].join(summary.loc[(summary["day"] > 0) & summary["estimate"].notna(), OF_CHANGE])


def _per_cent(summary: pd.DataFrame) -> dict[str, pd.Series]:
    """The ratio of the means, with Fieller's interval. The mean of people's ratios would be biased upward.

    A scale with negative values has no per cent.
    """
    after, before = summary["mean"], summary["baseline_mean"]
    before = before.where((before > 0) & (summary["least"] >= 0))
    spread = t_quantile(summary["df"].to_numpy(float)) ** 2 / summary["n"]
    covariance = (summary["sd"] ** 2 + summary["baseline_sd"] ** 2 - summary["change_sd"] ** 2) / 2
    a = before**2 - spread * summary["baseline_sd"] ** 2
    a = a.where((a > 0) & summary["se"].notna())  # otherwise the interval is unbounded
    b = after * before - spread * covariance
    root = np.sqrt((b**2 - a * (after**2 - spread * summary["sd"] ** 2)).clip(lower=0))
    return {
        "percent": 100 * summary["estimate"] / before,
        "percent_low": 100 * ((b - root) / a - 1).clip(lower=-1),
        "percent_high": 100 * ((b + root) / a - 1),
    }
