"""The marks that can be faded, on one grid: where each lies, what skin it tints, and its contrast."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from cutis.analysis.result import Analysis
from cutis.arrays import Array, Map, Mask, Points, Rgb
from cutis.face.view import SkinView
from cutis.face.window import transform
from cutis.features.components import find_components
from cutis.features.encoding import log_colour, skin_mean
from cutis.features.kinds import KINDS, Feature
from cutis.measures.lesions import LESION_SURROUND_MM
from cutis.photo.colour import to_lab
from cutis.photo.photo import Photo
from cutis.simulation.pixels import sample
from cutis.simulation.ratios import FADED
from cutis.simulation.spared import GRID_MM, Editable, distance_mm, find_editable, smooth_step

# A mark's "skirt" is the tinted skin around its mask. The mask ends where the mark is at half strength, and
# half of a soft mark's colour lies beyond that.
SKIRT_RADII = 1.5
SKIRT_MM = 0.9  # Allows for the camera's blur and for errors in the mask.
SURROUND_SKIRTS = 2.0  # Skin this far out shows what would be under the mark.
LINE_RADIUS_MM = (0.6, 2.0)  # The half width of a fine line with its flanks, and of a fold.
LINE_SURROUND_MM = 4.0
GAP_MM = 1.0  # Between a mask and the skin that it is compared with.


@dataclass(frozen=True)
class Mark:
    box: tuple[slice, slice]  # On the grid: the mark and its surround.
    away_mm: Map  # In the box: the distance from its mask.
    radius_mm: float  # Half the width, for a line.

    @property
    def skirt_mm(self) -> float:
        return _skirt_mm(self.radius_mm)

    def window(self, away_mm: Map) -> Map:
        """1 over the mark, falling smoothly to 0 at the end of its skirt."""
        return smooth_step(away_mm, self.skirt_mm, self.skirt_mm / 2)


@dataclass(frozen=True)
class Marks:
    view: SkinView  # At `GRID_MM`
    masks: dict[Feature, Mask]
    each: dict[Feature, list[Mark]]
    clear: Map  # From 0 to 1: how far a pixel can be trusted to show unmarked skin.
    editable: Editable

    def allowed(self, feature: Feature) -> Map:
        return self.editable.lines if is_line(feature) else self.editable.skin

    def room_px(self, points: Points) -> Array:
        """In the photo's pixels, how far each point is from anything that a warp must not move."""
        x, y = transform(cv2.invertAffineTransform(self.view.to_photo), points).T
        return (sample(distance_mm(self.editable.fixed), x + 1j * y) - GRID_MM) / self.view.photo_mm_per_px

    def can_fade(self, feature: Feature) -> bool:
        return bool((self.allowed(feature)[self.masks[feature]] > 0.5).any())


def is_line(feature: Feature) -> bool:
    return KINDS[feature].shape == "lines"


def gather_marks(photo: Photo, view: SkinView, analysis: Analysis, as_measured: bool) -> Marks:
    """With `as_measured`, the lines are those that the measures count: faint ones too, but no folds."""
    masks, all_lines = {}, np.zeros_like(view.skin)
    for name in filter(analysis.masks.__contains__, FADED):
        masks[name] = _resized(analysis.masks.layers[name].image, view.size)
        if is_line(name):
            counted = _resized(analysis.soft_masks[name].image, view.size)
            all_lines |= masks[name] | counted
            masks[name] = counted if as_measured else masks[name]
    editable = find_editable(photo, view, all_lines)
    each = {feature: list(_find_marks(view, mask, is_line(feature))) for feature, mask in masks.items()}
    clear = np.ones(view.skin.shape, np.float32)
    for mark in (mark for marks in each.values() for mark in marks):
        # Among dense marks no skin is wholly clear, so the pixels farthest from any mark count most.
        np.minimum(clear[mark.box], (mark.away_mm / mark.skirt_mm) ** 3, out=clear[mark.box])
    return Marks(view, masks, each, clear * editable.skin, editable)


def _resized(mask: Mask, size: tuple[int, int]) -> Mask:
    """Resizes a mask. The threshold is relative, so that a mask of thin lines does not vanish."""
    cover = cv2.resize(mask.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    return cover > cover.max() / 2


def _skirt_mm(radius_mm: float) -> float:
    return SKIRT_RADII * radius_mm + SKIRT_MM


def _find_marks(view: SkinView, mask: Mask, lines: bool) -> Iterator[Mark]:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    if lines:
        lightness = log_colour(view.rgb)[..., 0]
        darkness = skin_mean(lightness, view.skin, LINE_SURROUND_MM / GRID_MM) - lightness
    for label, (left, top, width, height, area) in enumerate(stats[1:].tolist(), 1):
        radius_mm = LINE_RADIUS_MM[1] if lines else math.sqrt(area / math.pi) * GRID_MM
        margin = math.ceil(SURROUND_SKIRTS * _skirt_mm(radius_mm) / GRID_MM)
        box = np.s_[
            max(top - margin, 0) : top + height + margin, max(left - margin, 0) : left + width + margin
        ]
        away_mm = distance_mm(labels[box] == label)
        if lines:
            radius_mm = _line_radius_mm(darkness[box], away_mm, view.skin[box])
        yield Mark(box, away_mm, radius_mm)


def _line_radius_mm(darkness: Map, away_mm: Map, skin: Mask) -> float:
    """Estimates a line's half width from its shadow, because masks draw all lines equally wide."""
    steps = round(2 * LINE_RADIUS_MM[1] / GRID_MM)
    near = skin & (away_mm < steps * GRID_MM) | (away_mm == 0)
    rings = np.rint(away_mm[near] / GRID_MM).astype(int)
    profile = np.bincount(rings, darkness[near]) / np.maximum(np.bincount(rings), 1)
    profile = np.minimum.accumulate(profile) - profile.min()
    beyond_mm = profile[1:].sum() / max(profile[0], 1e-6) * GRID_MM
    return float(np.clip(LINE_RADIUS_MM[0] + beyond_mm, *LINE_RADIUS_MM))


def contrast_left(marks: Marks, feature: Feature, rgb: Rgb) -> float:
    """The share of the marks' contrast that remains in `rgb`, an edited photo on the marks' grid.

    A mark's contrast is its CIELAB difference from the surrounding skin, summed over its original mask. Only
    the component along the original difference counts. Noise therefore averages out, and a mark that became
    a pale patch counts as negative. Pixels that may not be edited are ignored.
    """
    mask = marks.masks[feature]
    around = marks.view.skin & (distance_mm(mask) > GAP_MM)
    label = find_components(mask).label

    def summed(image: Rgb) -> Array:
        difference = to_lab(image[mask]) - to_lab(
            skin_mean(image, around, LESION_SURROUND_MM / GRID_MM)[mask]
        )
        return np.column_stack(
            [np.bincount(label, channel * marks.allowed(feature)[mask] ** 2) for channel in difference.T]
        )

    before, after = summed(marks.view.rgb), summed(rgb)
    size = np.linalg.norm(before, axis=1) + 1e-9
    return float(((after * before).sum(axis=1) / size).sum() / size.sum())
