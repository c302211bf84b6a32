"""What `cutis train`, `cutis label` and `cutis evaluate` share: their options, and how they report."""

import json
import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from cutis.cli.progress import progress_bar

if TYPE_CHECKING:
    from cutis.training.labels.dataset import DataOptions, Dataset
    from cutis.training.run import Run

REFUSALS_SHOWN = 20
_LABELS = "Labels"

Data = Annotated[
    list[Path],
    Argument(metavar="PHOTOS...", help="Photos or folders, with their labels inside.", show_default=False),
]
Photos = Annotated[list[Path], Argument(metavar="PHOTOS...", help="Photos or folders.", show_default=False)]
Labels = Annotated[
    list[Path] | None,
    Option(
        metavar="PATH",
        help="A file, folder or zip of labels kept apart from the photos. May be repeated.",
        rich_help_panel=_LABELS,
    ),
]
Features = Annotated[
    list[str] | None,
    Option("--feature", metavar="A,B", help="Only these of pores, acne, spots and wrinkles."),
]
Classes = Annotated[
    list[str] | None,
    Option(
        "--class",
        metavar="NAME=CLASS",
        help="What a class means, as in scar=ignore or 0=acne. May be repeated.",
        rich_help_panel=_LABELS,
    ),
]
Subjects = Annotated[
    Path | None,
    Option(metavar="TABLE", help="Columns: photo, subject and perhaps skin_tone.", rich_help_panel=_LABELS),
]
SubjectPattern = Annotated[
    str | None,
    Option(
        metavar="REGEX",
        help="Finds the subject in a photo's path, as '^(.+?)_' does in p07_left.jpg.",
        rich_help_panel=_LABELS,
    ),
]
UnlistedAreClear = Annotated[
    bool,
    Option("--unlisted-are-clear", help="A photo with no labels has clear skin.", rich_help_panel=_LABELS),
]
AcceptUnchecked = Annotated[
    bool,
    Option(
        "--accept-unchecked", help="Use proposals that nobody changed or ticked.", rich_help_panel=_LABELS
    ),
]
DetectorName = Annotated[
    str,
    Option(
        "--detector",
        metavar="NAME",
        help="network, classical, or for pores photocopy.",
        rich_help_panel="Detector",
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object for each row.")]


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
    from cutis.training.run import Run

    bars: dict[str, Any] = {}
    stack = ExitStack()

    def show(stage: str, done: int, total: int) -> None:
        if stage not in bars:
            stack.close()
            bars[stage] = stack.enter_context(progress_bar(stage))
        bars[stage](done, total)
        if done == total:
            stack.close()
            bars.clear()

    run = Run(workers, show)
    try:
        with stack:
            yield run
    finally:
        for name, reason in list(run.refused.items())[:REFUSALS_SHOWN]:
            tell(f"{name}: {reason}")
        if len(run.refused) > REFUSALS_SHOWN:
            tell(f"and {len(run.refused) - REFUSALS_SHOWN} more photos")
    if run.refused:
        raise typer.Exit(1)


def print_rows(rows: Sequence[Mapping[str, Any]], as_json: bool = False) -> None:
    """A figure with nothing to count is a dash, or null. A column of dashes is left out."""
    import pandas as pd

    if as_json:
        for row in rows:
            known = {key: None if isinstance(v, float) and math.isnan(v) else v for key, v in row.items()}
            print(json.dumps({"schema": 1, **known}))
    elif rows:
        frame = pd.DataFrame(rows).dropna(axis=1, how="all")
        print(frame.to_string(index=False, na_rep="-", float_format="{:.3f}".format))
