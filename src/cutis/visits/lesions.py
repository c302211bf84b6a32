"""Follows each lesion from a baseline to one later photo.

A detector's list flickers near its threshold. So a lesion that only one photo lists is sought at the same
place in the other photo's colours, and is new or resolved only if it is plainly not there.
"""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Literal

import cv2
import numpy as np

from cutis.analysis.result import Lesion
from cutis.arrays import SQUARE, Array, Mask, Points, marked
from cutis.face.aligned import MAP_MM, AlignedFace
from cutis.face.regions import CELL_MM, REGIONS, region_of
from cutis.face.window import transform
from cutis.features.encoding import OPPONENT, skin_mean
from cutis.features.kinds import Feature
from cutis.features.lesions import REDNESS_SIGMAS_MM
from cutis.features.nearest import nearest_points
from cutis.formats import check_version
from cutis.photo.optics import optical_density, separate
from cutis.visits.carry import CarriedFace, later_positions

FORMAT = 1
Status = Literal["new", "persistent", "resolved"]
STATUSES: tuple[Status, ...] = ("new", "persistent", "resolved")
Lesions = Mapping[Feature, Sequence[Lesion]]

# How far a registered place may be out: the least at a matched block, the most by the mesh alone.
ERROR_MM, ERROR_PER_MM = (0.8, 3.0), 0.1
SAME_PLACE_MM = 1.0  # Beyond that error, as a lesion's centre wanders
EDGE_MM = 1.0  # Of the shared skin, where one photo's mask may have cut a lesion off
REMAINS = 0.5  # A lesion that keeps this share of its contrast is still there.
LEAST_LOSS_SD = 3.0  # Nor has it gone if it lost no more than the two photos differ by anywhere.
SIZE_REACH_MM = 5.0
MOST_TRACES = 200


@dataclass(frozen=True)
class LesionChange:
    """One lesion in two photos.

    Attributes:
        status: `new`, `persistent` or `resolved`.
        feature: `acne`, `spots`, or a lab's own class.
        kind: As in `Lesion`, in the later photo if that lists it.
        region: The smallest region that holds its centre.
        x: Its centre, in pixels from the left of the upright first photo.
        y: The same from the top.
        x_after: Its centre in the later photo.
        y_after: The same from the top.
        area_before_mm2: Its area on the skin's surface, at the first photo's scale. It is 0 for a new lesion.
        area_after_mm2: The same in the later photo. It is 0 for a resolved lesion.
        redness_before: How much more blood that place shows than the skin around it, as an optical density.
            An inflamed lesion has over 0.07.
        redness_after: The same in the later photo.

    Example:
        >>> shots = [cutis.measure_shot(photo, cutis.Options()) for photo in ("day0.jpg", "day28.jpg")]
        >>> [each.region for each in cutis.compare_shots(*shots).lesions if each.status == "new"]
    """

    status: Status
    feature: Feature
    kind: str
    region: str
    x: float
    y: float
    x_after: float
    y_after: float
    area_before_mm2: float
    area_after_mm2: float
    redness_before: float
    redness_after: float


@dataclass(frozen=True)
class Followed:
    """The lesions of a baseline and one later photo, and what `link_tracks` needs to join several of these.

    Attributes:
        lesions: Those on the skin that both photos show.
        features: The classes that both photos were searched for.
        mm_per_px: The baseline's scale.
        listed: For each lesion, whether the later photo's own list has it.
        gains: For each lesion, how much darker or redder its place is than at baseline.
        traces: x, y and gain of the places that gained most, whether or not a lesion is listed there.
        shared: x and y of points `CELL_MM` apart on the shared skin. All places are in the baseline photo.
    """

    lesions: tuple[LesionChange, ...]
    features: tuple[Feature, ...]
    mm_per_px: float
    listed: list[bool]
    gains: list[float]
    traces: list[list[float]]
    shared: list[list[float]]

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT} | asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Followed":
        stored = json.loads(text)
        check_version(stored.pop("format"), FORMAT, "the stored lesions of a photo")
        lesions = tuple(LesionChange(**each) for each in stored["lesions"])
        return cls(**stored | {"lesions": lesions, "features": tuple(stored["features"])})


@dataclass(frozen=True)
class _Mark:
    """A listed lesion, on the baseline's map."""

    feature: Feature
    lesion: Lesion
    visit: int  # 0 for the baseline, 1 for the later photo
    x: int
    y: int
    area_mm2: float
    error_mm: float

    def is_near(self, other: "_Mark") -> bool:
        radius_mm = (max(self.area_mm2, other.area_mm2) / np.pi) ** 0.5
        return self.gap_mm(other) <= max(self.error_mm + SAME_PLACE_MM, radius_mm)

    def gap_mm(self, other: "_Mark") -> float:
        return ((self.x - other.x) ** 2 + (self.y - other.y) ** 2) ** 0.5 * MAP_MM


