"""The first section of the report: what the study found, and what to bear in mind."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cutis.report.study.wording import finding, interval, per_cent
from cutis.study.design import Design, contrast_name
from cutis.study.log import some
from cutis.study.protocol import ALPHA, Endpoint
from cutis.study.result import StudyResult
from cutis.study.stats.changes import SERIES
from cutis.study.stats.comparisons import PRIMARY

LISTED = 6
FEW_SUBJECTS = 10
MANY_LOST = 0.2
ONE_SIDED = 0.9  # of subjects with an arm on the same side


@dataclass(frozen=True)
class Findings:
    primary: list[tuple[str, list[str]]]  # each sentence with those that back it or qualify it
    secondary: list[str]
    multiplicity: str
    cautions: list[str]


def where(table: pd.DataFrame, **values: Any) -> pd.DataFrame:
    return table[np.logical_and.reduce([table[name] == value for name, value in values.items()])]


def gather_findings(result: StudyResult) -> Findings:
    overview, table = result.overview, result["comparisons"]
    main = table[table["contrast"].isin(overview.design.main_contrasts)]
    primary = [
        (_sentence(result, row), list(_backing(result, row)))
        for row in where(main, family=PRIMARY).itertuples()
    ]
    if overview.plan.primary and not primary:
        primary = [(_why_no_result(result, overview.plan.primary), [])]
    rest = main[main["family"] != PRIMARY]
    today = where(rest, day=overview.main_day).sort_values(["p_adjusted", "p"], kind="stable")
    if len(today) > LISTED:
        featured = pd.MultiIndex.from_frame(today[SERIES]).isin(overview.featured)
        today = today[today["p_adjusted"] < ALPHA if today["p"].notna().any() else featured]
        today = today.drop_duplicates(["measure", "contrast"]).head(LISTED)
    secondary = [_sentence(result, row) for row in today.itertuples()]
    return Findings(primary, secondary, _multiplicity(rest, overview.design), list(_cautions(result)))


def _why_no_result(result: StudyResult, primary: Endpoint) -> str:
    opening, log = "The primary endpoint has no result:", result["exclusions"]
    if len(where(result["values"], measure=primary.measure, region=primary.region)):
        return f"{opening} too few subjects have it both at baseline and on its day."
    sentence = f"{opening} the study has no value of {primary.measure} on {primary.region}."
    if log.empty or not result.overview.photos.listed:
        return sentence
    first = where(log, code=log["code"].mode()[0]).iloc[0]
    return f"{sentence} The commonest exclusion is as in row {first['row']}: {first['reason']}."


def _sentence(result: StudyResult, row: Any) -> str:
    own = where(result["summary"], measure=row.measure, region=row.region, day=row.day, arm=row.contrast)
    return finding(result.overview, row, own["percent"].mean())


def _backing(result: StudyResult, row: Any) -> Iterator[str]:
    series = {"measure": row.measure, "region": row.region, "day": row.day}
    arms = where(result["summary"], **series).dropna(subset="percent")
    if len(arms) > 1:
        changes = ", ".join(f"{per_cent(each.percent)} with {each.arm}" for each in arms.itertuples())
        yield f"From baseline, the mean changed by {changes}."
    # Where cleaning dropped nothing, its result is the same one again and backs nothing.
    cleaned = where(result["values"], measure=row.measure, region=row.region)["outlier"].any()
    checks = {"sensitivity": "Without outliers"} if cleaned else {}
    for name, title in (checks | {"mixed": "In the mixed model"}).items():
        for other in where(result[name], **series, contrast=row.contrast).dropna(subset="p").itertuples():
            agrees = (other.p < ALPHA) == (row.p < ALPHA)
            yield f"{title}, the estimate is {interval(other)}" + (
                "." if agrees else ", so the conclusion depends on the analysis."
            )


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


def _cautions(result: StudyResult) -> Iterator[str]:
    overview, changes = result.overview, result["changes"]
    design, day = overview.design, overview.main_day
    if not (changes["day"] > 0).any():
        yield "No subject has both a baseline and a later visit, so there is nothing to compare."
        return
    if overview.plan.primary is None:
        yield "No primary endpoint was declared, so every result here is exploratory."
    compared = set(result["comparisons"]["contrast"].unique())
    if lacking := [" and ".join(pair) for pair in design.pairs if contrast_name(*pair) not in compared]:
        need = "in the same subject and region" if design.kind == "split-face" else "in both arms"
        yield f"{some(lacking)} could not be compared: that needs a baseline and a later visit {need}."
    if design.control is None:
        lack = "No arm was named as the control" if design.pairs else "There is no control"
        yield f"{lack}, so a change may come from season, habits or the camera, not a product."
    else:
        yield "A difference is down to the product only if arms were assigned at random and treated alike."
    started, stayed = (where(changes, day=each)["subject"].nunique() for each in (0, day))
    if 0 < stayed < FEW_SUBJECTS:
        yield f"Day {day} rests on {stayed} subject{'s' * (stayed > 1)}, which says little about anyone else."
    if stayed < (1 - MANY_LOST) * started:
        yield f"{started - stayed} of {started} subjects are missing at day {day}, and may not be typical."
    if design.kind == "split-face":
        sides = result["values"][["subject", "arm", "side"]].drop_duplicates()
        shares = pd.crosstab(sides["arm"], sides["side"], normalize="index").drop(columns="", errors="ignore")
        if shares.empty:
            yield (
                "No sides are given, so the arms are paired by subject alone. "
                "If they are different people who share numbers, give each their own and run again."
            )
        elif (shares >= ONE_SIDED).any(axis=None):
            yield (
                "An arm is on the same side for nearly everyone, so a change in side lighting "
                "would look like a difference between arms."
            )
    flags = result["flags"]
    if count := flags["row"][flags["code"].isin(["light", "pose", "expression"])].nunique():
        yield (
            f"{count:,} of {overview.photos.listed:,} photos differ from their baseline in light, pose "
            "or expression. They are included."
        )
    for reason in where(flags, code="unlike_repeats")["reason"].unique():
        yield f"Manifest {reason}. If they are places or times, name that column region, side or time_of_day."
    if count := where(flags, code="duplicate")["row"].nunique():
        yield f"{count:,} rows use a photo that another row also uses. They are included."
    if result["photos"]["has_landmarks"].eq(False).any():
        yield (
            "Photos without a whole face cannot be matched to their baseline's skin, "
            "so a shift in framing reads as a change."
        )
