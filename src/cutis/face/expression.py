"""The expression, which is recorded because it deepens lines."""

import math
from dataclasses import dataclass

import numpy as np

from cutis.arrays import Points
from cutis.face import anatomy
from cutis.face.shape import fit_mean_face, mean_face

# A smile moves the mouth's corners outwards and up. London's broader smiles move them about this far.
FULL_SMILE_MM = 12.0
SMILING = 0.3  # Above 95% of London's neutral faces, and below 75% of its smiles.
OPEN_MOUTH_MM = 6.0


@dataclass(frozen=True)
class Expression:
    name: str  # "neutral", "smiling" or "mouth_open"
    smile: float  # 0 to 1
    mouth_open_mm: float
    eyes_open_mm: float
    brow_height_mm: float  # Above the inner corners of the eyes


def read_expression(mesh: Points) -> Expression:
    fit = fit_mean_face(mesh)
    points = (mesh - fit.origin) @ fit.rotation / fit.px_per_mm
    right, left = (points - mean_face())[list(anatomy.MOUTH_CORNERS)]
    lift = (points - mean_face())[list(anatomy.INNER_LIPS), 1].mean() - (left[1] + right[1]) / 2
    smile = float(np.clip(((left[0] - right[0]) / 2 + lift) / FULL_SMILE_MM, 0, 1))
    mouth = math.dist(*points[list(anatomy.INNER_LIPS)])

    def height(pairs: tuple[tuple[int, int], ...]) -> float:
        return float(np.mean([points[lower, 1] - points[upper, 1] for upper, lower in pairs]))

    name = "smiling" if smile >= SMILING else "mouth_open" if mouth >= OPEN_MOUTH_MM else "neutral"
    return Expression(name, smile, mouth, max(height(anatomy.EYELIDS), 0), height(anatomy.BROW_TO_EYE_CORNER))