def follow_lesions(baseline: AlignedFace, before: Lesions, later: CarriedFace, after: Lesions) -> Followed:
    """`before` and `after` are the `lesions` of the two faces' analyses."""
    features = tuple(feature for feature in before if feature in after)
    pair = _Pair(baseline, later)
    marks = [
        [mark for feature in features for mark in pair.marks(visit, feature, found[feature])]
        for visit, found in enumerate((before, after))
    ]
    twins = _twins(*marks)
    changes = [pair.change(then, now) for then, now in twins]
    listed = [True] * len(twins)
    paired = {id(mark) for twin in twins for mark in twin}
    staying = [then for then, _ in twins]
    for mark in (mark for each in marks for mark in each if id(mark) not in paired):
        change = pair.change(*((None, mark) if mark.visit else (mark, None)))
        if change.status == "persistent":
            # A mark that changed its class, or split in two, is still one mark.
            if mark.visit and any(mark.is_near(other) for other in staying):
                continue
            staying.append(mark)
        changes.append(change)
        listed.append(mark.visit == 1)
    to_map = cv2.invertAffineTransform(baseline.to_photo)
    places = transform(to_map, np.reshape([(each.x, each.y) for each in changes], (-1, 2)))
    return Followed(
        tuple(changes),
        features,
        baseline.mm_per_px,
        listed,
        pair.gains_at(places),
        pair.traces(),
        pair.shared_points(),
    )


def _twins(before: Sequence[_Mark], after: Sequence[_Mark]) -> list[tuple[_Mark, _Mark]]:
    """Lesions of one class at one place in both lists, the nearest paired first."""
    if not before or not after:
        return []
    earlier, later = (np.array([(each.x, each.y) for each in marks]) for marks in (before, after))
    nearest, _ = nearest_points(later, earlier, 3)
    candidates = [
        (then.gap_mm(after[other]), index, other)
        for index, then in enumerate(before)
        for other in nearest[index].tolist()
        if then.feature == after[other].feature and then.is_near(after[other])
    ]
    twins: dict[int, int] = {}
    for _, index, other in sorted(candidates):
        if index not in twins and other not in twins.values():
            twins[index] = other
    return [(before[index], after[other]) for index, other in sorted(twins.items())]


