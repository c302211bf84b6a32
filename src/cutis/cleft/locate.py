"""Finds the nose and mouth by the face, by themselves or by hand, and refuses what cannot be scored."""

from cutis.cleft.frame import Placement, distance_outside, place_by_mesh
from cutis.cleft.locator import MARGIN, find_mouth, look
from cutis.cleft.masks import region
from cutis.cleft.points import HandPoints, place_by_points
from cutis.errors import PhotoError
from cutis.face.search import find_mesh
from cutis.photo.photo import Photo

LARGEST_YAW, LARGEST_PITCH = 30.0, 35.0  # Degrees; 99% of the training faces are within them.
COARSEST_MM_PER_PX = 1.6  # Half of the network's resolution: a face of about 90 px from ear to ear
LEAST_SEEN = 0.75  # Of the nose and mouth
CHECK_PIXELS = 48


def locate(photo: Photo, points: HandPoints | None = None, closeup: bool = False) -> Placement:
    """With `closeup`, no whole face is looked for."""
    placement = _find(photo, closeup) if points is None else place_by_points(points, photo.size)
    pose = placement.pose
    if pose and (abs(pose.yaw) > LARGEST_YAW or abs(pose.pitch) > LARGEST_PITCH):
        degrees = max(abs(pose.yaw), abs(pose.pitch))
        raise PhotoError(
            "turned", f"the head is turned by about {degrees:.0f}°: take the photo from the front"
        )
    if placement.mm_per_px > COARSEST_MM_PER_PX:
        raise PhotoError(
            "too_coarse", "the mouth has too few pixels: move closer, or use the full-size photo"
        )
    inside = distance_outside(photo.size, placement.window, CHECK_PIXELS) == 0
    if inside[region("mouth", placement, placement.window, CHECK_PIXELS)].mean() < LEAST_SEEN:
        raise PhotoError("cut_off", "the nose or mouth is cut off: include both nostrils and both lips")
    return placement


def _find(photo: Photo, closeup: bool) -> Placement:
    mesh = None if closeup else find_mesh(photo)
    by_face = None if mesh is None else place_by_mesh(mesh.points)
    # The face models can take the nostrils of a crop for eyes, so the locator gives a second opinion.
    if by_face and look(photo, by_face.window.grown(MARGIN))[0] > 0:
        return by_face
    if window := find_mouth(photo):
        return (
            by_face if by_face and _agree(by_face, Placement(window, "crop")) else Placement(window, "crop")
        )
    if by_face:
        return by_face
    raise PhotoError(
        "needs_points", "no nose and mouth were found from the front: give their points by hand (--points)"
    )


def _agree(one: Placement, other: Placement) -> bool:
    return one.window.grown(0.4).holds(other.window) and 0.7 < one.mm_per_px / other.mm_per_px < 1.4
