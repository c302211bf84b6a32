"""How alike two faces are in their brows, eyes and nose."""

import math

import cv2
import numpy as np

from cutis.arrays import Map, Points
from cutis.face.picture import Picture
from cutis.face.shape import fit_mean_face
from cutis.face.surface import mesh_positions

FEATURES_X_MM, FEATURES_Y_MM = np.arange(-54.5, 55), np.arange(-32.5, 47)  # From the brows to the nostrils
# As the head turns through these degrees, the far side is given up from its edge to the midline.
FAR_SIDE_DEGREES, FAR_SIDE_MM = (10.0, 30.0), (55.0, 0.0)
LIKENESS_BAND_PX, LIKENESS_CONTRAST_PX = (1.0, 3.0), 6.0
LEAST_FEATURE_PIXELS = 500


def unwrap_features(logs: Map, mesh: Points) -> Map:
    """Lays log green, at about 0.5 mm a pixel, on the mean face. What is turned away is NaN."""
    positions = mesh_positions(mesh, np.dstack(np.meshgrid(FEATURES_X_MM, FEATURES_Y_MM)).astype(np.float32))
    seen = Picture(cv2.GaussianBlur(logs, (3, 3), 0), np.ones(logs.shape, bool)).remapped(positions)
    yaw = fit_mean_face(mesh).pose.yaw
    near = FEATURES_X_MM * np.sign(yaw) < np.interp(abs(yaw), FAR_SIDE_DEGREES, FAR_SIDE_MM)
    return np.where(seen.skin & near, seen.values, np.float32(np.nan))


def likeness(one: Map, other: Map) -> float:
    """The correlation of two faces' unwrapped features. It is 1 if they share too little to tell."""
    shared = np.isfinite(one) & np.isfinite(other)
    if np.count_nonzero(shared) < LEAST_FEATURE_PIXELS:
        return 1.0
    first, second = (
        Picture(np.nan_to_num(each), shared).detail(LIKENESS_BAND_PX, LIKENESS_CONTRAST_PX).ravel()
        for each in (one, other)
    )
    return float(first @ second / math.sqrt(first @ first * (second @ second) + 1e-9))
