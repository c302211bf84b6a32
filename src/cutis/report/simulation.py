"""A simulation as a page, as an animation, and as text."""

import io
from pathlib import PurePath
from xml.sax.saxutils import escape

from PIL import Image, ImageDraw, ImageFont

from cutis.arrays import Array
from cutis.measures.catalogue import CATALOGUE
from cutis.photo.encode import data_uri, jpeg_bytes
from cutis.report.page import render_page
from cutis.simulation.course import Course
from cutis.simulation.display import display
from cutis.simulation.forecast import COVERAGE
from cutis.simulation.result import NOTICE

QUALITY = 95  # Lower, and compression changes pores about as much as the simulation does.
ANIMATION_PX = 1400
HOLD_MS, BLEND_MS, BLENDS = 1200, 90, 2
XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:description><rdf:Alt>
<rdf:li xml:lang="x-default">{}</rdf:li></rdf:Alt></dc:description></rdf:Description></rdf:RDF></x:xmpmeta>"""


def picture_uri(picture: Array) -> str:
    return data_uri(jpeg_bytes(picture, QUALITY))


def simulation_page(course: Course) -> str:
    prepared = course.prepared
    return render_page(
        "simulation.html",
        name=PurePath(prepared.analysis.photo or "Photo").name,
        course=course,
        notice=NOTICE,
        before=picture_uri(display(prepared)),
        afters=[(step.title, picture_uri(display(prepared, step.simulation.photo))) for step in course.steps],
        catalogue=CATALOGUE,
        coverage=COVERAGE,
    )


def animation(course: Course) -> bytes:
    """A looping WebP. A GIF's 256 colours would hide the change."""
    photos = [
        ("original photo", None),
        *((step.title.lower(), step.simulation.photo) for step in course.steps),
    ]
    stills = [Image.fromarray(display(course.prepared, photo, ANIMATION_PX)) for _, photo in photos]
    frames, durations = [], []
    for number, (title, _) in enumerate(photos):
        for blend in range(1 if number else BLENDS + 1, BLENDS + 2):
            mixed = Image.blend(stills[number - 1], stills[number], blend / (BLENDS + 1))
            frames.append(_captioned(mixed, f"SIMULATION: {title}"))
            durations.append(HOLD_MS if blend > BLENDS else BLEND_MS)
    encoded = io.BytesIO()
    frames[0].save(
        encoded,
        "WEBP",
        save_all=True,
        append_images=frames[1:],
        duration=durations,
        quality=QUALITY,
        method=0,
        xmp=XMP.format(escape(NOTICE)).encode(),
    )
    return encoded.getvalue()


def _captioned(picture: Image.Image, caption: str) -> Image.Image:
    size = max(picture.width // 24, 8)
    framed = Image.new("RGB", (picture.width, picture.height + 2 * size), "#1c2430")
    framed.paste(picture)
    place = (size // 2, picture.height + size)
    ImageDraw.Draw(framed).text(place, caption, "white", ImageFont.load_default(size), anchor="lm")
    return framed


def course_summary(course: Course) -> str:
    """The ratios asked for and reached, for a terminal."""
    lines = []
    for step in course.steps:
        if step.day is not None:
            lines.append(f"{step.title}, arm {course.arm}")
        for name, change in step.simulation.changes.items():
            reached = "not measurable" if change.reached is None else f"{change.reached:.2f}"
            lines.append(f"  {name}: asked {change.asked:.2f}, reached {reached} ({change.title})")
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
