"""Runs a detector over a face, and tallies what it finds."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cutis.analysis.result import Lesion
from cutis.arrays import Mask
from cutis.face.aligned import AlignedFace
from cutis.face.regions import REGIONS, region_of
from cutis.face.view import SkinView
from cutis.features.detection import Detection, Detector
from cutis.features.kinds import Feature, kind_of
from cutis.measures.catalogue import FEATURE_SUMS
from cutis.measures.cells import Cells, Columns
from cutis.threads import thread_map

LEAST_SHARE = 0.1


@dataclass(frozen=True)
class Found:
    view: SkinView
    mask: Mask
    soft_mask: Mask  # With the lesions and lines that count in part
    sums: Columns
    lesions: tuple[Lesion, ...]


def detect_features(
    face: AlignedFace, detector: Detector, features: Sequence[Feature]
) -> Iterator[tuple[Feature, SkinView, Detection]]:
    """Each feature with the view that it was found in. Features of one scale share a view."""
    for group in _by_scale(detector, features):
        view = face.view(detector.mm_per_px(group[0]))
        yield from ((feature, view, found) for feature, found in detector.detect(view, group).items())


def measure_features(
    face: AlignedFace, detector: Detector, features: Sequence[Feature], cells: Cells
) -> dict[Feature, Found]:
    def measure(group: Sequence[Feature]) -> dict[Feature, Found]:
        return {
            feature: _found(feature, view, seen, cells)
            for feature, view, seen in detect_features(face, detector, group)
        }

    groups = thread_map(measure, _by_scale(detector, features))
    return {feature: found for group in groups for feature, found in group.items()}


def count_as_listed(values: dict[str, dict[str, float]], found: Mapping[Feature, Found]) -> None:
    """Puts the listed lesions in place of the tally's fractions, so that a count can be checked by eye."""
    for feature in (each for each in found if kind_of(each).shape == "lesions"):
        prefix, listed = kind_of(feature).prefix, Counter(each.region for each in found[feature].lesions)
        listed["face"] = listed.total()
        for region, measures in values.items():
            measures[f"{prefix}_count"] = listed[region]
            if not listed[region]:
                measures.pop(f"{prefix}_contrast", None)


def _found(feature: Feature, view: SkinView, seen: Detection, cells: Cells) -> Found:
    soft_mask = seen.mask if seen.cover is None else seen.mask | (seen.cover > LEAST_SHARE)
    kind = kind_of(feature)
    sums = FEATURE_SUMS[kind.shape](kind, view, seen, cells)
    return Found(view, seen.mask, soft_mask, sums, _lesions(view, seen, cells))


def _by_scale(detector: Detector, features: Sequence[Feature]) -> list[list[Feature]]:
    scales = dict.fromkeys(map(detector.mm_per_px, features))
    return [[feature for feature in features if detector.mm_per_px(feature) == scale] for scale in scales]


def _lesions(view: SkinView, found: Detection, cells: Cells) -> tuple[Lesion, ...]:
    x, y, radius, score = found.lesions.T
    table = np.column_stack(
        [view.photo_points(found.lesions[:, :2]), radius * view.mm_per_px / view.photo_mm_per_px, score]
    )
    regions = [REGIONS[label] for label in region_of(cells.keys_at(view, x, y))]
    return tuple(
        Lesion(a, b, c, d, region) for (a, b, c, d), region in zip(table.tolist(), regions, strict=True)
    )
