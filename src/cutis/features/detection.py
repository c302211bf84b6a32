"""The interface that every detector of pores, acne, spots and wrinkles offers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np

from cutis.arrays import Array, Map, Mask
from cutis.face.view import SkinView
from cutis.features.components import Components
from cutis.features.kinds import Feature


@dataclass(frozen=True)
class Detection:
    """One feature in one view, in the view's pixels. Nothing is marked outside the skin."""

    score: Map  # 0 to 1
    mask: Mask
    # For acne and spots: x, y, radius and score of each lesion, strongest first.
    lesions: Array = field(default_factory=lambda: np.empty((0, 4), np.float32))
    cover: Map | None = None  # The share of each pixel that counts, where faint marks count in part.
    redness: Array | None = None  # For acne: the excess redness of each lesion.
    # For lines on a face with landmarks: for each fold, 1 where a line is that fold and not a wrinkle.
    folds: dict[str, Map] = field(default_factory=dict)
    # For pores: the components of `mask` and of `counted`, which are costly to find again in so fine a view.
    dots: tuple[Components, Components] | None = None

    @property
    def counted(self) -> Map:
        """How much of each pixel counts towards the measures, from 0 to 1."""
        return self.mask.astype(np.float32) if self.cover is None else self.cover

    @cached_property
    def in_folds(self) -> Map:
        """1 where a line is any of the folds."""
        return sum(self.folds.values(), np.zeros_like(self.score))


class Detector(Protocol):
    @property
    def name(self) -> str:
        """Names the method and its weights: equal names give equal detections."""

    @property
    def features(self) -> tuple[Feature, ...]:
        """What it can find."""

    def mm_per_px(self, feature: Feature) -> float:
        """The scale of the view in which `feature` must be looked for."""

    def detect(self, view: SkinView, features: Sequence[Feature]) -> dict[Feature, Detection]:
        """Finds `features`, which all share the view's scale."""
