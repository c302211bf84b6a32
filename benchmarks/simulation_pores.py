"""Shrinks plain pores that the renderer did not draw, and measures them at their known places.

python benchmarks/simulation_pores.py [RATIO]
"""

import sys
from itertools import product

import numpy as np
from simulation_planted import TONES, Scene, share_left
from validity.dots import SIDE_MM, TINTS, places_mm, shoot, with_dots

import cutis

WIDTH_MM, DEPTH = 0.4, 0.2
SCALES = (0.05, 0.08, 0.12)
TARGET = 0.03


def plain_pores(tone, tint, shape, mm_per_px):
    side = round(SIDE_MM / mm_per_px)
    skin, places = np.full((side, side, 3), TONES[tone], np.float32), places_mm(0.2)
    planted = with_dots(skin, mm_per_px, places, shape, WIDTH_MM, DEPTH, tint)
    circles = np.column_stack([places / mm_per_px - 0.5, np.full(len(places), WIDTH_MM / 2 / mm_per_px)])
    return Scene("pores", mm_per_px, shoot(skin, 0), shoot(planted, 0), None, circles)


def darkness_left(scene, pixels):
    """Scaling a pore changes its summed darkness as it does its area, and no threshold is involved."""
    clear, planted, now = (each[..., 1].mean() for each in (scene.clear, scene.planted, pixels))
    return (clear - now) / (clear - planted)


def main(ratio=0.7):
    print("Applied, stated, area at half depth, summed darkness")
    rows = []
    for case in product(("light", "dark"), TINTS, ("disc", "Gaussian"), SCALES):
        scene = plain_pores(*case)
        try:
            result = cutis.simulate(scene.planted, pores=ratio, closeup=True, mm_per_px=scene.mm_per_px)
        except cutis.PhotoError as error:
            print(*case, "refused:", error)
            continue
        change, pixels = result.changes["pores"], result.pixels
        rows.append([change.applied, change.reached, share_left(scene, pixels), darkness_left(scene, pixels)])
        print(*case, np.round(rows[-1], 3), flush=True)
    for title, left in zip(("stated", "area", "darkness"), np.transpose(rows)[1:], strict=True):
        close = (abs(left - ratio) <= TARGET).sum()
        print(f"{title}: {close} of {len(left)} within {TARGET}; from {left.min():.3f} to {left.max():.3f}")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
