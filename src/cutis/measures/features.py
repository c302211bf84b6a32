"""Sums behind the measures of pores, wrinkles, spots and acne."""

import math

import cv2
import numpy as np

from cutis.arrays import SQUARE, Array, Mask, marked, ramp
from cutis.face.view import SkinView
from cutis.features.components import Components, find_components
from cutis.features.detection import Detection
from cutis.features.encoding import BLACK, skin_mean_at
from cutis.features.kinds import Feature
from cutis.features.skeleton import skeleton
from cutis.measures.cells import Cells
from cutis.measures.resting import RESTING_GRAIN_MM, resting_sums
from cutis.measures.tally import Columns
from cutis.photo.colour import to_lab, to_linear

CAMERA_BLUR_PX, SAMPLING_BLUR_PX = 0.6, 0.45  # The least that a sharp photo and its view have.
LEAST_SEEN_SHARE = 0.1
PORE_SURROUND_MM = 1.2
PORE_EDGE_RAMP = (0.3, 0.7)
LESION_SURROUND_MM = 3.0
LINE_FILL_MM = 3.0  # A closing this wide fills a line with the skin on its two sides.
LINE_GRAIN_MM = 0.25


def feature_sums(feature: Feature, view: SkinView, found: Detection, cells: Cells) -> Columns:
    if feature == "pores":
        return _pore_sums(view, found.mask, cells)
    if feature == "wrinkles":
        return _wrinkle_sums(view, found, cells)
    return _lesion_sums(feature, view, found, cells)


def _pore_sums(view: SkinView, mask: Mask, cells: Cells) -> Columns:
    pieces = find_components(mask)
    x, y, pores, pixels = pieces.x, pieces.y, pieces.piece, pieces.pixels

    def mean(values: Array) -> Array:
        return np.bincount(pores, values) / pixels

    at_x, at_y = mean(x), mean(y)
    across, up = x - at_x[pores], at_y[pores] - y
    # Second moments; a pixel's own square adds a twelfth to each axis.
    size = mean(across**2 + up**2) + 1 / 6
    cosine, sine = mean(across**2 - up**2) / size, mean(2 * across * up) / size
    stretch = np.hypot(cosine, sine)
    lightness, redness, yellowness = to_lab(view.rgb[y, x]).T
    by_pore = {
        "pores": np.ones(len(pixels)),
        "pore_pixels": pixels,
        "pore_area_mm2": _openings_mm2(view, mask, pieces),
        "pore_elongation": np.sqrt((1 + stretch) / (1 - stretch)),
        "pore_cosine": cosine,
        "pore_sine": sine,
        "pore_lightness": np.bincount(pores, lightness),
        "pore_redness": np.bincount(pores, redness),
        "pore_yellowness": np.bincount(pores, yellowness),
    }
    add = cells.adder(view, at_x, at_y)
    return {name: add(values) for name, values in by_pore.items()}


def pore_openings(view: SkinView, mask: Mask) -> Mask:
    """The part of each marked pore that is at least half as dark as its floor."""
    pores, openings = find_components(mask), np.zeros_like(mask)
    openings[pores.y, pores.x] = _relative_depths(view, mask, pores) > 0.5
    return openings


def _relative_depths(view: SkinView, mask: Mask, pores: Components) -> Array:
    sigma_px = PORE_SURROUND_MM / view.mm_per_px
    around = skin_mean_at(view.rgb[..., 1], view.skin & ~mask, sigma_px, pores.x, pores.y)
    depth = 1 - (view.rgb[pores.y, pores.x, 1] + BLACK) / (around + BLACK)
    return depth / np.maximum(pores.most(depth), 1e-3)[pores.piece]


def _openings_mm2(view: SkinView, mask: Mask, pores: Components) -> Array:
    """The area in which each pore is at least half as dark as its floor, less what blur has added.

    A detector's mask follows a change in a pore's size less than half way.
    """
    shares = ramp(_relative_depths(view, mask, pores), PORE_EDGE_RAMP)
    seen = np.bincount(pores.piece, shares) * view.mm_per_px**2
    # Gaussians add in variance, and so in their areas at half height.
    blur_mm = math.hypot(CAMERA_BLUR_PX * view.photo_mm_per_px, SAMPLING_BLUR_PX * view.mm_per_px)
    return np.maximum(seen - 2 * math.pi * math.log(2) * blur_mm**2, LEAST_SEEN_SHARE * seen)


def _wrinkle_sums(view: SkinView, found: Detection, cells: Cells) -> Columns:
    cover = found.counted
    centres = skeleton(cover > 0)
    x, y = marked(centres)
    length_mm = cover[y, x] * _step_lengths(centres, x, y) * view.mm_per_px

    # The mask's centre can lie a pixel beside the line's floor.
    green = to_linear(view.rgb[..., 1])
    depth = cv2.dilate(_line_darkness(view, green, LINE_GRAIN_MM), SQUARE)
    return {
        "wrinkle_area_mm2": cells.add_at(view, *marked(found.mask)) * view.mm_per_px**2,
        "wrinkle_length_mm": cells.add_at(view, x, y, length_mm),
        "wrinkle_depth_mm": cells.add_at(view, x, y, length_mm * 100 * depth[y, x]),
        **resting_sums(view, found.score * _line_darkness(view, green, RESTING_GRAIN_MM), cells),
    }


def _line_darkness(view: SkinView, green: Array, grain_mm: float) -> Array:
    light = cv2.GaussianBlur(green, (0, 0), grain_mm / view.mm_per_px) + 1e-3
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(LINE_FILL_MM / view.mm_per_px) | 1,) * 2)
    return 1 - light / cv2.morphologyEx(light, cv2.MORPH_CLOSE, disc)


def _step_lengths(centres: Mask, x: Array, y: Array) -> Array:
    """Each skeleton pixel's half of the steps to its neighbours, in pixels."""
    padded = np.pad(centres, 1)

    def has(right: int, down: int) -> Mask:
        return padded[y + 1 + down, x + 1 + right]

    straight = np.sum([has(*step) for step in ((1, 0), (-1, 0), (0, 1), (0, -1))], axis=0)
    slant = np.sum([has(a, b) & ~has(a, 0) & ~has(0, b) for a in (1, -1) for b in (1, -1)], axis=0)
    # Kulpa's factor: steps on a grid overstate a line's length by 5%, over all directions.
    return 0.948 * (straight + math.sqrt(2) * slant) / 2


def _lesion_sums(feature: Feature, view: SkinView, found: Detection, cells: Cells) -> Columns:
    prefix = feature.removesuffix("s")
    cover = found.counted
    x, y = marked(covered := cover > 0)
    around = skin_mean_at(view.rgb, view.skin & ~covered, LESION_SURROUND_MM / view.mm_per_px, x, y)
    contrast = np.linalg.norm(to_lab(view.rgb[y, x]) - to_lab(around), axis=1)
    pixels = cells.add_at(view, x, y, cover[y, x])
    return {
        feature: cells.add_at(view, *(found.lesions[:, :2] if found.shares is None else found.shares).T),
        f"{prefix}_pixels": pixels,
        f"{prefix}_area_mm2": pixels * view.mm_per_px**2,
        f"{prefix}_contrast": cells.add_at(view, x, y, contrast * cover[y, x]),
    }
