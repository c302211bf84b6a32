"""BlazeFace: boxes around the roughly upright faces in one window."""

from dataclasses import dataclass

import numpy as np

from cutis.arrays import Points
from cutis.face.models import mediapipe_model
from cutis.face.window import Window, direction, transform
from cutis.photo.photo import Photo

PIXELS = 128
MIN_LOGIT = 0.0  # A probability of one half, MediaPipe's own default.


def _anchors(stride: int, per_cell: int) -> Points:
    centres = np.arange(stride / 2, PIXELS, stride) - 0.5
    return np.stack(np.meshgrid(centres, centres), axis=-1).reshape(-1, 2).repeat(per_cell, axis=0)


ANCHORS = np.concatenate([_anchors(8, 2), _anchors(16, 6)])


@dataclass(frozen=True)
class Sighting:
    window: Window  # From the brows to the chin, levelled on the eyes.
    logit: float


def sight_faces(photo: Photo, window: Window) -> list[Sighting]:
    """The faces that fill about a sixth or more of `window`, the surest first."""
    to_photo = window.to_photo(PIXELS)
    model = mediapipe_model("face_detection_short_range", "regressors", "classificators")
    boxes, logits = model(photo.sample_fast(to_photo, (PIXELS, PIXELS)) * 2 - 1)
    logits = logits.ravel()
    sightings: list[Sighting] = []
    for index in np.argsort(-logits)[: np.count_nonzero(logits > MIN_LOGIT)]:
        pairs = boxes[0, index].reshape(-1, 2)  # Centre, size, right eye, left eye and four more points.
        centre, _, right_eye, left_eye = transform(to_photo, pairs[:4] + ANCHORS[index])
        side = float(pairs[1].max()) * window.side / PIXELS
        found = Window(centre[0], centre[1], side, direction(right_eye, left_eye))
        if side > 0 and not any(other.window.holds(found) for other in sightings):
            sightings.append(Sighting(found, float(logits[index])))
    return sightings
