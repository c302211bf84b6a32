"""Gives a later photo the scale, cells and regions of its baseline."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from cutis.arrays import Array, Mask, marked
from cutis.face.aligned import AlignedFace
from cutis.face.surface import NOWHERE, mesh_positions
from cutis.visits.registration import Registration

HIDDEN_BEYOND_MM = 2.0  # The baseline shows other skin at that pixel, such as the nose before a cheek.
LEAST_DENSITY = 0.3  # Later pixels for each of the baseline's. With fewer, the skin is seen edge on.
UNSEEN_MM = 1500.0  # A place on no face, whose cells no baseline has.
GRID_MM = np.arange(-160.0, 161.0, 2.0)  # On the mean face, where a warp is evaluated


@dataclass(frozen=True, eq=False, kw_only=True)
class CarriedFace(AlignedFace):
    """A later photo's skin in its baseline's terms: equal keys in their tallies are the same skin."""

    places_mm: Array = field(repr=False)  # On the map: the place that the baseline gives to the same skin
    surface: Array | None = field(repr=False)  # Its `slope`
    baseline_has_regions: bool
    # On the map: x and y on the baseline's map, as float32 for `cv2.remap`. `NOWHERE` where that lacks it.
    positions: Array = field(repr=False)
    anchors: Array = field(repr=False)  # (n, 2) on the baseline's map: where the skin's pattern was matched

    @cached_property
    def face_mm(self) -> Array:
        return self.places_mm

    @cached_property
    def slope(self) -> Array | None:
        return self.surface

    @property
    def has_regions(self) -> bool:
        return self.baseline_has_regions


def carry(later: AlignedFace, baseline: AlignedFace, registration: Registration) -> CarriedFace:
    face = later.rescaled(later.mm_per_px * registration.scale)
    anchors = np.reshape(registration.pairs, (-1, 4))[:, 2:]
    if registration.method == "pattern":
        x, y = ((np.arange(length) + 0.5) / registration.scale - 0.5 for length in face.skin.shape[::-1])
        warp = registration.warp()
        positions, slope = warp.on_grid(x, y), baseline.slope
        seen = _within(positions, baseline)
        places = _sample(baseline.face_mm, positions)
        places[~seen] = UNSEEN_MM
        if slope is not None:  # Areas are on the baseline's surface, or as seen if it has none.
            slope = _sample(slope, positions) @ (warp.affine[:, :2] / registration.scale).astype(np.float32)
    else:
        assert baseline.mesh is not None
        places, slope, anchors = face.face_mm, face.slope, mesh_positions(baseline.mesh, anchors)
        if registration.pairs:
            shifts = registration.warp().on_grid(GRID_MM, GRID_MM) - np.dstack(np.meshgrid(GRID_MM, GRID_MM))
            places = places + _sample(shifts, (places - GRID_MM[0]) / (GRID_MM[1] - GRID_MM[0]))
        positions = mesh_positions(baseline.mesh, places)
        errors = _sample(baseline.face_mm, positions) - places
        seen = _within(positions, baseline) & (np.hypot(errors[..., 0], errors[..., 1]) < HIDDEN_BEYOND_MM)
    positions[~seen] = NOWHERE
    own: dict[str, Any] = {each.name: getattr(face, each.name) for each in fields(AlignedFace)}
    own["scale_source"] = baseline.scale_source
    carried = CarriedFace(
        **own,
        places_mm=places,
        surface=slope,
        baseline_has_regions=baseline.has_regions,
        positions=positions,
        anchors=anchors,
    )
    return carried.with_drawn(baseline.drawn)


def later_positions(face: CarriedFace, baseline: AlignedFace) -> Array:
    """The inverse of `face.positions`: for each pixel of the baseline's map, x and y on the later one."""
    height, width = baseline.skin.shape
    x, y = marked(face.positions[..., 0] > NOWHERE)
    target = face.positions[y, x]
    # Shifts are averaged, not places, so that a map that only shifts is inverted exactly.
    column, row = np.rint(target).astype(int).clip(0, (width - 1, height - 1)).T
    dx, dy, count = (
        cv2.GaussianBlur(
            np.bincount(row * width + column, each, height * width).reshape(height, width).astype(np.float32),
            (5, 5),
            1,
        )
        for each in (x - target[:, 0], y - target[:, 1], None)
    )
    seen, count = count > LEAST_DENSITY, count.clip(LEAST_DENSITY)
    columns, rows = np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)[:, None]
    return np.dstack([np.where(seen, each, NOWHERE) for each in (columns + dx / count, rows + dy / count)])


def shared_skin(face: CarriedFace, baseline: AlignedFace) -> Mask:
    """On the later map, the skin that both photos show."""
    theirs = cv2.remap(baseline.skin, face.positions, None, cv2.INTER_LINEAR)  # type: ignore[call-overload]
    return (face.skin > 0.5) & (theirs > 0.5)


def _within(positions: Array, face: AlignedFace) -> Mask:
    height, width = face.skin.shape
    return cv2.inRange(positions, (-0.5, -0.5), (width - 0.5, height - 0.5)) > 0  # type: ignore[call-overload]


def _sample(image: Array, positions: Array) -> Array:
    image, positions = (each.astype(np.float32, copy=False) for each in (image, positions))
    return cv2.remap(image, positions, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
