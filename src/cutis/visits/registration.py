"""Finding where each piece of a later photo's skin lies in an earlier photo."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

import cv2
import numpy as np

from cutis.arrays import Array, Points
from cutis.errors import PhotoError
from cutis.face.aligned import MAP_MM
from cutis.face.picture import Picture
from cutis.face.shape import RIGID_ABOVE_MM, fit_mean_face
from cutis.face.surface import NOWHERE, face_coordinates, mesh_positions
from cutis.visits.blocks import BLOCK_PX, CHANCE_BLOCKS, Matches, match_blocks
from cutis.visits.identity import check_same_person
from cutis.visits.keypoints import guesses
from cutis.visits.pattern import UNWRAPPED_X_MM, UNWRAPPED_Y_MM, Pattern
from cutis.visits.search import searched_guesses
from cutis.visits.warp import Warp, best_affine

MOST_SCALE_RATIO = 8.0  # Between the two patterns' pixels
NEIGHBOURS_TRIED = 4
OVER_MESH_SHARE = 0.4  # The share of blocks that the pattern alone must confirm to overrule two meshes
# A mesh's scale is up to 9% out on half a face. Within this tolerance, it is not worth resampling.
SCALE_TOLERANCE = 0.005
LEAST_SCALE_POINTS, LEAST_SPREAD_MM = 15, 10.0
UPRIGHT_BIAS = 0.05  # In radians. With hardly any turn, heights are used, since a smile stretches widths.
UNMATCHED = (
    "its skin could not be found in the earlier photo: photograph the same patch of the same person, in "
    "focus, from about the same angle and distance, and not mirrored"
)


@dataclass(frozen=True)
class Registration:
    """How a later photo lies on an earlier one. `Registration(**json)` undoes `dataclasses.asdict`.

    Attributes:
        method: `mesh` by landmarks alone, `refined` by landmarks and then the skin's pattern, or `pattern`.
        scale: The factor that brings the later photo's millimetres to the earlier one's.
        pairs: x and y of matched points in the later photo, then in the earlier. They are in the maps'
            pixels for `pattern`, and otherwise in millimetres on the mean face.
        spacing: The usual gap between those points, in the later photo.
    """

    method: Literal["mesh", "refined", "pattern"]
    scale: float
    pairs: Sequence[Sequence[float]] = field(default=(), repr=False)
    spacing: float = BLOCK_PX * MAP_MM

    def warp(self) -> Warp:
        """From the later photo to the earlier, in the units of `pairs`."""
        pairs = np.reshape(self.pairs, (-1, 4))
        return Warp(pairs[:, :2], pairs[:, 2:], self.spacing, aligned=self.method != "pattern")


def register(later: Pattern, earlier: Pattern) -> Registration:
    """Raises PhotoError with the code `different_person` or `unmatched`."""
    if later.mesh is not None and earlier.mesh is not None:
        return _register_faces(later, earlier)
    return _from_guesses(later, earlier, _guesses(later, earlier))


def _guesses(later: Pattern, earlier: Pattern) -> Iterator[tuple[Points, Points]]:
    yield from guesses(later.keypoints, earlier.keypoints)
    if earlier.mesh is not None:
        yield from searched_guesses(later.picture, earlier.picture)
    elif later.mesh is not None:
        yield from ((here, there) for there, here in searched_guesses(earlier.picture, later.picture))


def register_series(patterns: Sequence[Pattern], anchor: int) -> list[Registration | PhotoError]:
    """Registers photos, given in order of time, to the one at `anchor`.

    Skin drifts, so a photo that does not match that one is chained through the nearest that did. Only photos
    between the two are used, and so a new visit changes no earlier result.
    """
    done: dict[int, Registration | PhotoError] = {anchor: _identity(patterns[anchor])}
    for run in (range(anchor + 1, len(patterns)), range(anchor - 1, -1, -1)):
        matched: list[tuple[Pattern, Registration]] = []
        for index in run:
            try:
                found = _register_through(patterns[index], patterns[anchor], matched[::-1][:NEIGHBOURS_TRIED])
                done[index] = found
                matched.append((patterns[index], found))
            except PhotoError as error:
                done[index] = error
    return [done[index] for index in range(len(patterns))]


def _register_through(
    later: Pattern, baseline: Pattern, neighbours: Sequence[tuple[Pattern, Registration]]
) -> Registration:
    try:
        return register(later, baseline)
    except PhotoError as error:
        if later.mesh is not None and baseline.mesh is not None:
            raise
        refusal = error
    for neighbour, onward in neighbours:
        with suppress(PhotoError):
            step = register(later, neighbour)
            here, between = _map_pairs(step, later, neighbour)
            there = _carried(between, onward, neighbour, baseline)
            if (known := there[:, 0] > NOWHERE).sum() >= CHANCE_BLOCKS:
                here, there = here[known], there[known]
                # Errors add up along a chain, so it is best used as a guess for the baseline itself.
                with suppress(PhotoError):
                    return _from_guesses(later, baseline, [(later.from_map(here), baseline.from_map(there))])
                return _by_pattern(here, there, step.spacing if step.method == "pattern" else BLOCK_PX)
    raise refusal


def _map_pairs(registration: Registration, later: Pattern, earlier: Pattern) -> tuple[Points, Points]:
    """The matched points on the two maps."""
    here, there = np.hsplit(np.reshape(registration.pairs, (-1, 4)), 2)
    if registration.method == "pattern":
        return here, there
    assert later.mesh is not None and earlier.mesh is not None
    here, there = mesh_positions(later.mesh, here), mesh_positions(earlier.mesh, there)
    seen = np.minimum(here, there)[:, 0] > NOWHERE
    return here[seen], there[seen]


def _carried(points: Points, registration: Registration, later: Pattern, earlier: Pattern) -> Points:
    """Points of the later map on the earlier one, or `NOWHERE` for those that were not matched."""
    if registration.method == "pattern":
        gaps = np.linalg.norm(points[:, None] - np.array(registration.pairs)[:, :2], axis=-1).min(axis=1)
        return np.where(gaps[:, None] <= registration.spacing, registration.warp()(points), NOWHERE)
    assert later.mesh is not None and earlier.mesh is not None
    size = later.levels.shape[1], later.levels.shape[0]
    x, y = np.rint(points).astype(int).clip(0, np.subtract(size, 1)).T
    return mesh_positions(earlier.mesh, registration.warp()(face_coordinates(later.mesh, size)[y, x]))


def _identity(pattern: Pattern) -> Registration:
    if pattern.mesh is not None:
        return Registration("mesh", 1.0)
    corners = np.array([[0.0, 0], [100, 0], [0, 100]])
    return _by_pattern(corners, corners, BLOCK_PX)


def _register_faces(later: Pattern, earlier: Pattern) -> Registration:
    assert later.mesh is not None and earlier.mesh is not None
    now, then = fit_mean_face(later.mesh), fit_mean_face(earlier.mesh)
    found = match_blocks(later.unwrapped(), earlier.unwrapped())
    if not found.proven:
        with suppress(PhotoError):  # A mesh can be far out on a part of a face.
            return _from_guesses(later, earlier, guesses(later.keypoints, earlier.keypoints), OVER_MESH_SHARE)
        check_same_person(later, earlier, found)
        return Registration("mesh", then.px_per_mm / now.px_per_mm)
    corner = (UNWRAPPED_X_MM[0], UNWRAPPED_Y_MM[0]) * 2
    pairs = np.hstack([found.fixed, found.moving]) * MAP_MM + corner
    refined = Registration("refined", then.px_per_mm / now.px_per_mm, _listed(pairs))
    rigid = replace(refined, pairs=_listed(pairs[pairs[:, 1] < RIGID_ABOVE_MM]))
    scale = _scale_along_axis(*_map_pairs(rigid, later, earlier), then.rotation @ now.rotation.T)
    is_out = scale is not None and abs(scale / refined.scale - 1) > SCALE_TOLERANCE
    return replace(refined, scale=scale) if scale and is_out else refined


def _scale_along_axis(here: Points, there: Points, rotation: Array) -> float | None:
    """The scale between two views of a head, or None if the points spread too little to tell.

    Lengths along the axis of its `rotation` are not foreshortened, whatever the skin's depth.
    """
    axis = np.array([-rotation[2, 1], rotation[2, 0], 0])
    axis[1] += math.copysign(UPRIGHT_BIAS, axis[1])
    axis /= np.linalg.norm(axis)
    if len(here) < LEAST_SCALE_POINTS or (spread := np.std(here @ axis[:2])) * MAP_MM < LEAST_SPREAD_MM:
        return None
    return float(np.std(there @ (rotation @ axis)[:2]) / spread)


def _from_guesses(
    later: Pattern, earlier: Pattern, groups: Iterable[tuple[Points, Points]], least_share: float = 0.0
) -> Registration:
    """Each group is some points of `later`, and where they may lie in `earlier`."""
    for here, there in groups:
        ratio = _scale(here, there)
        if not 1 / MOST_SCALE_RATIO < ratio < MOST_SCALE_RATIO:
            continue
        # Blocks are matched in the coarser picture, since only what it resolves is common to both.
        if ratio >= 1:
            found = _match(later.picture, earlier.picture, here, there, ratio)
            here, there = found.fixed, found.moving
        else:
            found = _match(earlier.picture, later.picture, there, here, 1 / ratio)
            here, there = found.moving, found.fixed
        if found.proven and len(found) >= least_share * found.tried:
            spacing = BLOCK_PX * max(1, 1 / ratio) * later.map_px_per_px
            return _by_pattern(later.to_map(here), earlier.to_map(there), spacing)
    raise PhotoError("unmatched", UNMATCHED)


def _match(coarse: Picture, fine: Picture, here: Points, there: Points, ratio: float) -> Matches:
    if (sigma_px := 0.45 * math.sqrt(ratio**2 - 1)) > 0.3:
        total, share = (
            cv2.GaussianBlur(each, (0, 0), sigma_px) for each in (fine.values, fine.skin.astype(np.float32))
        )
        fine = Picture(total / share.clip(1e-3), fine.skin)
    return match_blocks(coarse, fine, Warp(here, there, 4 * BLOCK_PX))


def _by_pattern(here: Points, there: Points, spacing: float) -> Registration:
    return Registration("pattern", _scale(here, there), _listed(np.hstack([here, there])), spacing)


def _scale(here: Points, there: Points) -> float:
    return math.sqrt(max(np.linalg.det(best_affine(here, there)[:, :2]), 0))


def _listed(pairs: Points) -> list[list[float]]:
    return pairs.round(2).tolist()
