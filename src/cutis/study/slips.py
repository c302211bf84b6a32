"""Recovering a trial's planned visits from the days on which people came."""

from collections import Counter

import numpy as np
import pandas as pd

from cutis.arrays import Array

RETURNING_SHARE = 0.1  # of a visit's subjects may come twice, as for a re-shoot
NARROWEST_SPAN_DAYS = 6  # three days either way; later visits may spread over half their own day
ROUND_WITHIN_DAYS = 1.5


def group_days(seen: pd.DataFrame) -> list[Array]:
    """The fewest runs of nearby days in which hardly any subject comes twice, and of those the tightest.

    `seen` has a row for each `subject` and `day`. Each run is returned as the sorted days of its rows.
    """
    subjects = {day: list(group) for day, group in seen.groupby("day")["subject"]}
    days = sorted(subjects)
    best = [(0, 0.0, 0)]  # for the first k days: runs, sum of squares, and where the last run starts
    for end, last in enumerate(days):
        options = []
        present: set[str] = set()
        count = total = squares = 0.0
        for start in range(end, -1, -1):
            day = days[start]
            present.update(subjects[day])
            count += len(subjects[day])
            total += day * len(subjects[day])
            squares += day**2 * len(subjects[day])
            too_wide = last - day > max(NARROWEST_SPAN_DAYS, (last + day) / 4)
            if too_wide or count > len(present) * (1 + RETURNING_SHARE):
                break
            options.append((best[start][0] + 1, best[start][1] + squares - total**2 / count, start))
        best.append(min(options))
    runs, end = [], len(days)
    while end:
        run = days[best[end][2] : end]
        runs.append(np.repeat(run, [len(subjects[day]) for day in run]))
        end = best[end][2]
    return runs[::-1]


def planned_day(days: Array) -> int:
    """The day that most people kept or, failing that, a whole week or ten days near their mean."""
    (commonest, count), mean = Counter(days.tolist()).most_common(1)[0], days.mean()
    if count * 2 > len(days):
        return int(commonest)
    rounded = min((round(mean / step) * step for step in (7, 10)), key=lambda day: abs(day - mean))
    near = abs(rounded - mean) <= ROUND_WITHIN_DAYS and days.min() <= rounded <= days.max()
    return int(rounded if near else round(mean))
