"""Writes the demo's photos and manifest, and then uses them as a user would use their own."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from cutis.analysis.options import Options
from cutis.analysis.pipeline import analyze_with
from cutis.batch.outputs import REPORT
from cutis.demo.skin import MM_PER_PX, TONES, Patch
from cutis.files import write_bytes, write_csv
from cutis.outputs import Output
from cutis.report.folder import ANALYSIS, save_analysis
from cutis.report.pair import comparison_output, save_comparison
from cutis.report.simulation.folder import PAGE, course_output, save_study_course
from cutis.report.study.page import write_report
from cutis.study.pair import compare_shots, measure_shot
from cutis.study.result import study_output
from cutis.study.study import Study

MANIFEST, PHOTO, LATER_PHOTO = "trial.csv", "skin.jpg", "skin-day-28.jpg"
FOLDERS = ("analysis", "comparison", "study", "simulation")
OPTIONS = Options(closeup=True, mm_per_px=MM_PER_PX)

SEED = 5  # Chosen by eye, for skin that shows every kind of feature plainly.
PEOPLE, DAYS = 10, (0, 14, 28)
ARMS = ("serum", "vehicle")
PORE_AREA_LEFT, ACNE_LEFT = 0.75, 0.4  # With the serum, on the last day
RESPONSE_SD = 0.2  # People respond differently,
VISIT_SD = 0.03  # and their skin varies a little from one visit to the next.
PROTOCOL = {
    "title": "Demo: a serum for pores, on rendered skin",
    "question": f"Does the serum shrink pores? Their area was rendered {1 - PORE_AREA_LEFT:.0%} smaller.",
    "control": ARMS[1],
    "primary": f"pore_area_percent:face:{DAYS[-1]}",
    "measures": "pore_area_percent,pore_count,acne_count,acne_load",
}

Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Report:
    path: Path
    shows: str


def run_demo(
    folder: Path,
    overwrite: bool = False,
    workers: int | None = None,
    progress: Progress = lambda step, done, total: None,
) -> list[Report]:
    """Renders the photos into `folder`, and returns the reports that were made from them."""
    analysis, comparison, study, simulation = (folder / name for name in FOLDERS)
    photo, later = folder / PHOTO, folder / LATER_PHOTO
    inputs = Output(folder, "a demo", [MANIFEST, PHOTO, LATER_PHOTO, "photos/S*-day-*.jpg"], overwrite)
    inputs.check()
    ANALYSIS.output(analysis, overwrite).check()
    comparison_output(comparison, overwrite, ()).check()
    study_output(study, overwrite).check()
    course_output(simulation, overwrite, None).check()

    with inputs.writing() as scratch:
        _render(scratch, partial(progress, "Rendering skin"))
    trial = Study(folder / MANIFEST, closeup=True, mm_per_px=MM_PER_PX, **PROTOCOL)  # type: ignore[arg-type]
    measuring = partial(progress, "Measuring the trial")
    result = trial.run(study, workers=workers, progress=measuring, overwrite=overwrite)
    steps = [
        lambda: write_report(result, study, faces=True, overwrite=overwrite),
        lambda: save_analysis(analyze_with(photo, OPTIONS), analysis, overwrite),
        lambda: _compare(photo, later, comparison, overwrite),
        lambda: save_study_course(photo, study, simulation, options=OPTIONS, overwrite=overwrite),
    ]
    for done, step in enumerate(steps):
        progress("Writing reports", done, len(steps))
        step()
    progress("Writing reports", len(steps), len(steps))
    return [
        Report(analysis / REPORT, "the measures of one photo"),
        Report(comparison / REPORT, "the same skin four weeks later"),
        Report(study / REPORT, f"a trial of a serum against its vehicle, in {PEOPLE} people"),
        Report(simulation / PAGE, "that trial's effect, simulated on new skin"),
    ]


def _compare(before: Path, after: Path, folder: Path, overwrite: bool) -> None:
    first, second = (measure_shot(photo, OPTIONS, photo.name) for photo in (before, after))
    save_comparison(compare_shots(first, second), folder, overwrite)


def _render(folder: Path, progress: Callable[[int, int], None]) -> None:
    progress(0, PEOPLE)
    patch = Patch.draw(SEED, (900, 640), tone=1, acne=12, spots=14, lines=4)
    write_bytes(folder / PHOTO, patch.photograph(0))
    write_bytes(folder / LATER_PHOTO, patch.photograph(1, PORE_AREA_LEFT, ACNE_LEFT))
    rng, rows = np.random.default_rng(0), []
    for number in range(PEOPLE):
        subject, arm = f"S{number + 1:02}", ARMS[number % 2]
        patch = Patch.draw(100 + number, (360, 360), number // 2 % len(TONES), acne=12, spots=4)
        response = rng.normal(1, RESPONSE_SD) * (arm == ARMS[0])
        for day in DAYS:
            dose, drift = response * day / DAYS[-1], rng.normal(1, VISIT_SD)
            name = f"photos/{subject}-day-{day}.jpg"
            seed = int(rng.integers(2**31))
            write_bytes(folder / name, patch.photograph(seed, drift * PORE_AREA_LEFT**dose, ACNE_LEFT**dose))
            rows.append((subject, arm, day, name))
        progress(number + 1, PEOPLE)
    write_csv(folder / MANIFEST, ("subject", "arm", "day", "photo"), rows)
