"""Builds a cohort, with all the figures that its report shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
import pandas as pd

from cutis.cohort import validation
from cutis.cohort.people import People, complete_cases
from cutis.cohort.terms import CohortMethod, fit_terms, term_points, tone_gap
from cutis.cohort.validation import Regression, regress
from cutis.cohort.weights import Criterion, Step, age_groups, compare_groups, line
from cutis.errors import UsageError
from cutis.measures.catalogue import select_measures
from cutis.version import __version__
from cutis.youthfulness.index import INDEX, PARAMETERS, PUBLISHED_WEIGHTS, index_at_age, variant_name
from cutis.youthfulness.reference import PERCENTS, Cohort, Variant, subsets
from cutis.youthfulness.score import score

PAPER_GROUP = 100  # People in the paper's smallest age group
LARGEST_TONE_GAP_SD = 0.5
FEWEST_FOR_PERCENTILES = 10
# An angle that wraps around has no order, and an age's rank would only describe the cohort's ages.
UNRANKED = ("pore_orientation", "apparent_age")


@dataclass(frozen=True)
class CohortFit:
    """A fitted cohort, with the figures of its report.

    Attributes:
        cohort: The reference itself, which `save_cohort` stores as `cohort.json`.
        method: How it was fitted.
        people: Those who took part.
        absent: The parameters that could not be used, with the reasons.
        factors: Each parameter's correlation with age, impact, weight and sign.
        steps: The steps of forward selection, by people and by groups.
        members: Each person's age, group, youthfulness and cross-validated `skin_age`.
        groups: Each age group's size, mean index, SD and predicted ages.
        group_line: The intercept and slope of age on the groups' mean index, as in the paper.
        anova: A one-way ANOVA of the index between age groups.
        neighbours: Tukey-Kramer tests between each age group and the next.
        regression: The multiple regression of age on the parameters, for comparison.
        errors: The cross-validated `mean`, `rms` and `largest` error in years, for each way of predicting.
        tone_gap_sd: How much the index favours lighter skin at equal age, in standard deviations.
    """

    cohort: Cohort
    method: CohortMethod
    people: People
    absent: dict[str, str]
    factors: pd.DataFrame
    steps: dict[Criterion, list[Step]]
    members: pd.DataFrame
    groups: pd.DataFrame
    group_line: tuple[float, float]
    anova: dict[str, float]
    neighbours: pd.DataFrame
    regression: Regression
    errors: pd.DataFrame
    tone_gap_sd: float | None


def choose_parameters(without: str | Sequence[str] = ()) -> list[str]:
    """The index's parameters, less the measures or groups named."""
    unwanted = select_measures(without) if without else ()
    if not (wanted := [name for name in PARAMETERS if name not in unwanted]):
        raise UsageError("--without leaves no parameter")
    return wanted


