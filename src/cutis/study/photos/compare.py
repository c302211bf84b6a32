"""Like with like: a photo and its baseline, measured on the skin that they share and at one scale."""

from dataclasses import dataclass

import numpy as np

from cutis.face.regions import REGIONS, is_left
from cutis.measures.catalogue import find_measure
from cutis.measures.measure import Measure
from cutis.measures.tally import Tally, summarise
from cutis.study.photos.record import Record
from cutis.youthfulness.index import INDEX

LEAST_SHARED = 0.5  # of the baseline's skin, for a photo and for each region
# A cell that shows this much more or less than at baseline is partly hidden, or turned away.
CELL_AREA_RATIO = 1.5
AXIAL_DEGREES = ("pore_orientation",)  # 179 degrees lies next to 1


@dataclass(frozen=True)
class Comparison:
    shared: float  # of the baseline's skin
    scale: float  # what the photo's own millimetres were multiplied by
    # By region and measure: the value, and how the baseline's value moves when it is kept to the same skin.
    values: dict[tuple[str, str], tuple[float, float]]
    thin_regions: list[str]


def side_regions(side: str) -> dict[str, str]:
    """The regions of one side, with the name that both sides know them by. Central ones are halved."""
    if not side:
        return {region: region for region in REGIONS}
    other = "right_" if side == "left" else "left_"
    return {region: region.removeprefix(f"{side}_") for region in REGIONS if not region.startswith(other)}


class Anchor:
    """The baseline photo that a subject's side is measured against."""

    def __init__(self, record: Record, side: str) -> None:
        self.record, self.side = record, side
        self._tally = _side_tally(record, side, 1.0)
        self._whole = summarise(self._tally, _measures(record))

    @property
    def worth(self) -> tuple[int, float]:
        """Of several baseline photos, the best supports the most measures, then shows the most skin."""
        given = self.record.facts["regions"]
        measures = sum(len(given.get(region, ())) for region in side_regions(self.side))
        return measures, self._tally.area_mm2.sum()

    def compare(self, record: Record) -> Comparison:
        mine, theirs = self.record.facts, record.facts
        if (mine["face_size"] is None) != (theirs["face_size"] is None):
            return Comparison(0.0, 1.0, {}, [])
        mapped = mine["face_size"] is not None
        scale = mine["face_size"] / theirs["face_size"] if mapped else 1.0
        tally = _side_tally(record, self.side, scale)
        measures = _measures(self.record) & _measures(record)
        parts = (_shared_cells if mapped else _equal_areas)(self._tally, tally)
        before, after = (summarise(part, measures) for part in parts)
        shares = {
            region: before[region]["skin_area_mm2"] / self._whole[region]["skin_area_mm2"] if mapped else 1.0
            for region in before
        }
        values, thin = {}, []
        for region, name in side_regions(self.side).items():
            given = [
                each for each in theirs["regions"].get(region, ()) if each in mine["regions"].get(region, ())
            ]
            if shares.get(region, 0) < LEAST_SHARED:
                thin += [name] * bool(given)
                continue
            for measure in given:
                unlike = measure == "translucency" and mine["polarised"] != theirs["polarised"]
                if unlike or measure not in before[region] or measure not in after[region]:
                    continue
                whole, then, now = (each[region][measure] for each in (self._whole, before, after))
                if measure in AXIAL_DEGREES:
                    then, now = (whole + (angle - whole + 90) % 180 - 90 for angle in (then, now))
                values[name, measure] = now, then - whole
        return Comparison(shares.get("face", 0.0), scale, values, thin)


def _measures(record: Record) -> set[Measure]:
    """Those that the photo gave in any region, and the area, by which shared skin is judged."""
    names = {"skin_area_mm2"}.union(*record.facts["regions"].values()) - {INDEX}
    return set(map(find_measure, names))


def _side_tally(record: Record, side: str, scale: float) -> Tally:
    """A photo with no landmarks shows just the side that it is filed under."""
    kept = record.tally.area_mm2 > 0
    if side and record.facts["face_size"] is not None:
        kept &= is_left(record.tally.keys) == (side == "left")
    return record.tally.only(kept).scaled(lengths=scale, areas=scale**2)


def _shared_cells(baseline: Tally, visit: Tally) -> tuple[Tally, Tally]:
    """A cell is the same skin in both, so its areas are taken as the baseline's camera saw them."""
    _, then, now = np.intersect1d(baseline.keys, visit.keys, assume_unique=True, return_indices=True)
    ratio = baseline.area_mm2[then] / visit.area_mm2[now]
    alike = (ratio < CELL_AREA_RATIO) & (ratio > 1 / CELL_AREA_RATIO)
    return baseline.only(then[alike]), visit.only(now[alike]).scaled(areas=ratio[alike])


def _equal_areas(baseline: Tally, visit: Tally) -> tuple[Tally, Tally]:
    """Without landmarks no skin can be matched, but a wider frame need not count as more pores."""
    then, now = baseline.area_mm2.sum(), visit.area_mm2.sum()
    return baseline.scaled(min(then, now) / then), visit.scaled(min(then, now) / now)
