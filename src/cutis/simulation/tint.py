"""Fades red areas and dark circles. These are broad changes of colour, so the skin's texture stays."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cutis.arrays import SQUARE, Array, Map, marked, ramp
from cutis.face.aligned import AlignedFace
from cutis.face.regions import REGIONS
from cutis.face.view import SkinView
from cutis.face.window import transform
from cutis.features.encoding import skin_mean
from cutis.measures.dark_circles import eyes_and_cheeks, under_eye_darkness
from cutis.measures.redness import find_red_areas
from cutis.photo.optics import HAEMOGLOBIN, from_density, optical_density
from cutis.simulation.hair import without_hair
from cutis.simulation.marks import Marks
from cutis.simulation.patch import Patch
from cutis.simulation.pixels import sample
from cutis.simulation.spared import GRID_MM, distance_mm, smooth_step

Reading = Callable[[SkinView], float]

STRENGTHS = (1.0, 0.6, 0.35, 0.15, 0.0, -0.4, -1.5)  # Where the response is read. Below 0, a tint deepens.
LEAST_DENSITY = 0.002  # A smaller change is under one level in 255.
RED_SKIRT_MM = 8.0  # A red area pales into the skin around it, so the fading must too.
RED_EDGE_MM = 3.0  # It pales towards a brow too, or the skin that is spared there would show as a band.
GRAIN_MM = 1.2  # Finer detail is texture.
FEATHER_MM = 7.0  # Around the region under the eye, so that it leaves no edge.
SHADOW_DENSITY = 0.02  # Skin that is this much darker than the cheek also takes on the cheek's hue.
# Fainter lines are creases and the tips of lashes. Unless they lighten too, they stand out as new marks.
OPAQUE_UNDER_EYES = (0.4, 1.0)


@dataclass(frozen=True)
class Tint:
    density: Array  # On the grid: what the tint adds to the skin that may be edited.
    ratios: Array  # What remains of its measure, once each of `STRENGTHS` of that is taken away.

    def removed(self, ratio: float) -> Array:
        return np.interp([ratio], self.ratios, STRENGTHS)


def find_tint(face: AlignedFace, marks: Marks, name: str) -> Tint | None:
    """None if there is nothing to fade."""
    view = marks.view
    density = optical_density(view.rgb)
    added, read = (_red_areas if name == "red_areas" else _dark_circles)(face, marks, density)
    added *= marks.editable.skin[..., None]
    if np.abs(added).max() < LEAST_DENSITY or (before := read(view)) <= 0:
        return None
    ratios = [
        read(replace(view, rgb=from_density(density - each * added))) / before if each else 1.0
        for each in STRENGTHS
    ]
    # The ratios must rise, and pass through 1 where nothing is changed.
    steps, middle = np.maximum(np.diff(ratios, prepend=ratios[0]), 1e-3).cumsum(), STRENGTHS.index(0)
    return Tint(added, 1 + steps - steps[middle])


def tint_patch(pixels: Array, view: SkinView, tint: Tint) -> Patch:
    tinted = np.abs(tint.density).max(axis=2) > LEAST_DENSITY / 2
    x, y = marked(view.photo_mask(tinted, (pixels.shape[1], pixels.shape[0])))
    across, down = transform(cv2.invertAffineTransform(view.to_photo), np.column_stack([x, y])).T
    white = np.iinfo(pixels.dtype).max
    rgb = pixels[y, x] / np.float32(white)
    change = (from_density(optical_density(rgb) - sample(tint.density, across + 1j * down)) - rgb) * white
    return Patch(y * pixels.shape[1] + x, np.arange(len(x)), np.zeros(len(x), np.uint8), change, tint.removed)


def _red_areas(face: AlignedFace, marks: Marks, density: Array) -> tuple[Array, Reading]:
    """The blood beyond the person's usual level, in and around the red areas."""
    labels = face.regions(marks.view)
    red = find_red_areas(marks.view, labels)
    blood: Map = cv2.GaussianBlur(red.excess.clip(0), (0, 0), GRAIN_MM / 2 / GRID_MM)
    blood *= smooth_step(distance_mm(red.cover > 0), RED_SKIRT_MM, 0)
    blood *= smooth_step(distance_mm(marks.editable.skin == 0), 0, RED_EDGE_MM)
    blood *= cv2.erode(
        without_hair(density, marks.editable.hair.strands.astype(np.float32), GRID_MM)[1], SQUARE
    )
    return blood[..., None] * HAEMOGLOBIN, lambda view: float(find_red_areas(view, labels).cover.sum())


def _dark_circles(face: AlignedFace, marks: Marks, density: Array) -> tuple[Array, Reading]:
    """The broad colour by which the skin under each eye is darker than the cheek below it."""
    view = marks.view
    labels = face.regions(view)
    keys = cv2.resize(face.keys, view.size, interpolation=cv2.INTER_NEAREST_EXACT)
    strands = marks.editable.hair.strands.astype(np.float32)
    density, shows = without_hair(density, strands, GRID_MM, OPAQUE_UNDER_EYES)
    broad = skin_mean(density, marks.editable.skin > 0, GRAIN_MM / GRID_MM)
    added = np.zeros_like(density)
    for eye, cheek in eyes_and_cheeks(view, labels, keys):
        darker = broad - density[cheek].mean(axis=0)
        near = smooth_step(distance_mm(eye), FEATHER_MM, 0) * (labels != REGIONS.index("face"))
        weight = cv2.GaussianBlur(near, (0, 0), GRAIN_MM / GRID_MM) * ramp(
            darker[..., 1], (0, SHADOW_DENSITY)
        )
        added += darker * (weight * shows)[..., None]
    return added, lambda view: float(under_eye_darkness(view, labels, keys).sum())