def fit_cohort(
    people: People,
    name: str,
    method: CohortMethod | None = None,
    parameters: Sequence[str] = tuple(PARAMETERS),
) -> CohortFit:
    """Builds a reference for the youthfulness index and skin age from people of known age.

    Args:
        people: From `read_people`.
        name: What results will call the cohort.
        method: How to fit it.
        parameters: The parameters that the index may use. By default, all.

    Returns:
        The cohort, with its cross-validated errors.

    Raises:
        UsageError: Fewer than 20 people are usable, or their ages fill fewer than three groups.

    Example:
        >>> fit = cutis.fit_cohort(cutis.read_people("panel.csv"), "Panel")
    """
    method = method or CohortMethod()
    people, absent = complete_cases(people, parameters)
    groups, ages = age_groups(people.ages, method.group_years), people.ages.to_numpy()
    fitted = fit_terms(people, groups, method)
    if not fitted.terms:
        cause = "no parameter follows age, and " if method.weights == "fitted" else ""
        raise UsageError(f"{cause}the published weights need one of {', '.join(PUBLISHED_WEIGHTS)}")
    anchor, points = index_at_age(ages.mean()), term_points(fitted.terms, people)
    index = (anchor + points.sum(axis=1)).rename(INDEX)

    folds = validation.fit_folds(people, groups, method)
    predicted = {
        "index": validation.ages_by_index(folds, ages),
        "group_line": validation.ages_by_index(folds, ages, by=groups.to_numpy()),
        "regression": validation.ages_by_regression(folds, people),
        "guess": validation.ages_by_guessing(folds, ages),
    }
    variants = {}
    for used in subsets(list(points)):
        partial = anchor + points[used].to_numpy().sum(axis=1)
        held_out = validation.ages_by_index(folds, ages, without=set(points) - set(used))
        age = validation.age_line(partial, ages, held_out, predicted["guess"])
        variants[variant_name(used)] = Variant(quantiles=_quantiles(partial), age=age)

    tone = people.face.reindex(columns=["ita"])["ita"]
    gap = tone_gap(index, people.ages, tone) if tone.nunique() > 2 else None
    ranked = people.face.loc[:, people.face.count() >= FEWEST_FOR_PERCENTILES]
    cohort = Cohort(
        version=__version__,
        name=name,
        people=len(people),
        ages=(ages.min(), ages.max()),
        limits=tuple(_limits(people, groups, fitted.weights != method.weights, gap)),
        weights=fitted.weights,
        basis=people.basis,
        models=dict(people.models),
        polarised=people.polarised,
        turn_degrees=people.turn_degrees,
        tone_measure=people.tone_measure,
        anchor=anchor,
        terms=fitted.terms,
        variants=variants,
        quantiles={key: _quantiles(ranked[key].dropna()) for key in ranked if key not in UNRANKED},
    )

    regression = regress(people.inputs, people.ages)
    table = index.groupby(groups).agg(people="size", youthfulness="mean", sd="std")
    intercept, slope = line(table[INDEX].to_numpy(), table.index.to_numpy())
    table["by_index"] = intercept + slope * table[INDEX]
    table["by_regression"] = regression.ages(people.inputs.groupby(groups).mean())
    misses = pd.DataFrame(predicted).sub(ages, axis=0).abs()
    anova, neighbours = compare_groups(index, groups)
    return CohortFit(
        cohort=cohort,
        method=method,
        people=people,
        absent=absent,
        factors=fitted.factors,
        steps={
            by: fit_terms(people, groups, replace(method, select_by=by)).steps for by in get_args(Criterion)
        },
        members=pd.concat([people.ages, groups, index.clip(0, 100)], axis=1).assign(
            skin_age=predicted["index"]
        ),
        groups=table,
        group_line=(intercept, slope),
        anova=anova,
        neighbours=neighbours,
        regression=regression,
        errors=pd.DataFrame(
            {"mean": misses.mean(), "rms": np.sqrt((misses**2).mean()), "largest": misses.max()}
        ),
        tone_gap_sd=gap,
    )


def score_people(cohort: Cohort, people: People) -> pd.DataFrame:
    """Gives an index and a skin age to people outside a cohort.

    Args:
        cohort: The `cohort` of a fit.
        people: From `read_people`, measured in the same way as the cohort.

    Returns:
        A row for each person: `youthfulness`, `skin_age` with its interval, or the `reason` for none.

    Raises:
        UsageError: The people were measured in another way.

    Example:
        >>> fit = cutis.fit_cohort(cutis.read_people("panel.csv"), "Panel")
        >>> scores = cutis.score_people(fit.cohort, cutis.read_people("others.csv", need_ages=False))
    """
    pairs: list[tuple[object, object]] = [(cohort.basis, people.basis), (cohort.polarised, people.polarised)]
    pairs += [(model, people.models.get(kind)) for kind, model in cohort.models.items()]
    if any(ours != theirs and None not in (ours, theirs) for ours, theirs in pairs):
        raise UsageError(
            "the people to score were not measured as the cohort was: give both in the same form"
        )
    inputs, faces = people.inputs.to_dict("index"), people.face.to_dict("index")
    rows = []
    for person, age in people.ages.items():
        row = {"person": person, "age": age, "reason": "too few of the parameters can be used"}
        if found := score(cohort, inputs[person], faces[person]):
            row |= {INDEX: found.index, "variant": found.variant, "reason": found.skin_age_withheld}
            if skin := found.skin_age:
                row |= {"skin_age": skin.years, "skin_age_low": skin.low, "skin_age_high": skin.high}
        rows.append(row)
    rows += [{"person": person, "reason": reason} for person, reason in people.left_out]
    columns = ["person", "age", INDEX, "variant", "skin_age", "skin_age_low", "skin_age_high", "reason"]
    return pd.DataFrame(rows, columns=columns)


def _quantiles(values: pd.Series) -> tuple[float, ...]:
    return tuple(float(f"{each:.6g}") for each in np.percentile(values, PERCENTS))


def _limits(people: People, groups: pd.Series, fell_back: bool, gap: float | None) -> Iterator[str]:
    sizes = groups.value_counts()
    if sizes.min() < PAPER_GROUP:
        yield f"Its smallest age group has {sizes.min()} people, where the paper's had {PAPER_GROUP} or more."
    if fell_back:
        yield "No parameter follows age in it clearly enough to fit weights, so the published ones are used."
    if not people.models:
        yield "Its table names no models: it suits photos only if cutis measured it, as it measures them."
    if gap is not None and abs(gap) > LARGEST_TONE_GAP_SD:
        favoured = "lighter" if gap > 0 else "darker"
        yield f"At equal age, its index favours {favoured} skin by {abs(gap):.1f} SD."
