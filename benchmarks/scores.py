"""The scores on real faces: their spread, and how far light, resolution, skin tone and pose move them.

    python benchmarks/scores.py [--every 2]

The photos are found through CUTIS_DATA. Every snapshot is scored, and one in `--every` is also altered.
"""

import argparse
import os
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import cutis
from cutis.photo.colour import to_linear, to_srgb
from cutis.photo.encode import to_uint8
from cutis.scores.concerns import CONCERNS

NAMES = [name for name in CONCERNS if name != "pores"]
MEASURES = [*(CONCERNS[name].measure for name in NAMES), "ita", "acne_grade"]
END = 5  # A score this near 0 or 100 is at an end.
LONDON_PEOPLE = 20


def relit(gains):
    return lambda pixels: to_uint8(to_srgb(to_linear(pixels / np.float32(255)) * gains))


EDITS = {
    "1/3 stop darker": relit(2 ** (-1 / 3)),
    "1/3 stop lighter": relit(2 ** (1 / 3)),
    "warmer light": relit(np.array([1, 0.93, 0.82])),
}


def halved(pixels):
    return cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def analyse(path, edit=None):
    pixels = cutis.load_photo(path).pixels
    return cutis.analyze(edit(pixels) if edit else pixels, measures=MEASURES)


def scored(paths, edit=None):
    """A row for each photo: its scores and its ITA."""
    rows = {}
    for path in paths:
        try:
            result = analyse(path, edit)
        except cutis.PhotoError:
            rows[path.name] = {}
            continue
        scores = {name: each.score for name, each in result.scores.items()}
        rows[path.name] = scores | {"ita": result.regions["face"].get("ita")}
    return pd.DataFrame(rows.values(), list(rows), [*NAMES, "ita"], float)


def tone_gap(table, name):
    """The darkest third's median less the lightest third's, once the trend with age is removed."""
    table = table.dropna(subset=[name, "ita"])
    residual = table[name] - np.polyval(np.polyfit(table["age"], table[name], 1), table["age"])
    dark, light = table["ita"].quantile([1 / 3, 2 / 3])
    return residual[table["ita"] <= dark].median() - residual[table["ita"] >= light].median()


def spread(table):
    scores = table[NAMES]
    figures = {
        "given, %": 100 * scores.notna().mean(),
        **{f"percentile {percent}": scores.quantile(percent / 100) for percent in (10, 50, 90)},
        "at the ends, %": 100 * ((scores <= END) | (scores >= 100 - END)).sum() / scores.count(),
        "Spearman with age": scores.corrwith(table["age"], method="spearman"),
        "darkest - lightest": {name: tone_gap(table, name) for name in NAMES},
    }
    print(pd.DataFrame(figures).T[NAMES].round(2).to_string())


def moves(title, before, after):
    change = (after - before)[NAMES]
    figures = {
        "pairs": change.count(),
        "mean change": change.mean(),
        "median move": change.abs().median(),
        "over 5 points, %": 100 * (change.abs() > 5).sum() / change.count(),
        "largest move": change.abs().max(),
    }
    print(f"\n{title}\n{pd.DataFrame(figures).T.round(1).to_string()}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=2)
    every, data = parser.parse_args().every, Path(os.environ["CUTIS_DATA"])

    paths = sorted(data.glob("eval/ages/*.jpg"))
    table = scored(paths)
    ages = pd.read_csv(data / "eval/ages/estimated_ages.csv", index_col="photo")["estimated_age"]
    spread(table.assign(age=ages))
    for title, edit in EDITS.items():
        moves(title, table, scored(paths[::every], edit))

    large = sorted(data.glob("eval/wrinkles/photos/*"))
    moves("half the resolution", scored(large), scored(large, halved))
    fronts = sorted(data.glob("train/london/neutral_front/*"))[:LONDON_PEOPLE]
    studio = scored(fronts)
    for view in ("smiling_front", "neutral_left_3quarter"):
        moves(view, studio, scored(path.parents[1] / view / path.name for path in fronts))

    clinic = sorted(data.glob("eval/acne/*.jpg"))[:: 2 * every]
    acne = scored(clinic)["acne"].dropna()
    grade = pd.Series([int(name.removeprefix("grade")[0]) for name in acne.index], acne.index)
    print(f"\nacne: {len(acne)} photos, Spearman {acne.corr(grade, method='spearman'):.2f} with the grade")


if __name__ == "__main__":
    main()
