"""A simulation as an animation."""

import io

from PIL import Image, ImageDraw, ImageFont

from cutis.photo.provenance import NOTICE, xmp_packet
from cutis.simulation.course import Course
from cutis.simulation.display import QUALITY, display

ANIMATION_PX = 1400
HOLD_MS, BLEND_MS, BLENDS = 1200, 90, 2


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
        xmp=xmp_packet(NOTICE),
    )
    return encoded.getvalue()


def _captioned(picture: Image.Image, caption: str) -> Image.Image:
    size = max(picture.width // 24, 8)
    framed = Image.new("RGB", (picture.width, picture.height + 2 * size), "#1c2430")
    framed.paste(picture)
    place = (size // 2, picture.height + size)
    ImageDraw.Draw(framed).text(place, caption, "white", ImageFont.load_default(size), anchor="lm")
    return framed
