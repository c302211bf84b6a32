"""Red areas: skin that is clearly redder than the person's own usual skin.

A colour cast, the exposure, shadows and a second lamp all change how red skin looks, by more than most
people differ. So the usual colour is estimated at each place, and only what exceeds it counts.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from cutis.arrays import Array, Map, Mask, ramp
from cutis.face.view import SkinView
from cutis.features.encoding import skin_mean
from cutis.measures.cells import Columns, SkinMap
from cutis.measures.measure import Measure, ratio
from cutis.photo.optics import HAEMOGLOBIN, optical_density, separate

GRID_MM = 2.0
GRAIN_MM = 1.2  # JPEG keeps little colour that is finer than this.
SURROUND_MM = 28.0  # Wider than a flushed cheek's radius. Colour that changes more slowly is the light's.
FIT_ROUNDS = 3
USUAL_SHADING = 0.15  # The spread of optical density in red over a face.
# For each term of the fit. In flat light a flush is the only dark skin, and would pass for a shadow.
RIDGE = (0.0, 0.1, 0.1, 1e-3)
OUTLIER_DENSITY = 0.04  # Skin with this much extra blood has half the say in what is usual.
# The threshold is a floor, raised by how far the skin strays to the pale side, which red areas do not change
# and a camera's saturation does. With the floor alone, studio photos read a quarter of what snapshots do.
LEAST_DENSITY = 0.04
PALE_SPREADS = 1.5
CLEARLY_RED = (0.8, 1.7)  # In thresholds: from not counted to wholly counted.


@dataclass(frozen=True)
class RedAreas:
    """Two maps of a view's size, which are 0 off the skin."""

    excess: Map  # Blood above the usual, as optical density in green. It is negative on pale skin.
    cover: Map  # How much each pixel counts as a red area, from 0 to 1.


def find_red_areas(view: SkinView, labels: Array) -> RedAreas:
    """`labels` holds each pixel's index into `REGIONS`. The eyelids are thin and often made up, so they
    are left out."""
    skin = view.skin & (labels > 0) if labels.any() else view.skin
    step = max(min(round(GRID_MM / view.mm_per_px), *skin.shape), 1)  # OpenCV is fastest at whole steps.
    rgb, share = (
        cv2.resize(each, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
        for each in (view.rgb, skin.astype(np.float32))
    )
    inside, grid_mm = share > 0.99, step * view.mm_per_px
    if not inside.any():
        return RedAreas(*np.zeros((2, *skin.shape), np.float32))
    coarse = np.zeros(inside.shape, np.float32)
    density = skin_mean(optical_density(rgb), inside, GRAIN_MM / grid_mm)
    coarse[inside] = _excess_blood(density, inside, grid_mm)
    pale, middle = np.percentile(coarse[inside], (16, 50))
    threshold = float(np.hypot(LEAST_DENSITY, PALE_SPREADS * (middle - pale)))
    excess = cv2.resize(coarse, view.size) * skin
    return RedAreas(excess, ramp(excess / threshold, CLEARLY_RED))


def _excess_blood(density: Array, skin: Mask, mm_per_px: float) -> Array:
    """For each pixel of `skin`, the blood that shading and the skin around it do not explain.

    Two readings must agree, because the separated pigment alone rises in bluish light, and red against
    green alone rises with melanin.
    """
    y, x = np.nonzero(skin)
    density = density[skin]
    red, green, _ = density.T
    readings = np.column_stack([separate(density)[1], (green - red) / (1 - HAEMOGLOBIN[0])])
    # Cameras saturate shadows, and highlights add white, so colour is first regressed on darkness.
    darkness = (red - red.mean()) / USUAL_SHADING
    terms = np.column_stack([np.ones(len(x)), darkness, darkness**2, x / skin.shape[1] - 0.5])
    weights, image = np.ones(len(x)), np.zeros((*skin.shape, 3), np.float32)
    for _ in range(FIT_ROUNDS):
        weighted = terms.T * weights
        normal = weighted @ terms + weights.sum() * np.diag(RIDGE)
        residuals = readings - terms @ np.linalg.solve(normal, weighted @ readings)
        image[y, x] = np.column_stack([residuals * weights[:, None], weights])
        around = skin_mean(image, skin, SURROUND_MM / mm_per_px)[y, x]
        excess = np.minimum(*(residuals - around[:, :2] / around[:, 2:]).T)
        weights = 1 / (1 + (excess.clip(0) / OUTLIER_DENSITY) ** 4)
    return excess


def red_area_sums(skin: SkinMap) -> Columns:
    return {"red_area": skin.cells.add_skin(find_red_areas(skin.view, skin.labels).cover[skin.view.skin])}


MEASURES = [
    Measure("red_area_percent", "Red area", "%",
            "Share of the skin that is clearly redder than the rest of the person's skin. A face that is "
            "red all over has a low value.",
            "colour", ("colour",), ratio("red_area", "pixels", 100), "lower", sums=red_area_sums),
]  # fmt: skip
