"""The contrast of the skin's lightness in two bands: fine roughness, and the broad shading of the face.

Hard light, a camera's tone curve and the highlights on dark skin raise both alike. So the broad band says how
much of any other contrast is the photo's and not the skin's.
"""

import numpy as np

from cutis.features.encoding import skin_mean
from cutis.measures.cells import Columns, SkinMap
from cutis.measures.measure import Formula, Measure

# Each band is a difference of two Gaussians. The fine one stays clear of the grain that cameras differ in.
ROUGHNESS_MM = (0.7, 1.6)
SHADING_MM = (4.0, 10.0)


def _band_sums(skin: SkinMap, name: str, sigmas_mm: tuple[float, float]) -> Columns:
    """Square roots are averaged, so that a few strong edges cannot swamp the rest."""
    view, log_lightness = skin.view, np.log(skin.lab[..., 0] + 16)
    fine, coarse = (skin_mean(log_lightness, view.skin, mm / view.mm_per_px) for mm in sigmas_mm)
    return {name: skin.cells.add_skin(np.sqrt(100 * np.abs((fine - coarse)[view.skin])))}


def roughness_sums(skin: SkinMap) -> Columns:
    return _band_sums(skin, "roughness_roots", ROUGHNESS_MM)


def shading_sums(skin: SkinMap) -> Columns:
    return _band_sums(skin, "shading_roots", SHADING_MM)


def _typical(column: str) -> Formula:
    return lambda sums: (sums[column] / sums["pixels"]) ** 2


ROUGHNESS = Measure(
    "roughness", "Roughness", "%",
    "Typical contrast of bumps and hollows a few millimetres across, in per cent of the lightness around.",
    "texture", ("texture", "scale"), _typical("roughness_roots"), "lower", sums=roughness_sums,
)  # fmt: skip
SHADING = Measure(
    "shading_contrast", "Shading contrast", "%",
    "Typical contrast of the face's broad light and shade. It describes the photo: hard light raises it.",
    "colour", ("tone",), _typical("shading_roots"), regions=("face",), sums=shading_sums,
)  # fmt: skip
