"""The mesh as a surface of triangles, which gives each pixel its place on the mean face, and its slope."""

import math
from functools import cache

import cv2
import numpy as np

from cutis.arrays import Array, Points
from cutis.face import anatomy
from cutis.face.shape import fit_mean_face, mean_face

DRAWN_REACH_MM, DRAWN_PER_MM = 160, 2
LEAST_SHOWN = 0.1  # A triangle that shows less of its area in a front view than this is edge on.
NOWHERE = -10_000.0  # A coordinate outside any picture
# The mesh stops short of the hairline and the ears, so a skirt carries it outwards and backwards.
SKIRT_OUT_MM = 150.0
SKIRT_BACK_MM = 40.0
SUBPIXEL_BITS = 4
# The mesh is shallower than a face: it reads London's turns of 45 degrees as 40, and their tangents differ by
# this much. With it, a cheek that is matched by its pattern has one area from the front and from the side.
DEPTH_GAIN = 1.2
# The cosine of the steepest slope that is believed. At the face's edge, a pixel's error would add any area.
LEAST_FACING = 0.3
SLOPE_STEP_PX = 4  # The slope is smoothed on a grid this coarse, so that it does not jump between triangles.


def _skirt_offsets() -> Points:
    outline = mean_face()[anatomy.OUTLINE, :2]
    outward = outline - outline.mean(axis=0)
    outward *= SKIRT_OUT_MM / np.linalg.norm(outward, axis=1, keepdims=True)
    return np.column_stack([outward, np.full(len(outward), SKIRT_BACK_MM)])


def _with_skirt(points: Points) -> Points:
    fit = fit_mean_face(points)
    return np.vstack([points, points[anatomy.OUTLINE] + fit.place(_skirt_offsets()) - fit.origin])


@cache
def _flat_triangles() -> tuple[Array, Array]:
    """The triangles' vertex indices (n, 3), and their corners on the mean face (n, 3, 2)."""
    flat = _with_skirt(mean_face())[:, :2].astype(np.float32)
    delaunay = cv2.Subdiv2D((-500, -500, 1000, 1000))
    delaunay.insert(flat.tolist())
    corners = np.reshape(delaunay.getTriangleList(), (-1, 3, 2))
    index = {tuple(point): number for number, point in enumerate(flat.tolist())}
    return np.array([[index[tuple(corner)] for corner in each] for each in corners.tolist()]), corners


def _draw_triangles(corners: Array, size: tuple[int, int]) -> Array:
    """The number of the triangle that each pixel shows, or one past the last."""
    drawn = np.full(size[::-1], len(corners), np.uint16)
    fixed_point = np.rint(corners[..., :2] * 2**SUBPIXEL_BITS).astype(np.int32)
    for index in np.argsort(-corners[..., 2].mean(axis=1)).tolist():  # Near ones hide far ones.
        cv2.fillConvexPoly(drawn, fixed_point[index], (index,), shift=SUBPIXEL_BITS)
    return drawn


def face_coordinates(points: Points, size: tuple[int, int]) -> Array:
    """(height, width, 2): each pixel's millimetres on the mean face, for the mesh `points` in pixels."""
    triangles, flat = _flat_triangles()
    corners = _with_skirt(points)[triangles]
    drawn = _draw_triangles(corners, size)
    beyond_the_skirt = _affine(points[:, :2], mean_face()[:, :2])
    maps = np.concatenate([_affine(corners[..., :2], flat), beyond_the_skirt[None]]).astype(np.float32)
    x, y = np.arange(size[0], dtype=np.float32), np.arange(size[1], dtype=np.float32)[:, None]
    return np.dstack([a.take(drawn) * x + b.take(drawn) * y + c.take(drawn) for a, b, c in maps.T])


@cache
def _flat_drawing() -> Array:
    """The triangle at each place of the mean face, within `DRAWN_REACH_MM` of its origin."""
    triangles, flat = _flat_triangles()
    drawn = np.full((2 * DRAWN_REACH_MM * DRAWN_PER_MM + 1,) * 2, len(triangles), np.uint16)
    fixed_point = np.rint((flat + DRAWN_REACH_MM) * DRAWN_PER_MM * 2**SUBPIXEL_BITS).astype(np.int32)
    for index, corners in enumerate(fixed_point):
        cv2.fillConvexPoly(drawn, corners, (index,), shift=SUBPIXEL_BITS)
    return drawn


