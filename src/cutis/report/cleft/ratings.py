"""Scores a team's rated photos, and writes how well the scores agree with the ratings."""

import io
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cutis.batch.pool import run_each
from cutis.cleft.options import CleftOptions
from cutis.cleft.points import read_points
from cutis.cleft.ratings.evaluation import Evaluation, evaluate_ratings, score_variants
from cutis.cleft.ratings.table import read_ratings
from cutis.cleft.scale import LEAST_NORMAL, MOST_NORMAL
from cutis.errors import PhotoError
from cutis.files import write_bytes, write_json
from cutis.outputs import Output
from cutis.tables import write_frame


def evaluate_table(
    table: Path,
    options: CleftOptions,
    points_file: Path | None = None,
    workers: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    on_refusal: Callable[[str, str], None] = lambda photo, reason: None,
) -> Evaluation:
    """A refused photo is left out of every figure."""
    ratings = read_ratings(table)
    photos = [Path(name) for name in ratings["photo"].unique()]
    points = read_points(points_file, photos)
    jobs = [(photo, points.get(photo)) for photo in photos]
    scored = {}
    progress(0, len(jobs))
    for done, ((photo, _), outcome) in enumerate(
        run_each(partial(score_variants, options), jobs, workers), 1
    ):
        if isinstance(outcome, PhotoError):
            on_refusal(str(photo), outcome.reason)
        else:
            scored[str(photo)] = outcome
        progress(done, len(jobs))
    return evaluate_ratings(ratings, scored)


def ratings_output(folder: Path, overwrite: bool, inputs: Sequence[Path | None]) -> Output:
    names = ["scale.json", "agreement.csv", "ablation.csv", "rated_photos.csv", "fit.png"]
    return Output(folder, "a rating scale", names, overwrite, inputs=inputs)


def save_evaluation(evaluation: Evaluation, output: Output) -> None:
    with output.writing() as scratch:
        write_frame(scratch / "agreement.csv", pd.DataFrame(evaluation.summary))
        write_frame(scratch / "ablation.csv", pd.DataFrame(evaluation.ablation))
        write_frame(scratch / "rated_photos.csv", evaluation.photos)
        write_json(scratch / "scale.json", evaluation.scale.model_dump())
        write_bytes(scratch / "fit.png", _fit_plot(evaluation))


def _fit_plot(evaluation: Evaluation) -> bytes:
    figure = Figure((6, 4.2), dpi=130, layout="constrained")
    axes, photos = figure.subplots(), evaluation.photos
    span = np.linspace(photos["severity"].min(), photos["severity"].max())
    axes.plot(span, [evaluation.scale.rating(each) for each in span], color="#5a6575")
    axes.scatter(photos["severity"], photos["rating"], 18, color="#0b6aa8")
    axes.set(
        xlabel="Severity",
        ylabel="Mean rating (7 is most normal)",
        ylim=(LEAST_NORMAL - 0.3, MOST_NORMAL + 0.3),
    )
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(picture := io.BytesIO(), format="png")
    return picture.getvalue()
