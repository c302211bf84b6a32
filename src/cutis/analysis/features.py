"""Runs a detector over a subject, and sums up what it finds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cutis.analysis.result import Lesion
from cutis.arrays import Mask
from cutis.face.regions import REGIONS, region_of
from cutis.face.subject import Subject
from cutis.face.view import SkinView
from cutis.features.detection import Detection, Detector, Feature
from cutis.measures.cells import Cells
from cutis.measures.features import feature_sums
from cutis.measures.tally import Columns
from cutis.threads import each_at_once


@dataclass(frozen=True)
class Found:
    view: SkinView
    mask: Mask
    sums: Columns
    lesions: tuple[Lesion, ...]


def detect_features(
    subject: Subject, detector: Detector, features: Sequence[Feature]
) -> Iterator[tuple[Feature, SkinView, Detection]]:
    """Each feature with the view that it was found in. Features of one scale share a view."""
    for group in _by_scale(detector, features):
        view = subject.view(detector.mm_per_px(group[0]))
        yield from ((feature, view, found) for feature, found in detector.detect(view, group).items())


def measure_features(
    subject: Subject, detector: Detector, features: Sequence[Feature], cells: Cells
) -> dict[Feature, Found]:
    def measure(group: Sequence[Feature]) -> dict[Feature, Found]:
        return {
            feature: Found(
                view, seen.mask, feature_sums(feature, view, seen, cells), _lesions(view, seen, cells)
            )
            for feature, view, seen in detect_features(subject, detector, group)
        }

    groups = each_at_once(measure, _by_scale(detector, features))
    return {feature: found for group in groups for feature, found in group.items()}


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
