"""Brings two photos of one face to the same resolution, sharpness, noise and compression.

Detail cannot be restored, so the better photo is degraded. Sharpness is judged on the brows and the eyes,
which no skin product changes. Judged on the skin, the correction would cancel a real smoothing.
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cutis.arrays import SQUARE, Affine, Array, Map, Mask, Points
from cutis.face import anatomy
from cutis.face.aligned import MAP_MM, AlignedFace
from cutis.face.shape import fit_mean_face
from cutis.face.window import compose, transform
from cutis.features.encoding import BLACK
from cutis.photo.resample import Pyramid
from cutis.visits.carry import CarriedFace, shared_skin
from cutis.visits.compression import Compression, harder, shown_compression, stated_compression
from cutis.visits.degrade import JPEG_GRID_PX, Degradation, grid_from
from cutis.visits.exposure import agreed

FINEST_MM = 0.08  # Per pixel. No detector looks closer.
SAME_SIZE = 1.1  # Pixels that differ by less are not resampled, and the filter makes up the difference.
CLEARLY_BETTER = 0.5

TILE_MM = 12.0
SHADING_MM, SKIN_EDGE_MM = 1.2, 0.8
# A bar painted over the eyes is sharp at any focus. Once shading is removed, its edge reaches this far.
COVER_MARGIN_MM = 4.0
LEAST_OFF_SKIN = 0.1  # The share of a tile that must be brow or eye.
BAND_EDGES_PER_MM = np.array([0.12, 0.3, 0.5, 0.75, 1.05, 1.4, 1.85, 2.4, 3.1, 4.0])
SKIN_TILES = 8
# Hair or backdrop, in millimetres on the mean face.
AROUND_HEAD_MM = np.array([(x, y, 60) for y in (-95, -55, 75, 105) for x in (-105, 105)])
FEWEST_TILES = 4
FLAT_POWER = 1e-9  # Only a clipped or painted tile is so flat.
# Compression and noise change what a filter leaves, so the estimate is refined on its result. Where pixels
# are coarse, a round removes only half of what is left.
FEWEST_ROUNDS, MOST_ROUNDS = 3, 5
MOST_BOOST, MOST_CUT = 0.25, 5.0  # Logarithms of the filter's gain
SAME_CONTRAST = 0.03  # A filter that changes no band by more is left out.
# Cameras smooth a plain backdrop more than skin, so the skin's noise may have this many times its variance.
SKIN_OVER_BACKDROP = 4.0
LEVEL_SLACK = 2.0  # The light also moves the level of the skin's spectrum, so it need show only half a blur.
# Cycles per pixel. In finer bands a blur may leave only noise, which it does not lower. Coarser bands alone
# would take fading pores for a blur.
NOISE_FROM = 0.25
SAME_NOISE = 0.6 / 255


@dataclass(frozen=True)
class DetailMatch:
    baseline: Degradation
    later: Degradation
    # How much softer the later photo's skin still is, as the variance of a blur in pixels. It is given only
    # where no brows or eyes were there to judge by, so it may be the camera's doing or a product's.
    softer_px2: float | None = None


def match_detail(baseline: AlignedFace, later: AlignedFace) -> DetailMatch:
    """How to degrade each photo. The two faces must be at one scale."""
    faces = baseline, later
    mm_per_px = max(baseline.mm_per_px, later.mm_per_px, FINEST_MM)
    steps = [step if (step := mm_per_px / face.mm_per_px) > SAME_SIZE else 1.0 for face in faces]
    edges = BAND_EDGES_PER_MM[BAND_EDGES_PER_MM * mm_per_px <= 0.6]
    plain = [Degradation(step) for step in steps]
    stated = [stated_compression(face.photo) for face in faces]
    compression = harder(stated, steps)
    if len(edges) < 3:
        return DetailMatch(*compression.added_to(plain))
    tiles = [_Tiles(*each, edges) for each in zip(faces, steps, _skin_places(baseline, later), strict=True)]
    bands = tiles[0].cycles_per_px / tiles[0].mm_per_px

    def misfit(candidate: Compression) -> float:
        then, now = (each.spectra(plan) for each, plan in zip(tiles, candidate.added_to(plain), strict=True))
        contrast = _contrast_ratio(then, now, bands)
        return 0.0 if contrast is None else float(np.abs(contrast).max())

    # A file that was saved again misstates its compression. Another account of it must fit clearly better.
    if (unexplained := misfit(compression)) > SAME_CONTRAST:
        hidden = harder(
            [shown_compression(face) or own for face, own in zip(faces, stated, strict=True)], steps
        )
        best = min(Compression(None, compression.own), hidden, key=misfit)
        compression = best if misfit(best) < CLEARLY_BETTER * unexplained else compression

    plans, sharper, noisier = compression.added_to(plain), np.zeros(len(bands)), 0.0
    for done in range(1, MOST_ROUNDS + 1):
        then, now = (each.spectra(plan) for each, plan in zip(tiles, plans, strict=True))
        if (contrast := _contrast_ratio(then, now, bands)) is None:
            brighter = (later.colour[1] + BLACK) / (baseline.colour[1] + BLACK)
            return DetailMatch(*plans, _skin_blur_px2(then, now, tiles[0].cycles_per_px, brighter))
        sharper = (sharper + contrast).clip(-MOST_CUT, MOST_CUT)
        noisier = _noise_excess(then, now, contrast, plans[0].noise ** 2 - plans[1].noise ** 2)
        refined = compression.added_to(
            [
                _with_difference(plan, each.cycles_per_px, sign * sharper, sign * noisier)
                for plan, each, sign in zip(plain, tiles, (1, -1), strict=True)
            ]
        )
        # With added noise, more rounds only trade it against the filter.
        near = np.abs(contrast).max() < 2 * SAME_CONTRAST or any(each.noise for each in refined)
        settled = refined == plans or (near and done >= FEWEST_ROUNDS)
        plans = refined
        if settled:
            break
    return DetailMatch(*plans)


def _with_difference(plan: Degradation, cycles_per_px: Array, gains: Array, variance: float) -> Degradation:
    """Adds the other photo's `gains` of contrast if it is the softer one, and its excess of noise."""
    if gains.sum() < 0 and np.abs(gains).max() > SAME_CONTRAST:
        response = zip(cycles_per_px.tolist(), np.minimum(gains, MOST_BOOST).tolist(), strict=True)
        plan = replace(plan, response=tuple(response))
    return replace(plan, noise=math.sqrt(variance)) if variance > SAME_NOISE**2 else plan


