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


def zero_roundoff(difference: pd.Series, level: pd.Series) -> pd.Series:
    """Arithmetic on equal numbers near `level` leaves rounding dust, which is no rise or fall."""
    return difference.mask(difference.abs() < 1e-12 * level.abs(), 0)


def on_baseline_skin(values: pd.DataFrame) -> Array:
    """Each value as it would read on all of the baseline's skin, had the unseen part stayed as it was."""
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
    """True for the values that stand for a visit: each subject's nearest day, not an average over weeks."""
    days_off = paired["days_off"].where(paired["baseline"].notna() & paired["visit"].notna())
    return days_off == days_off.groupby(group_ids(paired, [*SITE, "visit"])).transform("min")


def subject_changes(paired: pd.DataFrame, period: str) -> pd.DataFrame:
    """`baseline`, `value` and `change` for each subject, arm and `period`.

    Repeats are averaged first, then times of day, then sides, so that a missing photo shifts no weight.
    """
    means = paired[paired["baseline"].notna()]
    for finer in (["side", "time_of_day"], ["side"], []):
        if not finer or means[finer[-1]].nunique() > 1:
            keys = [*SUBJECT, period, *(key for key in finer if key in means)]
            means = means.groupby(keys, observed=True)[["baseline", "value"]].mean().reset_index()
    change = zero_roundoff(means["value"] - means["baseline"], means["baseline"])
    return means.assign(change=change).astype({period: int})


def visit_changes(paired: pd.DataFrame) -> pd.DataFrame:
    """`subject_changes` at the planned visits, whose day is in `day`."""
    return subject_changes(paired[at_visits(paired)], "visit").rename(columns={"visit": "day"})
