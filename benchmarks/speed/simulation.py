"""Simulating: a picture, a slider beside an analysis, and the pore warp beside `cv2.remap`."""

import itertools
import time
from functools import partial
from timeit import repeat

import cv2
import numpy as np
from inputs import ENDS, SHOTS
from timing import one_thread

import cutis
from cutis.face.view import SkinView
from cutis.photo.encode import jpeg_bytes
from cutis.simulation.display import make_preview
from cutis.simulation.prepare import prepare
from cutis.simulation.warp import enclose_pores, warp_pores
from cutis.synthetic.pores import draw_pores
from cutis.synthetic.scene import record

RATIO = 0.7
WIDTH, HEIGHT = 1920, 1080
PORES = ((750, 0.1), (3000, 0.15), (3000, 0.1), (6000, 0.1))  # How many, and the frame's mm a pixel


def run(bench):
    for name, path in bench.inputs.photos([*ENDS[:2], "12 MP, P3, pores"]).items():
        _photo(bench, name, path)
    with one_thread():
        _warp(bench)


def _photo(bench, name, path):
    prepared = prepare(path)
    assert ("pores" in prepared.features) == SHOTS[name].pores, name
    ratios = dict.fromkeys(prepared.features, RATIO)
    options = [f"--{feature.replace('_', '-')}={RATIO}" for feature in ratios]
    bench.note(f"Simulated ({name}): {', '.join(ratios)}")
    bench.row(
        "simulate",
        name,
        lambda: cutis.simulate(path, **ratios).png(),
        bench.command("simulate", path, "-o", bench.inputs.fresh().with_suffix(".png"), *options),
        bench.post("/api/simulate", photo=path, **ratios),
    )
    preview, held = make_preview(prepared), bench.post("/app/sliders", photo=path)().json()["id"]
    slider = bench.row(
        "simulate, a slider",
        name,
        lambda: jpeg_bytes(preview.draw(ratios)),
        http=bench.post(f"/app/sliders/{held}/draft", **ratios),
    )
    # The server keeps its last picture, so each request asks for another.
    steps = itertools.count(RATIO, 0.01)

    def let_go():
        bench.post(f"/app/sliders/{held}/picture", **dict.fromkeys(ratios, next(steps)))()

    bench.row("simulate, a slider let go", name, http=let_go)
    (analysis,) = bench.seconds(partial(cutis.analyze, path))
    shares = ", ".join(f"{way} {each / analysis:.2f}" for way, each in slider.items())
    bench.note(f"A slider, in analyses ({name}): {shares}")


def _warp(bench):
    def fastest(call):
        return min(repeat(call, timer=time.process_time, number=1, repeat=9))

    pixels = np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)
    x, y = np.meshgrid(np.arange(WIDTH, dtype="f4") + 0.3, np.arange(HEIGHT, dtype="f4") + 0.2)
    remap = fastest(lambda: cv2.remap(pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))
    bench.note(f"One 1080p remap takes {1000 * remap:.1f} ms on one thread. In remaps:")
    for count, mm_per_px in PORES:
        mask = _pore_mask(count, mm_per_px)
        circles = enclose_pores(mask, np.eye(2, 3))
        warp, draft = (fastest(partial(warp_pores, pixels, circles, RATIO, each)) for each in (False, True))
        enclose = fastest(partial(enclose_pores, mask, np.eye(2, 3)))
        bench.note(
            f"  {len(circles.radius):5} pores at {mm_per_px:.2f} mm/px, {mask.sum():6} px in all: "
            f"warp {warp / remap:.1f}, draft {draft / remap:.1f}, circles (once) {enclose / remap:.1f}"
        )


def _pore_mask(count, mm_per_px):
    """The renderer's pores, on the middle third of the frame, as on a cheek."""
    skin = np.zeros((HEIGHT, WIDTH), bool)
    skin[:, WIDTH // 3 : -WIDTH // 3] = True
    view = SkinView(np.empty(0), skin, mm_per_px, mm_per_px, np.eye(2, 3))
    pores = draw_pores(np.random.default_rng(0), view, 1.6 * count / (skin.sum() * mm_per_px**2))[0]
    return record(view, [pores.only(np.arange(count))], "pores")
