"""Yield, landmarks and scale on real photos: `python benchmarks/faces.py [SHEET_FOLDER]`.

With a folder, it also writes contact sheets of the masks and regions there.
"""

import os
import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from reshoots import reshoot

import cutis
from cutis.batch.pool import run_each
from cutis.files import write_bytes
from cutis.photo.encode import png_bytes
from cutis.photo.load import load_photo
from cutis.report.overlays import edges

DATA = Path(os.environ["CUTIS_DATA"])
SETS = {
    "London front": "train/london/*_front/*.jpg",
    "London three-quarter": "train/london/*_3quarter/*.jpg",
    "London profile": "train/london/*_profile/*.jpg",
    "Clinic (acne)": "eval/acne/*.jpg",
    "In the wild (spots)": "eval/spots/*.jpg",
}
SHOWN = ("lightness", "texture_idm", "acne_count", "spot_count", "wrinkle_score", "pore_count")
THUMBNAIL = (168, 216)
SHEET = (8, 5)


def thumbnail(analysis):
    def small(image, method=cv2.INTER_NEAREST):
        return cv2.resize(image, THUMBNAIL, interpolation=method)

    picture = small(analysis.picture.image, cv2.INTER_AREA)
    skin = small(analysis.masks.layers["skin"].image.view(np.uint8)) > 0
    picture[~skin] = picture[~skin] // 2 + (0, 0, 100)
    picture[edges(small(analysis.region_map.image)) & skin] = 255
    return picture


def measure(path):
    analysis = cutis.analyze(path)
    return analysis.to_dict(), thumbnail(analysis)


def write_sheets(pictures, stem):
    columns, rows = SHEET
    for start in range(0, len(pictures), columns * rows):
        page = pictures[start : start + columns * rows]
        page += [page[0] * 0] * (-len(page) % columns)
        sheet = np.vstack([np.hstack(page[at : at + columns]) for at in range(0, len(page), columns)])
        write_bytes(Path(f"{stem} {start}.png"), png_bytes(sheet))


def report_yield(sheets):
    results, table = {}, {}
    for name, pattern in SETS.items():
        outcomes = dict(run_each(measure, sorted(DATA.glob(pattern))))
        done = {path: each for path, each in outcomes.items() if not isinstance(each, cutis.PhotoError)}
        results |= {(path.parent.name, path.stem): result for path, (result, _) in done.items()}
        counts = Counter(measure for result, _ in done.values() for measure in result["regions"]["face"])
        shares = {"measured": len(done), **{measure: counts[measure] for measure in SHOWN}}
        table[name] = {"photos": len(outcomes)} | {key: 100 * n / len(outcomes) for key, n in shares.items()}
        print(name, "refused:", [path.name for path in outcomes if path not in done])
        if sheets:
            write_sheets([picture for _, picture in done.values()], sheets / name)
    print(pd.DataFrame(table).T.round(1).to_string())
    return results


def report_landmarks(results):
    fronts = {person: each for (folder, person), each in results.items() if folder == "neutral_front"}
    points = pd.read_csv(DATA / "train/london/neutral_front_landmarks.csv", dtype={"subject": str})
    errors = []
    for person, truth in points.query("point < 2").groupby("subject")[["x", "y"]]:
        pupils = truth.to_numpy()
        gaps = np.linalg.norm(fronts[person]["pupils"] - pupils, axis=1)
        errors += list(100 * gaps / np.linalg.norm(pupils[1] - pupils[0]))
    print(f"Pupil error, % of the eye distance: mean {np.mean(errors):.2f}, worst {max(errors):.2f}")
    for view in ("3quarter", "smiling_front"):
        change = [
            100 * (each["mm_per_px"] / fronts[person]["mm_per_px"] - 1)
            for (folder, person), each in results.items()
            if folder.endswith(view)
        ]
        print(f"Scale, {view} against neutral front: {np.mean(change):+.1f}%, SD {np.std(change):.1f}%")


def scale_variation(path):
    rng = np.random.default_rng(int(path.stem))
    shots = (reshoot(load_photo(path).pixels, rng) for _ in range(4))
    scales = [cutis.analyze(jpeg, measures="area").mm_per_px * zoom for jpeg, zoom in shots]
    return 100 * np.std(scales, ddof=1) / np.mean(scales)


if __name__ == "__main__":
    report_landmarks(report_yield(Path(sys.argv[1]) if sys.argv[1:] else None))
    people = sorted(DATA.glob("train/london/neutral_front/*.jpg"))[::3]
    variation = [each for _, each in run_each(scale_variation, people)]
    print(f"Scale on re-shoots, CV: median {np.median(variation):.2f}%, worst {max(variation):.2f}%")
