"""Takes each measure of a visit and its baseline again, on the skin that both show."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cutis.arrays import Array, Mask
from cutis.face.regions import REGIONS, cell_indices, is_left
from cutis.measures.catalogue import find_measure
from cutis.measures.tally import Tally
from cutis.measures.withholding import Withheld
from cutis.study.photos.record import Pair, Record
from cutis.visits.views import Merged, View, merge_views, unsupported
from cutis.youthfulness.index import INDEX

LEAST_SHARED = 0.5  # The share of the baseline's skin that a whole face, and each region, must show.
# Photos of a part of the face are framed freehand, so it is enough that they share this of the smaller one.
LEAST_SHARED_PART = 0.25
# A cell that shows this much more or less than at baseline is partly hidden, or turned away.
CELL_AREA_RATIO = 1.5
# Marks are missed at a glancing angle. Without this limit on the cosines, London's cheeks have half as many
# spots again from three-quarters as from the front. It was chosen on those photos.
CELL_FACING_RATIO = 2.3
JACKKNIFE_GROUPS, JACKKNIFE_CELLS = (
    8,
    2,
)  # The groups that are left out in turn, and the side of their patches
AXIAL_DEGREES = ("pore_orientation",)  # Directions, for which 179 degrees lies next to 1.


@dataclass(frozen=True)
class Overlap:
    share: float  # Of the baseline's skin
    needed: float

    @property
    def is_enough(self) -> bool:
        return self.share >= self.needed and self.share > 0

    @property
    def reason(self) -> str:
        return f"it shows {self.share:.0%} of the baseline's skin, and {self.needed:.0%} is needed"


@dataclass(frozen=True)
class Comparison:
    values: dict[tuple[str, str], tuple[float, float]]  # By region and measure: at baseline, and now.
    # How each baseline value moved when it was kept to the shared skin, and given the same capture.
    shifts: dict[tuple[str, str], float]
    small_regions: list[str]  # Those that share too little skin to be measured.


def side_regions(side: str, drawn: Sequence[str] = ()) -> dict[str, str]:
    """The regions of one side, with the name that both sides know them by. Central ones are halved."""
    if not side:
        return {region: region for region in (*REGIONS, *drawn)}
    other = "right_" if side == "left" else "left_"
    return {
        region: region.removeprefix(f"{side}_")
        for region in (*REGIONS, *drawn)
        if not region.startswith(other)
    }


class Anchor:
    """The baseline that a subject's side is measured against: one record for each view."""

    def __init__(self, records: Sequence[Record], side: str) -> None:
        self.side, self._by_halves = side, bool(side) and records[0].has_landmarks
        self._records = records
        self.regions = side_regions(side, records[0].tally.drawn)

    @cached_property
    def whole(self) -> Merged:
        """The baseline's own values, over all its skin."""
        return _merge(
            [[self._own_side(each.tally)] for each in self._records], [[each] for each in self._records]
        )

    @property
    def rank(self) -> tuple[int, float]:
        """Of several baseline photos, the best supports the most measures, and then shows the most skin."""
        record, regions = self._records[0], self.regions
        given = sum(region in regions for region, _ in _given(record))
        return given, float(self._own_side(record.tally).area_mm2.sum())

    def overlap(self, pair: Pair) -> Overlap:
        then, now = (self._own_side(each.tally).area_mm2.sum() for each in (pair.before, pair.after))
        shared = self._shown_cells(pair)[0].area_mm2.sum()
        if not then:
            return Overlap(0.0, LEAST_SHARED)
        is_whole = pair.before.has_landmarks and pair.after.has_landmarks
        return Overlap(
            float(shared / then), LEAST_SHARED if is_whole else LEAST_SHARED_PART * min(now / then, 1)
        )

    def compare(self, pairs: Sequence[Pair]) -> Comparison:
        """`pairs` are the views of one visit, each with its own baseline."""
        shared = _merge([*map(self._shared_cells, pairs)], [(pair.before, pair.after) for pair in pairs])
        (wholes,), (befores, afters) = self.whole.values, shared.values
        values, shifts, small = {}, {}, []
        for region, name in self.regions.items():
            own = [each.get(region, {}) for each in (wholes, befores, afters)]
            kept = False
            for measure in (each for each in own[0] if each in own[1] and each in own[2]):
                share = shared.areas[region, measure] / self.whole.areas[region, measure]
                if region != "face" and share < LEAST_SHARED:
                    continue
                whole, then, now = (each[measure] for each in own)
                if measure in AXIAL_DEGREES:
                    then, now = (whole + (angle - whole + 90) % 180 - 90 for angle in (then, now))
                values[name, measure], shifts[name, measure], kept = (then, now), then - whole, True
            if not kept and own[0] and any(region in pair.after.facts["regions"] for pair in pairs):
                small.append(name)
        return Comparison(values, shifts, small)

    def standard_errors(self, pair: Pair) -> dict[tuple[str, str], float]:
        """How much each change depends on which patches of the skin were seen, by the jackknife."""
        tally = pair.after.tally
        column, row = (each // JACKKNIFE_CELLS for each in cell_indices(tally.keys))
        groups = (column + 3 * row) % JACKKNIFE_GROUPS  # Neighbouring patches fall in different groups.
        parts = [
            self.compare([Pair(pair.before, replace(pair.after, tally=tally.only(groups != group)))]).values
            for group in range(JACKKNIFE_GROUPS)
        ]
        return defaultdict(float) | {
            key: math.sqrt((len(parts) - 1) * np.var([np.subtract(*each.get(key, (0, 0))) for each in parts]))
            for key in set().union(*parts)
        }

    def _own_side(self, tally: Tally) -> Tally:
        """A baseline with no landmarks is taken to show only the side that it is filed under."""
        kept = tally.area_mm2 > 0
        if self._by_halves:
            kept &= is_left(tally.keys) == (self.side == "left")
        return tally.only(kept).scaled()

    def _shared_cells(self, pair: Pair) -> tuple[Tally, Tally]:
        """A cell is the same skin in both photos, so it keeps its area at baseline."""
        baseline, visit = seen_alike(*self._shown_cells(pair))
        return baseline, visit.scaled(areas=baseline.area_mm2 / visit.area_mm2)

    def _shown_cells(self, pair: Pair) -> tuple[Tally, Tally]:
        return shown_in_both(self._own_side(pair.before.tally), self._own_side(pair.after.tally))


def shown_in_both(baseline: Tally, visit: Tally) -> tuple[Tally, Tally]:
    """The cells of which both photos show about as much, with equal keys."""
    _, then, now = np.intersect1d(baseline.keys, visit.keys, assume_unique=True, return_indices=True)
    alike = _within(baseline.area_mm2[then] / visit.area_mm2[now], CELL_AREA_RATIO)
    return baseline.only(then[alike]), visit.only(now[alike])


def seen_alike(baseline: Tally, visit: Tally) -> tuple[Tally, Tally]:
    """Of two tallies with equal keys, the cells that neither photo sees at a far steeper slant."""
    alike = _within(baseline.facing / visit.facing, CELL_FACING_RATIO)
    return baseline.only(alike), visit.only(alike)


def _within(ratios: Array, limit: float) -> Mask:
    return (ratios < limit) & (ratios > 1 / limit)


def _given(record: Record) -> set[tuple[str, str]]:
    return {
        (region, name) for region, names in record.facts["regions"].items() for name in names if name != INDEX
    }


def _merge(tallies: Sequence[Sequence[Tally]], records: Sequence[Sequence[Record]]) -> Merged:
    """For each view, its tallies at one or two visits, and the records that say what it supports."""
    names = {name for own in records for record in own for _, name in _given(record)}
    views = []
    for own_tallies, own in zip(tallies, records, strict=True):
        lost = set().union(*(unsupported(Withheld(**each) for each in one.facts["withheld"]) for one in own))
        # A measure that one photo gives nowhere has no sums there.
        absent = names - set.intersection(*({name for _, name in _given(record)} for record in own))
        if len({record.facts["polarised"] for record in own}) > 1:
            absent.add("translucency")
        lost |= {(region, name) for region in (*REGIONS, *own_tallies[0].drawn) for name in absent}
        views.append(View(own_tallies, lost))
    return merge_views(views, [find_measure(name) for name in sorted(names)])
