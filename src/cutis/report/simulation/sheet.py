"""The perception sheet: real and simulated skin side by side, with the papers' questions as a form."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from cutis.arrays import Array, Mask
from cutis.features.kinds import kind_of
from cutis.photo.encode import data_uri, jpeg_bytes
from cutis.report.overlays import edges
from cutis.report.page import render_page

if TYPE_CHECKING:
    from cutis.simulation.panel import Person

QUALITY = 97
# The scales are those of the papers on pore simulation and on skin features.
SCALES = {
    "similarity": ("Very similar", "Similar", "Different"),
    "satisfaction": ("Very satisfied", "Satisfied", "Ambiguous", "Unsatisfied", "Very unsatisfied"),
    "overall": ("Very good", "Good", "Fair", "Poor", "Very poor"),
    "detection": ("Very good", "Good", "Bad"),
    "false_pores": ("A few", "Moderate", "Many"),
    "false_marks": ("None", "A few", "Many"),
}


def perception_page(people: Sequence["Person"]) -> str:
    return render_page(
        "simulation_sheet.html",
        people=people,
        features=list(dict.fromkeys(name for person in people for name in person.found)),
        scales=SCALES,
        uri=lambda picture: data_uri(jpeg_bytes(picture, QUALITY)),
        outlined=_outlined,
    )


def _outlined(picture: Array, mask: Mask, feature: str) -> Array:
    return np.where(edges(mask)[..., None], np.array(kind_of(feature).colour, np.uint8), picture)
