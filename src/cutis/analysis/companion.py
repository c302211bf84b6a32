"""A second photo of the same sitting, under polarised or UV light."""

import cv2
import numpy as np

from cutis.arrays import Rgb
from cutis.errors import PhotoError
from cutis.face.view import SkinView
from cutis.face.window import compose
from cutis.photo.load import Source, load_photo
from cutis.photo.photo import Photo

MAX_SHIFT_MM = 8.0  # A head in a booth moves less between two flashes.
MIN_MATCH = 0.05  # The height of the phase correlation's peak; unrelated photos give about 0.02.


def companion_view(source: Source, kind: str, photo: Photo, view: SkinView) -> Rgb:
    """What the `kind` of photo in `source` shows of `view`, allowing for a small shift."""
    try:
        other = load_photo(source)
    except PhotoError as error:
        raise PhotoError(error.code, f"the {kind} photo: {error.reason}") from error
    if other.size != photo.size:
        raise PhotoError("unmatched", f"the {kind} photo has another size: take both from one position")
    # The main photo's chart serves both, as the two are compared in the same units.
    other = Photo(other.pixels, other.icc, correction=photo.correction)
    greys = (
        cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in (view.rgb, other.sample(view.to_photo, view.size))
    )
    (right, down), match = cv2.phaseCorrelate(*greys, cv2.createHanningWindow(view.size, cv2.CV_32F))
    if not (match >= MIN_MATCH and np.hypot(right, down) * view.mm_per_px <= MAX_SHIFT_MM):
        raise PhotoError("unmatched", f"the {kind} photo does not line up: take both from one position")
    return other.sample(compose(view.to_photo, np.array([[1, 0, right], [0, 1, down]])), view.size)