@dataclass(frozen=True)
class _Spectra:
    """Power by tile and band. White noise of variance 1 in each channel reads 1. A lost tile is NaN."""

    fixed: Array  # On the brows and eyes
    skin: Array
    around: Array

    @property
    def skin_level(self) -> Array:
        return np.median(self.skin, axis=0) if len(self.skin) else np.zeros(self.skin.shape[1])

    @property
    def floor(self) -> Array:
        """The power of the plainest thing around the head, which is mostly noise."""
        seen = self.around[self.around[:, -1] > FLAT_POWER]
        return seen[seen[:, -1].argmin()] if len(seen) else np.full(self.around.shape[1], np.nan)


class _Tiles:
    """Small squares of one photo, side by side in a strip that is quick to degrade."""

    LUMA = np.array([[0.299, 0.587, 0.114]], np.float32)

    def __init__(self, face: AlignedFace, step: float, on_skin: Points, edges_per_mm: Array) -> None:
        self.mm_per_px, self._dtype = face.mm_per_px * step, face.photo.pixels.dtype
        self._known: dict[Degradation, _Spectra] = {}
        width = TILE_MM / self.mm_per_px
        self._side = side = (math.ceil(width / JPEG_GRID_PX) + 1) * JPEG_GRID_PX
        groups = [transform(face.to_photo, each) for each in (*_off_skin_places(face), on_skin)]
        self._splits = np.cumsum([len(each) for each in groups])[:-1]
        centres = np.concatenate(groups)
        reach = width * step / 3
        self._lost = ((centres < reach) | (centres + reach > face.photo.size)).any(axis=1)
        # Compressing a JPEG again does other damage on its own grid than off it, so the squares keep to it.
        corners = (centres - width * step / 2) // JPEG_GRID_PX * JPEG_GRID_PX
        pyramid = Pyramid(face.photo.pixels)
        squares = [pyramid.sample(grid_from(corner, step), (side, side)) for corner in corners]
        self._strip = np.concatenate([np.zeros((0, side, 3), np.float32), *squares])

        offsets = (np.arange(side) + 0.5 - ((centres + 0.5 - corners) / step)[..., None]) / width
        across, down = (np.cos(np.pi * offsets.clip(-0.5, 0.5)) ** 2).astype(np.float32).swapaxes(0, 1)
        self._windows = down[:, :, None] * across[:, None]
        unfit = _skin_or_cover(face)
        for index, corner in enumerate(corners[: len(groups[0])]):
            whole = self._windows[index].sum()
            self._windows[index] *= _clear_of(unfit, face, grid_from(corner, step), side)
            self._lost[index] |= self._windows[index].sum() < LEAST_OFF_SKIN * whole
        cycles = np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side)).reshape(-1, 1)
        edges = edges_per_mm * self.mm_per_px
        members = (cycles >= edges[:-1]) & (cycles < edges[1:])
        self._bands = members / members.sum(axis=0)
        self.cycles_per_px = (cycles * self._bands).sum(axis=0)

    def spectra(self, plan: Degradation) -> _Spectra:
        if plan not in self._known:
            self._known[plan] = self._spectra(plan)
        return self._known[plan]

    def _spectra(self, plan: Degradation) -> _Spectra:
        power = np.zeros((0, self._bands.shape[1]))
        if len(self._strip):
            pixels = plan(self._strip, self._dtype)
            grey: Array = cv2.transform(pixels.astype(np.float32), self.LUMA / np.iinfo(pixels.dtype).max)
            # Without the shading, a small window leaks little of one band into the next.
            grey = cv2.subtract(grey, cv2.GaussianBlur(grey, (0, 0), SHADING_MM / self.mm_per_px))
            grey = grey.reshape(-1, self._side, self._side)
            windows, whole = self._windows, (1, 2)
            power = np.abs(np.fft.rfft2(grey * windows)).reshape(len(grey), -1) ** 2 @ self._bands
            power /= ((windows**2).sum(axis=whole)[:, None] + 1e-6) * (self.LUMA**2).sum()
            power[self._lost] = np.nan
        fixed, around, skin = np.split(power, self._splits)
        return _Spectra(fixed, skin[~np.isnan(skin[:, 0])], around)


