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
from cutis.visits.mismatch import MISMATCHES, PAIR_LIMITS

FEWEST_FOR_SPREAD = 3
CHANCE_SE = 2.0
# The columns of a study's tables that state a change, or how sure it is.
STATED = [
    *("estimate", "se", "t", "p", "p_wilcoxon", "ci_low", "ci_high", "r2", "normalised", "tipping_point"),
    *("percent", "percent_low", "percent_high", "share_improved", "share_lower", "share_higher"),
]
KEYS = [*SERIES, "contrast", "day"]


def shared_mismatches(
    amounts: pd.DataFrame, entries: pd.DataFrame, design: Design, last_day: float
) -> pd.DataFrame:
    """The `contrast`, `day`, `name` and `amount` of each mismatch that is more than chance, and too large."""
    rows = amounts.join(entries[["arm", "subject", "day", "visit"]])
    if design.kind == "on-off":  # The whole series is one comparison, whose units are its days.
        rows = rows.assign(subject=list(zip(rows["subject"], rows["day"], strict=True)), visit=last_day)
    rows = rows[rows["visit"] > 0]
    units = rows.groupby(["visit", "arm", "subject"], observed=True)[list(amounts)].mean()
    found = [
        (contrast, day, name, amount)
        for day, visit in units.groupby("visit")
        for name in amounts
        for contrast, amount in _systematic(visit[name].dropna(), name, design)
    ]
    return pd.DataFrame(found, columns=["contrast", "day", "name", "amount"])


def _systematic(amounts: pd.Series, name: str, design: Design) -> Iterator[tuple[str, float]]:
    mismatch = MISMATCHES[name]
    arms = amounts.groupby("arm", observed=True).agg(["mean", "sem", "size"])
    tests = {arm: tuple(each) for arm, each in arms.iterrows()} if design.has_baseline else {}
    for pair in () if mismatch.on_skin else design.pairs:
        if set(pair) <= set(arms.index):
            one, other = (arms.loc[arm] for arm in pair)
            sem = np.hypot(one["sem"], other["sem"])
            tests[contrast_name(*pair)] = (one["mean"] - other["mean"], sem, min(one["size"], other["size"]))
    for contrast, (mean, sem, size) in tests.items():
        chance = CHANCE_SE * sem if size >= FEWEST_FOR_SPREAD else PAIR_LIMITS * mismatch.limit
        if abs(mean) > max(mismatch.limit, chance):
            yield str(contrast), mean


def withheld_estimates(
    shared: pd.DataFrame, series: pd.DataFrame, catalogue: Mapping[str, Measure], design: Design
) -> pd.DataFrame:
    """The `KEYS` of each estimate of `series` that one of `shared` moves, and the reason in `withheld`."""
    rows = []
    for contrast, day, name, amount in shared.itertuples(index=False):
        mismatch = MISMATCHES[name]
        whose = (
            "in most photos" if contrast in design.arms else "in the first arm's photos against the second's"
        )
        reason = f"{whose}, {mismatch.reason(amount)}; {mismatch.advice}"
        rows += [
            (measure, region, contrast, day, reason)
            for measure, region in series.itertuples(index=False)
            if mismatch.hits(catalogue[measure], region)
        ]
    return pd.DataFrame(rows, columns=[*KEYS, "withheld"]).drop_duplicates(KEYS)


def withhold(table: pd.DataFrame, withheld: pd.DataFrame) -> pd.DataFrame:
    """Blanks the estimates in a table by contrast or arm. A row for no one day goes with any day's."""
    if withheld.empty or table.empty:
        return table
    whose = table["contrast" if "contrast" in table else "arm"]
    days = table["day"] if "day" in table else pd.Series(np.nan, table.index)
    by_day = withheld.set_index(KEYS)["withheld"].to_dict()
    any_day = {key[:-1]: reason for key, reason in by_day.items()}
    reasons = pd.Series(
        [
            any_day.get(key[:-1]) if pd.isna(key[-1]) else by_day.get(key)
            for key in zip(table["measure"], table["region"], whose, days, strict=True)
        ],
        table.index,
        object,
    )
    table = table.assign(**{name: table[name].mask(reasons.notna()) for name in STATED if name in table})
    return table.assign(withheld=reasons) if "withheld" in table else table
