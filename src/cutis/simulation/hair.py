"""Finds the hair that lies on the skin, which the skin mask is too coarse to leave out.

Colour does not help, since JPEG keeps none for a line this thin. What tells a hair from a wrinkle is that it
is narrow from top to bottom, that it crosses the wrinkle, or that it comes from the edge of the skin.
The thresholds were chosen by eye, on the London set and the wrinkle photos.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from cutis.arrays import SQUARE, Array, Map, Mask, ramp
from cutis.face.view import SkinView
from cutis.features.components import find_components
from cutis.photo.optics import optical_density

STRAND_MM, LOCK_MM = 1.3, 4.0  # The greatest widths of one hair, with its blur, and of a lock.
STRAIGHT_MM = 3.3  # Even a curl runs nearly straight for this long, and the skin's grain does not.
DIRECTIONS = 12
# Depths are optical densities. A strand must be this deep, and this many times as deep as the skin's grain.
FAINTEST, OVER_GRAIN = 0.025, 4.0
SHORTEST_MM = 6.0
ALONG_DEGREES, BESIDE_MM = 30.0, 1.5  # A strand this close to a wrinkle, in direction and place, may be it.
# The share of a line's depth that lies within `STRAND_MM`. A wrinkle's valley is wider, so it has less.
NARROW = 0.6
PLAIN_DEPTH = 0.1  # A wrinkle that is narrow is also fainter than this.
ROOT_MM = 4.0  # Hair that comes this near the edge of the skin grows from beyond it.
OPAQUE = (0.08, 0.25)  # Over this range of depth, a hair comes to hide the skin under it.
LOCK_DEPTH, LOCK_REACH_MM = 0.35, 15.0
FRINGE_BLUR_MM, FRINGE_OVER_GRAIN, FRINGE_REACH_MM = 2.0, 1.8, 25.0


@dataclass(frozen=True)
class Hair:
    strands: Mask  # Single hairs, and any other thin line that is not a wrinkle.
    plain: Mask  # Those that are too dark to be the skin's own furrows.
    locks: Mask  # Wider and very dark things that reach in from the edge, such as eyeliner too.
    fringe: Mask  # Fine hair at the hairline, too dense to tell one by one.


def find_hair(view: SkinView, wrinkles: Mask, edge_mm: Map, hairline_mm: Map) -> Hair:
    """`edge_mm` is the distance from anything that is not skin, and `hairline_mm` from the head's hair."""
    density = optical_density(np.ascontiguousarray(view.rgb[..., 0]))  # Blood hardly shows in red.
    thin, wide = (_dips(density, mm / view.mm_per_px) for mm in (STRAND_MM, LOCK_MM))
    along = _directions_of(wrinkles, view.mm_per_px)
    dark = _strands(view, thin, wide, along, edge_mm)
    light_thin, light_wide = (_dips(-density, mm / view.mm_per_px) for mm in (STRAND_MM, LOCK_MM))
    light = _strands(view, light_thin, light_wide, along, edge_mm)

    locks = _rooted(_long((wide - thin > LOCK_DEPTH) & (edge_mm < LOCK_REACH_MM), view), edge_mm)
    fine = cv2.GaussianBlur((2 * thin - wide).clip(0), (0, 0), FRINGE_BLUR_MM / view.mm_per_px)
    fringe = view.skin & (fine > FRINGE_OVER_GRAIN * np.median(fine[view.skin]))
    fringe = _rooted(fringe & (hairline_mm < FRINGE_REACH_MM), hairline_mm)
    return Hair(_widened(dark | light), _widened(dark & (thin > OPAQUE[0])), locks, fringe)


