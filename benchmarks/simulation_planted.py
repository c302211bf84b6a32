"""Simulates on rendered skin, and measures the planted features from their known places, without a detector.

python benchmarks/simulation_planted.py [--true-masks] [--by-contrast] [FEATURE...]

`--true-masks` puts the planted masks in the detector's place, which tests the edit alone.
"""

import argparse
from contextlib import nullcontext
from dataclasses import dataclass, replace
from unittest.mock import patch

import cv2
import numpy as np

from cutis.analysis.options import Options
from cutis.features.detection import Detection
from cutis.features.kinds import FEATURES, LESIONS
from cutis.features.postprocess import to_detection
from cutis.photo.colour import to_lab
from cutis.photo.encode import to_uint8
from cutis.simulation.loop import realise
from cutis.simulation.prepare import prepare
from cutis.synthetic.lesions import draw_acne, draw_spots
from cutis.synthetic.light import draw_light
from cutis.synthetic.lines import draw_wrinkles
from cutis.synthetic.plant import plain_skin
from cutis.synthetic.pores import draw_pores
from cutis.synthetic.scene import paint, record, record_lesions

TONES = {"light": (0.9, 0.74, 0.65), "medium": (0.74, 0.54, 0.41), "dark": (0.4, 0.27, 0.2)}
RATIOS = (0.5, 0.7, 0.9, 1.15, 1.3)
NOISE = 0.002  # More would raise the deepest point of each pore, and so shrink its measured area.
FINER = 6  # Areas are counted on a grid this much finer than the photo's.


@dataclass(frozen=True)
class Scene:
    feature: str
    mm_per_px: float
    clear: np.ndarray  # The same skin and noise, without the features.
    planted: np.ndarray
    mask: np.ndarray
    places: np.ndarray  # x, y and radius

    @property
    def options(self):
        return Options(closeup=True, mm_per_px=self.mm_per_px)


def make_scene(feature, tone, seed=0, side_px=400, mm_per_px=None):
    rng = np.random.default_rng(seed)
    view = plain_skin((side_px, side_px), mm_per_px or (0.08 if feature == "pores" else 0.2), tone, seed)
    if feature == "pores":
        # Even pits in smooth skin: a lit wall or a furrow would leave no half depth to measure at.
        view = replace(view, rgb=cv2.GaussianBlur(view.rgb, (0, 0), 12))
        marks = [replace(draw_pores(rng, view, 0.4)[0], shade=0.12, melanin=0.03, height_mm=0.0)]
    else:
        draw, count = {"spots": (draw_spots, 25), "acne": (draw_acne, 20), "wrinkles": (draw_wrinkles, 8)}[
            feature
        ]
        marks = draw(rng, view, round(count * (side_px / 400) ** 2))
    light, noise = draw_light(rng, view), rng.normal(0, NOISE, view.rgb.shape).astype(np.float32)
    clear, planted = (to_uint8(paint(view, each, light).rgb + noise) for each in ([], marks))
    places = record_lesions(view, marks, feature)
    return Scene(feature, view.mm_per_px, clear, planted, record(view, marks, feature), places)


