"""Simulates on real photos, and measures each picture: by the loop, and by a fresh `analyze` of its PNG.

python benchmarks/simulation_photos.py [--as-measured] [--photos N] [FEATURE...]
"""

import argparse
import os
from pathlib import Path

import numpy as np
from simulation_quality import niqe, piqe

from cutis.analysis.options import Options
from cutis.analysis.pipeline import analyze
from cutis.errors import PhotoError
from cutis.features.kinds import FEATURES
from cutis.simulation.display import display
from cutis.simulation.loop import realise
from cutis.simulation.prepare import prepare
from cutis.simulation.ratios import AREAS, AS_MEASURED

RATIOS = (0.5, 0.7, 0.9)
TARGET = 0.07
SOURCES = {
    "pores": ("eval/pores/photo.png", "train/distances/15cm.jpg", "train/closeups/*.jpg"),
    "acne": ("eval/acne/*.jpg",),
    "spots": ("eval/spots/*.jpg",),
    "wrinkles": ("eval/wrinkles/photos/*.jpg",),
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


def measure(path, feature, measures):
    """For each ratio: asked, applied, reached, the fresh ratio, NIQE and PIQE before, and both after."""
    closeup = path.parent.name == "closeups"
    prepared = prepare(path, Options(closeup=closeup), [feature])
    if prepared.refused:
        raise PhotoError("refused", prepared.refused[feature].reason)
    face, before = prepared.analysis.regions["face"], quality(prepared)
    name = AS_MEASURED[feature] if AS_MEASURED[feature] in face else AREAS[feature]
    for ratio in RATIOS:
        result = realise(prepared, {feature: ratio}, measures)
        fresh = analyze(result.png(), closeup=closeup, measures=name).regions["face"].get(name, np.nan)
        change = result.changes[feature]
        reached = np.nan if change.reached is None else change.reached
        yield ratio, change.applied, reached, fresh / face[name], *before, *quality(prepared, result.photo)


def summarise(feature, rows):
    asked, _, reached, fresh, niqe_before, piqe_before, niqe_after, piqe_after = np.transpose(rows)
    print(f"{feature}: {len(rows) // len(RATIOS)} photos")
    for title, ratios in (("reached", reached), ("fresh analysis", fresh)):
        miss = np.abs(ratios - asked)
        means = ", ".join(f"{ratios[asked == ratio].mean():.2f}" for ratio in RATIOS)
        close = f"{(miss <= TARGET).sum()} of {len(miss)} within {TARGET}"
        print(f"  {title}: means {means}; {close}, worst {miss.max():.3f}")
    worse = niqe_after / niqe_before - 1
    print(f"  NIQE {niqe_before.mean():.2f} to {niqe_after.mean():.2f}, at worst {worse.max():+.1%}")
    print(f"  PIQE {piqe_before.mean():.1f} to {piqe_after.mean():.1f}")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("features", nargs="*", default=FEATURES)
    parser.add_argument("--as-measured", action="store_true")
    parser.add_argument("--photos", type=int, default=8)
    arguments = parser.parse_args()
    print("each ratio: applied, reached, fresh analysis, change in NIQE")
    for feature in arguments.features:
        rows = []
        for path in photos(feature, arguments.photos):
            try:
                own = list(measure(path, feature, AS_MEASURED if arguments.as_measured else None))
            except PhotoError as error:
                print(f"{path.name:15} refused: {error}")
                continue
            cells = (f"{row[1]:.2f} {row[2]:.2f} {row[3]:.2f} {row[6] / row[4] - 1:+6.1%}" for row in own)
            print(f"{path.name:15}", *cells, sep=" | ", flush=True)
            rows += own
        if rows:
            summarise(feature, rows)


if __name__ == "__main__":
    main()
