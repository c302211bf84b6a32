"""Each arm's change from baseline."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cutis.study.stats.changes import SERIES
from cutis.study.stats.tests import signed_rank_p, t_quantile, t_tests

KEYS = [*SERIES, "arm", "day"]


def summarise_arms(changes: pd.DataFrame, better: Mapping[str, str | None]) -> pd.DataFrame:
    """For each measure, region, arm and visit: the level, and the paired tests of its change."""
    change = changes["change"]
    flagged = changes.assign(
        fell=change < 0, rose=change > 0, least=changes[["baseline", "value"]].min(axis=1)
    )
    summary = flagged.groupby(KEYS, observed=True).agg(
        mean=("value", "mean"),
        sd=("value", "std"),
        baseline_mean=("baseline", "mean"),
        baseline_sd=("baseline", "std"),
        share_lower=("fell", "mean"),
        share_higher=("rose", "mean"),
        least=("least", "min"),
    )
    tests = t_tests(changes, KEYS, "change").rename(columns={"sd": "change_sd"})
    summary = tests.join(summary).assign(p_wilcoxon=signed_rank_p(changes, KEYS, "change")).reset_index()
    direction = summary["measure"].astype(object).map(better)
    improved = summary["share_lower"].where(direction == "lower", summary["share_higher"])
    summary = summary.assign(share_improved=improved.where(direction.notna()), **_per_cent(summary))
    levels = [*KEYS, "n", "mean", "sd"]
    of_change = [
        *("baseline_mean", "estimate", "change_sd", "se", "df", "ci_low", "ci_high", "t", "p", "p_wilcoxon"),
        *("percent", "percent_low", "percent_high", "share_improved", "share_lower", "share_higher"),
    ]
    return summary[levels].join(summary.loc[summary["day"] > 0, of_change])


def _per_cent(summary: pd.DataFrame) -> dict[str, pd.Series]:
    """The ratio of the means, with Fieller's interval. The mean of people's ratios would be biased upward.

    A scale with negative values has no per cent.
    """
    after, before = summary["mean"], summary["baseline_mean"]
    before = before.where((before > 0) & (summary["least"] >= 0))
    spread = t_quantile(summary["df"].to_numpy(float)) ** 2 / summary["n"]
    covariance = (summary["sd"] ** 2 + summary["baseline_sd"] ** 2 - summary["change_sd"] ** 2) / 2
    a = before**2 - spread * summary["baseline_sd"] ** 2
    a = a.where((a > 0) & summary["se"].notna())  # or else the interval has no ends
    b = after * before - spread * covariance
    root = np.sqrt((b**2 - a * (after**2 - spread * summary["sd"] ** 2)).clip(lower=0))
    return {
        "percent": 100 * summary["estimate"] / before,
        "percent_low": 100 * ((b - root) / a - 1).clip(lower=-1),
        "percent_high": 100 * ((b + root) / a - 1),
    }
