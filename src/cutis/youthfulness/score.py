"""One person's index, percentiles and skin age, against a cohort."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cutis.youthfulness.index import PARAMETERS, PUBLISHED_WEIGHTS, Basis, source_of, variant_name
from cutis.youthfulness.reference import COVERAGE, PERCENTS, Cohort, Term, Variant

LEAST_WEIGHT = 0.1  # Of 1. With less, such as yellowness alone, everyone gets the cohort's average.
# Of the cohort's own weights. Without wrinkles, the published ones keep a quarter, which says more
# about the light than about the skin.
LEAST_SHARE = 0.5
BEYOND_IQR = 0.5  # Past the cohort's most extreme index. People like its own hardly ever get this far.
OTHER_UNITS = 10.0  # This many times beyond all of a table's values, a value is not in the table's units.


@dataclass(frozen=True)
class Contribution:
    measure: str  # The one that was read, over the parameter's own regions.
    value: float
    usual: float  # The cohort's geometric mean; at this skin tone, where the cohort allows for it.
    floor: float
    weight: float
    points: float


@dataclass(frozen=True)
class SkinAge:
    years: float
    low: float
    high: float
    coverage: float
    error_years: float
    at_limit: bool  # The cohort's ages end here, so the skin may be older still, or younger.


@dataclass(frozen=True)
class Reference:
    """The cohort, as every result names it."""

    id: str
    name: str
    description: str
    weights: str
    people: int
    ages: tuple[float, float]
    limits: tuple[str, ...]
    credit: str


@dataclass(frozen=True)
class Youthfulness:
    """A face's youthfulness, relative to a reference cohort.

    Attributes:
        index: `anchor` plus the points of each contribution, kept within 0 to 100. Higher is younger.
        variant: Names the parameters that were used.
        percentile: Of the index, in the cohort.
        anchor: The index of the cohort's average person.
        contributions: What each parameter adds to the index.
        left_out: The parameters that this variant lacks, with the reasons.
        skin_age: An age in `years` with its interval, if the cohort supports one.
        skin_age_withheld: Otherwise, why there is none.
        percentiles: Of each measure, in the cohort.
        cohort: The reference cohort's name, size and limits.
    """

    index: float
    variant: str
    percentile: float
    anchor: float
    contributions: tuple[Contribution, ...]
    left_out: dict[str, str]
    skin_age: SkinAge | None
    skin_age_withheld: str | None
    percentiles: dict[str, float]
    cohort: Reference


def score(
    cohort: Cohort,
    inputs: Mapping[str, float],
    face: Mapping[str, float] | None = None,
    reasons: Mapping[str, str] | None = None,
    lightness: float | None = None,
) -> Youthfulness | None:
    """None if `inputs`, from `read_inputs`, has too little of what the cohort weighs.

    `face` holds the measures of the whole face, and `reasons` says why a parameter is missing.
    `lightness` stands in for the face's own `cohort.tone_measure`.
    """
    face, reasons = inputs if face is None else face, reasons or {}
    lightness = face.get(cohort.tone_measure, math.nan) if lightness is None else lightness
    used, left_out = [], {}
    for term in cohort.terms:
        value = inputs.get(term.measure, math.nan)
        if math.isnan(value):
            left_out[term.measure] = reasons.get(term.measure, "it was not measured")
        elif term.tone and math.isnan(lightness):
            left_out[term.measure] = f"its reference depends on {cohort.tone_measure}, which was not measured"
        elif not cohort.models and _in_other_units(term, value):
            left_out[term.measure] = "it is far from all of the cohort's values, which may be in other units"
        else:
            used.append(term)
    kept, whole = (sum(abs(term.weight) for term in terms) for terms in (used, cohort.terms))
    if kept < max(LEAST_WEIGHT, LEAST_SHARE * whole):
        return None
    if cohort.weights == "published":
        lacking = (name for name in PUBLISHED_WEIGHTS if name not in [term.measure for term in cohort.terms])
        left_out |= dict.fromkeys(lacking, "the cohort has no reference for it")

    contributions = [_contribution(term, inputs[term.measure], lightness, cohort.basis) for term in used]
    name = variant_name(term.measure for term in used)
    variant, index = cohort.variants[name], cohort.anchor + sum(each.points for each in contributions)
    age = _skin_age(index, variant, cohort.ages)
    return Youthfulness(
        index=min(max(index, 0.0), 100.0),
        variant=name,
        percentile=percentile(index, variant.quantiles),
        anchor=cohort.anchor,
        contributions=tuple(contributions),
        left_out=left_out,
        skin_age=None if isinstance(age, str) else age,
        skin_age_withheld=age if isinstance(age, str) else None,
        percentiles={
            measure: percentile(value, cohort.quantiles[measure])
            for measure, value in face.items()
            if measure in cohort.quantiles and measure not in left_out and not math.isnan(value)
        },
        cohort=Reference(
            cohort.id,
            cohort.name,
            cohort.description,
            cohort.weights,
            cohort.people,
            cohort.ages,
            cohort.limits,
            cohort.credit,
        ),
    )


def percentile(value: float, quantiles: Sequence[float]) -> float:
    """The per cent of the cohort below `value`, counting half of those equal to it."""
    if equal := [percent for percent, each in zip(PERCENTS, quantiles, strict=True) if each == value]:
        return (equal[0] + equal[-1]) / 2
    return float(np.interp(value, quantiles, PERCENTS))


def _in_other_units(term: Term, value: float) -> bool:
    least, greatest = term.span
    return value > OTHER_UNITS * greatest > 0 or 0 < value < least / OTHER_UNITS


def _contribution(term: Term, value: float, lightness: float, basis: Basis) -> Contribution:
    offset = PARAMETERS[term.measure].offset
    usual = math.exp(term.usual_log(lightness)) - offset
    points = float(term.points(value, lightness))
    return Contribution(
        source_of(term.measure, basis), value, usual, term.floor - offset, term.weight, points
    )


def _skin_age(index: float, variant: Variant, ages: tuple[float, float]) -> SkinAge | str:
    """The age, or why there is none."""
    line = variant.age
    if not line.beats_guessing:
        return (
            f"in this cohort the index misses a person's age by {line.error_years:.1f} years, which is not "
            f"clearly better than guessing the mean age ({line.guess_error_years:.1f})"
        )
    estimate = line.intercept + line.slope * index
    beyond = max(variant.quantiles[0] - index, index - variant.quantiles[-1])
    lower, upper = np.interp((25, 75), PERCENTS, variant.quantiles)
    if beyond > BEYOND_IQR * (upper - lower):
        return f"the index lies well beyond that of anyone in the cohort, aged {ages[0]:g} to {ages[1]:g}"
    years = float(np.clip(estimate, *ages))
    low, high = np.clip([years - line.margin_years, years + line.margin_years], *ages).tolist()
    return SkinAge(years, low, high, COVERAGE, line.error_years, at_limit=years != estimate)
