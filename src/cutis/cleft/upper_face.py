"""The brows, eyes and nose, which a lip's repair hardly changes, to check that two photos are of one face."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from cutis.arrays import Map, Points
from cutis.cleft.frame import Placement
from cutis.face.likeness import likeness, unwrap_features
from cutis.face.window import transform
from cutis.features.encoding import BLACK
from cutis.photo.photo import Photo

CENTRE_MM, WINDOWS, PIXELS = np.array([0.0, -45.0]), 2.0, 300  # About 0.5 mm a pixel
# One London adult's photos are far more alike (docs/validation/cleft.md). The margin is for other days and
# cameras, of which no test photos are public.
LEAST_LIKENESS = 0.55


@dataclass(frozen=True, eq=False)
class UpperFace:
    logs: Map = field(repr=False)  # Of the green channel
    mesh: Points = field(repr=False)  # In its pixels

    def resembles(self, other: "UpperFace") -> bool:
        return likeness(*(unwrap_features(each.logs, each.mesh) for each in (self, other))) >= LEAST_LIKENESS


def cut_upper_face(photo: Photo, placement: Placement) -> UpperFace | None:
    """None for a crop."""
    if placement.mesh is None:
        return None
    x, y = placement.to_photo(CENTRE_MM)
    window = replace(placement.window.grown(WINDOWS), x=x, y=y)
    to_photo, mesh = window.to_photo(PIXELS), placement.mesh
    points = transform(cv2.invertAffineTransform(to_photo), mesh[:, :2])
    green = photo.sample(to_photo, (PIXELS, PIXELS))[..., 1].clip(0)
    return UpperFace(
        np.log(green + np.float32(BLACK)), np.column_stack([points, mesh[:, 2] * PIXELS / window.side])
    )
