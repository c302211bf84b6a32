"""What the study found, in sentences for the report and the terminal."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cutis.measures.noise import matched_noise
from cutis.report.study.cautions import list_cautions, list_warnings, many_left_out
from cutis.report.study.wording import change_unit, figure, finding, headline, interval
from cutis.study.design import Design, contrast_name
from cutis.study.protocol import ALPHA, Endpoint
from cutis.study.result import StudyResult
from cutis.study.stats.changes import SERIES, where
from cutis.study.stats.comparisons import PRIMARY, SECONDARY

LISTED = 6
CHECKS = {
    "per_protocol": "In the per-protocol set, the estimate is",
    "conservative": "If those who are missing had no response, it is",
    "cleaned": "Without outliers, it is",
}


@dataclass(frozen=True)
class Findings:
    headlines: list[str]  # in plain words, one for each of `leading`
    leading: list[tuple[str, list[str]]]  # each sentence, with those that support or qualify it
    declared: bool  # whether `leading` is about a primary endpoint
    warnings: list[str]  # what nobody should read the result without
    secondary: list[str]
    exploratory: list[str]
    multiplicity: str
    cautions: list[str]

    @property
    def primary(self) -> list[tuple[str, list[str]]]:
        return self.leading if self.declared else []


def gather_findings(result: StudyResult) -> Findings:
    overview, table = result.overview, result["comparisons"]
    main = table[table["contrast"].isin(overview.design.main_contrasts)]
    rows = list(leading_rows(result).itertuples())
    leading = [(_sentence(result, row), list(_support(result, row))) for row in rows]
    headlines = [_headline(result, row) for row in rows]
    if overview.plan.primary and not rows:
        leading, headlines = [(_why_no_result(result, overview.plan.primary), [])], [""]
    rest = main[~main["family"].isin([PRIMARY, SECONDARY])]
    today = where(rest, day=overview.main_day).sort_values(["p_adjusted", "p"], kind="stable")
    if len(today) > LISTED:
        featured = pd.MultiIndex.from_frame(today[SERIES]).isin(overview.featured)
        today = today[today["p_adjusted"] < ALPHA if today["p"].notna().any() else featured]
        today = today.drop_duplicates(["measure", "contrast"]).head(LISTED)
    return Findings(
        headlines=headlines,
        leading=leading,
        declared=overview.plan.primary is not None,
        warnings=list(list_warnings(result)),
        secondary=[_sentence(result, row) for row in where(main, family=SECONDARY).itertuples()],
        exploratory=[_sentence(result, row) for row in today.itertuples()],
        multiplicity=_multiplicity(rest, overview.design),
        cautions=list(list_cautions(result)),
    )


def terminal_lines(result: StudyResult) -> list[str]:
    """The primary result, and any warning that goes with it."""
    findings = gather_findings(result)
    return [*(sentence for sentence, _ in findings.primary), *(f"Warning: {w}" for w in findings.warnings)]


def leading_rows(result: StudyResult) -> pd.DataFrame:
    """The main contrasts of the primary endpoint or, without one, of the first featured measure."""
    overview, table = result.overview, result["comparisons"]
    if not overview.featured:
        return table.iloc[:0]
    measure, region = overview.featured[0]
    rows = where(table, measure=measure, region=region, day=overview.main_day)
    return rows[rows["contrast"].isin(overview.design.main_contrasts)]


def reading_noise(result: StudyResult, measure: str, region: str, contrast: str) -> float:
    """The SD of a single reading when nothing has changed. NaN if it is unknown.

    It is the larger of the study's own repeats within a day and, for photos, the noise of a re-shoot. With
    neither, a change without a comparison is held to the variation between days.
    """
    overview, series = result.overview, {"measure": measure, "region": region}
    repeats = where(result["reliability"], **series).set_index("basis")["sd"]
    known = [repeats.get("within a day", np.nan)]
    if overview.photos.listed and (reshoot := matched_noise().get(measure)):
        # The figure is for a whole face. A smaller region has smaller totals, and less noise in them.
        level = abs(where(result["summary"], **series)["mean"].mean())
        whole = region == "face" or reshoot.cv_percent is None
        known.append(reshoot.sd if whole else min(reshoot.sd, level * (reshoot.cv_percent or 0) / 100))
    noise = pd.Series(known, dtype=float).max()
    uncompared = contrast in overview.design.arms
    return float(repeats.get("between days", np.nan) if np.isnan(noise) and uncompared else noise)


def _why_no_result(result: StudyResult, primary: Endpoint) -> str:
    opening, log = "The primary endpoint has no result:", result.portable("exclusions")
    if len(where(result["values"], measure=primary.measure, region=primary.region)):
        needed = "both at baseline and on its day" if result.overview.design.has_baseline else "in both arms"
        return f"{opening} too few subjects have it {needed}."
    sentence = f"{opening} the study has no value of {primary.measure} on {primary.region}."
    if log.empty or not result.overview.photos.listed:
        return sentence
    first = where(log, code=log["code"].mode()[0]).iloc[0]
    return f"{sentence} The commonest exclusion is as in row {first['row']}: {first['reason']}."


def _headline(result: StudyResult, row: Any) -> str:
    pairs = {contrast_name(*pair): pair for pair in result.overview.design.pairs}
    many = " and ".join(many_left_out(result, pairs.get(row.contrast, [row.contrast])))
    return headline(result.overview, row) + (f" Many {many} are missing." if many else "")


def _sentence(result: StudyResult, row: Any) -> str:
    own = where(result["summary"], measure=row.measure, region=row.region, day=row.day, arm=row.contrast)
    percent = 100 * row.estimate / own["baseline_mean"][own["percent"].notna()].mean() if len(own) else np.nan
    noise = reading_noise(result, row.measure, row.region, row.contrast)
    return finding(result.overview, row, percent, noise, list(result["covariates"].columns[1:]))


def _support(result: StudyResult, row: Any) -> Iterator[str]:
    """Each check whose data differ from those of the main analysis."""
    if pd.isna(row.p):
        return
    checks = where(result["analyses"], contrast=row.contrast).dropna(subset="p")
    for check in checks[checks["analysis"].isin(CHECKS)].itertuples():
        same_people = check.analysis == "per_protocol" and check.n == row.n
        if not same_people and not np.allclose([check.estimate, check.se], [row.estimate, row.se], 1e-6, 0):
            yield f"{CHECKS[check.analysis]} {interval(check)}."
        if pd.notna(check.tipping_point) and check.p < ALPHA:
            size = f"{figure(check.tipping_point)} {change_unit(result.overview, row.measure)}".rstrip()
            yield f"To undo the result, they would have to average {size} less of a response than predicted."


def _multiplicity(rest: pd.DataFrame, design: Design) -> str:
    tests = "tests between arms" if design.pairs else "tests"
    least = rest.groupby("family")["p_adjusted"].min().dropna()
    passed = (least < ALPHA).sum()
    if len(least) < 2:
        return (
            f"None of the exploratory {tests} passes Holm's correction." if len(least) and not passed else ""
        )
    return (
        f"{passed:,} of {len(least):,} families of {tests} {'holds' if passed == 1 else 'hold'} a result "
        f"that passes Holm's correction. Chance alone would put one in up to {ALPHA:.0%} of families, or "
        f"{ALPHA * len(least):.1f} of these."
    )
