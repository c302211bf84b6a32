"""Halves of faces under the changes that must not move an age: light, camera, framing and coverings."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cutis.arrays import Array, Mask, Rgb
from cutis.face.unwrap import unwrap
from cutis.measures.age import halves, network_input
from cutis.training.age.faces import Face

BALANCE_YEARS = 6.0
BALANCE_POWER = 0.6
SMILE_WEIGHT = 1.5  # Few generated faces smile, and the folds of a smile must not pass for age.
SEVERAL_VIEWS_WEIGHT = 1.5  # Those people are real, and show what a smile and a turn do to one face.


@dataclass(frozen=True)
class Person:
    age: float
    halves: list[tuple[Rgb, Mask]]  # Of all of their photos
    smile: float  # The broadest, as in `Expression`


def halves_of(face: Face) -> list[tuple[Rgb, Mask]]:
    return list(halves(*unwrap(face.rgb / np.float32(255), face.skin, face.mesh)).values())


def chances(people: Sequence[Person]) -> Array:
    """How often to draw each person. Rare ages come more often, or estimates lean to common ones."""
    ages = np.array([each.age for each in people])
    alike = np.exp(-0.5 * np.square((ages[:, None] - ages) / BALANCE_YEARS)).sum(axis=1)
    weights = alike**-BALANCE_POWER * [SEVERAL_VIEWS_WEIGHT if len(each.halves) > 2 else 1 for each in people]
    weights *= [1 + SMILE_WEIGHT * each.smile for each in people]
    return weights / weights.sum()


def draw_input(rng: np.random.Generator, rgb: Rgb, skin: Mask) -> Array:
    rgb, skin = _moved(rng, rgb, skin)
    image = network_input(_photographed(rng, _lit(rng, rgb)), _covered(rng, skin))
    grey = image.mean(axis=0)
    return (grey + (image - grey) * rng.uniform(0, 1.5)) * np.exp(rng.normal(0, 0.15))


def _moved(rng: np.random.Generator, rgb: Rgb, skin: Mask) -> tuple[Rgb, Mask]:
    """A smooth warp, like an error of the landmarks."""
    height, width = skin.shape
    shifts = (rng.normal(0, 1.6, (6, 3, 2)) + rng.normal(0, 1.5, 2)).astype(np.float32)
    x, y = cv2.split(cv2.resize(shifts, (width, height), interpolation=cv2.INTER_CUBIC))
    x, y = x + np.arange(width, dtype=np.float32), y + np.arange(height, dtype=np.float32)[:, None]
    if rng.random() < 0.5:  # Whole pixels keep the photo's own sharpness.
        x, y = x.round(), y.round()
    colour, share = (
        cv2.remap(part, x, y, cv2.INTER_LINEAR) for part in (rgb * skin[..., None], skin * np.float32(1))
    )
    return colour / np.maximum(share, 0.5)[..., None], share > 0.5


def _lit(rng: np.random.Generator, rgb: Rgb) -> Rgb:
    light = np.exp(rng.normal(0, 0.08, (5, 3, 1)) + rng.normal(0, 0.012, (5, 3, 3)) + rng.normal(-0.1, 0.2))
    field = cv2.resize(light.astype(np.float32), rgb.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return np.minimum(rgb * field, 1)


def _photographed(rng: np.random.Generator, rgb: Rgb) -> Rgb:
    """Softer or sharper, and noisy. Blur across alone is what a turned head gives."""
    if rng.random() < 0.6:
        sigma_px = rng.uniform(0.4, 0.9)
        soft = cv2.GaussianBlur(rgb, (5, 5), sigma_px * rng.uniform(1, 1.5), sigmaY=sigma_px)
        rgb = rgb + (soft - rgb) * rng.uniform(-1, 1)
    if rng.random() < 0.6:  # Generated skin is smoother than real skin of its age.
        grain = cv2.GaussianBlur(
            rng.standard_normal(rgb.shape[:2], np.float32), (0, 0), rng.uniform(0.3, 1.5)
        )
        rgb = rgb * (1 + grain[..., None] / grain.std() * rng.uniform(0, 0.025))
    return rgb.clip(0, 1)


def _covered(rng: np.random.Generator, skin: Mask) -> Mask:
    """Without the skin that a fringe, a beard, glasses or hair at the side would hide."""
    height, width = skin.shape
    shown: Array = skin.astype(np.uint8)
    if rng.random() < 0.3:
        shown = cv2.erode(shown, np.ones((3, 3), np.uint8))
    for chance, centre, axes in (
        (0.25, (0.5, 0.0), (1.2, 0.3)),
        (0.15, (0.3, 1.0), (1.0, 0.35)),
        (0.25, (1.0, 0.5), (0.35, 0.7)),
        (0.5, rng.random(2), (0.4, 0.17)),
    ):
        if rng.random() < chance:
            place = np.multiply(centre, (width, height)), 2 * rng.uniform(0.5, 1, 2) * axes * (width, height)
            cv2.ellipse(shown, (*map(tuple, place), rng.normal(0, 12)), (0,), -1)  # type: ignore[arg-type]
    return shown > 0