def mesh_positions(points: Points, face_mm: Array) -> Array:
    """The inverse of `face_coordinates`: the pixel of the mesh `points` at each place (..., 2) of the mean
    face. A place that is turned away, or off the face, gets `NOWHERE`."""
    triangles, flat = _flat_triangles()
    maps = _affine(flat, _with_skirt(points)[triangles][..., :2])
    nowhere = np.array([[0, 0], [0, 0], [NOWHERE, NOWHERE]])
    maps[np.linalg.det(maps[:, :2]) < LEAST_SHOWN * fit_mean_face(points).px_per_mm ** 2] = nowhere
    maps = np.concatenate([maps, nowhere[None]]).astype(np.float32)
    drawing, x, y = _flat_drawing(), face_mm[..., 0], face_mm[..., 1]
    column, row = (
        ((each + DRAWN_REACH_MM) * DRAWN_PER_MM + 0.5).astype(np.int32).clip(0, len(drawing) - 1)
        for each in (x, y)
    )
    drawn = drawing.take(row * len(drawing) + column).astype(np.intp)
    return np.stack([a.take(drawn) * x + b.take(drawn) * y + c.take(drawn) for a, b, c in maps.T], axis=-1)


def _affine(source: Points, target: Points) -> Array:
    """The least-squares maps, as (..., 3, 2). A slight ridge serves the triangles that are seen edge on."""
    at, to = (each.mean(axis=-2, keepdims=True) for each in (source, target))
    across = (source - at).mT
    linear = np.linalg.solve(across @ across.mT + 1e-4 * np.eye(2), across @ (target - to))
    return np.concatenate([linear, to - at @ linear], axis=-2)


def _normals(points: Points) -> tuple[Array, Array]:
    """Which triangles belong to the mesh itself, and the inward normal of each, as long as its area."""
    triangles, _ = _flat_triangles()
    inside = triangles.max(axis=1) < len(points)

    def normals(corners: Points) -> Points:
        return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2

    winding = np.sign(normals(mean_face()[triangles[inside]])[:, 2:])
    return inside, normals(points[triangles[inside]]) * winding


def facets(points: Points) -> tuple[Points, Array, Array]:
    """For each triangle of the mesh: its centre on the mean face, its area, and its area as the camera
    sees it, which is negative when it faces away."""
    inside, normals = _normals(points)
    return _flat_triangles()[1][inside].mean(axis=1), np.linalg.norm(normals, axis=1), normals[:, 2]


def surface_slope(points: Points, size: tuple[int, int]) -> Array:
    """(height, width, 2): how far the skin recedes from the camera for each unit to the right, and down.

    Beyond the mesh, the skin is taken to carry on as it lies at the mesh's edge.
    """
    triangles, _ = _flat_triangles()
    inside, normals = _normals(points * (1, 1, DEPTH_GAIN))
    at_points = np.zeros_like(points)
    np.add.at(at_points, triangles[inside], normals[:, None])
    at_points = np.vstack([at_points, at_points[anatomy.OUTLINE]])
    at_points /= np.linalg.norm(at_points, axis=1, keepdims=True)
    by_triangle = np.vstack([at_points[triangles].mean(axis=1), (0, 0, 1)]).astype(np.float32)

    width, height = (-(-side // SLOPE_STEP_PX) for side in size)
    corners = (_with_skirt(points)[triangles] + 0.5) / SLOPE_STEP_PX - 0.5
    smooth = cv2.GaussianBlur(by_triangle[_draw_triangles(corners, (width, height))], (0, 0), 1)
    sideways = np.linalg.norm(smooth[..., :2], axis=-1, keepdims=True)
    least_depth = sideways * LEAST_FACING / math.sqrt(1 - LEAST_FACING**2) + 1e-6
    slope = -smooth[..., :2] / np.maximum(smooth[..., 2:], least_depth)
    return cv2.resize(slope, None, fx=SLOPE_STEP_PX, fy=SLOPE_STEP_PX)[: size[1], : size[0]]
