"""Measures two checks of a cleft appraisal: that the lip is in view, and that a pair shows one person.

python benchmarks/cleft_checks.py
"""

import os
from collections import Counter
from itertools import permutations
from pathlib import Path

import cv2
import numpy as np
from cleft_anomalies import draw_anomaly

import cutis
from cutis.face.search import find_mesh

DATA = Path(os.environ["CUTIS_DATA"])
GAPS = ("incomplete", "complete", "bilateral")
TAPES = ((235, 232, 225), (215, 170, 135))  # White, and the colour of skin
UPPER_LIP = [206, 2, 426, 291, 13, 61]


def with_gap(path, number):
    photo = cutis.load_photo(path)
    mesh = find_mesh(photo).points
    return draw_anomaly(photo.pixels, mesh, GAPS[number % len(GAPS)], np.random.default_rng(number))[0], mesh


def with_tape(pixels, mesh, number):
    outline = cv2.convexHull(mesh[UPPER_LIP, :2].astype(np.int32))
    taped = cv2.GaussianBlur(cv2.fillConvexPoly(pixels.copy(), outline, TAPES[number % 2]), (0, 0), 0.7)
    return (
        (taped + np.random.default_rng(number).normal(0, 2, (*taped.shape[:2], 1))).clip(0, 255).astype("u1")
    )


def outcome(photo):
    try:
        return ", ".join(cutis.appraise_cleft(photo).cautions) or "scored"
    except cutis.PhotoError as error:
        return error.code


def hidden_lips():
    counts = {name: Counter() for name in ("normal", "gap", "tape")}
    for number, path in enumerate(sorted(DATA.glob("eval/spots/*.jpg"))[::4]):
        counts["normal"][found := outcome(path)] += 1
        if found in ("scored", "partly_hidden"):
            pixels, mesh = with_gap(path, number)
            counts["gap"][outcome(pixels)] += 1
            counts["tape"][outcome(with_tape(pixels, mesh, number))] += 1
    for name, each in counts.items():
        print(name, dict(each))


def mixed_up_pairs():
    paths = sorted(DATA.glob("train/london/neutral_front/*.jpg"))[1::3]
    before = [cutis.appraise_cleft(with_gap(path, number)[0]) for number, path in enumerate(paths)]
    after = [cutis.appraise_cleft(path.parents[1] / "smiling_front" / path.name) for path in paths]
    people = range(len(paths))
    for title, pairs in (("one person", zip(people, people, strict=True)), ("two", permutations(people, 2))):
        cautioned = [bool(cutis.compare_appraisals(before[i], after[j]).cautions) for i, j in pairs]
        print(f"{title}: {sum(cautioned)} of {len(cautioned)} pairs get a caution")


if __name__ == "__main__":
    hidden_lips()
    mixed_up_pairs()
