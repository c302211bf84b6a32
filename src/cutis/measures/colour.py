"""The measures of colour, evenness and UV spots."""

import math

import cv2
import numpy as np

from cutis.arrays import Array, Map, Rgb, ramp
from cutis.face.view import SkinView
from cutis.features.encoding import skin_mean
from cutis.measures.cells import Columns, SkinMap
from cutis.measures.measure import Measure, Sums, mean, ratio
from cutis.photo.colour import to_linear
from cutis.photo.optics import erythema_index, melanin_index

WHITE_PERCENTILE = 97  # Of the skin alone, so that teeth and a glare on glasses cannot move it.
SHADING_MM = 4.0  # Lightness that varies more slowly than this is the face's shape, not its tone.
GRAIN_MM = 0.5  # Finer detail depends on the camera.
GLINT_MM = 2.5
UV_SPOT_RAMP = (0.03, 0.07)  # Darkness against the skin around: from none to all spot.


def lighter_than_around(view: SkinView, lightness: Map, surround_mm: float) -> Map:
    """Per cent lighter than the skin around. L* + 16 goes with the cube root of the light, so this is the
    same at any exposure."""
    root = lightness + 16
    return 100 * (root / skin_mean(root, view.skin, surround_mm / view.mm_per_px) - 1)


def colour_sums(skin: SkinMap) -> Columns:
    view, lab, cells = skin.view, skin.lab, skin.cells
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


def unevenness_sums(skin: SkinMap) -> Columns:
    return {"unevenness": skin.cells.add_skin(_blotches(skin.view, skin.lab[..., 0]) ** 2)}


def translucency_sums(skin: SkinMap) -> Columns:
    view, cells, parallel = skin.view, skin.cells, skin.parallel
    light = _luminance(view.rgb)
    if parallel is None:
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(GLINT_MM / view.mm_per_px) | 1,) * 2)
        diffuse = cv2.morphologyEx(light, cv2.MORPH_OPEN, disc)
    else:
        # Light from under the surface has lost its polarisation, so each photo holds half of it.
        diffuse, light = 2 * light, light + _luminance(parallel)
    return {
        "diffuse_light": cells.add_skin(diffuse[view.skin]),
        "light": cells.add_skin(light[view.skin]),
    }


def uv_sums(skin: SkinMap) -> Columns:
    assert skin.uv is not None
    lightness = 116 * np.cbrt(_luminance(skin.uv) + 1e-3) - 16
    return {"uv_spots": skin.cells.add_skin(ramp(-_blotches(skin.view, lightness) / 100, UV_SPOT_RAMP))}


def _luminance(rgb: Rgb) -> Map:
    return cv2.transform(to_linear(rgb), np.array([[0.2126, 0.7152, 0.0722]]))


def _blotches(view: SkinView, lightness: Map) -> Array:
    relative = lighter_than_around(view, lightness, SHADING_MM)
    return skin_mean(relative, view.skin, GRAIN_MM / view.mm_per_px)[view.skin]


def typology_degrees(lightness: float, yellowness: float) -> float:
    # atan2 carries on past 90 degrees where arctan would flip its sign, when b* falls below zero.
    return math.degrees(math.atan2(lightness - 50, yellowness))


def _ita(sums: Sums) -> float:
    return typology_degrees(sums["lightness"] / sums["pixels"], sums["yellowness"] / sums["pixels"])


def _hue_angle(sums: Sums) -> float:
    return math.degrees(math.atan2(sums["yellowness"], sums["redness"]))


MEASURES = [
    Measure("lightness", "Lightness", "L*", "Mean CIELAB L*, from 0 (black) to 100 (white).",
            "colour", ("colour",), mean("lightness"), sums=colour_sums),
    Measure("relative_lightness", "Relative lightness", "L*",
            "Mean L* after scaling so that the brightest 3% of the skin is white. It does not depend on the "
            "exposure, and is lower where highlights stand out, as on dark skin.",
            "colour", ("colour",), mean("relative_lightness"), sums=colour_sums),
    Measure("redness", "Redness", "a*", "Mean CIELAB a*, from green to red.",
            "colour", ("colour",), mean("redness"), sums=colour_sums),
    Measure("yellowness", "Yellowness", "b*", "Mean CIELAB b*, from blue to yellow.",
            "colour", ("colour",), mean("yellowness"), sums=colour_sums),
    Measure("ita", "Individual typology angle", "°",
            "Individual typology angle, arctan((L* - 50) / b*). A higher angle means lighter skin.",
            "colour", ("colour",), _ita, sums=colour_sums),
    Measure("hue_angle", "Hue angle", "°",
            "CIELAB hue, arctan(b* / a*). A lower angle is redder and a higher one is yellower.",
            "colour", ("colour",), _hue_angle, sums=colour_sums),
    Measure("melanin_index", "Melanin index", "",
            "Mean of 100 log10(1 / red) in linear RGB. It rises with pigment.",
            "colour", ("colour",), mean("melanin"), sums=colour_sums),
    Measure("erythema_index", "Erythema index", "",
            "Mean of 100 log10(red / green) in linear RGB. It rises with redness.",
            "colour", ("colour",), mean("erythema"), sums=colour_sums),
    Measure("unevenness", "Unevenness", "%²",
            "How blotchy the skin is. It is the variance of each point's lightness, taken as a percentage "
            "of the lightness around it.",
            "colour", ("tone",), mean("unevenness"), "lower", sums=unevenness_sums),
    Measure("translucency", "Translucency", "%",
            "Share of the light that returns from under the skin's surface. It needs a polarised pair of "
            "photos, and is only approximated from a single one.",
            "colour", ("tone",), ratio("diffuse_light", "light", 100), "higher", sums=translucency_sums),
]  # fmt: skip
UV_SPOTS = Measure(
    "uv_spot_area_percent", "UV spot share", "%", "Share of the skin that shows as dark spots in a UV photo.",
    "spots", ("uv",), ratio("uv_spots", "pixels", 100), "lower", sums=uv_sums,
)  # fmt: skip
