"""Applies drawn marks to skin, and records where they are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cutis.arrays import Array, Map, Mask
from cutis.face.view import SkinView
from cutis.features.kinds import Feature
from cutis.photo.colour import to_linear, to_srgb
from cutis.photo.optics import HAEMOGLOBIN, MELANIN
from cutis.synthetic.light import SHADOW, Light, illuminate
from cutis.synthetic.shapes import Blobs, Stroke, blob_pixels, stroke_pixels

LINE_WIDTH_MM = 1.1  # A wrinkle has no edge, so its mask is its centre line at the width people draw.
LINE_ENDS_AT = 0.3  # The strength below which a wrinkle has faded out.
FLANK_WIDTHS = 3.0  # The skin beside a groove slopes into it from this many widths away.
LAYERS = ("melanin", "blood", "shade", "height_mm")


@dataclass(frozen=True)
class Texture:
    """What skin has everywhere: mottled pigments and a fine relief. The units are those of `Blobs`."""

    melanin: Map | float = 0.0
    blood: Map | float = 0.0
    shade: Map | float = 0.0
    height_mm: Map | float = 0.0


Mark = Blobs | Stroke | Texture


def paint(view: SkinView, marks: Sequence[Mark], light: Light) -> SkinView:
    """`view` with `marks` on its skin. Pigments absorb by the Beer-Lambert law."""
    layers = {name: np.zeros(view.skin.shape, np.float32) for name in LAYERS}
    for mark in marks:
        if isinstance(mark, Blobs):
            _add_blobs(layers, mark, view)
        elif isinstance(mark, Texture):
            for name, layer in layers.items():
                layer += getattr(mark, name)
        elif mark.shade or mark.depth_mm:
            _add_groove(layers, mark, view)
    shading, glints = illuminate(light, layers["height_mm"], view.mm_per_px)
    # Marks fade out just beyond the skin, so that the mask's edge draws no line of its own.
    on_skin = np.minimum(2 * cv2.GaussianBlur(view.skin.astype(np.float32), (0, 0), 1 / view.mm_per_px), 1)
    amounts = cv2.merge(
        [on_skin * part for part in (layers["melanin"], layers["blood"], layers["shade"] + shading)]
    )
    linear = to_linear(view.rgb)
    brightness = cv2.blur(linear[..., 1], (round(4 / view.mm_per_px) | 1,) * 2)
    linear *= cv2.exp(cv2.transform(amounts, -np.log(10) * np.column_stack([MELANIN, HAEMOGLOBIN, SHADOW])))
    linear += cv2.merge([glints * brightness * on_skin] * 3)
    for mark in marks:
        if isinstance(mark, Stroke) and mark.cover:
            box, strength = stroke_pixels(mark.path, mark.strength, mark.width_mm / view.mm_per_px, view.size)
            cover = np.minimum(strength * mark.cover, 1)
            for channel, share in enumerate(mark.colour):
                linear[(*box, channel)] += cover * (brightness[box] * share - linear[(*box, channel)])
    return replace(view, rgb=to_srgb(linear))


def record(view: SkinView, marks: Sequence[Mark], feature: Feature) -> Mask:
    """The true mask of `feature`."""
    mask = np.zeros(view.skin.shape, bool)
    for mark in marks:
        if isinstance(mark, Blobs) and mark.feature == feature:
            for pixels, _, strength in blob_pixels(mark, view, blur=False):
                mask.reshape(-1)[pixels[strength >= 0.5]] = True
        elif isinstance(mark, Stroke) and mark.feature == feature:
            sigma_px = LINE_WIDTH_MM / 2.355 / view.mm_per_px
            box, strength = stroke_pixels(mark.path, mark.strength > LINE_ENDS_AT, sigma_px, view.size)
            mask[box] |= strength > 0.47
    return mask & view.skin


def record_lesions(view: SkinView, marks: Sequence[Mark], feature: Feature) -> Array:
    """The true x, y and radius of each lesion or pore, in pixels."""
    rows = [
        np.column_stack([mark.centres, mark.each("radius_mm") / view.mm_per_px])
        for mark in marks
        if isinstance(mark, Blobs) and mark.feature == feature
    ]
    return np.vstack([np.empty((0, 3)), *rows])


def _add_blobs(layers: dict[str, Map], blobs: Blobs, view: SkinView) -> None:
    for pixels, which, strength in blob_pixels(blobs, view):
        for name, layer in layers.items():
            if np.any(getattr(blobs, name)):
                np.add.at(layer.reshape(-1), pixels, strength * blobs.each(name)[which])


def _add_groove(layers: dict[str, Map], stroke: Stroke, view: SkinView) -> None:
    """A narrow, shaded crease, and wider flanks that a fold shifts to one side."""
    sigma_px = stroke.width_mm / view.mm_per_px
    box, crease = stroke_pixels(stroke.path, stroke.strength, sigma_px, view.size)
    layers["shade"][box] += crease * (stroke.shade * (1 - abs(stroke.fold) / 2))
    layers["blood"][box] += crease * (stroke.shade / 5)  # Light in a crease has met skin twice.
    if not stroke.depth_mm:
        return
    layers["height_mm"][box] -= crease * (stroke.depth_mm / 3)
    tangent = np.gradient(stroke.path, axis=0)
    normal = tangent[:, ::-1] * (1, -1) / (np.linalg.norm(tangent, axis=1, keepdims=True) + 1e-9)
    flank_px = FLANK_WIDTHS * sigma_px
    box, flank = stroke_pixels(
        stroke.path + normal * stroke.fold * flank_px, stroke.strength, flank_px, view.size
    )
    layers["height_mm"][box] -= flank * (stroke.depth_mm * (1 - abs(stroke.fold)))
    layers["shade"][box] += flank * (stroke.shade * (0.15 + abs(stroke.fold)) * 0.7)
