"""The parts of a training scene that every network shares: real skin, clutter and real labels."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from cutis.arrays import SQUARE, Array, Map, Mask
from cutis.face.view import SkinView
from cutis.features.model import Output
from cutis.synthetic import clutter
from cutis.synthetic.fields import log_uniform, skin_area_mm2
from cutis.synthetic.scene import Mark
from cutis.synthetic.shapes import Blobs
from cutis.training.shipped.sources import Source

ENOUGH_SKIN = 0.6
FOCUSED_SHARE = 0.8
OFF_SKIN_WEIGHT = 0.15  # Real hair, lashes and lips teach too, should a skin mask let them through.


@dataclass(frozen=True)
class Scene:
    view: SkinView  # The real skin, before anything is painted on it.
    real: dict[Output, Array]  # The crop of `Source.labels`, from 0 to 1.
    marks: list[Mark]
    painted: SkinView  # With the marks on it, before the camera.

    def with_real_labels(self, output: Output, rendered: Map) -> tuple[Map, Map]:
        """The target and the loss weights, once the photo's own labels join the `rendered` target."""
        weight = np.where(self.view.skin, np.float32(1), np.float32(OFF_SKIN_WEIGHT))
        if output not in self.real:
            return rendered, weight
        target, doubt = cv2.split(self.real[output])
        is_rendered = cv2.dilate((rendered > 0.1).view(np.uint8), SQUARE) > 0
        return np.maximum(rendered, target), weight * np.maximum(1 - doubt, is_rendered)

    def blobs(self, feature: str) -> list[Blobs]:
        return [mark for mark in self.marks if isinstance(mark, Blobs) and mark.feature == feature]


def crop(
    rng: Generator, source: Source, mm_per_px: float, scene_px: int
) -> tuple[SkinView, dict[str, Array]]:
    """A turned and zoomed square of `source` about a point of its skin, and of its labels."""
    whole = source.stored
    step = mm_per_px / whole.mm_per_px * rng.uniform(0.85, 1.3)
    side = min(round(scene_px * step), *whole.skin.shape)
    centre = corner_on_skin(rng, whole.skin, side, tries=12)[::-1] + side / 2
    if len(source.focus) and rng.random() < FOCUSED_SHARE:
        centre = rng.choice(source.focus) + rng.uniform(-side / 4, side / 4, 2)
    matrix: Array = cv2.getRotationMatrix2D(centre.astype(float).tolist(), rng.normal(0, 8), 1 / step)
    matrix[:, 2] += scene_px / 2 - centre

    def warp(image: Array, flags: int = cv2.INTER_LINEAR) -> Array:
        return cv2.warpAffine(image, matrix, (scene_px,) * 2, flags=flags, borderMode=cv2.BORDER_REFLECT)

    view = SkinView(
        np.multiply(warp(whole.rgb, cv2.INTER_CUBIC), 1 / 255, dtype=np.float32),
        warp(whole.skin.view(np.uint8), cv2.INTER_NEAREST) > 0,
        mm_per_px,
        whole.photo_mm_per_px,
        np.eye(2, 3),
        None if whole.landmarks is None else whole.landmarks @ matrix[:, :2].T + matrix[:, 2],
    )
    return view, {name: warp(label) * np.float32(1 / 255) for name, label in source.labels.items()}


def corner_on_skin(rng: Generator, skin: Mask, side: int, tries: int) -> Array:
    """The row and column of a square's corner: the first of some tries that is mostly skin, or the best."""
    corners = rng.integers(np.subtract(skin.shape, side - 1), size=(tries, 2))
    shares = [skin[top : top + side : 8, left : left + side : 8].mean() for top, left in corners.tolist()]
    return corners[np.minimum(shares, ENOUGH_SKIN).argmax()]


def draw_count(rng: Generator, view: SkinView, chance: float, fewest: float, most: float) -> int:
    """With probability `chance`, a count of `fewest` to `most` per 10 square centimetres; otherwise 0."""
    return round(float(log_uniform(rng, fewest, most)) * skin_area_mm2(view) / 1000) * (rng.random() < chance)


def draw_clutter(rng: Generator, view: SkinView) -> list[Mark]:
    return [
        *clutter.draw_stray_hair(rng, view, draw_count(rng, view, 0.3, 0.5, 5)),
        *clutter.draw_tufts(rng, view, int(rng.random() < 0.15)),
        *clutter.draw_stubble(rng, view, draw_count(rng, view, 0.15, 40, 400)),
        *(clutter.draw_glasses(rng, view) if rng.random() < 0.07 else []),
        *(clutter.draw_shadow(rng, view) if rng.random() < 0.1 else []),
    ]


def plainness(blobs: Blobs, usual_radius_mm: float, faintest: float, plainest: float) -> Array:
    """How plain each mark is to see, from 0 to 1.

    Spots and pores fade into clear skin without a break. For a mark of the usual radius, the target
    rises between two optical densities, so that the threshold sets how plain a mark must be to count.
    """
    density = blobs.each("melanin") + blobs.each("blood") + blobs.each("shade")
    seen = density * np.minimum(blobs.each("radius_mm") / usual_radius_mm, 1.5) ** 0.8
    return np.interp(np.log(seen), np.log([faintest, plainest]), (0, 1)).astype(np.float32)


def dilate_mm(mask: Mask, by_mm: float, view: SkinView) -> Mask:
    return cv2.dilate(mask.view(np.uint8), SQUARE, iterations=round(by_mm / view.mm_per_px)) > 0
