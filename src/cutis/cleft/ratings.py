"""A team's table of ratings, and each photo's score under every combination of the paper's tables."""

from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from cutis.cleft.agreement import FEWEST_PHOTOS, correlation, fit_line, intraclass, rater_against_rest
from cutis.cleft.appraisal import open_photo
from cutis.cleft.options import CleftOptions
from cutis.cleft.points import HandPoints
from cutis.cleft.scale import LEAST_NORMAL, MOST_NORMAL, RatingScale
from cutis.cleft.scoring import CHOICES, Scoring, score
from cutis.errors import UsageError
from cutis.tables import read_table

ALIASES = {
    **dict.fromkeys(("file", "filename", "file_name", "image", "path"), "photo"),
    **dict.fromkeys(("patient", "person", "patient_id", "subject_id"), "subject"),
    **dict.fromkeys(("rater_id", "rater_name", "observer", "judge"), "rater"),
    **dict.fromkeys(("score", "mean_rating"), "rating"),
}

Variant = tuple[Scoring, bool]  # The steps, and whether the generator was adapted


@dataclass(frozen=True)
class Scored:
    normaliser: str
    severities: dict[Variant, float]  # The first is that of the options as they were given.


def read_ratings(path: Path) -> pd.DataFrame:
    """One row a rating: `photo`, `subject`, `cleft`, `rater` and `rating`.

    The table has a row for each rating, or a row for each photo with columns `rater 1`, `rater 2`...
    """
    table = read_table(path, ["photo"], ALIASES)
    wide = [
        name
        for name in table.cells
        if name.startswith(("rater", "rating")) and name not in ("rater", "rating")
    ]
    columns = ["rating"] if "rating" in table and ("rater" in table or not wide) else wide
    if not columns:
        raise UsageError(f"{path.name} needs a column 'rating', or columns 'rater 1', 'rater 2' and so on")
    photos = table.paths("photo").map(lambda each: each and str(each.resolve()))
    subjects = table.text("subject").str.casefold().where(~table.empty("subject"))
    about = {"photo": photos, "subject": subjects, "cleft": table.flags("cleft")}
    parts = []
    for column in columns:
        values = table.numbers(column)
        outside = (values < LEAST_NORMAL) | (values > MOST_NORMAL)
        table.reject(column, outside, f"is not from {LEAST_NORMAL} (least normal) to {MOST_NORMAL}")
        raters = table.text("rater").str.casefold() if column == "rating" else column
        parts.append(pd.DataFrame({**about, "rater": raters, "rating": values}).dropna(subset="rating"))
    ratings = pd.concat(parts)
    table.complain(ratings.index[table.empty("photo")[ratings.index]], "the rating names no photo")
    again = ratings.duplicated(["photo", "rater"]) & (ratings["rater"] != "") & ratings["photo"].notna()
    table.complain(ratings.index[again], "this rater has already rated this photo")
    table.check()
    _require_enough(ratings["photo"].nunique(), f"{path.name} rates")
    return ratings.reset_index(drop=True)


def _require_enough(photos: int, subject: str) -> None:
    if photos < FEWEST_PHOTOS:
        raise UsageError(f"{subject} {photos} photos: a correlation needs {FEWEST_PHOTOS} or more")


def score_variants(options: CleftOptions, job: tuple[Path, HandPoints | None]) -> Scored:
    """Normalises once. LPIPS is tried only where the options already need it, since it means a download."""
    normaliser = options.load_normaliser()
    photo, placement = open_photo(job[0], options, job[1])
    pair = normaliser(photo, placement)
    pairs = {True: pair}
    if pair.unadapted is not None and options.adaptation_steps:
        pairs[False] = replace(pair, normalised=pair.unadapted)
    with_lpips = options.normaliser == "stylegan2" or options.scoring.heat_map == "lpips"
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
    _require_enough(len(scored), "cutis could score")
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

    def correlations(values: Any) -> dict[str, Any]:
        return {
            kind + suffix: correlation(-values[rows], mean[rows], len(set(people[rows])), kind == "spearman")
            for (suffix, rows), kind in product(groups.items(), ("pearson", "spearman"))
        }

    intercept, slope, error = fit_line(severity, mean, people)
    scale = RatingScale(
        normaliser=first.normaliser, scoring=scoring, intercept=intercept, slope=slope, error=error
    )
    estimates = correlations(severity) | dict(
        zip(("icc_one_rater", "icc_mean_rating"), intraclass(ratings), strict=True)
    )
    plain = {
        "rater_against_rest": rater_against_rest(ratings),
        "fit_intercept": intercept,
        "fit_slope": slope,
        "fit_error": error,
    }
    summary = [{"figure": name, **vars(each)} for name, each in estimates.items()]
    summary += [
        {"figure": name, "value": value, "low": float("nan"), "high": float("nan")}
        for name, value in plain.items()
    ]
    adaptable = any(not adapted for _, adapted in severities)
    ablation = [
        {name: getattr(steps, name) for name in ("mask", "heat_map", "colour", "erosion")}
        | ({"adaptation": adapted} if adaptable else {})
        | {name: each.value for name, each in correlations(values).items()}
        for (steps, adapted), values in severities.items()
    ]
    photos = photos.assign(severity=severity, fitted=[scale.rating(each) for each in severity]).reset_index()
    return Evaluation(photos, summary, ablation, scale)
