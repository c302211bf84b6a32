"""The local scaling warp, which changes the area of pores and none of their colours.

An output pixel at distance r from a pore's centre shows the input at

    f(r) = (1 - a (r / reach - 1)^2) r

Inside the pore the factor in brackets keeps the value that it has at the pore's edge. So the pore is scaled
evenly, and its area changes by the same ratio whatever its shape, and at whatever depth it is outlined.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cutis.arrays import Affine, Array, Mask, Points
from cutis.face.window import transform
from cutis.features.nearest import nearest_points
from cutis.photo.colour import BLOCK_PIXELS
from cutis.simulation.pixels import put, sample

# In pore radii. With a reach of 1, as in the paper, a round pore's edge would not move.
REACH = 2.0
RIM = 1.7  # A Gaussian pore holds 87% of its darkness within this many of its radii at half depth.
CROWDED_REACH = 1.5
LEAST_ROOM = 1.3  # The least reach, in radii of the changed pore, so that a growing pore stays inside it.
NEIGHBOURS = 3
MARGIN = 0.5  # In the mask's pixels: a pixel's edge lies this far from its centre.
# Sampling blurs a small pore, which then shows only part of its change. In benchmarks/simulation_pores.py
# the share that is lost is about this over the squared radius, and the warp aims that much further.
SHORTFALL_PX2 = 0.3
SMALLEST_PX = 2.0
MOST_STRAIN = 0.8  # The skin around a pore is stretched five times at most; at 1 it would fold.


@dataclass(frozen=True)
class Circles:
    """Each pore's enclosing circle and the reach of its warp, in the photo's pixels."""

    centres: Points
    radius: Array
    reach: Array


def enclose_pores(mask: Mask, to_photo: Affine, room: Callable[[Points], Array] | None = None) -> Circles:
    """`room` gives each point's distance from what must not move. A pore that is too near it is left out."""
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    table = np.reshape([(x, y, radius) for (x, y), radius in map(cv2.minEnclosingCircle, outlines)], (-1, 3))
    centres, radius = transform(to_photo, table[:, :2]), (table[:, 2] + MARGIN) * np.hypot(*to_photo[0, :2])
    widest = np.full(len(radius), np.inf) if room is None else room(centres) / REACH
    fits = widest >= radius
    centres, radius = centres[fits], radius[fits]
    return space_out(centres, np.minimum(_with_rims(centres, radius), widest[fits]))


def _with_rims(centres: Points, radius: Array) -> Array:
    """Widens each circle over its pore's soft rim, as far as the next pore leaves room for both warps.

    A rim outside the circle would be stretched, and would give back part of the darkness that was taken away.
    """
    if len(centres) < 2:
        return RIM * radius
    nearest, apart = nearest_points(centres, centres, 1 + NEIGHBOURS)
    return radius * (apart / (REACH * radius[:, None] + radius[nearest]))[:, 1:].min(axis=1).clip(1, RIM)


def space_out(centres: Points, radius: Array) -> Circles:
    """Limits each warp's reach so that, where possible, it does not change the area of the next pore."""
    if len(centres) < 2:
        return Circles(centres, radius, REACH * radius)
    nearest, apart = nearest_points(centres, centres, 1 + NEIGHBOURS)
    room = (apart - radius[nearest])[:, 1:].min(axis=1)
    return Circles(centres, radius, room.clip(CROWDED_REACH * radius, REACH * radius))


def warp_strength(area_ratio: Array | float, reach: Array) -> Array:
    """The `a` that leaves a pore `area_ratio` of its area. `reach` is in pore radii."""
    edge = np.sqrt(area_ratio)
    return (1 - 1 / edge) / (edge / reach - 1) ** 2


