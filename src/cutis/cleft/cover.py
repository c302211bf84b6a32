"""Whether the upper lip can be seen. The normaliser leaves tape or a mask alone, as if it were normal."""

from dataclasses import replace

import cv2
import numpy as np

from cutis.cleft.frame import NormalisedPair, Placement
from cutis.cleft.options import Scoring
from cutis.cleft.scoring import score
from cutis.errors import PhotoError
from cutis.face.skin import COVER, segment
from cutis.face.window import transform
from cutis.photo.photo import Photo

# The skin network knows coverings on a whole head, so it gets a window of that size even for a crop.
HEAD_CENTRE_MM, HEAD_WINDOWS = np.array([0.0, -40.0]), 3.5
UPPER_LIP_MM = np.mgrid[-12:13:2, -6:5:2].reshape(2, -1).T  # From the window's centre
# Tape drawn on 77 faces covered 0.92 or more, and their own lips and moustaches 0.42 at most.
HIDDEN_SHARE, PARTLY_HIDDEN_SHARE = 0.9, 0.5
# The network takes some wide gaps for a covering, but those score well above this.
GAP_SEVERITY = 4.5
HIDDEN = "the upper lip is hidden: take the photo without tape, a mask or anything else over it"
PARTLY_HIDDEN = "a moustache or something else covers much of the upper lip, and may hide a scar or a notch"


def covered_share(photo: Photo, placement: Placement) -> float:
    """The share of the upper lip that lies under a covering or a thick moustache."""
    x, y = placement.to_photo(HEAD_CENTRE_MM)
    seen = segment(photo, replace(placement.window.grown(HEAD_WINDOWS), x=x, y=y))
    places = transform(cv2.invertAffineTransform(seen.to_photo), placement.to_photo(UPPER_LIP_MM))
    columns, rows = np.rint(places).astype(int).T
    return float((seen.classes[rows, columns] == COVER).mean())


def check_lip(photo: Photo, pair: NormalisedPair) -> bool:
    """Raises PhotoError if the lip is hidden, and returns whether much of it is."""
    share = covered_share(photo, pair.placement)
    if share < PARTLY_HIDDEN_SHARE or score(pair, photo.size, Scoring()).severity > GAP_SEVERITY:
        return False
    if share >= HIDDEN_SHARE:
        raise PhotoError("hidden", HIDDEN)
    return True
