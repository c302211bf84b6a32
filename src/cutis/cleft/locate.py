"""Finds the nose and mouth, and refuses photos that cannot be scored.

They are placed by the face mesh, by points given by hand, or by a small locator network. The locator needs no
eyes, so it also works on crops.
"""

import math
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np

from cutis.arrays import Array, Mask, Rgb
from cutis.cleft.cover import HIDDEN_SHARE, covered_share
from cutis.cleft.frame import Placement, distance_outside, mean_colour, place_by_mesh, region
from cutis.cleft.network import WEIGHTS, encode
from cutis.cleft.points import HandPoints, other_orders, place_by_points
from cutis.errors import PhotoError
from cutis.face.search import QUARTER_TURNS, find_mesh
from cutis.face.window import Window, transform
from cutis.inference.runtime import OnnxNetwork
from cutis.photo.photo import Photo

LARGEST_YAW, LARGEST_PITCH = 30.0, 35.0  # Degrees; 99% of the training faces are within them.
COARSEST_MM_PER_PX = 1.6  # Half of the network's resolution: a face of about 90 px from ear to ear
LEAST_SEEN = 0.75  # The share of the nose and mouth that must lie inside the photo
CHECK_PIXELS = 48
LOCATOR_FILE = WEIGHTS / "locator.onnx"
LOCATOR_PIXELS = 64
MARGIN = 1.3  # A refining view is this many times the size of the nose-and-mouth window.
FIRST_VIEWS = (1.3, 1.0, 0.7, 0.5)  # Their sizes, as multiples of the photo's longer edge
CANDIDATES, PASSES = 3, 4
MIN_LOGIT = 3.0
# Sound points, 2 mm astray, gave 2.6 or more on 98% of faces and crops. Under 1% on other things reached 2.
MIN_POINTS_LOGIT = 2.0
LARGEST_TURN = 0.4  # Radians, between two placements that agree


def locate(photo: Photo, points: HandPoints | None = None, closeup: bool = False) -> Placement:
    """Places the nose-and-mouth window, or raises PhotoError. With `closeup`, no whole face is looked for."""
    placement = _find(photo, closeup) if points is None else _by_points(photo, points, closeup)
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
    if points is not None:
        _check_points(photo, points, placement)
    return placement


def _by_points(photo: Photo, points: HandPoints, closeup: bool) -> Placement:
    """The points place the window. A whole face around them still tells the pose and the proportions."""
    placement = place_by_points(points, photo.size)
    mesh = None
    with suppress(PhotoError):  # In a photo with several faces, the points say which one is meant.
        mesh = None if closeup else find_mesh(photo)
    if mesh is None or not _agree(by_face := place_by_mesh(mesh.points), placement, LARGEST_TURN):
        return placement
    return replace(placement, pose=by_face.pose, nose_share=by_face.nose_share, mesh=by_face.mesh)


def _check_points(photo: Photo, points: HandPoints, placement: Placement) -> None:
    """Raises PhotoError unless the points frame an upright nose and mouth."""
    logit = _support(photo, placement)
    if any(
        _support(photo, other) > max(logit, MIN_POINTS_LOGIT) for other in other_orders(points, photo.size)
    ):
        raise PhotoError("bad_points", "the points are in the wrong order: check the name of each")
    # Tape or a tube can hide the lip from the locator, while the rest of the face still confirms the points.
    if logit < MIN_POINTS_LOGIT and placement.mesh is None:
        raise PhotoError(
            "bad_points", "the points do not frame a nose and mouth: check the place and the name of each"
        )


def _support(photo: Photo, placement: Placement) -> float:
    """The locator's logit that a nose and mouth lie where they are said to."""
    logit, window = look(photo, placement.window.grown(MARGIN))
    return logit if _agree(placement, Placement(window, "crop"), LARGEST_TURN) else -math.inf


def _find(photo: Photo, closeup: bool) -> Placement:
    mesh = None if closeup else find_mesh(photo)
    by_face = None if mesh is None else place_by_mesh(mesh.points)
    # The face models can take the nostrils of a crop for eyes, so the locator gives a second opinion.
    if by_face and look(photo, by_face.window.grown(MARGIN))[0] > 0:
        return by_face
    # A covering explains why it saw none, and a search would then settle on something else.
    if by_face and covered_share(photo, by_face) >= HIDDEN_SHARE:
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


def _agree(one: Placement, other: Placement, largest_turn: float = math.pi) -> bool:
    return (
        one.window.grown(0.4).holds(other.window)
        and 0.7 < one.mm_per_px / other.mm_per_px < 1.4
        and abs(math.remainder(one.window.angle - other.window.angle, math.tau)) <= largest_turn
    )


def locator_input(picture: Rgb, inside: Mask) -> Array:
    """The locator's input for a picture. Pixels outside the photo are set to zero."""
    colour = mean_colour(np.where(inside[..., None], picture, picture[inside].mean(axis=0)))
    return encode(picture, colour) * inside


def corrected(looked: Window, answer: Array) -> Window:
    """Applies the locator's output to a window: a shift in window sides, a log scale and a rotation."""
    x, y = transform(looked.axes(), answer[:2] * looked.side)
    turn = float(-answer[3] if looked.flipped else answer[3])
    return Window(x, y, looked.side * math.exp(answer[2]), looked.angle + turn)


@cache
def _network() -> OnnxNetwork:
    return OnnxNetwork(LOCATOR_FILE)


def look(photo: Photo, view: Window) -> tuple[float, Window]:
    """The logit that `view` shows an upright nose and mouth, and their window."""
    inside = distance_outside(photo.size, view, LOCATOR_PIXELS) == 0
    if not inside.any():
        return -math.inf, view
    seen = locator_input(photo.sample(view.to_photo(LOCATOR_PIXELS), (LOCATOR_PIXELS,) * 2), inside)
    plain, flipped = _network()(np.array([seen, seen[..., ::-1]])).reshape(2, -1)
    answer = (plain + flipped * (-1, 1, 1, -1, 1)) / 2
    return float(answer[4]), corrected(view, answer)


def find_mouth(photo: Photo) -> Window | None:
    """The nose-and-mouth window of a crop that lies any way up, or None if it shows none."""
    x, y = (np.array(photo.size) - 1) / 2
    views = [Window(x, y, share * max(photo.size), angle) for angle in QUARTER_TURNS for share in FIRST_VIEWS]
    candidates = sorted((look(photo, view) for view in views), key=lambda each: -each[0])[:CANDIDATES]
    for _ in range(PASSES):
        candidates = [look(photo, window.grown(MARGIN)) for logit, window in candidates if logit > 0]
    logit, window = max(candidates, key=lambda each: each[0], default=(-math.inf, None))
    return window if logit >= MIN_LOGIT else None
