"""The contrast of the skin's lightness in two bands: fine roughness, and the broad shading of the face.

Hard light, a camera's tone curve and the highlights on dark skin raise both alike. So the broad band says how
much of any other contrast is the photo's and not the skin's.
"""

import numpy as np

from cutis.arrays import Array, Map, Mask
from cutis.face.regions import REGIONS
from cutis.face.view import SkinView
from cutis.features.encoding import skin_mean
from cutis.measures.cells import FALLBACK_WEIGHT, Columns, SkinMap, inner_skin
from cutis.measures.measure import Formula, Measure

# Each band is a difference of two Gaussians. The fine one stays clear of the grain that cameras differ in.
ROUGHNESS_MM = (0.7, 1.6)
SHADING_MM = (4.0, 10.0)
ROUGHNESS_RIM_MM = 4.0
FLAT_REGIONS = ("forehead", "left_cheek", "right_cheek", "chin")


def band_contrast(view: SkinView, lightness: Map, sigmas_mm: tuple[float, float]) -> Map:
    """Per cent lighter or darker than the skin around, in one band. It is the same at any exposure."""
    log_lightness = np.log(lightness + 16)
    fine, coarse = (skin_mean(log_lightness, view.skin, mm / view.mm_per_px) for mm in sigmas_mm)
    return 100 * np.abs(fine - coarse)


def smooth_parts(view: SkinView, labels: Array) -> Mask:
    """The skin whose fine contrast is its own texture, and not a fold of the face or the edge of the hair."""
    inner = inner_skin(view, ROUGHNESS_RIM_MM)
    return inner & np.isin(REGIONS, FLAT_REGIONS).take(labels) if labels.any() else inner


def _roots(skin: SkinMap, sigmas_mm: tuple[float, float]) -> Array:
    """Square roots are averaged, so that a few strong edges cannot swamp the rest."""
    return np.sqrt(band_contrast(skin.view, skin.lab[..., 0], sigmas_mm)[skin.view.skin])


def roughness_sums(skin: SkinMap) -> Columns:
    weights = np.where(smooth_parts(skin.view, skin.labels)[skin.view.skin], 1, FALLBACK_WEIGHT)
    return {
        "roughness_roots": skin.cells.add_skin(weights * _roots(skin, ROUGHNESS_MM)),
        "roughness_pixels": skin.cells.add_skin(weights),
    }


def shading_sums(skin: SkinMap) -> Columns:
    return {"shading_roots": skin.cells.add_skin(_roots(skin, SHADING_MM))}


def _typical(column: str, over: str) -> Formula:
    return lambda sums: (sums[column] / sums[over]) ** 2


ROUGHNESS = Measure(
    "roughness", "Roughness", "%",
    "Typical contrast of bumps and hollows a few millimetres across. The value for the whole face uses the "
    "forehead, cheeks and chin.",
    "texture", ("texture", "scale"), _typical("roughness_roots", "roughness_pixels"), "lower",
    sums=roughness_sums,
)  # fmt: skip
SHADING = Measure(
    "shading_contrast", "Shading contrast", "%",
    "Contrast between the broad lit and shaded parts of the face. It describes the lighting rather than the "
    "skin, and hard light raises it.",
    "colour", ("tone",), _typical("shading_roots", "pixels"), regions=("face",), sums=shading_sums,
)  # fmt: skip
