"""The wrinkle measure behind the youthfulness index: lines on the skin that a smile leaves still.

A smile folds the eyelids, the crow's feet and the sides of the mouth, which hold most of a young face's
lines. Elsewhere many young faces have none that pass the threshold, so faint ones must count in part.
"""

import numpy as np

from cutis.arrays import Array, Map, marked
from cutis.face.regions import cell_centres_mm
from cutis.face.view import SkinView
from cutis.measures.cells import Cells
from cutis.measures.tally import Columns

# In mean-face millimetres: from and to, out from the midline, then down from the pupils.
STILL_BOXES = (
    ((0, 56), (-56, -20)),  # The forehead. Higher up, fine hair passes for lines.
    ((0, 12), (-24, 8)),  # Between the brows, and the bridge of the nose
    ((20, 60), (24, 32)),  # The cheekbones
    ((32, 60), (32, 44)),
    ((0, 32), (88, 112)),  # The chin
)
RESTING_GRAIN_MM = 0.6  # Finer dips are mostly glints and JPEG, and read higher on dark skin.
MOVING_WEIGHT = 1e-6  # Above zero, so that a region with no still skin has its plain mean.


def stillness(keys: Array) -> Array:
    x, y = cell_centres_mm(keys)
    inside = [
        (left < abs(x)) & (abs(x) < right) & (top < y) & (y < bottom)
        for (left, right), (top, bottom) in STILL_BOXES
    ]
    return np.where(np.any(inside, axis=0), 1, MOVING_WEIGHT).astype(np.float32)


def resting_sums(view: SkinView, evidence: Map, cells: Cells) -> Columns:
    """`evidence` is the detector's score times the depth. Without landmarks, all skin counts as still.

    Cells are averaged by their square roots, so that a stray hair or a rim of glasses cannot swamp the rest.
    """
    x, y = marked(view.skin)
    weights = 1 if view.landmarks is None else stillness(cells.keys)
    add = cells.adder(view, x, y)
    pixels, lines = add(None), add(evidence[y, x]).clip(0)
    return {"still_line_roots": weights * np.sqrt(lines * pixels), "still_pixels": weights * pixels}
