"""The change in the youthfulness index, in points and years. It needs no cohort, only each baseline."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from cutis.analysis.options import Options
from cutis.study.log import Log
from cutis.study.stats.changes import with_baselines
from cutis.tables import column_key
from cutis.youthfulness.index import (
    INDEX,
    PARAMETERS,
    POINTS_PER_LOG,
    PUBLISHED_WEIGHTS,
    YEARS_PER_POINT,
    floor_of,
    taking_part,
    variant_name,
)

SITE_AND_TIME = ["subject", "arm", "side", "time_of_day"]
SESSION = [*SITE_AND_TIME, "day", "hours"]
STAND_INS = {each.on_faces: name for name, each in PARAMETERS.items() if each.on_faces}
IN_POINTS = ["variant", "day", "contrast", "n", "estimate", "ci_low", "ci_high"]
DECIMALS = 10  # Smaller differences from the average baseline are rounding errors.


def with_parameters(options: Options) -> Options:
    """If the options ask for the index, adds the measures that it is computed from."""
    if options.measures is None or INDEX not in options.measures:
        return options
    return replace(options, measures=[*options.measures, *PUBLISHED_WEIGHTS, *STAND_INS])


def can_derive(measures: Iterable[str]) -> bool:
    """Whether `measures` hold a parameter of the index. An index that the user supplies is left alone."""
    keys = set(map(column_key, measures))
    return INDEX not in keys and not keys.isdisjoint([*PUBLISHED_WEIGHTS, *STAND_INS])


def index_values(values: pd.DataFrame, entries: pd.DataFrame, exclusions: Log) -> tuple[pd.DataFrame, str]:
    """The index as more rows for `values`, one for each photo session, and the name of its variant.

    Zero is the study's average baseline: a level from 0 to 100 would need a cohort.
    """
    named = {column_key(name): name for name in sorted(values["measure"].unique(), key=_is_cutis_name)}
    named |= {parameter: named[source] for source, parameter in STAND_INS.items() if source in named}
    parameters = {named[name]: name for name in PUBLISHED_WEIGHTS if name in named}
    rows = values[values["measure"].isin(parameters)].join(entries[[*SESSION, "visit"]], on="entry")
    rows = rows.assign(measure=rows["measure"].astype(object).map(parameters))
    rows = rows[_in_own_regions(rows)]
    rows = with_baselines(rows).dropna(subset="baseline")
    by_region = rows.groupby([*SESSION, "measure", "region"], observed=True)[["value", "baseline"]].mean()
    pooled = by_region.groupby([*SESSION, "measure"], observed=True).mean()
    if pooled.empty:
        return values.iloc[:0], ""
    now, before = (pooled[name].unstack("measure") for name in ("value", "baseline"))
    sessions = rows.groupby(SESSION, observed=True)[["entry", "visit"]].first().reindex(now.index)
    at_baseline = sessions["visit"] == 0
    used = taking_part(dict(now[~at_baseline].notna()))
    if not used:
        return values.iloc[:0], ""

    floors = [floor_of(before[name].to_numpy()) for name in used]
    weights = POINTS_PER_LOG * np.array([PUBLISHED_WEIGHTS[name] for name in used])
    after, start = (np.log(each[used].clip(lower=floors, axis=1)) @ weights for each in (now, before))
    # `start` follows the skin that each photo shares with its baseline, so it cannot serve as the level.
    level = start.where(at_baseline).groupby(SITE_AND_TIME, observed=True).transform("mean")
    index = (level - level[at_baseline].mean()).round(DECIMALS) + (after - start)
    found = sessions[["entry"]].assign(measure=INDEX, region="face", value=index, baseline_shift=0.0)
    variant = variant_name(used)
    reason = f"it lacks a parameter of the youthfulness variant {variant}, and variants cannot be compared"
    exclusions.add_values(found[index.isna()], "other_variant", reason)
    return found.dropna(subset="value").reset_index(drop=True), variant


def _is_cutis_name(name: str) -> bool:
    return name == column_key(name)


def change_in_years(comparisons: pd.DataFrame, variant: str) -> pd.DataFrame:
    """Each contrast of the index in points, and in years on the paper's line: below zero is younger."""
    table = comparisons[(comparisons["measure"] == INDEX) & bool(variant)]
    return table.assign(
        variant=variant,
        years=-YEARS_PER_POINT * table["estimate"],
        years_low=-YEARS_PER_POINT * table["ci_high"],
        years_high=-YEARS_PER_POINT * table["ci_low"],
    )[[*IN_POINTS, "years", "years_low", "years_high", "p", "p_adjusted"]]


def _in_own_regions(rows: pd.DataFrame) -> pd.Series:
    """Picks each parameter's regions: those that `analyze` uses, or else the face, or else all of them."""
    region = rows["region"].astype(str)
    unsided = region.str.replace("^(left|right)_", "", regex=True)
    chosen = pd.Series(False, rows.index)
    for name, own in rows.groupby("measure").groups.items():
        wanted = {each.removeprefix("left_").removeprefix("right_") for each in PARAMETERS[name].regions}
        preferred, face = unsided[own].isin(wanted), region[own] == "face"
        if wanted <= set(unsided[own]) or not face.any():
            chosen[own] = preferred if preferred.any() else True
        else:
            chosen[own] = face
    return chosen
