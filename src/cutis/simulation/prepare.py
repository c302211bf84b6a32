"""A photo whose features have been found once, so that it can be drawn again and again at any ratios."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real

from cutis.analysis.options import Options
from cutis.analysis.pipeline import measure_face, open_face
from cutis.analysis.result import Analysis
from cutis.errors import UsageError
from cutis.face.aligned import AlignedFace
from cutis.features.choose import load_detector
from cutis.features.kinds import FEATURES, Feature
from cutis.measures.pores import pore_openings
from cutis.photo.load import Source
from cutis.photo.photo import Photo
from cutis.simulation.fade import Patch, fade_marks, find_patch
from cutis.simulation.marks import FADED, GRID_MM, Marks, gather_marks
from cutis.simulation.pixels import LONGEST_SIDE_PX
from cutis.simulation.warp import Circles, enclose_pores, warp_pores

Ratios = Mapping[Feature, float]

# Beyond these, the skin between pores has too little room, and a deepened mark no longer looks like one.
RANGES: dict[Feature, tuple[float, float]] = {"pores": (0.25, 2.0), **dict.fromkeys(FADED, (0.0, 2.0))}
# For each feature, a measure that needs no scale. A photo that supports it supports the feature.
AREAS: dict[Feature, str] = {
    "pores": "pore_area_percent",
    "spots": "spot_area_percent",
    "acne": "acne_area_percent",
    "wrinkles": "wrinkle_area_percent",
}
NONE_FOUND = "none_found"


@dataclass(frozen=True)
class Refusal:
    code: str
    reason: str


@dataclass(frozen=True, eq=False)
class Prepared:
    subject: AlignedFace
    options: Options
    analysis: Analysis  # Of the features alone.
    marks: Marks
    features: tuple[Feature, ...]  # Those that can be changed.
    refused: dict[Feature, Refusal]
    _patches: dict[Feature, Patch] = field(default_factory=dict, repr=False)

    @cached_property
    def circles(self) -> Circles:
        """Around the openings: a detector's mask is wider, and would crowd the neighbours."""
        detector = load_detector(self.options.detector, self.options.model, self.options.device)
        view = self.subject.view(detector.mm_per_px("pores"))
        return enclose_pores(pore_openings(view, self.analysis.masks.layers["pores"].image), view.to_photo)

    def patch(self, feature: Feature) -> Patch:
        if feature not in self._patches:
            self._patches[feature] = find_patch(self.subject.photo.pixels, self.marks, feature)
        return self._patches[feature]

    def render(self, ratios: Ratios) -> Photo:
        """The photo at these ratios, with nothing measured. A refused feature stays as it is."""
        check_ratios(ratios)
        photo = self.subject.photo
        pixels = photo.pixels.copy()
        changed = {name: ratios[name] for name in self.features if ratios.get(name, 1) != 1}
        # Patches belong to the unmoved pixels, so they go first.
        fade_marks(
            pixels, photo.pixels, [(self.patch(name), changed[name]) for name in FADED if name in changed]
        )
        if "pores" in changed:
            warp_pores(pixels, self.circles, changed["pores"])
        return replace(photo, pixels=pixels)


def check_ratios(ratios: Ratios) -> None:
    for feature, ratio in ratios.items():
        if feature not in RANGES:
            raise UsageError(f"{feature!r} cannot be simulated: use {', '.join(RANGES)}")
        low, high = RANGES[feature]
        if not (isinstance(ratio, Real) and low <= float(ratio) <= high):
            raise UsageError(
                f"the ratio for {feature} is the share that remains, from {low:g} to {high:g}, "
                f"not {ratio!r}: 0.7 leaves 70%"
            )


def prepare(
    source: Source,
    options: Options | None = None,
    features: Collection[Feature] = FEATURES,
    as_measured: bool = False,
) -> Prepared:
    """Finds `features` in the photo. Raises PhotoError if it cannot be measured at all.

    `as_measured` takes in the doubtful marks too, since a measure cannot fall unless they fade with the rest.
    """
    # Fading one kind of mark must spare the others, so all three are looked for.
    sought = {*features, *(FADED if set(features) & set(FADED) else ())}
    options = replace(options or Options(), measures=sorted(sought), parallel=None, uv=None)
    subject = open_face(source, options)
    analysis = measure_face(
        subject, options, os.fspath(source) if isinstance(source, str | os.PathLike) else None
    )
    marks = gather_marks(subject.view(GRID_MM), analysis.soft_masks if as_measured else analysis.masks.layers)
    refused = {feature: why for feature in features if (why := _refusal(analysis, marks, feature))}
    return Prepared(
        subject, options, analysis, marks, tuple(f for f in features if f not in refused), refused
    )


def _refusal(analysis: Analysis, marks: Marks, feature: Feature) -> Refusal | None:
    for each in analysis.withheld:
        if AREAS[feature] in each.measures and "face" in each.regions:
            return Refusal(each.code, each.reason)
    if feature == "pores" and max(analysis.size) > LONGEST_SIDE_PX:
        return Refusal(
            "too_large", f"pores cannot be warped in a photo over {LONGEST_SIDE_PX} px long: crop it"
        )
    # A soft area can be above 0 while the mask, which is what gets edited, is empty.
    found = marks.can_fade(feature) if feature in FADED else analysis.masks.layers[feature].image.any()
    if not (found and analysis.regions["face"][AREAS[feature]]):
        return Refusal(NONE_FOUND, "none that can be changed were found on this skin")
    return None
