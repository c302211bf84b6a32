"""Withholds pores wherever a soft photo would lose over a quarter of them.

Pores are lost at a blur of about 0.1 mm, which is too slight for `Capture.blur_mm` to show, and denoising
erases them while it spares edges. So this asks two questions of the skin itself:

1. How blurred is each part? Sharp skin has detail at every scale, with an amplitude of about 1 / frequency.
   Defocus, shake, enlarging and denoising all bend that spectrum down, until it meets the camera's noise.
2. How much blur can these pores bear? A sample of the skin is blurred further, and they are counted again.
   This spares a sharp photo of wide, deep pores, whose spectrum also bends down.
"""

from dataclasses import replace

import cv2
import numpy as np

from cutis.arrays import Array, Mask, log
from cutis.face.aligned import AlignedFace
from cutis.face.regions import REGIONS
from cutis.face.view import SkinView
from cutis.features.components import find_components
from cutis.features.detection import Detector
from cutis.features.encoding import BLACK
from cutis.measures.withholding import Fault

MOST_LOST = 0.25
TILE_MM = 6.4
POOLING_TILES = 1.2  # One tile's spectrum is too noisy, so it is averaged with its neighbours' this widely.
# Finer bands would mislead: shake and enlarging in blocks leave some detail there.
BAND_EDGES_PER_MM = np.array([0.45, 0.85, 1.25, 1.75, 2.3, 3.0])
DIRECTIONS = 4
SHARP_SLOPE = 1.0  # Of log amplitude against log frequency.
BLURS_MM = np.linspace(0, 0.28, 29)
NOISE_LEVELS = np.exp(np.arange(-6, 1.6, 0.25))  # Over the skin's amplitude at 1 cycle per mm.
# Where noise hides the bend, any blur fits. This cost per mm of blur then favours the least.
BLUR_COST = 0.15
OWN_BLUR_MM = 0.055  # What sharp photos of skin read. Only blur beyond it counts.
# The log amplitude of the coarsest band, below which skin has nothing to lose. Real skin with pores reads
# about -4, and falls this low only under a blur that `Capture.blur_mm` refuses.
FEATURELESS = -5.5

PROBE_BLUR_MM, PROBE_TILES = 0.15, 20
# A photo that reads this blur has lost about the share of its pores that the probe takes from the rest.
# For other blurs, the logarithm of the share that is kept goes with the blur's square.
EQUAL_BLUR_MM = 0.155
# With fewer pores than this the probe tells nothing. The share taken instead puts the limit at 0.19 mm,
# below which blur does not leave real skin so bare.
FEWEST_PORES_PER_CM2, KEPT_IF_FEW = 2.0, 0.81
KEPT_IF_FAINT = 0.3  # Sharp real skin keeps over half of its pores under the probe.

REASON = (
    "the skin is too soft for pores: focus on it, hold still, add light, "
    "and use the camera's original file, not an enlarged or smoothed copy"
)


