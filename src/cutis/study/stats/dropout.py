"""Who reached the main visit, and how far the main result depends on those who did not."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from cutis.study.design import Design, contrast_name
from cutis.study.stats.changes import SERIES
from cutis.study.stats.contrasts import MMRM, estimate_contrasts
from cutis.study.stats.paired import with_t_interval
from cutis.tables import keyword
from cutis.tables.people import without_zeros

# What became of a subject by the main visit. Each subject has exactly one of these in each of their arms.
STATUSES = ["completed", "skipped", "no_baseline", "left", "missed", "photo_unusable"]
SUBJECTS = ["subject", "arm", "centre", "status", "analysed", "per_protocol", "deviation"]
FLOW = ["arm", "enrolled", *STATUSES[1:], "completed", "analysed", "deviated", "per_protocol"]
ANALYSES = [
    *(*SERIES, "day", "contrast", "analysis", "centre", "n", "estimate", "se", "df", "ci_low", "ci_high"),
    *("p", "method", "missing_share", "tipping_point"),
]
PLACE = ["subject", "arm"]


def follow_subjects(
    entries: pd.DataFrame, changes: pd.DataFrame, design: Design, day: float, main: pd.DataFrame
) -> pd.DataFrame:
    """A row for each subject and arm, with their status for one measure and region at `day`.

    `changes` and `main` hold that series' changes and its main results. `entries` needs `has_value`.
    """
    roster = _roster(entries, design)

    def among(rows: pd.DataFrame) -> np.ndarray:
        return roster.index.isin(pd.MultiIndex.from_frame(rows[PLACE].astype(object)))

    completed = among(changes[changes["day"] == day])
    planned = np.unique(entries["visit"][entries["visit"] < day])
    # A later visit shows that the subject had not left. So does a reading outside the visit's window.
    stray = entries["visit"].isna() & (entries["day"] > (planned.max(initial=0) + day) / 2)
    conditions = {
        "completed": completed,
        "no_baseline": design.has_baseline & among(entries) & ~among(changes[changes["day"] == 0]),
        "photo_unusable": among(entries[(entries["visit"] == day) & entries["photo"].notna()]),
        "missed": among(entries[entries["has_value"] & (stray | (entries["visit"] >= day))]),
    }
    # The MMRM uses everyone who came to any follow-up visit.
    analysed = among(changes[changes["day"] > 0]) if (main["method"] == MMRM).any() else completed
    so_far = entries[entries["visit"].fillna(entries["day"]) <= day]
    subjects = _with_sets(roster, so_far, analysed, completed, design)
    return subjects.assign(status=np.select(list(conditions.values()), list(conditions), "left"))[SUBJECTS]


def follow_series(entries: pd.DataFrame, individuals: pd.DataFrame, design: Design) -> pd.DataFrame:
    """`follow_subjects` for an on/off series, in which whoever has an estimate counts as completed."""
    roster = _roster(entries, design)
    fitted = roster.index.isin(individuals["subject"][individuals["estimate"].notna()], "subject")
    subjects = _with_sets(roster, entries, fitted, fitted, design)
    return subjects.assign(status=np.where(fitted, "completed", "left"))[SUBJECTS]


def with_skipped(
    subjects: pd.DataFrame, exclusions: pd.DataFrame, design: Design, renamed: Mapping[str, Mapping[str, str]]
) -> pd.DataFrame:
    """Adds the subjects whose every row the protocol skips, since they were enrolled too.

    Their rows were never read, so they hold names as typed. An arm that is skipped whole is not counted.
    """
    meant = {keyword(old): new for changes in renamed.values() for old, new in changes.items()}
    arms = {keyword(arm): arm for arm in design.arms}
    people = zip(subjects["subject"], subjects["centre"], strict=True)
    known = {without_zeros(name.removeprefix(f"{centre}/")) for name, centre in people}
    in_every_arm = design.kind != "parallel-group" and subjects["subject"].nunique() * len(arms) == len(
        subjects
    )
    found: dict[tuple[str, str], str] = {}
    for typed in exclusions.loc[exclusions["code"] == "skipped", PLACE].drop_duplicates().to_numpy():
        name, arm = (meant.get(keyword(text), text) for text in typed)
        if not name or without_zeros(name) in known:
            continue
        if in_every_arm and (not arm or keyword(arm) in arms):
            found |= {(keyword(name), each): name for each in design.arms}
        elif keyword(arm) in arms:
            found[keyword(name), arms[keyword(arm)]] = name
    rows = [(name, arm, "", "skipped", False, False, "") for (_, arm), name in found.items()]
    return (
        pd.concat([subjects, pd.DataFrame(rows, columns=SUBJECTS)], ignore_index=True) if rows else subjects
    )


def count_flow(subjects: pd.DataFrame) -> pd.DataFrame:
    """The counts of a CONSORT diagram, with a row for each arm."""
    completed = subjects["status"] == "completed"
    marks = subjects.assign(
        enrolled=True,
        deviated=completed & (subjects["deviation"] != ""),
        **{status: subjects["status"] == status for status in STATUSES},
    )
    return marks.groupby("arm")[FLOW[1:]].sum().reset_index()


def robustness_checks(
    main: pd.DataFrame,
    changes: pd.DataFrame,
    subjects: pd.DataFrame,
    design: Design,
    covariates: pd.DataFrame,
    day: float,
) -> Iterator[pd.DataFrame]:
    """One series' result in the per-protocol set, under a conservative assumption, and in each centre."""

    def refitted(chosen: pd.DataFrame, days: pd.Series) -> pd.DataFrame:
        rows = changes[days].merge(chosen[PLACE], on=PLACE)
        table = estimate_contrasts(rows, design, covariates, day, with_arms=False)
        return table[table["day"] == day]

    yield refitted(subjects[subjects["per_protocol"]], changes["day"] == day).assign(analysis="per_protocol")
    yield _jump_to_reference(main, subjects, design)
    subjects = subjects[subjects["status"] != "skipped"]
    if subjects["centre"].nunique() > 1:
        for centre, own in subjects.groupby("centre"):
            yield refitted(own, changes["day"].notna()).assign(analysis="centre", centre=centre)


