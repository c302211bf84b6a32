"""Draws five grades of cleft lip, or a repair, on a photo. For measuring only: no model is trained on these.

The lip is parted sideways along a philtral ridge, the red of the lip runs up both margins, and the gum and
the dark of the mouth show between them. A repair is the faint scar, with a step where it meets the red of
the lip and a wider, lower nostril above it. Sizes are in millimetres of the mean adult face.
"""

import cv2
import numpy as np

from cutis.face.shape import fit_mean_face

GRADES = ("normal", "scar", "notch", "incomplete", "complete", "bilateral")
REPAIR = "repair"
# The gap's height as a share of the lip's, and its width at the top and at the mouth.
GAPS = {
    "notch": ((0.18, 0.28), (0, 0), (5, 7)),
    "incomplete": ((0.55, 0.7), (0, 1), (7, 10)),
    "complete": ((1.1, 1.2), (4, 7), (10, 14)),
    "bilateral": ((1.1, 1.2), (4, 6), (9, 12)),
}
# For each side: the nostril's sill, the lip's free edge below it, and the red of the lip.
SIDES = ((97, 82, 72), (326, 312, 302))
SCAR_WIDTH_MM = (0.9, 1.4)  # At half its contrast
SCAR_CONTRAST = (0.08, 0.14)
STEP_MM, NOSTRIL_WIDER_MM, NOSTRIL_LOWER_MM = (0.8, 2.0), (1.0, 3.0), (0.5, 2.0)
# For each side: the peak of the lip's bow, and the middle of the nose's wing.
BOW_PEAKS, WINGS = (37, 267), (64, 294)
MOUTH_DARK, GUM = np.array([0.16, 0.05, 0.06]), np.array([0.72, 0.36, 0.38])


def draw_anomaly(pixels, mesh, grade, rng):
    """The 8-bit photo with the anomaly, and the mask of the scar, the gap and its margins."""
    if grade == "normal":
        return pixels, np.zeros(pixels.shape[:2], bool)
    px_per_mm = fit_mean_face(mesh).px_per_mm
    left, top = np.maximum(mesh[0, :2] - 45 * px_per_mm, 0).astype(int)
    box = np.s_[top : top + int(90 * px_per_mm), left : left + int(90 * px_per_mm)]
    part, points = pixels[box] / np.float32(255), mesh[:, :2] - (left, top)
    mask = np.zeros(pixels.shape[:2], bool)
    for side in (0, 1) if grade == "bilateral" else (rng.integers(2),):
        part, drawn = _one_side(part, points, px_per_mm, side, grade, rng)
        mask[box] |= drawn
    pixels = pixels.copy()
    pixels[box] = np.rint(part.clip(0, 1) * 255)
    return pixels, mask


def _smooth(edge):
    edge = np.clip(edge, 0, 1)
    return edge * edge * (3 - 2 * edge)


def _sampled(picture, source):
    return cv2.remap(
        picture.astype(np.float32),
        source.astype(np.float32),
        None,
        cv2.INTER_CUBIC,
        borderMode=cv2.BORDER_REFLECT,
    )


def _repaired(picture, grid, across, outwards, points, px_per_mm, side, rng):
    """Lifts the lip's border on the outer side of the scar, and slumps that side's nostril."""
    outwards = outwards * px_per_mm
    downwards = np.array([-outwards[1], outwards[0]]) * (2 * side - 1)
    below_bow = (grid - points[BOW_PEAKS[side]]) @ downwards / px_per_mm**2
    step = _smooth(across / 0.8 + 0.5) * _smooth(1 - across / 12) * _smooth(1.3 - np.abs(below_bow) / 4)
    wing = _smooth(1.2 - np.linalg.norm(grid - points[WINGS[side]], axis=-1) / (12 * px_per_mm))
    slump = rng.uniform(*NOSTRIL_WIDER_MM) * outwards + rng.uniform(*NOSTRIL_LOWER_MM) * downwards
    source = grid + step[..., None] * rng.uniform(*STEP_MM) * downwards - wing[..., None] * slump
    moved = _sampled(picture, source)
    return moved, np.abs(moved - picture).max(axis=2) > 0.04