def warp_pores(pixels: Array, circles: Circles, area_ratio: float, draft: bool = False) -> None:
    """Scales each pore in `pixels`, in place. Pixels beyond the circles' reach keep their values.

    Bilinear sampling is eight times as fast as Lanczos, but blurs the skin, so only a `draft` uses it.
    """
    if area_ratio != 1 and len(circles.radius):
        index, sources = flow_field(circles, area_ratio, (pixels.shape[1], pixels.shape[0]))
        put(pixels, index, sample(pixels, sources, cv2.INTER_LINEAR if draft else cv2.INTER_LANCZOS4))


def flow_field(circles: Circles, area_ratio: float, size: tuple[int, int]) -> tuple[Array, Array]:
    """The flat index of each pixel near a pore, and the point that it shows, as x + iy."""
    aim = area_ratio ** (1 + SHORTFALL_PX2 / np.maximum(circles.radius, SMALLEST_PX) ** 2)
    circles = replace(circles, reach=np.maximum(circles.reach, LEAST_ROOM * np.sqrt(aim) * circles.radius))
    sides = np.ceil(2 * circles.reach).astype(int)
    count = int((sides**2).sum())
    index, pore = np.empty(count, np.intp), np.empty(count, np.int32)
    place, shift = np.empty((2, count), np.complex64)
    strain = np.empty(count, np.float32)
    stop = 0
    for side in np.unique(sides).tolist():
        alike = np.flatnonzero(sides == side)
        for pores in np.array_split(alike, min(len(alike), 1 + len(alike) * side**2 // BLOCK_PIXELS)):
            start, stop = stop, stop + len(pores) * side**2
            parts: tuple[Array, ...] = (index, pore, place.real, place.imag, shift.real, shift.imag, strain)
            for whole, part in zip(parts, _squares(circles, pores, side, aim[pores], size), strict=True):
                whole[start:stop].reshape(side, side, -1)[:] = part

    # Where squares overlap, a pixel has several entries. Their sum is written back to each.
    entries = np.arange(count, dtype=np.int32)
    slots = np.empty(size[0] * size[1], np.int32)
    slots[index] = entries
    kept = slots.take(index)
    others = np.flatnonzero(kept != entries)
    kept = kept[others]

    def add_up(values: Array) -> Array:
        np.add.at(values, kept, values[others])
        values[others] = values[kept]
        return values

    if (strained := np.flatnonzero(add_up(strain) > MOST_STRAIN)).size:
        allowed = np.ones(len(sides), np.float32)
        np.minimum.at(allowed, pore[strained], MOST_STRAIN / strain[strained])
        shift *= allowed.take(pore)
    place += add_up(shift)
    return index, place


def _squares(
    circles: Circles, pores: Array, side: int, aim: Array, size: tuple[int, int]
) -> tuple[Array, ...]:
    """Index, pore, x, y, shift in x and y, and strain in a square around each of `pores`, as (side, side, n).

    A shift's Jacobian is symmetric, with the eigenvalues f(r) / r - 1 and f'(r) - 1. The strain is the lower
    one, negated. So the sum of several pores' shifts cannot fold the skin while their strains sum to under 1.
    """
    centres, reach = circles.centres[pores].T[:, None], circles.reach[pores]
    lines = np.ceil(centres - reach) + np.arange(side)[:, None]
    inside = lines.clip(0, np.reshape(size, (2, 1, 1)) - 1)
    right, down = np.where(lines == inside, lines - centres, reach).astype(np.float32)
    (x, y), down = inside.astype(np.intp), down[:, None]

    radius = circles.radius[pores]
    strength, edge = np.array([warp_strength(aim, reach / radius), np.sqrt(aim) * radius / reach], np.float32)
    along = np.sqrt(right**2 + down**2) / reach.astype(np.float32)
    rest = np.maximum(1 - np.maximum(along, edge), 0)
    pull = -strength * rest
    growth = pull * rest  # f(r) / r - 1
    strain = 2 * pull * along * (along > edge) - growth if aim[0] < 1 else -growth
    return x + size[0] * y[:, None], pores, x, y[:, None], right * growth, down * growth, strain
