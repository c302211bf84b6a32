"""What `cutis train`, `cutis label` and `cutis evaluate` share: their options, and how they report."""

import json
import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from cutis.cli import options as shared
from cutis.cli.groups import option_group
from cutis.cli.progress import progress_bars
from cutis.features.kinds import FEATURES

if TYPE_CHECKING:
    from cutis.analysis.options import Options
    from cutis.training.labels.dataset import DataOptions, Dataset
    from cutis.training.photos import Run

REFUSALS_SHOWN = 20

Data = Annotated[
    list[Path],
    Argument(metavar="PHOTOS...", help="Photos or folders, with their labels inside.", show_default=False),
]
Photos = Annotated[list[Path], Argument(metavar="PHOTOS...", help="Photos or folders.", show_default=False)]
Features = Annotated[
    list[str] | None,
    Option(
        "--feature",
        metavar="A,B",
        help=f"Only these of {', '.join(FEATURES)}, or a class of your own, such as scars.",
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object for each row.")]


def _about_labels(*names: str, **about: Any) -> Any:
    return Option(*names, rich_help_panel="Labels", **about)


def _data_options(
    feature: Features = None,
    labels: Annotated[
        list[Path] | None,
        _about_labels(
            metavar="PATH",
            help="A file, folder or zip of labels kept apart from the photos. May be repeated.",
        ),
    ] = None,
    classes: Annotated[
        list[str] | None,
        _about_labels(
            "--class",
            metavar="NAME=CLASS",
            help="What a class means, as in scar=ignore or 0=acne. May be repeated.",
        ),
    ] = None,
    subjects: Annotated[
        Path | None, _about_labels(metavar="TABLE", help="Columns: photo, subject and perhaps skin_tone.")
    ] = None,
    subject_pattern: Annotated[
        str | None,
        _about_labels(
            metavar="REGEX", help="Finds the subject in a photo's path, as '^(.+?)_' does in p07_left.jpg."
        ),
    ] = None,
    unlisted_are_clear: Annotated[
        bool, _about_labels("--unlisted-are-clear", help="A photo with no labels has clear skin.")
    ] = False,
    accept_unchecked: Annotated[
        bool, _about_labels("--accept-unchecked", help="Use proposals that nobody changed or ticked.")
    ] = False,
) -> "DataOptions":
    from cutis.training.labels.dataset import DataOptions

    return DataOptions(
        labels, feature, classes, subjects, subject_pattern, unlisted_are_clear, accept_unchecked
    )


def _photo_options(
    detector: Annotated[
        str,
        Option(
            metavar="NAME", help="network, classical, or for pores photocopy.", rich_help_panel="Detector"
        ),
    ] = "network",
    model: shared.Model = None,
    device: shared.Device = "cpu",
    closeup: shared.Closeup = False,
    mm_per_px: shared.MmPerPx = None,
) -> "Options":
    from cutis.analysis.options import Options

    return Options(closeup=closeup, mm_per_px=mm_per_px, detector=detector, model=model, device=device)


# Decorators that add these options to a command, which receives them as `reading` and as `options`.
label_options = partial(option_group, "reading", _data_options)
detector_options = partial(option_group, "options", _photo_options)
photo_options = detector_options(leave_out=["detector", "model", "device"])


def tell(text: str) -> None:
    print(text, file=sys.stderr)


@contextmanager
def dataset_from(paths: Sequence[Path], options: "DataOptions") -> Iterator["Dataset"]:
    from cutis.training.labels.dataset import open_dataset

    with open_dataset(paths, options) as dataset:
        for note in dataset.notes:
            tell(f"Note: {note}")
        yield dataset


@contextmanager
def reported_run(workers: int | None) -> Iterator["Run"]:
    """Shows a bar for each stage. At the end it lists any refused photos, and then exits with 1."""
    from cutis.training.photos import Run

    try:
        with progress_bars() as show:
            run = Run(workers, show)
            yield run
    finally:
        for name, reason in list(run.refused.items())[:REFUSALS_SHOWN]:
            tell(f"{name}: {reason}")
        if len(run.refused) > REFUSALS_SHOWN:
            tell(f"and {len(run.refused) - REFUSALS_SHOWN} more photos")
    if run.refused:
        raise typer.Exit(1)


def print_rows(rows: Sequence[Mapping[str, Any]], as_json: bool = False) -> None:
    """Prints a table or JSON lines. NaN becomes a dash or null, and empty columns are left out."""
    import pandas as pd

    if as_json:
        for row in rows:
            known = {key: None if isinstance(v, float) and math.isnan(v) else v for key, v in row.items()}
            print(json.dumps({"schema": 1, **known}))
    elif rows:
        frame = pd.DataFrame(rows).dropna(axis=1, how="all")
        print(frame.to_string(index=False, na_rep="-", float_format="{:.3f}".format))
