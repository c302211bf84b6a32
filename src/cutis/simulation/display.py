"""Crops of a photo for the screen, and a reduced copy that renders quickly enough to follow a slider."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from cutis.analysis.result import Layer
from cutis.arrays import Affine, Array, Points
from cutis.face.window import compose, transform
from cutis.photo.encode import to_uint8
from cutis.photo.photo import Photo
from cutis.simulation.loop import realise
from cutis.simulation.prepare import Prepared
from cutis.simulation.ratios import Ratios
from cutis.simulation.result import Simulation

LONGEST_PX = 2400  # A face at 0.1 mm/px, where pores show.
QUALITY = 95  # At a lower quality, compression changes pores about as much as the simulation does.
MARGIN = 0.08  # Around the skin, as a share of its size.
PREVIEW_PX = 1800  # A whole face at about 0.14 mm/px, where pores still show.


def display(prepared: Prepared, photo: Photo | None = None, longest_px: int = LONGEST_PX) -> Array:
    """The box around the skin in 8-bit sRGB, from `photo` or else from the original."""
    return crop(photo or prepared.face.photo, *display_box(prepared), longest_px)


def display_box(prepared: Prepared) -> tuple[Points, Points]:
    """Where the box around the skin starts and stops, in the photo's pixels."""
    face = prepared.face
    height, width = face.skin.shape
    corners = transform(face.to_photo, np.array([[0, 0], [width, 0], [0, height], [width, height]]))
    margin = MARGIN * np.ptp(corners, axis=0)
    start, stop = np.clip([corners.min(axis=0) - margin, corners.max(axis=0) + margin], 0, face.photo.size)
    return start, stop


def crop(photo: Photo, start: Points, stop: Points, longest_px: int) -> Array:
    """The box from `start` to `stop`, in 8-bit sRGB. It is reduced only if it is too long."""
    return to_uint8(photo.sample(*crop_frame(start, stop, longest_px)))


def crop_frame(start: Points, stop: Points, longest_px: int) -> tuple[Affine, tuple[int, int]]:
    """The map from a crop's pixels to the photo's, and the crop's size."""
    start, stop = np.rint([start, stop])
    step = max((stop - start).max() / longest_px, 1)
    width, height = np.maximum((stop - start) // step, 1).astype(int).tolist()
    return np.column_stack([step * np.eye(2), start + (step - 1) / 2]), (width, height)


@dataclass(frozen=True, eq=False)
class Preview:
    full: Prepared
    _reduced: Prepared
    _latest: dict[frozenset[tuple[str, float]], Simulation] = field(default_factory=dict)

    def draw(self, ratios: Ratios) -> Array:
        """A draft of the box around the skin, in 8-bit sRGB. It is not measured, and so not corrected."""
        return self._reduced.render(ratios).pixels

    def simulation(self, ratios: Ratios) -> Simulation:
        """The full picture. The latest is kept, so that what was just shown is saved without more work."""
        changed = {name: ratio for name, ratio in ratios.items() if ratio != 1}
        if (simulation := self._latest.get(key := frozenset(changed.items()))) is None:
            self._latest.clear()
            simulation = self._latest[key] = realise(self.full, changed)
        return simulation


def make_preview(prepared: Prepared, longest_px: int = PREVIEW_PX) -> Preview:
    """Crops, reduces and converts the photo once, so that rendering is as quick for a large photo."""
    face, view = prepared.face, prepared.marks.view
    to_photo, size = crop_frame(*display_box(prepared), longest_px)
    photo = Photo(to_uint8(face.photo.sample(to_photo, size)))
    mm_per_px, from_photo = face.mm_per_px * float(to_photo[0, 0]), cv2.invertAffineTransform(to_photo)
    layers = {
        name: Layer(layer.image, compose(from_photo, layer.to_photo))
        for name, layer in prepared.analysis.soft_masks.items()
    }
    view = replace(view, photo_mm_per_px=mm_per_px, to_photo=compose(from_photo, view.to_photo))
    reduced = replace(
        prepared,
        face=replace(face, photo=photo, mm_per_px=mm_per_px, to_photo=compose(from_photo, face.to_photo)),
        analysis=replace(prepared.analysis, soft_masks=layers),
        marks=replace(prepared.marks, view=view),
        _draft=True,
        _patches={},
        _circles={},
    )
    # Rendering once fills the caches that later renderings use.
    reduced.render(dict.fromkeys(prepared.features, 0.5))
    return Preview(prepared, reduced)
