"""The network for pores: its scenes, its target, and its labels on real close-ups."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from cutis.arrays import Map
from cutis.face.view import SkinView
from cutis.features.encoding import BLACK
from cutis.features.model import Output
from cutis.synthetic import lesions
from cutis.synthetic.fields import log_uniform
from cutis.synthetic.lines import draw_wrinkles
from cutis.synthetic.pores import draw_plain_pores, draw_pores, draw_specks
from cutis.synthetic.scene import Mark
from cutis.synthetic.shapes import Blobs, blob_pixels
from cutis.training.shipped import review
from cutis.training.shipped.scenes import Scene, dilate_mm, draw_clutter, draw_count, plainness
from cutis.training.shipped.sources import Source, Sources, pack_label, select_closeups, select_faces
from cutis.training.shipped.task import Predict, Task

FACE_MM_PER_PX = 0.3  # Faces are too coarse to show pores, and serve as backgrounds only.
COARSEST_PHOTO = 0.4  # In mm per pixel.
PORE_PLAINNESS = (0.2, 0.01, 0.04)
WIDEST_RADIUS_MM, LONGEST_ASPECT = 0.62, 4.5  # Of anything that could pass for a pore.
DOUBTFUL_DARKNESS = 0.04
# A small, deep pore has few pixels and looks much like stubble, so it gets extra weight, by its radius in mm.
DEEP_DENSITY, SMALL_DEEP_WEIGHT = 0.18, ((0.14, 0.3), (8.0, 0.0))
FLAT_CONTRAST = 0.6
SURE_PORE = (0.1, 0.7)  # The scores between which a real pore's target rises from 0 to 1.


def _draw(rng: Generator, view: SkinView) -> list[Mark]:
    others = [*lesions.draw_spots(rng, view, draw_count(rng, view, 0.5, 5, 40)), *draw_clutter(rng, view)]
    return [
        *lesions.draw_texture(rng, view, rng.uniform(0.05, 0.9)),
        *_draw_pores(rng, view),
        *draw_specks(rng, view, draw_count(rng, view, 0.5, 15, 120)),
        *lesions.draw_acne(rng, view, draw_count(rng, view, 0.2, 2, 10)),
        *draw_wrinkles(rng, view, 4 * (rng.random() < 0.3)),
        *map(_without_lookalikes, others),
    ]


def _draw_pores(rng: Generator, view: SkinView) -> list[Mark]:
    """None, pits, plain dots, or both: deep pores must not hide the faint ones between them."""
    kind = rng.choice(["none", "pits", "dots", "both"], p=(0.22, 0.42, 0.21, 0.15))
    marks = []
    if kind in ("pits", "both"):
        depth = float(log_uniform(rng, 1, 8)) if rng.random() < 0.2 else 1.0
        marks += draw_pores(rng, view, rng.uniform(0.25, 1.3), float(log_uniform(rng, 0.11, 0.45)), depth)
    if kind in ("dots", "both"):
        radius_mm = float(log_uniform(rng, 0.085, 0.5))
        per_mm2 = min(float(log_uniform(rng, 0.05, 1.2 if kind == "dots" else 0.4)), (3.2 * radius_mm) ** -2)
        marks += draw_plain_pores(rng, view, per_mm2, radius_mm)
    return marks


def _without_lookalikes(mark: Mark) -> Mark:
    """Leaves out the freckles and stubble that have a pore's size and shape.

    Only their darkness would set them apart, and a network that learns this misses the deepest pores.
    """
    if not isinstance(mark, Blobs):
        return mark
    return mark.only((mark.each("radius_mm") > WIDEST_RADIUS_MM) | (mark.each("aspect") > LONGEST_ASPECT))


def _supervise(scene: Scene, output: Output) -> tuple[Map, Map]:
    """The target is the share of each pixel that lies within a pore's half depth, times its plainness."""
    target, extra = np.zeros((2, *scene.view.skin.shape), np.float32)
    for pores in scene.blobs("pores"):
        radius_px = pores.each("radius_mm") / scene.view.mm_per_px
        is_deep = pores.each("shade") + pores.each("melanin") > DEEP_DENSITY
        boost = is_deep * np.interp(pores.each("radius_mm"), *SMALL_DEEP_WEIGHT)
        for pixels, which, strength in blob_pixels(replace(pores, edge=2.0), scene.view, blur=False):
            distance = np.sqrt(-np.log2(strength))  # From the centre, in radii.
            inside = np.clip((1 - distance) * radius_px[which] + 0.5, 0, 1)
            np.maximum.at(target.reshape(-1), pixels, inside * plainness(pores, *PORE_PLAINNESS)[which])
            np.maximum.at(extra.reshape(-1), pixels, inside * boost[which])
    target, weight = scene.with_real_labels(output, target)
    return target, weight * (1 + extra)


def _photos(sources: Sources) -> list[Source]:
    return [_doubt_dots(face) for face in select_faces(sources(FACE_MM_PER_PX), COARSEST_PHOTO)]


def _doubt_dots(face: Source) -> Source:
    """Leaves a face's own small dark dots out of the loss. Enlarged, they look like wide pores."""
    light = np.log(face.view().rgb[..., 1] + np.float32(BLACK))
    around = cv2.medianBlur(light, 5)
    dots = (around - light > DOUBTFUL_DARKNESS) & face.stored.skin
    doubt = dilate_mm(dots, FACE_MM_PER_PX, face.stored)
    return replace(face, labels={"pores": pack_label(np.zeros_like(light), doubt)})


def _label_photos(sources: Sources, predict: Predict, sheets: Path) -> list[Source]:
    labelled = [propose_pores(source, predict) for source in select_closeups(sources(TASK.mm_per_px))]
    review.write_mask_sheets(sheets, "pores", labelled, 200)
    accepted = review.accepted(labelled, TASK.name)
    return [*_photos(sources), *accepted, *map(_in_flat_light, accepted)]


def _in_flat_light(closeup: Source) -> Source:
    """The same skin and labels at less contrast. Its faint pores are labelled from a clearer view of them."""
    rgb = closeup.stored.rgb
    even = cv2.GaussianBlur(rgb, (0, 0), 1.5 / closeup.stored.mm_per_px)
    flat = cv2.addWeighted(rgb, FLAT_CONTRAST, even, 1 - FLAT_CONTRAST, 0)
    return replace(closeup, stored=replace(closeup.stored, rgb=flat))


def propose_pores(source: Source, predict: Predict) -> Source:
    target = np.interp(predict(source.view())["pores"], SURE_PORE, (0, 1))
    return replace(source, labels={"pores": pack_label(target, np.zeros(target.shape, bool))})


TASK = Task(
    "pores",
    ("pores",),
    thresholds={"pores": 0.4},
    mm_per_px=0.1,
    widths=(16, 32, 32),
    draw=_draw,
    supervise=_supervise,
    photos=_photos,
    label=_label_photos,
    coarsest_camera=0.2,
    steps=(4000, 5500),
    learning_rates=(5e-3, 3e-3),
    harshness=0.9,
    scene_px=192,
    patch_px=64,
    batch=16,
)
