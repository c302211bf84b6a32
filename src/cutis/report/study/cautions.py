"""What limits a study's result. Warnings go beside the headline and to the terminal, and cautions below."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from cutis.report.study.wording import ANALYSIS_TITLES, counted, figure, interval, series_name, when
from cutis.study.design import contrast_name
from cutis.study.log import some
from cutis.study.protocol import ALPHA
from cutis.study.result import StudyResult
from cutis.study.stats.changes import group_ids, where
from cutis.study.stats.contrasts import MMRM
from cutis.study.stats.on_off import FEWEST_PEOPLE
from cutis.visits.mismatch import MISMATCHES

FEW_SUBJECTS = 10
FEW_PERIODS = 4
MANY_SUBJECTS_LOST = 0.15  # of any one arm; a single subject must make up twice that
MANY_PHOTOS_LOST = 0.1
UNEQUAL_ARMS = 0.8  # the smaller arm over the larger, with a gap of more than `USUAL_GAP` subjects
USUAL_GAP = 3
FAR_RANGES = 6  # beyond the middle 90% of values, in widths of that range; skewed counts seldom get there
ONE_SIDED = 0.9  # of subjects with an arm on the same side


def list_warnings(result: StudyResult) -> Iterator[str]:
    overview, flow = result.overview, result["flow"]
    many = many_left_out(result, overview.design.arms)
    if "subjects" in many:
        at, lost = when(overview, overview.main_day), flow["enrolled"] - flow["completed"]
        arms = [f"{count} of {total}" for count, total in zip(lost, flow["enrolled"], strict=True)]
        named = ", ".join(f"{count} with {arm}" for count, arm in zip(arms, flow["arm"], strict=True))
        yield f"Many subjects are missing or left out{at}: {named if len(arms) > 1 else arms[0]}."
    if "photos" in many:
        yield (
            f"Many photos were left out: {_unused_photos(result):,} of {overview.photos.listed:,}. "
            "The reasons are in exclusions.csv."
        )
    yield from _withheld(result)
    yield from _unequal_arms(result, as_if_planned=False)
    yield from _far_values(result)
    checks = result["analyses"].dropna(subset="p")
    for main in where(checks, analysis="main").itertuples():
        others = where(checks[checks["analysis"].isin(ANALYSIS_TITLES)], contrast=main.contrast)
        # Fewer subjects alone can cost the per-protocol set its significance, so only a clear fall counts.
        weaker = (others["analysis"] == "conservative") | (others["estimate"] / main.estimate < 0.8)
        failed = others[weaker & (others["p"] >= ALPHA)]
        if main.p < ALPHA and len(failed):
            first = next(failed.itertuples())
            whose = f" for {main.contrast}" if len(overview.design.main_contrasts) > 1 else ""
            name = first.analysis.replace("_", "-")
            yield f"The result{whose} does not hold in the {name} analysis, which gives {interval(first)}."
    yield from _model_warning(result)


def _withheld(result: StudyResult) -> Iterator[str]:
    reasons = result["comparisons"]["withheld"].dropna()
    if len(reasons):
        yield (
            f"{counted(len(reasons), 'estimate')} of {len(result['comparisons']):,} withheld, as a change "
            "in how the photos were taken could explain them. The commonest cause is that "
            f"{reasons.mode()[0]}. comparisons.csv gives each reason."
        )


def many_left_out(result: StudyResult, arms: Collection[str]) -> list[str]:
    """Which of `subjects` and `photos` the study has lost many of. Only the subjects of `arms` count."""
    overview, flow = result.overview, result["flow"][result["flow"]["arm"].isin(arms)]
    lost = flow["enrolled"] - flow["completed"]
    subjects = (lost / flow["enrolled"] >= np.where(lost > 1, 1, 2) * MANY_SUBJECTS_LOST).any()
    photos = _unused_photos(result) >= MANY_PHOTOS_LOST * overview.photos.listed > 0
    return ["subjects"] * bool(overview.main_day and subjects) + ["photos"] * bool(photos)


def _unequal_arms(result: StudyResult, as_if_planned: bool) -> Iterator[str]:
    """Unequal arms are the only trace of subjects who were deleted from the manifest.

    They deserve a warning, unless their sizes are in a ratio that trials plan for, such as 2:1.
    """
    sizes = result["flow"]["enrolled"]
    fewest, most = sizes.min(), sizes.max()
    unequal = fewest <= UNEQUAL_ARMS * most and most - fewest > USUAL_GAP
    if result.overview.design.kind != "parallel-group" or not unequal:
        return
    ratios = (sizes / fewest).round()
    if ((sizes / ratios - fewest).abs() <= max(1, fewest / 20)).all() == as_if_planned:
        yield (
            f"The arms differ in size, from {fewest} to {most}. If subjects who left were deleted from the "
            "manifest, put them back: without them the result can be biased."
        )


def _far_values(result: StudyResult) -> Iterator[str]:
    """One lost decimal point can decide a result, and cleaning cannot see it in a trial with few visits."""
    overview = result.overview
    if not overview.featured:
        return
    measure, region = overview.featured[0]
    values = where(result["values"], measure=measure, region=region).dropna(subset="visit")
    # Readings just after application are meant to differ from the rest.
    values = values[(values["visit"] % 1 == 0) == (overview.main_day % 1 == 0)]
    if len(values) < FEW_SUBJECTS:
        return
    low, high = values["value"].quantile(0.05, "higher"), values["value"].quantile(0.95, "lower")
    reach = FAR_RANGES * (high - low)
    far = values[~values["value"].between(low - reach, high + reach)]
    if reach > 0 and len(far):
        rows = some([f"{figure(each.value)} in row {each.row}" for each in far.itertuples()])
        yield (
            f"Most values of {series_name(overview, measure, region)} lie between {figure(low)} and "
            f"{figure(high)}, but the analysis includes {rows}. Check for a mistake."
        )


def _unused_photos(result: StudyResult) -> int:
    """The rows with a photo that gave no value, or none for the primary endpoint."""
    photos, primary = result["photos"], result.overview.plan.primary
    if photos.empty:
        return 0
    used = photos[photos["status"] == "used"]
    if primary:  # The values of merged views stand in the row of the first.
        values = where(result["values"], measure=primary.measure, region=primary.region)
        keys = ["subject", "side", "day", "time_of_day", *["row"] * (not _has_views(used))]
        used = used[used["row"].isin(values["row"]).groupby(group_ids(used, keys)).transform("any")]
    return photos["row"][~photos["row"].isin(used["row"])].nunique()


def _has_views(photos: pd.DataFrame) -> bool:
    return "view" in photos and photos["view"].nunique() > 1


def _model_warning(result: StudyResult) -> Iterator[str]:
    """Without dropout, the analysis of one visit is as good as the MMRM, and needs no remark."""
    main, flow = where(result["analyses"], analysis="main").dropna(subset="p"), result["flow"]
    if main.empty or (main["method"] == MMRM).all() or not (flow["left"] + flow["missed"]).any():
        return
    series = {"measure": main["measure"].iloc[0], "region": main["region"].iloc[0]}
    days = where(result["changes"], **series)["day"]
    if days[(days > 0) & ((days % 1 == 0) == (result.overview.main_day % 1 == 0))].nunique() > 1:
        reason = next(
            iter(where(result["mixed"], **series)["failure"].dropna()), "too few came to that visit"
        )
        yield (
            f"The model for repeated measures could not be used: {reason}. "
            "The result is from those who came to the visit alone, so dropout may bias it."
        )


def list_cautions(result: StudyResult) -> Iterator[str]:
    """The most important come first."""
    overview = result.overview
    design = overview.design
    if design.kind != "on-off" and not (result["changes"]["day"] > 0).any():
        yield "No subject has both a baseline and a later visit, so there is nothing to compare."
        return
    if overview.plan.primary is None:
        yield "No primary endpoint was declared, so every result here is exploratory."
    compared = set(result["comparisons"]["contrast"].unique())
    if lacking := [" and ".join(pair) for pair in design.pairs if contrast_name(*pair) not in compared]:
        yield f"{some(lacking)} could not be compared: nobody in one arm has a baseline and a later value."
    if design.control is None:
        lack = (
            "No arm was named as the control. An arm's own" if design.pairs else "There is no control, so a"
        )
        yield f"{lack} change may come from season, habits or the instrument, not a product."
    yield from _series_cautions(result) if design.kind == "on-off" else _visit_cautions(result)
    yield from _photo_cautions(result)
    if design.pairs:
        yield "A difference is down to the product only if arms were assigned at random and treated alike."


def _visit_cautions(result: StudyResult) -> Iterator[str]:
    overview, changes, flow = result.overview, result["changes"], result["flow"]
    kind, day = overview.design.kind, overview.main_day
    stayed = where(changes, day=day)["subject"].nunique()
    if 0 < stayed < FEW_SUBJECTS:
        yield f"The result rests on {counted(stayed, 'subject')}, which says little about anyone else."
    if (flow["completed"] < flow["enrolled"]).any():
        modelled = (result["analyses"]["method"] == MMRM).any()
        like = "others in their arm with similar earlier results" if modelled else "those who stayed"
        yield f"The analysis assumes that subjects who are missing would have done like {like}."
    elif flow.empty and stayed < (1 - MANY_SUBJECTS_LOST) * overview.subjects:
        missing = f"{overview.subjects - stayed} of {overview.subjects} subjects are missing"
        yield f"{missing}{when(overview, day)}, and may not be typical."
    yield from _unequal_arms(result, as_if_planned=True)
    if kind == "crossover":
        yield "The analysis assumes that a product stops acting before the next period begins."
    if kind == "split-face":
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


def _series_cautions(result: StudyResult) -> Iterator[str]:
    fitted = result["individuals"].dropna(subset="estimate")
    people = fitted["subject"].nunique()
    if 0 < people < FEWEST_PEOPLE:
        yield f"The result holds only for {'this person' if people == 1 else 'these two people'}."
        yield "Anything else that changes from one period to the next can look like the treatment."
    if people and (periods := fitted["periods"].max()) < FEW_PERIODS:
        yield f"There are only {periods} periods, so the result rests on very few switches."
    elif people > 1:
        starts = result["values"].sort_values("period").groupby("subject", observed=True)["arm"].first()
        if starts.nunique() == 1:
            yield "Everyone began with the same arm, so an event that they all shared can bias the result."
    yield "The analysis assumes that a treatment starts and stops acting at once. It understates a slow one."


def _photo_cautions(result: StudyResult) -> Iterator[str]:
    flags, listed = result["flags"], result.overview.photos.listed
    anchor = "their baseline" if result.overview.design.has_baseline else "the reference photo"
    if count := flags["row"][flags["code"].isin({each.code for each in MISMATCHES.values()})].nunique():
        yield (
            f"{count:,} of {listed:,} photos differ from {anchor} in light, focus, pose or expression, "
            "in a way that could not be corrected. They are included."
        )
    if count := where(flags, code="duplicate")["row"].nunique():
        yield f"{count:,} rows use a photo that another row also uses. They are included."
