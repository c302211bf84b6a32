"""The three routes to a photo's skin: by the mesh, by the skin mask alone, and as a close-up."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cutis.arrays import Mask, Points
from cutis.errors import PhotoError
from cutis.face.search import TILES, dominant, find_mesh, frame_sweeps, tile_sweeps
from cutis.face.shape import fit_mean_face
from cutis.face.skin import OTHER, PARTS, SKIN, Segmentation, segment
from cutis.face.window import Window, transform
from cutis.photo.photo import Photo

HEAD_MARGIN = 1.55  # The window's side over the mesh's: room for the hairline and the jaw.
HEAD_LIFT = 0.06
MIN_SKIN_UNDER_MESH = 0.15  # A beard with sunglasses leaves a third; a drawing or an animal leaves none.

# What tells a profile or a part of a face from a wall: eyes, brows or lips that the network is sure of.
SURE = 0.9
MIN_PARTS_SHARE = 0.004
MIN_PIECE_SHARE = 0.008  # Of the window
PROFILE_AREA_MM2 = 15000.0  # Skin and parts; the mean of London's profiles, scaled by their front views.

CLOSEUP_LONG_EDGE_MM = 80.0  # What a phone frames at its nearest focus.
CLOSEUP_COARSEST_MM_PER_PX = 0.1  # Fewer pixels than that needs are taken to be a crop.
MIN_CLOSEUP_SKIN = 0.15


@dataclass(frozen=True)
class Located:
    segmentation: Segmentation
    piece: Mask  # This face, with its parts, in the segmentation's pixels.
    mm_per_px: float  # From the mesh, or else assumed.
    mesh: Points | None = None  # In the photo's pixels.


def _whole_frame(photo: Photo) -> Window:
    width, height = photo.size
    return Window((width - 1) / 2, (height - 1) / 2, max(width, height))


def locate_closeup(photo: Photo) -> Located:
    seen = segment(photo, _whole_frame(photo))
    piece = seen.classes != OTHER
    if piece.mean() < MIN_CLOSEUP_SKIN * min(photo.size) / max(photo.size):
        raise PhotoError("no_skin", "no skin found: fill the frame with bare, evenly lit skin")
    return Located(seen, piece, min(CLOSEUP_LONG_EDGE_MM / max(photo.size), CLOSEUP_COARSEST_MM_PER_PX))


def locate_face(photo: Photo) -> Located:
    if located := _by_mesh(photo, frame_sweeps(photo.size)):
        return located
    located = _by_skin(photo)
    # Tiles are dear, and show nothing new of a face that fills much of the frame.
    if located is None or located.segmentation.window.side < TILES[0] * max(photo.size):
        located = _by_mesh(photo, tile_sweeps(photo.size)) or located
    if located is None:
        reason = "no face found: show the eyes, nose or mouth, or use --closeup for bare skin"
        raise PhotoError("no_face", reason)
    return located


def _by_mesh(photo: Photo, sweeps: Iterable[list[Window]]) -> Located | None:
    if (mesh := find_mesh(photo, sweeps)) is None:
        return None
    face = mesh.window
    x, y = transform(face.axes(), np.array([0, -HEAD_LIFT * face.side]))
    seen = segment(photo, replace(face.grown(HEAD_MARGIN), x=x, y=y))
    classes = seen.classes
    inner = transform(cv2.invertAffineTransform(seen.to_photo), mesh.points[:, :2]).astype(np.int32)
    under = cv2.fillConvexPoly(np.zeros(classes.shape, np.uint8), cv2.convexHull(inner), (1,)) > 0
    if (classes[under] == SKIN).mean() < MIN_SKIN_UNDER_MESH:
        return None
    _, pieces = cv2.connectedComponents((classes != OTHER).view(np.uint8))
    piece = np.isin(pieces, pieces[under]) & (pieces > 0)
    return Located(seen, piece, 1 / fit_mean_face(mesh.points).px_per_mm, mesh.points)


def _by_skin(photo: Photo) -> Located | None:
    """A first look finds where the face is, and a second, framed on it, must confirm it."""
    first = segment(photo, _whole_frame(photo))
    if not (pieces := _pieces(first)):
        return None
    faces = [piece for piece in pieces if _has_parts(first, piece)] or [max(pieces, key=np.count_nonzero)]
    left, top, width, height = cv2.boundingRect(_dominant(faces).view(np.uint8))
    x, y = transform(first.to_photo, np.array([left + (width - 1) / 2, top + (height - 1) / 2]))
    side = max(width, height) / len(first.odds) * first.window.side * (HEAD_MARGIN - 0.2)
    seen = segment(photo, Window(x, y, side))
    if not (faces := [piece for piece in _pieces(seen) if _has_parts(seen, piece)]):
        return None
    piece = _dominant(faces)
    return Located(seen, piece, math.sqrt(PROFILE_AREA_MM2 / piece.mean()) / side)


def _pieces(seen: Segmentation) -> list[Mask]:
    _, labels = cv2.connectedComponents((seen.classes != OTHER).view(np.uint8))
    shares = np.bincount(labels.ravel()) / labels.size
    return [labels == label for label in np.flatnonzero(shares >= MIN_PIECE_SHARE) if label]


def _has_parts(seen: Segmentation, piece: Mask) -> bool:
    sure = (seen.odds[piece] > SURE).mean(axis=0)
    return bool(sure[PARTS] >= MIN_PARTS_SHARE and sure[SKIN] >= 0.4)


def _dominant(faces: list[Mask]) -> Mask:
    return faces[dominant([math.sqrt(piece.sum()) for piece in faces])]
