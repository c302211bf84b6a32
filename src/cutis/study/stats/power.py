"""Sample sizes, from the exact power of the t-test and the information that dropout leaves."""

import math
from bisect import bisect_left
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import chdtri, nctdtr, stdtrit

from cutis.arrays import Array
from cutis.errors import UsageError
from cutis.study.protocol import ALPHA, Endpoint, Protocol, spelled_as
from cutis.study.result import StudyResult, read_study
from cutis.study.stats.changes import SERIES, where
from cutis.study.stats.comparisons import arm_differences
from cutis.study.stats.contrasts import MOST_VISITS, thinned
from cutis.study.stats.mmrm import FitError, fit_mmrm
from cutis.study.timepoints import visit_name

MOST_SUBJECTS = 1_000_000
FEWEST_COMPLETERS = 3  # in each arm or sequence
FEWEST_PILOT_DF = 3
USUAL_CORRELATION = 0.5
SD_MEANINGS = {
    "single-arm": "the change from baseline",
    "parallel-group": "the change from baseline, adjusted for the baseline",
    "split-face": "the difference between a subject's two sides in change from baseline",
    "crossover": "the difference between a subject's two periods",
    "on-off": "the effect, as estimated for each person from a series of the planned length",
}


@dataclass(frozen=True)
class SampleSize:
    """How many subjects a trial needs.

    Attributes:
        design: The kind of trial.
        subjects: The number to enrol in all.
        per_arm: The number to enrol in each arm. Except in parallel groups, that is everyone.
        completers: The number expected to reach the last visit.
        power: The power with that many subjects.
        effect: The effect to detect, in the measure's unit.
        sd: The standard deviation that was assumed.
        sd_of: What `sd` is the standard deviation of.
        dropout: The share who leave before the last visit.
        follow_ups: The number of visits after the baseline.
        alpha: The two-sided significance level.
        pilot: The pilot's endpoint, if a pilot gave the SD.
        cautious_subjects: With a pilot, the number to enrol if the SD is at its upper 80% confidence limit.
    """

    design: str
    subjects: int
    per_arm: int
    completers: int
    power: float
    effect: float
    sd: float
    sd_of: str
    dropout: float
    follow_ups: int
    alpha: float
    pilot: str | None = None
    cautious_subjects: int | None = None


@dataclass(frozen=True)
class _Pilot:
    endpoint: str
    covariance: Array  # of the response at each follow-up, up to the endpoint's
    df: float
    level: float  # the mean at baseline


