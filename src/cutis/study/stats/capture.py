"""Withholds each estimate that a difference in capture could explain.

A difference that varies from photo to photo only widens the interval. One that a visit's photos share moves
the estimate, and no test can tell it from an effect. So an arm's own change is withheld if its photos share
one, and a contrast if the two arms do not share the same.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from cutis.measures.measure import Measure
from cutis.study.design import Design, contrast_name
from cutis.study.stats.changes import SERIES
from cutis.visits.mismatch import MISMATCHES, Mismatch

FEWEST_FOR_SPREAD = 3
CHANCE_SE = 2.0
# The columns of a study's tables that state a change, or how sure it is.
STATED = [
    *("estimate", "se", "t", "p", "p_wilcoxon", "ci_low", "ci_high", "tipping_point"),
    *("percent", "percent_low", "percent_high", "share_improved", "share_lower", "share_higher"),
]
KEYS = [*SERIES, "contrast", "day"]
Mean = tuple[float, float, int]  # With its standard error, and the number of subjects


def shared_mismatches(
    amounts: pd.DataFrame, entries: pd.DataFrame, design: Design, last_day: float
) -> pd.DataFrame:
    """The `contrast`, `day`, `name` and `amount` of each mismatch that is more than chance, and too large.

    `view` names the view that has it, or is empty if it is the mean of all the photos.
    """
    rows = amounts.join(entries[["arm", "subject", "side", "view", "day", "visit"]])
    # A half face has one side view, whose counterpart in the other arm is the other half's.
    rows["view"] = rows["view"].mask(rows["view"] == rows["side"].astype(object), "side")
    if design.kind == "on-off":  # The whole series is one comparison, whose units are its days.
        rows = rows.assign(subject=list(zip(rows["subject"], rows["day"], strict=True)), visit=last_day)
    found = [
        (contrast, day, name, test[0], view)
        for day, visit in rows[rows["visit"] > 0].groupby("visit")
        for name in amounts
        for view, photos in _by_view(visit.dropna(subset=name), name)
        for contrast, test in _tests(photos, name, design)
        if _is_systematic(test, MISMATCHES[name])
    ]
    return pd.DataFrame(found, columns=["contrast", "day", "name", "amount", "view"])


def _by_view(photos: pd.DataFrame, name: str) -> Iterator[tuple[str, pd.DataFrame]]:
    """All the photos, and then the same with the amounts of one view alone.

    Each piece of skin is measured in one view, so the other views do not make up for that view's mismatch.
    """
    yield "", photos
    views = sorted(photos["view"].unique())
    for view in views if len(views) > 1 else ():
        yield view, photos.assign(**{name: photos[name].where(photos["view"] == view)})


def _tests(photos: pd.DataFrame, name: str, design: Design) -> Iterator[tuple[str, Mean]]:
    """The mismatch that each arm's change, and each contrast, is exposed to."""
    mismatch, arms = MISMATCHES[name], _arm_means(photos, photos[name])
    if design.has_baseline:
        yield from arms.items()
    pairs = [] if mismatch.on_skin else [pair for pair in design.pairs if set(pair) <= arms.keys()]
    for one, other in pairs:
        yield contrast_name(one, other), _difference(arms[one], arms[other])
    if mismatch.sided and design.kind == "split-face":
        # Both halves share the photo, but it favours one of them. That cancels only if the arms swap sides.
        sides = photos["side"].astype(object).map({"left": 0.5, "right": -0.5}).fillna(0)
        halves = _arm_means(photos, photos[name] * sides)
        for one, other in pairs:
            mean, sem, size = _difference(halves[one], halves[other])
            yield contrast_name(one, other), (np.copysign(mean, arms[one][0]), sem * np.sqrt(2), size)


def _arm_means(photos: pd.DataFrame, amounts: pd.Series) -> dict[str, Mean]:
    """A subject without amounts lacks the view in question, and so is not exposed to its mismatch."""
    subjects = amounts.groupby([photos["arm"], photos["subject"]], observed=True).mean().fillna(0)
    return {
        str(arm): (own.mean(), own.sem(), len(own)) for arm, own in subjects.groupby("arm", observed=True)
    }


def _difference(one: Mean, other: Mean) -> Mean:
    return one[0] - other[0], np.hypot(one[1], other[1]), min(one[2], other[2])


def _is_systematic(test: Mean, mismatch: Mismatch) -> bool:
    mean, sem, size = test
    chance = CHANCE_SE * sem if size >= FEWEST_FOR_SPREAD else mismatch.pair_limit
    return abs(mean) > max(mismatch.limit, chance)


def withheld_estimates(
    shared: pd.DataFrame, series: pd.DataFrame, catalogue: Mapping[str, Measure], design: Design
) -> pd.DataFrame:
    """The `KEYS` of each estimate of `series` that one of `shared` moves, and the reason in `withheld`."""
    rows = []
    for contrast, day, name, amount, view in shared.itertuples(index=False):
        mismatch = MISMATCHES[name]
        whose = "in the first arm's photos against the second's"
        if contrast in design.arms:
            whose = "on average"
        elif mismatch.sided and design.kind == "split-face":
            whose = "one arm is mostly on one side and, on average"
        among = f"in the {view} views, " if view else ""
        reason = f"{among}{whose}, {mismatch.reason(amount)}; {mismatch.advice}"
        rows += [
            (measure, region, contrast, day, reason)
            for measure, region in series.itertuples(index=False)
            if mismatch.hits(catalogue[measure], region)
        ]
    return pd.DataFrame(rows, columns=[*KEYS, "withheld"]).drop_duplicates(KEYS)


def withhold(table: pd.DataFrame, withheld: pd.DataFrame) -> pd.DataFrame:
    """Blanks the estimates in a table by contrast or arm."""
    if withheld.empty or table.empty:
        return table
    reasons = _reasons(table, withheld, "day")
    table = table.assign(**{name: table[name].mask(reasons.notna()) for name in STATED if name in table})
    return table.assign(withheld=reasons) if "withheld" in table else table


def standing(table: pd.DataFrame, withheld: pd.DataFrame, visit: str = "day") -> pd.DataFrame:
    """The subjects' values or changes, less those of an arm at a visit at which its change is withheld.

    `withheld` may be a study's `comparisons`.
    """
    withheld = withheld.dropna(subset="withheld")
    return table if withheld.empty else table[_reasons(table, withheld, visit).isna()]


def _reasons(table: pd.DataFrame, withheld: pd.DataFrame, visit: str) -> pd.Series:
    """For each row, why it is withheld. A row for no one visit goes with any visit's."""
    whose = table["contrast" if "contrast" in table else "arm"]
    days = table[visit] if visit in table else pd.Series(np.nan, table.index)
    by_day = dict(zip(withheld[KEYS].itertuples(index=False, name=None), withheld["withheld"], strict=True))
    any_day = {key[:-1]: reason for key, reason in by_day.items()}
    keys = zip(table["measure"], table["region"], whose, days, strict=True)
    reasons = [any_day.get(key[:-1]) if pd.isna(key[-1]) else by_day.get(key) for key in keys]
    return pd.Series(reasons, table.index, object)
