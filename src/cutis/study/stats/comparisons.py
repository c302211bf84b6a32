"""Every test of a study in one table, with Holm's correction inside named families."""

from collections.abc import Mapping

import pandas as pd

from cutis.study.design import Design
from cutis.study.protocol import Endpoint
from cutis.study.stats.between import KEYS, compare_arms

PRIMARY = "primary"
EFFECTS = [*KEYS, "contrast", "n", "estimate", "ci_low", "ci_high", "p", "p_adjusted"]
DETAILS = ["family", "sd", "se", "df", "t", "p_wilcoxon"]


def gather_comparisons(
    changes: pd.DataFrame, summary: pd.DataFrame, design: Design, covariates: pd.DataFrame
) -> pd.DataFrame:
    """Each arm's change and each difference between arms, not yet corrected."""
    within = summary[summary["day"] > 0]
    within = within.assign(contrast=within["arm"].astype(object), sd=within["change_sd"])
    tables = [table for table in compare_arms(changes, design, covariates) if len(table)]
    return pd.concat([within, *tables], ignore_index=True).reindex(columns=[*EFFECTS, *DETAILS])


def correct(
    comparisons: pd.DataFrame, design: Design, primary: Endpoint | None, groups: Mapping[str, str]
) -> pd.DataFrame:
    """Fills in `family` and `p_adjusted`.

    The primary endpoint is a family of its own. Any other holds one contrast, one region and one group of
    measures, such as pores, at all visits.
    """
    table = comparisons.sort_values(KEYS, kind="stable", ignore_index=True)
    measure, region, contrast = (table[name].astype(str) for name in ("measure", "region", "contrast"))
    family = measure.map(groups).astype(str) + ", " + region + ", " + contrast
    if primary is not None:
        declared = (measure == primary.measure) & (region == primary.region) & (table["day"] == primary.day)
        family = family.mask(declared & contrast.isin(design.main_contrasts), PRIMARY)
    return table.assign(family=family, p_adjusted=holm(table["p"], family))


def holm(p: pd.Series, family: pd.Series) -> pd.Series:
    """Holm's correction within each family. Missing values do not count.

    The tests check it against statsmodels, whose `multipletests` is not used here because it runs the garbage
    collector on every call. That costs about 35 ms for each family, and a study of photos has hundreds.
    """
    ordered = p.dropna().sort_values()
    members = ordered.groupby(family)
    scaled = ordered * (members.transform("size") - members.cumcount())
    return scaled.groupby(family).cummax().clip(upper=1).reindex(p.index)
