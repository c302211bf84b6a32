"""All of a study's statistics, from its values to its result."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from cutis.analysis.options import Options
from cutis.measures.measure import Measure
from cutis.study.log import Log
from cutis.study.manifest import Manifest
from cutis.study.noise import FRAMINGS
from cutis.study.photos.values import PhotoTables, study_catalogue
from cutis.study.protocol import Protocol
from cutis.study.result import FORMAT, Outcome, Overview, PhotoCounts, StudyResult, empty_table
from cutis.study.stats import dropout, on_off, trends
from cutis.study.stats.agreement import measure_agreement
from cutis.study.stats.capture import shared_mismatches, standing, withheld_estimates, withhold
from cutis.study.stats.changes import (
    SERIES,
    SITE,
    at_visits,
    find_outliers,
    group_ids,
    on_baseline_skin,
    visit_changes,
    where,
    whole_days,
    with_baselines,
)
from cutis.study.stats.comparisons import correct, feature_series, gather_comparisons, mixed_table
from cutis.study.stats.contrasts import estimate_contrasts
from cutis.study.stats.paired import summarise_arms
from cutis.study.stats.reliability import estimate_reliability
from cutis.study.youthfulness import can_derive, change_in_years, index_values
from cutis.tables import column_key
from cutis.version import __version__

Tables = dict[str, pd.DataFrame]

BATCH_VALUES = 250_000  # measures are independent, so working memory need not grow with their number
WELL_ATTENDED = 0.5  # of the fullest visit after the baseline
ESTIMATES = ("comparisons", "sensitivity", "summary", "mixed", "individuals")
OTHER_GROUP = "other measures"
PLACE = ["row", "subject", "arm", "side", "day", "visit", "time_of_day"]
VALUES = [*PLACE, *SERIES, "value", "baseline_shift", "outlier", "period", "hours"]


def analyse(
    sources: list[pd.DataFrame],
    manifest: Manifest,
    protocol: Protocol,
    exclusions: Log,
    flags: Log,
    photos: PhotoTables,
    counts: PhotoCounts,
    inputs: str,
    options: Options,
) -> StudyResult:
    """Each of `sources` has entry, measure, region, value and baseline_shift."""
    design, values, variant = manifest.design, _joined(sources), ""
    if options.wants_index and design.has_baseline and can_derive(values["measure"].unique()):
        index, variant = index_values(values, manifest.entries, exclusions)
        values = _joined([values, index])
    catalogue = study_catalogue(options)
    outcomes = _describe_measures(values["measure"].unique().tolist(), catalogue, manifest, protocol)
    entries = manifest.entries.assign(has_value=manifest.entries.index.isin(values["entry"]))
    day = _main_day(entries, manifest, protocol)

    from_photos = values["entry"].isin(photos.mismatches.index) & values["measure"].isin(catalogue)
    shared = shared_mismatches(photos.mismatches, entries.assign(view=photos.poses), design, day)
    withheld = withheld_estimates(
        shared, values.loc[from_photos, SERIES].drop_duplicates(), catalogue, design
    )
    tables = _Batches(manifest, protocol, outcomes, day, exclusions, withheld).run(values)
    featured = feature_series(tables, protocol, design, day)
    tables["exclusions"] = exclusions.table(manifest.entries)
    tables |= _dropout_tables(tables, entries, manifest, featured[0], day) if featured else {}
    tables |= {"analyses": withhold(tables["analyses"], withheld)} if featured else {}
    units = {name: outcome.unit or None for name, outcome in outcomes.items()}
    for name in ("comparisons", "sensitivity", "summary"):
        tables[name] = tables[name].assign(unit=tables[name]["measure"].astype(object).map(units))
    tables |= {
        "youthfulness": change_in_years(tables["comparisons"], variant),
        "flags": flags.table(manifest.entries),
        "reliability": tables["reliability"].assign(
            models=" ".join(counts.weights) or None,
            framing=_framing(photos.photos),
            study=protocol.title or manifest.path.name,
        ),
        "photos": photos.photos,
        "tracks": photos.tracks,
        "covariates": manifest.covariates.rename_axis("subject").reset_index(),
    }
    overview = Overview(
        format=FORMAT,
        version=__version__,
        manifest=manifest.path.name,
        subjects=entries["subject"].nunique(),
        design=design,
        schedule=manifest.schedule,
        plan=protocol,
        measures=outcomes,
        main_day=day,
        featured=tuple(featured),
        photos=counts,
        unused_columns=manifest.unused_columns,
        inputs=inputs,
        notes=manifest.notes,
    )
    return StudyResult.completed(overview, tables, manifest.path.resolve().parent)


def _framing(photos: pd.DataFrame) -> str | None:
    """Whether most of the study's baselines are whole faces, which its noise can only speak for."""
    whole = photos["has_landmarks"][photos["is_anchor"].eq(True)]
    return None if whole.empty else FRAMINGS[bool(whole.astype(bool).mean() >= 0.5)]


