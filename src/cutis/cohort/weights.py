"""The paper's statistics: age groups and their differences, weights from group means, forward selection."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy import stats

from cutis.arrays import Array
from cutis.errors import UsageError

ALPHA = 0.05
FEWEST_IN_GROUP = 5
FEWEST_GROUPS = 3  # Any two means lie on a line.
Criterion = Literal["people", "groups"]
STEP_ALPHA = 0.01  # With up to ten candidates, 5% would often let one in by chance.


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


@dataclass(frozen=True)
class Step:
    measure: str
    rss: float  # With this parameter and all before it
    kept: bool


def critical_r(count: int, alpha: float = ALPHA) -> float:
    """The least correlation among `count` points that is significant, two-sided."""
    t = stats.t.isf(alpha / 2, count - 2)
    return float(t / math.sqrt(t**2 + count - 2))


def weigh(means: pd.DataFrame) -> pd.DataFrame:
    """The paper's figure 2, for each column of `means`, whose index is the groups' ages.

    The paper gives no formula for %MaxImp. Here it is the range of the group means over their mean.
    """
    ages = means.index.to_numpy(float)
    r = means.apply(lambda column: _correlation(column.to_numpy(), ages))
    table = pd.DataFrame({"r": r, "linear": r.abs() > critical_r(len(ages)), "sig_co": r**4})
    table["max_impact_percent"] = 100 * (means.max() - means.min()) / means.mean()
    table["impact"] = (table["sig_co"] * table["max_impact_percent"]).where(table["linear"], 0.0)
    table["weight"] = table["impact"] / (table["impact"].sum() or 1)
    return table.assign(sign=np.where(r > 0, -1, 1))


def residuals(x: Array, y: Array) -> Array:
    """Of the least-squares line of `y` on `x`."""
    intercept, slope = line(x, y)
    return y - intercept - slope * x


def line(x: Array, y: Array) -> tuple[float, float]:
    """Intercept and slope; level where `x` does not vary."""
    centred = x - x.mean()
    slope = float(centred @ y / (centred @ centred)) if np.ptp(x) > 0 else 0.0
    return float(y.mean() - slope * x.mean()), slope


def select_forward(parts: pd.DataFrame, ages: pd.Series, groups: pd.Series, by: Criterion) -> list[Step]:
    """Adds the columns of `parts` to a running sum, each time the one that leaves the lowest RSS.

    By `groups`, as in the paper, the residual sum of squares (RSS) is of the groups' ages, and the steps up
    to its minimum are kept. By `people`, it is of their own ages, and a step is kept if it is significant.
    """
    if by == "groups":
        parts, ages = parts.groupby(groups).mean(), ages.groupby(groups).mean()
    years, index = ages.to_numpy(), np.zeros(len(ages))
    waiting = {str(name): column.to_numpy() for name, column in parts.items()}
    path: list[tuple[str, float]] = []
    kept = 0
    while waiting:
        rss = {name: float(np.sum(residuals(index + part, years) ** 2)) for name, part in waiting.items()}
        helping = []
        if by == "people" and kept == len(path):
            helping = [
                name
                for name, part in waiting.items()
                if (not path or rss[name] < path[-1][1]) and _adds_to(index, part, years)
            ]
        best = min(helping or waiting, key=rss.__getitem__)
        kept += bool(helping)
        index = index + waiting.pop(best)
        path.append((best, rss[best]))
    if by == "groups" and path:
        kept = 1 + int(np.argmin([rss for _, rss in path]))
    return [Step(name, rss, place < kept) for place, (name, rss) in enumerate(path)]


def _adds_to(index: Array, part: Array, ages: Array) -> bool:
    """Whether `part` falls with age among people of equal index."""
    partial = _correlation(residuals(index, part), residuals(index, ages))
    return partial < -critical_r(len(ages) - 1, STEP_ALPHA)


def _correlation(x: Array, y: Array) -> float:
    return float(np.corrcoef(x, y)[0, 1]) if np.ptp(x) > 0 and np.ptp(y) > 0 else 0.0
