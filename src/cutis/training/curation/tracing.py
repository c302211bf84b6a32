"""Turns detections into shapes that a person can move, delete and redraw."""

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from cutis.annotations.shapes import Shape, oval
from cutis.arrays import Array, Mask, Points
from cutis.features.kinds import Feature, kind_of
from cutis.features.skeleton import skeleton
from cutis.training.labels.place import Marks
from cutis.training.metrics import LINE_TOLERANCE


def to_shapes(feature: Feature, marks: Marks) -> list[Shape]:
    """Circles for lesions, polylines for lines and outlines for dots."""
    shape = kind_of(feature).shape
    if shape == "lesions":
        return [oval(feature, lesion[:2], lesion[2]) for lesion in marks.lesions]
    if shape == "lines":
        return [Shape(feature, "line", line) for line in trace_lines(marks.mask)]
    return [Shape(feature, "polygon", ring) for ring in trace_outlines(marks.mask)]


def trace_outlines(mask: Mask) -> list[Points]:
    """Polygons around the mask's components, which give the same pixels when filled. Holes are lost."""
    doubled = cv2.resize(mask.view(np.uint8), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    rings, _ = cv2.findContours(doubled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [ring[:, 0] / 2 - 0.25 for ring in rings]


def trace_lines(mask: Mask) -> list[Points]:
    """The mask's centre lines as polylines: the longest path of each component, then its branches."""
    tolerance_px = max(LINE_TOLERANCE * max(mask.shape), 2)
    pixels = np.argwhere(skeleton(mask))[:, ::-1]
    lines = []
    while len(pixels):
        paths = _longest_paths(pixels)
        long = (pixels[path].astype(np.float32) for path in paths if len(path) > 2 * tolerance_px)
        lines += [cv2.approxPolyDP(line, tolerance_px / 4, False)[:, 0].astype(float) for line in long]
        pixels = np.delete(pixels, np.concatenate(paths), axis=0)
    return [line for line in lines if len(line) > 1]


def _longest_paths(pixels: Points) -> list[list[int]]:
    """Each component's longest path, by two searches: to its farthest pixel, then onward from there."""
    pairs = KDTree(pixels).query_pairs(1.5, output_type="ndarray").astype(np.int32)
    graph = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(pixels),) * 2).tocsr()
    _, components = connected_components(graph, directed=False)

    def argmax_by_component(values: Array) -> Array:
        order = np.argsort(-values, kind="stable")
        return order[np.unique(components[order], return_index=True)[1]]

    ends = argmax_by_component(np.zeros(len(pixels)))
    for _ in range(2):
        distance, before, _ = dijkstra(graph, False, ends, return_predecessors=True, min_only=True)
        ends = argmax_by_component(distance)
    paths = [[end] for end in ends.tolist()]
    for path in paths:
        while before[path[-1]] >= 0:
            path.append(before[path[-1]])
    return paths
