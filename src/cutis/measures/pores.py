"""The measures of pores."""

import math
from functools import partial

import numpy as np

from cutis.arrays import Array, Map
from cutis.face.view import SkinView
from cutis.features.components import Components, find_components
from cutis.features.detection import Detection
from cutis.features.kinds import FeatureKind
from cutis.measures.cells import Cells, Columns
from cutis.measures.measure import Measure, Sums, count, percent_of_skin, ratio, total
from cutis.measures.pore_size import pore_areas_mm2
from cutis.photo.colour import to_lab
from cutis.threads import start


def pore_sums(kind: FeatureKind, view: SkinView, found: Detection, cells: Cells) -> Columns:
    components, counted = found.dots or (find_components(found.mask), find_components(found.counted > 0))
    areas = start(partial(_area_sums, view, counted, found.counted, cells))
    x, y, pores, pixels = components.x, components.y, components.label, components.pixels

    def mean(values: Array) -> Array:
        return np.bincount(pores, values) / pixels

    at_x, at_y = components.centres
    across, up = x - at_x[pores], at_y[pores] - y
    # Second moments; a pixel's own square adds a twelfth to each axis.
    size = mean(across**2 + up**2) + 1 / 6
    cosine, sine = mean(across**2 - up**2) / size, mean(2 * across * up) / size
    stretch = np.hypot(cosine, sine)
    lightness, redness, yellowness = to_lab(view.rgb[y, x]).T
    by_pore = {
        "pores": np.ones(len(pixels)),
        "pore_pixels": pixels,
        "pore_elongation": np.sqrt((1 + stretch) / (1 - stretch)),
        "pore_cosine": cosine,
        "pore_sine": sine,
        "pore_lightness": np.bincount(pores, lightness),
        "pore_redness": np.bincount(pores, redness),
        "pore_yellowness": np.bincount(pores, yellowness),
    }
    add = cells.adder(view, at_x, at_y)
    sums = {name: add(values) for name, values in by_pore.items()}
    return sums | {"pore_area_mm2": areas()}


def _area_sums(view: SkinView, pores: Components, cover: Map, cells: Cells) -> Array:
    """A doubtful pore counts in part, so that the area does not jump when one comes or goes."""
    area_mm2 = pore_areas_mm2(view, pores) * pores.maximum(cover[pores.y, pores.x])
    x, y = pores.centres
    return cells.add_at(view, x, y, area_mm2 * cells.stretch_at(view, x, y))


def _pore_orientation(sums: Sums) -> float:
    doubled = math.atan2(sums["pore_sine"] / sums["pores"], sums["pore_cosine"] / sums["pores"])
    return math.degrees(doubled / 2) % 180


MEASURES = [
    Measure("pore_count", "Pore count", "", "Number of visible pores.",
            "pores", ("pores",), count("pores"), "lower"),
    Measure("pore_density_per_cm2", "Pore density", "per cm²", "Visible pores in a square centimetre.",
            "pores", ("pores", "scale"), ratio("pores", "area_mm2", 100), "lower"),
    Measure("pore_area_mm2", "Pore area", "mm²",
            "Total area of visible pores. A pore's edge is where it is half as dark as its centre.",
            "pores", ("pores", "scale"), total("pore_area_mm2"), "lower"),
    Measure("pore_area_percent", "Pore share", "%", "Share of the skin that pores take up.",
            "pores", ("pores",), percent_of_skin("pore_area_mm2"), "lower"),
    Measure("pore_mean_area_mm2", "Mean pore area", "mm²", "Area of the average visible pore.",
            "pores", ("pores", "scale"), ratio("pore_area_mm2", "pores"), "lower"),
    Measure("pore_elongation", "Pore elongation", "",
            "Mean ratio of a pore's length to its width. It is 1 for round pores.",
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