def without_hair(
    density: Array, strands: Map, mm_per_px: float, opaque: tuple[float, float] = OPAQUE
) -> tuple[Array, Map]:
    """The skin as it would be without `strands`, and how much of it shows through them, from 0 to 1."""
    if not strands.any():
        return density, np.ones_like(strands)
    bare = (1 - strands) ** 2 + np.float32(1e-6)
    total, weight = (
        cv2.GaussianBlur(each, (0, 0), STRAND_MM / 3 / mm_per_px)
        for each in (density * bare[..., None], bare)
    )
    hair = (density - total / weight[..., None]) * np.minimum(2 * strands, 1)[..., None]
    return density - hair, 1 - ramp(np.abs(hair[..., 1]), opaque)


def _dips(density: Map, width_px: float) -> Map:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(width_px) | 1,) * 2)
    return cv2.morphologyEx(density, cv2.MORPH_TOPHAT, disc)


def _strands(view: SkinView, thin: Map, wide: Map, along: Array, edge_mm: Map) -> Mask:
    """The long, thin lines of `thin`. One that runs `along` a wrinkle counts only if it is plainly hair."""
    smooth = cv2.GaussianBlur(thin, (0, 0), 0.6)
    reach = round(STRAIGHT_MM / view.mm_per_px / 2)
    crossing, following = np.zeros((2, *thin.shape), np.float32)
    for angle in np.arange(DIRECTIONS) * math.pi / DIRECTIONS:
        end = np.rint(reach * np.array([math.cos(angle), math.sin(angle)])).astype(int)
        segment = np.zeros((2 * reach + 1,) * 2, np.uint8)
        for tip in (reach + end, reach - end):
            cv2.line(segment, (reach, reach), tip.tolist(), (1,))
        line = cv2.morphologyEx(smooth, cv2.MORPH_OPEN, segment | segment[::-1, ::-1])
        follows = along[0] * math.cos(2 * angle) + along[1] * math.sin(2 * angle) > math.cos(
            math.radians(2 * ALONG_DEGREES)
        )
        np.maximum(following, line, out=following, where=follows)
        np.maximum(crossing, line, out=crossing, where=~follows)
    least = max(FAINTEST, OVER_GRAIN * float(np.median(smooth[view.skin])))

    line, whole = np.maximum(crossing, following) * view.skin, cv2.GaussianBlur(wide, (0, 0), 0.6)
    lines = find_components(_long(line > least, view))
    thin_sum, whole_sum = (np.bincount(lines.label, each[lines.y, lines.x]) for each in (thin, wide))
    rooted = _rooted(lines.draw(thin_sum > NARROW * whole_sum), edge_mm)
    plain = (line > max(least, PLAIN_DEPTH)) & (smooth > NARROW * whole)
    return rooted | _long(plain, view) | _long(crossing * view.skin > least, view)


def _directions_of(wrinkles: Mask, mm_per_px: float) -> Array:
    """The cosine and sine of twice the angle of the wrinkle beside each pixel, or zeros if there is none."""
    sigma_px = BESIDE_MM / mm_per_px
    ridge = cv2.GaussianBlur(wrinkles.astype(np.float32), (0, 0), sigma_px / 3)
    right, down = (cv2.Sobel(ridge, cv2.CV_32F, dx, 1 - dx) for dx in (1, 0))
    doubled = np.stack(
        [cv2.GaussianBlur(each, (0, 0), sigma_px) for each in (down**2 - right**2, -2 * right * down)]
    )
    beside = cv2.dilate(wrinkles.view(np.uint8), SQUARE, iterations=round(sigma_px))
    return doubled * (beside / (np.hypot(*doubled) + np.float32(1e-9)))


def _long(mask: Mask, view: SkinView) -> Mask:
    pieces = find_components(mask)
    return pieces.draw(pieces.spans * view.mm_per_px >= SHORTEST_MM)


def _rooted(mask: Mask, root_mm: Map) -> Mask:
    pieces = find_components(mask)
    return pieces.draw(-pieces.maximum(-root_mm[pieces.y, pieces.x]) < ROOT_MM)


def _widened(mask: Mask) -> Mask:
    return cv2.dilate(mask.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))) > 0
