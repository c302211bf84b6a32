"""Detects a photo's features once, so that it can then be rendered at any ratios."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from statistics import fmean

from cutis.analysis.options import Options
from cutis.analysis.pipeline import measure_face, open_face
from cutis.analysis.result import Analysis
from cutis.face.aligned import AlignedFace
from cutis.features.kinds import Feature
from cutis.photo.load import Source
from cutis.photo.photo import Photo
from cutis.simulation.fade import find_patch
from cutis.simulation.marks import Marks, gather_marks
from cutis.simulation.patch import Patch, add_patch
from cutis.simulation.pixels import LONGEST_SIDE_PX
from cutis.simulation.ratios import FADED, MEASURES, TINTS, UNSCALED, WARPED, Ratios, check_ratios
from cutis.simulation.spared import GRID_MM
from cutis.simulation.tint import Tint, find_tint, tint_patch
from cutis.simulation.warp import Circles, enclose_pores, warp_pores

NONE_FOUND = "none_found"
# In the measures' own units. Below these there is nothing to see, and a ratio would be mostly noise.
FAINTEST = {"red_areas": 0.1, "dark_circles": 1.0}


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
        tints: The red areas and dark circles, on the same grid.
        features: The features that can be changed.
        refused: The `code` and `reason` for each feature that cannot.
        as_measured: As in `simulate`.
    """

    face: AlignedFace
    options: Options
    analysis: Analysis
    marks: Marks
    tints: dict[Feature, Tint] = field(repr=False)
    features: tuple[Feature, ...]
    refused: dict[Feature, Refusal]
    as_measured: bool
    _draft: bool = field(default=False, repr=False)
    _patches: dict[Feature, Patch] = field(default_factory=dict, repr=False)
    _circles: dict[Feature, Circles] = field(default_factory=dict, repr=False)

    def circles(self, feature: Feature) -> Circles:
        if feature not in self._circles:
            layer = self.analysis.soft_masks[feature]
            self._circles[feature] = enclose_pores(layer.image, layer.to_photo, self.marks.room_px)
        return self._circles[feature]

    def patch(self, feature: Feature) -> Patch:
        if feature not in self._patches:
            pixels = self.face.photo.pixels
            self._patches[feature] = (
                tint_patch(pixels, self.marks.view, self.tints[feature])
                if feature in TINTS
                else find_patch(pixels, self.marks, feature, not self.as_measured)
            )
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
        for name in filter(changed.__contains__, (*FADED, *TINTS)):
            add_patch(pixels, self.patch(name), changed[name], photo.pixels if name in FADED else None)
        for name in WARPED:
            if name in changed:
                warp_pores(pixels, self.circles(name), changed[name], self._draft)
        return replace(photo, pixels=pixels, simulated=True)


def prepare(
    source: Source,
    options: Options | None = None,
    features: Collection[Feature] = tuple(MEASURES),
    as_measured: bool = True,
) -> Prepared:
    """Detects a photo's features once, for `Prepared.render` and `realise`.

    Args:
        source: A path, bytes, a PIL image or an RGB array.
        options: How to measure the photo.
        features: The features that may be changed later. By default, all.
        as_measured: As in `simulate`.

    Returns:
        The prepared photo.

    Raises:
        PhotoError: The photo cannot be measured at all.

    Example:
        >>> pixels = cutis.prepare("face.jpg", features=["acne"]).render({"acne": 0.5}).pixels
    """
    check_ratios(dict.fromkeys(features, 1))
    # An edit must spare the other kinds of mark and tell wrinkles from hair, so those are always detected.
    options = replace(
        options or Options(), measures=measures_for({*features, *FADED}), parallel=None, uv=None
    )
    face = open_face(source, options)
    analysis = measure_face(
        face, options, os.fspath(source) if isinstance(source, str | os.PathLike) else None
    )
    marks = gather_marks(face.photo, face.view(GRID_MM), analysis, as_measured)
    values = face_values(analysis)
    sought = [name for name in TINTS if name in features and values.get(TINTS[name], 0) >= FAINTEST[name]]
    tints = {name: tint for name in sought if (tint := find_tint(face, marks, name))}
    refused = {feature: why for feature in features if (why := _refusal(analysis, marks, tints, feature))}
    supported = tuple(name for name in MEASURES if name in features and name not in refused)
    return Prepared(face, options, analysis, marks, tints, supported, refused, as_measured)


def measures_for(features: Collection[Feature]) -> list[str]:
    return sorted(TINTS.get(name, name) for name in features)


def face_values(analysis: Analysis) -> dict[str, float]:
    """The whole face's measures. Dark circles are measured under each eye, so their mean is added."""
    name = TINTS["dark_circles"]
    sides = [values[name] for values in analysis.regions.values() if name in values]
    return analysis.regions["face"] | ({name: fmean(sides)} if sides else {})


def _refusal(
    analysis: Analysis, marks: Marks, tints: Collection[Feature], feature: Feature
) -> Refusal | None:
    measure, values = UNSCALED[feature], face_values(analysis)
    if measure not in values:
        withheld = (each for each in analysis.withheld if measure in each.measures)
        why = max(withheld, key=lambda each: "face" in each.regions, default=None)
        if why is None:
            return Refusal("no_landmarks", "this needs a whole face, and not a close-up")
        return Refusal(why.code, why.reason)
    if feature in WARPED and max(analysis.size) > LONGEST_SIDE_PX:
        return Refusal(
            "too_large", f"{feature} cannot be warped in a photo over {LONGEST_SIDE_PX} px long: crop it"
        )
    if feature in WARPED:
        # A soft area can be above 0 while the mask, which is what gets edited, is empty.
        found = bool(analysis.masks.layers[feature].image.any())
    else:
        found = feature in tints if feature in TINTS else marks.can_fade(feature)
    if not (found and values[measure]):
        return Refusal(NONE_FOUND, "none that can be changed were found on this skin")
    return None
