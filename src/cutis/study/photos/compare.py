"""Comparing a photo with its baseline, on the skin that both show and at one scale."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cutis.face.regions import REGIONS, is_left
from cutis.measures.catalogue import find_measure
from cutis.measures.tally import Tally, summarise
from cutis.study.photos.record import Record
from cutis.youthfulness.index import INDEX

LEAST_SHARED = 0.5  # The share of the baseline's skin that a photo, and each of its regions, must show.
# A cell that shows this much more or less than at baseline is partly hidden, or turned away.
CELL_AREA_RATIO = 1.5
AXIAL_DEGREES = ("pore_orientation",)  # Directions, for which 179 degrees lies next to 1.
# Differences in capture are only flagged, so these are round figures, at which one is plain to the eye.
LIGHT_STOPS = 0.35
COLOUR_CAST = 5.0  # In a* or b*. Skin itself rarely moves so far over a whole face.
POSE_DEGREES = 8.0
SMILE = 0.3


@dataclass(frozen=True)
class Comparison:
    shared: float  # The share of the baseline's skin.
    scale: float  # The factor that brings the photo to the baseline's scale.
    # By region and measure: the value, and how the baseline's value moves when it is kept to the same skin.
    values: dict[tuple[str, str], tuple[float, float]]
    small_regions: list[str]  # Those that share too little skin to be measured.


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
        self._measures = [find_measure(name) for name in _measure_names(record)]
        self._whole = summarise(self._tally, self._measures)

    @property
    def areas(self) -> dict[tuple[str, str], float]:
        """For each region and measure that the photo supports, the area of skin behind it."""
        given = self.record.facts["regions"]
        return {
            (name, measure): self._whole[region]["skin_area_mm2"]
            for region, name in side_regions(self.side).items()
            if region in self._whole
            for measure in given.get(region, ())
        }

    @property
    def rank(self) -> tuple[int, float]:
        """Of several baseline photos, the best supports the most measures, and then shows the most skin."""
        return len(self.areas), self._tally.area_mm2.sum()

    def compare(self, record: Record) -> Comparison:
        mine, theirs = self.record.facts, record.facts
        if self.record.has_landmarks != record.has_landmarks:
            return Comparison(0.0, 1.0, {}, [])
        mapped = record.has_landmarks
        scale = mine["face_size"] / theirs["face_size"] if mapped else 1.0
        tally = _side_tally(record, self.side, scale)
        names = _measure_names(record)
        measures = [measure for measure in self._measures if measure.name in names]
        parts = (_shared_cells if mapped else _equal_areas)(self._tally, tally)
        before, after = (summarise(part, measures) for part in parts)
        shares = {
            region: before[region]["skin_area_mm2"] / self._whole[region]["skin_area_mm2"] if mapped else 1.0
            for region in before
        }
        values, small = {}, []
        for region, name in side_regions(self.side).items():
            given = [
                each for each in theirs["regions"].get(region, ()) if each in mine["regions"].get(region, ())
            ]
            if shares.get(region, 0) < LEAST_SHARED:
                small += [name] * bool(given)
                continue
            for measure in given:
                unlike = measure == "translucency" and mine["polarised"] != theirs["polarised"]
                if unlike or measure not in before[region] or measure not in after[region]:
                    continue
                whole, then, now = (each[region][measure] for each in (self._whole, before, after))
                if measure in AXIAL_DEGREES:
                    then, now = (whole + (angle - whole + 90) % 180 - 90 for angle in (then, now))
                values[name, measure] = now, then - whole
        return Comparison(shares.get("face", 0.0), scale, values, small)


def _measure_names(record: Record) -> set[str]:
    """The measures that the photo gave in any region, and the area, by which shared skin is judged."""
    return {"skin_area_mm2"}.union(*record.facts["regions"].values()) - {INDEX}


def _side_tally(record: Record, side: str, scale: float) -> Tally:
    """One side's cells, rescaled.

    A photo with no landmarks is taken to show only the side that it is filed under.
    """
    kept = record.tally.area_mm2 > 0
    if side and record.has_landmarks:
        kept &= is_left(record.tally.keys) == (side == "left")
    return record.tally.only(kept).scaled(lengths=scale, areas=scale**2)


def _shared_cells(baseline: Tally, visit: Tally) -> tuple[Tally, Tally]:
    """The cells that both photos show. A cell is the same skin in both, so it keeps its area at baseline."""
    _, then, now = np.intersect1d(baseline.keys, visit.keys, assume_unique=True, return_indices=True)
    ratio = baseline.area_mm2[then] / visit.area_mm2[now]
    alike = (ratio < CELL_AREA_RATIO) & (ratio > 1 / CELL_AREA_RATIO)
    return baseline.only(then[alike]), visit.only(now[alike]).scaled(areas=ratio[alike])


def _equal_areas(baseline: Tally, visit: Tally) -> tuple[Tally, Tally]:
    """Scales both to the smaller area. Their skin cannot be matched, but a wider frame must not add pores."""
    then, now = baseline.area_mm2.sum(), visit.area_mm2.sum()
    return baseline.scaled(min(then, now) / then), visit.scaled(min(then, now) / now)


def capture_differences(baseline: Mapping[str, Any], visit: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """A code and a reason for each difference in how two photos were taken that could pass for a change."""
    then, now = baseline["capture"], visit["capture"]
    stops = math.log2((now["brightness"] + 1e-3) / (then["brightness"] + 1e-3))
    if abs(stops) > LIGHT_STOPS:
        yield (
            "light",
            f"it is {abs(stops):.1f} stops {'brighter' if stops > 0 else 'darker'} than the baseline",
        )
    if any(abs(now[name] - then[name]) > LIGHT_STOPS for name in ("side_light_stops", "top_light_stops")):
        yield "light", "the light comes from another direction than at baseline"
    faces = baseline["regions"]["face"], visit["regions"]["face"]
    colours = faces[0].keys() & faces[1].keys() & {"redness", "yellowness"}
    if any(abs(faces[1][name] - faces[0][name]) > COLOUR_CAST for name in colours):
        yield "light", "its colour differs from the baseline's as much as another lamp or white balance would"
    if any(baseline[name] != visit[name] for name in ("calibrated", "polarised")):
        yield "light", "a colour chart or a polarised twin was used for only one of it and the baseline"
    if baseline["pose"] and visit["pose"]:
        turn = math.hypot(*(visit["pose"][axis] - baseline["pose"][axis] for axis in ("yaw", "pitch")))
        if turn > POSE_DEGREES:
            yield "pose", f"the head is turned {turn:.0f} degrees from its pose at baseline"
    then, now = baseline["expression"], visit["expression"]
    if then and now and (then["name"] != now["name"] or abs(now["smile"] - then["smile"]) > SMILE):
        names = [each["name"].replace("_", " ") for each in (now, then)]
        yield "expression", f"the expression differs from the baseline's ({' against '.join(names)})"
