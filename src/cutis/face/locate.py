"""The three routes to a photo's skin: by the mesh, by the skin mask alone, and as a close-up."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cutis.arrays import Mask, Points
from cutis.errors import PhotoError
from cutis.face.detector import sight_faces
from cutis.face.search import (
    QUARTER_TURNS,
    TILES,
    dominant,
    find_mesh,
    frame_sweeps,
    share_in_frame,
    tile_sweeps,
)
from cutis.face.shape import fit_mean_face
from cutis.face.skin import OTHER, SKIN, Segmentation, segment
from cutis.face.window import Window, transform
from cutis.photo.colour import to_lab
from cutis.photo.photo import Photo

HEAD_MARGIN = 1.55  # The window's side over the mesh's: room for the hairline and the jaw.
HEAD_LIFT = 0.06
PIECE_MARGIN = 1.35  # The same, over the box around a piece of skin.
# True profiles read 58 to 65 degrees, with a scale that is 5 to 30% out; under 60, with a doubtful mesh.
MAX_YAW_FOR_SCALE = {False: 57.0, True: 60.0}
SURE_MESH_LOGIT = 10.0
MIN_FRAMED_FOR_SCALE = 0.5  # Of the mesh's points. With more the scale held within 4%; with fewer, 9%.
MIN_SKIN_UNDER_MESH = 0.15  # A beard with sunglasses leaves a third; a drawing or an animal leaves none.

# What tells a profile or a part of a face from a wall: skin that the network is sure of, with an eye,
# a brow or lips on it.
SURE = 0.85
MIN_SURE_SKIN = 0.45
MIN_PARTS_SHARE = 0.006
MIN_PROFILE_LOGIT = 1.0
TURN_MARGIN = 0.01  # The network's confidence is mostly 0.02 to 0.04 higher on an upright face.
MIN_PIECE_SHARE = 0.008  # Of the window
PROFILE_AREA_MM2 = (
    15000.0  # Skin and parts; London's profiles then get their front views' scale, to about 10%.
)

CLOSEUP_LONG_EDGE_MM = 80.0  # What a phone frames at its nearest focus.
CLOSEUP_COARSEST_MM_PER_PX = 0.1  # Fewer pixels than that needs are taken to be a crop.
MIN_CLOSEUP_SKIN = 0.1
MIN_CLOSEUP_PX = 40  # 4 mm at the assumed scale
STRIP_ASPECT = 4.0  # Beyond it, the network takes the streaks that fill its square for hair.
THINNEST_ASPECT = 50  # Leaves two rows of the network's output.
SAME_SKIN_DELTA_E = 8.0
GREENEST_SKIN, BLUEST_SKIN = -10.0, -20.0  # a* and b*


@dataclass(frozen=True)
class Located:
    segmentation: Segmentation
    piece: Mask  # This face, with its parts, in the segmentation's pixels.
    mm_per_px: float
    scale_source: str = "assumed"
    mesh: Points | None = None  # In the photo's pixels.


def _whole_frame(photo: Photo) -> Window:
    width, height = photo.size
    return Window((width - 1) / 2, (height - 1) / 2, max(width, height))


def locate_closeup(photo: Photo) -> Located:
    short, long = sorted(photo.size)
    if short < (least := max(MIN_CLOSEUP_PX, long // THINNEST_ASPECT)):
        raise PhotoError("too_small", f"this close-up needs {least} pixels on its short side: crop it less")
    seen = segment(photo, _whole_frame(photo), reflect=long > STRIP_ASPECT * short)
    no_skin = PhotoError("no_skin", "no skin found: fill the frame with bare, evenly lit skin")
    found = seen.classes == SKIN
    if found.mean() < MIN_CLOSEUP_SKIN * seen.framed.mean():
        raise no_skin
    lab = to_lab(photo.sample(seen.to_photo, found.shape))
    usual = np.median(lab[found], axis=0)
    # The network takes any plain surface for skin, but no light makes skin green or blue.
    if usual[1] < GREENEST_SKIN or usual[2] < BLUEST_SKIN:
        raise no_skin
    # It also takes some smooth skin for a neck, and in a close-up any skin will do.
    probabilities = seen.probabilities.copy()
    moved = probabilities[..., OTHER] * (np.linalg.norm(lab - usual, axis=-1) < SAME_SKIN_DELTA_E)
    probabilities[..., SKIN] += moved
    probabilities[..., OTHER] -= moved
    seen = replace(seen, probabilities=probabilities)
    return Located(seen, seen.classes != OTHER, min(CLOSEUP_LONG_EDGE_MM / long, CLOSEUP_COARSEST_MM_PER_PX))


def locate_face(photo: Photo) -> Located:
    if located := _by_mesh(photo, frame_sweeps(photo.size)):
        return located
    located = _by_skin(photo)
    # Searching tiles is slow, and cannot help if the face already fills much of the frame.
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
    fit = fit_mean_face(mesh.points)
    if abs(fit.pose.yaw) > MAX_YAW_FOR_SCALE[mesh.logit >= SURE_MESH_LOGIT]:
        return Located(seen, piece, _profile_scale(seen, piece), mesh=mesh.points)
    source = "face" if share_in_frame(mesh, photo.size) >= MIN_FRAMED_FOR_SCALE else "assumed"
    return Located(seen, piece, 1 / fit.px_per_mm, source, mesh.points)


def _by_skin(photo: Photo) -> Located | None:
    """A first look finds where the face is, and a second, framed on it, must confirm it."""
    first = segment(photo, _whole_frame(photo))
    if (piece := _face_piece(photo, first)) is None:
        return None
    seen = _upright(photo, _around(first, piece))
    if (piece := _face_piece(photo, seen)) is None:
        return None
    return Located(seen, piece, _profile_scale(seen, piece))


def _upright(photo: Photo, window: Window) -> Segmentation:
    """Seen sideways, a profile's mask takes in the neck and the ear. No landmarks say which way is up."""

    def confidence(seen: Segmentation) -> float:
        probabilities = seen.probabilities[seen.classes != OTHER].max(axis=-1)
        return (
            float(probabilities.mean()) + TURN_MARGIN * (seen.window.angle == 0)
            if probabilities.size
            else 0.0
        )

    return max((segment(photo, window.turned(angle)) for angle in QUARTER_TURNS), key=confidence)


