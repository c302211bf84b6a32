"""The summed contrast of marks: the quantity that fading changes, measured on a photo's pixels."""

import numpy as np

from cutis.arrays import Array, Rgb
from cutis.features.components import find_components
from cutis.features.encoding import skin_mean
from cutis.features.kinds import Feature
from cutis.measures.lesions import LESION_SURROUND_MM
from cutis.photo.colour import to_lab
from cutis.simulation.marks import GRID_MM, Marks, distance_mm

GAP_MM = 1.0  # Between a mask and the skin that it is compared with.


def contrast_left(marks: Marks, feature: Feature, rgb: Rgb) -> float:
    """The share of the marks' contrast that `rgb` still shows. It is the marks' view of an edited photo.

    A mark's contrast is its CIELAB difference from the skin around it, summed over its original mask. Only
    the part in the direction of the original difference counts, so noise does not set a floor, and a mark
    that was turned into a pale patch counts below zero. What is never edited does not count.
    """
    mask = marks.masks[feature]
    around = marks.view.skin & (distance_mm(mask) > GAP_MM)
    piece = find_components(mask).label

    def summed(image: Rgb) -> Array:
        difference = to_lab(image[mask]) - to_lab(
            skin_mean(image, around, LESION_SURROUND_MM / GRID_MM)[mask]
        )
        return np.column_stack(
            [np.bincount(piece, channel * marks.editable[feature][mask] ** 2) for channel in difference.T]
        )

    before, after = summed(marks.view.rgb), summed(rgb)
    size = np.linalg.norm(before, axis=1) + 1e-9
    return float(((after * before).sum(axis=1) / size).sum() / size.sum())
