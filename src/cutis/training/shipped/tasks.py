"""The three shipped networks, and what each one's training scenes hold."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from numpy.random import Generator

from cutis.face.view import SkinView
from cutis.features.model import Output
from cutis.synthetic import clutter, lesions
from cutis.synthetic.fields import log_uniform, skin_area_mm2
from cutis.synthetic.lines import draw_wrinkles
from cutis.synthetic.scene import Mark, Texture


@dataclass(frozen=True)
class Task:
    name: str
    outputs: tuple[Output, ...]
    mm_per_px: float
    widths: tuple[int, ...]
    draw: Callable[[Generator, SkinView], list[Mark]]
    coarsest_photo: float  # The mm per pixel of the coarsest real photo to draw on.
    coarsest_camera: float
    steps: tuple[int, int]  # Of the first phase and of the second.
    photo_repeats: int = 4  # How much more often a photograph is drawn on than a generated face.
    harshness: float = 1.0  # Scales the noise and the sparkle.
    upright: bool = False  # Whether the way up tells the network something.
    # By output, the loss's weight on the difference between two shots of a scene, in the second phase.
    steadiness: tuple[float, ...] = ()
    scene_px: int = 224
    patch_px: int = 96
    batch: int = 14


def _some(rng: Generator, view: SkinView, chance: float, fewest: float, most: float) -> int:
    """A count for `view`, by `chance`, from `fewest` to `most` in 10 square centimetres."""
    return round(float(log_uniform(rng, fewest, most)) * skin_area_mm2(view) / 1000) * (rng.random() < chance)


def _clutter(rng: Generator, view: SkinView) -> list[Mark]:
    return [
        *clutter.draw_stray_hair(rng, view, _some(rng, view, 0.3, 0.5, 5)),
        *clutter.draw_tufts(rng, view, int(rng.random() < 0.15)),
        *clutter.draw_stubble(rng, view, _some(rng, view, 0.15, 40, 400)),
        *(clutter.draw_glasses(rng, view) if rng.random() < 0.07 else []),
        *(clutter.draw_shadow(rng, view) if rng.random() < 0.1 else []),
    ]


def _lesion_scene(rng: Generator, view: SkinView) -> list[Mark]:
    return [
        *lesions.draw_texture(rng, view),
        # Few of the photographs show dark skin, on which glints and noise stand out more.
        Texture(melanin=rng.uniform(0.1, 0.4) * (rng.random() < 0.3)),
        *lesions.draw_pores(rng, view, rng.uniform(0.1, 0.4) * (rng.random() < 0.35)),
        *lesions.draw_acne(rng, view, _some(rng, view, 0.85, 2, 14)),
        *lesions.draw_flat_marks(rng, view, _some(rng, view, 0.75, 3, 35)),
        *(lesions.draw_redness(rng, view) if rng.random() < 0.35 else []),
        *lesions.draw_swellings(rng, view, _some(rng, view, 0.6, 2, 15)),
        *lesions.draw_raised_moles(rng, view, int(rng.integers(3))),
        *lesions.draw_goosebumps(rng, view, _some(rng, view, 0.35, 15, 120)),
        *lesions.draw_spots(rng, view, _some(rng, view, 0.7, 1, 10)),
        *draw_wrinkles(rng, view, 10 * (rng.random() < 0.1)),
        *_clutter(rng, view),
    ]


def _wrinkle_scene(rng: Generator, view: SkinView) -> list[Mark]:
    if rng.random() < 0.08:  # In a close-up, lines may lie anywhere and run any way.
        view = replace(view, landmarks=None)
    return [
        *lesions.draw_texture(rng, view, rng.uniform(0.2, 1)),
        *draw_wrinkles(rng, view, int(rng.integers(6, 32)) * (rng.random() < 0.7), rng.uniform(0.7, 1.4)),
        *lesions.draw_acne(rng, view, _some(rng, view, 0.15, 0.5, 5)),
        *lesions.draw_spots(rng, view, _some(rng, view, 0.15, 0.5, 8)),
        *_clutter(rng, view),
    ]


def _pore_scene(rng: Generator, view: SkinView) -> list[Mark]:
    return [
        *lesions.draw_texture(rng, view, rng.uniform(0.1, 0.9)),
        *lesions.draw_pores(
            rng, view, rng.uniform(0.25, 1.3) * (rng.random() < 0.75), rng.uniform(0.13, 0.45)
        ),
        *lesions.draw_specks(rng, view, _some(rng, view, 0.6, 15, 120)),
        *lesions.draw_acne(rng, view, _some(rng, view, 0.2, 2, 10)),
        *lesions.draw_spots(rng, view, _some(rng, view, 0.4, 3, 25)),
        *draw_wrinkles(rng, view, 4 * (rng.random() < 0.3)),
        *_clutter(rng, view),
    ]


LESIONS = Task(
    "lesions",
    ("acne", "acne_centres", "spots", "spots_centres"),
    mm_per_px=0.3,
    widths=(32, 64, 80, 96),
    draw=_lesion_scene,
    coarsest_photo=0.55,
    coarsest_camera=0.6,
    steps=(3000, 14000),
    steadiness=(4, 8, 8, 28),  # More for acne would favour flat red marks, which are steadier than glints.
    batch=8,
)
WRINKLES = Task(
    "wrinkles",
    ("wrinkles",),
    mm_per_px=0.4,
    widths=(16, 32, 64, 96),
    draw=_wrinkle_scene,
    coarsest_photo=0.85,
    coarsest_camera=0.7,
    steps=(3500, 10000),
    photo_repeats=1,
    harshness=0.6,
    upright=True,
    scene_px=320,
    patch_px=128,
    batch=8,
)
PORES = Task(
    "pores",
    ("pores",),
    mm_per_px=0.1,
    widths=(16, 32, 32),
    draw=_pore_scene,
    coarsest_photo=0.4,
    coarsest_camera=0.2,
    steps=(4000, 6000),
    harshness=0.9,
    scene_px=192,
    patch_px=64,
    batch=16,
)
TASKS = {task.name: task for task in (LESIONS, WRINKLES, PORES)}
