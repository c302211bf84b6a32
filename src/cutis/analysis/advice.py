"""Advice on a camera's live picture, cheap enough to give several times a second."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from cutis.analysis.withholding import LIMITS
from cutis.arrays import Array, Points
from cutis.face import anatomy
from cutis.face.detector import sight_faces
from cutis.face.landmarks import Mesh, settle_mesh
from cutis.face.quality import CLIPPED, CRUSHED
from cutis.face.search import DOMINANCE, frame_sweeps
from cutis.face.shape import Pose, fit_mean_face
from cutis.face.skin import outlines_mask
from cutis.face.window import transform
from cutis.photo.colour import to_linear
from cutis.photo.load import Source, load_photo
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


@dataclass(frozen=True)
class Advice:
    """With no one face in view, only `distance` is given. Left and right are the person's own."""

    distance: Hint
    pose: Hint | None = None
    light: Hint | None = None
    too_coarse_for: tuple[str, ...] = ()  # What a photo taken now would have too few pixels for.

    @property
    def ready(self) -> bool:
        return all(hint and hint.code == "good" for hint in (self.distance, self.pose, self.light))


def advise(frame: Source, full_width_px: int | None = None) -> Advice:
    """`frame` is upright and not mirrored. It may be a reduced copy of a picture `full_width_px` wide."""
    photo = load_photo(frame)
    looks = (sight_faces(photo, window) for window in reversed(next(frame_sweeps(photo.size))))
    faces = sorted((each.window for each in next(filter(None, looks), [])), key=lambda face: -face.side)
    if len(faces) > 1 and faces[1].side * DOMINANCE > faces[0].side:
        return Advice(Hint("several_faces", "Only one face should be in view"))
    if not faces or (mesh := settle_mesh(photo, faces[0])).logit < 0:
        return Advice(Hint("no_face", "Bring your face into view"))
    fit = fit_mean_face(mesh.points)
    mm_per_px = photo.size[0] / (full_width_px or photo.size[0]) / fit.px_per_mm
    return Advice(
        _distance(mesh, photo.size),
        pose_hint(fit.pose),
        _light(photo, mesh),
        tuple(limit.title for limit in LIMITS.values() if mm_per_px > limit.mm_per_px),
    )


def _distance(mesh: Mesh, size: tuple[int, int]) -> Hint:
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


def _light(photo: Photo, mesh: Mesh) -> Hint:
    to_photo = mesh.window.to_photo(LIGHT_PIXELS)
    points = transform(cv2.invertAffineTransform(to_photo), mesh.points[:, :2])
    cheeks = _cheeks_and_nose(points)
    rgb, columns = photo.sample(to_photo, cheeks.shape)[cheeks], np.nonzero(cheeks)[1]
    brightest = rgb.max(axis=1)
    if np.quantile(brightest, 0.75) < DARKEST:
        return Hint("too_dark", "Add light")
    if (brightest >= CLIPPED).mean() > MOST_CLIPPED:
        return Hint("overexposed", "Too bright: use softer light")
    light, on_left = to_linear(rgb[:, 1]) + 1e-3, columns > np.median(columns)
    stops = math.log2(np.median(light[on_left]) / np.median(light[~on_left]))
    if abs(stops) > MOST_SIDE_LIGHT_STOPS:
        return Hint(
            "uneven_light", f"Your {'right' if stops > 0 else 'left'} side is in shade: face the light"
        )
    return Hint("good", "Even light")


def _cheeks_and_nose(points: Points) -> Array:
    """From the eyes down to the lips is bare on nearly everyone, so no skin mask need be found."""
    band = outlines_mask(points, (LIGHT_PIXELS, LIGHT_PIXELS), [anatomy.OUTLINE]) > 0.5
    rows = np.arange(LIGHT_PIXELS)[:, None]
    return band & (rows > points[anatomy.EYES[0], 1].mean() + 3) & (rows < points[anatomy.LIPS, 1].mean())
