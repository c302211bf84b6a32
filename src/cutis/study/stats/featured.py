"""What a study leads with: its main visit, and the measures that are plotted and modelled."""

from collections.abc import Mapping

import pandas as pd

from cutis.study.design import Design
from cutis.study.manifest import Manifest
from cutis.study.protocol import Protocol
from cutis.study.stats import over_visits
from cutis.study.stats.changes import SERIES

FEATURED = 6
WELL_ATTENDED = 0.5  # of the fullest visit after the baseline


def main_visit(changes: pd.DataFrame, plan: Protocol) -> int:
    """The day that the report leads with: the primary endpoint's, or the last that was well attended."""
    if plan.primary is not None:
        return plan.primary.day
    attended = changes[changes["day"] > 0].groupby("day")["subject"].nunique()
    return int(max(attended.index[attended >= WELL_ATTENDED * attended.max()], default=0))


def feature_series(
    tables: Mapping[str, pd.DataFrame], plan: Protocol, design: Design, day: int
) -> list[tuple[str, str]]:
    """The primary endpoint, then the plan's choices or the measures that moved most clearly."""
    ranked = _ranked(tables, design, day)
    chosen = [(plan.primary.measure, plan.primary.region)] if plan.primary else []
    if plan.featured:
        for measure, _, region in (text.rpartition(":") for text in plan.featured):
            regions = ranked["region"][ranked["measure"] == measure].tolist()
            wanted = region or ("face" if "face" in regions else min(regions, default=""))
            chosen += [(measure, wanted)] * (wanted in regions)
        return list(dict.fromkeys(chosen))
    # How much skin was in view says nothing about the skin.
    ranked = ranked[ranked["measure"] != "skin_area_mm2"]
    varied = ranked[~ranked["measure"].isin([measure for measure, _ in chosen])].drop_duplicates("measure")
    chosen += pd.concat([varied, ranked]).itertuples(index=False, name=None)
    return list(dict.fromkeys(chosen))[:FEATURED]


def model_series(
    changes: pd.DataFrame, manifest: Manifest, series: list[tuple[str, str]], day: int
) -> pd.DataFrame:
    tables = [
        over_visits.model_visits(
            changes[(changes["measure"] == measure) & (changes["region"] == region)],
            manifest.design,
            manifest.covariates,
            day,
        ).assign(measure=measure, region=region)
        for measure, region in series
    ]
    columns = [*SERIES, *over_visits.COLUMNS]
    return pd.concat(tables, ignore_index=True)[columns] if tables else pd.DataFrame(columns=columns)


def _ranked(tables: Mapping[str, pd.DataFrame], design: Design, day: int) -> pd.DataFrame:
    """By the difference between arms, as a season or a lamp gives them all a trend. Then by trend."""
    tests = tables["comparisons"].dropna(subset="p")
    between = tests[
        tests["contrast"].isin(design.main_contrasts if design.pairs else []) & (tests["day"] == day)
    ]
    parts = (between.sort_values("p", kind="stable"), tables["trends"], tables["summary"])
    return pd.concat(part[SERIES].astype(str) for part in parts).drop_duplicates()
