"""How well a single photo or value repeats, within a day and between days."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from cutis.arrays import Array
from cutis.study.protocol import ALPHA
from cutis.study.stats.changes import SERIES, SITE, group_ids, on_baseline_skin

POWER = 0.8
FEWEST_DF = 5  # below this, an SD's 95% interval spans more than a factor of four
SWEEPS = 30  # of alternately removing subject and occasion means, which converges when visits are missing
COLUMNS = [
    *SERIES,
    "basis",
    "source",
    "df",
    "mean",
    "sd",
    "icc",
    "cv_percent",
    "sdc",
    "shift_sd",
    "n_paired",
    "n_per_arm",
]


def estimate_reliability(values: pd.DataFrame, control: str | None, detect_percent: float) -> pd.DataFrame:
    """For each measure, region and `basis`: the within-subject SD, and what follows from it.

    Between days, untreated skin is used where it was seen twice. On treated skin, people's different
    responses count as noise, so the figures are conservative. `shift_sd` is what a whole occasion shares.
    It cancels in a contrast between arms, but not between one person's two days, so only `sdc` includes it.
    """
    # A planned visit is one occasion, on whichever day it took place. Any other day is an occasion by itself.
    occasion = values["visit"].where(values["at_visit"] & (values["visit"] > 0), values["day"] + 0.5)
    values = values.assign(value=on_baseline_skin(values), occasion=occasion)
    within = _two_way(values.assign(extra=0.0), [*SITE, "day"], [], ["time_of_day"])

    cell = [*SITE, "time_of_day", "occasion"]
    cells = values.groupby(cell, observed=True)["value"].agg(value="mean", extra="var", count="size")
    # Averaging repeats removes noise that a single photo would have, so `extra` adds it back.
    cells = cells.assign(extra=cells["extra"].fillna(0) * (1 - 1 / cells["count"])).reset_index()
    untreated = (cells["occasion"] < 1) | (cells["arm"] == control)
    sources = {"untreated skin": cells[untreated], "all skin": cells}
    between = pd.concat(
        _two_way(part, [*SITE, "time_of_day"], ["time_of_day"], ["occasion"]).assign(source=source)
        for source, part in sources.items()
    ).drop_duplicates(SERIES)

    table = pd.concat(
        [within.assign(basis="within a day", source="all skin"), between.assign(basis="between days")]
    )
    sd, level = table["sd"], table["mean"].where((table["mean"] > 0) & (table["least"] >= 0))
    size = (detect_percent / 100 * level / (np.sqrt(2) * sd)).where(
        (table["basis"] == "between days") & (sd > 0)
    )
    return table.assign(
        cv_percent=100 * sd / level,
        sdc=ndtri(1 - ALPHA / 2) * np.sqrt(2) * np.hypot(sd, table["shift_sd"]),
        n_paired=sample_size(size, arms=1),
        n_per_arm=sample_size(size, arms=2),
    ).sort_values([*SERIES, "basis"], ignore_index=True)[COLUMNS]


def sample_size(standardised: pd.Series, arms: int) -> pd.Series:
    """Subjects in each arm for a two-sided t-test, by Guenther's correction to the normal formula."""
    z_alpha, z_power = ndtri([1 - ALPHA / 2, POWER])
    return np.ceil(arms * ((z_alpha + z_power) / standardised) ** 2 + z_alpha**2 / (2 * arms)).clip(lower=3)


def _two_way(values: pd.DataFrame, unit: list[str], block: list[str], repeat: list[str]) -> pd.DataFrame:
    """The residual SD of a two-way analysis of variance: by `unit`, and by `repeat` within arm and `block`.

    With no value missing, the ICC is Shrout and Fleiss's (3,1).
    """
    values = values[values.groupby(unit, observed=True)["value"].transform("size") > 1]
    arm = [*SERIES, "arm"]
    units, repeats, blocks, moments = (
        _Groups(group_ids(values, keys))
        for keys in (unit, [*arm, *block, *repeat], [*arm, *block], [*arm, "occasion", "time_of_day"])
    )
    residual = values["value"].to_numpy()
    across, from_own_mean = moments.centred(residual), units.centred(residual)
    for _ in range(SWEEPS):
        residual = repeats.centred(units.centred(residual))
    parts = values.assign(
        residual=residual**2,
        df=1 - units.share - repeats.share + blocks.share,
        absolute=from_own_mean**2,
        absolute_df=1 - units.share,
        across=across**2,
        across_df=1 - moments.share,
    ).groupby(SERIES, observed=True)
    sums, extra = (
        parts[["residual", "df", "absolute", "absolute_df", "across", "across_df"]].sum(),
        parts["extra"].mean(),
    )
    variance = sums["residual"] / sums["df"].where(sums["df"] > 0.5) + extra
    total = sums["across"] / sums["across_df"] + extra
    table = parts["value"].agg(mean="mean", least="min").assign(df=sums["df"].round(), sd=np.sqrt(variance))
    table["shift_sd"] = np.sqrt((sums["absolute"] / sums["absolute_df"] + extra - variance).clip(lower=0))
    table["icc"] = 1 - variance / total.where((total > 0) & (parts["subject"].nunique() > 1))
    return table[table["df"] >= FEWEST_DF].reset_index()


class _Groups:
    def __init__(self, ids: Array) -> None:
        self._ids = ids
        self.share = 1 / np.bincount(ids)[ids]  # so that a sum over elements counts the groups

    def centred(self, level: Array) -> Array:
        return level - np.bincount(self._ids, level)[self._ids] * self.share
