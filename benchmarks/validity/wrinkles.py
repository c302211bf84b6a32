"""Whether the wrinkle measures mean what they say: `python benchmarks/validity/wrinkles.py [PART...]`.

Every figure comes from `cutis.analyze`. The photos of `eval/ages` are split by turns in order of name. The
design was tuned on the first half, and on `eval/spots`. Their ages are a face service's estimates.
"""

import os
import sys
from pathlib import Path

import pandas as pd

import cutis

DATA = Path(os.environ["CUTIS_DATA"])
SHOWN = [
    "wrinkle_score",
    "wrinkle_length_mm",
    "resting_wrinkle_score",
    "nasolabial_fold_score",
    "lid_fold_score",
]
YOUNG, OLD = 30, 55


def measured(paths):
    """A row for each photo that was measured, under its file's name."""
    results = cutis.analyze_photos(paths, cutis.Options(measures="wrinkles"))
    rows = {Path(each["photo"]).name: each["regions"]["face"] for each in results if each["status"] == "ok"}
    return pd.DataFrame(rows).T.reindex(columns=SHOWN)


def age():
    ages = pd.read_csv(DATA / "eval/ages/estimated_ages.csv", index_col="photo")["estimated_age"].sort_index()
    table = measured([DATA / "eval/ages" / name for name in ages.index]).reindex(ages.index)
    for title, rows in (
        ("Tuning half", slice(0, None, 2)),
        ("Reported half", slice(1, None, 2)),
        ("All", slice(None)),
    ):
        part, years = table[rows], ages[rows]
        young, old = part[years < YOUNG].median(), part[years > OLD].median()
        figures = {
            "photos": part.count(),
            "Spearman": part.corrwith(years, method="spearman"),
            f"median under {YOUNG}": young,
            f"median over {OLD}": old,
            "ratio": old / young,
        }
        print(title, pd.DataFrame(figures).round(2).to_string(), sep="\n")


def smile():
    views = ("neutral_front", "smiling_front", "neutral_left_3quarter")
    tables = {view: measured(DATA / "train/london" / view) for view in views}
    neutral, smiling = tables["neutral_front"], tables["smiling_front"]
    figures = {view: table.median() for view, table in tables.items()} | {
        "median rise in a smile": (smiling - neutral).median(),
        "Spearman, neutral with smiling": neutral.corrwith(smiling, method="spearman"),
        "001 at rest": neutral.loc["001.jpg"],
    }
    print("London's medians", pd.DataFrame(figures).T.round(2).to_string(), sep="\n")


PARTS = {part.__name__: part for part in (age, smile)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - PARTS.keys():
        sys.exit(f"unknown part {unknown.pop()}: use {', '.join(PARTS)}")
    for chosen in sys.argv[1:] or PARTS:
        PARTS[chosen]()
