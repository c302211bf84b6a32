"""How well a photo was taken. `analysis.faults` decides what each fault spoils."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cutis.arrays import SQUARE, Affine, Array, Map, Mask, Points, Rgb, marked
from cutis.face.aligned import MAP_MM, AlignedFace
from cutis.face.complexion import is_grey, is_toned
from cutis.face.regions import REGIONS
from cutis.face.view import SkinView
from cutis.face.window import Window, compose
from cutis.photo.colour import to_linear
from cutis.photo.photo import Photo

CLIPPED = 0.99  # Of sRGB's range
CRUSHED = 0.11  # Well-lit skin of the deepest tones is more than twice as bright.
MIN_HIGHLIGHT = 0.38  # Dark skin is no fault: the deepest tones in studio light still reach 0.54.
SAMPLE_EVERY = 5  # Pixels of skin, for the light

BLUR_BOX_MM = 96.0  # Takes in the eyes and the mouth, whose edges are sharp on anyone.
FINE_STEP_MM = 0.16
# Under gross blur, sensor noise is the steepest thing left in a fine view, so a coarse one is tried first.
GROSS_STEP_MM = 0.6
GROSS_BLUR_MM = 1.5
BLUR_SIGMAS_PX = (1.0, 2.2)
BLUR_EDGE_SHARE = 0.004
BLUR_REACH_PX = 12  # Of the wider Gaussian, and the resampling before it
FIELD_RIM_MM = 3.0
JPEG_BLOCK_PX = 8
BLOCK_BOX_PX = 320


@dataclass(frozen=True)
class Capture:
    blur_mm: float  # The Gaussian that would spread a sharp edge as much, in the worst direction.
    blocking_mm: float  # The width of JPEG's blocks, times how much their edges stand out: 0 is none.
    brightness: float  # The skin's mean luminance, from 0 to 1.
    highlight: float  # The brightest of the face, such as eyes and teeth, of sRGB's range.
    side_light_stops: float  # How much brighter the person's left half is than the right.
    top_light_stops: float  # The upper half against the lower.
    greyscale: bool


@dataclass(frozen=True)
class Exposure:
    """Shares of one region's skin."""

    clipped: float  # In any channel, which spoils colour.
    burnt: float  # In green too, which leaves no detail.
    crushed: float


def assess_capture(face: AlignedFace, view: SkinView, lab: Array) -> Capture:
    """`lab` is the whole of `view` in CIELAB."""
    columns, rows = (along[::SAMPLE_EVERY] for along in marked(view.skin))
    green = view.rgb[rows, columns, 1]
    moments = cv2.moments(view.skin.view(np.uint8))
    centre = view.photo_points(np.array([moments["m10"], moments["m01"]]) / moments["m00"])
    return Capture(
        blur_mm=_blur_mm(face, centre),
        blocking_mm=_block_excess(face, centre) * JPEG_BLOCK_PX * face.mm_per_px,
        brightness=float(np.mean(((lab[rows, columns, 0] + 16) / 116) ** 3)),
        highlight=highlight(view.rgb, view.skin),
        side_light_stops=side_light_stops(green, columns),
        top_light_stops=side_light_stops(green, -rows),
        greyscale=is_grey(face.colour) or (not face.closeup and is_toned(lab)),
    )


def assess_exposure(photo: Photo, view: SkinView, labels: Array) -> dict[str, Exposure]:
    """For `face` and each named region that has skin. `view` is of `photo`."""
    faults = _out_of_range(view.on_skin(view.rgb))
    if photo.correction:  # A correction moves clipped values back into range, but cannot restore them.
        faults |= _out_of_range(
            view.on_skin(replace(photo, correction=None).sample(view.to_photo, view.size))
        )
    labels = labels[view.skin]
    counts = np.array([np.bincount(labels[where], minlength=len(REGIONS)) for where in (..., *faults)])
    counts[:, 0] = counts.sum(axis=1)
    return {
        region: Exposure(*(count[1:] / count[0]).tolist())
        for region, count in zip(REGIONS, counts.T, strict=True)
        if count[0]
    }


def _out_of_range(rgb: Rgb) -> Mask:
    """For (n, 3) colours, a row for each field of `Exposure`."""
    red, green, blue = rgb.T
    brightest = np.maximum(np.maximum(red, green), blue)
    return np.array([brightest >= CLIPPED, green >= CLIPPED, brightest < CRUSHED])


