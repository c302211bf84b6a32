"""The three routes to a photo's skin: by the mesh, by the skin mask alone, and as a close-up."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cutis.arrays import SQUARE, Array, Mask, Points
from cutis.errors import PhotoError
from cutis.face.collage import refuse_collage
from cutis.face.complexion import SWAPPED_ADVICE, TINTED_SKIN_HUES, is_grey, is_skin_colour, looks_swapped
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
from cutis.face.skin import COVER, OTHER, PARTS, SKIN, Segmentation, segment, segment_frame, segment_head
from cutis.face.window import Window, transform
from cutis.photo.colour import to_lab
from cutis.photo.photo import Photo

PIECE_MARGIN = 1.35  # The window's side over that of the box around a piece of skin
# True profiles read 58 to 65 degrees, with a scale that is 5 to 30% out; under 60, with a doubtful mesh.
MAX_YAW_FOR_SCALE = {False: 57.0, True: 60.0}
SURE_MESH_LOGIT = 10.0
MIN_FRAMED_FOR_SCALE = 0.5  # Of the mesh's points. With more the scale held within 4%; with fewer, 9%.
MIN_SKIN_UNDER_MESH = 0.15  # A beard with sunglasses leaves a third; a drawing or an animal leaves none.

# What tells a profile or a part of a face from a wall, an animal or a bare patch of skin: the network must be
# sure that it is skin, and that it lies on a face.
SURE = 0.85
MIN_SURE_SKIN = 0.45
MIN_ON_FACE_LOGIT = 1.5
FILLED_FRAME_SHARE, MIN_PARTS_SHARE = 0.6, 0.006
# The median distance of the skin's a* and b* from their middle. Faces have 2 to 4, with severe acne too.
MAX_COLOUR_SPREAD = 8.0
TURN_MARGIN = 0.01  # The network's confidence is mostly 0.02 to 0.04 higher on an upright face.
MIN_PIECE_SHARE = 0.008  # Of the window
BRIDGE_SHARE = 0.25  # Of the window's side: the widest covering that joins two pieces of one face
# Skin and parts. London's profiles then get the scale of their front views, to about 10%.
PROFILE_AREA_MM2 = 12500.0

CLOSEUP_LONG_EDGE_MM = 80.0  # What a phone frames at its nearest focus.
CLOSEUP_COARSEST_MM_PER_PX = 0.1  # Fewer pixels than that needs are taken to be a crop.
MIN_CLOSEUP_SKIN = 0.1
MIN_CLOSEUP_PX = 40  # 4 mm at the assumed scale
THINNEST_ASPECT = 50  # Leaves two rows of the network's output.
SAME_SKIN_DELTA_E = 8.0
EVEN_DELTA_E, MIN_EVEN_SHARE, SHADING_WEIGHT = 4.0, 0.7, 0.3
NO_SKIN = "no skin found: fill the frame with bare, evenly lit skin"
# A photo that is given as a close-up is measured as a face if this much of its mesh is in the frame, or,
# without a mesh, if no more than this much of the face's outline is the frame's edge.
WHOLE_FACE_MESH_SHARE = 0.75
WHOLE_FACE_CUT_SHARE = 0.1


@dataclass(frozen=True)
class Located:
    segmentation: Segmentation
    piece: Mask  # This face, with its parts, in the segmentation's pixels.
    mm_per_px: float
    scale_source: str = "assumed"
    mesh: Points | None = None  # In the photo's pixels.
    closeup: bool = False


def locate_closeup(photo: Photo) -> Located:
    """A patch of skin. A whole face is located as a face, because a close-up's scale would be far out."""
    short, long = sorted(photo.size)
    if short < (least := max(MIN_CLOSEUP_PX, long // THINNEST_ASPECT)):
        raise PhotoError("too_small", f"this close-up needs {least} pixels on its short side: crop it less")
    seen = segment_frame(photo)
    rgb = photo.sample(seen.to_photo, seen.framed.shape)
    lab = to_lab(rgb)
    # Regular pores look like the holes of a plaster. In an even frame, a real covering differs from the rest.
    even = cv2.blur(to_lab(cv2.morphologyEx(rgb, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))), (7, 7))
    # On a face, a darker area may be the neck. On a bare patch it is shading.
    is_patch = np.median(seen.on_face[seen.framed]) < 0
    differences = (even - np.median(even[seen.framed], axis=0)) * (SHADING_WEIGHT if is_patch else 1, 1, 1)
    usual = np.linalg.norm(differences, axis=-1) < EVEN_DELTA_E
    middle = np.median(rgb[seen.framed], axis=0)
    is_even = usual[seen.framed].mean() > MIN_EVEN_SHARE and is_skin_colour(middle) and not is_grey(middle)
    if is_even:
        seen = _as_skin(_as_skin(seen, COVER, usual), OTHER, usual)
    skin = seen.classes == SKIN
    has_skin = skin.mean() >= MIN_CLOSEUP_SKIN * seen.framed.mean()
    shows_face = has_skin and not is_even and seen.on_face[skin].mean() > 0
    if (shows_face or not has_skin) and (whole := _whole_face(photo)):
        return whole
    if not has_skin:
        raise PhotoError("no_skin", NO_SKIN)
    colour = np.median(rgb[skin], axis=0)
    if looks_swapped(colour):
        raise PhotoError("no_skin", f"no skin found; {SWAPPED_ADVICE}")
    # The network takes any plain surface for skin, but no light makes skin green or blue.
    if not (is_grey(colour) or is_skin_colour(colour, TINTED_SKIN_HUES)):
        raise PhotoError("no_skin", NO_SKIN)
    if not shows_face:  # The network takes some smooth skin for a neck. Where no face shows, any will do.
        seen = _as_skin(seen, OTHER, np.linalg.norm(lab - to_lab(colour), axis=-1) < SAME_SKIN_DELTA_E)
    piece = max(_pieces(seen), key=np.count_nonzero) if shows_face else seen.face
    return Located(seen, piece, min(CLOSEUP_LONG_EDGE_MM / long, CLOSEUP_COARSEST_MM_PER_PX), closeup=True)


def _as_skin(seen: Segmentation, kind: int, where: Mask) -> Segmentation:
    probabilities = seen.probabilities.copy()
    moved = probabilities[..., kind] * where
    probabilities[..., SKIN] += moved
    probabilities[..., kind] -= moved
    return replace(seen, probabilities=probabilities)


def _whole_face(photo: Photo) -> Located | None:
    try:
        face = locate_face(photo)
    except PhotoError as error:
        if error.code == "several_faces":
            raise
        return None
    if face.mesh is not None:
        return face if share_in_frame(face.mesh, photo.size) >= WHOLE_FACE_MESH_SHARE else None
    around = cv2.dilate(face.piece.view(np.uint8), SQUARE) > face.piece
    return face if (~face.segmentation.framed[around]).mean() <= WHOLE_FACE_CUT_SHARE else None


def locate_face(photo: Photo) -> Located:
    located = _by_mesh(photo, frame_sweeps(photo.size))
    refuse_collage(photo, has_mesh=located is not None)
    if located:
        return located
    located = _by_skin(photo)
    # Searching tiles is slow, and cannot help if the face already fills much of the frame.
    if located is None or located.segmentation.window.side < TILES[0] * max(photo.size):
        located = _by_mesh(photo, tile_sweeps(photo.size)) or located
    if located is None:
        reason = "no face found: show more of the face, or use --closeup for bare skin"
        raise PhotoError("no_face", reason)
    return located


def _by_mesh(photo: Photo, sweeps: Iterable[list[Window]]) -> Located | None:
    if (mesh := find_mesh(photo, sweeps)) is None:
        return None
    seen = segment_head(photo, mesh.window)
    under = seen.within(mesh.points)
    covered = under & (seen.classes == COVER)
    bare = seen.classes[under & ~covered] == SKIN
    if bare.sum() < MIN_SKIN_UNDER_MESH * max(bare.size, under.sum() / 3):
        return None
    _, pieces = cv2.connectedComponents(seen.face.view(np.uint8))
    piece = (np.isin(pieces, pieces[under]) & (pieces > 0)) | covered
    fit = fit_mean_face(mesh.points)
    if abs(fit.pose.yaw) > MAX_YAW_FOR_SCALE[mesh.logit >= SURE_MESH_LOGIT]:
        return Located(seen, piece, _profile_scale(seen, piece), mesh=mesh.points)
    source = "face" if share_in_frame(mesh.points, photo.size) >= MIN_FRAMED_FOR_SCALE else "assumed"
    return Located(seen, piece, 1 / fit.px_per_mm, source, mesh.points)


def _by_skin(photo: Photo) -> Located | None:
    """A first look finds where the face is, and a second, framed on it, must confirm it."""
    first = segment_frame(photo)
    if (piece := _face_piece(photo, first)) is None:
        return None
    seen = _upright(photo, _around(first, piece))
    if (confirmed := _face_piece(photo, seen)) is not None:
        return Located(seen, confirmed, _profile_scale(seen, confirmed))
    # When skin fills the photo, the second look adds only streaks. Lips or an eye then confirm the first.
    fills_frame = piece.sum() > FILLED_FRAME_SHARE * first.framed.sum()
    if fills_frame and (first.probabilities[piece, PARTS] > SURE).mean() >= MIN_PARTS_SHARE:
        return Located(first, piece, _profile_scale(first, piece))
    return None


def _upright(photo: Photo, window: Window) -> Segmentation:
    """Seen sideways, a profile's mask takes in the neck and the ear. No landmarks say which way is up."""

    def confidence(seen: Segmentation) -> float:
        probabilities = seen.probabilities[seen.face].max(axis=-1)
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


def _pieces(seen: Segmentation) -> list[Mask]:
    """The connected pieces of face. A bar or other covering that cuts a face in two joins its halves."""
    side = round(BRIDGE_SHARE * len(seen.face)) | 1
    between = cv2.morphologyEx(seen.face.view(np.uint8), cv2.MORPH_CLOSE, np.ones((side, side), np.uint8)) > 0
    count, labels = cv2.connectedComponents((seen.face | (between & (seen.classes == COVER))).view(np.uint8))
    return [labels == label for label in range(1, count)]


def _face_piece(photo: Photo, seen: Segmentation) -> Mask | None:
    colours = to_lab(photo.sample_fast(seen.to_photo, seen.framed.shape))[..., 1:]
    faces = [piece for piece in _pieces(seen) if _is_face(seen, piece, colours)]
    return faces[dominant([math.sqrt(piece.sum()) for piece in faces])] if faces else None


def _is_face(seen: Segmentation, piece: Mask, colours: Array) -> bool:
    """`colours` holds a* and b* for each pixel of `seen`."""
    sure = piece & (seen.probabilities[..., SKIN] > SURE)
    if piece.mean() < MIN_PIECE_SHARE or sure.sum() <= MIN_SURE_SKIN * (piece & seen.face).sum():
        return False
    spread = np.median(np.linalg.norm(colours[sure] - np.median(colours[sure], axis=0), axis=1))
    return bool(seen.on_face[sure].mean() >= MIN_ON_FACE_LOGIT and spread <= MAX_COLOUR_SPREAD)
