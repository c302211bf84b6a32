"""Both ages, against a face service's estimates and against the ages that London's people stated.

    CUTIS_DATA=... python benchmarks/validity/age.py [--set ages] [--workers N]

London's figures are from the people whom the network was not trained on. They are in the bundled reference.
"""

import argparse
import os
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import pandas as pd
from PIL import Image

import cutis
from cutis.analysis.pipeline import measure_face, open_face
from cutis.batch.pool import run_each
from cutis.photo.colour import to_linear, to_srgb
from cutis.photo.encode import to_uint8
from cutis.training.age.faces import is_held_out
from cutis.training.age.labels import known_ages
from cutis.training.photos import typology_angle

VIEWS = ("neutral_front", "smiling_front", "neutral_left_3quarter", "neutral_right_3quarter")
LIGHTS = {"half a stop darker": (0.71, 0.71, 0.71), "warmer light": (1, 0.9, 0.7)}
CASTS = {
    "magenta": (1, 0.7, 1.1),
    "blue": (0.7, 0.85, 1.25),
    "green": (0.7, 1, 0.7),
    "orange": (1, 0.7, 0.35),
}
SEPIA = np.float32([1, 0.88, 0.7])
AGES = ("apparent_age", "skin_age")


def measure(job):
    path, gains = job
    source = path
    if gains:
        rgb = np.asarray(Image.open(path)) / np.float32(255)
        source = to_uint8(to_srgb(to_linear(rgb) * np.float32(gains)))
    options = cutis.Options(measures="age,youthfulness")
    face = open_face(source, options)
    result = measure_face(face, options)
    row = {"ita": typology_angle(face)}
    for name, age in zip(
        AGES, (result.apparent_age, getattr(result.youthfulness, "skin_age", None)), strict=True
    ):
        if age:
            row |= {name: age.years, f"{name}_low": age.low, f"{name}_high": age.high}
    return row


def measured(paths, workers, gains=None):
    outcomes = run_each(measure, [(path, gains) for path in paths], workers)
    table = pd.DataFrame([{} if isinstance(row, cutis.PhotoError) else row for _, row in outcomes])
    return table.reindex(columns=table.columns.union(AGES))


def accuracy(title, table):
    print(
        f"{title}, {len(table)} photos. Guessing the mean: {(table.age - table.age.mean()).abs().mean():.1f}"
    )
    for name in AGES:
        given = table.dropna(subset=name)
        errors = given[name] - given.age
        covered = given.age.between(given[f"{name}_low"], given[f"{name}_high"])
        at_equal_age = errors - np.polyval(np.polyfit(given.age, errors, 1), given.age)
        thirds = pd.qcut(given.ita, 3, labels=False)
        gaps = [each[thirds == 0].mean() - each[thirds == 2].mean() for each in (errors, at_equal_age)]
        print(
            f"  {name}: given {len(given) / len(table):.0%}, "
            f"Spearman {given[name].corr(given.age, method='spearman'):.2f}, "
            f"error {errors.abs().mean():.1f}, "
            f"bias {errors.mean():+.1f}, covered {covered.mean():.0%}, "
            f"darkest less lightest third {gaps[0]:+.1f} (at equal age {gaps[1]:+.1f})"
        )
        by_age = errors.groupby(pd.cut(given.age, [0, 35, 55, 99]), observed=True).mean()
        print("    bias by age:", ", ".join(f"{ages} {bias:+.1f}" for ages, bias in by_age.items()))


def steadiness(title, before, after):
    for name in AGES:
        moved = (after[name] - before[name]).dropna()
        figures = f", median move {moved.abs().median():.1f}, mean {moved.mean():+.1f}" if len(moved) else ""
        print(f"  {title}: {name} given in {len(moved)} of {len(before)} pairs{figures}")


def colours(paths):
    """How far each edit of the colour moves the network's reading, whether or not cutis would withhold it."""
    options, rows = cutis.Options(measures="age"), []
    for path in paths:
        face = open_face(path, options)
        rgb = face.photo.pixels / np.float32(255)
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)[..., None]
        edits = {
            "same": rgb,
            "grey": grey.repeat(3, axis=2),
            "sepia": grey * SEPIA,
            "faded": (rgb + grey) / 2,
        }
        edits |= {name: to_srgb(to_linear(rgb) * np.float32(gains)) for name, gains in CASTS.items()}
        shown = {
            name: face.showing(cutis.load_photo(to_uint8(each.clip(0, 1)))) for name, each in edits.items()
        }
        with patch("cutis.analysis.faults.colour_faults", return_value=()):
            rows.append(
                {name: measure_face(each, options).apparent_age.years for name, each in shown.items()}
            )
    table = pd.DataFrame(rows)
    moved = table.sub(table.pop("same"), axis=0).abs().agg(["median", "max"])
    print(f"Colour, {len(table)} photos:", moved.round(1).to_string(), sep="\n")


def main(data, name, workers):
    listed = pd.read_csv(data / "eval" / name / "estimated_ages.csv")
    wild = measured([data / "eval" / name / photo for photo in listed.photo], workers)
    accuracy(f"eval/{name}", wild.assign(age=listed.estimated_age))
    colours(sorted((data / "eval" / name).glob("*.jpg"))[::16])

    stated = known_ages(data / "train")[0]
    stated = stated[list(map(is_held_out, stated.index))]
    paths = {view: [data / "train" / "london" / view / Path(p).name for p in stated.index] for view in VIEWS}
    front = measured(paths[VIEWS[0]], workers)
    accuracy("London", front.assign(age=stated.to_numpy()))
    for view in VIEWS[1:]:
        steadiness(view, front, measured(paths[view], workers))
    for light, gains in LIGHTS.items():
        steadiness(light, front, measured(paths[VIEWS[0]], workers, gains))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", default="ages", choices=["ages", "spots"])
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    main(Path(os.environ["CUTIS_DATA"]), arguments.set, arguments.workers)
