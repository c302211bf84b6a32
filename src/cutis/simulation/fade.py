"""Fades marks such as spots, acne and wrinkles, and keeps the skin's own texture where they were.

A mark is modelled as optical density added to the surrounding skin. Melanin, haemoglobin and shading all add
in density, by the same amount on any skin tone. Real marks mix the three, so they are removed together.
"""

import math
from collections.abc import Callable

import cv2
import numpy as np

from cutis.arrays import Affine, Array, Map
from cutis.face.window import compose, transform
from cutis.features.kinds import KINDS, Feature
from cutis.photo.colour import mix_channels
from cutis.photo.optics import combine, from_density, optical_density, separate
from cutis.simulation.hair import without_hair
from cutis.simulation.marks import LINE_RADIUS_MM, Mark, Marks, is_line
from cutis.simulation.patch import Patch
from cutis.simulation.pixels import sample
from cutis.simulation.spared import distance_mm, smooth_step
from cutis.threads import thread_map

FINEST_MM = 0.12  # Finer detail is the skin's grain, so a sharper photo is reduced to this to find the mark.
GRAIN_RADII = 0.45  # Detail under this share of a mark's radius is texture, unless it stands out.
FINE_GRAIN_MM = 0.35
MARK_ENERGY_RATIO = 1.5  # Detail with this much more energy than the median around it is part of the mark.
WIENER_POWER = 0.65  # At 1, a cleared cluster looks polished. At 0.5, a mark's outline stays as a ghost.
ALONG_LINE_MM = 1.0  # A wrinkle changes little over this length, unlike the skin's texture.
ALONG_LINE_ENERGY = 0.2  # About this share of the texture's energy survives averaging along a line.
HIGHLIGHT_SHARE = 0.4  # Beside a line, highlights may be darkened by this share of the limit for shadows.
NEIGHBOUR_MM = 1.0  # Marks of other kinds are left alone out to here.
GOLDEN = (math.sqrt(5) - 1) / 2  # Its multiples spread evenly over 0 to 1, however many are taken.


def find_patch(pixels: Array, marks: Marks, feature: Feature, evenly: bool) -> Patch:
    """Lines fade evenly. Lesions clear one after another, unless `evenly`."""
    others = np.zeros_like(marks.view.skin)
    for mask in (mask for name, mask in marks.masks.items() if name != feature):
        others |= mask
    maps = cv2.merge(
        [
            marks.clear,
            marks.allowed(feature),
            smooth_step(distance_mm(others), 0, NEIGHBOUR_MM),
            marks.editable.hair.strands.astype(np.float32),
        ]
    )
    parts = thread_map(
        lambda mark: _removal(pixels, marks, mark, maps[mark.box], is_line(feature)), marks.each[feature]
    )
    index, change, priority = map(np.concatenate, zip(*parts, strict=True))
    # Overlapping marks estimate the skin under them differently, so each pixel favours its nearest mark.
    index, pixel = np.unique(index, return_inverse=True)
    share = priority / np.bincount(pixel, priority)[pixel]
    part = np.repeat(np.arange(len(parts)), [len(each[0]) for each in parts])
    removed = _removed(marks, feature, evenly or is_line(feature))
    return Patch(index, pixel, part, (change * share[:, None]).astype(np.float32), removed)


def _removed(marks: Marks, feature: Feature, evenly: bool) -> Callable[[float], Array]:
    """Clears whole marks of every size, until the ratio of them remains. Above 1, all marks deepen.

    The count, the area and the summed contrast then fall together. If all marks faded evenly, the faint ones
    would drop out of the measures while they were still plain to see.
    """
    each, allowed = marks.each[feature], marks.allowed(feature)
    area = np.array([mark.radius_mm**2 for mark in each])
    is_spared = [allowed[mark.box][mark.away_mm == 0].mean() < 0.5 for mark in each]
    rank = np.argsort(np.argsort(area, kind="stable"))
    order = np.lexsort(((0.5 + rank * GOLDEN) % 1, is_spared))
    width = np.ones(len(each)) / len(each) if KINDS[feature].outcomes[0] == "count" else area / area.sum()
    start = np.empty(len(each))
    start[order] = np.cumsum(width[order]) - width[order]

    def removed(ratio: float) -> Array:
        if evenly or ratio > 1:
            return np.full(len(each), 1 - ratio)
        return ((1 - ratio - start) / width).clip(0, 1)

    return removed


