"""The measures of texture, from each region's grey-level co-occurrence matrix."""

import numpy as np

from cutis.arrays import Array, Map
from cutis.face.regions import REGIONS
from cutis.face.view import SkinView
from cutis.measures.cells import Columns, SkinMap
from cutis.measures.colour import lighter_than_around
from cutis.measures.measure import Measure, ratio

LEVELS = 32
LEVEL_PERCENT = 1.0  # Of the lightness around: about one step of an 8-bit photo of dark skin.
SURROUND_MM = 2.0
NEIGHBOURS = ((0, 1), (1, 1), (1, 0), (1, -1))  # Rows and columns away


def grey_levels(view: SkinView, lightness: Map) -> Array:
    levels = lighter_than_around(view, lightness, SURROUND_MM) / LEVEL_PERCENT + LEVELS / 2
    return levels.clip(0, LEVELS - 1).astype(np.int16)


def texture_sums(skin: SkinMap) -> Columns:
    """The matrix is symmetric and pools four directions.

    Its entropy is the mean of -log2(probability) over all pairs of pixels, so it can be summed by cell.
    """
    view, labels, cells = skin.view, skin.labels, skin.cells
    levels = grey_levels(view, skin.lab[..., 0])
    padded = np.pad(np.where(view.skin, levels, -1), 1, constant_values=-1)
    height, width = levels.shape
    others = np.array([padded[1 + y :, 1 + x :][:height, :width][view.skin] for y, x in NEIGHBOURS])
    paired = others >= 0
    pairs = levels[view.skin] * LEVELS + others.clip(0)
    entries = labels[view.skin].astype(np.int32) * LEVELS**2 + pairs

    counts = np.bincount(entries[paired], minlength=len(REGIONS) * LEVELS**2).reshape(-1, LEVELS, LEVELS)
    counts = counts + counts.swapaxes(1, 2)
    glcm_entropy = np.log2(counts.sum(axis=(1, 2), keepdims=True).clip(1) / counts.clip(1))
    glcm_idm = 1 / (1 + np.subtract.outer(range(LEVELS), range(LEVELS)) ** 2)
    return {
        "pairs": cells.add_skin(paired.sum(axis=0)),
        "glcm_entropy": cells.add_skin((glcm_entropy.take(entries) * paired).sum(axis=0)),
        "glcm_idm": cells.add_skin((glcm_idm.take(pairs) * paired).sum(axis=0)),
    }


MEASURES = [
    Measure("texture_entropy", "Texture entropy", "bits",
            "Entropy of the grey-level co-occurrence matrix. A higher value means rougher skin.",
            "texture", ("texture", "scale"), ratio("glcm_entropy", "pairs"), "lower", sums=texture_sums),
    Measure("texture_idm", "Texture smoothness", "",
            "Inverse difference moment of the grey-level co-occurrence matrix, from 0 to 1. A higher value "
            "means smoother skin.",
            "texture", ("texture", "scale"), ratio("glcm_idm", "pairs"), "higher", sums=texture_sums),
]  # fmt: skip