def _jump_to_reference(main: pd.DataFrame, subjects: pd.DataFrame, design: Design) -> pd.DataFrame:
    """The result if the treatment made no difference for those who are missing.

    Giving an arm's missing subjects the other arm's mean shrinks the contrast by their share. The standard
    error stays that of the main analysis, so that the assumption adds no information. The tipping point is
    how much less favourable than predicted their mean must be for the main interval to reach zero.
    """
    missing = (subjects["status"] != "completed").groupby(subjects["arm"]).mean()
    shares = {arm: missing[arm] for arm in design.arms}
    for pair in design.pairs:
        own = subjects[subjects["arm"].isin(pair)]
        people = (own["status"] != "completed").groupby(own["subject"])
        paired = people.any()[people.size() == 2]
        # In parallel groups it is applied to the arm that lost more, whichever that is.
        shares[contrast_name(*pair)] = paired.mean() if len(paired) else missing[list(pair)].max()
    share = main["contrast"].map(shares).astype(float)
    nearer_end = np.minimum(main["ci_low"].abs(), main["ci_high"].abs())
    significant = main["ci_low"] * main["ci_high"] > 0
    return with_t_interval(main.assign(estimate=main["estimate"] * (1 - share))).assign(
        analysis="conservative",
        method="jump to reference" if design.pairs else "return to baseline",
        missing_share=share,
        tipping_point=(nearer_end / share).where(significant & (share > 0)),
    )


def _roster(entries: pd.DataFrame, design: Design) -> pd.DataFrame:
    """Each subject's centre, indexed by subject and arm."""
    roster = entries[[*PLACE, "centre"]].astype(object).drop_duplicates(PLACE)
    # Someone who left a crossover after one period has no row for their other arm.
    arms_each = roster.groupby("subject").size().max()
    if design.kind != "parallel-group" and arms_each == len(design.arms):
        people = roster.drop(columns="arm").drop_duplicates("subject")
        roster = people.merge(pd.DataFrame({"arm": design.arms}), "cross")
    return roster.set_index(PLACE).sort_index()


def _with_sets(
    roster: pd.DataFrame, entries: pd.DataFrame, analysed: np.ndarray, completed: np.ndarray, design: Design
) -> pd.DataFrame:
    deviations = entries[entries["deviation"] != ""].astype({"subject": object, "deviation": object})
    subjects = roster.reset_index()
    first = deviations.groupby("subject")["deviation"].first().to_dict()
    deviation = subjects["subject"].map(lambda name: first.get(name, ""))
    subjects = subjects.assign(deviation=deviation, analysed=analysed)
    subjects["per_protocol"] = completed & (deviation == "")
    if design.pairs and design.kind != "parallel-group":  # a subject with one arm has nothing to compare
        for name in ("analysed", "per_protocol"):
            subjects[name] &= subjects.groupby("subject")[name].transform("sum") > 1
    return subjects
