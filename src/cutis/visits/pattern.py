"""The skin's own pattern of pores, freckles and lines: all that is needed to register a photo.

It identifies the person, so it belongs only in memory and in a study's cache.
"""

import io
import math
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from cutis.arrays import Array, Map, Points
from cutis.face.aligned import MAP_MM, AlignedFace
from cutis.face.likeness import unwrap_features
from cutis.face.picture import Picture
from cutis.face.surface import mesh_positions
from cutis.features.encoding import BLACK
from cutis.formats import check_version
from cutis.visits.keypoints import Keypoints, find_keypoints

FORMAT = 1
# Without landmarks the scale is a guess, so the skin is sampled to a number of pixels instead. With three
# times as many, a smaller share of the blocks matched on real series, above all in soft photos.
SKIN_PIXELS = 65_000
# A whole face is unwrapped onto this box of the mean face, at the scale of the map.
UNWRAPPED_X_MM, UNWRAPPED_Y_MM = (np.arange(*ends, MAP_MM) + MAP_MM / 2 for ends in ((-72, 72), (-78, 114)))


@dataclass(frozen=True, eq=False)
class Pattern:
    levels: Array = field(repr=False)  # The skin's log green in steps from 1 to 255, and 0 off the skin
    level_step: float
    map_px_per_px: float
    mm_per_px: float  # The photo's own
    mesh: Points | None = field(repr=False)  # In the map's pixels, which are then also those of `levels`
    features: Map | None = field(
        repr=False
    )  # With a mesh: log green around the eyes, unwrapped; NaN if unseen
    stored_keypoints: Keypoints | None = field(default=None, repr=False)

    @property
    def picture(self) -> Picture:
        return Picture(self.levels * np.float32(self.level_step), self.levels > 0)

    @cached_property
    def keypoints(self) -> Keypoints:
        """A whole face needs them only when it meets a photo that has no landmarks."""
        return self.stored_keypoints or find_keypoints(self.picture)

    def unwrapped(self) -> Picture:
        """A whole face as it would lie on the mean face."""
        assert self.mesh is not None
        face_mm = np.dstack(np.meshgrid(UNWRAPPED_X_MM, UNWRAPPED_Y_MM)).astype(np.float32)
        return self.picture.remapped(mesh_positions(self.mesh, face_mm))

    def to_map(self, points: Points) -> Points:
        return (points + 0.5) * self.map_px_per_px - 0.5

    def from_map(self, points: Points) -> Points:
        return (points + 0.5) / self.map_px_per_px - 0.5

    def to_bytes(self) -> bytes:
        arrays = {"scales": np.array([self.level_step, self.map_px_per_px, self.mm_per_px])}
        if self.mesh is None:
            arrays |= {"places": self.keypoints.places, "descriptors": self.keypoints.descriptors}
        elif self.features is not None:
            arrays |= {"mesh": self.mesh, "features": self.features}
        buffer = io.BytesIO()
        png = cv2.imencode(".png", self.levels)[1]
        np.savez(buffer, allow_pickle=False, format=FORMAT, png=png, **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Pattern":
        with np.load(io.BytesIO(content), allow_pickle=False) as stored:
            check_version(int(stored["format"]), FORMAT, "the stored pattern of a photo")
            levels = np.asarray(cv2.imdecode(stored["png"], cv2.IMREAD_GRAYSCALE))
            level_step, map_px_per_px, mm_per_px = stored["scales"].tolist()
            keypoints = Keypoints(stored["places"], stored["descriptors"]) if "places" in stored else None
            return cls(
                levels,
                level_step,
                map_px_per_px,
                mm_per_px,
                stored.get("mesh"),
                stored.get("features"),
                keypoints,
            )


def skin_pattern(face: AlignedFace) -> Pattern:
    step_mm = MAP_MM
    if face.mesh is None:
        step_mm = max(MAP_MM * math.sqrt(np.count_nonzero(face.skin > 0.5) / SKIN_PIXELS), face.mm_per_px)
    view = face.view(step_mm)
    logs = np.log(view.rgb[..., 1] + np.float32(BLACK))
    darkest, lightest, _, _ = cv2.minMaxLoc(logs, view.skin.view(np.uint8))
    level_step = max(lightest - darkest, 0.01) / 254
    levels = (((logs - darkest) / level_step + 1.5).clip(1, 255) * view.skin).astype(np.uint8)
    features = None if face.mesh is None else unwrap_features(logs, face.mesh)
    return Pattern(levels, level_step, step_mm / MAP_MM, view.photo_mm_per_px, face.mesh, features)
