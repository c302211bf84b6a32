"""Writes the folder of a simulation."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cutis.analysis.options import Options
from cutis.files import write_bytes, write_json, write_text
from cutis.outputs import Output
from cutis.photo.load import Source
from cutis.report.simulation.animation import animation
from cutis.report.simulation.page import perception_page, simulation_page
from cutis.simulation.course import Course, Step, simulate_course
from cutis.simulation.forecast import read_forecast

if TYPE_CHECKING:
    from cutis.simulation.panel import Person

RESULT, PAGE, ANIMATION = "simulation.json", "simulation.html", "simulation.webp"
FORECAST, SHEET = "forecast.json", "perception.html"
FILES = (RESULT, PAGE, ANIMATION, FORECAST, SHEET, "simulated.png", "simulated-day-*.png")


def course_output(folder: Path, overwrite: bool, photo: Path | str | None) -> Output:
    return Output(folder, "a simulation", FILES, overwrite, inputs=[photo])


def save_study_course(
    source: Source,
    study: Path,
    folder: Path,
    arm: str | None = None,
    sheet: int = 0,
    options: Options | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    overwrite: bool = False,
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
    save_course(course, folder, people, overwrite)
    return course


def _picture_name(step: Step) -> str:
    return "simulated.png" if step.day is None else f"simulated-day-{step.day}.png"


def save_course(
    course: Course, folder: Path | str, people: Sequence["Person"] = (), overwrite: bool = False
) -> None:
    """Writes a simulation's folder: a picture for each step, a page, an animation and any forecast.

    Args:
        course: From `simulate_course`, or `Course.of(simulation)` for a single picture.
        folder: Where to write.
        people: Subjects for a perception sheet, which sets real follow-up photos beside simulated ones.
        overwrite: Whether to replace files that cutis did not write, or that were edited since.

    Raises:
        UsageError: A file would replace the input photo, or one that is not as cutis wrote it.

    Example:
        >>> cutis.save_course(cutis.Course.of(cutis.simulate("face.jpg", spots=0.5)), "simulated")
    """
    pictures = {_picture_name(step): step.simulation for step in course.steps}
    names = [*pictures, PAGE, ANIMATION, *[FORECAST] * (course.forecast is not None), *[SHEET] * bool(people)]
    with course_output(Path(folder), overwrite, course.prepared.analysis.photo).writing() as scratch:
        for name, simulation in pictures.items():
            simulation.save(scratch / name)
        write_text(scratch / PAGE, simulation_page(course))
        write_bytes(scratch / ANIMATION, animation(course))
        if course.forecast is not None:
            course.forecast.save(scratch / FORECAST)
        if people:
            write_text(scratch / SHEET, perception_page(people))
        write_json(scratch / RESULT, course.to_dict() | {"files": names})
