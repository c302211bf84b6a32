"""The measures of pores."""

import math

import numpy as np

from cutis.arrays import Array, Mask, ramp
from cutis.face.view import SkinView
from cutis.features.components import Components, find_components
from cutis.features.detection import Detection
from cutis.features.encoding import BLACK, skin_mean_at
from cutis.features.kinds import FeatureKind
from cutis.measures.cells import Cells, Columns
from cutis.measures.measure import Measure, Sums, count, percent_of_skin, ratio, total
from cutis.photo.colour import to_lab

CAMERA_BLUR_PX, SAMPLING_BLUR_PX = 0.6, 0.45  # The least blur in a sharp photo, and in its resampled view.
LEAST_SEEN_SHARE = 0.1
PORE_SURROUND_MM = 1.2
PORE_EDGE_RAMP = (0.3, 0.7)


def pore_sums(kind: FeatureKind, view: SkinView, found: Detection, cells: Cells) -> Columns:
    mask = found.mask
    components = find_components(mask)
    x, y, pores, pixels = components.x, components.y, components.label, components.pixels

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
        "pore_area_mm2": _openings_mm2(view, mask, components),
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
    return depth / np.maximum(pores.maximum(depth), 1e-3)[pores.label]


def _openings_mm2(view: SkinView, mask: Mask, pores: Components) -> Array:
    """The area in which each pore is at least half as dark as its floor, less what blur has added.

    A detector's mask follows a change in a pore's size less than half way.
    """
    shares = ramp(_relative_depths(view, mask, pores), PORE_EDGE_RAMP)
    seen = np.bincount(pores.label, shares) * view.mm_per_px**2
    # Gaussians add in variance, and so in their areas at half height.
    blur_mm = math.hypot(CAMERA_BLUR_PX * view.photo_mm_per_px, SAMPLING_BLUR_PX * view.mm_per_px)
    return np.maximum(seen - 2 * math.pi * math.log(2) * blur_mm**2, LEAST_SEEN_SHARE * seen)


def _pore_orientation(sums: Sums) -> float:
    doubled = math.atan2(sums["pore_sine"] / sums["pores"], sums["pore_cosine"] / sums["pores"])
    return math.degrees(doubled / 2) % 180


MEASURES = [
    Measure("pore_count", "Pore count", "", "Number of visible pores.",
            "pores", ("pores",), count("pores"), "lower"),
    Measure("pore_density_per_cm2", "Pore density", "per cm²", "Visible pores in a square centimetre.",
            "pores", ("pores", "scale"), ratio("pores", "area_mm2", 100), "lower"),
    Measure("pore_area_mm2", "Pore area", "mm²",
            "Total area of visible pores, each taken at half its darkness.",
            "pores", ("pores", "scale"), total("pore_area_mm2"), "lower"),
    Measure("pore_area_percent", "Pore share", "%", "Share of the skin that pores take up.",
            "pores", ("pores",), percent_of_skin("pore_area_mm2"), "lower"),
    Measure("pore_mean_area_mm2", "Mean pore area", "mm²", "Area of the average visible pore.",
            "pores", ("pores", "scale"), ratio("pore_area_mm2", "pores"), "lower"),
    Measure("pore_elongation", "Pore elongation", "", "Mean length over width: 1 is round.",
            "pores", ("pores",), ratio("pore_elongation", "pores"), "lower"),
    Measure("pore_orientation", "Pore orientation", "°",
            "Mean direction of the pores' long axes, anticlockwise from the eye line, from 0 to 180.",
            "pores", ("pores",), _pore_orientation),
    Measure("pore_lightness", "Pore lightness", "L*", "Mean L* inside pores.",
            "pores", ("pores", "colour"), ratio("pore_lightness", "pore_pixels")),
    Measure("pore_redness", "Pore redness", "a*", "Mean a* inside pores.",
            "pores", ("pores", "colour"), ratio("pore_redness", "pore_pixels")),
    Measure("pore_yellowness", "Pore yellowness", "b*", "Mean b* inside pores.",
            "pores", ("pores", "colour"), ratio("pore_yellowness", "pore_pixels")),
]  # fmt: skip
