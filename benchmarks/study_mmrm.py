"""The MMRM against R's mmrm package: estimates, standard errors, degrees of freedom and speed.

Run: CUTIS_DATA=... python benchmarks/study_mmrm.py RSCRIPT [--pin]

RSCRIPT is the Rscript of an R that has mmrm. `--pin` rewrites the answers that the tests compare with.
"""

import io
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from cutis.study.stats.contrasts import estimate_contrasts
from cutis.study.stats.mmrm import MmrmFit
from cutis.study.study import Study

PINNED = Path(__file__).parents[1] / "tests" / "study" / "mmrm_reference.csv"
FIGURES = ["estimate", "se", "df"]
# Grams on days 0, 6, 12 and 21, by diet. From Crowder and Hand, Analysis of Repeated Measures (1990),
# as R's ChickWeight gives them.
CHICKS = {
    "B": (
        "42,64,106,205 40,72,122,215 43,67,115,202 42,67,102,157 41,60,141,223 41,74,141,157 "
        "41,71,146,305 42,71,110 42,68,90,98 41,63,89,124 43,84,168,175 41,62,119,205 41,60,71,96 "
        "41,79,164,266 41,64,67 41,51,54 42,72,98,142 39 43,62,82,157 41,58,77,117 "
    ),
    "A": (
        "42,73,123,256 41,82,159,305 39,77,137,147 41,85,164,341 41,87,201,373 39,76,145,220 "
        "41,68,103,178 41,74,128,290 42,78,130,272 41,79,154,321 "
    ),
}

# It reads changes.csv, with the covariates joined to it, and prints the coefficients that are contrasts.
R_SCRIPT = """
suppressMessages(library(mmrm))
arguments <- commandArgs(TRUE)
d <- read.csv(arguments[1])
kind <- arguments[2]
if (kind == "parallel-group") {
  d <- transform(d[d$day > 0, ], arm = relevel(factor(arm), "B"))
  terms <- paste("change ~ 0 + visit + visit:arm + visit:baseline", arguments[3])
} else if (kind == "single-arm") {
  terms <- "value ~ visit"
} else {
  d <- merge(d[d$arm == "A", ], d[d$arm == "B", ], by = c("subject", "day"))
  d$difference <- d$value.x - d$value.y
  if (kind == "crossover") d$order <- d$period.x - d$period.y
  terms <- if (kind == "crossover") "difference ~ visit * order" else "difference ~ visit"
}
d <- transform(d, visit = factor(day), subject = factor(subject))
model <- as.formula(paste(terms, "+ us(visit | subject)"))
default <- mmrm(model, d)
seconds <- system.time(summary(mmrm(model, d)))[["user.self"]]
# A stricter search than the default one shows how much of a difference is only where R stops.
fit <- mmrm(model, d, optimizer = "BFGS", optimizer_control = list(reltol = 1e-15, maxit = 5000))
table <- cbind(summary(fit)$coefficients[, 1:3], summary(default)$coefficients[, 1:3], seconds)
wanted <- if (kind == "parallel-group") "^visit[0-9]+:arm" else "^visit[0-9]+$"
write.csv(table[grep(wanted, rownames(table)), ])
"""


def chicks() -> pd.DataFrame:
    rows = [
        (f"{arm}{number}", arm, day, weight)
        for arm, text in CHICKS.items()
        for number, chick in enumerate(text.split())
        for day, weight in zip((0, 6, 12, 21), chick.split(","), strict=False)
    ]
    return pd.DataFrame(rows, columns=["subject", "arm", "day", "value"])


def beat_the_blues(data: Path) -> pd.DataFrame:
    wide = pd.read_csv(data / "eval" / "tables" / "BtheB.csv").rename(columns={"rownames": "subject"})
    wide["arm"] = wide.pop("treatment").map({"BtheB": "A", "TAU": "B"})
    days = {"bdi.pre": 0, "bdi.2m": 60, "bdi.4m": 120, "bdi.6m": 180, "bdi.8m": 240}
    return wide.rename(columns=days).melt(["subject", "arm", "drug", "length"], var_name="day").dropna()


