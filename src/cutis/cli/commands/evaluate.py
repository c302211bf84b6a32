from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from cutis.cleft.options import CleftOptions
from cutis.cli import cleft, labelled
from cutis.cli import options as shared
from cutis.errors import UsageError

if TYPE_CHECKING:
    from cutis.analysis.options import Options
    from cutis.training.labels.dataset import DataOptions

RATING_FILES = ("agreement.csv", "rated_photos.csv")


@labelled.detector_options()
@labelled.label_options()
@cleft.cleft_options(leave_out=["scale", "mirrored", "chart", "chart_edition"])
def command(
    appraising: CleftOptions,
    data: labelled.Data,
    reading: "DataOptions",
    options: "Options",
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="DIR", help="Write tables and sheets of the worst errors."),
    ] = None,
    as_json: labelled.AsJson = False,
    include_seen: Annotated[
        bool, Option("--include-seen", help="Also score the people whom the model was trained on.")
    ] = False,
    overwrite: shared.Overwrite = False,
    workers: shared.Workers = None,
    ratings: cleft.Ratings = False,
    points: cleft.Points = None,
) -> None:
    """Score detections against your labels, by skin tone too, beside the classical baseline.

    With --ratings, compare the cleft score with your team's ratings from 1 to 7. With --ratings and
    --feature, compare that feature's measures with ratings on any scale.
    """
    if ratings and len(data) > 1:
        raise UsageError("--ratings takes one table, which names its photos")
    if ratings and reading.features:
        _rate_features(data[0], reading.features, options, workers, output, as_json, overwrite)
        return
    if ratings:
        cleft.evaluate_ratings(data[0], appraising, points, workers, output, as_json, overwrite)
        return
    from cutis.training.evaluation.detectors import evaluate, unseen, with_baselines
    from cutis.training.evaluation.output import evaluation_output, summary_tables, write_evaluation

    if files := output and evaluation_output(output, overwrite, [*data, *(reading.labels or ())]):
        files.check()
    detectors = with_baselines(options)
    reading = replace(reading, model=options.model)
    with labelled.dataset_from(data, reading) as dataset, labelled.reported_run(workers) as run:
        samples = dataset.samples if include_seen else unseen(dataset.samples, options.model)
        if skipped := len(dataset.samples) - len(samples):
            labelled.tell(f"Note: left out {skipped} photos of people whom the model was trained or tuned on")
        evaluation = evaluate(samples, detectors, run)
        if as_json:
            labelled.print_rows(evaluation.rows(), as_json)
        else:
            for title, rows in summary_tables(evaluation):
                print(title)
                labelled.print_rows(rows)
                print()
        if files:
            write_evaluation(evaluation, detectors, files)
            labelled.tell(f"Tables and sheets are in {output}")


def _rate_features(
    table: Path,
    features: Sequence[str],
    options: "Options",
    workers: int | None,
    output: Path | None,
    as_json: bool,
    overwrite: bool,
) -> None:
    from cutis.outputs import Output
    from cutis.tables import write_frame
    from cutis.training.evaluation.ratings import compare_with_ratings
    from cutis.training.labels.classes import parse_features

    if files := output and Output(output, "an evaluation", RATING_FILES, overwrite, inputs=[table]):
        files.check()
    with labelled.reported_run(workers) as run:
        agreement, photos = compare_with_ratings(table, parse_features(features), options, run)
        if not as_json:
            print(
                f"Correlation with the mean rating of {len(photos)} photos, beside the raters' own agreement"
            )
        labelled.print_rows(agreement.to_dict("records"), as_json)
        if files:
            with files.writing() as scratch:
                for name, frame in zip(RATING_FILES, (agreement, photos), strict=True):
                    write_frame(scratch / name, frame)
            labelled.tell(f"The tables are in {output}")
