"""The measures of wrinkles, and of the folds that are reported apart from them."""

import math

import cv2
import numpy as np

from cutis.arrays import SQUARE, Array, Map, Mask, marked
from cutis.face.regions import cell_centres_mm
from cutis.face.view import SkinView
from cutis.features.detection import Detection
from cutis.features.encoding import skin_mean
from cutis.features.kinds import FeatureKind
from cutis.features.line_zones import FOLDS
from cutis.features.skeleton import skeleton
from cutis.measures.cells import FALLBACK_WEIGHT, Cells, Columns
from cutis.measures.measure import Formula, Measure, Sums, percent_of_skin, ratio, total
from cutis.photo.colour import to_linear

LINE_FILL_MM = 3.0  # A closing this wide fills a line with the skin on its two sides.
LINE_GRAIN_MM = 0.25
TANGENT_PX = 4  # A line's direction is read from its pixels this far around.
# In a shadow, such as the hollow of the eye, a slight line takes most of the little light that there is. So
# its depth is taken against the skin this far around, where that is lighter than the skin beside it.
LINE_SURROUND_MM = 9.0

# The skin that a smile leaves still. Each box is a range out from the midline, then a range down from the
# pupils, in millimetres on the mean face.
STILL_BOXES = (
    ((0, 56), (-56, -20)),  # The forehead. Higher up, fine hair passes for lines.
    ((0, 12), (-24, 8)),  # Between the brows, and the bridge of the nose
    ((20, 60), (24, 32)),  # The cheekbones
    ((32, 60), (32, 44)),
    ((0, 32), (88, 112)),  # The chin
)
RESTING_GRAIN_MM = 0.6  # Finer dips are mostly glints and JPEG, and read higher on dark skin.

FOLD_NEEDS = ("wrinkles", "scale", "landmarks")
NASOLABIAL = ("face", "left_nasolabial", "right_nasolabial")
UNDER_EYES = ("face", "left_under_eye", "right_under_eye")


def wrinkle_sums(kind: FeatureKind, view: SkinView, found: Detection, cells: Cells) -> Columns:
    cover = found.counted
    centres = skeleton(cover > 0)
    x, y = marked(centres)
    length_mm = cover[y, x] * _step_lengths(centres, x, y) * view.mm_per_px
    length_mm *= _length_stretch(centres, x, y, cells.slope_at(view, x, y))

    green = to_linear(view.rgb[..., 1])
    surround = skin_mean(green, view.skin, LINE_SURROUND_MM / view.mm_per_px)
    # The mask's centre can lie a pixel beside the line's floor.
    depth = 100 * cv2.dilate(_line_darkness(view, green, LINE_GRAIN_MM, surround), SQUARE)[y, x]
    sums = resting_sums(view, found.score * _line_darkness(view, green, RESTING_GRAIN_MM), cells)
    lines = marked(found.mask & (found.in_folds < 0.5))
    sums["wrinkle_area_mm2"] = cells.add_at(view, *lines, cells.stretch_at(view, *lines)) * view.mm_per_px**2
    add = cells.adder(view, x, y)
    shares = {name: zone[y, x] for name, zone in found.folds.items()}
    for name, share in {"wrinkle": 1 - found.in_folds[y, x], **dict.fromkeys(FOLDS, 0), **shares}.items():
        sums[f"{name}_length_mm"] = add(share * length_mm)
        sums[f"{name}_depth_mm"] = add(share * length_mm * depth)
    return sums


def _line_darkness(view: SkinView, green: Array, grain_mm: float, least_light: Array | float = 0.0) -> Array:
    """The light that a line takes away, as a share of the light beside it or of `least_light`."""
    light = cv2.GaussianBlur(green, (0, 0), grain_mm / view.mm_per_px) + 1e-3
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(LINE_FILL_MM / view.mm_per_px) | 1,) * 2)
    filled = cv2.morphologyEx(light, cv2.MORPH_CLOSE, disc)
    return (filled - light) / np.maximum(filled, least_light)


def _step_lengths(centres: Mask, x: Array, y: Array) -> Array:
    """Each skeleton pixel's half of the steps to its neighbours, in pixels."""
    padded = np.pad(centres, 1)

    def has(right: int, down: int) -> Mask:
        return padded[y + 1 + down, x + 1 + right]

    straight = np.sum([has(*step) for step in ((1, 0), (-1, 0), (0, 1), (0, -1))], axis=0)
    slant = np.sum([has(a, b) & ~has(a, 0) & ~has(0, b) for a in (1, -1) for b in (1, -1)], axis=0)
    # Kulpa's factor: steps on a grid overstate a line's length by 5%, over all directions.
    return 0.948 * (straight + math.sqrt(2) * slant) / 2


