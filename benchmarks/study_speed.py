"""A study's speed, as ratios from one run. It needs an idle machine with two cores.

Run: CUTIS_DATA=... python benchmarks/study_speed.py photos [COUNT]
     python benchmarks/study_speed.py tables
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from cutis.report.study.page import write_report
from cutis.study.study import Study


def photos(folder: Path, count: int = 24) -> None:
    london = Path(os.environ["CUTIS_DATA"]) / "train" / "london"
    names = sorted(path.name for path in (london / "smiling_front").glob("*.jpg"))[: count // 2]
    views = {0: "neutral_front", 28: "smiling_front"}
    rows = [(name, day, london / view / name) for name in names for day, view in views.items()]
    pd.DataFrame(rows, columns=["subject", "day", "photo"]).to_csv(folder / "trial.csv", index=False)
    cores = sorted(os.sched_getaffinity(0))

    def run(output: str, workers: int, primary: str | None = None) -> tuple[list[float], float]:
        """When each photo was done and when the whole study was, in seconds from the start."""
        os.sched_setaffinity(0, cores[:workers])  # or one worker would spread its threads over both cores
        start, done = time.perf_counter(), []
        study = Study(folder / "trial.csv", primary=primary)
        study.run(
            folder / output, workers=workers, progress=lambda *_: done.append(time.perf_counter() - start)
        )
        return done, time.perf_counter() - start

    (one, one_whole), (two, _) = run("one", 1), run("two", 2)
    (_, cached), (_, replanned) = run("one", 1), run("one", 1, "lightness:face:28")
    # Each worker's first photo carries its start-up, which a real trial spreads over thousands.
    rates = [(len(rows) - 2) / (done[-1] - done[2]) for done in (one, two)]
    print(
        f"photos a second: {rates[0]:.2f} on one core, {rates[1]:.2f} on two: {rates[1] / rates[0]:.2f} times"
    )
    print(f"  with the workers' start-up: {one[-1] / two[-1]:.2f} times")
    print(f"cached re-run: {one_whole / cached:.0f} times faster ({cached:.2f} s)")
    print(f"  with a new plan: {one_whole / replanned:.0f} times ({replanned:.1f} s)")


def tables(folder: Path) -> None:
    seconds = []
    for subjects in (1, 14, 139):  # the first only warms up
        levels = {
            "subject": range(subjects),
            "arm": "AB",
            "day": (0, 14, 28, 56),
            "measure": range(30),
            "region": range(15),
        }
        table = pd.MultiIndex.from_product(map(list, levels.values()), names=levels).to_frame(index=False)
        rng = np.random.default_rng(0)
        table["value"] = rng.normal(50, 10, subjects)[table["subject"]] + rng.normal(0, 3, len(table))
        table.round(4).to_csv(folder / "trial.csv", index=False)
        start = time.process_time()
        write_report(Study(folder / "trial.csv", control="B").run(folder / "out"), folder / "out")
        seconds.append(time.process_time() - start)
        print(f"{len(table):,} values: {seconds[-1]:.1f} s of CPU")
    print(f"ten times the values take {seconds[2] / seconds[1]:.1f} times as long")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"photos": photos, "tables": tables}[sys.argv[1]](Path(scratch), *map(int, sys.argv[2:]))
