"""Sizes each pore from the photo itself, as a detector's mask follows a change in size only in part.

A pore is modelled as a Gaussian dip, of variance v and depth d, in skin of some level. Blurred with a
further variance t, its centre reads

    level - d v / (v + t)

so readings at three values of t give all three unknowns. The values of t are kept in proportion to v, which
makes the result follow a change in area one for one, whatever the pore's true shape. A Gaussian pore reads
its area at half depth, and a flat-bottomed one about 60% of its area.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cutis.arrays import Array, Map
from cutis.face.view import SkinView
from cutis.features.components import Components

HALF_DEPTH_AREA = 2 * math.pi * math.log(2)  # Of a Gaussian whose variance is 1.
PROBES = np.array([0.6, 1.5, 4.0], np.float32)  # The three values of t, over v.
ROUNDS = 4
DAMPING = 0.75  # Undamped, the size of a flat-bottomed pore swings from round to round.
LEAST_VARIANCE_PX2 = 0.3  # A narrower Gaussian falls between the pixels.
MOST_SHIFT_PX = 0.3  # Of a pore's centre, in one round.
MOST_OVER_MASK = 1.2  # Stops the fit of a faint pore from running away onto a mottle around it.
PATCH_RADII_PX = (5, 7, 9, 11, 14, 18, 26)  # Pores of like size are fitted together, in patches of one size.
PATCH_SIGMAS = 2.0  # A patch reaches this many standard deviations of the widest probe.
CAMERA_BLUR_PX = 0.38  # What a sharp photo has at least. It is taken off again.
LEAST_SEEN_SHARE = 0.1


@dataclass
class _Dips:
    """Pores of like size, in pixels, with the current fit of each."""

    radius: int  # Of their patches.
    corners: Array  # (2, n): x and y of each patch's first pixel.
    offsets: Array  # (2, n, side): how far each column and each row of a patch is from the pore's centre.
    largest: Array
    variance: Array
    depth: Array

    def patches(self, image: Map) -> Array:
        return sliding_window_view(image, (2 * self.radius + 1,) * 2)[self.corners[1], self.corners[0]]

    @property
    def core(self) -> slice:
        """The rows or columns of a patch in which the pore itself lies. The rest is the skin around it."""
        return slice(self.radius // 3, 2 * self.radius + 1 - self.radius // 3)

    def shapes(self) -> Array:
        """Each pore's darkness in the core of its patch."""
        across, down = np.exp(-(self.offsets[..., self.core] ** 2) / (2 * self.variance[:, None]))
        return (self.depth[:, None] * down)[:, :, None] * across[:, None]

    def fill_in(self, image: Map, shapes: Array) -> None:
        steps, width = np.arange(2 * self.radius + 1)[self.core], image.shape[1]
        first = self.corners[1] * width + self.corners[0]
        places = first[:, None, None] + (steps[:, None] * width + steps)
        np.add.at(image.reshape(-1), places.ravel(), shapes.ravel())

    def refit(self, patches: Array) -> None:
        probes = np.maximum(self.variance, LEAST_VARIANCE_PX2 / PROBES[0])[:, None] * PROBES
        kernels = np.exp(-(self.offsets[:, :, None] ** 2) / (2 * probes[..., None]))
        totals = kernels.sum(axis=-1)
        across, down = kernels / totals[..., None]
        # A probe that the patch cuts short acts as a narrower one.
        whole = totals.prod(axis=0) / (2 * np.pi * probes)
        probes = (probes + self.variance[:, None]) * whole - self.variance[:, None]
        rows = down @ patches
        readings = (rows * across).sum(axis=-1)
        inner, outer = (np.diff(readings) / np.diff(probes)).T
        narrow, middle, wide = probes.T
        # By the formula above, inner / outer = (v + wide) / (v + narrow).
        ratio = inner / np.maximum(outer, 1e-7)
        solved = (wide - ratio * narrow) / np.maximum(ratio - 1, 1e-3)
        step = (solved / self.variance).clip(0.4, 2.5) ** DAMPING
        self.variance = variance = (self.variance * step).clip(LEAST_VARIANCE_PX2, self.largest)
        rise = readings[:, 2] - readings[:, 0]
        self.depth = np.maximum(rise / (variance / (variance + narrow) - variance / (variance + wide)), 0)

        # The mask's centre can be half a pixel off, which would widen a small pore. The slope there tells.
        lines = np.array([rows[:, 1], (patches @ across[:, 1, :, None])[..., 0]]) - readings[:, 1:2]
        moments = (lines * np.array([across[:, 1], down[:, 1]]) * self.offsets).sum(axis=-1)
        shift = -moments * (variance + middle) ** 2 / np.maximum(self.depth * variance * middle, 1e-6)
        self.offsets = self.offsets - shift.clip(-MOST_SHIFT_PX, MOST_SHIFT_PX)[..., None]


def pore_areas_mm2(view: SkinView, pores: Components) -> Array:
    """The area in which each of `pores` is at least half as dark as its floor, less what blur has added."""
    margin, pixels = PATCH_RADII_PX[-1], pores.pixels
    green = np.pad(view.rgb[..., 1], margin, "symmetric")
    centres = pores.centres + margin
    masked = (pixels / HALF_DEPTH_AREA).astype(np.float32)
    sizes = np.searchsorted(PATCH_RADII_PX[:-1], PATCH_SIGMAS * np.sqrt(PROBES[-1] * masked))
    groups = [np.flatnonzero(sizes == size) for size in range(len(PATCH_RADII_PX))]
    fits = [_first_guess(r, centres[:, of], masked[of]) for r, of in zip(PATCH_RADII_PX, groups, strict=True)]
    for dips in fits:
        dips.refit(dips.patches(green))
    for _ in range(ROUNDS - 1):
        # Neighbours darken the skin around a pore, so each is fitted with all the others filled in.
        filled, shapes = green.copy(), [dips.shapes() for dips in fits]
        for dips, own in zip(fits, shapes, strict=True):
            dips.fill_in(filled, own)
        for dips, own in zip(fits, shapes, strict=True):
            patches = dips.patches(filled)
            patches[:, dips.core, dips.core] -= own
            dips.refit(patches)
    seen = np.empty(len(pixels))
    seen[np.concatenate(groups)] = np.concatenate([dips.variance for dips in fits]) * view.mm_per_px**2
    blur = (CAMERA_BLUR_PX * view.photo_mm_per_px) ** 2
    return HALF_DEPTH_AREA * np.maximum(seen - blur, LEAST_SEEN_SHARE * seen)


def _first_guess(radius: int, centres: Array, masked: Array) -> _Dips:
    """`masked` is the variance of a Gaussian whose half depth is the edge of the detector's mask."""
    corners = np.rint(centres).astype(int) - radius
    offsets = (np.arange(2 * radius + 1) + (corners - centres)[..., None]).astype(np.float32)
    largest = MOST_OVER_MASK * masked + LEAST_VARIANCE_PX2
    return _Dips(radius, corners, offsets, largest, 0.8 * masked + LEAST_VARIANCE_PX2, np.zeros_like(masked))
