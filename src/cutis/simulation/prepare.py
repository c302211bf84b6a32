"""Detects a photo's features once, so that it can then be rendered at any ratios."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from cutis.analysis.options import Options
from cutis.analysis.pipeline import measure_face, open_face
from cutis.analysis.result import Analysis
from cutis.face.aligned import AlignedFace
from cutis.features.kinds import FEATURES, Feature
from cutis.photo.load import Source
from cutis.photo.photo import Photo
from cutis.simulation.fade import Patch, fade_marks, find_patch
from cutis.simulation.marks import GRID_MM, Marks, gather_marks
from cutis.simulation.pixels import LONGEST_SIDE_PX
from cutis.simulation.ratios import AREAS, FADED, WARPED, Ratios, check_ratios
from cutis.simulation.warp import Circles, enclose_pores, warp_pores

NONE_FOUND = "none_found"


@dataclass(frozen=True)
class Refusal:
    code: str
    reason: str


@dataclass(frozen=True, eq=False)
class Prepared:
    """A photo whose features have been detected, ready to be rendered.

    Attributes:
        face: The aligned face.
        options: The options with which it was measured.
        analysis: Its measures, of the features alone.
        marks: The features that can be faded, on a common grid.
        features: The features that can be changed.
        refused: The `code` and `reason` for each feature that cannot.
    """

    face: AlignedFace
    options: Options
    analysis: Analysis
    marks: Marks
    features: tuple[Feature, ...]
    refused: dict[Feature, Refusal]
    _patches: dict[Feature, Patch] = field(default_factory=dict, repr=False)
    _circles: dict[Feature, Circles] = field(default_factory=dict, repr=False)

    def circles(self, feature: Feature) -> Circles:
        if feature not in self._circles:
            layer = self.analysis.masks.layers[feature]
            self._circles[feature] = enclose_pores(layer.image, layer.to_photo)
        return self._circles[feature]

    def patch(self, feature: Feature) -> Patch:
        if feature not in self._patches:
            self._patches[feature] = find_patch(self.face.photo.pixels, self.marks, feature)
        return self._patches[feature]

    def render(self, ratios: Ratios) -> Photo:
        """Draws the photo at these ratios without measuring the result, quickly enough for a slider.

        Args:
            ratios: The share of each feature that remains. A refused feature stays as it is.

        Returns:
            The edited photo.
        """
        check_ratios(ratios)
        photo = self.face.photo
        pixels = photo.pixels.copy()
        changed = {name: ratios[name] for name in self.features if ratios.get(name, 1) != 1}
        # Fading comes first, because its patches were computed for pixels that no warp has moved.
        fade_marks(
            pixels, photo.pixels, [(self.patch(name), changed[name]) for name in FADED if name in changed]
        )
        for name in WARPED:
            if name in changed:
                warp_pores(pixels, self.circles(name), changed[name])
        return replace(photo, pixels=pixels, simulated=True)


def prepare(
    source: Source,
    options: Options | None = None,
    features: Collection[Feature] = FEATURES,
    as_measured: bool = False,
) -> Prepared:
    """Detects a photo's features once, for `Prepared.render` and `realise`.

    Args:
        source: A path, bytes, a PIL image or an RGB array.
        options: How to measure the photo.
        features: The features that may be changed later. By default, all.
        as_measured: Includes faint marks too. A measure counts those in part, so it cannot fall unless
            they fade as well.

    Returns:
        The prepared photo.

    Raises:
        PhotoError: The photo cannot be measured at all.

    Example:
        >>> pixels = cutis.prepare("face.jpg", features=["acne"]).render({"acne": 0.5}).pixels
    """
    # Fading one kind of mark must spare the others, so all kinds are detected.
    sought = {*features, *(FADED if set(features) & set(FADED) else ())}
    options = replace(options or Options(), measures=sorted(sought), parallel=None, uv=None)
    face = open_face(source, options)
    analysis = measure_face(
        face, options, os.fspath(source) if isinstance(source, str | os.PathLike) else None
    )
    marks = gather_marks(face.view(GRID_MM), analysis.soft_masks if as_measured else analysis.masks.layers)
    refused = {feature: why for feature in features if (why := _refusal(analysis, marks, feature))}
    return Prepared(face, options, analysis, marks, tuple(f for f in features if f not in refused), refused)


def _refusal(analysis: Analysis, marks: Marks, feature: Feature) -> Refusal | None:
    for each in analysis.withheld:
        if AREAS[feature] in each.measures and "face" in each.regions:
            return Refusal(each.code, each.reason)
    if feature in WARPED and max(analysis.size) > LONGEST_SIDE_PX:
        return Refusal(
            "too_large", f"{feature} cannot be warped in a photo over {LONGEST_SIDE_PX} px long: crop it"
        )
    # A soft area can be above 0 while the mask, which is what gets edited, is empty.
    found = marks.can_fade(feature) if feature in FADED else analysis.masks.layers[feature].image.any()
    if not (found and analysis.regions["face"][AREAS[feature]]):
        return Refusal(NONE_FOUND, "none that can be changed were found on this skin")
    return None
