"""Options that several subcommands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

_PHOTO = "About the photo"
_MODEL = "Detector"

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
        help="Only these measures, or groups: area, colour, texture, pores, wrinkles, spots, acne, "
        "youthfulness.",
    ),
]
Cohort = Annotated[
    Path | None, Option(metavar="FILE", help="Your own reference for youthfulness, from cutis cohort.")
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
    int | None, Option(min=1, metavar="N", help="Processes to use.", show_default="one a core")
]
