"""Notices a photo that is pieced together from several, such as a before and an after."""

import cv2
import numpy as np

from cutis.arrays import Array, Mask
from cutis.errors import PhotoError
from cutis.face.skin import COVER, segment_frame
from cutis.face.window import compose
from cutis.photo.photo import Photo

LONG_EDGE_PX = 448
MIN_EDGE_LEVELS = 3  # Of 255
EDGE_CONTRAST = 3.0  # How many times the change across a seam exceeds the change beside it
# Of the photo's width. Two panels may share a plain background, where no seam shows. Where one whole face was
# found, a shorter seam is more likely to be the edge of a bar over its eyes.
MIN_SEAM_SHARE, MIN_SEAM_SHARE_WITH_MESH = 0.4, 0.75
MIN_SEAM_SHARE_ON_FACE = 0.6
MIN_FACE_ALONG_SEAM = 0.15
MIN_SMALLER_SIDE = 0.2  # Of the face on the other side of the seam
MAX_COVER_BESIDE_SEAM = 0.45
LONG_SEAM_SHARE = 0.7
MIN_COVER_IN_BAR = 0.6
BAND = 0.05  # Of the photo's long edge: how far from a seam to look for a face or a covering


def refuse_collage(photo: Photo, has_mesh: bool) -> None:
    """Raises PhotoError if a straight seam cuts through skin and leaves much of a face on each side."""
    step = max(max(photo.size) / LONG_EDGE_PX, 1)
    size = int(photo.size[0] / step), int(photo.size[1] / step)
    if min(size) < 32:
        return
    to_photo = np.array([[step, 0, (step - 1) / 2], [0, step, (step - 1) / 2]])
    grey = cv2.cvtColor(photo.sample_fast(to_photo, size), cv2.COLOR_RGB2GRAY) * 255
    least = MIN_SEAM_SHARE_WITH_MESH if has_mesh else MIN_SEAM_SHARE
    level, upright = _seams(grey), _seams(grey.T)
    if all(abrupt.mean() < least for abrupt in [*level.values(), *upright.values()]):
        return
    seen = segment_frame(photo)
    to_seen = compose(cv2.invertAffineTransform(seen.to_photo), to_photo)
    face, cover = (
        cv2.warpAffine(each.view(np.uint8), to_seen, size, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP) > 0
        for each in (seen.face & (seen.on_face > 0), seen.classes == COVER)
    )
    if _splits_faces(level, least, face, cover) or _splits_faces(upright, least, face.T, cover.T):
        raise PhotoError("several_faces", "this is a collage of several photos: crop it to one of them")


def _seams(grey: Array) -> dict[int, Mask]:
    """The rows across which much of the picture changes abruptly, each with the columns where it does."""
    change = np.abs(grey[2:] - grey[:-2])
    abrupt = change[2:-2] > EDGE_CONTRAST * np.minimum(change[:-4], change[4:]) + MIN_EDGE_LEVELS
    return {row + 3: abrupt[row] for row in np.flatnonzero(abrupt.mean(axis=1) >= MIN_SEAM_SHARE).tolist()}


def _splits_faces(seams: dict[int, Mask], least_share: float, face: Mask, cover: Mask) -> bool:
    band = round(BAND * max(face.shape))
    for row, abrupt in seams.items():
        smaller, larger = sorted([face[:row].sum(), face[row:].sum()])
        sides = slice(max(row - band, 0), row), slice(row, row + band)
        touched = face[sides[0]].any(axis=0) | face[sides[1]].any(axis=0)
        if abrupt.mean() < least_share or smaller <= MIN_SMALLER_SIDE * larger:
            continue
        # The edge of a door behind the head does not run through the face.
        if touched.mean() < MIN_FACE_ALONG_SEAM or abrupt[touched].mean() < MIN_SEAM_SHARE_ON_FACE:
            continue
        # The start of another panel can look like a covering too, but it has no second edge as a bar has.
        if abrupt.mean() < LONG_SEAM_SHARE:
            is_bar = max((cover[side] & abrupt)[:, touched].mean() for side in sides) > MAX_COVER_BESIDE_SEAM
        else:
            spans = (slice(*sorted([row, other])) for other in seams if abs(other - row) > band)
            is_bar = any(cover[span, touched].mean() > MIN_COVER_IN_BAR for span in spans)
        if not is_bar:
            return True
    return False
