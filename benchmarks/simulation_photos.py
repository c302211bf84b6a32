"""Simulates on real photos, and sets each ratio asked for and stated against a fresh `analyze` of the PNG.

python benchmarks/simulation_photos.py [--by-contrast] [--photos N] [FEATURE...]
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd
from simulation_quality import niqe, piqe

from cutis.analysis.options import Options
from cutis.analysis.pipeline import analyze
from cutis.errors import PhotoError
from cutis.face import anatomy
from cutis.face.skin import near_outlines
from cutis.simulation.display import display
from cutis.simulation.loop import realise
from cutis.simulation.prepare import face_values, prepare
from cutis.simulation.ratios import MEASURES, UNSCALED

RATIOS = (0.5, 0.7, 0.9)
TARGET = 0.07
LASHES_MM = 3.5
SOURCES = {
    "pores": ("eval/pores/photo.png", "train/closeups/*.jpg"),
    "acne": ("eval/acne/*.jpg",),
    "spots": ("eval/spots/*.jpg",),
    "wrinkles": ("eval/wrinkles/photos/*.jpg",),
    "red_areas": ("eval/ages/*.jpg",),
    "dark_circles": ("train/london/neutral_front/*.jpg",),
}


def photos(feature, count):
    """Evenly spaced through each source, in order of name."""
    found = []
    for pattern in SOURCES[feature]:
        paths = sorted(Path(os.environ["CUTIS_DATA"]).glob(pattern))
        found += [
            paths[int(at)] for at in np.linspace(0, len(paths) - 1, min(count - len(found), len(paths)))
        ]
    return found[:count]


def quality(prepared, photo=None):
    """Of the face alone, since an unchanged background would dilute any harm."""
    face = display(prepared, photo)
    return np.array([niqe(face), piqe(face)])


def stray_pixels(prepared, photo):
    """How many pixels changed off the skin, on the lashes, the brows or the lips."""
    face, spared = prepared.face, ~prepared.analysis.masks["skin"]
    rim = round(1 / face.mm_per_px)  # The mask stops short of the frame, though the skin does not.
    spared = np.pad(spared[rim:-rim, rim:-rim], rim)
    if face.landmarks is not None:
        for outlines, mm in ((anatomy.EYES, LASHES_MM), ([anatomy.LIPS, *anatomy.BROWS], 1)):
            spared |= near_outlines(face.landmarks, photo.size, outlines, mm / face.mm_per_px) > 0.5
    return (photo.pixels != face.photo.pixels).any(axis=2)[spared].sum()


def measure(path, feature, as_measured):
    """A row for each ratio."""
    closeup = path.parent.name == "closeups"
    prepared = prepare(path, Options(closeup=closeup), [feature], as_measured)
    if prepared.refused:
        raise PhotoError("refused", prepared.refused[feature].reason)
    names = [MEASURES[feature], UNSCALED[feature]]
    original, (niqe_before, piqe_before) = (
        face_values(analyze(path, closeup=closeup, measures=names)),
        quality(prepared),
    )
    name = next(filter(original.get, names))
    for ratio in RATIOS:
        result = realise(prepared, {feature: ratio})
        fresh = face_values(analyze(result.png(), closeup=closeup, measures=name)).get(name, np.nan)
        change, (niqe_after, piqe_after) = result.changes[feature], quality(prepared, result.photo)
        yield {
            "before": original[name],
            "asked": ratio,
            "applied": change.applied,
            "stated": change.reached,
            "fresh": fresh / original[name],
            "cautioned": bool(change.caution),
            "stray": stray_pixels(prepared, result.photo),
            "niqe_before": niqe_before,
            "niqe_after": niqe_after,
            "piqe_before": piqe_before,
            "piqe_after": piqe_after,
        }


def summarise(feature, rows):
    mean = rows.mean()
    print(f"{feature}: {len(rows) // len(RATIOS)} photos; {rows.stray.sum()} stray pixels changed")
    for title in ("stated", "asked"):
        miss = (rows[title] - rows.fresh).abs()
        print(f"  {title} against fresh: {(miss <= TARGET).sum()} of {len(miss)}, worst {miss.max():.3f}")
    print(f"  missed without a caution: {(~(miss <= TARGET) & ~rows.cautioned).sum()}")
    print(f"  NIQE {mean.niqe_before:.2f} to {mean.niqe_after:.2f}", end=", ")
    print(f"at worst {(rows.niqe_after / rows.niqe_before - 1).max():+.1%}")
    print(f"  PIQE {mean.piqe_before:.1f} to {mean.piqe_after:.1f}")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("features", nargs="*", default=SOURCES)
    parser.add_argument("--by-contrast", action="store_true")
    parser.add_argument("--photos", type=int, default=8)
    arguments = parser.parse_args()
    print(f"The measure before; then at each of {RATIOS}: applied, stated, fresh analysis")
    for feature in arguments.features:
        rows = []
        for path in photos(feature, arguments.photos):
            try:
                own = pd.DataFrame(measure(path, feature, not arguments.by_contrast))
            except PhotoError as error:
                print(f"{path.name:15} refused: {error}")
                continue
            cells = (
                " ".join(f"{each:.2f}" for each in row)
                for row in own[["applied", "stated", "fresh"]].to_numpy(float)
            )
            print(f"{path.name:15} {own.before[0]:7.2f}", *cells, sep=" | ", flush=True)
            rows.append(own)
        if rows:
            summarise(feature, pd.concat(rows))


if __name__ == "__main__":
    main()
