"""The skin to measure in a photo: where it is, its scale, and its place on the face."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from cutis.arrays import Affine, Array, Map, Points
from cutis.errors import PhotoError
from cutis.face import anatomy
from cutis.face.regions import cell_keys, region_labels
from cutis.face.search import find_mesh
from cutis.face.shape import fit_mean_face, mirror_order
from cutis.face.skin import parts_mask
from cutis.face.surface import face_coordinates
from cutis.face.view import SkinView
from cutis.face.window import Window, compose, transform
from cutis.photo.photo import Photo

MAP_MM = 0.5  # The scale of the skin mask and the regions.


@dataclass(frozen=True, eq=False)
class Subject:
    photo: Photo
    mm_per_px: float
    scale_source: str  # "given", "face" or "assumed"
    to_photo: Affine  # From the map, which is upright and never mirrored, to the photo.
    skin: Map  # On the map; skin is above one half.
    mesh: Points | None  # (468, 3) in the map's pixels.

    @property
    def scale_known(self) -> bool:
        return self.scale_source != "assumed"

    @property
    def landmarks(self) -> Points | None:
        """(468, 2) in the photo's pixels."""
        return None if self.mesh is None else transform(self.to_photo, self.mesh[:, :2])

    def view(self, mm_per_px: float) -> SkinView:
        step = mm_per_px / MAP_MM
        size = (round(self.skin.shape[1] / step), round(self.skin.shape[0] / step))
        to_map = _scaling(step)
        to_photo = compose(self.to_photo, to_map)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        skin = cv2.warpAffine(self.skin, to_map, size, flags=flags, borderMode=cv2.BORDER_REPLICATE) > 0.5
        landmarks = None if self.mesh is None else transform(_scaling(1 / step), self.mesh[:, :2])
        return SkinView(
            self.photo.sample(to_photo, size), skin, mm_per_px, self.mm_per_px, to_photo, landmarks
        )

    def regions(self, view: SkinView) -> Array:
        """Each of the view's pixels as an index into `REGIONS`, skin or not."""
        return cv2.resize(self._labels, view.size, interpolation=cv2.INTER_NEAREST_EXACT)

    @cached_property
    def keys(self) -> Array:
        """On the map, the cell that each pixel is tallied in."""
        return cell_keys(self._face_mm, self._labels)

    @cached_property
    def _face_mm(self) -> Array:
        height, width = self.skin.shape
        if self.mesh is None:
            return (
                np.dstack(np.meshgrid(np.arange(width) - width / 2, np.arange(height) - height / 2)) * MAP_MM
            )
        return face_coordinates(self.mesh, (width, height))

    @cached_property
    def _labels(self) -> Array:
        return np.zeros(self.skin.shape, np.uint8) if self.mesh is None else region_labels(self._face_mm)


def _scaling(step: float) -> Affine:
    """From pixels `step` times as wide to pixels of 1, keeping the image's corner."""
    return np.array([[step, 0, (step - 1) / 2], [0, step, (step - 1) / 2]])


def find_subject(
    photo: Photo, *, closeup: bool = False, mm_per_px: float | None = None, mirrored: bool = False
) -> Subject:
    if closeup:
        scale = mm_per_px or min(80 / max(photo.size), 0.1)
        step = MAP_MM / scale
        skin = np.ones((int(photo.size[1] / step), int(photo.size[0] / step)), np.float32)
        return Subject(photo, scale, "given" if mm_per_px else "assumed", _scaling(step), skin, None)
    mesh = find_mesh(photo)
    if mesh is None:
        raise PhotoError("no_face", "no face found")
    scale = mm_per_px or 1 / fit_mean_face(mesh.points).px_per_mm
    window = replace(mesh.window.grown(1.1), flipped=mirrored)
    pixels = round(window.side * scale / MAP_MM)
    to_photo = replace(window, side=pixels * MAP_MM / scale).to_photo(pixels)
    points = mesh.points[mirror_order()] if mirrored else mesh.points
    points = np.column_stack(
        [transform(cv2.invertAffineTransform(to_photo), points[:, :2]), points[:, 2] * scale / MAP_MM]
    )
    skin = np.zeros((pixels, pixels), np.float32)
    cv2.fillConvexPoly(skin, cv2.convexHull(points[:, :2].astype(np.int32)), (1,))
    a = anatomy
    skin *= 1 - cv2.dilate(
        parts_mask(
            points,
            (pixels, pixels),
            [a.LEFT_EYE, a.RIGHT_EYE, a.LIPS, a.LEFT_BROW, a.RIGHT_BROW, a.LEFT_NOSTRIL, a.RIGHT_NOSTRIL],
        ),
        np.ones((7, 7)),
    )
    return Subject(photo, scale, "given" if mm_per_px else "face", to_photo, skin, points)
