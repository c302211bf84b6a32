"""R's published results for three real tables, from manifests run through `Study`.

Run: CUTIS_DATA=... python benchmarks/study_published.py
"""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from cutis.study.stats.mixed import Terms
from cutis.study.study import Study, fit_model

Figures = dict[str, tuple[float, float]]  # ours, then R's


def _run(manifest: pd.DataFrame, **options):
    with tempfile.TemporaryDirectory() as folder:
        manifest.to_csv(Path(folder) / "manifest.csv", index=False)
        return Study(Path(folder) / "manifest.csv", **options).run()


def _coefficients(fit, published: dict[str, tuple[float, float]]) -> Figures:
    figures = {}
    for name, (estimate, se) in published.items():
        figures[name] = fit.coefficients[name], estimate
        figures[f"{name}, SE"] = fit.standard_errors[name], se
    return figures


def beat_the_blues(tables: Path) -> Figures:
    """lmer(bdi ~ bdi.pre + time + treatment + drug + length + (1 | subject), REML = FALSE)"""
    wide = pd.read_csv(tables / "BtheB.csv").rename(columns={"rownames": "subject", "treatment": "arm"})
    times = {"bdi.pre": 0, "bdi.2m": 2, "bdi.4m": 3, "bdi.6m": 5, "bdi.8m": 8}
    long = wide.rename(columns=times).melt(["subject", "arm", "drug", "length"], var_name="day")
    result = _run(long.assign(measure="bdi"), control="TAU", covariates="drug,length")
    terms = Terms("value ~ baseline + day + I(1 * (arm == 'BtheB')) + drug + length", reml=False)
    fit = fit_model(result, "bdi", "face", terms, follow_up_only=True)
    published = {
        "Intercept": (5.59239, 2.24244),
        "baseline": (0.63968, 0.07789),
        "day": (-0.70476, 0.14639),
        "I(1 * (arm == 'BtheB'))": (-2.32908, 1.67036),
        "drug[T.Yes]": (-2.82495, 1.72684),
        "length[T.>6m]": (0.19708, 1.63832),
    }
    return _coefficients(fit, published) | {
        "subject SD": (np.sqrt(fit.subject_covariance.iloc[0, 0]), 6.984),
        "residual SD": (fit.residual_sd, 5.014),
        "log likelihood": (fit.log_likelihood, -935.7),
    }


def pixel(tables: Path) -> Figures:
    """lme(pixel ~ day + I(day^2), random = list(Dog = ~day, Side = ~1))"""
    table = pd.read_csv(tables / "Pixel.csv").rename(columns={"Dog": "subject", "pixel": "value"})
    result = _run(table.assign(measure="pixel"), baseline=0, visits="0,4,6,10,14,21")
    fit = fit_model(result, "pixel", "face", Terms("value ~ day + I(day ** 2)", "1 + day", "side"))
    covariance = fit.subject_covariance.to_numpy()
    sd = np.sqrt(np.diag(covariance))
    # The listing rounds the coefficients to two decimals; the last is its t value times its SE.
    published = {
        "Intercept": (1073.34, 10.1717),
        "day": (6.13, 0.8793),
        "I(day ** 2)": (-10.822 * 0.0339, 0.0339),
    }
    return _coefficients(fit, published) | {
        "dog SD": (sd[0], 28.3699),
        "slope SD": (sd[1], 1.8438),
        "correlation": (covariance[0, 1] / sd.prod(), -0.555),
        "side SD": (fit.within_subject_sd, 16.824),
        "residual SD": (fit.residual_sd, 8.9896),
        "log likelihood": (fit.log_likelihood, -412.61),
    }


def sleep(tables: Path) -> Figures:
    """t.test and wilcox.test of the second drug against the first, paired."""
    table = pd.read_csv(tables / "sleep.csv").rename(
        columns={"ID": "subject", "group": "day", "extra": "value"}
    )
    row = _run(table.assign(measure="extra"))["comparisons"].iloc[0]
    published = {
        "estimate": 1.58,
        "ci_low": 0.7001142,
        "ci_high": 2.4598858,
        "t": 4.0621,
        "p": 0.002833,
        "p_wilcoxon": 0.009091,
    }
    return {name: (row[name], value) for name, value in published.items()}


def main() -> None:
    tables = Path(os.environ["CUTIS_DATA"]) / "eval" / "tables"
    for compare in (beat_the_blues, pixel, sleep):
        figures = pd.DataFrame(compare(tables), ["cutis", "R"]).T
        figures["off, %"] = 100 * (figures["cutis"] / figures["R"] - 1)
        print(f"\n{compare.__doc__}\n{figures.to_string(float_format='{:.6g}'.format)}")


if __name__ == "__main__":
    main()
