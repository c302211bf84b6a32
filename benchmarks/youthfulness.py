"""The youthfulness index: on simulated cohorts of known structure, and on real faces.

    python benchmarks/youthfulness.py [--cohorts 100] [--workers N]

The real faces are found through CUTIS_DATA, and skipped without it.
"""

import argparse
import os
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from PIL import Image
from simulated_people import INFORMATIVE, simulate_people

import cutis
from cutis.cohort.fit import fit_cohort, score_people
from cutis.cohort.sources import read_people
from cutis.cohort.terms import CohortMethod, fit_terms, tone_gap
from cutis.photo.colour import to_linear, to_srgb
from cutis.photo.encode import to_uint8
from cutis.youthfulness.index import YEARS_PER_POINT, index_change, published_age
from cutis.youthfulness.reference import read_cohort

FULL_FITS = 10


def simulated(cohorts):
    print(f"10% less wrinkle score: {YEARS_PER_POINT * index_change({'wrinkle_score': 0.9}):.2f} years")
    for by in ("people", "groups"):
        found = []
        for seed in range(cohorts):
            people = simulate_people(seed=seed)
            found.append(
                {term.measure for term in fit_terms(people, people.ages, CohortMethod(select_by=by)).terms}
            )
        exact = sum(each == INFORMATIVE for each in found)
        noisy = sum(bool(each - INFORMATIVE) for each in found)
        print(f"Selection by {by}: exactly right in {exact} of {cohorts} cohorts; noise kept in {noisy}")
    rows = []
    for seed in range(min(cohorts, FULL_FITS)):
        fit = fit_cohort(simulate_people(seed=seed), "simulated")
        new = score_people(fit.cohort, simulate_people(seed=10_000 + seed))
        figures = {
            "share given an age": new["skin_age"].notna().mean(),
            "share covered": new["age"].between(new["skin_age_low"], new["skin_age_high"]).mean(),
            "error, new people": (new["skin_age"] - new["age"]).abs().mean(),
            "error, group means": np.abs(fit.groups["by_index"] - fit.groups.index).mean(),
        }
        rows.append(figures | fit.errors["mean"].add_prefix("held-out error, ").to_dict())
    print(pd.DataFrame(rows).agg(["mean", "min", "max"]).T.round(3), "\n")


def indexed(people):
    """Those whom the bundled cohort gives its full variant."""
    cohort = read_cohort()
    table = score_people(cohort, people).set_index("person")
    full = table[table["variant"] == max(cohort.variants, key=len)]
    return full.assign(ita=people.face["ita"])


def against_age(title, people):
    table, published = indexed(people), CohortMethod(weights="published")
    index, age = table["youthfulness"], table["age"]
    print(f"{title}: {len(table)} of {len(people)} people have the full variant")
    print(f"  Spearman with age: {index.corr(age, method='spearman'):+.2f}; SD {index.std():.2f}")
    print(f"  lightest less darkest third by ITA, at equal age: {tone_gap(index, age, table['ita']):+.2f} SD")
    print(f"  error per person on the paper's line: {(published_age(index) - age).abs().mean():.1f} years")
    for method in (published, CohortMethod()):
        cohort = fit_cohort(people, title, method).cohort
        name = max(cohort.variants, key=len)
        line = cohort.variants[name].age
        print(
            f"  as its own cohort, {cohort.weights} weights, {name}: held-out error {line.error_years:.1f}, "
            f"guessing {line.guess_error_years:.1f}, {'gives' if line.beats_guessing else 'no'} skin age"
        )


def robustness(photos):
    """How far the index moves when only the exposure or the resolution does."""
    changes = {
        "half a stop darker": lambda rgb: to_uint8(to_srgb(to_linear(rgb / np.float32(255)) / 2**0.5)),
        "60% of the pixels across": lambda rgb: cv2.resize(
            rgb, None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA
        ),
    }
    moved = {name: [] for name in changes}
    for photo in photos:
        rgb = np.asarray(Image.open(photo))
        before = cutis.analyze(rgb, measures="youthfulness").youthfulness
        for name, change in changes.items():
            after = cutis.analyze(change(rgb), measures="youthfulness").youthfulness
            if after and after.variant == before.variant:
                moved[name].append(after.index - before.index)
    for name, points in moved.items():
        print(f"  {name}, {len(points)} photos: {np.mean(points):+.1f} points, SD {np.std(points):.1f}")


def real(data, workers):
    london, spots = data / "train" / "london", data / "eval" / "spots"
    neutral, smiling = (
        read_people(london / f"{face}_front", london / "subjects.csv", workers=workers)
        for face in ("neutral", "smiling")
    )
    against_age("London", neutral)
    at_rest = indexed(neutral)["youthfulness"]
    moved = (indexed(smiling)["youthfulness"] - at_rest).dropna() / at_rest.std()
    print(
        f"  a smile, in SD between people, over {len(moved)} pairs: mean {moved.mean():+.2f}; "
        f"either way, median {moved.abs().median():.2f} and mean {moved.abs().mean():.2f}"
    )
    robustness(sorted((london / "neutral_front").glob("*.jpg"))[::6])
    against_age("Estimated ages", read_people(spots, spots / "estimated_ages.csv", workers=workers))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=100, help="simulated cohorts; 0 skips them")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    if arguments.cohorts:
        simulated(arguments.cohorts)
    if "CUTIS_DATA" in os.environ:
        real(Path(os.environ["CUTIS_DATA"]), arguments.workers)
