"""Every test of a study in one table, Holm's correction, and the choice of what the report shows."""

from collections.abc import Mapping

import pandas as pd

from cutis.study.design import Design, contrast_name
from cutis.study.protocol import Endpoint, Protocol
from cutis.study.stats.changes import SERIES, whole_days, zero_roundoff
from cutis.study.stats.contrasts import MMRM
from cutis.study.stats.paired import signed_rank_p

PRIMARY, SECONDARY = "primary", "secondary"
KEYS = [*SERIES, "day"]
EFFECTS = [*KEYS, "contrast", "n", "estimate", "ci_low", "ci_high", "p", "p_adjusted"]
DETAILS = ["family", "sd", "se", "df", "t", "p_wilcoxon", "method", "n_seen", "unit", "withheld"]
MIXED = [*KEYS, "contrast", "n", "estimate", "se", "df", "ci_low", "ci_high", "p", "model", "failure"]
FEATURED = 6


def gather_comparisons(
    estimates: pd.DataFrame, changes: pd.DataFrame, summary: pd.DataFrame, design: Design
) -> pd.DataFrame:
    """The estimates at each visit, with Wilcoxon's test for those that are simple paired comparisons."""
    ranks = [summary[[*KEYS, "p_wilcoxon"]].assign(contrast=summary["arm"].astype(object))]
    for pair in design.pairs if design.kind == "split-face" else []:
        differences = arm_differences(changes[changes["day"] > 0], *pair)
        keys = differences.groupby(KEYS, observed=True).size().reset_index()[KEYS]
        p = signed_rank_p(differences, KEYS, "change")
        ranks.append(keys.assign(p_wilcoxon=p, contrast=contrast_name(*pair)))
    tests = pd.concat(ranks).astype({"day": float, "contrast": object})
    table = estimates.dropna(subset="day").astype({"day": float, "contrast": object})
    table = table.merge(tests, "left", [*KEYS, "contrast"])
    return table.assign(day=whole_days(table["day"])).reindex(columns=[*EFFECTS, *DETAILS])


def arm_differences(changes: pd.DataFrame, arm: str, other: str) -> pd.DataFrame:
    """Each subject's `change` under `arm` minus their change under `other`."""
    changes = changes.assign(change=changes["change"].fillna(changes["value"]))
    one, two = (changes[changes["arm"] == name] for name in (arm, other))
    both = one.merge(two[[*KEYS, "subject", "change"]], on=[*KEYS, "subject"], suffixes=("", "_other"))
    return both.assign(change=zero_roundoff(both["change"] - both["change_other"], both["baseline"]))


def mixed_table(estimates: pd.DataFrame, design: Design) -> pd.DataFrame:
    """The main contrasts that come from an MMRM. One that failed has a single row, with the reason."""
    table = estimates[(estimates["method"] == MMRM) & estimates["contrast"].isin(design.main_contrasts)]
    fitted = table["failure"].isna()
    model = pd.Series("unstructured", table.index).where(fitted)
    return table.assign(n=table["n"].where(fitted), model=model)[MIXED]


def correct(
    comparisons: pd.DataFrame, design: Design, protocol: Protocol, groups: Mapping[str, str]
) -> pd.DataFrame:
    """Fills in `family` and `p_adjusted`.

    The primary endpoint is one family, and the secondary endpoints are another. Any other family holds one
    contrast, one region and one group of measures, such as pores, at all visits.
    """
    table = comparisons.sort_values(KEYS, kind="stable", ignore_index=True)
    measure, region, contrast = (table[name].astype(str) for name in ("measure", "region", "contrast"))
    family = measure.map(groups).astype(str) + ", " + region + ", " + contrast
    declared = [(SECONDARY, endpoint) for endpoint in protocol.secondary]
    for name, endpoint in [*declared, *([(PRIMARY, protocol.primary)] if protocol.primary else [])]:
        family = family.mask(at_endpoint(table, endpoint) & contrast.isin(design.main_contrasts), name)
    return table.assign(family=family, p_adjusted=holm(table["p"], family))


def at_endpoint(table: pd.DataFrame, endpoint: Endpoint) -> pd.Series:
    """True for the rows of the endpoint. In an on/off series, an endpoint has no day."""
    rows = (table["measure"] == endpoint.measure) & (table["region"] == endpoint.region)
    return rows if endpoint.day is None else rows & (table["day"] == endpoint.day)


def holm(p: pd.Series, family: pd.Series) -> pd.Series:
    """Holm's correction within each family. Missing values do not count.

    The tests check it against statsmodels, whose `multipletests` is not used here because it runs the garbage
    collector on every call. That costs about 35 ms for each family, and a study of photos has hundreds.
    """
    ordered = p.dropna().sort_values()
    members = ordered.groupby(family)
    scaled = ordered * (members.transform("size") - members.cumcount())
    return scaled.groupby(family).cummax().clip(upper=1).reindex(p.index)


def feature_series(
    tables: Mapping[str, pd.DataFrame], protocol: Protocol, design: Design, day: float
) -> list[tuple[str, str]]:
    """The declared endpoints, then the protocol's featured measures or else those that moved most clearly."""
    ranked = _ranked(tables, design, day)
    chosen = [(each.measure, each.region) for each in protocol.endpoints]
    if protocol.featured:
        for measure, _, region in (text.rpartition(":") for text in protocol.featured):
            regions = ranked["region"][ranked["measure"] == measure].tolist()
            wanted = region or ("face" if "face" in regions else min(regions, default=""))
            chosen += [(measure, wanted)] * (wanted in regions)
        return list(dict.fromkeys(chosen))
    most = max(FEATURED, len(set(chosen)))
    # How much skin was in view says nothing about the skin.
    ranked = ranked[ranked["measure"] != "skin_area_mm2"]
    varied = ranked[~ranked["measure"].isin([measure for measure, _ in chosen])].drop_duplicates("measure")
    chosen += pd.concat([varied, ranked]).itertuples(index=False, name=None)
    return list(dict.fromkeys(chosen))[:most]


def _ranked(tables: Mapping[str, pd.DataFrame], design: Design, day: float) -> pd.DataFrame:
    """By the difference between arms, then by trend. A season or a lamp can give every arm a trend."""
    tests = tables["comparisons"].dropna(subset="p")
    between = tests[
        tests["contrast"].isin(design.main_contrasts if design.pairs else []) & (tests["day"] == day)
    ]
    parts = (between.sort_values("p", kind="stable"), tables["trends"], tables["summary"])
    return pd.concat(part[SERIES].astype(str) for part in parts).drop_duplicates()
