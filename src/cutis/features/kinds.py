"""The kinds of feature that cutis finds. Every other module loops over these declarations."""

import re
import zlib
from dataclasses import dataclass
from typing import Literal, TypeAlias

Feature: TypeAlias = str  # The name of a kind, such as "acne".
Colour: TypeAlias = tuple[int, int, int]

# Raise this whenever the same network outputs would give other measures. It is part of each detector's
# name, so cohorts, forecasts and a study's noise know which results they can be compared with.
POSTPROCESS_VERSION = 4


@dataclass(frozen=True)
class CaptureLimit:
    """The coarsest, most blurred and most compressed photo in which something can still be measured.

    Sharp photos read a blur of about one pixel, and 0.2 mm at best. On a face of 0.3 mm/px, blocking
    reads under 1 at JPEG quality 75, 2 at quality 35 and 4 at quality 15.
    """

    mm_per_px: float
    blur_mm: float
    blocking_mm: float


@dataclass(frozen=True)
class FeatureKind:
    """One kind of feature on the skin.

    Attributes:
        name: Names its mask, its group of measures and its network output.
        prefix: Starts the names of its measures, as in `spot_count`.
        description: A plural noun phrase, for sentences.
        shape: Decides how a score map is read and measured. Lesions are listed one by one.
        mm_per_px: The scale at which a new network for it is trained.
        limit: Photos beyond this get no measures of it.
        colour: Of its overlay, in 8-bit sRGB.
        aliases: What labellers also call it.
        simulation: `warp` changes its area, and `fade` changes its contrast.
        outcomes: Its measures without the prefix, best first, by which a simulation follows a study.
        needs_colour: Whether it is withheld from a greyscale photo.
        is_acne: Whether redness adds to a lesion's score and tells inflamed lesions from comedones, and
            faint lesions are listed only on skin that also has plain ones.
    """

    name: Feature
    prefix: str
    description: str
    shape: Literal["dots", "lines", "lesions"]
    mm_per_px: float
    limit: CaptureLimit
    colour: Colour
    aliases: tuple[str, ...] = ()
    simulation: Literal["warp", "fade"] = "fade"
    outcomes: tuple[str, ...] = ("area_percent", "area_mm2", "area", "count")
    needs_colour: bool = False
    is_acne: bool = False


LESION_LIMIT = CaptureLimit(mm_per_px=0.8, blur_mm=1.0, blocking_mm=4.0)

# The overlay colours differ in lightness as well as in hue, and none is a colour of skin.
_DECLARED = (
    FeatureKind(
        name="pores",
        prefix="pore",
        description="visible pores",
        shape="dots",
        mm_per_px=0.1,
        limit=CaptureLimit(mm_per_px=0.2, blur_mm=0.36, blocking_mm=1.0),
        colour=(0, 70, 220),
        aliases=("enlarged pore", "visible pore"),
        simulation="warp",
        outcomes=("area_percent", "area_mm2", "area_total", "area"),  # The last two are other instruments'.
    ),
    FeatureKind(
        name="acne",
        prefix="acne",
        description="acne lesions",
        shape="lesions",
        mm_per_px=0.3,
        limit=LESION_LIMIT,
        colour=(255, 235, 0),
        aliases=(
            "acne lesion", "pimple", "papule", "pustule", "nodule", "cyst", "comedo", "comedone",
            "blackhead", "whitehead", "open comedone", "closed comedone",
        ),
        outcomes=("count", "area_percent", "area_mm2"),
        needs_colour=True,
        is_acne=True,
    ),
    FeatureKind(
        name="spots",
        prefix="spot",
        description="pigmented spots",
        shape="lesions",
        mm_per_px=0.3,
        limit=LESION_LIMIT,
        colour=(0, 225, 255),
        aliases=(
            "pigmentation", "hyperpigmentation", "pigment", "pigmented spot", "dark spot", "brown spot",
            "age spot", "sun spot", "freckle", "lentigo", "lentigines", "mole", "nevus", "naevus", "melasma",
        ),
        needs_colour=True,
    ),
    FeatureKind(
        name="wrinkles",
        prefix="wrinkle",
        description="lines",
        shape="lines",
        mm_per_px=0.4,
        limit=CaptureLimit(mm_per_px=0.7, blur_mm=0.85, blocking_mm=4.0),
        colour=(0, 150, 90),
        aliases=("line", "fine line", "crows feet", "forehead wrinkle"),
        outcomes=("score", "length_mm", "area_percent"),
    ),
)  # fmt: skip

KINDS = {kind.name: kind for kind in _DECLARED}
FEATURES = tuple(KINDS)
LESIONS = tuple(kind.name for kind in _DECLARED if kind.shape == "lesions")

# A lab's own class names files and columns, so it is limited to what is safe in both.
CLASS_NAME = re.compile(r"[a-z][a-z0-9]{0,30}(_[a-z0-9]{1,30}){0,3}")
_SPARE_COLOURS = ((255, 0, 255), (140, 255, 0), (120, 60, 255), (255, 120, 0))


def kind_of(feature: Feature) -> FeatureKind:
    """The declaration of `feature`. A class that only a lab's own model knows is treated as lesions."""
    return KINDS.get(feature) or FeatureKind(
        name=feature,
        prefix=feature,
        description=feature.replace("_", " "),
        shape="lesions",
        mm_per_px=0.3,
        limit=LESION_LIMIT,
        colour=_SPARE_COLOURS[zlib.crc32(feature.encode()) % len(_SPARE_COLOURS)],
    )


def rivals_of(feature: Feature) -> list[Feature]:
    """The classes that compete with `feature` for a mark. A lab's own class is found independently."""
    return [other for other in LESIONS if other != feature and feature in LESIONS]
