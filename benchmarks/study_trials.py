"""False positives, coverage and power over simulated trials, run through `Study`.

Run: python benchmarks/study_trials.py [errors|power] [TRIALS] [NAME...]

`errors` checks the tests and intervals, and `power` checks `cutis plan`. Each trial is one measure of a
manifest, with its own values and its own dropout.
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from cutis.study.stats.power import plan_study
from cutis.study.study import Study

LEVEL, PEOPLE_SD, EFFECT = 50.0, 5.0, -3.0
DAYS = np.array([0, 14, 28, 56])
VISIT_SDS = np.array([3.0, 3.0, 4.5, 6.0])
TREATED_SD_RATIO = 1.3
TRIALS_A_MANIFEST = 500


def correlated(rng: np.random.Generator, shape: tuple[int, ...], correlation: float) -> np.ndarray:
    """Standard normal values that are AR(1) along the last axis."""
    lags = np.abs(np.subtract.outer(*[np.arange(shape[-1])] * 2))
    return rng.normal(size=shape) @ np.linalg.cholesky(correlation**lags).T


def stays(rng: np.random.Generator, signal: np.ndarray, usual: float) -> np.ndarray:
    """Whether a subject is still there at each time. The odds of leaving rise with the last `signal`.

    They rise by a factor of 4.5 for each SD of it, and `usual` is the chance of leaving at its mean.
    """
    standard = (signal - signal.mean(axis=(0, 1))) / signal.std(axis=(0, 1))
    leaves = rng.random(signal.shape) < expit(np.log(usual / (1 - usual)) + 1.5 * standard)
    return np.cumsum(leaves, axis=-1) - leaves == 0


def visit_trials(
    design: str, subjects: int, effect: float, trials: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Three follow-ups whose SD doubles, and is 30% higher on treatment. A poor result makes people leave.

    In a split face that is the treated side's result. In a crossover the second period reads 2 higher.
    """
    treated = _treated(design, subjects)[..., None]
    shape = (trials, subjects, treated.shape[1], len(DAYS))
    noise = correlated(rng, shape, 0.6)
    if design == "split-face":  # both sides share the day's swing
        noise = (noise + correlated(rng, (trials, subjects, 1, len(DAYS)), 0.6)) / np.sqrt(2)
    values = LEVEL + rng.normal(0, PEOPLE_SD, (trials, subjects, 1, 1)) + effect * treated * DAYS / DAYS[-1]
    values = values + noise * VISIT_SDS * np.where(treated & (DAYS > 0), TREATED_SD_RATIO, 1)
    if design == "crossover":
        values[:, :, 1] += 2 * (DAYS > 0)
        present = stays(rng, values.reshape(trials, subjects, -1), 0.025).reshape(shape)
    else:
        present = stays(rng, np.where(treated, values, 0).sum(2) if shape[2] > 1 else values[:, :, 0], 0.07)
        present = present[:, :, None]
    return _manifest(design, np.where(present, values, np.nan), DAYS)


