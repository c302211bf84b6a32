"""The warp against `cv2.remap`, and a redraw against an analysis, as ratios of CPU time on one thread.

python benchmarks/simulation_speed.py [PHOTO]
"""

import os
import sys
from functools import partial
from pathlib import Path
from time import process_time
from timeit import repeat

import cv2
import numpy as np

from cutis.analysis.pipeline import analyze
from cutis.face.view import SkinView
from cutis.features.detection import FEATURES
from cutis.features.render.lesions import draw_pores
from cutis.features.render.scene import record
from cutis.inference.runtime import set_threads
from cutis.photo.encode import jpeg_bytes
from cutis.simulation.display import display
from cutis.simulation.prepare import prepare
from cutis.simulation.warp import enclose_pores, warp_pores

WIDTH, HEIGHT = 1920, 1080


def fastest(function, times=9):
    return min(repeat(function, timer=process_time, number=1, repeat=times))


def pore_mask(count, mm_per_px):
    """The renderer's pores, on the middle third of the frame, as on a cheek."""
    skin = np.zeros((HEIGHT, WIDTH), bool)
    skin[:, WIDTH // 3 : -WIDTH // 3] = True
    view = SkinView(np.empty(0), skin, mm_per_px, mm_per_px, np.eye(2, 3))
    pores = draw_pores(np.random.default_rng(0), view, 1.6 * count / (skin.sum() * mm_per_px**2))[0]
    return record(view, [pores.only(np.arange(count))], "pores")


def time_warp():
    pixels = np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)
    x, y = np.meshgrid(np.arange(WIDTH, dtype="f4") + 0.3, np.arange(HEIGHT, dtype="f4") + 0.2)
    remap = fastest(lambda: cv2.remap(pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))
    print(f"One 1080p remap: {remap * 1e3:.1f} ms. In remaps:")
    for count, mm_per_px in ((750, 0.1), (1500, 0.1), (3000, 0.15), (3000, 0.1), (6000, 0.1)):
        mask = pore_mask(count, mm_per_px)
        circles = enclose_pores(mask, np.eye(2, 3))
        warp = fastest(partial(warp_pores, pixels, circles, 0.7))
        enclose = fastest(partial(enclose_pores, mask, np.eye(2, 3)))
        print(
            f"  {len(circles.radius):5} pores of radius {circles.radius.mean():.1f} px, "
            f"{mask.sum():6} px in all: warp {warp / remap:.1f}, circles (once a photo) {enclose / remap:.1f}"
        )


def time_slider(path):
    analysis = fastest(lambda: analyze(path), 2)
    prepared, ratios = prepare(path), dict.fromkeys(FEATURES, 0.7)
    first = fastest(lambda: prepared.render(ratios), 1)
    redraw = fastest(lambda: jpeg_bytes(display(prepared, prepared.render(ratios))), 3)
    print(f"One analysis of {path.name}: {analysis:.2f} s. In analyses, with {', '.join(prepared.features)}:")
    print(f"  first drawing {first / analysis:.2f}, each later one as a JPEG {redraw / analysis:.2f}")


if __name__ == "__main__":
    set_threads(1)
    time_warp()
    time_slider(Path(sys.argv[1] if sys.argv[1:] else f"{os.environ['CUTIS_DATA']}/eval/pores/photo.png"))
