"""Finds the one face to measure, at any size and any way up."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from cutis.arrays import Points
from cutis.errors import PhotoError
from cutis.face import anatomy
from cutis.face.detector import sight_faces
from cutis.face.landmarks import Mesh, read_mesh, settle_mesh, steady_mesh
from cutis.face.shape import fit_mean_face
from cutis.face.skin import COVER, PARTS, segment_head
from cutis.face.window import Window
from cutis.photo.photo import Photo
from cutis.threads import start, thread_map

QUARTER_TURNS = (0.0, math.pi / 2, -math.pi / 2, math.pi)
# Windows, in longer edges of the photo. The first leaves room around a tight crop, and the last finds
# a face of a twentieth of the frame.
WHOLE_FRAME = (1.7, 1.0)
TILES = (0.45, 0.2)
MIN_TILE_PX = 96
SMALLEST_IN_WINDOW = 0.2  # The detector is sure of faces that fill this much of its window.
DOMINANCE = 1.5  # A face dominates when it is this many times as wide as the next.

# See `Candidate.trust`. Upright faces score 15 to 45; the same faces read upside down, under 10.
SURE_TRUST = 15.0
MIN_TRUST = 10.0
# The mesh of a profile is a guess, and the mirror's guess lies 4 to 15 mm from it.
MAX_DISAGREEMENT_MM = 4.5
RIVAL_LOGIT = 1.8
# A face behind a mask scores only 3 to 20, and as much when it is read upside down. Up to this score, the
# skin network is therefore asked whether the mesh's eyes lie on real eyes or on a covering.
MAX_TRUST_TO_CHECK = 20.0
COVER_TRUST = 12.0


@dataclass(frozen=True)
class Candidate:
    mesh: Mesh
    logit: float  # The detector's, on a second look that the mesh has levelled and centred.
    disagreement_mm: float  # Between the mesh and that of the mirror image.
    cover_evidence: int = 0  # See `_cover_evidence`.

    @property
    def trust(self) -> float:
        return self.mesh.logit + 6 * self.logit - 3 * self.disagreement_mm + COVER_TRUST * self.cover_evidence

    @property
    def measurable(self) -> bool:
        return self.trust >= MIN_TRUST and self.disagreement_mm <= MAX_DISAGREEMENT_MM


def find_mesh(photo: Photo, sweeps: Iterable[list[Window]] | None = None) -> Mesh | None:
    """The mesh of the face that dominates the photo, or None if no face has one that can be trusted.

    `sweeps` are the sets of windows to try in turn: by default, the whole frame and then tiles.
    """
    found: list[Candidate] = []
    for windows in sweeps or chain(frame_sweeps(photo.size), tile_sweeps(photo.size)):
        found += _candidates(photo, windows, found)
        if any(each.measurable and each.trust >= SURE_TRUST for each in found):
            break
    if (best := _most_trusted(found)) is None:
        return None
    found += _candidates(photo, _rival_windows(photo.size, best.mesh.window), found)
    faces = _distinct_faces(found, best)
    chosen = faces[dominant([_width_in_frame(each.mesh, photo.size) for each in faces])]
    return steady_mesh(photo, chosen.mesh) if chosen.measurable else None


def count_faces(photo: Photo) -> int:
    """How many faces the photo shows, down to about a tenth of its longer edge.

    `find_mesh` looks only for those that could be rivals, since looking further takes time.
    """
    for angle, whole in zip(QUARTER_TURNS, frame_sweeps(photo.size), strict=True):
        found = _candidates(photo, [*whole, *_tiles(photo.size, TILES[0], angle)], [])
        if best := _most_trusted(found):
            return len(_distinct_faces(found, best))
    return 0


def _most_trusted(found: Iterable[Candidate]) -> Candidate | None:
    return max((each for each in found if each.measurable), key=lambda each: each.trust, default=None)


def _distinct_faces(found: Iterable[Candidate], best: Candidate) -> list[Candidate]:
    faces: list[Candidate] = []
    for each in sorted(found, key=lambda each: (not each.measurable, -each.trust)):
        upright = math.cos(each.mesh.window.angle - best.mesh.window.angle) > 0.5
        is_face = each.measurable or (upright and each.logit >= RIVAL_LOGIT)
        if is_face and not any(_same_face(each.mesh.window, other.mesh.window) for other in faces):
            faces.append(each)
    return faces


def dominant(widths: Sequence[float]) -> int:
    """The index of the face that is clearly the widest."""
    rivals = sum(width * DOMINANCE > max(widths) for width in widths)
    if rivals > 1:
        raise PhotoError("several_faces", f"{rivals} faces of a similar size: crop the photo to one of them")
    return int(np.argmax(widths))


def _same_face(one: Window, other: Window) -> bool:
    return one.holds(other) or other.holds(one)


def share_in_frame(points: Points, size: tuple[int, int]) -> float:
    return float(((points[:, :2] >= 0) & (points[:, :2] < size)).all(axis=1).mean())


def _width_in_frame(mesh: Mesh, size: tuple[int, int]) -> float:
    return mesh.window.side * math.sqrt(share_in_frame(mesh.points, size))


def _tiles(size: tuple[int, int], share: float, angle: float) -> list[Window]:
    side = share * max(size)
    if side < MIN_TILE_PX:
        return []
    # Neighbours overlap by half, so any face too small for the next larger tile lies whole in one.
    x, y = (np.linspace(0, edge, max(math.ceil(2 * edge / side), 2) + 1)[1:-1] for edge in size)
    return [Window(at_x, at_y, side, angle) for at_y in y for at_x in x]


def frame_sweeps(size: tuple[int, int]) -> Iterator[list[Window]]:
    for angle in QUARTER_TURNS:
        yield [Window(size[0] / 2, size[1] / 2, share * max(size), angle) for share in WHOLE_FRAME]


def tile_sweeps(size: tuple[int, int]) -> Iterator[list[Window]]:
    for share in TILES:
        for angle in QUARTER_TURNS:
            yield _tiles(size, share, angle)


def _rival_windows(size: tuple[int, int], face: Window) -> Iterator[Window]:
    """Tiles fine enough to show any face that `face` would not dominate."""
    angle = round(face.angle / (math.pi / 2)) * math.pi / 2
    for searched, share in zip((WHOLE_FRAME[-1], *TILES), TILES, strict=False):
        if searched * max(size) * SMALLEST_IN_WINDOW > face.side / DOMINANCE:
            yield from _tiles(size, share, angle)


def _candidates(photo: Photo, windows: Iterable[Window], known: Sequence[Candidate]) -> list[Candidate]:
    sightings = chain.from_iterable(thread_map(partial(sight_faces, photo), windows))
    tried = [each.mesh.window for each in known if each.measurable]
    found = []
    for sighting in sorted(sightings, key=lambda each: -each.logit):
        window = sighting.window
        if not any(other.holds(window) and math.cos(other.angle - window.angle) > 0.8 for other in tried):
            tried.append(window)
            if candidate := _confirm(photo, window):
                found.append(candidate)
    return found


def _confirm(photo: Photo, sighted: Window) -> Candidate | None:
    mesh = settle_mesh(photo, sighted)
    window = mesh.window
    if mesh.logit < 0:
        return None
    in_mirror = start(partial(read_mesh, photo, replace(window, flipped=True)))
    again = [each.logit for each in sight_faces(photo, window.grown(2)) if window.holds(each.window)]
    if not again:
        return None
    gaps = np.linalg.norm((in_mirror().points - mesh.points)[:, :2], axis=1)
    found = Candidate(mesh, again[0], float(gaps.mean()) / fit_mean_face(mesh.points).px_per_mm)
    in_doubt = MIN_TRUST - COVER_TRUST <= found.trust < MAX_TRUST_TO_CHECK
    if in_doubt and found.disagreement_mm <= MAX_DISAGREEMENT_MM:
        return replace(found, cover_evidence=_cover_evidence(photo, mesh))
    return found


def _cover_evidence(photo: Photo, mesh: Mesh) -> int:
    """1 if a covering over the mouth explains a doubtful mesh whose eyes are real. -1 if the mesh's eyes and
    forehead all lie on a covering, as when a masked face is read upside down. Otherwise 0."""
    seen = segment_head(photo, mesh.window)

    def share(kind: int, landmarks: list[int]) -> float:
        classes = seen.classes[seen.within(mesh.points[landmarks])]
        return float((classes == kind).mean()) if classes.size else 0.0

    if share(COVER, [*chain(*anatomy.EYES, *anatomy.BROWS), anatomy.OUTLINE[0]]) > 0.6:
        return -1
    return int(share(COVER, anatomy.LIPS) > 0.5 and all(share(PARTS, eye) > 0.3 for eye in anatomy.EYES))
