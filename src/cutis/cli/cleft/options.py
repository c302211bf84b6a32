"""Options of the cleft appraisal, which `cutis cleft` and `cutis evaluate --ratings` share."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from cutis.cleft.options import CleftOptions


def _option(*names: str, **about: Any) -> Any:
    return Option(*names, rich_help_panel="Cleft appraisal", **about)


Ratings = Annotated[bool, _option("--ratings", help="The argument is a table of photos rated from 1 to 7.")]
Points = Annotated[
    Path | None, _option(metavar="FILE", help="Points placed by hand, where no nose and mouth are found.")
]
Normaliser = Annotated[str, _option(metavar="NAME", help="What redraws the lip: network or stylegan2.")]
Checkpoint = Annotated[Path | None, _option(metavar="FILE", help="Your own StyleGAN2 of FFHQ.")]
ProjectionSteps = Annotated[int, _option(metavar="N", help="Of StyleGAN2's search for the nearest face.")]
AdaptationSteps = Annotated[int, _option(metavar="N", help="Of StyleGAN2's adaptation; 0 switches it off.")]
HeatMap = Annotated[str, _option(metavar="NAME", help="pse (squared error by pixel), ssim or lpips.")]
Colour = Annotated[str, _option(metavar="NAME", help="Compare the pictures in ycbcr or rgb.")]
Erosion = Annotated[str, _option(metavar="NAME", help="What is eroded: heat, images or none.")]
ErosionMm = Annotated[float, _option(metavar="MM", help="The width of the erosion.")]
MaskName = Annotated[
    str,
    _option("--mask", metavar="NAME", help="mouth (with the nose), face (less the eyes) or none."),
]
EvenExposure = Annotated[bool, _option(help="Bring dark and light pictures to one level first.")]


def gathered(arguments: Mapping[str, Any]) -> "CleftOptions":
    """From those of a command's arguments that are named as the library's options are."""
    from cutis.cleft.options import NAMES, CleftOptions

    return CleftOptions.named(**{name: value for name, value in arguments.items() if name in NAMES})