def highlight(rgb: Rgb, face: Mask) -> float:
    """The level of the brightest parts within a face's outline. It follows the light more than the tone."""
    outlines, _ = cv2.findContours(face.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = cv2.convexHull(np.concatenate(outlines))
    within = cv2.fillConvexPoly(np.zeros(face.shape, np.uint8), hull, (1,)) > 0
    return float(np.percentile(rgb[..., 0][within], 99.7))


def side_light_stops(green: Array, position: Array) -> float:
    """How much brighter the half of some skin pixels with the higher `position` is. `green` is in sRGB."""
    light, half = to_linear(green) + 1e-3, position > np.median(position)
    return math.log2(np.median(light[half]) / np.median(light[~half])) if half.any() else 0.0


def _blur_mm(face: AlignedFace, centre: Points) -> float:
    if face.mesh is not None:
        gross = _edge_spread_mm(face, centre, GROSS_STEP_MM, face.photo.sample_fast)
        if gross > GROSS_BLUR_MM:
            return gross
    return _edge_spread_mm(face, centre, FINE_STEP_MM, face.photo.sample)


def _edge_spread_mm(
    face: AlignedFace, centre: Points, step_mm: float, look: Callable[[Affine, tuple[int, int]], Rgb]
) -> float:
    """Estimates blur by adding a known amount, which flattens a sharp edge more than a soft one."""
    step_mm = max(face.mm_per_px, step_mm)
    side_mm = min(BLUR_BOX_MM, max(face.photo.size) * face.mm_per_px)
    pixels = max(round(side_mm / step_mm), 16)
    x, y = np.rint(centre) + (pixels - 1) / 2 % 1  # On whole pixels, as interpolation would add blur.
    window = Window(x, y, pixels * step_mm / face.mm_per_px)
    to_photo, size = window.to_photo(pixels), (pixels, pixels)
    grey = cv2.cvtColor(look(to_photo, size), cv2.COLOR_RGB2GRAY)
    real = _clear_of_transparency(face.photo, to_photo, size)
    if face.closeup:
        real &= _well_inside_skin(face, to_photo, size)
    fine, coarse = BLUR_SIGMAS_PX
    ratio = min(np.divide(_steepest(grey, fine, real), _steepest(grey, coarse, real)))
    variance = (coarse**2 - (ratio * fine) ** 2) / max(ratio**2 - 1, 0.02)
    return math.sqrt(max(variance, 0)) * step_mm


def _clear_of_transparency(photo: Photo, to_photo: Affine, size: tuple[int, int]) -> Mask:
    """The edge of a cut-out is sharp however blurred the photo is."""
    if photo.rgba is None:
        return np.ones(size[::-1], bool)
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    alpha = cv2.warpAffine(photo.rgba[..., 3], to_photo, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    least = cv2.erode(alpha, np.ones((2 * BLUR_REACH_PX + 1,) * 2, np.uint8))
    return least > np.iinfo(photo.rgba.dtype).max // 2


def _well_inside_skin(face: AlignedFace, to_photo: Affine, size: tuple[int, int]) -> Mask:
    """What surrounds a close-up, such as the rim of a dermatoscope, is not at the skin's focus."""
    inner = cv2.erode((face.skin > 0.5).view(np.uint8), SQUARE, iterations=round(FIELD_RIM_MM / MAP_MM))
    if not inner.any():
        return np.ones(size[::-1], bool)
    to_map = compose(cv2.invertAffineTransform(face.to_photo), to_photo)
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(inner, to_map, size, flags=flags, borderMode=cv2.BORDER_REPLICATE) > 0


def _steepest(grey: Map, sigma_px: float, within: Mask) -> list[float]:
    """The slope of the steepest edges in each of four directions."""
    dx, dy = (each[::2, ::2] * within[::2, ::2] for each in _gradient(grey, sigma_px))
    count = math.ceil(BLUR_EDGE_SHARE * dx.size)
    slopes = (dx, dy, dx + dy, dx - dy)
    return [float(np.partition(np.abs(each), -count, axis=None)[-count:].mean()) + 1e-6 for each in slopes]


def _gradient(grey: Map, sigma_px: float) -> tuple[Map, Map]:
    smooth = cv2.GaussianBlur(grey, (0, 0), sigma_px)
    return cv2.Sobel(smooth, -1, 1, 0, ksize=1), cv2.Sobel(smooth, -1, 0, 1, ksize=1)


def _block_excess(face: AlignedFace, centre: Points) -> float:
    """How much the steps on JPEG's grid exceed those between. Unlike a file's stated quality, it still
    shows after a heavily compressed photo is saved again."""
    left, top = (centre - BLOCK_BOX_PX // 2).clip(0).astype(int)
    pixels = face.photo.pixels[top : top + BLOCK_BOX_PX, left : left + BLOCK_BOX_PX]
    grey = cv2.cvtColor(pixels / np.float32(np.iinfo(pixels.dtype).max), cv2.COLOR_RGB2GRAY)
    if min(grey.shape) < 8 * JPEG_BLOCK_PX:
        return 0.0
    ratios = []
    for lines in (grey, grey.T):
        steps = np.abs(np.diff(lines, axis=0)).clip(max=0.04).mean(axis=1)
        phases = [steps[phase::JPEG_BLOCK_PX].mean() + 1e-3 for phase in range(JPEG_BLOCK_PX)]
        ratios.append(max(phases) / np.median(phases))
    return float(np.mean(ratios)) - 1