def softness_fault(face: AlignedFace, view: SkinView, detector: Detector) -> Fault:
    """Names the regions, if any, that are too soft. `view` is the one in which `detector` looks for pores."""
    side = _tile_px(view)
    on_skin = _tiles(view.skin, side).min(axis=(2, 3))
    if not on_skin.any():
        return Fault("blurred", REASON, ["pores"], [])
    labels = _tiles(face.regions(view), side)[:, :, side // 2, side // 2][on_skin]
    probes = (_blur_mm(view, on_skin) / EQUAL_BLUR_MM) ** 2

    def soft_regions(kept: float) -> list[str]:
        lost = 1 - kept**probes
        # A region too small for a tile goes with the face.
        parts = [
            lost[labels == label] if label and label in labels else lost for label in range(len(REGIONS))
        ]
        return [name for name, part in zip(REGIONS, parts, strict=True) if part.mean() > MOST_LOST]

    # The probe is slow, and a photo that is sharp enough for the faintest pores does not need it.
    regions = soft_regions(KEPT_IF_FAINT) and soft_regions(_kept_under_probe(view, on_skin, detector))
    return Fault("blurred", REASON, ["pores"], regions)


def _tile_px(view: SkinView) -> int:
    return round(TILE_MM / view.mm_per_px)


def _tiles(image: Array, side: int) -> Array:
    """`image` as (rows, columns, side, side), with any channels last. The tiles lie about its middle."""
    (rows, top), (columns, left) = (divmod(length, side) for length in image.shape[:2])
    whole = image[top // 2 :, left // 2 :][: rows * side, : columns * side]
    return whole.reshape(rows, side, columns, side, *image.shape[2:]).swapaxes(1, 2)


def _blur_mm(view: SkinView, on_skin: Mask) -> Array:
    """For each tile on the skin, the Gaussian blur that best explains the spectrum around it.

    Each direction is fitted apart, as a shake spares one of them, and their variances are averaged.
    """
    frequency, levels = _band_levels(view, on_skin)
    grid = np.zeros((*on_skin.shape, levels.shape[1]), np.float32)
    grid[on_skin] = levels
    total, count = (
        cv2.GaussianBlur(each, (0, 0), POOLING_TILES)[on_skin] for each in (grid, on_skin.astype(np.float32))
    )
    pooled = (total / count[:, None]).reshape(len(count), DIRECTIONS, -1)
    blur, noise = (each.reshape(-1, 1) for each in np.meshgrid(BLURS_MM, NOISE_LEVELS))
    skin = frequency**-SHARP_SLOPE * np.exp(-2 * (np.pi * blur * frequency) ** 2)
    models = np.log(np.hypot(skin, noise))
    # The skin's contrast is unknown, so only shapes are compared.
    models -= models.mean(axis=1, keepdims=True)
    misfit = (models**2).sum(axis=1) + BLUR_COST * blur.T - 2 * pooled @ models.T
    variance = (blur[misfit.argmin(axis=-1), 0] ** 2).mean(axis=1)
    return np.sqrt(np.maximum(variance - OWN_BLUR_MM**2, 0)) * (pooled[..., 0].mean(axis=1) > FEATURELESS)


def _band_levels(view: SkinView, on_skin: Mask) -> tuple[Array, Array]:
    """Each band's frequency per mm, and each skin tile's mean log amplitude by direction and band."""
    side = _tile_px(view)
    tiles = log(_tiles(view.rgb[..., 1], side)[on_skin] + np.float32(BLACK))
    tiles -= tiles.mean(axis=(1, 2), keepdims=True)
    # Only the low frequencies are needed, and two small matrices give them faster than a whole FFT.
    cycles = np.fft.fftfreq(side)
    cycles = cycles[abs(cycles) < BAND_EDGES_PER_MM[-1] * view.mm_per_px]
    waves = np.exp(-2j * np.pi * np.outer(np.arange(side), cycles)) * np.hanning(side + 2)[1:-1, None]
    across, down = waves[:, cycles >= 0].astype(np.complex64, order="C"), waves.T.astype(np.complex64)
    spectra = down @ (tiles @ across.view(np.float32)).view(np.complex64)
    wave = (cycles[cycles >= 0] + 1j * cycles[:, None]).ravel() / view.mm_per_px
    edges = BAND_EDGES_PER_MM[BAND_EDGES_PER_MM * view.mm_per_px < 0.5]
    in_band = (abs(wave)[:, None] >= edges[:-1]) & (abs(wave)[:, None] < edges[1:])
    in_direction = np.rint(np.angle(wave) / np.pi * DIRECTIONS)[:, None] % DIRECTIONS == np.arange(DIRECTIONS)
    members = (in_direction[:, :, None] & in_band[:, None]).reshape(len(wave), -1)
    amplitude = np.abs(spectra).reshape(len(tiles), -1) * view.mm_per_px**2
    frequency = abs(wave) @ in_band / in_band.sum(axis=0)
    return frequency, np.log(amplitude + 1e-6) @ (members / members.sum(axis=0)).astype(np.float32)


def _kept_under_probe(view: SkinView, on_skin: Mask, detector: Detector) -> float:
    """The share of the pores in a sample of tiles that are still found after a further blur."""
    rows, columns = np.nonzero(on_skin)
    chosen = np.linspace(0, len(rows) - 1, min(PROBE_TILES, len(rows))).round().astype(int)
    tiles = _tiles(view.rgb, _tile_px(view))[rows[chosen], columns[chosen]]
    colours = tiles.mean(axis=(1, 2), keepdims=True) + np.float32(BLACK)
    # One colour for all the tiles leaves no seams between them.
    strip = np.concatenate(((tiles + BLACK) * (colours.mean(axis=0) / colours) - BLACK).clip(0, 1), axis=1)

    def count(rgb: Array) -> int:
        sample = replace(view, rgb=rgb, skin=np.ones(rgb.shape[:2], bool), landmarks=None)
        return len(find_components(detector.detect(sample, ["pores"])["pores"].mask).pixels)

    before = count(strip)
    if before < FEWEST_PORES_PER_CM2 * len(tiles) * (TILE_MM / 10) ** 2:
        return KEPT_IF_FEW
    after = count(cv2.GaussianBlur(strip, (0, 0), PROBE_BLUR_MM / view.mm_per_px))
    return min((after + 1) / (before + 1), 1.0)
