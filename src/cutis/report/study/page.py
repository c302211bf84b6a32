"""A study's report: one self-contained HTML file, which opens with a one-page summary."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cutis.files import write_text
from cutis.outputs import Output
from cutis.report.page import render_page
from cutis.report.study import figures, summary, wording
from cutis.report.study.faces import face_pairs
from cutis.report.study.findings import gather_findings, leading_rows, reading_noise
from cutis.study.photos.compare import LEAST_SHARED
from cutis.study.protocol import ALPHA
from cutis.study.result import KIND, REPORT_FILE, StudyResult
from cutis.study.stats.changes import SERIES, where
from cutis.study.stats.contrasts import MOST_VISITS, thinned
from cutis.youthfulness.index import INDEX

RANKED = 10
NOTES_LISTED = 25
FORESTS = 6
VISITS_SHOWN = 8
AGREEMENTS = 6  # for each scale and basis


def write_report(
    result: StudyResult, folder: str | Path, faces: bool = False, overwrite: bool = False
) -> Path:
    """Writes a study's report as one self-contained page.

    Args:
        result: A finished study.
        folder: Where to write `report.html`.
        faces: Whether to show some subjects' photos.
        overwrite: Whether to replace a `report.html` that is not a study's, or that was edited.

    Returns:
        The path of the page.

    Example:
        >>> page = cutis.write_report(cutis.read_study("trial"), "trial")
    """
    path = Path(folder) / REPORT_FILE
    with Output.file(path, KIND, overwrite).writing() as scratch:
        write_text(scratch / REPORT_FILE, render_report(result, faces))
    return path


def render_report(result: StudyResult, faces: bool = False) -> str:
    overview, changes = result.overview, result["changes"]
    later = np.unique(changes["day"][changes["day"] > 0])
    days = [0] * overview.design.has_baseline + thinned(later, overview.main_day, VISITS_SHOWN).tolist()
    counts = changes[changes["day"].isin(days)].groupby(["arm", "day"], observed=True)["subject"].nunique()
    forests = [(name, figures.forest_rows(result, name)) for name in overview.design.main_contrasts[:FORESTS]]
    tested = set(result["comparisons"][SERIES].itertuples(index=False, name=None))
    years, leading = result["youthfulness"], leading_rows(result)
    return render_page(
        "study.html",
        study=overview,
        say=wording,
        findings=gather_findings(result),
        question=summary.question(overview),
        facts=summary.design_facts(result),
        flow=summary.flow_rows(result),
        responders=summary.count_responders(result),
        leading_rows=list(leading.itertuples()),
        leading_plot=figures.leading_plot(result),
        analyses=[] if leading["withheld"].notna().all() else list(result["analyses"].itertuples()),
        methods=set(result["comparisons"]["method"].unique()),
        adjusted_for=list(result["covariates"].columns[1:]),
        days=days,
        thinned=len(later) > VISITS_SHOWN,
        most_visits=MOST_VISITS,
        least_shared=LEAST_SHARED,
        counts={arm: [counts.get((arm, day), 0) for day in days] for arm in overview.design.arms},
        values=len(result["values"]),
        outliers=int(result["values"]["outlier"].sum()),
        forests=[(name, figures.forest_plot(overview, rows)) for name, rows in forests if len(rows) > 1],
        series=[_series(result, *each, days) for each in overview.featured if each in tested],
        years=[
            (row, abs(row.estimate) < reading_noise(result, INDEX, "face", row.contrast))
            for row in years[years["day"].isin(days)].dropna(subset="estimate").itertuples()
        ],
        alpha=ALPHA,
        agreement=_agreement(result),
        trends=list(result["trends"].dropna(subset="estimate").head(RANKED).itertuples()),
        reliability=[
            row
            for measure, region in overview.featured
            for row in where(result["reliability"], measure=measure, region=region).itertuples()
        ],
        notes={name: _notes(result.portable(name)) for name in ("exclusions", "flags")},
        pairs=list(face_pairs(result)) if faces else [],
    )


def _series(result: StudyResult, measure: str, region: str, days: list[float]) -> dict[str, Any]:
    overview, series = result.overview, {"measure": measure, "region": region}
    has_baseline = overview.design.has_baseline

    def rows(name: str, key: str) -> dict[tuple[Any, ...], Any]:
        table = where(result[name], **series)
        table = table[table["day"].isin([*days, overview.main_day])].sort_values(["day", key])
        return {(row.day, getattr(row, key)): row for row in table.itertuples()}

    tests, mixed = rows("comparisons", "contrast"), where(result["mixed"], **series)
    declared = any((each.measure, each.region) == (measure, region) for each in overview.plan.endpoints)
    reasons = [row.withheld for row in tests.values() if pd.notna(row.withheld)]
    # With no change to show, a plot would show the camera's. A baseline's plot leaves those out by itself.
    changes = [row for row in tests.values() if (row.contrast in overview.design.arms) == has_baseline]
    is_blank = bool(reasons) and all(pd.notna(row.withheld) for row in changes)
    return {
        "title": wording.series_title(overview, measure, region),
        "outcome": overview.measures[measure],
        "declared": declared,
        "plot": None if is_blank else figures.course_plot(result, measure, region, days),
        "withheld": {key for key, row in tests.items() if pd.notna(row.withheld)},
        "why_withheld": next(iter(reasons), None),
        "width": pd.Series([row.ci_high - row.ci_low for row in tests.values()], dtype=float).max(),
        "arms": [] if is_blank and not has_baseline else list(rows("summary", "arm").values()),
        "tests": [row for row in tests.values() if row.contrast in overview.design.main_contrasts],
        "people": []
        if is_blank
        else [*where(result["individuals"], **series).head(NOTES_LISTED).itertuples()],
        "cleaned": rows("sensitivity", "contrast")
        if where(result["values"], **series)["outlier"].any()
        else {},
        "overall": list(mixed[mixed["day"].isna() & mixed["estimate"].notna()].itertuples()),
        "failures": mixed["failure"].dropna().unique().tolist() if np.count_nonzero(days) > 1 else [],
    }


def _agreement(result: StudyResult) -> list[Any]:
    """The declared endpoints, then the measures that follow the graders most closely, one region of each."""
    table, endpoints = result["agreement"], result.overview.plan.endpoints
    series = pd.MultiIndex.from_frame(table[SERIES])
    table = table.assign(declared=series.isin([(each.measure, each.region) for each in endpoints]))
    table = table.assign(strength=table["spearman"].abs()).sort_values(
        ["declared", "strength"], ascending=False
    )
    keys = ["basis", "scale", "graded_region"]
    best = table.drop_duplicates(["measure", *keys]).groupby(keys, observed=True).head(AGREEMENTS)
    return list(best.sort_values(keys, kind="stable").itertuples())


def _notes(log: pd.DataFrame) -> dict[str, Any]:
    """A count for each kind, and the rows of the rarer kinds. The common kinds can have thousands of rows."""
    kinds = log.groupby("code").agg(rows=("row", "nunique"), row=("row", "first"), reason=("reason", "first"))
    rare = log[log["code"].map(kinds["rows"]).between(2, NOTES_LISTED) & (log["code"] != "outlier")]
    return {
        "kinds": list(kinds.sort_values("rows", ascending=False).itertuples()),
        "rows": list(rare.drop_duplicates(["row", "reason"]).head(NOTES_LISTED).itertuples()),
    }
