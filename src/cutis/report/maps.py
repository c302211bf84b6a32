"""The maps of redness and pigment: each place's blood or melanin, against the rest of this skin."""

from dataclasses import replace

import cv2
import numpy as np

from cutis.analysis.result import Analysis
from cutis.arrays import Array, Map
from cutis.face.aligned import MAP_MM
from cutis.face.view import SkinView
from cutis.features.encoding import skin_mean
from cutis.photo.encode import palette_png, png_bytes
from cutis.photo.optics import optical_density, separate
from cutis.threads import start, thread_map
from cutis.visits.merged import MergedAnalysis

MAP_MEASURES = {"redness": {"redness", "erythema_index", "red_area_percent"}, "pigment": {"melanin_index"}}
GRAIN_MM = 0.7
# A map is stored as levels. Level 0 is what is not skin, and the skin's median is at `USUAL_LEVEL`.
USUAL_LEVEL, DENSITY_PER_LEVEL = 128, 0.0025
RAMP_DENSITIES = (-0.12, 0, 0.24)
RAMPS = {
    "redness": ((255, 255, 255), (250, 205, 195), (165, 0, 30)),
    "pigment": ((255, 255, 255), (228, 200, 160), (70, 35, 5)),
}


def skin_view(analysis: Analysis) -> SkinView:
    """The measured skin again, from the picture that a result keeps."""
    skin = analysis.masks.layers["skin"]
    small = cv2.resize(analysis.picture.image, skin.image.shape[::-1], interpolation=cv2.INTER_AREA)
    return SkinView(small / np.float32(255), skin.image, MAP_MM, MAP_MM, skin.to_photo)


def map_levels(analysis: Analysis) -> dict[str, Array]:
    """Each map over the skin's box. A map is withheld with its measure."""
    given = {name for values in analysis.regions.values() for name in values}
    if not (names := [name for name, measures in MAP_MEASURES.items() if given & measures]):
        return {}
    view = skin_view(analysis)
    melanin, haemoglobin, _ = separate(optical_density(view.rgb))
    densities = {"redness": haemoglobin, "pigment": melanin}

    def levels(density: Map) -> Array:
        smooth = skin_mean(density, view.skin, GRAIN_MM / MAP_MM)
        level = USUAL_LEVEL + (smooth - np.median(smooth[view.skin])) / DENSITY_PER_LEVEL
        return np.rint(level).clip(1, 255).astype(np.uint8)

    return {name: levels(densities[name]) for name in names}


def map_png(name: str, levels: Array) -> bytes:
    """It shows as a coloured overlay, and its indices are the levels."""
    densities = (np.arange(256) - USUAL_LEVEL) * DENSITY_PER_LEVEL
    palette = [np.interp(densities, RAMP_DENSITIES, channel) for channel in zip(*RAMPS[name], strict=True)]
    return palette_png(levels, np.column_stack([*palette, 255 * (np.arange(256) > 0)]))


def mask_pngs(analysis: Analysis) -> dict[str, bytes]:
    """The masks, and the maps of redness and pigment, as PNG files of the upright photo's size.

    A map is a coloured overlay that is transparent off the skin. Its palette indices are also its values: 128
    is the skin's median, and each step is an optical density of 0.0025.

    Args:
        analysis: What `analyze` returned.

    Returns:
        The bytes of each of `analysis.masks`, and of `redness` and `pigment` if colour was measured. A visit
        has those of each view, under names such as `left/skin`, and `used` marks the skin that it gave.

    Example:
        >>> overlay = cutis.mask_pngs(cutis.analyze("face.jpg"))["redness"]
    """
    if isinstance(analysis, MergedAnalysis):
        views = {name: replace(each.analysis, masks=each.masks) for name, each in analysis.views.items()}
        return {
            f"{view}/{name}": png for view, each in views.items() for name, png in mask_pngs(each).items()
        }
    masks = analysis.masks
    maps = start(lambda: _map_pngs(analysis, masks["skin"].view(np.uint8)))
    files = thread_map(lambda name: png_bytes(masks[name]), masks)
    return maps() | dict(zip(masks, files, strict=True))


def _map_pngs(analysis: Analysis, skin: Array) -> dict[str, bytes]:
    to_photo = analysis.masks.layers["skin"].to_photo
    # Only the box around the skin is drawn, since the rest of a large photo would take most of the time.
    left, top, width, height = cv2.boundingRect(skin)
    box, files = np.s_[top : top + height, left : left + width], {}
    for name, levels in map_levels(analysis).items():
        whole = np.zeros_like(skin)
        to_box = to_photo - [[0, 0, left], [0, 0, top]]
        whole[box] = skin[box] * cv2.warpAffine(
            levels, to_box, (width, height), borderMode=cv2.BORDER_REPLICATE
        )
        files[name] = map_png(name, whole)
    return files
