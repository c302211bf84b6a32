"""Times of day, so that a morning is compared with a morning."""

import re

import numpy as np
import pandas as pd

from cutis.arrays import Array
from cutis.study.log import Log
from cutis.tables import Table, keyword

REPEAT_MINUTES = 20  # Readings further apart than this may be before and after an application.
SITTING_MINUTES = 90  # Baseline readings closer together than this belong to one time of day.
ALIKE_WITHIN_HOURS = 3.0
PARTS_OF_DAY = (("night", 4), ("morning", 12), ("afternoon", 17), ("evening", 24))
SYNONYMS = {"am": "morning", "a.m": "morning", "p.m": "pm"}


def read_clock(table: Table, rows: pd.DataFrame) -> pd.DataFrame:
    """Adds `time_of_day` as it was typed.

    A clock time in that column replaces the hour that came with the date.
    """
    typed = table.each("time_of_day", lambda text: SYNONYMS.get(keyword(text), keyword(text)))
    typed = typed.mask(table.empty("time_of_day"), "")
    hours = typed.map({text: _hours(text) for text in typed.unique()}).astype(float)
    return rows.assign(time_of_day=typed, clock=hours.fillna(rows["clock"].where(typed == "")))


def match_times(table: Table, entries: pd.DataFrame, sitting_minutes: float | None, flags: Log) -> pd.Series:
    """A name for each entry's time of day. A clock time takes the name of the nearest sitting at baseline."""
    typed, at_baseline = entries["time_of_day"], entries["visit"] == 0
    if (typed == "").all() and entries["clock"].isna().all():
        return typed
    # A reading after application goes with the one that was taken before it.
    hours = (entries["clock"] - entries["minutes"] / 60) % 24
    if sitting_minutes is None:
        _refuse_spread_repeats(table, entries[at_baseline & hours.notna()])
    names = typed.astype(object).copy()
    for _, own in entries.assign(hours=hours)[hours.notna()].groupby("course"):
        baseline = np.sort(own["hours"][own["visit"] == 0].unique())
        if not len(baseline):
            continue
        starts = baseline[np.diff(baseline, prepend=-np.inf) * 60 > (sitting_minutes or SITTING_MINUTES)]
        apart = np.abs((own["hours"].to_numpy()[:, None] - baseline + 12) % 24 - 12)
        sitting = _sitting_names(starts)[np.searchsorted(starts, baseline[apart.argmin(axis=1)], "right") - 1]
        far = pd.Series(apart.min(axis=1) > ALIKE_WITHIN_HOURS, own.index)
        # An hour that merely came with the date is no reason to lose a whole visit.
        kept = far.groupby(own["day"]).transform("all") & (own["time_of_day"] == "")
        flags.add(
            own.index[kept],
            "time_of_day",
            f"over {ALIKE_WITHIN_HOURS:g} hours from the baseline's time of day",
        )
        names[own.index] = np.where(far & ~kept, "another time", sitting)
    # A row without a time goes with the subject's baseline, if that was one sitting.
    sittings = names.where(at_baseline).groupby(entries["course"])
    first = sittings.transform("first")
    return names.mask(
        (typed == "") & (sittings.transform("nunique") == 1) & ((names == "") | (first == "")), first
    )


def _refuse_spread_repeats(table: Table, baseline: pd.DataFrame) -> None:
    """Most subjects having a second baseline reading within the hour suggests a reading after application."""
    keys = ["course", "arm", "side", "region", "measure", "view", "day"]
    ordered = baseline.sort_values("clock")
    gaps = ordered.groupby(keys)["clock"].diff() * 60
    late = ordered[(gaps > REPEAT_MINUTES) & (gaps <= SITTING_MINUTES)]
    if late["course"].nunique() * 2 > baseline["course"].nunique():
        table.complain(
            late["cell"],
            f"these baseline readings come about {gaps[late.index].median():.0f} minutes after another. If "
            "they follow an application, say so in a column timepoint (Baseline, 1 h); if they are "
            f"repeats, give --sitting-minutes {SITTING_MINUTES}",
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
