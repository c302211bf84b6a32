"""False positives, bias, coverage and power over simulated trials, through `Study`.

Run: python benchmarks/study_trials.py [TRIALS] [TRIALS_WITH_A_MIXED_MODEL]

Each trial is one measure of a manifest, with people and drop-outs of its own.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from cutis.study.study import Study

DESIGNS = ("single-arm", "parallel-group", "split-face")
SHAPES = ("none", "gradual", "immediate", "responders")
SUBJECTS, LAST_DAY, TIMES = 40, 9, 3
LEVEL, FALL, RESPONDING = 50.0, 0.10, 0.4
TRIALS_A_MANIFEST = 100


def simulate(design: str, shape: str, trials: int, rng: np.random.Generator) -> np.ndarray:
    """Values by trial, subject, side, day and time of day; NaN where none was taken. Arm A is on side 0.

    People differ by 30% and sides by 5%. A face swings by 8% a day, with memory, and each photo adds 6%.
    One photo in 50 reads far too high, one in 20 is missing, and one person in 5 leaves.
    """
    size = (trials, SUBJECTS, 2 if design == "split-face" else 1, LAST_DAY + 1, TIMES)
    day = np.arange(LAST_DAY + 1)[:, None]
    person = (trials, SUBJECTS, 1, 1, 1)
    level = LEVEL * rng.lognormal(-(0.3**2) / 2, 0.3, person) * rng.normal(1, 0.05, (*size[:3], 1, 1))
    swing = rng.normal(0, 0.08, (trials, SUBJECTS, 1, LAST_DAY + 1, 1))
    for today in range(1, LAST_DAY + 1):
        swing[..., today, :] = 0.4 * swing[..., today - 1, :] + np.sqrt(1 - 0.4**2) * swing[..., today, :]
    course = {
        "none": 0 * day,
        "gradual": day / LAST_DAY,
        "immediate": day > 0,
        "responders": day / LAST_DAY * (rng.random(person) < RESPONDING) / RESPONDING,
    }[shape]
    treated = (_arms(design) == "A")[..., None, None]
    values = (
        level * (1 - FALL * course * treated) * (1 + swing + [0.05, 0, -0.05] + rng.normal(0, 0.06, size))
    )
    values += (rng.random(size) < 0.02) * level * rng.uniform(0.4, 0.8, size)
    leaves = np.where(rng.random(person) < 0.2, rng.integers(1, LAST_DAY + 1, person), LAST_DAY + 1)
    return np.where((day < leaves) & (rng.random(size) > 0.05), values.round(2), np.nan)


def _arms(design: str) -> np.ndarray:
    """By subject and side."""
    if design == "split-face":
        return np.tile(["A", "B"], (SUBJECTS, 1))
    return np.resize(["A", "B"] if design == "parallel-group" else ["A"], (SUBJECTS, 1))


def manifest(design: str, values: np.ndarray) -> pd.DataFrame:
    trial, subject, side, day, time = where = np.nonzero(~np.isnan(values))
    columns = {"measure": trial, "subject": subject, "arm": _arms(design)[subject, side], "day": day}
    sides = {"side": np.array(["L", "R"])[(side + subject) % 2]} if design == "split-face" else {}
    return pd.DataFrame({**columns, **sides, "time_of_day": time, "value": values[where]})


def plain_p(design: str, values: np.ndarray) -> np.ndarray:
    """The t-test on subjects' mean changes that the study is measured against."""
    means = np.ma.masked_invalid(values).mean(axis=-1).filled(np.nan)
    change = means[..., -1] - means[..., 0]
    if design == "parallel-group":
        return stats.ttest_ind(change[:, ::2, 0], change[:, 1::2, 0], axis=1, nan_policy="omit").pvalue
    change = change[..., 0] - change[..., 1] if design == "split-face" else change[..., 0]
    return stats.ttest_1samp(change, 0, axis=1, nan_policy="omit").pvalue


def run_trials(design: str, shape: str, trials: int, modelled: int, seed: int = 0) -> pd.DataFrame:
    """A row for each analysis: how often it rejects, its bias and its coverage, all in per cent."""
    rng = np.random.default_rng([seed, DESIGNS.index(design), SHAPES.index(shape)])
    found: dict[str, list[pd.DataFrame]] = {"comparisons": [], "sensitivity": [], "mixed": []}
    plain = []
    for done in range(0, trials, TRIALS_A_MANIFEST):
        values = simulate(design, shape, min(TRIALS_A_MANIFEST, trials - done), rng)
        plain += list(plain_p(design, values))
        with tempfile.TemporaryDirectory() as folder:
            manifest(design, values).to_csv(Path(folder) / "trial.csv", index=False)
            result = Study(
                Path(folder) / "trial.csv",
                control=None if design == "single-arm" else "B",
                visits=(0, 3, 6, LAST_DAY),
                feature=map(str, range(np.clip(modelled - done, 1, len(values)))),
            ).run()
        for name, parts in found.items():
            table = result[name]
            parts.append(
                table[
                    table["contrast"].isin(result.overview.design.main_contrasts) & (table["day"] == LAST_DAY)
                ]
            )
    truth = 0 if shape == "none" else -FALL * LEVEL
    rows = []
    for analysis, parts in zip(("uncleaned", "cleaned", "mixed"), found.values(), strict=True):
        table = pd.concat(parts)
        rows.append(
            {
                "design": design,
                "effect": shape,
                "analysis": analysis,
                "trials": len(table),
                "rejects": 100 * (table["p"] < 0.05).mean(),
                "t-test rejects": 100 * (np.array(plain) < 0.05).mean() if len(table) == trials else np.nan,
                "bias": 100 * (table["estimate"].mean() / truth - 1) if truth else np.nan,
                "coverage": 100 * ((table["ci_low"] <= truth) & (truth <= table["ci_high"])).mean(),
            }
        )
    return pd.DataFrame(rows[: 3 if modelled else 2])


def main(trials: int = 1000, modelled: int = 0) -> None:
    tables = [run_trials(design, shape, trials, modelled) for design in DESIGNS for shape in SHAPES]
    print(pd.concat(tables).to_string(index=False, float_format="{:.1f}".format, na_rep=""))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
