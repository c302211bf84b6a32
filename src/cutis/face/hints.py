"""Hints on distance, pose and light for a camera's live picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from cutis.arrays import Array, Points
from cutis.face import anatomy
from cutis.face.landmarks import Mesh
from cutis.face.quality import CLIPPED, CRUSHED, side_light_stops
from cutis.face.shape import Pose
from cutis.face.skin import outlines_mask
from cutis.face.window import transform
from cutis.photo.photo import Photo

# Each limit is stricter than the one that withholds a measure, so that a photo taken on advice has room.
LEAST_FILL = 0.5  # The mesh's side over the frame's shorter one
FOREHEAD_MARGIN = 0.1  # Of the mesh's side: skin goes on above its top.
MOST_TURN_DEGREES = 12.0
MOST_NOD_DEGREES = 15.0
MOST_TILT_DEGREES = 12.0
DARKEST = 2 * CRUSHED  # Low enough that deep skin tones in good light are not called dark.
MOST_CLIPPED = 0.1
MOST_SIDE_LIGHT_STOPS = 0.8
LIGHT_PIXELS = 64


@dataclass(frozen=True)
class Hint:
    code: str  # "good" when there is nothing to mend.
    text: str


def distance_hint(mesh: Mesh, size: tuple[int, int]) -> Hint:
    side = mesh.window.side
    low = mesh.points[:, :2].min(axis=0) - (0, FOREHEAD_MARGIN * side)
    high = mesh.points[:, :2].max(axis=0)
    if (high - low > size).any():
        return Hint("too_close", "Move back a little")
    if (low < 0).any() or (high > size).any():
        return Hint("cut_off", "Centre your face in the frame")
    return Hint("too_far", "Move closer") if side < LEAST_FILL * min(size) else Hint("good", "Good distance")


def pose_hint(pose: Pose) -> Hint:
    if abs(pose.yaw) > MOST_TURN_DEGREES:
        return Hint("turned", f"Turn to your {'right' if pose.yaw > 0 else 'left'}")
    if abs(pose.pitch) > MOST_NOD_DEGREES:
        return Hint("nodding", f"{'Lower' if pose.pitch > 0 else 'Lift'} your chin")
    if abs(pose.roll) > MOST_TILT_DEGREES:
        return Hint("tilted", "Hold your head upright")
    return Hint("good", "Facing the camera")


def light_hint(photo: Photo, mesh: Mesh) -> Hint:
    to_photo = mesh.window.to_photo(LIGHT_PIXELS)
    points = transform(cv2.invertAffineTransform(to_photo), mesh.points[:, :2])
    cheeks = _cheeks_and_nose(points)
    rgb, columns = photo.sample(to_photo, cheeks.shape)[cheeks], np.nonzero(cheeks)[1]
    brightest = rgb.max(axis=1)
    if np.quantile(brightest, 0.75) < DARKEST:
        return Hint("too_dark", "Add light")
    if (brightest >= CLIPPED).mean() > MOST_CLIPPED:
        return Hint("overexposed", "Too bright: use softer light")
    stops = side_light_stops(rgb[:, 1], columns)
    if abs(stops) > MOST_SIDE_LIGHT_STOPS:
        return Hint(
            "uneven_light", f"Your {'right' if stops > 0 else 'left'} side is in shade: face the light"
        )
    return Hint("good", "Even light")


def _cheeks_and_nose(points: Points) -> Array:
    """The band from the eyes to the lips. It is bare on nearly everyone, so no skin mask is needed."""
    band = outlines_mask(points, (LIGHT_PIXELS, LIGHT_PIXELS), [anatomy.OUTLINE]) > 0.5
    rows = np.arange(LIGHT_PIXELS)[:, None]
    return band & (rows > points[anatomy.EYES[0], 1].mean() + 3) & (rows < points[anatomy.LIPS, 1].mean())
