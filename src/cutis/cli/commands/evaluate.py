from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from cutis.cleft.options import CleftOptions
from cutis.cli import cleft, labelled
from cutis.cli import options as shared

if TYPE_CHECKING:
    from cutis.analysis.options import Options
    from cutis.training.labels.dataset import DataOptions


@labelled.detector_options()
@labelled.label_options()
@cleft.cleft_options(leave_out=["scale", "mirrored", "chart"])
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
    workers: shared.Workers = None,
    ratings: cleft.Ratings = False,
    points: cleft.Points = None,
) -> None:
    """Score detections against your labels, by skin tone too, beside the classical baseline.

    With --ratings, compare the cleft score with a table of your team's ratings.
    """
    if ratings:
        cleft.evaluate_ratings(data, appraising, points, workers, output, as_json)
        return
    from cutis.training.evaluation.detectors import evaluate, unseen, with_baselines
    from cutis.training.evaluation.output import summary_tables, write_evaluation

    detectors = with_baselines(options)
    if output:
        output.mkdir(parents=True, exist_ok=True)  # Fails before the work, not after it.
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
        if output:
            write_evaluation(evaluation, detectors, output)
            labelled.tell(f"Tables and sheets are in {output}")
