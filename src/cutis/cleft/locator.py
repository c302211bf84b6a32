"""Finds a nose and mouth without the eyes, which the face models cannot do."""

import math
from functools import cache

import numpy as np

from cutis.arrays import Array, Mask, Rgb
from cutis.cleft.frame import distance_outside
from cutis.cleft.network import WEIGHTS, encode, mean_colour
from cutis.face.search import QUARTER_TURNS
from cutis.face.window import Window, transform
from cutis.inference.runtime import OnnxNetwork
from cutis.photo.photo import Photo

LOCATOR_FILE = WEIGHTS / "locator.onnx"
LOCATOR_PIXELS = 64
MARGIN = 1.3  # A second look takes in this many sides of the nose-and-mouth window.
FIRST_LOOKS = (1.3, 1.0, 0.7, 0.5)  # In longer edges of the photo
FOLLOWED, PASSES = 3, 4
SURE_LOGIT = 3.0


def locator_input(picture: Rgb, inside: Mask) -> Array:
    """What lies outside the photo is blank."""
    colour = mean_colour(np.where(inside[..., None], picture, picture[inside].mean(axis=0)))
    return encode(picture, colour) * inside


def corrected(looked: Window, answer: Array) -> Window:
    """The network gives a shift in sides of its view, the logarithm of a scale, and a turn."""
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
    views = [Window(x, y, share * max(photo.size), angle) for angle in QUARTER_TURNS for share in FIRST_LOOKS]
    sightings = sorted((look(photo, view) for view in views), key=lambda each: -each[0])[:FOLLOWED]
    for _ in range(PASSES):
        sightings = [look(photo, window.grown(MARGIN)) for logit, window in sightings if logit > 0]
    logit, window = max(sightings, key=lambda each: each[0], default=(-math.inf, None))
    return window if logit >= SURE_LOGIT else None
