"""The pupils. No measure needs them, so they are found only when they are asked for."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cutis.arrays import Affine, Points, Rgb
from cutis.face import anatomy
from cutis.face.models import mediapipe_model
from cutis.face.window import Window, direction, transform
from cutis.photo.photo import Photo

PIXELS = 64
MARGIN = 2.3  # The window's side over the eye's width, as the model was trained.


@dataclass(frozen=True, eq=False)
class Eyes:
    """The person's right eye, then the left."""

    crops: list[Rgb]
    to_photo: list[Affine]

    @cached_property
    def pupils(self) -> Points:
        model = mediapipe_model("iris_landmark", "output_iris")
        centres = (model(crop)[0].ravel()[:2] - 0.5 for crop in self.crops)
        return np.array(list(map(transform, self.to_photo, centres)))


def crop_eyes(photo: Photo, points: Points, mirrored: bool = False) -> Eyes:
    to_photo = []
    for flipped, corners in zip((False, True), anatomy.EYE_CORNERS, strict=True):
        start, end = points[list(corners[::-1] if mirrored else corners), :2]
        x, y = (start + end) / 2
        # The model knows one eye, so it sees the other in a mirror.
        window = Window(x, y, math.dist(start, end) * MARGIN, direction(start, end), flipped != mirrored)
        to_photo.append(window.to_photo(PIXELS))
    return Eyes([photo.sample_fast(each, (PIXELS, PIXELS)) for each in to_photo], to_photo)
