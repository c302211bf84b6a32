"""Options that several subcommands share."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from cutis.cli.groups import option_group
from cutis.features.kinds import FEATURES

if TYPE_CHECKING:
    from cutis.analysis.options import Options

_PHOTO = "About the photo"
_MODEL = "Detector"

Photos = Annotated[list[Path], Argument(metavar="PHOTO_OR_FOLDER...", show_default=False)]
JsonLines = Annotated[bool, Option("--json", help="Print one JSON object for each photo.")]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace files that cutis did not write, or that were edited since.")
]
Closeup = Annotated[
    bool, Option("--closeup", help="A patch of skin, with no face in frame.", rich_help_panel=_PHOTO)
]
MmPerPx = Annotated[
    float | None, Option(metavar="X", help="The scale, if you know it.", rich_help_panel=_PHOTO)
]
Mirrored = Annotated[bool, Option("--mirrored", help="A flipped selfie.", rich_help_panel=_PHOTO)]
Chart = Annotated[
    bool, Option("--chart", help="Correct colour by the 24-patch chart in frame.", rich_help_panel=_PHOTO)
]
ChartEdition = Annotated[
    str, Option(metavar="current|before-2014", help="When the chart was made.", rich_help_panel=_PHOTO)
]
Parallel = Annotated[
    Path | None,
    Option(
        metavar="PHOTO",
        help="The parallel-polarised twin of a cross-polarised photo.",
        rich_help_panel=_PHOTO,
    ),
]
Uv = Annotated[
    Path | None, Option(metavar="PHOTO", help="The photo's twin in UV light.", rich_help_panel=_PHOTO)
]

Measures = Annotated[
    str | None,
    Option(
        metavar="A,B",
        help=f"Only these measures, or groups: area, colour, texture, {', '.join(FEATURES)}, youthfulness.",
    ),
]
Cohort = Annotated[
    Path | None, Option(metavar="FILE", help="Your own reference for youthfulness, from cutis cohort.")
]
Regions = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="Your own regions and exclusions, drawn in LabelMe. A folder holds a file for each photo.",
    ),
]
Scale = Annotated[
    Path | None, Option(metavar="FILE", help="Your cleft rating scale, from cutis evaluate --ratings.")
]
DetectorName = Annotated[
    str,
    Option("--detector", metavar="network|classical", help="How features are found.", rich_help_panel=_MODEL),
]
Model = Annotated[
    Path | None, Option(metavar="DIR", help="A model folder from cutis train.", rich_help_panel=_MODEL)
]
Device = Annotated[str, Option(metavar="cpu|cuda", help="Where networks run.", rich_help_panel=_MODEL)]
Workers = Annotated[
    int | None,
    Option(min=1, metavar="N", help="Processes to use.", show_default="one a core, for many photos"),
]


def _options(
    measures: Measures = None,
    cohort: Cohort = None,
    regions: Regions = None,
    closeup: Closeup = False,
    mm_per_px: MmPerPx = None,
    mirrored: Mirrored = False,
    chart: Chart = False,
    chart_edition: ChartEdition = "current",
    parallel: Parallel = None,
    uv: Uv = None,
    detector: DetectorName = "network",
    model: Model = None,
    device: Device = "cpu",
) -> "Options":
    given = dict(locals())
    from cutis.analysis.options import Options

    return Options(**given)


# A decorator that adds these options to a command, which receives them as `options`.
analysis_options = partial(option_group, "options", _options)
