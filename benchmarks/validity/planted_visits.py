"""Rendered lesions on real photos, for checking that they are followed."""

import cv2
import numpy as np

from cutis.face.view import SkinView
from cutis.synthetic.light import Light
from cutis.synthetic.scene import paint
from cutis.synthetic.shapes import Blobs

APART_MM = 10.0
EDGE_MM = 4.0
PATCH_MM = 8.0
LIGHT = Light(tilt=(np.float32(0.2), np.float32(-0.25)), side=(0.0, 0.15))


def choose_places(allowed, mm_per_px, count, rng):
    """Up to `count` pixels, well inside the mask `allowed` and apart from each other."""
    inside = cv2.distanceTransform(np.pad(allowed, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    places = np.empty((0, 2), int)
    for place in rng.permutation(np.argwhere(inside * mm_per_px > EDGE_MM)[:, ::-1])[: 50 * count]:
        if len(places) < count and (np.hypot(*(places - place).T) * mm_per_px > APART_MM).all():
            places = np.vstack([places, place])
    return places


def papule(radius_mm, blood):
    return [
        {"radius_mm": radius_mm, "blood": blood, "edge": 2.3},
        {"radius_mm": 0.75 * radius_mm, "height_mm": 0.35 * radius_mm, "edge": 2.5},
    ]


def spot(radius_mm, melanin):
    return [{"radius_mm": radius_mm, "melanin": 0.6 * melanin, "shade": 0.4 * melanin, "edge": 3.5}]


def with_lesions(pixels, mm_per_px, places, lesions):
    """8-bit `pixels` with each of `lesions`, from `papule` or `spot`, at its place."""
    painted, reach = pixels.copy(), round(PATCH_MM / mm_per_px)
    for place, parts in zip(places, lesions, strict=True):
        left, top = (max(int(each) - reach, 0) for each in place)
        patch = painted[top : top + 2 * reach, left : left + 2 * reach]
        view = SkinView(
            patch / np.float32(255), np.ones(patch.shape[:2], bool), mm_per_px, mm_per_px, np.eye(2, 3)
        )
        blobs = [Blobs(None, np.subtract([place], (left, top)), **part) for part in parts]
        patch[:] = np.rint(paint(view, blobs, LIGHT).rgb.clip(0, 1) * 255)
    return painted
