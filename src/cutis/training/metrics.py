"""Scores of detections against labels. Each holds counts, which are added to pool photos."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Self

import cv2
import numpy as np

from cutis.arrays import Array, Mask

# Labellers cannot place tiny lesions more precisely than this.
MIN_MATCH_RADIUS_PX = 4.0
# The width of a drawn wrinkle, as a share of the photo's longer side: 4 px in 1024.
LINE_TOLERANCE = 4 / 1024


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


@dataclass(frozen=True)
class _Counts:
    def __add__(self, other: Self) -> Self:
        return type(self)(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True)
class Matches(_Counts):
    """Counts of detected and labelled lesions, or centre-line pixels. Undefined ratios are NaN."""

    found: int = 0
    labelled: int = 0
    found_right: int = 0
    labelled_found: int = 0

    @property
    def precision(self) -> float:
        return _ratio(self.found_right, self.found)

    @property
    def recall(self) -> float:
        return _ratio(self.labelled_found, self.labelled)

    @property
    def f1(self) -> float:
        if not (self.found_right and self.labelled_found):
            return _ratio(0, self.found + self.labelled)
        return 2 * self.precision * self.recall / (self.precision + self.recall)

    @property
    def errors(self) -> int:
        return self.found - self.found_right + self.labelled - self.labelled_found


@dataclass(frozen=True)
class Overlap(_Counts):
    """Pixels that are in both masks, in one alone, or in neither. Undefined ratios are NaN."""

    both: int = 0
    found_only: int = 0
    labelled_only: int = 0
    neither: int = 0

    @property
    def dice(self) -> float:
        return _ratio(2 * self.both, 2 * self.both + self.errors)

    @property
    def iou(self) -> float:
        return _ratio(self.both, self.both + self.errors)

    @property
    def precision(self) -> float:
        return _ratio(self.both, self.both + self.found_only)

    @property
    def recall(self) -> float:
        return _ratio(self.both, self.both + self.labelled_only)

    @property
    def accuracy(self) -> float:
        return _ratio(self.both + self.neither, self.both + self.neither + self.errors)

    @property
    def errors(self) -> int:
        return self.found_only + self.labelled_only


@dataclass(frozen=True)
class CountAgreement:
    """How counts for each photo agree with the labelled counts."""

    spearman: float  # NaN with under three photos, or where either count never varies.
    mean_absolute_error: float
    bias: float  # Found minus labelled, averaged over the photos.


def pair_lesions(found: Array, labelled: Array) -> Array:
    """For each row of `found` (x, y, radius, score), its row of `labelled` (x, y, radius), or -1.

    In order of score, each detection is matched to the nearest unmatched label whose circle contains it.
    The detection's own radius is ignored, so a detector gains nothing by drawing large marks.
    """
    pairs = np.full(len(found), -1)
    if not len(labelled):
        return pairs
    radii = np.maximum(labelled[:, 2], MIN_MATCH_RADIUS_PX)
    free = np.ones(len(labelled), bool)
    for index in np.argsort(-found[:, 3], kind="stable"):
        distance = np.hypot(*(labelled[:, :2] - found[index, :2]).T)
        near = np.flatnonzero(free & (distance <= radii))
        if len(near):
            pairs[index] = near[distance[near].argmin()]
            free[pairs[index]] = False
    return pairs


def match_lesions(found: Array, labelled: Array) -> Matches:
    """The counts behind lesion F1. See `pair_lesions`."""
    paired = int((pair_lesions(found, labelled) >= 0).sum())
    return Matches(len(found), len(labelled), paired, paired)


def match_lines(found: Mask, labelled: Mask) -> Matches:
    """The counts behind centre-line F1, for two skeletons of a whole photo."""
    tolerance_px = LINE_TOLERANCE * max(found.shape)
    found_right, labelled_found = found & near(labelled, tolerance_px), labelled & near(found, tolerance_px)
    return Matches(*(int(np.count_nonzero(m)) for m in (found, labelled, found_right, labelled_found)))


def near(mask: Mask, distance_px: float) -> Mask:
    """The pixels within `distance_px` of `mask`."""
    if not mask.any():
        return mask
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE) <= distance_px


def overlap(found: Mask, labelled: Mask, within: Mask | None = None) -> Overlap:
    """The counts behind Dice, IoU, precision, recall and accuracy."""
    if within is not None:
        found, labelled = found[within], labelled[within]
    both, n_found, n_labelled = (int(np.count_nonzero(m)) for m in (found & labelled, found, labelled))
    return Overlap(both, n_found - both, n_labelled - both, found.size - n_found - n_labelled + both)


def count_agreement(found: Sequence[float], labelled: Sequence[float]) -> CountAgreement:
    from scipy.stats import spearmanr

    error = np.subtract(found, labelled, dtype=float)
    ranked = len(error) >= 3 and len(set(found)) > 1 and len(set(labelled)) > 1
    return CountAgreement(
        spearman=float(spearmanr(found, labelled).statistic) if ranked else math.nan,
        mean_absolute_error=_ratio(float(np.abs(error).sum()), len(error)),
        bias=_ratio(float(error.sum()), len(error)),
    )