def plan_study(
    design: str | None = None,
    *,
    effect: float | str,
    sd: float | None = None,
    pilot: StudyResult | str | Path | None = None,
    endpoint: str | None = None,
    mean: float | None = None,
    power: float = 0.8,
    dropout: float = 0.0,
    follow_ups: int | None = None,
    correlation: float | None = None,
    alpha: float = ALPHA,
) -> SampleSize:
    """Finds how many subjects a trial needs, for the analysis that `Study` will run on it.

    Args:
        design: `single-arm`, `parallel-group` (two equal arms), `split-face`, `crossover` (two periods) or
            `on-off` (several people). By default it is the pilot's.
        effect: The difference to detect, in the measure's unit, or text such as `10%` for a share of the
            mean at baseline.
        sd: The standard deviation of the change from baseline or, in a split face or a crossover, of the
            difference between a subject's two arms. In an on/off series, that of people's own effects.
        pilot: A finished study, or its folder, to take the standard deviation from instead.
        endpoint: The pilot's endpoint, as `measure:region:day`. By default it is its primary endpoint.
        mean: The mean at baseline, for an effect in per cent. By default it is the pilot's.
        power: The chance of a significant result if the effect is real.
        dropout: The share who leave before the last visit. They are taken to leave evenly over the visits.
        follow_ups: The number of visits after the baseline. By default it is the pilot's, or 1.
        correlation: That between a subject's changes at two follow-ups. By default it is the pilot's, or 0.5.
        alpha: The two-sided significance level.

    Returns:
        The sample size, and the assumptions behind it.

    Raises:
        UsageError: A figure is missing or out of range, or the pilot cannot give a standard deviation.

    Example:
        >>> subjects = cutis.plan_study("parallel-group", effect=3, sd=6, dropout=0.2).subjects
    """
    if (sd is None) == (pilot is None):
        raise UsageError("give either a standard deviation (--sd) or a pilot study (--pilot), and not both")
    if pilot is None and endpoint is not None:
        raise UsageError("--endpoint names a measure of the pilot study, so it needs --pilot")
    study = read_study(pilot) if isinstance(pilot, str | Path) else pilot
    kind = Protocol(design=design).design or (study and study.overview.design.kind)  # type: ignore[arg-type]
    if not kind:
        raise UsageError(f"give the design: {', '.join(SD_MEANINGS)}")
    _check_range("the significance level", alpha, 0, 0.5)
    _check_range("the power", power, alpha, 1)
    _check_range("the dropout", dropout or 0.5, 0, 1)
    _check_range("the number of follow-ups", 1 if follow_ups is None else follow_ups, 0, MOST_VISITS + 1)
    _check_range("the correlation", correlation or 0.5, 0, 1)

    found = None if study is None else _read_pilot(study, endpoint, kind)
    if found is not None:
        sd, mean = math.sqrt(found.covariance[-1, -1]), found.level if mean is None else mean
    assert sd is not None
    _check_range("the standard deviation", sd, 0, math.inf)
    size = _effect_size(effect, mean)
    if found is not None and follow_ups is None and correlation is None:
        correlations = found.covariance / sd**2
    else:
        visits = follow_ups or (1 if found is None else len(found.covariance))
        correlations = np.full((visits, visits), USUAL_CORRELATION if correlation is None else correlation)
        np.fill_diagonal(correlations, 1)
    trial = _Trial(kind, correlations, dropout, alpha)
    subjects = trial.subjects_for(size / sd, power)
    cautious = None
    if found is not None:
        cautious = trial.subjects_for(size / sd * math.sqrt(chdtri(found.df, 0.8) / found.df), power)
    return SampleSize(
        design=kind,
        subjects=subjects,
        per_arm=subjects // 2 if kind == "parallel-group" else subjects,
        completers=round(subjects * (1 - dropout)),
        power=trial.power(size / sd, subjects),
        effect=size,
        sd=sd,
        sd_of=SD_MEANINGS[kind],
        dropout=dropout,
        follow_ups=len(correlations),
        alpha=alpha,
        pilot=found.endpoint if found else None,
        cautious_subjects=cautious,
    )


class _Trial:
    def __init__(self, kind: str, covariance: Array, dropout: float, alpha: float) -> None:
        """`covariance` is that of the follow-ups, scaled so that the last has a variance of 1."""
        self.kind, self.alpha, self.retained = kind, alpha, 1 - dropout
        self.groups = 2 if kind in ("parallel-group", "crossover") else 1
        # Each visit explains a part of the last one's variance, and those still present inform that part.
        # Someone who leaves a crossover or a series has no complete pair of arms, so informs none.
        self.parts = (
            np.ones(1) if kind in ("crossover", "on-off") else np.linalg.cholesky(covariance)[-1] ** 2
        )
        self.present = 1 - dropout * np.arange(1, len(self.parts) + 1) / len(self.parts)

    def power(self, standardised: float, subjects: int) -> float:
        completers = subjects * self.retained
        variance = (self.parts / self.present).sum() / subjects
        # The MMRM estimates the slopes on earlier visits, which costs some of what it recovers.
        lost = 1 / self.present - 1 / self.present[0]
        variance += (self.parts * lost * np.arange(len(lost))).sum() / subjects / (2 * completers)
        df = completers - self.groups
        if self.kind == "parallel-group":  # by chance the arms differ at baseline
            df -= 1
            variance *= 4 * (1 + 1 / (df - 1))
        shift, limit = standardised / math.sqrt(variance), stdtrit(df, 1 - self.alpha / 2)
        # SciPy gives NaN for a tail that is too small to compute.
        below, above = np.nan_to_num(nctdtr(df, shift, [-limit, limit]))
        return float(1 - above + below)

    def subjects_for(self, standardised: float, power: float) -> int:
        sizes = range(self.groups * math.ceil(FEWEST_COMPLETERS / self.retained), MOST_SUBJECTS, self.groups)
        place = bisect_left(sizes, power, key=lambda subjects: self.power(standardised, subjects))
        if place == len(sizes):
            raise UsageError(f"that needs over {MOST_SUBJECTS:,} subjects: check the effect and its unit")
        return sizes[place]


def _check_range(what: str, value: float, low: float, high: float) -> None:
    if not low < value < high:
        limits = f"above {low:g}" if high == math.inf else f"between {low:g} and {high:g}"
        raise UsageError(f"{what} must be {limits}, and {value:g} is not")


