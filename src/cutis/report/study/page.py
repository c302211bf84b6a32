"""The report: one self-contained page."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cutis.files import write_text
from cutis.report.page import render_page
from cutis.report.study import figures, wording
from cutis.report.study.faces import face_pairs
from cutis.report.study.findings import gather_findings, where
from cutis.study.photos.compare import LEAST_SHARED
from cutis.study.protocol import ALPHA
from cutis.study.result import REPORT_FILE, StudyResult
from cutis.study.stats.over_visits import MOST_VISITS, thinned

RANKED = 10
NOTES_LISTED = 25
FORESTS = 6


def write_report(result: StudyResult, folder: str | Path, faces: bool = False) -> Path:
    """Writes a study's report as one self-contained page.

    Args:
        result: A finished study.
        folder: Where to write `report.html`.
        faces: Whether to show some subjects' photos.

    Returns:
        The path of the page.

    Example:
        >>> page = cutis.write_report(cutis.read_study("trial"), "trial")
    """
    path = Path(folder) / REPORT_FILE
    write_text(path, render_report(result, faces))
    return path


def render_report(result: StudyResult, faces: bool = False) -> str:
    overview, changes = result.overview, result["changes"]
    later = np.unique(changes["day"][changes["day"] > 0])
    days = [0, *thinned(later, overview.main_day)]
    counts = changes[changes["day"].isin(days)].groupby(["arm", "day"], observed=True)["subject"].nunique()
    forests = [(name, figures.forest_rows(result, name)) for name in overview.design.main_contrasts[:FORESTS]]
    reliability, years = result["reliability"], result["youthfulness"]
    return render_page(
        "study.html",
        study=overview,
        say=wording,
        findings=gather_findings(result),
        days=days,
        thinned=len(later) > MOST_VISITS,
        most_visits=MOST_VISITS,
        least_shared=LEAST_SHARED,
        counts={arm: [counts.get((arm, day), 0) for day in days] for arm in overview.design.arms},
        values=len(result["values"]),
        outliers=int(result["values"]["outlier"].sum()),
        forests=[(name, figures.forest_plot(overview, rows)) for name, rows in forests if len(rows)],
        series=[
            _series(result, measure, region, days)
            for measure, region in overview.featured
            if where(changes, measure=measure, region=region)["day"].any()  # it has a change to show
        ],
        years=list(years[years["day"].isin(days)].itertuples()),
        alpha=ALPHA,
        trends=list(result["trends"].head(RANKED).itertuples()),
        reliability=[
            row
            for measure, region in overview.featured
            for row in where(reliability, measure=measure, region=region).itertuples()
        ],
        notes={name: _notes(result[name]) for name in ("exclusions", "flags")},
        pairs=list(face_pairs(result)) if faces else [],
    )


def _series(result: StudyResult, measure: str, region: str, days: list[int]) -> dict[str, Any]:
    def rows(name: str, *key: str) -> dict[tuple[Any, ...], Any]:
        table = where(result[name], measure=measure, region=region)
        table = table[table["day"].isin(days) | table["day"].isna()].sort_values(["day", *key])
        return {tuple(getattr(row, name) for name in ("day", *key)): row for row in table.itertuples()}

    design, values = result.overview.design, where(result["values"], measure=measure, region=region)
    tests, mixed = rows("comparisons", "contrast"), where(result["mixed"], measure=measure, region=region)
    return {
        "title": wording.series_title(result.overview, measure, region),
        "outcome": result.overview.measures[measure],
        "plot": figures.course_plot(result, measure, region, days),
        "width": pd.Series([row.ci_high - row.ci_low for row in tests.values()], dtype=float).max(),
        "arms": list(rows("summary", "arm").values()),
        "tests": [row for row in tests.values() if row.contrast in design.main_contrasts],
        "cleaned": rows("sensitivity", "contrast") if values["outlier"].any() else {},
        "mixed": rows("mixed", "contrast"),
        "overall": list(mixed[mixed["day"].isna() & mixed["failure"].isna()].itertuples()),
        "failures": mixed["failure"].dropna().unique().tolist() if len(days) > 2 else [],
    }


def _notes(log: pd.DataFrame) -> dict[str, Any]:
    """A count for each kind, and the rows of the rarer kinds. Routine ones come in thousands."""
    kinds = log.groupby("code").agg(rows=("row", "nunique"), row=("row", "first"), reason=("reason", "first"))
    rare = log[log["code"].map(kinds["rows"]).between(2, NOTES_LISTED) & (log["code"] != "outlier")]
    return {
        "kinds": list(kinds.sort_values("rows", ascending=False).itertuples()),
        "rows": list(rare.drop_duplicates(["row", "reason"]).head(NOTES_LISTED).itertuples()),
    }
