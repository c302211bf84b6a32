"""Hints on distance, pose and light for a camera's live picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from cutis.arrays import SQUARE, Array, Mask, Points
from cutis.face import anatomy
from cutis.face.complexion import is_grey, is_skin_colour
from cutis.face.landmarks import Mesh
from cutis.face.quality import CLIPPED, CRUSHED, MIN_HIGHLIGHT, highlight, side_light_stops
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
LEAST_HIGHLIGHT = 1.15 * MIN_HIGHLIGHT
MOST_CLIPPED = 0.1
MOST_SIDE_LIGHT_STOPS = 0.8
LIGHT_PIXELS = 192  # Fine enough to keep the whites of the eyes, which make the highlight on deep tones.
SIDE_YAW_DEGREES = 40.0  # As in London's three-quarter views
VIEW_YAWS = {"front": 0.0, "left": -SIDE_YAW_DEGREES, "right": SIDE_YAW_DEGREES}
# Two photos differ by the errors of both, so one that is to match another gets half the room.
MATCHING_SLACK = 0.5
MOST_SIZE_RATIO = 1.08


@dataclass(frozen=True)
class Hint:
    code: str  # "good" when there is nothing to mend.
    text: str


@dataclass(frozen=True)
class Framing(Pose):
    """How a face lies in a picture."""

    size: float  # The mesh's side over the picture's height


def distance_hint(mesh: Mesh, size: tuple[int, int], like: Framing | None = None) -> Hint:
    side = mesh.window.side
    low = mesh.points[:, :2].min(axis=0) - (0, FOREHEAD_MARGIN * side)
    high = mesh.points[:, :2].max(axis=0)
    if (high - low > size).any():
        return Hint("too_close", "Move back a little")
    if (low < 0).any() or (high > size).any():
        return Hint("cut_off", "Centre your face in the frame")
    if like is not None:
        if side > like.size * size[1] * MOST_SIZE_RATIO:
            return Hint("too_close", "Move back a little")
        if side * MOST_SIZE_RATIO < like.size * size[1]:
            return Hint("too_far", "Move closer")
        return Hint("good", "Same distance")
    return Hint("too_far", "Move closer") if side < LEAST_FILL * min(size) else Hint("good", "Good distance")


def pose_hint(pose: Pose, view: str = "front", like: Pose | None = None) -> Hint:
    """Leads to the pose `like` if it is given, and otherwise to one of `VIEW_YAWS`."""
    aim, slack = (Pose(VIEW_YAWS[view], 0, 0), 1.0) if like is None else (like, MATCHING_SLACK)
    if abs(turn := pose.yaw - aim.yaw) > slack * MOST_TURN_DEGREES:
        return Hint("turned", f"Turn to your {'right' if turn > 0 else 'left'}")
    if abs(nod := pose.pitch - aim.pitch) > slack * MOST_NOD_DEGREES:
        return Hint("nodding", f"{'Lower' if nod > 0 else 'Lift'} your chin")
    if abs(tilt := pose.roll - aim.roll) > slack * MOST_TILT_DEGREES:
        to_match = f"Tilt your head to your {'right' if tilt > 0 else 'left'}"
        return Hint("tilted", "Hold your head upright" if like is None else to_match)
    if like is not None:
        return Hint("good", "Same pose")
    return Hint("good", "Facing the camera" if view == "front" else f"Showing your {view} side")


def light_hint(photo: Photo, mesh: Mesh) -> Hint:
    to_photo, size = mesh.window.to_photo(LIGHT_PIXELS), (LIGHT_PIXELS, LIGHT_PIXELS)
    points = transform(cv2.invertAffineTransform(to_photo), mesh.points[:, :2])
    picture, face = photo.sample(to_photo, size), outlines_mask(points, size, [anatomy.OUTLINE]) > 0.5
    cheeks = face & _cheek_rows(points)
    rgb, columns = picture[cheeks], np.nonzero(cheeks)[1]
    brightest = rgb.max(axis=1)
    if np.quantile(brightest, 0.75) < DARKEST or highlight(picture, _inner(face)) < LEAST_HIGHLIGHT:
        return Hint("too_dark", "Add light")
    if (brightest >= CLIPPED).mean() > MOST_CLIPPED:
        return Hint("overexposed", "Too bright: use softer light")
    if is_grey(colour := np.median(rgb, axis=0)) or not is_skin_colour(colour):
        return Hint("impossible_colour", "Use white light, and no filter")
    stops = side_light_stops(rgb[:, 1], columns)
    if abs(stops) > MOST_SIDE_LIGHT_STOPS:
        return Hint(
            "uneven_light", f"Your {'right' if stops > 0 else 'left'} side is in shade: face the light"
        )
    return Hint("good", "Even light")


def _cheek_rows(points: Points) -> Array:
    """The band from the eyes to the lips. It is bare on nearly everyone, so no skin mask is needed."""
    rows = np.arange(LIGHT_PIXELS)[:, None]
    below_eyes = points[anatomy.EYES[0], 1].mean() + LIGHT_PIXELS / 20
    return (rows > below_eyes) & (rows < points[anatomy.LIPS, 1].mean())


def _inner(face: Mask) -> Mask:
    """The mesh's outline can overlap a bright wall, which would pass for a highlight."""
    return cv2.erode(face.view(np.uint8), SQUARE, iterations=LIGHT_PIXELS // 20) > 0
