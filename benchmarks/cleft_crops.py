"""Whether crops of the nose and mouth are found and score as whole faces do, and other pictures are refused.

CUTIS_DATA=... python benchmarks/cleft_crops.py WORK_FOLDER
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from cleft_accuracy import DATA, held_out_faces
from cleft_anomalies import GRADES, draw_anomaly
from sklearn.metrics import roc_auc_score

from cutis.cleft.frame import place_by_mesh
from cutis.cleft.locate import locate
from cutis.cleft.network import NetworkNormaliser
from cutis.cleft.options import Scoring
from cutis.cleft.scoring import score
from cutis.errors import PhotoError
from cutis.photo.load import load_photo

EVERY = 3  # Faces
# Left, top, right and bottom of a crop, in millimetres from the philtrum
TIGHTEST, LOOSEST = (-32, -28, 32, 26), (-60, -42, 60, 50)
FOREHEAD_AND_EYES = (-55, -100, 55, -35)


def crop(pixels, placement, box_mm):
    centre = (placement.window.x, placement.window.y)
    corners = np.reshape(box_mm, (2, 2)) / placement.mm_per_px + centre
    (left, top), (right, bottom) = corners.clip(0).astype(int)
    return load_photo(pixels[top:bottom, left:right]), centre - np.array([left, top])


def outcome(photo):
    try:
        return locate(photo).found_by
    except PhotoError as error:
        return error.code


def main(work):
    normaliser, rng = NetworkNormaliser(), np.random.default_rng(0)
    rows, others = [], Counter()
    for number, face in enumerate(held_out_faces(work)[::EVERY]):
        pixels, whole = load_photo(face.path).pixels, place_by_mesh(face.mesh)
        grade = 0 if number % 2 else 2 + number // 2 % 4
        drawn = load_photo(draw_anomaly(pixels, face.mesh, GRADES[grade], rng)[0])
        photo, centre = crop(drawn.pixels, whole, TIGHTEST + rng.random(4) * np.subtract(LOOSEST, TIGHTEST))
        if number % 3 == 0:
            others[outcome(crop(pixels, whole, FOREHEAD_AND_EYES)[0])] += 1
        try:
            found = locate(photo)
        except PhotoError as error:
            rows.append({"found_by": error.code, "grade": grade})
            continue
        off_mm = np.hypot(*(centre - (found.window.x, found.window.y))) * whole.mm_per_px
        severity, of_face = (
            score(normaliser(each, place), each.size, Scoring()).severity
            for each, place in ((photo, found), (drawn, whole))
        )
        moved = abs(severity - of_face)
        rows.append(
            {
                "found_by": found.found_by,
                "grade": grade,
                "off_mm": off_mm,
                "severity": severity,
                "moved": moved,
            }
        )
    table = pd.DataFrame(rows)
    print(pd.crosstab(table.found_by, table.grade))
    scored = table.dropna()
    print(scored[["off_mm", "moved"]].quantile([0.5, 0.95, 1]).round(2))
    print(f"AUC of gaps in crops: {roc_auc_score(scored.grade > 0, scored.severity):.3f}")
    others.update(outcome(load_photo(path)) for path in sorted(DATA.glob("eval/charts/*.jpg")))
    print("foreheads and charts:", dict(others))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