def _profile_scale(seen: Segmentation, piece: Mask) -> float:
    return math.sqrt(PROFILE_AREA_MM2 / piece.mean()) / seen.window.side


def _around(seen: Segmentation, piece: Mask) -> Window:
    left, top, width, height = cv2.boundingRect(piece.view(np.uint8))
    x, y = transform(seen.to_photo, np.array([left + (width - 1) / 2, top + (height - 1) / 2]))
    return Window(x, y, max(width, height) / len(piece) * seen.window.side * PIECE_MARGIN)


def _face_piece(photo: Photo, seen: Segmentation) -> Mask | None:
    _, labels = cv2.connectedComponents((seen.classes != OTHER).view(np.uint8))
    shares = np.bincount(labels.ravel()) / labels.size
    pieces = (labels == label for label in np.flatnonzero(shares >= MIN_PIECE_SHARE) if label)
    faces = [piece for piece in pieces if _is_face(photo, seen, piece)]
    return faces[dominant([math.sqrt(piece.sum()) for piece in faces])] if faces else None


def _is_face(photo: Photo, seen: Segmentation, piece: Mask) -> bool:
    _, skin, parts = seen.probabilities[piece].T
    if (skin > SURE).mean() < MIN_SURE_SKIN:
        return False
    if parts.max() > SURE and (parts > 0.5).mean() >= MIN_PARTS_SHARE:
        return True
    # Shut eyes and pale lips hardly show in profile, but the face detector still knows one.
    window = _around(seen, piece)
    sightings = (each for angle in QUARTER_TURNS for each in sight_faces(photo, window.turned(angle)))
    return any(each.logit >= MIN_PROFILE_LOGIT and window.grown(0.6).holds(each.window) for each in sightings)
