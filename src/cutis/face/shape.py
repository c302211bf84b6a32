"""The mean face, and the pose and scale that fit it to a mesh."""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from cutis.arrays import Array, Points

MEAN_FACE_FILE = Path(__file__).with_name("mean_face.csv")
PUPIL_DISTANCE_MM = 63.0  # The adult mean, which sizes the mean face.
RIGID_ABOVE_MM = 45.0  # Below the nose, the jaw and lips move with expression.
LANDMARK_PULL_MM = 6.0  # About the spacing of the landmarks on a cheek.


@cache
def _table() -> Array:
    return np.loadtxt(MEAN_FACE_FILE, delimiter=",", skiprows=1)


def mean_face() -> Points:
    """(468, 3) in millimetres from between the pupils: x to the person's left, y down, z backwards."""
    return _table()[:, :3]


def mirror_order() -> Array:
    """For each landmark, its twin on the other side of the face."""
    return _table()[:, 3].astype(int)


@dataclass(frozen=True)
class Pose:
    """In degrees. Yaw is positive when the head turns to the person's left, showing the right cheek;
    pitch when the chin lifts; roll when the face lies clockwise in the photo."""

    yaw: float
    pitch: float
    roll: float


@dataclass(frozen=True)
class Fit:
    """mesh = px_per_mm * mean_face @ rotation.T + origin, as nearly as can be."""

    px_per_mm: float
    rotation: Array
    origin: Array

    def place(self, points_mm: Points) -> Points:
        return self.px_per_mm * points_mm @ self.rotation.T + self.origin

    @property
    def pose(self) -> Pose:
        # rotation = roll @ pitch @ yaw, so that a turned head on an upright neck has no roll.
        matrix = self.rotation
        yaw = math.atan2(matrix[2, 0], matrix[2, 2])
        pitch = -math.asin(matrix[2, 1])
        roll = math.atan2(-matrix[0, 1], matrix[1, 1])
        return Pose(*map(math.degrees, (yaw, pitch, roll)))


def fit_mean_face(points: Points) -> Fit:
    """The least-squares similarity from the mean face's rigid part to the mesh `points`."""
    rigid = mean_face()[:, 1] < RIGID_ABOVE_MM
    source, target = mean_face()[rigid], points[rigid]
    source_centre, target_centre = source.mean(axis=0), target.mean(axis=0)
    left, spread, right = np.linalg.svd((target - target_centre).T @ (source - source_centre))
    signs = np.array([1, 1, np.sign(np.linalg.det(left @ right))])
    rotation = left * signs @ right
    scale = float(spread @ signs / np.square(source - source_centre).sum())
    return Fit(scale, rotation, target_centre - scale * rotation @ source_centre)


def landmark_weights(places_mm: Points) -> Array:
    """The matrix that turns a face's landmarks into its places for `places_mm` of the mean face.

    An affine map carries a place over, and nearby landmarks pull it the rest of the way.
    """
    flat, to_affine = _flat_face()
    pull = (1 + np.square(places_mm[:, None] - flat[:, :2]).sum(axis=2) / LANDMARK_PULL_MM**2) ** -3.0
    pull /= pull.sum(axis=1, keepdims=True)
    return (np.column_stack([places_mm, np.ones(len(places_mm))]) - pull @ flat) @ to_affine + pull


@cache
def _flat_face() -> tuple[Array, Array]:
    flat = np.column_stack([mean_face()[:, :2], np.ones(len(mean_face()))])
    return flat, np.linalg.pinv(flat)
