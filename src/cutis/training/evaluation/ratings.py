"""How well a feature's measures follow graders' scores of whole photos."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from cutis.analysis.options import Options
from cutis.analysis.pipeline import analyze_with
from cutis.batch.table import route
from cutis.cleft.ratings.table import read_ratings
from cutis.errors import UsageError
from cutis.features.kinds import Feature
from cutis.study.stats.agreement import BETWEEN, FEWEST_DF, measure_agreement
from cutis.training.photos import Run, detector_for


def compare_with_ratings(
    table: Path, features: Sequence[Feature], options: Options, run: Run
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The agreement of each of the features' measures with the ratings, and each photo's values.

    The ratings may be on any scale. Without a `subject` column, photos are compared as if each showed
    another person.
    """
    detector_for(options, features)  # A feature that the detector lacks is refused before any work.
    names = [name for name, measure in options.catalogue.items() if measure.group in features]
    ratings = read_ratings(table, limits=None).rename(columns={"photo": "item", "rater": "grader"})
    basis = BETWEEN if ratings["subject"].notna().any() else "between photos"
    ratings["subject"] = ratings["subject"].fillna(ratings["item"])
    measure = partial(_whole_face, replace(options, measures=names))
    found = dict(run.each("Measuring", measure, ratings["item"].unique().tolist(), str))

    photos = ratings.groupby("item", sort=False).agg(subject=("subject", "first"), rating=("rating", "mean"))
    measured = pd.DataFrame([values for values, _ in found.values()], list(found), names, float)
    photos = photos.join(measured, how="inner").rename_axis("item").reset_index()
    values = photos.drop(columns="rating").melt(["subject", "item"], var_name="measure").dropna()
    grades = ratings.rename(columns={"rating": "score"}).assign(scale="", region="face")
    agreement = measure_agreement(values.assign(region="face"), grades)
    if agreement.empty:
        reason = next((f" ({reason})" for _, reason in found.values() if reason), "")
        raise UsageError(
            f"a correlation needs {FEWEST_DF + 2} photos that differ in their rating and in their "
            f"{' or '.join(features)}, and {values['item'].nunique()} could be measured{reason}"
        )
    agreement = agreement.drop(columns=["region", "scale", "graded_region"]).replace({BETWEEN: basis})
    photos = photos.assign(item=[route(table.parent, Path(path)) for path in photos["item"]])
    return agreement, photos.drop(columns="subject").rename(columns={"item": "photo"})


def _whole_face(options: Options, photo: str) -> tuple[dict[str, float], str]:
    """The photo's values, and the first reason for which any was withheld."""
    analysis = analyze_with(photo, options)
    return analysis.regions.get("face", {}), next((each.reason for each in analysis.withheld), "")
