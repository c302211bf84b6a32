"""The face mesh (468 points with depth)."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from cutis.arrays import Points
from cutis.face import anatomy
from cutis.face.models import mediapipe_model
from cutis.face.shape import mirror_order
from cutis.face.window import Window, direction, transform
from cutis.photo.photo import Photo
from cutis.threads import thread_map

MESH_PIXELS = 192
MESH_MARGIN = 1.5  # The window's side over the face's, as the model was trained.
MAX_PASSES = 6
HOPELESS_LOGIT = -4.5  # A window can drift onto a face after one such pass, but seldom after two.
SETTLED = 0.04  # The window's movement between two passes, in its own sides.
JITTERS = ((0.96, 0.04), (1.04, -0.04))  # Size and turn


@dataclass(frozen=True)
class Mesh:
    points: Points  # (468, 3) in photo pixels; depth grows away from the camera.
    logit: float  # The model's confidence that a face is there.

    @cached_property
    def window(self) -> Window:
        """The square around the face, levelled on the eyes."""
        axes = Window(0, 0, 0, direction(*self.points[list(anatomy.OUTER_EYE_CORNERS)]))
        level = transform(cv2.invertAffineTransform(axes.axes()), self.points[:, :2])
        low, high = level.min(axis=0), level.max(axis=0)
        x, y = transform(axes.axes(), (low + high) / 2)
        return Window(x, y, float((high - low).max()), axes.angle)


def read_mesh(photo: Photo, face: Window) -> Mesh:
    """One pass of the mesh model over the face that fills `face`. A flipped window reads the mirror image."""
    window = face.grown(MESH_MARGIN)
    to_photo = window.to_photo(MESH_PIXELS)
    model = mediapipe_model("face_landmark", "conv2d_21", "conv2d_31")
    points, logit = model(photo.sample_fast(to_photo, (MESH_PIXELS, MESH_PIXELS)))
    points = points.reshape(-1, 3)[mirror_order() if face.flipped else slice(None)]
    depth = points[:, 2] * window.side / MESH_PIXELS
    return Mesh(np.column_stack([transform(to_photo, points[:, :2] - 0.5), depth]), float(logit.item()))


def settle_mesh(photo: Photo, face: Window) -> Mesh:
    """The mesh after its window has followed it, so that it no longer depends on the first guess."""
    logits = []
    for _ in range(MAX_PASSES):
        mesh = read_mesh(photo, face)
        logits.append(mesh.logit)
        if len(logits) > 1 and max(logits[-2:]) < HOPELESS_LOGIT:
            break
        before, face = face, mesh.window
        moved = math.dist((face.x, face.y, face.side), (before.x, before.y, before.side)) / face.side
        if moved + abs(math.sin(face.angle - before.angle)) < SETTLED:
            break
    return mesh


def steady_mesh(photo: Photo, mesh: Mesh) -> Mesh:
    """The mean of several readings around a settled mesh, which evens out the model's jitter."""
    face = mesh.window
    windows = [face.grown(factor).turned(angle) for factor, angle in JITTERS]
    # Opposite turns in the mirror, so that a flipped photo gets the same mean.
    windows += [replace(each, angle=2 * face.angle - each.angle, flipped=True) for each in windows]
    readings = thread_map(lambda each: read_mesh(photo, each).points, windows)
    return Mesh(np.mean(readings, axis=0), mesh.logit)
