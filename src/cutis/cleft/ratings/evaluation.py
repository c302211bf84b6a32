"""From ratings and scores to their correlations, the ablation table and a rating scale."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import pandas as pd

from cutis.cleft.ratings.ablation import Scored
from cutis.cleft.ratings.agreement import (
    FEWEST_PHOTOS,
    Estimate,
    correlation,
    fit_line,
    intraclass,
    rater_against_rest,
)
from cutis.cleft.ratings.table import require_enough
from cutis.cleft.scale import RatingScale
from cutis.errors import UsageError


@dataclass(frozen=True)
class Evaluation:
    photos: pd.DataFrame  # photo, subject, cleft, ratings, rating, severity, fitted
    summary: list[dict[str, Any]]
    ablation: list[dict[str, Any]]
    scale: RatingScale


def evaluate_ratings(ratings: pd.DataFrame, scored: dict[str, Scored]) -> Evaluation:
    """Correlations are with normality, which runs the way the ratings do: higher is more normal."""
    require_enough(len(scored), "cutis could score")
    ratings = ratings[ratings["photo"].isin(scored)]
    photos = ratings.groupby("photo", sort=False).agg(
        subject=("subject", "first"),
        cleft=("cleft", "first"),
        ratings=("rating", "size"),
        rating=("rating", "mean"),
    )
    if photos["rating"].nunique() == 1:
        raise UsageError("every photo has the same mean rating, so there is nothing to correlate")
    people = photos["subject"].where(photos["subject"].notna(), photos.index).to_numpy(object)
    if len(set(people)) < 3:
        raise UsageError("the photos are of fewer than 3 subjects, which is too few to fit a scale to")
    first = scored[photos.index[0]]
    severities = {
        key: photos.index.map(lambda name, key=key: scored[name].severities[key]).to_numpy()
        for key in first.severities
    }
    (scoring, _), severity = next(iter(severities.items()))
    mean, cleft = photos["rating"].to_numpy(), photos["cleft"].eq(True).to_numpy()
    groups = {"": cleft | True} | (
        {"_cleft_only": cleft} if FEWEST_PHOTOS <= cleft.sum() < len(cleft) else {}
    )

    def correlations(values: Any) -> dict[str, Estimate]:
        return {
            kind + suffix: correlation(-values[rows], mean[rows], len(set(people[rows])), kind == "spearman")
            for (suffix, rows), kind in product(groups.items(), ("pearson", "spearman"))
        }

    intercept, slope, error = fit_line(severity, mean, people)
    scale = RatingScale(
        normaliser=first.normaliser, scoring=scoring, intercept=intercept, slope=slope, error=error
    )
    estimates = correlations(severity)
    estimates["icc_one_rater"], estimates["icc_mean_rating"] = intraclass(ratings)
    estimates |= {
        "rater_against_rest": Estimate(rater_against_rest(ratings)),
        "fit_intercept": Estimate(intercept),
        "fit_slope": Estimate(slope),
        "fit_error": Estimate(error),
    }
    summary = [{"figure": name, **vars(each)} for name, each in estimates.items()]
    adaptable = any(not adapted for _, adapted in severities)
    ablation = [
        {name: getattr(steps, name) for name in ("mask", "heat_map", "colour", "erosion")}
        | ({"adaptation": adapted} if adaptable else {})
        | {name: each.value for name, each in correlations(values).items()}
        for (steps, adapted), values in severities.items()
    ]
    photos = photos.assign(severity=severity, fitted=[scale.rating(each) for each in severity]).reset_index()
    return Evaluation(photos, summary, ablation, scale)
