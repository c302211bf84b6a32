"""From ratings and scores to their correlations, the ablation table and a rating scale."""

from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from cutis.cleft.appraisal import open_photo
from cutis.cleft.cover import check_lip
from cutis.cleft.options import CHOICES, CleftOptions, Scoring
from cutis.cleft.points import HandPoints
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
from cutis.cleft.scoring import score
from cutis.errors import UsageError

Variant = tuple[Scoring, bool]  # The steps, and whether the generator was adapted


@dataclass(frozen=True)
class Scored:
    normaliser: str
    severities: dict[Variant, float]  # The first is that of the options as they were given.


def score_variants(options: CleftOptions, job: tuple[Path, HandPoints | None]) -> Scored:
    """Scores one photo under every combination of steps in the paper's tables, normalising it once.

    LPIPS needs a download, so it is included only if the options already use it.
    """
    normaliser = options.load_normaliser()
    photo, placement = open_photo(job[0], options, job[1])
    pair = normaliser(photo, placement)
    check_lip(photo, pair)
    pairs = {True: pair}
    if pair.unadapted is not None:
        pairs[False] = pair.unadapted
    with_lpips = "lpips" in (options.scoring.heat_map, options.loss) or options.checkpoint is not None
    scorings = [options.scoring] + [
        replace(options.scoring, mask=mask, heat_map=heat_map, colour=colour, erosion=erosion)
        for mask, heat_map in product(("mouth", "face"), CHOICES["heat_map"])
        for colour, erosion in product(CHOICES["colour"], CHOICES["erosion"])
        if with_lpips or heat_map != "lpips"
    ]
    severities = {
        (scoring, adapted): score(each, photo.size, scoring, options.device).severity
        for (adapted, each), scoring in product(pairs.items(), dict.fromkeys(scorings))
    }
    return Scored(normaliser.name, severities)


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
