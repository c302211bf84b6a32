"""Dark circles: the skin under each eye against the cheek just below it."""

import numpy as np

from cutis.arrays import Array, Map
from cutis.face.regions import REGIONS, cell_centres_mm
from cutis.face.view import SkinView
from cutis.measures.cells import Columns, SkinMap
from cutis.measures.measure import Measure, Sums, ratio
from cutis.photo.colour import to_lab

UNDER_EYES = ("left_under_eye", "right_under_eye")
# The cheek just below the eye, in mean-face millimetres. Further out or down, it turns away from the light.
UPPER_CHEEK_ACROSS_MM, UPPER_CHEEK_DOWN_MM = 48.0, 32.0


def _near_eye(keys: Array) -> Array:
    x, y = cell_centres_mm(keys)
    return (np.abs(x) < UPPER_CHEEK_ACROSS_MM) & (y < UPPER_CHEEK_DOWN_MM)


def _cheek_below(under_eye: str) -> str:
    return under_eye.replace("under_eye", "cheek")


def under_eye_darkness(view: SkinView, labels: Array, keys: Array) -> Map:
    """Per cent darker than the cheek below, and 0 outside the under-eye regions.

    `labels` and `keys` give each pixel's region and cell. A region's mean is its `dark_circles`.
    """
    lightness, near = to_lab(view.rgb)[..., 0] + 16, view.skin & _near_eye(keys)
    darkness = np.zeros(view.skin.shape, np.float32)
    for region in UNDER_EYES:
        eye, cheek = (near & (labels == REGIONS.index(name)) for name in (region, _cheek_below(region)))
        if cheek.any():
            darkness[eye] = 100 * (1 - lightness[eye] / lightness[cheek].mean())
    return darkness


def dark_circle_sums(skin: SkinMap) -> Columns:
    near_eye = _near_eye(skin.cells.keys)
    lightness = skin.cells.add_skin(skin.lab[..., 0][skin.view.skin] + 16)
    return {
        "near_eye_lightness": near_eye * lightness,
        "near_eye_pixels": near_eye * skin.area_sums["pixels"],
    }


def _dark_circles(eye: Sums) -> float:
    lightness = ratio("near_eye_lightness", "near_eye_pixels")
    return 100 * (1 - lightness(eye) / lightness(eye.of(_cheek_below(eye.region))))


MEASURES = [
    Measure("dark_circles", "Dark circles", "%",
            "How much darker the skin under the eye is than the cheek just below it, in per cent of the "
            "cheek's lightness. Shadows count, so light the face from the front.",
            "colour", ("tone",), _dark_circles, "lower", regions=UNDER_EYES, sums=dark_circle_sums),
]  # fmt: skip
