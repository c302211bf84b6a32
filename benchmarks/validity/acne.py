"""Whether the acne measures mean what they say: `python benchmarks/validity/acne.py [tuning]`.

Each set is split by turns in order of name. Thresholds were chosen on the first half, which `tuning` shows.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

import cutis

DATA = Path(os.environ["CUTIS_DATA"])
HALF = slice(0 if "tuning" in sys.argv else 1, None, 2)


def measure(paths, **options):
    """A row of whole-face values for each photo. That of a refused photo is empty."""
    rows = {}
    for result in cutis.analyze_photos(paths, cutis.Options(measures="acne,spots", **options)):
        row = rows[Path(result["photo"]).name] = dict(result.get("regions", {}).get("face", {}))
        if "acne_count" in row:
            acne, spots = (
                np.reshape([(each["x"], each["y"], each["radius"]) for each in found], (-1, 3))
                for found in (result["lesions"]["acne"], result["lesions"]["spots"])
            )
            row["spots_on_acne"] = (cdist(spots[:, :2], acne[:, :2]) <= acne[:, 2]).any(axis=1).sum()
    return pd.DataFrame(rows.values(), list(rows))


def clinic():
    table = measure(sorted(DATA.glob("eval/acne/*.jpg"))[HALF])
    grade = pd.Series(table.index.str[5].astype(int), table.index)
    print(f"{len(table)} clinic photos, {table['acne_grade'].count()} with a grade")
    for name in ("inflamed_count", "acne_load", "acne_count"):
        print(f"  {name} against the dermatologists' grade: {table[name].corr(grade, 'spearman'):.3f}")
    error = (table["acne_grade"] - grade).dropna().abs()
    print(f"  exact grade: {(error == 0).mean():.1%} if given, {(error == 0).sum() / len(table):.1%} of all")
    print(f"  within one grade: {(error <= 1).mean():.1%}")
    print(f"  spots also listed as acne: {table['spots_on_acne'].sum() / table['spot_count'].sum():.1%}")


def ordinary_faces():
    table = measure(sorted(DATA.glob("eval/ages/*.jpg"))[HALF]).dropna(subset="acne_count")
    ages = pd.read_csv(DATA / "eval/ages/estimated_ages.csv", index_col="photo")["estimated_age"]
    old = table[ages[table.index] > 50]
    print(f"{len(table)} ordinary faces: {(table['acne_count'] == 0).mean():.0%} have no acne at all")
    print(f"  {len(old)} over 50: median acne count {old['acne_count'].median():g},", end=" ")
    print(f"and {(old['inflamed_count'] <= 1).mean():.0%} have at most one inflamed lesion")


def series():
    for file, closeup in (("closeups/series_a.csv", True), ("cheek/series.csv", False)):
        path = DATA / "train" / file
        rating = pd.read_csv(path, index_col="photo").filter(like="rater").mean(axis=1)
        load = measure([path.with_name(name) for name in rating.index], closeup=closeup)["acne_load"]
        print(f"{file}: acne_load on {load.count()} photos against the raters' mean:", end=" ")
        print(f"{load.corr(rating, 'spearman'):.2f}")


if __name__ == "__main__":
    clinic()
    ordinary_faces()
    series()
