"""The paper's way from group means to weights, and forward selection among the parameters."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy import stats

from cutis.arrays import Array
from cutis.cohort.groups import ALPHA

Criterion = Literal["people", "groups"]
STEP_ALPHA = 0.01  # With up to ten candidates, 5% would often let one in by chance.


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
    """Adds the columns of `parts` to their sum one by one, each time the one that leaves the least RSS.

    By `groups`, as in the paper, the RSS is of the groups' ages and the steps up to its minimum are kept.
    By `people` it is of their own ages, and a step is kept if it lowers the RSS by more than chance would.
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
