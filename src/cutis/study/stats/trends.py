"""Exploration of cleaned data, as in the pore-simulation paper: daily means, trends and time windows."""

import numpy as np
import pandas as pd

from cutis.study.stats.changes import SERIES, SUBJECT, group_ids, group_means, subject_changes
from cutis.study.stats.paired import t_tests

ARM = [*SERIES, "arm"]


def follow_days(paired: pd.DataFrame) -> pd.DataFrame:
    """Each subject's change on each day. `normalised` is that change as a percentage of the subject's level.

    The level is their mean over all days. The baseline alone is noisy, and dividing by it would make
    unchanged counts seem to rise.
    """
    days = paired.assign(day=paired["day"].mask(paired["visit"] == 0, 0))
    days = subject_changes(days[(days["day"] > 0) | (days["visit"] == 0)], "day")
    level = group_means(days["value"].abs().to_numpy(), group_ids(days, SUBJECT))
    return days.assign(normalised=100 * days["change"] / np.where(level > 0, level, 1))


def daily_means(days: pd.DataFrame) -> pd.DataFrame:
    keys = [*ARM, "day"]
    tests = t_tests(days, keys, "change")[["n", "estimate", "ci_low", "ci_high"]]
    return tests.join(days.groupby(keys, observed=True)[["value", "normalised"]].mean()).reset_index()


def fit_trends(days: pd.DataFrame, daily: pd.DataFrame) -> pd.DataFrame:
    """The mean of the subjects' own slopes, in normalised per cent a day, and `r2` of the daily means."""
    slopes = _lines(days, SUBJECT).dropna(subset="slope").reset_index()
    trends = t_tests(slopes, ARM, "slope")[["n", "estimate", "ci_low", "ci_high", "t", "p"]]
    r2 = _lines(daily, ARM)["r2"].where(daily.groupby(ARM, observed=True).size() > 2)  # two points always fit
    return trends.join(r2).reset_index()


def rank_trends(trends: pd.DataFrame) -> pd.DataFrame:
    """Sorts by the t statistic across subjects or, with a single subject, by the fit of the line."""
    keyed = trends.assign(strength=trends["t"].abs())
    ranked = keyed.sort_values(["strength", "r2"], ascending=False, kind="stable", ignore_index=True)
    return ranked.drop(columns="strength").assign(rank=ranked.index + 1)


def window_changes(paired: pd.DataFrame, windows: tuple[int, ...]) -> pd.DataFrame:
    """Each subject's change in each time window, which is named by its last day."""
    day = paired["visit"].where(paired["at_visit"], paired["day"])  # a late visit keeps its planned window
    inside = day.between(1, windows[-1])
    window = np.array(windows)[np.searchsorted(windows, day[inside])]
    return subject_changes(paired[inside].assign(window=window), "window")


def _lines(frame: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    group = group_ids(frame, keys)
    x, y = (frame[name] - group_means(frame[name].to_numpy(float), group) for name in ("day", "normalised"))
    sums = frame[keys].assign(xx=x * x, xy=x * y, yy=y * y).groupby(keys, observed=True).sum()
    return pd.DataFrame({"slope": sums["xy"] / sums["xx"], "r2": sums["xy"] ** 2 / (sums["xx"] * sums["yy"])})
