"""Dark circles: the skin under each eye against the cheek just below it."""

from collections.abc import Iterator

import numpy as np

from cutis.arrays import Array, Map, Mask
from cutis.face.anatomy import EYES
from cutis.face.regions import REGIONS, cell_centres_mm
from cutis.face.skin import near_outlines
from cutis.face.view import SkinView
from cutis.measures.cells import Columns, SkinMap
from cutis.measures.measure import Measure, Sums, ratio
from cutis.photo.colour import to_lab

UNDER_EYES = ("left_under_eye", "right_under_eye")
# The cheek just below the eye, in mean-face millimetres. Further out or down, it turns away from the light.
UPPER_CHEEK_ACROSS_MM, UPPER_CHEEK_DOWN_MM = 48.0, 32.0
# Lashes and eyeliner lie this near the lid. They would be about half of the measure on studio faces.
LASHES_MM = 4.5


def _near_eye(keys: Array) -> Array:
    x, y = cell_centres_mm(keys)
    return (np.abs(x) < UPPER_CHEEK_ACROSS_MM) & (y < UPPER_CHEEK_DOWN_MM)


def _below_lashes(view: SkinView) -> Mask:
    if view.landmarks is None:
        return view.skin
    return view.skin & (near_outlines(view.landmarks, view.size, EYES, LASHES_MM / view.mm_per_px) < 0.5)


def _cheek_below(under_eye: str) -> str:
    return under_eye.replace("under_eye", "cheek")


def under_eye_darkness(view: SkinView, labels: Array, keys: Array) -> Map:
    """Per cent darker than the cheek below, and 0 outside the under-eye regions.

    `labels` and `keys` give each pixel's region and cell. A region's mean is its `dark_circles`.
    """
    lightness = to_lab(view.rgb)[..., 0] + 16
    darkness = np.zeros(view.skin.shape, np.float32)
    for eye, cheek in eyes_and_cheeks(view, labels, keys):
        darkness[eye] = 100 * (1 - lightness[eye] / lightness[cheek].mean())
    return darkness


def eyes_and_cheeks(view: SkinView, labels: Array, keys: Array) -> Iterator[tuple[Mask, Mask]]:
    """The skin under each eye, with the part of the cheek that it is compared with, if that is in view."""
    near = _below_lashes(view) & _near_eye(keys)
    for region in UNDER_EYES:
        eye, cheek = (near & (labels == REGIONS.index(name)) for name in (region, _cheek_below(region)))
        if cheek.any():
            yield eye, cheek


def dark_circle_sums(skin: SkinMap) -> Columns:
    near_eye = _near_eye(skin.cells.keys)
    bare = _below_lashes(skin.view)[skin.view.skin]
    lightness = skin.cells.add_skin(bare * (skin.lab[..., 0][skin.view.skin] + 16))
    return {
        "near_eye_lightness": near_eye * lightness,
        "near_eye_pixels": near_eye * skin.cells.add_skin(bare),
    }


def _dark_circles(eye: Sums) -> float:
    lightness = ratio("near_eye_lightness", "near_eye_pixels")
    return 100 * (1 - lightness(eye) / lightness(eye.of(_cheek_below(eye.region))))


MEASURES = [
    Measure("dark_circles", "Dark circles", "%",
            "How much darker the skin under the eye is than the cheek just below it. Shadows also count, so "
            "light the face from the front.",
            "colour", ("tone",), _dark_circles, "lower", regions=UNDER_EYES, sums=dark_circle_sums),
]  # fmt: skip
