"""A prepared photo at a screen's size, which can be drawn quickly enough to follow a slider."""

from dataclasses import dataclass, replace

import cv2

from cutis.analysis.result import Layer, Masks
from cutis.arrays import Array
from cutis.face.window import compose
from cutis.photo.encode import to_uint8
from cutis.photo.photo import Photo
from cutis.simulation.display import crop_frame, display_box
from cutis.simulation.prepare import Prepared, Ratios

PREVIEW_PX = 1800  # A whole face at about 0.14 mm/px, where pores still show.


@dataclass(frozen=True, eq=False)
class Preview:
    full: Prepared
    _reduced: Prepared

    def draw(self, ratios: Ratios) -> Array:
        """The box around the skin, in 8-bit sRGB."""
        return self._reduced.render(ratios).pixels


def make_preview(prepared: Prepared, longest_px: int = PREVIEW_PX) -> Preview:
    """The photo is cut, reduced and brought to sRGB once, so a drawing costs no more for a larger photo."""
    subject, view = prepared.subject, prepared.marks.view
    to_photo, size = crop_frame(*display_box(prepared), longest_px)
    photo = Photo(to_uint8(subject.photo.sample(to_photo, size)))
    mm_per_px, from_photo = subject.mm_per_px * float(to_photo[0, 0]), cv2.invertAffineTransform(to_photo)
    layers = {
        name: Layer(layer.image, compose(from_photo, layer.to_photo))
        for name, layer in prepared.analysis.masks.layers.items()
    }
    view = replace(view, photo_mm_per_px=mm_per_px, to_photo=compose(from_photo, view.to_photo))
    reduced = replace(
        prepared,
        subject=replace(
            subject, photo=photo, mm_per_px=mm_per_px, to_photo=compose(from_photo, subject.to_photo)
        ),
        analysis=replace(prepared.analysis, masks=Masks(layers, size)),
        marks=replace(prepared.marks, view=view),
        _patches={},
    )
    # The first drawing works out what later ones reuse.
    reduced.render(dict.fromkeys(prepared.features, 0.5))
    return Preview(prepared, reduced)
