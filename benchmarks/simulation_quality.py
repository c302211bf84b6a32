"""NIQE and PIQE, as their authors' MATLAB code computes them. Lower is better for both.

    python benchmarks/simulation_quality.py    # checks them against eval/image-quality/expected.csv

NIQE: Mittal, Soundararajan and Bovik (2013), "Making a completely blind image quality analyzer". Its model,
from LIVE at UT Austin, is read from CUTIS_DATA.
PIQE: Venkatanath et al. (2015), doi:10.1109/NCC.2015.7084843.
"""

import csv
import os
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.io import loadmat
from scipy.special import gamma

from cutis.photo.load import load_photo

NIQE_BLOCK, PIQE_BLOCK = 96, 16
ACTIVE_VARIANCE, FLAT_DEVIATION, EDGE_RUN = 0.1, 0.1, 6
SHAPES = np.arange(0.2, 10.0005, 0.001)
SHAPE_RATIOS = gamma(2 / SHAPES) ** 2 / (gamma(1 / SHAPES) * gamma(3 / SHAPES))
# MATLAB's imresize at one half: a cubic kernel, widened against aliasing.
HALVING = np.array([-3, -9, 29, 111, 111, 29, -9, -3]) / 256


def reference_folder():
    return Path(os.environ["CUTIS_DATA"]) / "eval" / "image-quality"


def grey(rgb):
    return np.floor(rgb @ [0.298936021293775, 0.587043074451121, 0.114020904255103] + 0.5)


def normalised(image):
    """Each pixel less its local mean, over its local deviation."""

    def blur(values):
        return cv2.GaussianBlur(values, (7, 7), 7 / 6, borderType=cv2.BORDER_REPLICATE)

    mean = blur(image)
    return (image - mean) / (np.sqrt(np.abs(blur(image**2) - mean**2)) + 1)


def blocks(image, side):
    rows, columns = image.shape[0] // side, image.shape[1] // side
    return image.reshape(rows, side, columns, side).swapaxes(1, 2).reshape(-1, side, side)


def lopsided_gaussian(values):
    """Shape, left scale and right scale of an asymmetric generalised Gaussian, for each block."""
    squares, each = values**2, (1, 2)
    left, right = (np.sqrt((squares * side).sum(each) / side.sum(each)) for side in (values < 0, values > 0))
    skew = left / right
    ratio = (
        np.abs(values).mean(each) ** 2 / squares.mean(each) * (skew**3 + 1) * (skew + 1) / (skew**2 + 1) ** 2
    )
    shape = SHAPES[np.searchsorted((SHAPE_RATIOS[1:] + SHAPE_RATIOS[:-1]) / 2, np.nan_to_num(ratio))]
    scale = np.sqrt(gamma(1 / shape) / gamma(3 / shape))
    return shape, left * scale, right * scale


def niqe_features(image, side):
    values = blocks(normalised(image), side)
    shape, left, right = lopsided_gaussian(values)
    features = [shape, (left + right) / 2]
    for shift in ((0, 1), (1, 0), (1, 1), (1, -1)):
        shape, left, right = lopsided_gaussian(values * np.roll(values, shift, (1, 2)))
        features += [shape, (right - left) * gamma(2 / shape) / gamma(1 / shape), left, right]
    return features


@cache
def pristine_model():
    stored = loadmat(reference_folder() / "niqe_parameters.mat")
    return stored["mu_prisparam"].ravel(), stored["cov_prisparam"]


def niqe(rgb):
    """Of an 8-bit RGB image."""
    height, width = np.array(rgb.shape[:2]) // NIQE_BLOCK * NIQE_BLOCK
    image = grey(rgb[:height, :width])
    half = cv2.sepFilter2D(image, -1, HALVING, HALVING, anchor=(3, 3), borderType=cv2.BORDER_REFLECT)[
        ::2, ::2
    ]
    with np.errstate(invalid="ignore", divide="ignore"):  # A flat block has no features.
        features = np.array(niqe_features(image, NIQE_BLOCK) + niqe_features(half, NIQE_BLOCK // 2))
    mean, covariance = pristine_model()
    apart = mean - np.nanmean(features, axis=1)
    pooled = (covariance + np.cov(features[:, np.isfinite(features).all(axis=0)])) / 2
    return float(np.sqrt(apart @ np.linalg.pinv(pooled) @ apart))


def piqe(rgb):
    """Of an 8-bit RGB image, from 0 to 100."""
    image = grey(rgb)
    image = np.pad(image, [(0, -length % PIQE_BLOCK) for length in image.shape], "symmetric")
    values = blocks(normalised(np.floor(255 * image / image.max() + 0.5)), PIQE_BLOCK)
    values = values[values.var(axis=(1, 2), ddof=1) > ACTIVE_VARIANCE]
    variance = values.var(axis=(1, 2), ddof=1)

    borders = np.stack([values[:, 0], values[:, -1], values[:, :, 0], values[:, :, -1]], axis=1)
    runs = sliding_window_view(borders, EDGE_RUN, axis=2).std(axis=3, ddof=1)
    blocky = (runs < FLAT_DEVIATION).any(axis=(1, 2))
    # The reference leaves columns 7 and 9 out of the surround, though its centre is 7 and 8.
    centre, surround = values[:, :, 7:9], np.delete(values, [7, 9], axis=2)
    ratio = centre.std(axis=(1, 2), ddof=1) / surround.std(axis=(1, 2), ddof=1)
    deviation = np.sqrt(variance)
    noisy = deviation > 2 * np.abs(deviation - ratio) / np.maximum(deviation, ratio)
    return float(100 * ((blocky * (1 - variance) + noisy * variance).sum() + 1) / (len(values) + 1))


def against_reference():
    """Yields the photo, the score's name, our value and the reference's."""
    with (reference_folder() / "expected.csv").open() as file:
        for row in csv.DictReader(file):
            rgb = load_photo(reference_folder() / row["photo"]).pixels
            for score in (niqe, piqe):
                yield row["photo"], score.__name__, score(rgb), float(row[score.__name__])


if __name__ == "__main__":
    for photo, name, ours, theirs in against_reference():
        print(f"{photo} {name} {ours:8.3f}, reference {theirs:8.3f}, {ours / theirs - 1:+.2%}")