def _joined(sources: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(filter(len, sources), ignore_index=True).astype(dict.fromkeys(SERIES, "category"))


def _describe_measures(
    names: list[str], catalogue: Mapping[str, Measure], manifest: Manifest, protocol: Protocol
) -> dict[str, Outcome]:
    """The manifest's units and the protocol's directions take precedence over the catalogue's."""
    directions = dict.fromkeys(protocol.lower_is_better, "lower")
    directions |= dict.fromkeys(protocol.higher_is_better, "higher")
    outcomes = {}
    for name in names:
        # Beside cutis's own measure, another spelling of its name is another instrument's.
        key = column_key(name)
        known = catalogue.get(key) or Outcome(name, "", OTHER_GROUP, None)
        if key != name and key in names and key in catalogue:
            known = Outcome(f"{name} (from the manifest)", "", OTHER_GROUP, None)
        unit, better = manifest.units.get(name) or known.unit, directions.get(name, known.better)
        outcomes[name] = Outcome(known.title, unit, known.group, better)
    return outcomes


def _main_day(entries: pd.DataFrame, manifest: Manifest, protocol: Protocol) -> int | float:
    """The visit that the report leads with: the primary endpoint's, or the last that was well attended."""
    seen = entries[entries["has_value"]]
    if manifest.design.kind == "on-off":
        return int(seen["day"].max())
    if protocol.primary is not None and protocol.primary.day is not None:
        return protocol.primary.day
    attended = seen[seen["visit"] > 0].groupby("visit")["subject"].nunique()
    day = max(attended.index[attended >= WELL_ATTENDED * attended.max()], default=0)
    return int(day) if day % 1 == 0 else float(day)


class _Batches:
    """Computes the tables that hold every measure, a few measures at a time."""

    def __init__(
        self,
        manifest: Manifest,
        protocol: Protocol,
        outcomes: dict[str, Outcome],
        day: float,
        exclusions: Log,
        withheld: pd.DataFrame,
    ) -> None:
        self.manifest, self.design, self.protocol = manifest, manifest.design, protocol
        self.outcomes, self.day, self.exclusions, self.withheld = outcomes, day, exclusions, withheld
        self.left_out: list[pd.DataFrame] = []

    def run(self, values: pd.DataFrame) -> Tables:
        parts = [self._tables(batch) for batch in self._batches(values)]
        tables = {name: _stacked([part.pop(name) for part in parts]) for name in list(parts[0])}
        for (code, reason), dropped in pd.concat(self.left_out).groupby(["code", "reason"], observed=True):
            self.exclusions.add_values(dropped, str(code), str(reason))
        tables |= {name: withhold(tables[name], self.withheld) for name in ESTIMATES if name in tables}
        groups = {name: outcome.group for name, outcome in self.outcomes.items()}
        for name in ("comparisons", "sensitivity"):
            tables[name] = correct(tables[name], self.design, self.protocol, groups)
        tables["trends"] = trends.rank_trends(tables.get("trends", empty_table("trends")))
        return tables

    def _batches(self, values: pd.DataFrame) -> Iterator[pd.DataFrame]:
        counts = values["measure"].value_counts(sort=False)
        places = self.manifest.entries[[*PLACE, "days_off", "period", "hours"]]
        for _, names in counts.groupby((counts.cumsum() - counts) // BATCH_VALUES):
            batch = values[values["measure"].isin(names.index)]
            if len(batch):
                yield batch.join(places, on="entry").reset_index(drop=True)

    def _tables(self, values: pd.DataFrame) -> Tables:
        protocol = self.protocol
        # A reading just after application is meant to differ from the others of its day.
        resting = values["hours"] == 0
        values["outlier"] = False
        values.loc[resting, "outlier"] = find_outliers(
            values[resting], protocol.clean_days, protocol.clean_sd
        )
        limit = f"over {protocol.clean_sd:g} SD from its {protocol.clean_days}-day mean"
        self._note(values, values["outlier"], "outlier", f"cleaned data leaves it out: {limit}")
        tables = self._series_tables(values) if self.design.kind == "on-off" else self._visit_tables(values)
        return tables | {
            "values": values[VALUES],
            "reliability": estimate_reliability(
                values[resting], self.design.control, protocol.detect_percent
            ),
            "agreement": self._agreement(values),
        }

    def _visit_tables(self, values: pd.DataFrame) -> Tables:
        paired = self._paired(values)
        values["at_visit"] = at_visits(paired)
        self._note_unpaired(values.assign(baseline=paired["baseline"]))
        tables = self._compare(paired)
        cleaned = self._paired(values[~values["outlier"]])
        # Only the series that lost a value need to be fitted again.
        affected = values["outlier"].groupby(group_ids(values, SERIES)).transform("any")
        tables["sensitivity"] = tables["comparisons"]
        if affected.any():
            again = self._compare(cleaned[affected[cleaned.index]])["comparisons"]
            same = ~_series_of(tables["comparisons"]).isin(_series_of(values[values["outlier"]]))
            tables["sensitivity"] = _stacked([tables["comparisons"][same], again])
        if not self.design.has_baseline:
            return tables
        cleaned = standing(cleaned[cleaned["hours"] == 0], self.withheld, "visit")
        days = trends.follow_days(cleaned)
        daily = trends.daily_means(days)
        windows = trends.window_changes(cleaned, self.protocol.windows)
        return tables | {"daily": daily, "trends": trends.fit_trends(days, daily), "windows": windows}

    def _paired(self, values: pd.DataFrame) -> pd.DataFrame:
        if self.design.has_baseline:
            return with_baselines(values)
        return values.assign(value=on_baseline_skin(values), baseline=0.0)  # `_compare` blanks it again

    def _compare(self, paired: pd.DataFrame) -> Tables:
        design, changes = self.design, visit_changes(paired)
        if not design.has_baseline:
            changes = changes.assign(baseline=np.nan, change=np.nan)
        if design.kind == "crossover":
            periods = paired.groupby(["subject", "arm"], observed=True)["period"].first()
            changes = changes.join(periods, on=["subject", "arm"])
        summary = summarise_arms(changes, {name: each.better for name, each in self.outcomes.items()})
        estimates = estimate_contrasts(changes, design, self.manifest.covariates, self.day)
        return {
            "changes": changes,
            "summary": summary,
            "comparisons": gather_comparisons(estimates, changes, summary, design),
            "mixed": mixed_table(estimates, design),
        }

    def _series_tables(self, values: pd.DataFrame) -> Tables:
        values["at_visit"] = False
        tables = {}
        for name, kept in (("sensitivity", values[~values["outlier"]]), ("comparisons", values)):
            days = on_off.day_means(kept)
            individuals = on_off.individual_effects(days, self.design)
            estimates = on_off.combine_people(individuals, days, self.day)
            tables[name] = estimates.reindex(columns=empty_table(name).columns)
        levels = days.groupby([*SERIES, "arm"], observed=True).agg(
            n=("subject", "nunique"), mean=("value", "mean"), sd=("value", "std")
        )
        summary = levels.reset_index().assign(day=self.day).reindex(columns=empty_table("summary").columns)
        return tables | {"individuals": individuals, "summary": summary}

    def _agreement(self, values: pd.DataFrame) -> pd.DataFrame:
        entries, grades = self.manifest.entries, self.manifest.grades
        if grades.empty:
            return empty_table("agreement")
        # Grades and values are matched by occasion, since they may be on different rows.
        keys = ["subject", "period", "day", "hours"] + ["time"] * (self.design.kind == "on-off")
        sided = entries["side"] != ""
        if sided[grades["entry"]].any() or not sided.any():  # a grade without a side is for both
            keys += ["arm", "side"]
        items = entries[["subject"]].assign(item=group_ids(entries, keys))
        measured = values[["entry", *SERIES]].assign(value=on_baseline_skin(values))
        return measure_agreement(measured.join(items, on="entry"), grades.join(items, on="entry"))

    def _note_unpaired(self, values: pd.DataFrame) -> None:
        started = (values["visit"] == 0).groupby(group_ids(values, SITE)).transform("any")
        started |= not self.design.has_baseline
        later = started & (((values["day"] > 0) & (values["visit"] != 0)) | (values["visit"] > 0))
        matched = later & values["baseline"].notna()
        self._note(values, ~started, "no_baseline", "there is no baseline to compare it with")
        reason = "it comes before treatment but is not the baseline, so it counts for repeatability alone"
        self._note(values, started & ~later & (values["visit"] != 0), "before_baseline", reason)
        self._note(values, later & ~matched, "time_of_day", "the baseline has nothing from this time of day")
        reason = "it is not the subject's day for a planned visit, so it counts for trends and windows alone"
        self._note(values, matched & ~values["at_visit"], "off_schedule", reason)

    def _note(self, values: pd.DataFrame, rows: pd.Series, code: str, reason: str) -> None:
        noted = values.loc[rows, ["entry", *SERIES]].assign(code=code, reason=reason)
        self.left_out.append(noted.astype({"code": "category", "reason": "category"}))


def _dropout_tables(
    tables: Tables, entries: pd.DataFrame, manifest: Manifest, series: tuple[str, str], day: float
) -> Tables:
    """The flow of subjects and the checks on the result, for the series that the report leads with."""
    design, lead = manifest.design, dict(zip(SERIES, series, strict=True))

    def main_rows(name: str, analysis: str) -> pd.DataFrame:
        rows = where(tables[name], **lead, day=day)
        return rows[rows["contrast"].isin(design.main_contrasts)].assign(analysis=analysis)

    def with_skipped(subjects: pd.DataFrame) -> pd.DataFrame:
        return dropout.with_skipped(subjects, tables["exclusions"], design, manifest.protocol.rename)

    centres = dict(manifest.covariates.get("centre", {}))
    entries = entries.assign(centre=[centres.get(name, "") for name in entries["subject"]])
    analyses = [main := main_rows("comparisons", "main")]
    if design.kind == "on-off":
        individuals = where(tables["individuals"], **lead)
        subjects = with_skipped(dropout.follow_series(entries, individuals, design))
        if (subjects["analysed"] != subjects["per_protocol"]).any():
            kept = individuals[individuals["subject"].isin(subjects["subject"][subjects["per_protocol"]])]
            days = on_off.day_means(where(tables["values"], **lead))
            analyses.append(on_off.combine_people(kept, days, day).assign(analysis="per_protocol"))
    else:
        changes = where(tables["changes"], **lead)
        subjects = with_skipped(dropout.follow_subjects(entries, changes, design, day, main))
        analyses += dropout.robustness_checks(main, changes, subjects, design, manifest.covariates, day)
    if where(tables["values"], **lead)["outlier"].any():
        analyses.append(main_rows("sensitivity", "cleaned"))
    checks = _stacked(analyses).reindex(columns=dropout.ANALYSES)
    checks["day"] = whole_days(checks["day"])
    return {"subjects": subjects, "flow": dropout.count_flow(subjects), "analyses": checks}


def _series_of(table: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(table[SERIES])


def _stacked(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """Empty parts are left out, since their columns have no types."""
    return pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
