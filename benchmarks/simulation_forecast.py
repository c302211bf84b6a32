"""Fits forecasts to simulated split-face trials, and scores them on new people.

python benchmarks/simulation_forecast.py [TRIALS]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from cutis.simulation.fit import fit_forecast
from cutis.study.study import Study

NOISE = 0.05  # Of one measurement, as a share.
PERSONAL = 0.05  # The spread of people's own responses.
# The share of pore area that the product leaves, by the true starting area.
EFFECTS = {
    "no effect": lambda area: np.ones_like(area),
    "20% for all": lambda area: np.full_like(area, 0.8),
    "larger pores gain more": lambda area: np.interp(area, (60, 160), (0.95, 0.6)),
}


def draw_people(rng, count, effect):
    """The measured area at baseline and after treatment."""
    area = 100 * rng.lognormal(0, 0.3, count)
    after = area * effect(area) * rng.lognormal(0, PERSONAL, count)
    return area * rng.lognormal(0, NOISE, count), after * rng.lognormal(0, NOISE, count)


def trial_table(rng, subjects, effect, day=28, measure="pore_area_mm2"):
    parts = [
        pd.DataFrame(
            {"subject": [f"s{n}" for n in range(subjects)], "arm": arm, "day": when, "value": values}
        )
        for arm, own in (("serum", effect), ("vehicle", EFFECTS["no effect"]))
        for when, values in zip((0, day), draw_people(rng, subjects, own), strict=True)
    ]
    return pd.concat(parts).assign(measure=measure)


def run_study(table, folder, output=None):
    table.to_csv(Path(folder) / "manifest.csv", index=False)
    return Study(Path(folder) / "manifest.csv", control="vehicle").run(output)


def score_trial(rng, subjects, effect, folder):
    model = fit_forecast(run_study(trial_table(rng, subjects, effect), folder)).windows[0].models[0]
    before, after = draw_people(rng, 200, effect)
    predicted = pd.DataFrame([vars(model.predict("serum", each)) for each in before])
    return {
        "forest chosen": bool(model.forest),
        **{f"{method} {name}": value for method, score in model.scores.items() for name, value in score},
        "bias of ratio": ((predicted["ratio"] * before).sum() - after.sum()) / before.sum(),
        "coverage": pd.Series(after / before).between(predicted["low"], predicted["high"]).mean(),
    }


def main(trials=20):
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        rows = {
            (subjects, name): pd.DataFrame(
                [score_trial(rng, subjects, effect, folder) for _ in range(trials)]
            ).mean()
            for subjects in (8, 60)
            for name, effect in EFFECTS.items()
        }
    print(pd.DataFrame(rows).T.round(3).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
