"""Writes the folder of a simulation."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cutis.analysis.options import Options
from cutis.files import write_bytes, write_json, write_text
from cutis.photo.load import Source
from cutis.report.simulation.animation import animation
from cutis.report.simulation.page import perception_page, simulation_page
from cutis.simulation.course import Course, Step, simulate_course
from cutis.simulation.forecast import read_forecast
from cutis.simulation.result import check_not_input

if TYPE_CHECKING:
    from cutis.simulation.panel import Person

RESULT, PAGE, ANIMATION = "simulation.json", "simulation.html", "simulation.webp"
FORECAST, SHEET = "forecast.json", "perception.html"
OPTIONAL_FILES = re.compile(r"simulated(-day-\d+)?\.png|perception\.html")


def save_study_course(
    source: Source,
    study: Path,
    folder: Path,
    arm: str | None = None,
    sheet: int = 0,
    options: Options | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Course:
    """`study` is a study's folder or a stored forecast. The perception sheet gets `sheet` subjects."""
    # pandas and scipy.stats take longer to import than a simulation by ratios takes to run.
    from cutis.simulation.fit import fit_forecast
    from cutis.simulation.panel import left_out_people
    from cutis.study.result import read_study

    result = None if study.is_file() else read_study(study)
    forecast = read_forecast(study) if result is None else fit_forecast(result)
    course = simulate_course(source, forecast, arm, options)
    people = []
    if result is not None and sheet:
        people = left_out_people(result, forecast.choose_arm(arm), sheet, options or Options(), progress)
        if not people:
            why = "it needs a study whose photos are where they were, and an arm with a subject to spare"
            course = replace(course, remarks=(f"there is no perception sheet: {why}",))
    save_course(course, folder, people)
    return course


def _picture_name(step: Step) -> str:
    return "simulated.png" if step.day is None else f"simulated-day-{step.day}.png"


def save_course(course: Course, folder: Path | str, people: Sequence["Person"] = ()) -> None:
    """Writes a simulation's folder: a picture for each step, a page, an animation and any forecast.

    Args:
        course: From `simulate_course`, or `Course.of(simulation)` for a single picture.
        folder: Where to write.
        people: Subjects for a perception sheet, which sets real follow-up photos beside simulated ones.

    Raises:
        UsageError: One of the files would overwrite the input photo.

    Example:
        >>> cutis.save_course(cutis.Course.of(cutis.simulate("face.jpg", spots=0.5)), "simulated")
    """
    folder, photo = Path(folder), course.prepared.analysis.photo
    pictures = {_picture_name(step): step.simulation for step in course.steps}
    names = [*pictures, PAGE, ANIMATION, *[FORECAST] * (course.forecast is not None), *[SHEET] * bool(people)]
    stale = _earlier_files(folder) - set(names)
    for name in (*names, *stale, RESULT):
        check_not_input(folder / name, photo)
    for name, simulation in pictures.items():
        simulation.save(folder / name)
    write_text(folder / PAGE, simulation_page(course))
    write_bytes(folder / ANIMATION, animation(course))
    if course.forecast is not None:
        course.forecast.save(folder / FORECAST)
    if people:
        write_text(folder / SHEET, perception_page(people))
    for name in stale:  # Left in place, they would be mistaken for this run's.
        (folder / name).unlink(missing_ok=True)
    write_json(folder / RESULT, course.to_dict() | {"files": names})


def _earlier_files(folder: Path) -> set[str]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return set(filter(OPTIONAL_FILES.fullmatch, json.loads((folder / RESULT).read_bytes())["files"]))
    return set()
