"""The report's first page: the question, the design, the flow of subjects and the responders."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cutis.report.study.findings import leading_rows
from cutis.report.study.wording import change_unit, counted, figure, series_name, when
from cutis.study.result import Overview, StudyResult
from cutis.study.stats.changes import SERIES, where
from cutis.study.stats.comparisons import arm_differences
from cutis.study.timepoints import visit_name

DESIGNS = {
    "single-arm": "Single-arm, against each subject's baseline",
    "parallel-group": "Parallel-group, one arm for each subject",
    "split-face": "Split-face, two arms on each subject",
    "crossover": "Crossover, one arm after another",
    "on-off": "On/off series, in alternating periods",
}
VISITS_NAMED = 6


@dataclass(frozen=True)
class Responders:
    definition: str
    strict_definition: str  # of those who are also counted in `strict`; empty if there is none
    rows: list[tuple[str, int, int, int]]  # the arm, its responders, the strict ones, and all who were seen


def question(overview: Overview) -> str:
    """The protocol's question, or else one made from its primary endpoint."""
    design, primary = overview.design, overview.plan.primary
    if overview.plan.question:
        return overview.plan.question
    what, at = "any measure", ""
    if primary and primary.measure in overview.measures:
        what, at = series_name(overview, primary.measure, primary.region), when(overview, overview.main_day)
        what = what[0].lower() + what[1:] if what[1:2].islower() else what
    if not design.pairs:
        return f"Does {what} differ from baseline{at}?"
    if set(design.arms) == {"on", "off"}:
        return f"Does {what} differ between days on and off the treatment?"
    *first, last = sorted(design.arms, key=lambda arm: arm == design.control)
    return f"Does {what} differ between {', '.join(first)} and {last}{at}?"


def design_facts(result: StudyResult) -> dict[str, str]:
    overview = result.overview
    design, visits = overview.design, [day for day in overview.schedule.visits if day > 0]
    centres = result["covariates"].get("centre", pd.Series()).nunique()
    enrolled = max(overview.subjects, result["subjects"]["subject"].nunique())  # some may be skipped
    facts = {
        "Design": DESIGNS[design.kind],
        "Subjects": f"{enrolled:,}" + f", in {centres} centres" * (centres > 1),
    }
    if design.pairs:
        facts["Arms"] = ", ".join(arm + " (control)" * (arm == design.control) for arm in design.arms)
    if design.kind == "on-off":
        periods = counted(result["values"]["period"].max(), "period")
        facts["Length"] = f"{'Up to ' * (overview.subjects > 1)}{overview.main_day + 1} days, in {periods}"
    elif len(visits) > VISITS_NAMED:
        facts["Visits"] = f"{len(visits)}, from {visit_name(visits[0])} to {visit_name(visits[-1])}"
    else:
        names = ", ".join(["baseline"] * design.has_baseline + [visit_name(day) for day in visits])
        facts["Visits"] = names.capitalize() + " of each period" * (design.kind == "crossover")
    measures, photos = list(overview.measures.values()), overview.photos.listed
    names = measures[0].title if len(measures) == 1 else f"{len(measures)} measures"
    facts["Measured"] = f"{names}, from {counted(photos, 'photo') if photos else 'a table of readings'}"
    return facts


