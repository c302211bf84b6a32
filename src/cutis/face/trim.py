"""From the network's coarse probabilities to the skin mask: fills marks in, and cuts finer things out."""

import math

import cv2
import numpy as np

from cutis.arrays import SQUARE, Array, Map, Points, Rgb
from cutis.face import anatomy
from cutis.face.locate import Located
from cutis.face.shape import fit_mean_face
from cutis.face.skin import COVER, COVER_EDGE, PARTS, SKIN, near_outlines, outlines_mask

SKIN_PROBABILITY = 0.6  # Above one half, because including some hair does more harm than losing some skin.
PART_PROBABILITY = 0.35
LARGEST_MARK_MM2 = 70.0
RIM_MM = 4.0
# The rim may reach further with a mesh, which then cuts the ear off.
RIM_PROBABILITY, RIM_PROBABILITY_WITHOUT_MESH = 0.03, 0.2
RIM_PARTS_PROBABILITY = 0.1
RIM_SHADE, RIM_TINT = 0.28, 0.12  # In log sRGB: how far the rim may differ from the skin beside it.
PART_MARGIN_MM = 1.5  # Lashes, and the rim of a nostril
LID_MM = 5.5
EYE_HOLE_MM = 45.0  # Skin must lie above and below, brow included, so a lid never grows into hair or air.
BARE_AROUND_EYES = 0.45
MASCARA_DARKNESS = 0.62
EAR_MM_BY_YAW = ((5, 25), (25, 7))  # From the mesh's outline to the ear, as in London's turned views
EAR_WIDTH_MM = 60.0
STRAND_SURROUND_MM = 30.0
STRAND_DARKNESS = 0.58  # Of the skin's sRGB red nearby: a third of the light. Acne and lines stay above it.


def skin_level(located: Located) -> Map:
    """In the segmentation's pixels; skin is above one half. A small hole is a mole or a pustule, so it is
    filled. Coverings and the parts of the face are cut out again afterwards."""
    seen = located.segmentation
    near = cv2.dilate(located.piece.view(np.uint8), np.ones((5, 5), np.uint8))
    probabilities = seen.probabilities[..., SKIN] * near
    _, holes = cv2.connectedComponents((probabilities < SKIN_PROBABILITY).view(np.uint8))
    pixel_mm2 = (seen.window.side * located.mm_per_px / len(probabilities)) ** 2
    is_mark = np.bincount(holes.ravel()) * pixel_mm2 < LARGEST_MARK_MM2
    is_mark[0] = False
    return np.where(is_mark[holes.astype(int)], np.float32(1), probabilities) + (0.5 - SKIN_PROBABILITY)


def rim_level(located: Located) -> Map:
    """In the segmentation's pixels; above one half, skin is possible and no part of the face is near."""
    probabilities = located.segmentation.probabilities
    least = RIM_PROBABILITY if located.mesh is not None else RIM_PROBABILITY_WITHOUT_MESH
    possible = (np.log(probabilities[..., SKIN] + 1e-6) - math.log(least)) / 4
    return 0.5 + np.minimum(possible, 4 * (RIM_PARTS_PROBABILITY - probabilities[..., PARTS]))


def excluded_level(located: Located) -> Map:
    """In the segmentation's pixels; above one half is what must not be measured, whatever its size or colour.
    That is any covering, and on a face without landmarks also the eyes, brows, nostrils and lips."""
    probabilities = located.segmentation.probabilities
    level = probabilities[..., COVER] + (0.5 - COVER_EDGE)
    if located.mesh is None and not located.closeup:
        level = np.maximum(level, probabilities[..., PARTS] + (0.5 - PART_PROBABILITY))
    return level


def without_excluded(skin: Map, excluded: Map, mm_per_px: float) -> Map:
    """The margin takes in a covering's edge and its shadow, which would read as a line."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(PART_MARGIN_MM / mm_per_px) + 1,) * 2)
    return np.minimum(skin, (0.5 + 4 * (0.5 - cv2.dilate(excluded, disc))).clip(0))


def with_rim(skin: Map, rim: Map, rgb: Rgb, mm_per_px: float) -> Map:
    """Extends the mask over nearby pixels of the skin's colour, as the network stops short of the jaw."""
    inside = (skin > 0.5).astype(np.float32)
    box = (round(2 * RIM_MM / mm_per_px) | 1,) * 2
    weight = cv2.blur(inside, box)
    at = (weight > 0.01) & (inside == 0) & (rim > 0)
    colour = cv2.log(cv2.blur(rgb, (3, 3)) + 0.055)
    change = colour[at] - cv2.blur(cv2.multiply(colour, cv2.merge([inside] * 3)), box)[at] / weight[at, None]
    shade = change.mean(axis=1)
    unlike = np.maximum(np.abs(shade) / RIM_SHADE, np.abs(change[:, 0] - change[:, 2]) / RIM_TINT)
    grown = np.maximum(skin, inside)
    grown[at] = np.maximum(skin[at], np.minimum(rim[at], 1.5 - unlike).clip(0, 1))
    # Gaps between hairs are narrow, and an opening drops them.
    opened = cv2.morphologyEx(
        grown.clip(0, 1), cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))
    )
    return cv2.GaussianBlur(np.maximum(opened, skin.clip(0, 1)), (0, 0), 1.2)


