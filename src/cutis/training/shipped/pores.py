"""The network for pores: its scenes, its target, and its labels on real close-ups."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from cutis.arrays import Map
from cutis.face.view import SkinView
from cutis.features.model import Output
from cutis.synthetic import lesions
from cutis.synthetic.lines import draw_wrinkles
from cutis.synthetic.pores import draw_pores, draw_specks
from cutis.synthetic.scene import Mark
from cutis.synthetic.shapes import blob_pixels
from cutis.training.shipped import review
from cutis.training.shipped.scenes import Scene, draw_clutter, draw_count, plainness
from cutis.training.shipped.sources import Source, Sources, pack_label, select_closeups, select_faces
from cutis.training.shipped.task import Predict, Task

FACE_MM_PER_PX = 0.3  # Faces are too coarse to show pores, and serve as backgrounds only.
COARSEST_PHOTO = 0.4  # In mm per pixel.
PORE_PLAINNESS = (0.2, 0.01, 0.04)
SURE_PORE = (0.15, 0.45)  # The scores between which a real pore's target rises from 0 to 1.


def _draw(rng: Generator, view: SkinView) -> list[Mark]:
    return [
        *lesions.draw_texture(rng, view, rng.uniform(0.1, 0.9)),
        *draw_pores(rng, view, rng.uniform(0.25, 1.3) * (rng.random() < 0.75), rng.uniform(0.13, 0.45)),
        *draw_specks(rng, view, draw_count(rng, view, 0.6, 15, 120)),
        *lesions.draw_acne(rng, view, draw_count(rng, view, 0.2, 2, 10)),
        *lesions.draw_spots(rng, view, draw_count(rng, view, 0.4, 3, 25)),
        *draw_wrinkles(rng, view, 4 * (rng.random() < 0.3)),
        *draw_clutter(rng, view),
    ]


def _supervise(scene: Scene, output: Output) -> tuple[Map, Map]:
    target = np.zeros(scene.view.skin.shape, np.float32)
    for pores in scene.blobs("pores"):
        for pixels, which, strength in blob_pixels(pores, scene.view, blur=False):
            inside = np.clip((strength - 0.5) * 4 + 0.5, 0, 1)  # A soft edge at half strength.
            np.maximum.at(target.reshape(-1), pixels, inside * plainness(pores, *PORE_PLAINNESS)[which])
    return scene.with_real_labels(output, target)


def _photos(sources: Sources) -> list[Source]:
    return select_faces(sources(FACE_MM_PER_PX), COARSEST_PHOTO)


def _label_photos(sources: Sources, predict: Predict, sheets: Path) -> list[Source]:
    labelled = [propose_pores(source, predict) for source in select_closeups(sources(TASK.mm_per_px))]
    review.write_mask_sheets(sheets, "pores", labelled, 200)
    return _photos(sources) + review.accepted(labelled, TASK.name) * 2


def propose_pores(source: Source, predict: Predict) -> Source:
    target = np.interp(predict(source.view())["pores"], SURE_PORE, (0, 1))
    return replace(source, labels={"pores": pack_label(target, np.zeros(target.shape, bool))})


TASK = Task(
    "pores",
    ("pores",),
    thresholds={"pores": 0.3},
    mm_per_px=0.1,
    widths=(16, 32, 32),
    draw=_draw,
    supervise=_supervise,
    photos=_photos,
    label=_label_photos,
    coarsest_camera=0.2,
    steps=(4000, 6000),
    harshness=0.9,
    scene_px=192,
    patch_px=64,
    batch=16,
)
