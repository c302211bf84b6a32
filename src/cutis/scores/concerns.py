"""The concerns that are scored, and the measure that each score rests on."""

from dataclasses import dataclass

from cutis.face.regions import REGIONS
from cutis.measures.contrast import FLAT_REGIONS, SHADING
from cutis.measures.dark_circles import UNDER_EYES

SHINY_REGIONS = (*FLAT_REGIONS, "glabella", "nose")


@dataclass(frozen=True)
class Concern:
    """Something about the skin that people ask about.

    Attributes:
        name: Its key in a result's `scores`.
        measure: What the score rests on. More of it is worse.
        worst_by: The worst region is the one with the highest product of these measures.
        regions: The regions that can be the worst.
        best: The measure's value on skin that has none of the concern.
        allow_for: Measures of the light that move `measure`. None of them follows the exposure.
        front_only: Whether a turned head moves the score too far for it to be given.
    """

    name: str
    measure: str
    worst_by: tuple[str, ...]
    regions: tuple[str, ...] = REGIONS[1:]
    best: float = 0.0
    allow_for: tuple[str, ...] = (SHADING.name,)
    front_only: bool = False


_DECLARED = (
    Concern("wrinkles", "resting_wrinkle_score", ("wrinkle_score",)),
    Concern("spots", "spot_load", ("spot_count", "spot_area_mm2")),
    Concern("acne", "inflamed_count", ("acne_count", "acne_area_mm2"), allow_for=()),
    # Its threshold already follows the contrast of the photo.
    Concern("redness", "red_area_percent", ("red_area_percent", "skin_area_mm2"), allow_for=()),
    # In light from below or with concealer, the skin under the eye is lighter than the cheek.
    Concern("dark_circles", "dark_circles", ("dark_circles",), UNDER_EYES, best=-10.0, front_only=True),
    Concern("texture", "roughness", ("roughness",), FLAT_REGIONS),
    # The same highlight stands out more on darker skin.
    Concern(
        "shine",
        "gloss",
        ("gloss",),
        SHINY_REGIONS,
        allow_for=(SHADING.name, "relative_lightness"),
        front_only=True,
    ),
    Concern("pores", "pore_area_percent", ("pore_area_percent",)),
)
CONCERNS = {concern.name: concern for concern in _DECLARED}