def flow_rows(result: StudyResult) -> list[tuple[str, bool, list[int]]]:
    """A CONSORT table: each row's title, whether it is a loss, and its count in each arm."""
    overview, flow = result.overview, result["flow"].set_index("arm")
    if flow.empty:
        return []
    # Someone who completed one arm of a paired design has nothing to compare it with.
    flow["unpaired"] = flow["completed"] - flow["deviated"] - flow["per_protocol"]
    visit, series = visit_name(overview.main_day), overview.design.kind == "on-off"
    titles = {
        "enrolled": "Enrolled",
        "skipped": "Excluded by the protocol",
        "no_baseline": "No usable baseline",
        "left": "Too few days on and off" if series else f"Left before {visit}",
        "missed": f"Missed {visit} or its window",
        "photo_unusable": f"No usable photo at {visit}",
        "completed": "Completed" if series else f"Measured at {visit}",
        "deviated": "Deviated from the protocol",
        "unpaired": "Lacked the other arm",
        "per_protocol": "Per-protocol set",
        "analysed": "In the main analysis",
    }
    totals: tuple[str, ...] = ("enrolled", "completed", "per_protocol", "analysed")
    if series:
        values = where(result["values"], **dict(zip(SERIES, overview.featured[0], strict=True)))
        counts = {"Periods": ["subject", "period"], "Days measured": ["subject", "day"], "Readings": ["row"]}
        for title, keys in counts.items():
            flow[title] = values.drop_duplicates(["arm", *keys])["arm"].astype(object).value_counts()
        titles = ({} if overview.subjects == 1 else titles) | {title: title for title in counts}
        totals += tuple(counts)
    flow = flow.reindex(overview.design.arms).fillna(0).astype(int)
    return [
        (title, name not in totals, flow[name].tolist())
        for name, title in titles.items()
        if name in totals or flow[name].any()
    ]


def count_responders(result: StudyResult) -> Responders | None:
    overview = result.overview
    design = overview.design
    if not overview.featured or overview.featured[0][0] not in overview.measures or not overview.main_day:
        return None
    if overview.subjects == 1:
        return None
    lead = dict(zip(SERIES, overview.featured[0], strict=True))
    if where(result["comparisons"], **lead, day=overview.main_day)["withheld"].notna().any():
        return None  # The camera would decide who responded.
    measure, region = overview.featured[0]
    better = overview.measures[measure].better
    # Where neither direction is known to be better, the count follows that of the leading result.
    way = better or ("higher" if leading_rows(result)["estimate"].sum() > 0 else "lower")
    sign = 1 if way == "higher" else -1
    if design.kind == "on-off":
        people = where(result["individuals"], measure=measure, region=region).dropna(subset="estimate")
        gain, clear = sign * people["estimate"], people["ci_low"] * people["ci_high"] > 0
        definition = f"Read {way} on the first arm than on the second"
        return _tally(people["contrast"], gain > 0, clear, definition, "clearly, by their own interval")
    changes = where(result["changes"], measure=measure, region=region, day=overview.main_day)
    if not design.has_baseline:
        pairs = [arm_differences(changes, *pair).assign(arm=" - ".join(pair)) for pair in design.pairs]
        both = pd.concat(pairs or [changes], ignore_index=True)
        return _tally(both["arm"], sign * both["change"] > 0, False, f"Read {way} on the first arm", "")
    verb, gain = "Improved" if better else "Rose" if sign > 0 else "Fell", sign * changes["change"]
    if (percent := overview.plan.responder_percent) is not None:
        enough = (gain > 0) & (gain >= changes["baseline"].abs() * (percent / 100 - 1e-12))
        return _tally(changes["arm"], enough, False, f"{verb} by at least {percent:g}% of their baseline", "")
    limit = where(result["reliability"], measure=measure, region=region, basis="between days")["sdc"].max()
    size = f"{figure(limit)} {change_unit(overview, measure)}".rstrip()
    strict = f"by more than day-to-day noise ({size})" if limit > 0 else ""
    return _tally(changes["arm"], gain > 0, gain > limit, f"{verb} by any amount", strict)


def _tally(
    arms: pd.Series, responded: pd.Series, strict: pd.Series | bool, definition: str, strict_definition: str
) -> Responders | None:
    marks = pd.DataFrame({"any": responded, "strict": np.logical_and(responded, strict), "seen": True})
    rows = list(marks.groupby(arms.astype(str)).sum().itertuples(name=None))
    return Responders(definition, strict_definition, rows) if rows else None