def _skin_or_cover(face: AlignedFace) -> Map:
    """On the map, above one half is what cannot show the camera's focus."""
    if face.covered is None or not face.covered.any():
        return face.skin
    cover = cv2.dilate(face.covered.view(np.uint8), SQUARE, iterations=round(COVER_MARGIN_MM / MAP_MM))
    return np.maximum(face.skin, cover)


def _clear_of(unfit: Map, face: AlignedFace, to_photo: Affine, side: int) -> Map:
    """For a square of the photo, a weight that falls smoothly to 0 at the edge of `unfit`."""
    to_map = compose(cv2.invertAffineTransform(face.to_photo), to_photo)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    level = cv2.warpAffine(unfit, to_map, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    sigma_px = SKIN_EDGE_MM / MAP_MM / np.hypot(*to_map[0, :2])
    near = cv2.GaussianBlur((level > 0.5).astype(np.float32), (0, 0), sigma_px)
    return (1 - 2 * near).clip(0) ** 2


def _off_skin_places(face: AlignedFace) -> tuple[Points, Points]:
    """On the map: places along the brows and the upper lashes, and places around the head."""
    if face.mesh is None:
        return np.zeros((0, 2)), np.zeros((0, 2))
    points = face.mesh[:, :2]
    brows = [(points[each[:5]] + points[each[:4:-1]]) / 2 for each in anatomy.BROWS]
    lashes = [points[each[10:15:2]] for each in anatomy.EYES]
    return np.concatenate([*brows, *lashes]), fit_mean_face(face.mesh).place(AROUND_HEAD_MM)[:, :2]


def _skin_places(baseline: AlignedFace, later: AlignedFace) -> tuple[Points, Points]:
    """On each map, the places of the skin's tiles. Parts of a face are framed freely, and skin varies more
    from place to place than with a slight blur, so there both photos get the same pieces of skin."""
    if isinstance(later, CarriedFace) and (baseline.mesh is None or later.mesh is None):
        places = _spread_over(shared_skin(later, baseline))
        columns, rows = places.astype(int).T
        return later.positions[rows, columns].astype(float), places
    return _spread_over(baseline.skin > 0.5), _spread_over(later.skin > 0.5)


def _spread_over(skin: Mask) -> Points:
    """Places where a whole tile fits."""
    room = cv2.distanceTransform(np.pad(skin, 1).view(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]
    rows, columns = np.nonzero(room > TILE_MM / 2 / MAP_MM)
    chosen = ((np.arange(SKIN_TILES) + 0.5) / SKIN_TILES * len(rows)).astype(int)[: len(rows)]
    return np.column_stack([columns[chosen], rows[chosen]]).astype(float)


def _contrast_ratio(then: _Spectra, now: _Spectra, bands: Array) -> Array | None:
    """For each band, the logarithm of the later photo's contrast over the baseline's, on the fixed parts."""
    if len(then.fixed) != len(now.fixed):
        return None
    seen = (then.fixed[:, 1] > FLAT_POWER) & (now.fixed[:, 1] > FLAT_POWER)
    if seen.sum() < FEWEST_TILES:
        return None
    ratios = np.log((now.fixed[seen] + FLAT_POWER) / (then.fixed[seen] + FLAT_POWER)) / 2
    # Light and exposure change all bands alike, so only the shape counts.
    shape = np.sort(ratios - ratios[:, :1], axis=0)[len(ratios) // 5 : -(len(ratios) // 5) or None].mean(
        axis=0
    )
    # A blur takes a little from the coarsest band too.
    return shape + shape[1] * bands[0] ** 2 / (bands[1] ** 2 - bands[0] ** 2)


def _noise_excess(then: _Spectra, now: _Spectra, contrast: Array, added: float) -> float:
    """The variance of the noise that the later photo has over the baseline, or below zero the reverse.

    A product can change the skin, and a visit can have another backdrop, so only what both show counts.
    The spectra are those after `added`, and before the filter that `contrast` still calls for.
    """
    fine = slice(len(contrast) // 2, None)
    left = np.exp(2 * np.minimum([contrast, -contrast], 0))
    on_skin, around = (
        added + (after * left[1] - before * left[0])[fine].mean()
        for before, after in ((then.skin_level, now.skin_level), (then.floor, now.floor))
    )
    return float(agreed(on_skin, SKIN_OVER_BACKDROP * around))


def _skin_blur_px2(then: _Spectra, now: _Spectra, cycles_per_px: Array, brighter: float) -> float:
    """A blur tilts the spectrum, and lowers it. Larger pores tilt it likewise, but raise its coarse end."""
    if not (len(then.skin) and len(now.skin)):
        return 0.0
    ratio = np.log((now.skin_level + FLAT_POWER) / (then.skin_level + FLAT_POWER)) / 2 - np.log(brighter)

    def over(bands: int) -> float:
        squares, own = cycles_per_px[:bands] ** 2, ratio[:bands]
        by_tilt, by_level = np.polyfit(squares, own, 1)[0], own.mean() / squares.mean()
        return float(-agreed(by_tilt, LEVEL_SLACK * by_level) / (2 * np.pi**2))

    # Noise can only hide a blur, so the fit ends at the band that shows the most.
    fewest = min(int(np.sum(cycles_per_px < NOISE_FROM)) + 1, len(ratio))
    return max(map(over, range(fewest, len(ratio) + 1)), key=abs)