def simulated(kind: str, subjects: int, visits: int = 3, arms: str = "AB") -> pd.DataFrame:
    """Growing SDs, missed visits, and dropout after poor results. RandomState's numbers never change."""
    rng, rows = np.random.RandomState(subjects), []
    for subject in range(subjects):
        level, own = rng.normal(50, 8), arms[subject % len(arms) :] + arms[: subject % len(arms)]
        about = {"subject": f"s{subject}", "age": rng.randint(20, 70), "centre": "XYZ"[rng.randint(3)]}
        for place, arm in enumerate(own if kind in ("split-face", "crossover") else own[0]):
            site = {"split-face": {"side": "LR"[place]}, "crossover": {"period": place + 1}}.get(kind, {})
            drift = 0.0
            for visit in range(visits + 1):
                drift = 0.7 * drift + rng.normal(0, 2 + visit)
                value = round(level + drift - visit * (arm == "A") + 0.05 * about["age"] * visit, 2)
                if visit == 0 or rng.rand() > 0.05:
                    rows.append({**about, **site, "arm": arm, "day": 14 * visit, "value": value})
                if drift > 2 and rng.rand() < 0.35:
                    break
    return pd.DataFrame(rows)


def _plain(kind: str, subjects: int, **options) -> pd.DataFrame:
    return simulated(kind, subjects, **options).drop(columns=["age", "centre"])


# Each table, and its covariates. The control is B.
CASES = {
    "chicks": (lambda data: chicks(), ()),
    "beat_the_blues": (beat_the_blues, ("drug", "length")),
    "parallel": (lambda data: _plain("parallel-group", 24), ()),
    "three_arms_in_centres": (lambda data: simulated("parallel-group", 90, 5, "ABC"), ("age",)),
    "ten_visits": (lambda data: _plain("parallel-group", 200, visits=10), ()),
    "large": (lambda data: _plain("parallel-group", 1000, visits=6), ()),
    "single_arm": (lambda data: _plain("single-arm", 40, arms="A"), ()),
    "split_face": (lambda data: _plain("split-face", 36), ()),
    "crossover": (lambda data: _plain("crossover", 44), ()),
}


def run_case(name: str, data: Path | None, folder: Path):
    """The study, without the term that cutis adds to the standard error of a single arm's change."""
    make, covariates = CASES[name]
    table = make(data).assign(measure="m")
    table.to_csv(folder / "manifest.csv", index=False)
    control = "B" if table["arm"].nunique() > 1 else None
    with patch.object(MmrmFit, "added_variance", return_value=0):
        return Study(folder / "manifest.csv", control=control, covariates=covariates).run()


def _in_r(rscript: str, result, folder: Path) -> pd.DataFrame:
    covariates, design = result["covariates"], result.overview.design
    table = result["changes"].astype({"subject": str})
    (table.merge(covariates, on="subject") if len(covariates) else table).to_csv(folder / "changes.csv")
    (folder / "fit.R").write_text(R_SCRIPT)
    terms = " ".join(f"+ {name}" for name in covariates.columns[1:]) or " "
    command = [rscript, folder / "fit.R", folder / "changes.csv", design.kind, terms]
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    names = ["term", *FIGURES, *(f"default_{name}" for name in FIGURES), "seconds"]
    fits = pd.read_csv(io.StringIO(printed), header=0, names=names)
    parts = fits["term"].str.extract(r"visit(\d+)(?::arm(.))?")
    return fits.assign(day=parts[0].astype(int), contrast=parts[1].fillna("A") + " - B" * bool(design.pairs))


def main(rscript: str, *flags: str) -> None:
    rows, answers = [], []
    for name in CASES:
        with tempfile.TemporaryDirectory() as folder:
            result = run_case(name, Path(os.environ["CUTIS_DATA"]), Path(folder))
            theirs = _in_r(rscript, result, Path(folder))
        answers.append(theirs.assign(case=name)[["case", "day", "contrast", *FIGURES]])
        ours = theirs[["day", "contrast"]].merge(result["mixed"], "left")[FIGURES].to_numpy()
        overview, start = result.overview, time.process_time()
        covariates = result["covariates"].set_index("subject")
        estimate_contrasts(result["changes"], overview.design, covariates, overview.main_day, False)
        seconds = time.process_time() - start
        off = 100 * np.abs(ours / theirs[FIGURES].to_numpy() - 1).max(axis=0)
        by_default = 100 * np.abs(ours / theirs.filter(like="default").to_numpy() - 1).max()
        rows.append([name, *off, by_default, seconds, theirs["seconds"].iloc[0]])
    titles = [*(f"{name}, %" for name in FIGURES), "R's default search, %", "seconds", "seconds in R"]
    print(pd.DataFrame(rows, columns=["table", *titles]).to_string(index=False, float_format="{:.4f}".format))
    if "--pin" in flags:
        pd.concat(answers).to_csv(PINNED, index=False, float_format="%.7g")


if __name__ == "__main__":
    main(*sys.argv[1:])
