"""All of a study's statistics, from its values to its tables."""

from collections.abc import Iterator, Mapping

import pandas as pd

from cutis.study.log import Log
from cutis.study.manifest import Manifest
from cutis.study.outcomes import Outcome
from cutis.study.protocol import Protocol
from cutis.study.stats import trends
from cutis.study.stats.changes import SERIES, SITE, at_visits, group_ids, visit_changes, with_baselines
from cutis.study.stats.cleaning import find_outliers
from cutis.study.stats.comparisons import correct, gather_comparisons
from cutis.study.stats.reliability import estimate_reliability
from cutis.study.stats.within import summarise_arms

Tables = dict[str, pd.DataFrame]

BATCH_VALUES = 250_000  # measures are independent, so working memory need not grow with their number
PLACE = ["row", "subject", "arm", "side", "day", "visit", "time_of_day"]


def compute_tables(
    values: pd.DataFrame, manifest: Manifest, plan: Protocol, outcomes: Mapping[str, Outcome], exclusions: Log
) -> Tables:
    """Every table but the mixed models. `values` has entry, measure, region, value, baseline_shift."""
    better = {name: outcome.better for name, outcome in outcomes.items()}
    left_out: list[pd.DataFrame] = []
    parts = [_batch_tables(batch, manifest, plan, better, left_out) for batch in _batches(values, manifest)]
    tables = {
        name: pd.concat([part.pop(name) for part in parts], ignore_index=True) for name in list(parts[0])
    }
    for (code, reason), dropped in pd.concat(left_out).groupby(["code", "reason"], observed=True):
        exclusions.add_values(dropped, str(code), str(reason))
    groups = {name: outcome.group for name, outcome in outcomes.items()}
    for name in ("comparisons", "sensitivity"):
        tables[name] = correct(tables[name], manifest.design, plan.primary, groups)
    tables["trends"] = trends.rank_trends(tables["trends"])
    return tables


def _batches(values: pd.DataFrame, manifest: Manifest) -> Iterator[pd.DataFrame]:
    counts = values["measure"].value_counts(sort=False)
    for _, names in counts.groupby((counts.cumsum() - counts) // BATCH_VALUES):
        batch = values[values["measure"].isin(names.index)]
        if len(batch):
            yield batch.join(manifest.entries[[*PLACE, "days_off"]], on="entry").reset_index(drop=True)


def _batch_tables(
    values: pd.DataFrame,
    manifest: Manifest,
    plan: Protocol,
    better: Mapping[str, str | None],
    left_out: list[pd.DataFrame],
) -> Tables:
    design, covariates = manifest.design, manifest.covariates
    values["outlier"] = find_outliers(values, plan.clean_days, plan.clean_sd)
    paired = with_baselines(values)
    values["at_visit"] = at_visits(paired)
    left_out += _left_out(values.assign(baseline=paired["baseline"]), plan)

    changes = visit_changes(paired)
    summary = summarise_arms(changes, better)
    cleaned = with_baselines(values[~values["outlier"]])
    cleaned_changes = visit_changes(cleaned)
    days = trends.follow_days(cleaned)
    daily = trends.daily_means(days)
    return {
        "values": values[[*PLACE, *SERIES, "value", "baseline_shift", "outlier"]],
        "changes": changes,
        "summary": summary,
        "comparisons": gather_comparisons(changes, summary, design, covariates),
        "sensitivity": gather_comparisons(
            cleaned_changes, summarise_arms(cleaned_changes, better), design, covariates
        ),
        "daily": daily,
        "trends": trends.fit_trends(days, daily),
        "windows": trends.window_changes(cleaned, plan.windows),
        "reliability": estimate_reliability(values, design.control, plan.detect_percent),
    }


def _left_out(values: pd.DataFrame, plan: Protocol) -> list[pd.DataFrame]:
    started = (values["visit"] == 0).groupby(group_ids(values, SITE)).transform("any")
    later = started & (values["day"] > 0) & (values["visit"] != 0)
    matched = later & values["baseline"].notna()
    reasons = {
        "no_baseline": (~started, "there is no baseline to compare it with"),
        "before_baseline": (
            started & (values["day"] <= 0) & (values["visit"] != 0),
            "it comes before treatment but is not the baseline, so it counts for repeatability alone",
        ),
        "time_of_day": (later & ~matched, "the baseline has nothing from this time of day"),
        "off_schedule": (
            matched & ~values["at_visit"],
            "it is not the subject's day for a planned visit, so it counts for trends and windows alone",
        ),
        "outlier": (
            values["outlier"],
            f"cleaned data leaves it out: over {plan.clean_sd:g} SD from its {plan.clean_days}-day mean",
        ),
    }
    return [
        values.loc[where, ["entry", *SERIES]]
        .assign(code=code, reason=reason)
        .astype({"code": "category", "reason": "category"})
        for code, (where, reason) in reasons.items()
    ]