def _removal(pixels: Array, marks: Marks, mark: Mark, maps: Array, linear: bool) -> tuple[Array, ...]:
    """The pixels that removing one mark changes, the change in each, and the mark's weight in each.

    It works in the file's own RGB space. A different tone curve only scales density, which cancels out.
    """
    rows, columns = mark.box
    to_photo = compose(marks.view.to_photo, np.array([[1.0, 0, columns.start], [0, 1, rows.start]]))
    (left, top), (right, bottom) = _bounds(to_photo, mark.away_mm.shape, pixels.shape)
    white = np.iinfo(pixels.dtype).max
    crop = pixels[top:bottom, left:right]
    step = max(FINEST_MM / marks.view.photo_mm_per_px, 1)
    size = np.ceil(np.array(crop.shape[1::-1]) / step).astype(int)
    steps = crop.shape[1::-1] / size
    from_work = np.column_stack([np.diag(steps), (steps - 1) / 2 + (left, top)])

    to_work = compose(cv2.invertAffineTransform(from_work), to_photo)
    away_mm = cv2.warpAffine(mark.away_mm, to_work, size.tolist(), borderMode=cv2.BORDER_REPLICATE)
    clear, skin, unshared, strands = cv2.split(cv2.warpAffine(maps, to_work, size.tolist()))
    rgb = cv2.resize(crop, size.tolist(), interpolation=cv2.INTER_AREA) / np.float32(white)
    mm_per_px = marks.view.photo_mm_per_px * step
    density = optical_density(rgb)
    bare, shows = without_hair(density, strands, mm_per_px)
    added = _added_density(bare, mark, away_mm, clear, skin, mm_per_px, linear)
    own = smooth_step(away_mm, NEIGHBOUR_MM, 0)
    weight = mark.window(away_mm) * skin * shows * np.maximum(unshared, own)
    change = (from_density(density - added) - rgb) * (weight * white)[..., None]

    y, x = np.nonzero(cv2.resize(weight, crop.shape[1::-1]) > 0)
    at = (x + 0.5) / steps[0] - 0.5 + 1j * ((y + 0.5) / steps[1] - 0.5)
    priority = sample(mark.window(away_mm) / (away_mm + NEIGHBOUR_MM) ** 3, at) + 1e-9
    return (y + top) * pixels.shape[1] + x + left, sample(change, at), priority


def _bounds(to_photo: Affine, shape: tuple[int, ...], photo_shape: tuple[int, ...]) -> Array:
    height, width = shape
    corners = transform(to_photo, np.array([[0, 0], [width, 0], [0, height], [width, height]]) - 0.5)
    return np.clip([corners.min(axis=0), corners.max(axis=0) + 2], 0, photo_shape[1::-1]).astype(int)


def _added_density(
    density: Array, mark: Mark, away_mm: Map, clear: Map, skin: Map, mm_per_px: float, linear: bool
) -> Array:
    """The density that the mark adds: its broad colour, plus fine detail beyond the skin's own texture."""
    under = _skin_under(density, clear, (mark.radius_mm + mark.skirt_mm) / 2 / mm_per_px)
    broad = (density - under) * np.minimum(2 * skin, 1)[..., None]
    core = smooth_step(away_mm, mark.skirt_mm * 0.6, mark.skirt_mm * 0.3)
    around = clear >= clear.max() / 2
    detail = np.zeros_like(broad)
    for grain_mm in _grains_mm(max(mark.radius_mm, LINE_RADIUS_MM[1] * linear)):
        grain_px = max(grain_mm / mm_per_px, 0.5)
        finer, broad = broad, cv2.GaussianBlur(broad, (0, 0), grain_px)
        band = finer - broad
        usual = MARK_ENERGY_RATIO * float(np.median(_energy(band, grain_px)[around]))
        if linear:
            line = _along_line(band, away_mm, core > 0, mm_per_px)
            detail += _excess_detail(line, usual * ALONG_LINE_ENERGY, grain_px) * core[..., None]
            band -= line
        detail += _excess_detail(band, usual, grain_px) * core[..., None]

    # Near a mark, colour that has another hue or does not fade with distance is a fold, a hair or a shadow.
    inside = smooth_step(away_mm, mark.skirt_mm * 0.4, 0) + np.float32(1e-9)
    skirt = _own_pigments(broad, inside)
    peak = math.sqrt(np.average(_energy(broad), weights=inside))
    limit = 2 * peak * np.exp(-((2 * away_mm / mark.skirt_mm) ** 2)) + 1e-6
    if linear:
        limit[skirt[..., 1] < 0] *= HIGHLIGHT_SHARE
    within = skirt if linear else broad
    skirt = skirt * (limit / np.maximum(np.sqrt(_energy(skirt)), limit))[..., None]
    added = detail + skirt + (within - skirt) * inside[..., None]
    if linear:
        return added
    # The texture that is kept holds a little of the mark, which would add up to a faint copy of it.
    left = np.average(density - under - added, axis=(0, 1), weights=inside * skin + 1e-9)
    return added + (left / np.average(inside, weights=inside)).astype(np.float32) * inside[..., None]


