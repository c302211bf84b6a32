"""The pictures of a cleft appraisal. Colour scales are fixed, so that two photos can be compared by eye."""

import cv2
import numpy as np

from cutis.arrays import Map, Mask, Rgb
from cutis.cleft.appraisal import Appraisal
from cutis.cleft.asymmetry import Asymmetry
from cutis.cleft.change import CleftChange
from cutis.cleft.frame import resized
from cutis.photo.encode import data_uri, jpeg_bytes, png_bytes, to_uint8
from cutis.report.overlays import edges

HEAT_FILE, ASYMMETRY_FILE = "masks/heat.png", "masks/asymmetry.png"
SHOWN_PIXELS = 480
# The coolest and hottest heat of each kind. Between them the scale is logarithmic, so a scar shows too.
HEAT_RANGES = {"pse": (2e-5, 3e-2), "ssim": (0.01, 0.5), "lpips": (0.02, 0.8)}
ASYMMETRY_RANGE = (0.1, 1.0)
BACKDROP = 0.6  # The grey photo under a map is dimmed to this.


def _heat_levels(appraisal: Appraisal) -> Map:
    return _levels(appraisal.score.heat, *HEAT_RANGES[appraisal.options.scoring.heat_map])


def _asymmetry_levels(asymmetry: Asymmetry) -> Map:
    return _levels(asymmetry.difference, *ASYMMETRY_RANGE)


def _levels(values: Map, low: float, high: float) -> Map:
    return (np.log(values.clip(low, high) / low) / np.log(high / low)).astype(np.float32)


def _colours(levels: Map) -> Rgb:
    """Inferno, which rises steadily in lightness and so reads the same without colour vision."""
    return cv2.applyColorMap(to_uint8(0.2 + 0.8 * levels), cv2.COLORMAP_INFERNO)[..., ::-1] / np.float32(255)


def _over(picture: Rgb, levels: Map, mask: Mask) -> Rgb:
    picture, levels, inside = (resized(each, SHOWN_PIXELS) for each in (picture, levels, mask))
    grey = BACKDROP * cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)[..., None]
    drawn = grey + (_colours(levels) - grey) * (4 * levels).clip(0, 1)[..., None]
    return np.where(edges(cv2.GaussianBlur(inside, (0, 0), 2) > 0.5)[..., None], (drawn + 1) / 2, drawn)


def pictures(appraisal: Appraisal) -> dict[str, str]:
    """Data URIs of the `original`, `normalised`, `heat` and `asymmetry` pictures, and the colour `ramp`."""
    pair, asymmetry = appraisal.pair, appraisal.asymmetry
    drawn = {
        "original": resized(pair.original, SHOWN_PIXELS),
        "normalised": resized(pair.normalised, SHOWN_PIXELS),
        "heat": _over(pair.original, _heat_levels(appraisal), appraisal.score.mask),
    }
    if asymmetry:
        drawn["asymmetry"] = _over(asymmetry.picture, _asymmetry_levels(asymmetry), asymmetry.mask)
    ramp = data_uri(png_bytes(_colours(np.linspace(0, 1, 64, dtype=np.float32)[None])))
    return {name: data_uri(jpeg_bytes(each)) for name, each in drawn.items()} | {"ramp": ramp}


def mask_files(shown: Appraisal | CleftChange) -> dict[str, bytes]:
    """Grey PNG files in the pixels of the upright photo, or of the later one, on the scales of the report."""
    appraisal = shown.after if isinstance(shown, CleftChange) else shown
    maps = {HEAT_FILE: (_heat_levels(appraisal), appraisal.pair.window)}
    if asymmetry := appraisal.asymmetry:
        maps[ASYMMETRY_FILE] = _asymmetry_levels(asymmetry), asymmetry.window
    return {
        file: png_bytes(cv2.warpAffine(to_uint8(levels), window.to_photo(len(levels)), appraisal.size))
        for file, (levels, window) in maps.items()
    }
