"""What acne has beyond other lesions: inflamed lesions and comedones, the load, and the grade."""

from bisect import bisect_left

import cv2
import numpy as np

from cutis.arrays import Array
from cutis.face.aligned import AlignedFace
from cutis.face.regions import CELL_MM, is_left
from cutis.face.view import SkinView
from cutis.measures.cells import Cells, Columns, SkinMap
from cutis.measures.measure import Measure, Sums, count, ratio

# Chosen on the tuning half of the clinic photos, for agreement with the dermatologists' grades.
INFLAMED_REDNESS = 0.07
HAYASHI_LIMITS = (5, 20, 50)  # The most inflamed lesions on half a face in grades 0, 1 and 2.
LEAST_SIDE_MM2 = 5500.0  # An uncovered half of a face shows 8,000 to 11,500.
# Of the skin's outline. The frame cuts up to 22% of a whole profile's, and over 30% of a single cheek's.
MOST_CUT_BY_FRAME = 0.25
FRAME_MARGIN_MM = 2.0


def acne_sums(view: SkinView, lesions: Array, redness: Array, area_mm2: Array, cells: Cells) -> Columns:
    x, y = lesions[:, :2].T
    inflamed, add = redness > INFLAMED_REDNESS, cells.adder(view, x, y)
    # Without landmarks, the photo is a profile or a part of a face, so all of it is one side.
    on_left = is_left(cells.keys_at(view, x, y)) & (view.landmarks is not None)
    return {
        "inflamed": add(inflamed),
        "inflamed_on_left": add(inflamed & on_left),
        "comedones": add(~inflamed),
        "acne_load_mm2": add(area_mm2 * redness.clip(0)),
    }


def shows_half_a_face(face: AlignedFace, skin: SkinMap) -> bool:
    """Whether most of one side is in view, as the grade needs."""
    if face.mesh is not None:
        # A cell counts for no more than its size on the mean face, so that a wrong scale cannot add skin.
        seen_mm2 = np.minimum(skin.area_sums["pixels"] * skin.view.mm_per_px**2, CELL_MM**2)
        return np.bincount(is_left(skin.cells.keys), seen_mm2).max() >= LEAST_SIDE_MM2
    outlines, _ = cv2.findContours(skin.view.skin.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    outline = skin.view.photo_points(np.concatenate(outlines)[:, 0])
    to_frame_mm = np.minimum(outline, np.subtract(face.photo.size, outline)).min(axis=1) * face.mm_per_px
    return (to_frame_mm < FRAME_MARGIN_MM).mean() <= MOST_CUT_BY_FRAME


def _grade(sums: Sums) -> int:
    worse_side = max(sums["inflamed_on_left"], sums["inflamed"] - sums["inflamed_on_left"])
    return bisect_left(HAYASHI_LIMITS, round(worse_side))


MEASURES = [
    Measure("inflamed_count", "Inflamed lesions", "",
            "Number of acne lesions that are clearly redder than the skin around them: papules, pustules and "
            "nodules.",
            "acne", ("acne",), count("inflamed"), "lower"),
    Measure("comedone_count", "Comedones", "",
            "Number of acne lesions that are not clearly red: open and closed comedones.",
            "acne", ("acne",), count("comedones"), "lower"),
    Measure("acne_load", "Acne load", "",
            "Severity of acne: the lesions' area, weighted by their excess redness, per area of skin. It is "
            "about 10 when typical papules cover 1% of the skin.",
            "acne", ("acne",), ratio("acne_load_mm2", "area_mm2", 10_000), "lower"),
    Measure("acne_grade", "Acne grade", "",
            "Hayashi's scale, by the inflamed lesions on the worse half of the face: 0 is none or mild (up "
            "to 5), 1 moderate (6 to 20), 2 severe (21 to 50), and 3 very severe.",
            "acne", ("acne",), _grade, "lower", regions=("face",)),
]  # fmt: skip
