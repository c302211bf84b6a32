"""From single values to one change from baseline for each subject, which is the unit of every test."""

import numpy as np
import pandas as pd

from cutis.arrays import Array

SERIES = ["measure", "region"]
SUBJECT = [*SERIES, "arm", "subject"]
SITE = [*SUBJECT, "side"]


def group_ids(frame: pd.DataFrame, keys: list[str]) -> Array:
    return frame.groupby(keys, observed=True, sort=False, dropna=False).ngroup().to_numpy()


def group_means(values: Array, groups: Array) -> Array:
    """For each element, the mean of its group's values that are not NaN."""
    return pd.Series(values).groupby(groups).transform("mean").to_numpy()


def where(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    """The rows in which each named column has the given value."""
    return table[np.logical_and.reduce([table[name] == value for name, value in values.items()])]


def zero_roundoff(difference: pd.Series, level: pd.Series) -> pd.Series:
    """Sets a difference to zero where it is only the rounding error of numbers the size of `level`."""
    return difference.mask(difference.abs() < 1e-12 * level.abs(), 0)


def on_baseline_skin(values: pd.DataFrame) -> Array:
    """Each value extended to all the skin in its baseline photo, assuming that unseen skin did not change."""
    return (values["value"] - values["baseline_shift"]).to_numpy()


def with_baselines(values: pd.DataFrame) -> pd.DataFrame:
    """Adds `baseline`: that of the same subject, side and time of day, on the same skin. NaN without one."""
    at_baseline = (values["visit"] == 0).to_numpy()
    whole = on_baseline_skin(values)
    baseline = group_means(np.where(at_baseline, whole, np.nan), group_ids(values, [*SITE, "time_of_day"]))
    return values.assign(
        value=np.where(at_baseline, whole, values["value"]),
        baseline=baseline + np.where(at_baseline, 0, values["baseline_shift"]),
    )


def at_visits(paired: pd.DataFrame) -> pd.Series:
    """True for the values that count for a visit: those from the subject's nearest day to the planned one."""
    days_off = paired["days_off"].where(paired["baseline"].notna() & paired["visit"].notna())
    return days_off == days_off.groupby(group_ids(paired, [*SITE, "visit"])).transform("min")


def subject_changes(paired: pd.DataFrame, time: str) -> pd.DataFrame:
    """`baseline`, `value` and `change` for each subject, arm and level of the column `time`.

    Repeats are averaged first, then times of day, then sides, so that a missing photo shifts no weight.
    """
    means = paired[paired["baseline"].notna()]
    for finer in (["side", "time_of_day"], ["side"], []):
        if not finer or means[finer[-1]].nunique() > 1:
            keys = [*SUBJECT, time, *(key for key in finer if key in means)]
            means = means.groupby(keys, observed=True)[["baseline", "value"]].mean().reset_index()
    change = zero_roundoff(means["value"] - means["baseline"], means["baseline"])
    return means.assign(change=change, **{time: whole_days(means[time])})


def visit_changes(paired: pd.DataFrame) -> pd.DataFrame:
    """`subject_changes` at the planned visits, whose time in days is in `day`."""
    return subject_changes(paired[at_visits(paired)], "visit").rename(columns={"visit": "day"})


def whole_days(days: pd.Series) -> pd.Series:
    """Integers, unless some of the times lie within a day."""
    return days.astype(int) if (days % 1 == 0).all() else days


def find_outliers(values: pd.DataFrame, days: int, limit_sd: float) -> Array:
    """True where a value lies over `limit_sd` from the mean of the `days`-day window around its own day.

    At the ends of a series the window moves inward instead of shrinking. The baseline is thus judged as
    strictly as any later day, so dropping high outliers does not look like a fall.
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
