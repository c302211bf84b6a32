"""Sums behind the colour measures."""

import cv2
import numpy as np

from cutis.arrays import Array, Map, Rgb, ramp
from cutis.face.view import SkinView
from cutis.features.encoding import skin_mean
from cutis.measures.cells import Cells
from cutis.measures.tally import Columns
from cutis.photo.colour import to_linear
from cutis.photo.optics import erythema_index, melanin_index

WHITE_PERCENTILE = 97  # Of the skin alone, so that teeth and a glare on glasses cannot move it.
SHADING_MM = 4.0  # Lightness that varies more slowly than this is the face's shape, not its tone.
GRAIN_MM = 0.5  # Finer detail depends on the camera.
SHINE_SURROUND_MM = 12.0
SHINE_RAMP = (0.1, 0.2)  # White light added, as a share of the luminance around: from none to all shine.
GLINT_MM = 2.5
UV_SPOT_RAMP = (0.03, 0.07)  # Darkness against the skin around: from none to all spot.


def lighter_than_around(view: SkinView, lightness: Map, surround_mm: float) -> Map:
    """Per cent lighter than the skin around. L* + 16 goes with the cube root of the light, so this is the
    same at any exposure."""
    root = lightness + 16
    return 100 * (root / skin_mean(root, view.skin, surround_mm / view.mm_per_px) - 1)


def colour_sums(view: SkinView, lab: Array, cells: Cells) -> Columns:
    rgb, (lightness, redness, yellowness) = view.on_skin(view.rgb), view.on_skin(lab).T
    white = np.percentile(lightness, WHITE_PERCENTILE)
    return {
        "lightness": cells.add_skin(lightness),
        "relative_lightness": cells.add_skin(116 * (lightness + 16) / (white + 16) - 16),
        "redness": cells.add_skin(redness),
        "yellowness": cells.add_skin(yellowness),
        "melanin": cells.add_skin(melanin_index(rgb)),
        "erythema": cells.add_skin(erythema_index(rgb)),
    }


def tone_sums(view: SkinView, lab: Array, cells: Cells, parallel: Rgb | None) -> Columns:
    """With `parallel`, the same view under parallel polarisers, `view` is the cross-polarised one."""
    light = _luminance(view.rgb)
    if parallel is None:
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(GLINT_MM / view.mm_per_px) | 1,) * 2)
        diffuse = cv2.morphologyEx(light, cv2.MORPH_OPEN, disc)
    else:
        # Light from under the surface has lost its polarisation, so each photo holds half of it.
        diffuse, light = 2 * light, light + _luminance(parallel)
    return {
        "unevenness": cells.add_skin(_blotches(view, lab[..., 0]) ** 2),
        "diffuse_light": cells.add_skin(diffuse[view.skin]),
        "light": cells.add_skin(light[view.skin]),
    }


def uv_sums(view: SkinView, uv: Rgb, cells: Cells) -> Columns:
    lightness = 116 * np.cbrt(_luminance(uv) + 1e-3) - 16
    return {"uv_spots": cells.add_skin(ramp(-_blotches(view, lightness) / 100, UV_SPOT_RAMP))}


def _luminance(rgb: Rgb) -> Map:
    return cv2.transform(to_linear(rgb), np.array([[0.2126, 0.7152, 0.0722]]))


def _blotches(view: SkinView, lightness: Map) -> Array:
    relative = lighter_than_around(view, lightness, SHADING_MM)
    return skin_mean(relative, view.skin, GRAIN_MM / view.mm_per_px)[view.skin]


def shine_sums(view: SkinView, cells: Cells) -> Columns:
    """Shading scales the skin's colour, while a highlight adds white: pixel = k * surround + white."""
    linear = to_linear(view.rgb)
    red, _, blue = view.on_skin(linear).T
    around = view.on_skin(skin_mean(linear, view.skin, SHINE_SURROUND_MM / view.mm_per_px)).T + 1e-4
    shading = (red - blue) / np.maximum(around[0] - around[2], 0.1 * around[0])
    white = np.minimum(blue - shading * around[2], blue - around[2])
    return {"shine": cells.add_skin(ramp(white / around[1], SHINE_RAMP))}
