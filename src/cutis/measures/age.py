"""Apparent age, from a small network that sees one half of the face's skin at a time, and nothing else."""

from functools import cache
from pathlib import Path

import numpy as np

from cutis.arrays import Array, Mask, Rgb
from cutis.face.regions import is_left
from cutis.face.unwrap import UNWRAPPED_MM, WIDTH_PX, unwrap
from cutis.features.encoding import skin_mean
from cutis.files import file_digest
from cutis.inference.runtime import OnnxNetwork
from cutis.measures.cells import Columns, SkinMap
from cutis.measures.measure import Measure, Sums

NETWORK_FILE = Path(__file__).with_name("age.onnx")
ADULT_YEARS = (18.0, 85.0)
NOT_LEGAL_AGE = "It is for adults, never reads under 18, and is no check of legal age."
MIN_SHARE_OF_OTHER_HALF = 0.7  # A half with less skin in view is turned away or covered, and is not read.
SURROUND_MM = 14.0  # Wider than a fold or the hollow of an eye, and narrower than a shadow of the head
BLACK = 0.04  # Added to sRGB, so that the logarithm of a deep shadow is not all noise.
LEAST_CONTRAST = 0.02  # Added to a face's usual contrast, so that flat light does not blow up the noise.
LIMIT = 4.0  # Times the usual contrast. Glints and black shadows are compressed towards it.


@cache
def _network() -> OnnxNetwork:
    return OnnxNetwork(NETWORK_FILE)


@cache
def age_model_name() -> str:
    return f"age-{file_digest(NETWORK_FILE)[:12]}"


def halves(rgb: Rgb, skin: Mask) -> dict[bool, tuple[Rgb, Mask]]:
    """The usable halves of an unwrapped face, by whether each is the left. A right half is mirrored."""
    middle = WIDTH_PX // 2
    sides = {False: np.s_[:, middle - 1 :: -1], True: np.s_[:, middle:]}
    least = MIN_SHARE_OF_OTHER_HALF * max(skin[side].sum() for side in sides.values())
    return {
        left: (rgb[side].copy(), skin[side].copy())
        for left, side in sides.items()
        if skin[side].sum() >= least
    }


def network_input(rgb: Rgb, skin: Mask) -> Array:
    """(3, height, width): each colour's contrast with the skin around it, and 0 where there is no skin.

    Exposure, white balance and the skin's own tone all multiply a colour, so they cancel. Hard light,
    dark skin's highlights and a camera's tone curve raise all contrast, so it is divided by its usual size.
    """
    log = np.log(rgb + np.float32(BLACK))
    contrast = (log - skin_mean(log, skin, SURROUND_MM / UNWRAPPED_MM)).transpose(2, 0, 1) * skin
    usual = np.abs(contrast[1]).sum() / max(skin.sum(), 1) + LEAST_CONTRAST
    return LIMIT * np.tanh(contrast / np.float32(LIMIT * usual))


def age_sums(skin: SkinMap) -> Columns:
    """Each cell takes the age of its own half, so a split-face trial can compare the two."""
    view = skin.view
    assert view.landmarks is not None
    sides = halves(*unwrap(view.rgb, view.skin, view.landmarks))
    years = _network()(np.array([network_input(*side) for side in sides.values()]))
    pixels = np.array([skin.area_sums["pixels"] * (is_left(skin.cells.keys) == left) for left in sides])
    return {"age_years": years @ pixels, "age_pixels": pixels.sum(axis=0)}


def _apparent_age(sums: Sums) -> float:
    return float(np.clip(sums["age_years"] / sums["age_pixels"], *ADULT_YEARS))


APPARENT_AGE = Measure(
    "apparent_age", "Apparent age", "years",
    f"The age that the skin alone suggests, without hair, eyes or clothes. {NOT_LEGAL_AGE}",
    "age", ("landmarks", "tone"), _apparent_age, "lower", regions=("face",), sums=age_sums,
)  # fmt: skip
