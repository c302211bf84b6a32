"""Age groups, and whether neighbouring ones differ."""

import numpy as np
import pandas as pd
from scipy import stats

from cutis.errors import UsageError

ALPHA = 0.05
FEWEST_IN_GROUP = 5
FEWEST_GROUPS = 3  # Any two means lie on a line.


def age_groups(ages: pd.Series, width_years: float) -> pd.Series:
    """Each person's group, named by its mean age. A group that is too small joins the nearest one."""
    groups = ages.groupby(np.floor(ages / width_years + 0.5)).transform("mean")
    while len(sizes := groups.value_counts().sort_index()) > 1 and sizes.min() < FEWEST_IN_GROUP:
        smallest = sizes.idxmin()
        nearest = min(sizes.index.drop(smallest), key=lambda age: abs(age - smallest))
        groups = ages.groupby(groups.mask(groups == smallest, nearest)).transform("mean")
    if len(sizes) < FEWEST_GROUPS:
        raise UsageError(
            f"ages {ages.min():g} to {ages.max():g} do not fill {FEWEST_GROUPS} groups of {FEWEST_IN_GROUP} "
            f"people, {width_years:g} years apart: add other ages, or lower --group-years"
        )
    return groups.rename("group")


def compare_groups(index: pd.Series, groups: pd.Series) -> tuple[dict[str, float], pd.DataFrame]:
    """One-way ANOVA, and Tukey-Kramer between each group and the next, allowing for all pairs."""
    by_group = index.groupby(groups)
    means, sizes = by_group.mean(), by_group.size().to_numpy()
    count, df = len(means), len(index) - len(means)
    anova = stats.f_oneway(*(members for _, members in by_group))
    within = ((index - by_group.transform("mean")) ** 2).sum() / df
    # SciPy's `tukey_hsd` integrates for every pair, which takes seconds with many groups.
    error = np.sqrt(within / 2 * (1 / sizes[:-1] + 1 / sizes[1:]))
    difference, margin = np.diff(means), stats.studentized_range.isf(ALPHA, count, df) * error
    with np.errstate(divide="ignore", invalid="ignore"):  # Made-up data can have no spread in a group.
        q = np.nan_to_num(np.abs(difference) / error, posinf=np.inf)
    neighbours = {
        "younger": means.index[:-1],
        "older": means.index[1:],
        "difference": difference,
        "ci_low": difference - margin,
        "ci_high": difference + margin,
        "p": stats.studentized_range.sf(q, count, df),
    }
    overall = {"f": float(anova.statistic), "df_groups": count - 1, "df_people": df, "p": float(anova.pvalue)}
    return overall, pd.DataFrame(neighbours)