def _length_stretch(centres: Mask, x: Array, y: Array, slope: Array) -> Array:
    """Length on the surface over length in the view. Only the slope along a line makes it longer."""
    right, down = np.mgrid[-TANGENT_PX : TANGENT_PX + 1, -TANGENT_PX : TANGENT_PX + 1].reshape(2, -1, 1)
    on_line = np.pad(centres, TANGENT_PX)[y + TANGENT_PX + down, x + TANGENT_PX + right]
    weights = on_line / on_line.sum(axis=0)

    def variance(values: Array) -> Array:
        return (weights * values**2).sum(axis=0) - (weights * values).sum(axis=0) ** 2

    in_view = variance(right) + variance(down)
    return np.sqrt(1 + variance(right * slope[0] + down * slope[1]) / in_view.clip(1e-6))


def stillness(keys: Array) -> Array:
    x, y = cell_centres_mm(keys)
    inside = [
        (left < abs(x)) & (abs(x) < right) & (top < y) & (y < bottom)
        for (left, right), (top, bottom) in STILL_BOXES
    ]
    return np.where(np.any(inside, axis=0), 1, FALLBACK_WEIGHT).astype(np.float32)


def resting_sums(view: SkinView, evidence: Map, cells: Cells) -> Columns:
    """`evidence` is the detector's score times the depth. Without landmarks, all skin counts as still.

    Cells are averaged by their square roots, so that a stray hair or a rim of glasses cannot swamp the rest.
    """
    x, y = marked(view.skin)
    weights = 1 if view.landmarks is None else stillness(cells.keys)
    add = cells.adder(view, x, y)
    pixels, lines = add(None), add(evidence[y, x]).clip(0)
    return {"still_line_roots": weights * np.sqrt(lines * pixels), "still_pixels": weights * pixels}


def _score(name: str) -> Formula:
    return lambda sums: sums[f"{name}_depth_mm"] / 10


def _resting_wrinkles(sums: Sums) -> float:
    return (100 * sums["still_line_roots"] / sums["still_pixels"]) ** 2


MEASURES = [
    Measure("wrinkle_length_mm", "Wrinkle length", "mm",
            "Total length of wrinkles, measured along the skin. Folds are not included.",
            "wrinkles", ("wrinkles", "scale"), total("wrinkle_length_mm"), "lower"),
    Measure("wrinkle_area_percent", "Wrinkle share", "%",
            "Share of the skin that wrinkles take up.",
            "wrinkles", ("wrinkles",), percent_of_skin("wrinkle_area_mm2"), "lower"),
    Measure("wrinkle_depth", "Wrinkle depth", "%",
            "How much darker the average wrinkle's centre is than the skin beside it. It measures contrast "
            "in the photo, not physical depth.",
            "wrinkles", ("wrinkles",), ratio("wrinkle_depth_mm", "wrinkle_length_mm"), "lower"),
    Measure("wrinkle_score", "Wrinkle score", "",
            "Length of wrinkles, weighted by depth. Each millimetre adds 1 at a depth of 10%, and 3 at a "
            "depth of 30%. Folds and eyelid creases are not included.",
            "wrinkles", ("wrinkles", "scale"), _score("wrinkle"), "lower"),
    Measure("resting_wrinkle_score", "Resting wrinkle score", "",
            "A measure of wrinkles that includes faint lines and favours the skin that a smile does not "
            "move. It is the typical product of depth and detector score, both in per cent.",
            "wrinkles", ("wrinkles",), _resting_wrinkles, "lower"),
    Measure("nasolabial_fold_length_mm", "Nasolabial fold length", "mm",
            "Length of the folds from the nose to past the corners of the mouth. In a smile it includes the "
            "creases that form beside them.",
            "wrinkles", FOLD_NEEDS, total("nasolabial_fold_length_mm"), "lower", NASOLABIAL),
    Measure("nasolabial_fold_depth", "Nasolabial fold depth", "%",
            "How much darker the fold's centre is than the skin beside it.",
            "wrinkles", ("wrinkles", "landmarks"),
            ratio("nasolabial_fold_depth_mm", "nasolabial_fold_length_mm"), "lower", NASOLABIAL),
    Measure("nasolabial_fold_score", "Nasolabial fold score", "",
            "Millimetres of nasolabial fold, weighted by depth as in the wrinkle score.",
            "wrinkles", FOLD_NEEDS, _score("nasolabial_fold"), "lower", NASOLABIAL),
    Measure("lid_fold_score", "Lid fold score", "",
            "Millimetres of the fold that a smile pushes up under each lower eyelid, weighted by depth. It "
            "is near 0 at rest.",
            "wrinkles", FOLD_NEEDS, _score("lid_fold"), regions=UNDER_EYES),
]  # fmt: skip
