"""Merges the tallies of several views of one face, so that each piece of skin and each lesion counts once."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cutis.arrays import SQUARE, Array, Mask
from cutis.face.regions import REGIONS, cell_centres_mm, cell_indices, region_of
from cutis.features.kinds import kind_of
from cutis.measures.lesions import lesion_column
from cutis.measures.measure import Measure
from cutis.measures.tally import Tally, region_sums, summarise
from cutis.measures.withholding import NONE_FOUND, Withheld

VIEWS = ("front", "left", "right")
FRONT_DEGREES = 18.0  # About halfway to a three-quarter view, which the mesh reads as 40 degrees.
# Where the best view finds no skin, another stands in only if it sees the cell this squarely. At a glancing
# angle, it is more likely to have taken the hair or the ear for skin.
LEAST_FACING_TO_STAND_IN = 0.5
# These come whole from the view that is nearest to the front. Dark circles compare two regions under one
# light, and read far higher from the side. Apparent age was learnt from front photos.
FRONTAL = ("dark_circles", "apparent_age")
MIDLINE_MM = 12.0  # The view that shows the most of this strip is the nearest to the front.
NO_VIEW = -1
OUT_OF_VIEW = ("turned_away", "hidden")  # The codes of faults that another view can make up for


def view_of(yaw: float) -> str:
    """`front`, or the side of the face that a head with this `Pose.yaw` shows."""
    return "front" if abs(yaw) <= FRONT_DEGREES else "right" if yaw > 0 else "left"


def unsupported(withheld: Iterable[Withheld]) -> set[tuple[str, str]]:
    """Each region and measure that a fault of the photo spoils. To have found nothing is no fault."""
    return {
        (region, measure)
        for each in withheld
        if each.code != NONE_FOUND[0]
        for region in each.regions
        for measure in each.measures
    }


@dataclass(frozen=True)
class View:
    """One view of a face with landmarks. Merged views must share one scale, and the same drawn regions.

    Attributes:
        tallies: The view at one or more visits, with equal keys. The first says how well it sees each cell.
        unsupported: The pairs of region and measure that any of those photos withholds.
    """

    tallies: Sequence[Tally]
    unsupported: Collection[tuple[str, str]] = ()


@dataclass(frozen=True)
class Merged:
    """Several views as one face.

    Attributes:
        values: For each visit, the value of each measure in each region where some view supports it.
        areas: For each such region and measure, the area of skin behind it at the first visit.
        keys: For each measure, the keys of the cells that each view gave.
    """

    values: list[dict[str, dict[str, float]]]
    areas: dict[tuple[str, str], float]
    keys: dict[str, list[Array]]


def merge_views(views: Sequence[View], measures: Iterable[Measure]) -> Merged:
    """Takes each cell from the view that sees it best, among those that support the measure there.

    A cell comes from the same view at every visit. One view alone gives its own values.
    """
    face = _Face(views)
    merged = Merged([{} for _ in views[0].tallies], {}, {})
    # Measures that the same views support share one choice of cells.
    groups = defaultdict(list)
    for measure in measures:
        where = [*filter(measure.applies_to, (*REGIONS, *views[0].tallies[0].drawn))]
        support = tuple(
            frozenset(each for each in where if (each, measure.name) not in view.unsupported)
            for view in views
        )
        groups[support, _mark_columns(measure, views), measure.name in FRONTAL].append(measure)

    for (support, marks, frontal), group in groups.items():
        for regions, owners in face.choices(support, marks, frontal):
            parts = [owners[places] == index for index, places in enumerate(face.places)]
            if not any(part.any() for part in parts):
                continue
            tallies = [
                join([each.only(part) for each, part in zip(visit, parts, strict=True) if part.any()])
                for visit in zip(*(view.tallies for view in views), strict=True)
            ]
            for values, tally in zip(merged.values, tallies, strict=True):
                for region, found in summarise(tally, group).items():
                    if region in regions:
                        values.setdefault(region, {}).update(found)
            totals = region_sums(replace(tallies[0], sums={"area_mm2": tallies[0].area_mm2}))
            for measure in group:
                merged.areas.update({(each, measure.name): totals[each]["area_mm2"] for each in regions})
                merged.keys[measure.name] = [face.keys[owners == index] for index in range(len(views))]
    return merged


def join(tallies: Sequence[Tally]) -> Tally:
    """Tallies of different cells as one, with the sums that all of them have."""
    keys = np.concatenate([each.keys for each in tallies])
    order = np.argsort(keys)
    names = [name for name in tallies[0].sums if all(name in each.sums for each in tallies)]
    sums = {name: np.concatenate([each.sums[name] for each in tallies])[order] for name in names}
    return Tally(keys[order], sums, tallies[0].drawn)


def _mark_columns(measure: Measure, views: Sequence[View]) -> frozenset[str]:
    """The sums that show where the lesions or lines behind `measure` are, if it rests on any."""
    kind = kind_of(measure.group)
    names = {name for view in views for name in view.tallies[0].sums}
    if kind.shape == "lines":
        return frozenset(name for name in names if name.endswith("_length_mm"))
    return frozenset(names & {lesion_column(kind, "count")})


class _Face:
    """The cells that any view shows. Arrays have a row for each view and a column for each key."""

    def __init__(self, views: Sequence[View]) -> None:
        self._views = views
        self.keys = np.unique(np.concatenate([view.tallies[0].keys for view in views]))
        self.places = [np.searchsorted(self.keys, view.tallies[0].keys) for view in views]
        self._labels = region_of(self.keys)
        # Neighbours are found on a grid, from which the empty rows and columns have been removed.
        self._x, self._y = (np.unique(each, return_inverse=True)[1] for each in cell_indices(self.keys))
        self._facing = self._spread([view.tallies[0].facing for view in views])
        self._seen_mm2 = self._facing * self._spread([view.tallies[0].area_mm2 for view in views])
        # A view sees a cell best if it shows the most of it. Neighbours count too, to keep seams short.
        grids = [self._grid(each) for each in self._seen_mm2]
        self._merit = np.array([(each + cv2.blur(each, (3, 3)))[self._y, self._x] for each in grids])

    def choices(
        self, support: Sequence[Collection[str]], marks: Collection[str], frontal: bool
    ) -> Iterable[tuple[Collection[str], Array]]:
        """Some regions, and for each key the view from which to measure them."""
        regions = set().union(*support)
        if frontal:
            on_midline = np.abs(cell_centres_mm(self.keys)[0]) < MIDLINE_MM
            squareness = self._seen_mm2[:, on_midline].sum(axis=1)
            for region in regions:
                best = np.where([region in each for each in support], squareness, -1).argmax()
                yield {region}, np.where(self._seen_mm2[best] > 0, best, NO_VIEW)
            return
        allowed = self._allowed(support)
        owners = self._owners(allowed)
        yield regions, self._around_marks(owners, allowed, marks) if marks and len(support) > 1 else owners

    def _allowed(self, support: Sequence[Collection[str]]) -> Mask:
        """As in one photo, a region that no view supports is still a part of the whole face."""
        by_label = np.array([[region in each for region in REGIONS] for each in support])
        return np.where(by_label.any(axis=0), by_label, by_label[:, :1])[:, self._labels]

    def _owners(self, allowed: Mask) -> Array:
        merit = self._merit * allowed
        is_best = merit == merit.max(axis=0)
        able = allowed & (self._seen_mm2 > 0) & (is_best | (self._facing >= LEAST_FACING_TO_STAND_IN))
        return np.where(able.any(axis=0), (merit * able).argmax(axis=0), NO_VIEW)

    def _around_marks(self, owners: Array, allowed: Mask, columns: Collection[str]) -> Array:
        """Moves the seams between views clear of lesions or lines.

        Two views may put one lesion in neighbouring cells, and a seam between those would count it twice or
        not at all. So each cluster of marks along a seam goes whole to the view that sees it best.
        """
        counts = [
            sum(each.sums.get(name, 0) for each in view.tallies for name in columns) for view in self._views
        ]
        near = np.array([self._near(owners == index) for index in range(len(counts))])
        able = near & allowed & (self._seen_mm2 > 0) & (owners != NO_VIEW)
        disputed = (near.sum(axis=0) > 1) & ((self._spread(counts) > 0) & able).any(axis=0)
        _, clusters = cv2.connectedComponents((self._grid(disputed) > 0).view(np.uint8))
        clusters, owners = clusters[self._y, self._x] * disputed, owners.copy()
        for cluster in np.unique(clusters[disputed]):
            members = clusters == cluster
            best = (self._merit * able)[:, members].sum(axis=1).argmax()
            owners[members & able[best]] = best
        return owners

    def _near(self, cells: Mask) -> Mask:
        return cv2.dilate(self._grid(cells), SQUARE)[self._y, self._x] > 0

    def _spread(self, columns: Sequence[Array | int]) -> Array:
        spread = np.zeros((len(columns), len(self.keys)))
        for row, places, column in zip(spread, self.places, columns, strict=True):
            row[places] = column
        return spread

    def _grid(self, values: Array) -> Array:
        """The sum over each cell, whose keys may lie in several regions."""
        height, width = self._y.max(initial=0) + 1, self._x.max(initial=0) + 1
        return np.bincount(self._y * width + self._x, values, height * width).reshape(height, width) * 1.0
