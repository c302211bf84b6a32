"""Nearest neighbours, by OpenCV's tree: importing SciPy's would take longer than an analysis."""

import cv2
import numpy as np

from cutis.arrays import Array

EXACT_TREE = 4  # FLANN_INDEX_KDTREE_SINGLE


def nearest_points(points: Array, places: Array, count: int) -> tuple[Array, Array]:
    """For each place, the indices of up to `count` of `points`, the nearest first, and their distances."""
    if not len(points):  # OpenCV would crash.
        raise ValueError("there are no points to search")
    points = np.ascontiguousarray(points, np.float32)
    tree = cv2.flann.Index(points, {"algorithm": EXACT_TREE})
    nearest, squares = tree.knnSearch(places.astype(np.float32), min(count, len(points)), params={})
    return nearest, np.sqrt(squares)