def _grains_mm(radius_mm: float) -> list[float]:
    """The blur widths that separate a mark from skin texture. A wide mark needs two, as it hides mottling."""
    widest = GRAIN_RADII * radius_mm
    return [widest] if widest < 2 * FINE_GRAIN_MM else [FINE_GRAIN_MM, widest]


def _own_pigments(density: Array, inside: Map) -> Array:
    """The part of `density` that is shading, or melanin and haemoglobin in the mix that the mark has."""
    melanin, haemoglobin, _ = separate(np.average(density, axis=(0, 1), weights=inside))
    mix = np.column_stack([combine(melanin, haemoglobin), combine(0.0, 0.0, 1.0)]).astype(float)
    return mix_channels(density, mix @ np.linalg.pinv(mix))


def _energy(colours: Array, blur_px: float = 0) -> Map:
    squares = cv2.transform(colours * colours, np.ones((1, 3)))
    return cv2.GaussianBlur(squares, (0, 0), max(blur_px, 1)) if blur_px else squares


def _excess_detail(band: Array, usual: float, grain_px: float) -> Array:
    """The part of `band` whose energy exceeds the skin's `usual` level, as in a Wiener filter."""
    return (
        band
        * (1 - ((usual + 1e-9) / np.maximum(_energy(band, grain_px), usual + 1e-9)) ** WIENER_POWER)[
            ..., None
        ]
    )


def _skin_under(density: Array, clear: Map, sigma_px: float) -> Array:
    """At each pixel, the plane that best fits the clear skin nearby. A mean would flatten shading."""
    height, width = clear.shape
    step = max(sigma_px / 2, 1)
    size = math.ceil(width / step), math.ceil(height / step)
    clear = clear + np.float32(1e-6)
    weight, weighted = (
        cv2.resize(part, size, interpolation=cv2.INTER_AREA).astype(float)
        for part in (clear, density * clear[..., None])
    )
    y, x = np.indices(weight.shape)
    terms = np.dstack([np.ones_like(weight), x, y])
    products = terms[..., None] * np.dstack([terms * weight[..., None], weighted])[:, :, None]
    sums = cv2.GaussianBlur(
        products.reshape(*weight.shape, -1), (0, 0), sigma_px / step, borderType=cv2.BORDER_CONSTANT
    ).reshape(products.shape)
    # A small ridge penalty keeps the slope finite where the clear skin lies along one line.
    normal = sums[..., :3] + sums[..., :1, :1] * np.diag([0, 0.05, 0.05])
    fitted = np.einsum("yxt,yxtc->yxc", terms, np.linalg.solve(normal, sums[..., 3:]))
    return cv2.resize(fitted.astype(np.float32), (width, height), interpolation=cv2.INTER_CUBIC)


def _along_line(fine: Array, away_mm: Map, where: Array, mm_per_px: float) -> Array:
    """`fine` averaged in the line's direction, and 0 outside `where`."""
    sigma_px = ALONG_LINE_MM / mm_per_px
    right, down = (cv2.Sobel(np.minimum(away_mm, 2 * ALONG_LINE_MM), cv2.CV_32F, dx, 1 - dx) for dx in (1, 0))
    # Doubling the angle makes the slopes on a line's two sides agree.
    doubled = cv2.GaussianBlur(cv2.merge([right * right - down * down, 2 * right * down]), (0, 0), sigma_px)
    y, x = np.nonzero(where)
    heading = 1j * np.exp(0.5j * np.arctan2(doubled[y, x, 1], doubled[y, x, 0]))
    offsets = np.linspace(-1.8, 1.8, 11)
    weights = np.exp(-(offsets**2) / 2)
    averaged = np.zeros_like(fine)
    averaged[y, x] = sum(
        sample(fine, x + 1j * y + heading * (offset * sigma_px)) * weight
        for offset, weight in zip(offsets, (weights / weights.sum()).tolist(), strict=True)
    )
    return averaged
