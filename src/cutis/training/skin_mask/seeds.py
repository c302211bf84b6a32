"""Partial labels from the landmarks: the pixels whose class is certain, and no others."""

from dataclasses import dataclass

import cv2
import numpy as np

from cutis.arrays import Array, Map, Mask, Points
from cutis.face import anatomy
from cutis.face.shape import fit_mean_face, mean_face
from cutis.face.skin import OTHER, PARTS, SKIN, near_outlines, outlines_mask
from cutis.face.surface import face_coordinates
from cutis.photo.colour import to_lab

UNKNOWN = 255


def _numbers(folder: str, spans: str) -> set[str]:
    names = set()
    for span in spans.split():
        first, _, last = span.partition("-")
        names |= {f"{folder}/{number}" for number in range(int(first), int(last or first) + 1)}
    return names


# Model-labelled from contact sheets. Only these pictures give seeds.
GLASSES = _numbers("sfhq", "13 25 193 248 271 588 601 650 655 666 687 694 912 915 925 930-942") | {
    "portraits/66"
}
BEARD = _numbers(
    "sfhq", "22 23 33 171 178 188 637 659 666 680 694 867 879 890 902 919 924 944 945 951 953-956 967-970 974"
) | _numbers("london", "37 92 108")
MOUSTACHE = _numbers("sfhq", "48 952 962-966 976")
FRINGE = _numbers("sfhq", "18 39 55 69-71 76 78 98 110 210 216 226 228 236 240 574 579 585 668") | _numbers(
    "london", "3 45 128"
)
BEARDLESS = (
    _numbers("sfhq", "2-6 8-10 14-19 49-158 160-165 180-182 194-247 562-621 669-675 688-690 697-699 856-866")
    | _numbers("sfhq", "925-928 930-942")
    | _numbers("portraits", "0-99")
    | _numbers("london", "1-173")
) - _numbers("london", "4 17 29 33 36 37 44 70 92 96 101 103 105 108 115 117 119 121 123 125 132 140")
REVIEWED = GLASSES | BEARD | MOUSTACHE | FRINGE | BEARDLESS


@dataclass(frozen=True)
class Layout:
    """Where things lie in one picture, by its landmarks."""

    x_mm: Map  # On the mean face.
    y_mm: Map
    beyond_mm: Map  # Outside the mesh's outline; negative inside.
    reach_mm: Map  # How far beyond the outline the face's skin can go.
    parts: Mask  # Eyes, brows, lips and nostrils.
    lab: Array  # Smoothed, and less the colour of the middle of the face.


def lay_out(picture: Array, points: Points) -> Layout:
    size = picture.shape[1], picture.shape[0]
    fit = fit_mean_face(points)
    face_mm = face_coordinates(points, size)
    x, y = face_mm[..., 0], face_mm[..., 1]
    inside = outlines_mask(mean_face() + 200, (400, 400), [anatomy.OUTLINE]).astype(np.uint8)
    signed = cv2.distanceTransform(1 - inside, cv2.DIST_L2, 5) - cv2.distanceTransform(inside, cv2.DIST_L2, 5)
    beyond = cv2.remap(signed, x + 200, y + 200, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    hull = cv2.fillConvexPoly(
        np.ones(size[::-1], np.uint8), cv2.convexHull(points[:, :2].astype(np.int32)), (0,)
    )
    past_hull = cv2.distanceTransform(hull, cv2.DIST_L2, 5) / fit.px_per_mm
    beyond = np.where(past_hull > 0, np.maximum(beyond, past_hull), beyond)
    # On the side that is turned to the camera, the mesh stops a centimetre short of the ear and the jaw.
    shown = np.clip(-fit.pose.yaw / 35 * np.clip(x / 30, -1, 1), 0, 1)
    reach = np.maximum(5 + 12 * shown, np.interp(y, [-55, -25, 0], [45, 20, 0]))

    lab = cv2.GaussianBlur(to_lab(picture / np.float32(255)), (0, 0), 0.8)
    middle = np.median(lab[(np.abs(x) < 50) & (y > 12) & (y < 35)], axis=0)

    def near(outlines: list[list[int]], margin_mm: float) -> Mask:
        return near_outlines(points, size, outlines, margin_mm * fit.px_per_mm) >= 1

    parts = near(anatomy.EYES, 2.0) | near(anatomy.BROWS, 1.2) | near([anatomy.LIPS], 0.8)
    parts |= near(anatomy.NOSTRILS, 0.3) | (near(anatomy.NOSTRILS, 3.5) & (lab[..., 0] < 0.55 * middle[0]))
    relative = lab - middle
    relative[..., 0] /= middle[0] + 16
    return Layout(x, y, beyond, reach, parts, relative)


def seed_labels(layout: Layout, person: str) -> Array:
    across, y, beyond = np.abs(layout.x_mm), layout.y_mm, layout.beyond_mm
    darker, tint = -layout.lab[..., 0], np.hypot(layout.lab[..., 1], layout.lab[..., 2])
    alike = (np.abs(darker) < 0.2) & (tint < 8)
    labels = np.full(y.shape, UNKNOWN, np.uint8)
    labels[(beyond < -5) & (across < 52) & (y > -12)] = SKIN
    labels[alike & (beyond < np.minimum(layout.reach_mm - 7, 9))] = SKIN
    labels[(y < -5) & (beyond > -25) & (darker > 0.55)] = OTHER
    labels[beyond > layout.reach_mm] = OTHER
    if person not in BEARDLESS:
        labels[((y > 40) | (across > 58)) & (y > 0) & (labels == SKIN)] = UNKNOWN
    if person in BEARD:
        labels[(y > 98) | ((y > 75) & (beyond > -12))] = OTHER
    if person in BEARD | MOUSTACHE:
        labels[(across < 22) & (y > 51) & (y < 64)] = OTHER
    if person in FRINGE:
        labels[y < -15] = UNKNOWN
        labels[y < -40] = OTHER
    labels[layout.parts & ~((y < -12) & (person in FRINGE))] = PARTS
    if person in GLASSES:  # Lenses tint and distort the skin behind them, so they go too.
        labels[(y > -24) & (y < 30) & (labels != OTHER)] = UNKNOWN
        labels[(np.hypot((across - 34) / 27, (y - 3) / 19) < 1) | ((across < 12) & (np.abs(y + 3) < 4))] = (
            PARTS
        )
    return labels
