"""Runs a detector over a face, and tallies what it finds."""

from collections import ChainMap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cutis.analysis.result import Lesion
from cutis.analysis.softness import softness_fault
from cutis.arrays import Mask
from cutis.face.aligned import AlignedFace
from cutis.face.regions import REGIONS, drawn_at, region_of
from cutis.face.view import SkinView
from cutis.features.detection import Detection, Detector
from cutis.features.kinds import Feature, FeatureKind, kind_of
from cutis.measures.catalogue import FEATURE_SUMS
from cutis.measures.cells import Cells, Columns
from cutis.measures.lesions import lesion_kinds
from cutis.measures.withholding import Fault
from cutis.threads import thread_map

LEAST_SHARE = 0.1


@dataclass(frozen=True)
class Found:
    view: SkinView
    mask: Mask
    soft_mask: Mask  # What the feature's measures count: faint marks too, but no folds.
    folds: Mask | None  # The part of a mask of lines that is folds.
    sums: Columns
    lesions: tuple[Lesion, ...]
    faults: tuple[Fault, ...]  # Those of the photo that show only in this view.

    def is_spoilt(self, regions: Iterable[str]) -> bool:
        """Whether `faults` withhold the feature in every one of `regions`."""
        return _spoils(self.faults, regions)


def _spoils(faults: Iterable[Fault], regions: Iterable[str]) -> bool:
    return set(regions) <= {region for fault in faults for region in fault.regions}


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
        view = face.view(detector.mm_per_px(group[0]))
        faults = {"pores": (softness_fault(face, view, detector),)} if "pores" in group else {}
        # Looking for pores is most of an analysis, and is wasted on skin that is too soft everywhere.
        blank = {feature: _nothing(view) for feature in faults if _spoils(faults[feature], REGIONS)}
        seen = detector.detect(view, [feature for feature in group if feature not in blank]) | blank
        return {each: _found(face, each, view, seen[each], cells, faults.get(each, ())) for each in group}

    # This thread takes the last group. With the finest view there, the pool is free to help with its parts.
    groups = _by_scale(detector, features)
    done = ChainMap(*thread_map(measure, sorted(groups, key=lambda group: -detector.mm_per_px(group[0]))))
    return {feature: done[feature] for group in groups for feature in group}


def _nothing(view: SkinView) -> Detection:
    return Detection(np.zeros(view.skin.shape, np.float32), np.zeros_like(view.skin))


def _found(
    face: AlignedFace,
    feature: Feature,
    view: SkinView,
    seen: Detection,
    cells: Cells,
    faults: tuple[Fault, ...],
) -> Found:
    soft_mask = seen.mask if seen.cover is None else seen.mask | (seen.cover > LEAST_SHARE)
    folds = None
    if seen.folds:
        folds, soft_mask = seen.mask & (seen.in_folds >= 0.5), soft_mask & (seen.in_folds < 1 - LEAST_SHARE)
    kind = kind_of(feature)
    sums = FEATURE_SUMS[kind.shape](kind, view, seen, cells)
    return Found(
        view, seen.mask, soft_mask, folds, sums, _lesions(kind, view, seen, cells, face.drawn.names), faults
    )


def _by_scale(detector: Detector, features: Sequence[Feature]) -> list[list[Feature]]:
    scales = dict.fromkeys(map(detector.mm_per_px, features))
    return [[feature for feature in features if detector.mm_per_px(feature) == scale] for scale in scales]


def _lesions(
    kind: FeatureKind, view: SkinView, found: Detection, cells: Cells, drawn: Sequence[str]
) -> tuple[Lesion, ...]:
    x, y, radius, score = found.lesions.T
    photo_px = np.hypot(*view.to_photo[0, :2])
    table = np.column_stack([view.photo_points(found.lesions[:, :2]), radius * photo_px, score])
    rows = zip(table.tolist(), cells.keys_at(view, x, y), lesion_kinds(kind, found), strict=True)
    return tuple(
        Lesion(a, b, c, d, REGIONS[region_of(key)], name, drawn_at(key, drawn))
        for (a, b, c, d), key, name in rows
    )