def _one_side(picture, points, px_per_mm, side, grade, rng):
    sill, edge, red = points[list(SIDES[side])]
    outwards = (points[291] - points[61]) / np.linalg.norm(points[291] - points[61]) * (2 * side - 1)
    edge = edge + outwards * rng.uniform(1, 3) * px_per_mm
    grid = np.stack(np.meshgrid(*map(np.arange, picture.shape[1::-1])), axis=-1)
    basis = np.column_stack([outwards * px_per_mm, edge - sill])
    across, down = np.moveaxis((grid - sill) @ np.linalg.inv(basis).T, -1, 0)
    across = across - rng.uniform(-1, 1) * np.sin(np.pi * down.clip(0, 1))
    lip_mm, soft_mm = np.linalg.norm(edge - sill) / px_per_mm, max(1 / px_per_mm, 0.6)

    if grade in ("scar", REPAIR):
        width, contrast = rng.uniform(*SCAR_WIDTH_MM), rng.uniform(*SCAR_CONTRAST)
        line = 0.5 ** np.square(2 * across / width) * _smooth(down / 0.1) * _smooth((0.85 - down) / 0.15)
        tint = np.array([1, 0.9, 1.1]) if rng.random() < 0.5 else np.array([-0.3, -1.3, -1.1])  # Old, or new
        moved = False
        if grade == REPAIR:
            picture, moved = _repaired(picture, grid, across, outwards, points, px_per_mm, side, rng)
        return picture * (1 + contrast * line[..., None] * tint), (line > 0.4) | moved

    height, at_top, at_mouth = (rng.uniform(*limits) for limits in GAPS[grade])
    rise = (down - 1 + height) / height  # 0 at the gap's apex, 1 at the mouth
    half = (at_top + (at_mouth - at_top) * rise.clip(0, 1) ** 1.5) / 2 * np.sqrt((rise * 6).clip(0, 1))
    on_lip = _smooth((1 - down) * lip_mm / 1.5 + 1)

    # Half of the gap is missing tissue, and half is tissue pushed aside, the wing of the nose with it.
    shift = np.sign(across) * np.minimum(half / 2, np.abs(across)) * np.exp(-np.abs(across) / 14) * on_lip
    if height > 1:
        shift += rng.uniform(2, 4) * np.exp(-((across - 9) ** 2 + (down * lip_mm + 3) ** 2) / 70)
    parted = _sampled(picture, grid - shift[..., None] * outwards * px_per_mm)

    from_gap = np.hypot(np.maximum(np.abs(across) - half, 0), np.minimum(rise, 0) * height * lip_mm)
    margin = _smooth(1.5 - from_gap / (0.6 + 2 * rise.clip(0, 1))) * on_lip * _smooth(down / 0.2)
    vermilion = cv2.getRectSubPix(picture.astype(np.float32), (3, 3), tuple(red)).mean(axis=(0, 1))
    rolled = vermilion * (0.72 + 0.4 * _smooth(from_gap / 1.5))[..., None]
    parted += (rolled - parted) * 0.85 * margin[..., None]

    depth = half - np.abs(across)
    gap = _smooth(depth / soft_mm + 0.5) * _smooth(half / 0.5) * on_lip
    gum = (
        np.exp(-np.square((down - rng.uniform(0.55, 0.8)) / 0.2)) * _smooth(depth / 3) * rng.uniform(0.2, 0.9)
    )
    exposure = np.clip(np.quantile(picture[..., 0], 0.9) / 0.8, 0.5, 1.1)
    inside = (MOUTH_DARK + (GUM - MOUTH_DARK) * gum[..., None]) * exposure
    inside *= 1 + 0.05 * rng.standard_normal(gap.shape)[..., None]
    return parted + (inside - parted) * gap[..., None], (gap > 0.5) | (margin > 0.5)