def with_exact_parts(skin: Map, rgb: Rgb, mm_per_px: float, mesh: Points) -> Map:
    """The landmarks place the eyes, nostrils and lips more finely than the network can."""
    size = skin.shape[1], skin.shape[0]

    def near(outlines: list[list[int]], reach_mm: float) -> Map:
        return near_outlines(mesh, size, outlines, reach_mm / mm_per_px)

    # The network's hole for an eye takes in the lid and its crease. Under glasses or mascara they stay out.
    lids = near(anatomy.EYES, LID_MM) * (1 - near(anatomy.BROWS, PART_MARGIN_MM))
    beyond = cv2.dilate(lids, SQUARE, iterations=round(LID_MM / 2 / mm_per_px)) > lids
    if beyond.any() and (skin[beyond] > 0.5).mean() > BARE_AROUND_EYES:
        closed = cv2.morphologyEx(
            skin, cv2.MORPH_CLOSE, np.ones((round(EYE_HOLE_MM / mm_per_px) | 1, 1), np.uint8)
        )
        red = cv2.GaussianBlur(rgb[..., 0], (0, 0), PART_MARGIN_MM / 2 / mm_per_px)
        unmade = np.clip((red / np.median(red[beyond]) - MASCARA_DARKNESS) * 5 + 0.5, 0, 1)
        skin = np.maximum(skin, closed * lids * unmade)
    holes = near([*anatomy.EYES, *anatomy.NOSTRILS], PART_MARGIN_MM)
    return skin * (1 - np.maximum(holes, outlines_mask(mesh, size, [anatomy.LIPS])))


def without_ear(skin: Map, mm_per_px: float, mesh: Points) -> Map:
    """On a turned head, the network takes part of the near ear for cheek, and its folds read as spots."""
    yaw = fit_mean_face(mesh).pose.yaw
    edge, outwards = mesh[anatomy.BEFORE_EARS[yaw < 0], :2], np.array([-np.sign(yaw) / mm_per_px, 0])
    front = edge + outwards * np.interp(abs(yaw), *EAR_MM_BY_YAW)
    ear = np.vstack([front, (front + outwards * EAR_WIDTH_MM)[::-1]])
    return skin * (1 - outlines_mask(ear, (skin.shape[1], skin.shape[0]), [list(range(len(ear)))]))


def without_strands(skin: Map, rgb: Rgb, mm_per_px: float, mesh: Points | None) -> Map:
    """Cuts out what is far darker than the skin and reaches in from its edge: locks and sideburns."""
    inside = skin > 0.5
    red, box = rgb[..., 0], (round(STRAND_SURROUND_MM / mm_per_px) | 1,) * 2
    around = cv2.blur(red * inside, box) / (cv2.blur(inside.astype(np.float32), box) + 1e-6)
    dark = inside & (red < STRAND_DARKNESS * around)
    count, pieces = cv2.connectedComponents(dark.view(np.uint8))
    edge: Array = cv2.dilate((~inside).view(np.uint8), SQUARE)
    if mesh is not None:  # Creases beside the eyes and the mouth are lines, however deep.
        inner = mesh[[*anatomy.BROWS[0], *anatomy.BROWS[1], *anatomy.LIPS], :2]
        inner = inner + (inner - inner.mean(axis=0)) * 0.1
        cv2.fillConvexPoly(edge, cv2.convexHull(inner.astype(np.int32)), (0,))
    reaches_in = np.bincount(pieces[dark & (edge > 0)], minlength=count) > 0
    strands = cv2.dilate(reaches_in[pieces.astype(int)].astype(np.float32), SQUARE)
    return skin * (1 - cv2.blur(strands, (3, 3)))
