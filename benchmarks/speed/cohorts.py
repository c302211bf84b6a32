"""Building a cohort from a table of measures and from photos."""

import runpy
from functools import partial
from pathlib import Path

import pandas as pd
from inputs import DATA

from cutis.cohort.fit import fit_cohort
from cutis.cohort.sources import read_people
from cutis.report.cohort import save_cohort

PHOTOS = 30
simulate_people = runpy.run_path(str(Path(__file__).parents[1] / "simulated_people.py"))["simulate_people"]


def run(bench):
    tables = {}
    for count in bench.inputs.sizes(100, 10_000):
        people = simulate_people(count, seed=1)
        tables[f"{count:,} people"] = people.inputs.assign(age=people.ages)
    if not bench.inputs.small:
        ages = pd.read_csv(DATA / "train/london/subjects.csv", dtype={"subject": str}).dropna(subset="age")
        photos = f"{DATA}/train/london/neutral_left_3quarter/" + ages["subject"] + ".jpg"
        tables[f"{PHOTOS} photos"] = ages.assign(photo=photos)[["photo", "age"]].tail(PHOTOS)
    for size, table in tables.items():
        path = bench.inputs.table(table)
        bench.row("cohort", size, partial(_cohort, bench, path), bench.command("cohort", path, output=True))


def _cohort(bench, path):
    save_cohort(fit_cohort(read_people(path), "Panel"), bench.inputs.fresh())