def half_depth_area(scene, pixels):
    """The summed area, in pixels, over which each pore is at least half as deep as at its deepest."""
    depth = np.log(cv2.GaussianBlur(scene.clear[..., 1].astype("f4"), (0, 0), 3) / pixels[..., 1])
    total = 0
    for x, y, radius in scene.places:
        half = round(2.5 * radius * FINER)
        to_photo = np.array([[1, 0, x * FINER - half], [0, 1, y * FINER - half]]) / FINER
        near = cv2.warpAffine(
            depth, to_photo, (2 * half + 1,) * 2, flags=cv2.INTER_LANCZOS4 | cv2.WARP_INVERSE_MAP
        )
        middle = np.s_[half - half // 4 : half + half // 4 + 1]
        _, pieces = cv2.connectedComponents((near > near[middle, middle].max() / 2).view(np.uint8))
        own = pieces[middle, middle].flat[near[middle, middle].argmax()]
        total += (pieces == own).sum()
    return total / FINER**2


def summed_contrast(scene, pixels, where):
    """The CIELAB difference from the clear skin, along the planted difference, summed over `where`."""
    clear, planted, now = (to_lab(each[where] / 255) for each in (scene.clear, scene.planted, pixels))
    along = planted - clear
    return ((now - clear) * along / np.maximum(np.linalg.norm(along, axis=1, keepdims=True), 1e-6)).sum()


def share_left(scene, pixels):
    if scene.feature == "pores":
        return half_depth_area(scene, pixels) / half_depth_area(scene, scene.planted)
    return summed_contrast(scene, pixels, scene.mask) / summed_contrast(scene, scene.planted, scene.mask)


@dataclass(frozen=True)
class TrueMasks:
    """A detector that returns what was planted."""

    masks: dict
    name = "true masks"

    def mm_per_px(self, feature):
        return 0.1 if feature == "pores" else 0.3

    def detect(self, view, features):
        def seen(feature):
            if feature not in self.masks:
                return np.zeros_like(view.skin)
            return (view.from_photo(self.masks[feature].astype(np.float32)) > 0.5) & view.skin

        def detection(feature):
            score = (mask := seen(feature)).astype(np.float32)
            if feature in LESIONS:
                return to_detection(feature, score, view, 0.5, hard=True)
            return Detection(0 * score, mask)

        return {feature: detection(feature) for feature in features}


def with_true_masks(masks):
    return patch("cutis.analysis.pipeline.load_detector", lambda *_: TrueMasks(masks))


def measure(scene, true_masks, as_measured):
    """The share of the planted area that was found, and what each ratio leaves: of all, and of that part."""
    feature = scene.feature
    with with_true_masks({feature: scene.mask}) if true_masks else nullcontext():
        prepared = prepare(scene.planted, scene.options, [feature], as_measured)
        # True masks do not follow the pores as they change, so there is no loop to close.
        draw = prepared.render if true_masks and feature == "pores" else lambda r: realise(prepared, r).photo
        pictures = [draw({feature: ratio}).pixels for ratio in RATIOS]
    near = cv2.dilate(prepared.analysis.masks[feature].view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    x, y = scene.places[:, :2].astype(int).T
    found = replace(scene, mask=scene.mask & near, places=scene.places[near[y, x]])
    left = [[share_left(part, pixels) for pixels in pictures] for part in (scene, found)]
    return near[scene.mask].mean(), np.array(left)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("features", nargs="*", default=FEATURES)
    parser.add_argument("--true-masks", action="store_true")
    parser.add_argument("--by-contrast", action="store_true")
    parser.add_argument("--seeds", type=int, default=2)
    arguments = parser.parse_args()
    print(f"Share found; then left of all, and of those found, at the ratios {RATIOS}")
    for feature in arguments.features:
        shares, misses = [], []
        for number, (name, tone) in enumerate(TONES.items()):
            for seed in range(arguments.seeds):
                scene = make_scene(feature, tone, 10 * seed + number)
                found, left = measure(scene, arguments.true_masks, not arguments.by_contrast)
                shares.append(found)
                misses.append(np.abs(left - RATIOS))
                print(f"{feature:9}{name:7}{found:5.0%}", *left.round(3))
        print(f"{feature}: {np.mean(shares):.0%} found")
        for title, miss in zip(("all", "those found"), np.swapaxes(misses, 0, 1), strict=True):
            target = 0.03 if feature == "pores" else 0.07
            close = f"{(miss <= target).sum()} of {miss.size} within {target}"
            print(f"  {title}: {close}, mean miss {np.nanmean(miss):.3f}, largest {np.nanmax(miss):.3f}")


if __name__ == "__main__":
    main()
