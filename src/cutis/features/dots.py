"""From a score map to a mask of small dots, such as pores."""

from cutis.arrays import Map, Mask
from cutis.features.components import find_components
from cutis.features.detection import Detection

PORE_AREA_MM2 = (0.02, 2.0)  # Openings from 0.16 to 1.6 mm across.


def find_pores(score: Map, skin: Mask, mm_per_px: float, threshold: float) -> Detection:
    score = score * skin
    pores = find_components(score > threshold)
    area_mm2 = pores.pixels * mm_per_px**2
    return Detection(score, pores.draw((area_mm2 >= PORE_AREA_MM2[0]) & (area_mm2 <= PORE_AREA_MM2[1])))
