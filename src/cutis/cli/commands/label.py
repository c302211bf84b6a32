from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from cutis.cli import labelled
from cutis.cli import options as shared
from cutis.errors import UsageError

if TYPE_CHECKING:
    from cutis.analysis.options import Options
    from cutis.training.labels.dataset import DataOptions

command = typer.Typer(no_args_is_help=True, help="Label in two phases: a model proposes, a person corrects.")

_NOT_FOR_REVIEW = ["subjects", "subject_pattern", "unlisted_are_clear", "accept_unchecked"]


@command.command()
@labelled.detector_options()
def propose(
    photos: labelled.Photos,
    options: "Options",
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The round's folder.")],
    feature: labelled.Features = None,
    overwrite: shared.Overwrite = False,
    workers: shared.Workers = None,
) -> None:
    """Write proposals to correct in LabelMe or CVAT. Those already there are left alone."""
    from cutis.training.curation.propose import default_features, propose
    from cutis.training.labels.classes import parse_features
    from cutis.training.labels.dataset import list_photos, model_features

    features = parse_features(feature or default_features(options), model_features(options.model))
    samples = list_photos(photos, features)
    with labelled.reported_run(workers) as run:
        written = propose(samples, output, features, options, run, overwrite)
        _tally(f"{written} proposed in {output}", len(samples) - written - len(run.refused))
        labelled.tell("Correct them in LabelMe or CVAT, and tick 'checked' where nothing needs changing.")


@command.command()
@labelled.label_options(leave_out=_NOT_FOR_REVIEW)
def status(data: labelled.Data, reading: "DataOptions", as_json: labelled.AsJson = False) -> None:
    """Show how many of a round's photos are checked, and which marks were kept, removed and added."""
    from cutis.training.curation.review import corrections

    with labelled.dataset_from(data, replace(reading, reviewing=True)) as dataset:
        labelled.print_rows(corrections(dataset), as_json)


@command.command()
@labelled.label_options(leave_out=_NOT_FOR_REVIEW)
def agreement(
    data: labelled.Data,
    reading: "DataOptions",
    as_json: labelled.AsJson = False,
    workers: shared.Workers = None,
) -> None:
    """Compare labellers: give --labels once for each, or a table with a labeller column."""
    from cutis.training.curation.review import agreement

    reading = replace(reading, reviewing=True)
    with labelled.dataset_from(data, reading) as dataset, labelled.reported_run(workers) as run:
        labelled.print_rows(agreement(dataset, run), as_json)


@command.command()
@labelled.photo_options
@labelled.label_options(leave_out=["subject_pattern"])
def balance(
    data: labelled.Data,
    reading: "DataOptions",
    options: "Options",
    as_json: labelled.AsJson = False,
    workers: shared.Workers = None,
) -> None:
    """Show how the labels spread over the face's regions and over skin tones."""
    from cutis.training.curation.balance import balance, contents

    with labelled.dataset_from(data, reading) as dataset, labelled.reported_run(workers) as run:
        labelled.print_rows(balance([each for _, each in contents(dataset.samples, options, run)]), as_json)


@command.command("next")
@labelled.detector_options(leave_out=["detector"])
@labelled.label_options(leave_out=["subjects", "subject_pattern"])
def next_photos(
    photos: labelled.Photos,
    reading: "DataOptions",
    options: "Options",
    done: Annotated[
        list[Path], Option("--labelled", metavar="PATH", help="The photos labelled so far. May be repeated.")
    ],
    count: Annotated[int, Option(min=1, metavar="N", help="How many photos to pick.")] = 20,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="Also start a round with the picks.")
    ] = None,
    overwrite: shared.Overwrite = False,
    as_json: labelled.AsJson = False,
    workers: shared.Workers = None,
) -> None:
    """Pick the photos that would best fill the regions and skin tones with few labels."""
    from cutis.training.curation.balance import contents, pick_next
    from cutis.training.curation.propose import check_round, propose
    from cutis.training.labels.dataset import list_photos

    if output:
        check_round(output, overwrite)
    reading = replace(reading, model=options.model)
    with labelled.dataset_from(done, reading) as dataset, labelled.reported_run(workers) as run:
        # A photo with an unchecked proposal is already being labelled.
        taken = {sample.digest for sample in chain(dataset.samples, *dataset.by_labeller.values())}
        fresh = [sample for sample in list_photos(photos, dataset.features) if sample.digest not in taken]
        if not fresh:
            raise UsageError("all of these photos are labelled already: name a folder of new ones")
        pool = contents(fresh, options, run, predict=dataset.features)
        picks = pick_next([each for _, each in contents(dataset.samples, options, run)], pool, count)
        labelled.print_rows(
            [{"photo": str(pick.sample.path), "adds": pick.reason} for pick in picks], as_json
        )
        if output:
            propose([pick.sample for pick in picks], output, dataset.features, options, run, overwrite)
            labelled.tell(f"Their proposals are in {output}")


@command.command()
@labelled.photo_options
def weak(
    photos: labelled.Photos,
    options: "Options",
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder for the masks.")],
    workers: shared.Workers = None,
) -> None:
    """Write weak labels of pores as PNG masks, by the pore paper's Photocopy filter."""
    from cutis.training.curation.propose import write_weak_masks
    from cutis.training.labels.dataset import list_photos

    samples = list_photos(photos)
    with labelled.reported_run(workers) as run:
        written = write_weak_masks(samples, output, options, run)
        _tally(f"{written} written in {output}", len(samples) - written - len(run.refused))


def _tally(done: str, kept: int) -> None:
    print(f"{done}; {kept} already there and left alone" if kept > 0 else done)