class _Pair:
    """Both photos' local contrast, on the baseline's map."""

    def __init__(self, baseline: AlignedFace, later: CarriedFace) -> None:
        self._faces, self._to_later = (baseline, later), later_positions(later, baseline)
        self._later = later
        skin = (baseline.skin > 0.5) & (self._from_later(later.skin) > 0.5)
        self._shared: Mask = cv2.erode(skin.view(np.uint8), SQUARE, iterations=round(EDGE_MM / MAP_MM)) > 0
        # The same mask serves both, so that hair or an edge in one photo leaves the same halo in the other.
        core, surround = (mm / MAP_MM for mm in REDNESS_SIGMAS_MM)
        densities = optical_density(baseline.rgb), optical_density(self._from_later(later.rgb))
        self._excess = [skin_mean(each, skin, core) - skin_mean(each, skin, surround) for each in densities]
        self._colours = [cv2.transform(each, OPPONENT) for each in self._excess]
        difference = (self._colours[1][::3, ::3] - self._colours[0][::3, ::3])[self._shared[::3, ::3]]
        self._difference = difference if len(difference) else np.zeros((1, 3), np.float32)
        # Blood and melanin both absorb green.
        self._gain = cv2.dilate(self._excess[1][..., 1] - self._excess[0][..., 1], SQUARE) * self._shared

    def marks(self, visit: int, feature: Feature, lesions: Sequence[Lesion]) -> Iterator[_Mark]:
        """Those of `lesions` that lie on the shared skin."""
        face, anchors = self._faces[visit], self._later.anchors
        to_map = cv2.invertAffineTransform(face.to_photo)
        for lesion in lesions:
            place = transform(to_map, np.array([lesion.x, lesion.y]))
            slope = (0, 0) if face.slope is None else _at(face.slope, place)
            area_mm2 = math.pi * (lesion.radius * face.mm_per_px) ** 2 * math.hypot(1, *slope)
            if visit:
                place = _at(self._later.positions, place)
            if not _at(self._shared, place) or place.min() < -0.5:
                continue
            from_anchor_mm = np.hypot(*(anchors - place).T).min(initial=np.inf) * MAP_MM
            error_mm = float(np.clip(ERROR_PER_MM * from_anchor_mm, *ERROR_MM))
            x, y = np.rint(place).astype(int).clip(0, np.subtract(self._shared.shape[::-1], 1)).tolist()
            yield _Mark(feature, lesion, visit, x, y, area_mm2, error_mm)

    def change(self, then: _Mark | None, now: _Mark | None) -> LesionChange:
        mark = then or now
        assert mark is not None
        status: Status = "persistent"
        if then and now:
            places, areas = [(then.x, then.y), (now.x, now.y)], [then.area_mm2, now.area_mm2]
        else:
            place, area_mm2 = self._seek(mark)
            places, areas = [place, place], [area_mm2, area_mm2]
            places[mark.visit], areas[mark.visit] = (mark.x, mark.y), mark.area_mm2
            if not area_mm2:
                status = "new" if now else "resolved"
        baseline, later = self._faces
        here = (then.lesion.x, then.lesion.y) if then else transform(baseline.to_photo, np.array(places[0]))
        there = transform(later.to_photo, self._to_later[places[1][::-1]])
        redness = [
            separate(self._excess[visit][None, None, y, x])[1].item() for visit, (x, y) in enumerate(places)
        ]
        numbers = [*here, *((now.lesion.x, now.lesion.y) if now else there), *areas, *redness]
        region = then.lesion.region if then else REGIONS[region_of(baseline.keys[mark.y, mark.x])]
        kind = (now or mark).lesion.kind
        return LesionChange(status, mark.feature, kind, region, *(round(float(each), 4) for each in numbers))

    def _seek(self, mark: _Mark) -> tuple[tuple[int, int], float]:
        """The place and area of `mark` in the photo that does not list it. If it is absent, the area is 0."""
        own, other = self._colours[mark.visit], self._colours[1 - mark.visit]
        colour = own[mark.y, mark.x]
        strength = float(np.linalg.norm(colour)) + 1e-9
        colour = colour / strength
        x, y = self._around(mark.x, mark.y, mark.error_mm)
        alike = other[y, x] @ colour
        best, found = alike.argmax(), float(alike.max())
        spread = 1.4826 * np.median(np.abs(self._difference @ colour))
        if found < REMAINS * strength and strength - found > LEAST_LOSS_SD * spread:
            return (mark.x, mark.y), 0.0
        place = int(x[best]), int(y[best])
        sizes = self._extent(own, (mark.x, mark.y), colour), self._extent(other, place, colour)
        return place, mark.area_mm2 * sizes[1] / sizes[0]

    def _extent(self, colours: Array, place: tuple[int, int], colour: Array) -> int:
        """The pixels around `place` that have at least half its contrast."""
        reach = round(SIZE_REACH_MM / MAP_MM)
        left, top = (max(each - reach, 0) for each in place)
        alike = colours[top : place[1] + reach + 1, left : place[0] + reach + 1] @ colour
        centre = place[1] - top, place[0] - left
        _, labels = cv2.connectedComponents((alike >= min(alike[centre] / 2, alike[centre])).view(np.uint8))
        return int(np.count_nonzero(labels == labels[centre]))

    def _around(self, x: int, y: int, radius_mm: float) -> tuple[Array, Array]:
        """The pixels of shared skin within `radius_mm`."""
        reach = int(radius_mm / MAP_MM)
        left, top = max(x - reach, 0), max(y - reach, 0)
        columns, rows = marked(self._shared[top : y + reach + 1, left : x + reach + 1])
        near = np.hypot(columns + left - x, rows + top - y) <= radius_mm / MAP_MM
        return columns[near] + left, rows[near] + top

    def gains_at(self, places: Points) -> list[float]:
        return [round(float(_at(self._gain, place)), 4) for place in places]

    def traces(self) -> list[list[float]]:
        gain = (self._excess[1][..., 1] - self._excess[0][..., 1]) * self._shared
        x, y = marked((gain > 0) & (gain >= cv2.dilate(gain, SQUARE, iterations=2)))
        top = np.argsort(-gain[y, x], kind="stable")[:MOST_TRACES]
        places = transform(self._faces[0].to_photo, np.column_stack([x, y])[top])
        return np.column_stack([places.round(1), gain[y, x][top].astype(float).round(4)]).tolist()

    def shared_points(self) -> list[list[float]]:
        step = round(CELL_MM / MAP_MM)
        places = np.column_stack(marked(self._shared[::step, ::step])) * step
        return transform(self._faces[0].to_photo, places).round().tolist()

    def _from_later(self, image: Array) -> Array:
        return cv2.remap(image, self._to_later, None, cv2.INTER_LINEAR)  # type: ignore[call-overload]


def _at(image: Array, place: Points) -> Array:
    x, y = np.rint(place).astype(int).clip(0, np.subtract(image.shape[1::-1], 1))
    return image[y, x]
