"""The sliding window that drops outliers, for each subject and side."""

import numpy as np
import pandas as pd

from cutis.arrays import Array
from cutis.study.stats.changes import SITE, group_ids, group_means, on_baseline_skin


def find_outliers(values: pd.DataFrame, days: int, limit_sd: float) -> Array:
    """True where a value lies over `limit_sd` from the mean of the `days`-day window around its own day.

    At the ends of a series the window moves inward instead of shrinking. The baseline is thus judged as
    strictly as any later day, and dropping one-sided outliers does not pass for a change.
    """
    if values.empty:
        return np.zeros(0, bool)
    site, day = group_ids(values, SITE), values["day"].to_numpy(np.int64)
    # Standardised, so that the running sums keep their precision whatever the unit.
    level = on_baseline_skin(values)
    level = level - group_means(level, site)
    level /= np.sqrt(group_means(level**2, site)).clip(np.finfo(float).tiny)

    day = day - day.min()
    first, last = (pd.Series(day).groupby(site).transform(end).to_numpy() for end in ("min", "max"))
    start = np.maximum(np.minimum(day - (days - 1) // 2, last - days + 1), first)
    offset = site * (day.max() + days + 1)
    order = np.argsort(offset + day, kind="stable")
    low, high = (np.searchsorted((offset + day)[order], offset + start + span) for span in (0, days))
    sums, squares = (np.append(0, np.cumsum(level[order] ** power)) for power in (1, 2))
    count = high - low
    mean = (sums[high] - sums[low]) / count
    variance = (squares[high] - squares[low] - count * mean**2).clip(0) / np.maximum(count - 1, 1)
    return np.abs(level - mean) > limit_sd * np.sqrt(variance) + 1e-6
