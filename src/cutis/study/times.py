"""Times of day, so that a morning is compared with a morning."""

import re

import numpy as np
import pandas as pd

from cutis.arrays import Array
from cutis.study.log import Log
from cutis.tables import Table, keyword

ONE_SITTING_HOURS = 1.5  # baseline photos closer together than this are one time of day
ALIKE_WITHIN_HOURS = 3.0
PARTS_OF_DAY = (("night", 4), ("morning", 12), ("afternoon", 17), ("evening", 24))
SYNONYMS = {"am": "morning", "a.m": "morning", "p.m": "pm"}


def match_times(table: Table, entries: pd.DataFrame, flags: Log) -> pd.Series:
    """A name for each entry's time of day. Clock times take the name of the baseline sitting near them."""
    typed = table.each("time_of_day", lambda text: SYNONYMS.get(keyword(text), keyword(text)))
    typed = entries["row"].map(typed.mask(table.empty("time_of_day"), ""))
    stated = typed.map({text: _hours(text) for text in typed.unique()}).astype(float)
    hours = stated.fillna(entries["clock"].where(typed == ""))
    names = typed.astype(object)
    for _, own in entries.assign(hours=hours)[hours.notna()].groupby("subject"):
        baseline = np.sort(own["hours"][own["visit"] == 0].unique())
        if not len(baseline):
            continue
        starts = baseline[np.diff(baseline, prepend=-np.inf) > ONE_SITTING_HOURS]
        apart = np.abs((own["hours"].to_numpy()[:, None] - baseline + 12) % 24 - 12)
        sitting = _sitting_names(starts)[np.searchsorted(starts, baseline[apart.argmin(axis=1)], "right") - 1]
        far = pd.Series(apart.min(axis=1) > ALIKE_WITHIN_HOURS, own.index)
        # An hour that merely came with the date is no reason to lose a whole visit.
        spared = far.groupby(own["day"]).transform("all") & stated[own.index].isna()
        flags.add(
            own.index[spared],
            "time_of_day",
            f"over {ALIKE_WITHIN_HOURS:g} hours from the baseline's time of day",
        )
        names[own.index] = np.where(far & ~spared, "another time", sitting)
    # A date without an hour goes with the subject's baseline, if that was one sitting.
    sittings = names.where(entries["visit"] == 0).groupby(entries["subject"])
    unstated = (typed == "") & (sittings.transform("nunique") == 1)
    return names.mask(
        unstated & ((names == "") | (sittings.transform("first") == "")), sittings.transform("first")
    )


def _sitting_names(starts: Array) -> Array:
    parts = [next(name for name, end in PARTS_OF_DAY if hour < end) for hour in starts]
    earlier = [parts[:place].count(part) for place, part in enumerate(parts)]
    return np.array(
        [f"{part} {count + 1}" if count else part for part, count in zip(parts, earlier, strict=True)]
    )


def _hours(text: str) -> float:
    parts = re.fullmatch(r"(\d{1,2})(?:[:.h](\d\d)(?::[\d.]+)?)? ?(?:([ap])\.?m)?", text)
    if not parts or not (parts[2] or parts[3]):
        return np.nan
    hour = int(parts[1]) % 12 + 12 * (parts[3] == "p") if parts[3] else int(parts[1])
    return (hour + int(parts[2] or 0) / 60) % 24
