"""A simulation as a page."""

from pathlib import PurePath

from cutis.arrays import Array
from cutis.measures.catalogue import CATALOGUE
from cutis.photo.encode import data_uri, jpeg_bytes
from cutis.report.page import render_page
from cutis.simulation.course import Course
from cutis.simulation.display import QUALITY, display
from cutis.simulation.forecast import COVERAGE
from cutis.simulation.result import NOTICE


def _uri(picture: Array) -> str:
    return data_uri(jpeg_bytes(picture, QUALITY))


def simulation_page(course: Course) -> str:
    prepared = course.prepared
    return render_page(
        "simulation.html",
        name=PurePath(prepared.analysis.photo or "Photo").name,
        course=course,
        notice=NOTICE,
        before=_uri(display(prepared)),
        afters=[(step.title, _uri(display(prepared, step.simulation.photo))) for step in course.steps],
        catalogue=CATALOGUE,
        coverage=COVERAGE,
    )
