"""The skin tones that labels and scores are grouped by."""

import numpy as np

from cutis.errors import PhotoError
from cutis.face.aligned import MAP_MM, AlignedFace
from cutis.measures.catalogue import typology_degrees
from cutis.photo.colour import to_lab
from cutis.training.labels.dataset import Sample

# The usual classes of the individual typology angle, each with its lowest angle in degrees.
TONES = {"very light": 55, "light": 41, "intermediate": 28, "tan": 10, "brown": -30, "dark": -np.inf}


def typology_angle(subject: AlignedFace) -> float:
    """ITA of the mean skin colour, in degrees. It follows the light as well as the skin."""
    view = subject.view(2 * MAP_MM)
    if not view.skin.any():
        raise PhotoError("no_skin", "no skin was found")
    lightness, _, yellowness = to_lab(view.rgb[view.skin]).mean(axis=0, dtype=float)
    return typology_degrees(lightness, yellowness)


def tone_of(sample: Sample, angle: float) -> str:
    """The user's own skin tone for the photo, or else the class of its typology angle."""
    return sample.skin_tone or next((tone for tone, lowest in TONES.items() if angle > lowest), "unknown")


def tone_order(tone: str) -> tuple[int, str]:
    return [*TONES, tone].index(tone), tone
