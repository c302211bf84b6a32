"""First guesses at where one picture of skin lies in another, at any scale and angle."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from cutis.arrays import SQUARE, Array, Points
from cutis.face.picture import Picture

BAND_PX, CONTRAST_PX = (0.5, 8.0), 12.0  # Wide, because the other picture may be at another scale.
MOST_KEYPOINTS = 2500
MOST_PAIRS = 600  # The most distinctive ones vote.
# Two pairs agree if they imply nearly the same scale and angle, and each puts the other where it is. The
# limits are loose, because a cheek that turns is sheared.
LIKE_TURN, NEAR_PX, LIKE_PLACE = 0.4, 150.0, 0.25
LEAST_VOTES = 3
MOST_GUESSES = 3


@dataclass(frozen=True)
class Keypoints:
    places: Array  # (n, 4): x, y, size, and angle in radians
    descriptors: Array  # (n, 128), 8-bit SIFT


def find_keypoints(picture: Picture) -> Keypoints:
    grey = (128 + 40 * picture.detail(BAND_PX, CONTRAST_PX)).clip(0, 255).astype(np.uint8)
    inner = cv2.erode(picture.skin.view(np.uint8), SQUARE, iterations=3)
    sift = cv2.SIFT.create(MOST_KEYPOINTS, 3, 0.04, 10, 1.6, cv2.CV_8U, True)
    found, descriptors = sift.detectAndCompute(grey, inner)
    places = np.array([(*each.pt, each.size, np.radians(each.angle)) for each in found], np.float32)
    return Keypoints(places.reshape(-1, 4), descriptors if found else np.empty((0, 128), np.uint8))


def guesses(one: Keypoints, other: Keypoints) -> Iterator[tuple[Points, Points]]:
    """Groups of keypoints in `one` and their twins in `other` that agree on a map, the largest first."""
    if min(len(one.places), len(other.places)) < LEAST_VOTES:
        return
    likeness = _root_sift(one.descriptors) @ _root_sift(other.descriptors).T
    rows, twins = np.arange(len(likeness)), likeness.argmax(axis=1)
    best = likeness[rows, twins]
    likeness[rows, twins] = 0
    order = np.argsort((1 - best) / (1 - likeness.max(axis=1) + 1e-6), kind="stable")
    order = order[np.sort(np.unique(twins[order], return_index=True)[1])][:MOST_PAIRS]
    # SIFT repeats a place for each of its main angles, which must not vote twice.
    order = order[np.unique(one.places[order, :2], axis=0, return_index=True)[1]]
    here, there = one.places[order], other.places[twins[order]]

    # As complex numbers, a similarity is a product.
    start, end = (each[:, 0] + 1j * each[:, 1] for each in (here, there))
    turn = there[:, 2] / here[:, 2] * np.exp(1j * (there[:, 3] - here[:, 3]))
    expected, moved = turn[:, None] * (start - start[:, None]), end - end[:, None]
    agree = np.abs(turn - turn[:, None]) < LIKE_TURN * np.abs(turn)
    agree &= np.abs(moved - expected) < LIKE_PLACE * np.abs(expected) + 2
    agree &= np.abs(moved) < NEAR_PX * np.maximum(np.abs(turn), 1)[:, None]
    agree &= agree.T
    for _ in range(MOST_GUESSES):
        group = agree[agree.sum(axis=1).argmax()].copy()
        if group.sum() < LEAST_VOTES:
            return
        yield here[group, :2].astype(float), there[group, :2].astype(float)
        agree[group] = agree[:, group] = False


def _root_sift(descriptors: Array) -> Array:
    """Unit vectors whose products are the Hellinger kernel (Arandjelović and Zisserman, 2012)."""
    return np.sqrt(descriptors / (descriptors.sum(axis=1, keepdims=True, dtype=np.float32) + 1))