def on_off_trials(
    people: int, days: int, effect: float, trials: int, rng: np.random.Generator, shifts: float = 0
) -> pd.DataFrame:
    """Weeks on and off in turn, with a trend, AR(1) days at 0.5, and an SD that is 30% higher on treatment.

    One day in ten is missing. Of several people, half start on treatment, each has their own effect, all
    share a shift in each period, and some leave after a poor week. `shifts` is the SD of a random level
    for each person's week.
    """
    day = np.arange(days)
    on = (day // 7 + np.arange(people)[:, None]) % 2 == 1
    noise = 3 * correlated(rng, (trials, people, days), 0.5) * np.where(on, TREATED_SD_RATIO, 1)
    values = LEVEL + rng.normal(0, PEOPLE_SD, (trials, people, 1)) + 0.1 * day + effect * on + noise
    present = rng.random(values.shape) > 0.1
    if shifts:
        values += rng.normal(0, shifts, (trials, people, days // 7)).repeat(7, axis=-1)
    if people > 1:
        values += rng.normal(0, 1.5, (trials, people, 1)) * (on - 0.5) + rng.normal(0, 1, (trials, 1, 1)) * (
            day // 7 % 2
        )
        weekly = values.reshape(trials, people, -1, 7).mean(axis=-1)
        present &= np.repeat(stays(rng, weekly, 0.03), 7, axis=-1)
    return _series_manifest(np.where(present, values, np.nan), on)


def planned_trials(
    design: str, subjects: int, follow_ups: int, dropout: float, trials: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Trials as `cutis plan` assumes them: an SD of 6, follow-ups correlated at 0.5, and even dropout."""
    if design == "on-off":  # people differ so much that their series' own error is negligible
        on = (np.arange(16) // 4 + np.arange(subjects)[:, None]) % 2 == 1
        values = (
            LEVEL
            + rng.normal(EFFECT, 6, (trials, subjects, 1)) * on
            + rng.normal(0, 0.1, (trials, *on.shape))
        )
        return _series_manifest(np.where(rng.random((trials, subjects, 1)) < dropout, np.nan, values), on)
    treated = _treated(design, subjects)[..., None]
    shape = (trials, subjects, treated.shape[1], follow_ups + 1)
    change = (rng.normal(size=shape) + rng.normal(size=(*shape[:3], 1))) * 6 / np.sqrt(2 * shape[2])
    visit = np.arange(follow_ups + 1)
    values = rng.normal(LEVEL, PEOPLE_SD, (*shape[:3], 1)) + (change + EFFECT * treated) * (visit > 0)
    luck = rng.random((trials, subjects, 1, 1))
    gone = (
        (luck < dropout) & (np.arange(2)[:, None] > 0)
        if design == "crossover"
        else luck < dropout * visit / follow_ups
    )
    return _manifest(design, np.where(gone, np.nan, values), 14 * visit)


def _treated(design: str, subjects: int) -> np.ndarray:
    """Whether each subject has arm A, on each side or in each period."""
    first = (np.arange(subjects) % 2 == 0)[:, None] | (design == "single-arm")
    return np.hstack([first, ~first]) if design in ("split-face", "crossover") else first


def _manifest(design: str, values: np.ndarray, days: np.ndarray) -> pd.DataFrame:
    trial, subject, site, visit = place = np.nonzero(~np.isnan(values))
    arm = np.where(_treated(design, values.shape[1])[subject, site], "A", "B")
    table = pd.DataFrame({"measure": trial, "subject": subject, "arm": arm, "day": days[visit]})
    sites = {"split-face": {"side": np.array(["L", "R"])[site]}, "crossover": {"period": site + 1}}
    return table.assign(**sites.get(design, {}), value=values[place].round(3))


def _series_manifest(values: np.ndarray, on: np.ndarray) -> pd.DataFrame:
    trial, subject, day = place = np.nonzero(~np.isnan(values))
    arm = np.where(on[subject, day], "A", "B")
    return pd.DataFrame(
        {"measure": trial, "subject": subject, "arm": arm, "day": day, "value": values[place].round(3)}
    )


def run_trials(
    design: str, simulate: Callable[..., pd.DataFrame], trials: int, seed: int = 0
) -> pd.DataFrame:
    """Each trial's main result at its last visit."""
    rng, found = np.random.default_rng(seed), []
    for done in range(0, trials, TRIALS_A_MANIFEST):
        table = simulate(min(TRIALS_A_MANIFEST, trials - done), rng)
        with tempfile.TemporaryDirectory() as folder:
            table.assign(measure="trial " + table["measure"].astype(str)).to_csv(
                Path(folder) / "t.csv", index=False
            )
            options = {} if design == "single-arm" else {"control": "B", "design": design}
            result = Study(Path(folder) / "t.csv", **options).run()
        assert result.overview.design.kind == design
        tests = result["comparisons"]
        tests = tests[tests["contrast"].isin(result.overview.design.main_contrasts)]
        found.append(tests[tests["day"] == tests["day"].max()])
    return pd.concat(found)


SCENARIOS = {
    "single-arm, 40": ("single-arm", 40, partial(visit_trials, "single-arm", 40)),
    "parallel-group, 60": ("parallel-group", 60, partial(visit_trials, "parallel-group", 60)),
    "parallel-group, 24": ("parallel-group", 24, partial(visit_trials, "parallel-group", 24)),
    "split-face, 30": ("split-face", 30, partial(visit_trials, "split-face", 30)),
    "crossover, 30": ("crossover", 30, partial(visit_trials, "crossover", 30)),
    "on-off, 1 for 4 weeks": ("on-off", 1, partial(on_off_trials, 1, 28)),
    "on-off, 1 for 8 weeks": ("on-off", 1, partial(on_off_trials, 1, 56)),
    "on-off, 8 for 6 weeks": ("on-off", 8, partial(on_off_trials, 8, 42)),
    "on-off, 1 for 8 weeks that shift": ("on-off", 1, partial(on_off_trials, 1, 56, shifts=1.5)),
}


def error_rates(name: str, trials: int) -> dict:
    """In per cent. False positives come from trials without an effect, and the rest from trials with one."""
    design, subjects, simulate = SCENARIOS[name]
    null, real = (
        run_trials(design, partial(simulate, each), trials, seed) for seed, each in enumerate((0, EFFECT))
    )
    return {
        "trial": name,
        "results": real["p"].count(),
        "dropout": 100 * (1 - real["n_seen"].mean() / subjects),
        "false positives": 100 * (null["p"] < 0.05).mean(),
        "coverage": 100 * ((real["ci_low"] <= EFFECT) & (real["ci_high"] >= EFFECT)).mean(),
        "bias": 100 * (real["estimate"].mean() / EFFECT - 1),
        "power": 100 * (real["p"] < 0.05).mean(),
    }


def planned_power(design: str, follow_ups: int, trials: int, dropout: float = 0.25) -> dict:
    size = plan_study(design, effect=EFFECT, sd=6, dropout=dropout, follow_ups=follow_ups)
    found = run_trials(design, partial(planned_trials, design, size.subjects, follow_ups, dropout), trials)
    return {
        "design": design,
        "follow-ups": follow_ups,
        "subjects": size.subjects,
        "planned": 100 * size.power,
        "simulated": 100 * (found["p"] < 0.05).mean(),
    }


def main(check: str = "errors", trials: str = "1000", *names: str) -> None:
    chosen = [name for name in SCENARIOS if name.startswith(names or "")]
    if check == "errors":
        rows = [error_rates(name, int(trials)) for name in chosen]
    else:
        designs = dict.fromkeys(SCENARIOS[name][0] for name in chosen)
        visits = {"crossover": [1], "on-off": [1]}
        rows = [
            planned_power(each, count, int(trials)) for each in designs for count in visits.get(each, [1, 3])
        ]
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.1f}".format))


if __name__ == "__main__":
    main(*sys.argv[1:])