def _effect_size(effect: float | str, mean: float | None) -> float:
    text = str(effect).strip()
    try:
        size = abs(float(text.removesuffix("%")))
    except ValueError:
        raise UsageError(
            f"the effect is a number such as 2.5, or a share such as 10%: not {text!r}"
        ) from None
    if text.endswith("%"):
        if mean is None or not mean > 0:
            raise UsageError(
                "an effect in per cent needs a mean above 0: give --mean, or the effect in units"
            )
        size *= mean / 100
    _check_range("the size of the effect", size, 0, math.inf)
    return size


def _read_pilot(study: StudyResult, text: str | None, kind: str) -> _Pilot:
    overview = study.overview
    endpoint = overview.plan.primary if text is None else Endpoint.parse(text)
    if endpoint is None and len(study["summary"][SERIES].drop_duplicates()) == 1:
        endpoint = Endpoint(*overview.featured[0])
    if endpoint is None:
        raise UsageError("the pilot has no primary endpoint: name one with --endpoint MEASURE:REGION:DAY")
    measure = spelled_as(endpoint.measure, list(overview.measures), "measure")
    summary = where(study["summary"], measure=measure)
    region = spelled_as(endpoint.region, summary["region"].unique().tolist(), "region")
    summary, design = where(summary, region=region), overview.design
    first = where(summary, day=summary["day"].min())
    level = float(np.average(first["mean"], weights=first["n"]))
    if "on-off" in (kind, design.kind):
        effects = where(study["individuals"], measure=measure, region=region).dropna(subset="estimate")
        effects = where(effects, contrast=design.main_contrasts[0])["estimate"]
        if kind != design.kind or len(effects) <= FEWEST_PILOT_DF:
            raise UsageError(
                "an on/off series of four or more people is a pilot for another, and for no other"
            )
        return _Pilot(f"{measure}:{region}", np.array([[effects.var()]]), len(effects) - 1, level)

    day = overview.main_day if endpoint.day is None else endpoint.day
    changes = where(study["changes"], measure=measure, region=region)
    days = np.unique(changes["day"][(changes["day"] > 0) & (changes["day"] <= day)])
    if day not in days:
        raise UsageError(f"the pilot has no change in {measure} on {region} at {visit_name(day)}")
    days = thinned(days[(days % 1 == 0) == (day % 1 == 0)], day, MOST_VISITS)
    for visits in (days, days[-1:]):  # a small pilot cannot give the correlations between visits
        response, terms, factor = _pilot_response(changes[changes["day"].isin(visits)], study, kind)
        df = min(response.iloc[:, -1].count() - np.linalg.matrix_rank(terms), overview.subjects - 1)
        if df >= FEWEST_PILOT_DF + len(visits) - 1 and response.shape[1] == len(visits):
            by_visit = np.eye(len(visits))[:, :, None] * terms[:, None, None]
            with suppress(FitError):
                fit = fit_mmrm(response.to_numpy(), by_visit.reshape(*response.shape, -1))
                return _Pilot(str(Endpoint(measure, region, day)), factor * fit.visit_covariance, df, level)
    raise UsageError(f"the pilot has too few subjects, or no spread, in {measure} on {region}")


def _pilot_response(changes: pd.DataFrame, study: StudyResult, kind: str) -> tuple[pd.DataFrame, Array, int]:
    """The planned design's response at each visit, the terms of its mean, and a factor for its variance."""
    design, paired = study.overview.design, ("split-face", "crossover")
    if kind in paired and design.kind in paired:
        changes = arm_differences(changes, *design.pairs[0])
    elif not design.has_baseline:
        raise UsageError("a pilot without a baseline can only plan a crossover or a split face")
    units = changes.astype({"subject": str, "arm": str}).set_index(["subject", "arm"])
    response = units.pivot(columns="day", values="change").astype(float)
    first = units.groupby(level=[0, 1]).first().reindex(response.index).reset_index()
    terms = pd.get_dummies(first[first.columns.intersection(["arm", "period"])].astype(str), dtype=float)
    if kind == "parallel-group" and first["baseline"].std() > 0:
        terms["baseline"] = (first["baseline"] - first["baseline"].mean()) / first["baseline"].std()
    # A pilot with one arm for each subject cannot show how alike two arms are, so they count as independent.
    return response, terms.to_numpy(float), 2 if kind in paired and design.kind not in paired else 1
