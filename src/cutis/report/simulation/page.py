"""A simulation's page, its perception sheet, and its summary for a terminal."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING

import numpy as np

from cutis.arrays import Array, Mask
from cutis.features.kinds import KINDS
from cutis.measures.catalogue import CATALOGUE
from cutis.photo.encode import data_uri, jpeg_bytes, labelled_jpeg
from cutis.photo.provenance import NOTICE
from cutis.report.overlays import edges
from cutis.report.page import render_page
from cutis.simulation.course import Course
from cutis.simulation.display import QUALITY, display
from cutis.simulation.forecast import COVERAGE
from cutis.simulation.ratios import in_words

if TYPE_CHECKING:
    from cutis.simulation.panel import Person

SHEET_QUALITY = 97
# The scales are those of the papers on pore simulation and on skin features.
SCALES = {
    "similarity": ("Very similar", "Similar", "Different"),
    "satisfaction": ("Very satisfied", "Satisfied", "Ambiguous", "Unsatisfied", "Very unsatisfied"),
    "overall": ("Very good", "Good", "Fair", "Poor", "Very poor"),
    "detection": ("Very good", "Good", "Bad"),
    "false_pores": ("A few", "Moderate", "Many"),
    "false_marks": ("None", "A few", "Many"),
}


def simulation_page(course: Course) -> str:
    prepared = course.prepared
    afters = {step.title: display(prepared, step.simulation.photo) for step in course.steps}
    return render_page(
        "simulation.html",
        name=PurePath(prepared.analysis.photo or "Photo").name,
        course=course,
        notice=NOTICE,
        before=data_uri(jpeg_bytes(display(prepared), QUALITY)),
        afters=[(title, data_uri(labelled_jpeg(each, NOTICE, QUALITY))) for title, each in afters.items()],
        catalogue=CATALOGUE,
        coverage=COVERAGE,
    )


def perception_page(people: Sequence["Person"]) -> str:
    """Real and simulated skin side by side, with the papers' questions as a form."""
    return render_page(
        "simulation_sheet.html",
        people=people,
        features=list(dict.fromkeys(name for person in people for name in person.found)),
        changed=list(dict.fromkeys(in_words(name) for person in people for name in person.changed)),
        scales=SCALES,
        kinds=KINDS,
        uri=lambda picture: data_uri(jpeg_bytes(picture, SHEET_QUALITY)),
        simulated_uri=lambda picture: data_uri(labelled_jpeg(picture, NOTICE, SHEET_QUALITY)),
        outlined=_outlined,
    )


def _outlined(picture: Array, mask: Mask, feature: str) -> Array:
    return np.where(edges(mask)[..., None], np.array(KINDS[feature].colour, np.uint8), picture)


def course_summary(course: Course) -> str:
    """The ratios asked for and reached, for a terminal."""
    lines = []
    for step in course.steps:
        if step.day is not None:
            lines.append(f"{step.title}, arm {course.arm}")
        for name, change in step.simulation.changes.items():
            reached = "not measurable" if change.reached is None else f"{change.reached:.2f}"
            lines.append(f"  {in_words(name)}: asked {change.asked:.2f}, reached {reached} ({change.title})")
            if each := step.predictions.get(name):
                scores = "; ".join(
                    f"{method} R² {'none' if score['r2'] is None else format(score['r2'], '.2f')}, "
                    f"MAE {score['mae']:.3g}"
                    for method, score in each.scores.items()
                )
                lines.append(
                    f"    forecast by the {each.method}: {each.ratio:.2f}, and {each.low:.2f} to "
                    f"{each.high:.2f} for {COVERAGE:.0%} of people ({scores})"
                )
    return "\n".join(lines)
