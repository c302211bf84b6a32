"""Loads a `Photo` from a path, bytes, a Pillow image or an array."""

import io
import os
import struct
import threading
import warnings
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, TypeAlias

import cv2
import numpy as np
from PIL import Image

from cutis.arrays import Array
from cutis.errors import PhotoError, UsageError
from cutis.photo.decode import Decoded, decode_file, decode_image
from cutis.photo.icc import ProfileError, srgb_converter
from cutis.photo.limits import check_size, too_large
from cutis.photo.metadata import colour_profile, date_taken, is_narrow_range
from cutis.photo.photo import Photo
from cutis.photo.provenance import is_simulated

Source: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | Array

FLOAT_OVERSHOOT = 0.01  # Arithmetic on an image from 0 to 1 may leave it a little outside.

_DECODER_ERRORS = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, LookupError)
_DECODING = threading.Lock()  # Warning filters and standard error belong to the whole process.


def load_photo(source: Source) -> Photo:
    """Decodes a photo, turns it upright and reads its colour space.

    Args:
        source: A path, the bytes of a JPEG, PNG, HEIC, AVIF, WebP, TIFF or raw file, a PIL image, or an
            RGB array (uint8, uint16, or floats from 0 to 1).

    Returns:
        The photo.

    Raises:
        PhotoError: The file is missing, damaged, too large or not an image.
        UsageError: `source` is of another type, or is an array of the wrong shape or range.

    Example:
        >>> width, height = cutis.load_photo("face.jpg").size
    """
    if isinstance(source, np.ndarray):
        return _to_photo(Decoded(_integer_pixels(source)))
    if not isinstance(source, str | os.PathLike | bytes | bytearray | memoryview | Image.Image):
        raise UsageError(
            f"a photo is a path, bytes, a PIL image or an RGB array, not {type(source).__name__}"
        )
    with _DECODING, warnings.catch_warnings():
        # Pillow warns of odd metadata, and of sizes that are within our limit.
        warnings.filterwarnings("ignore", module=r"PIL\.")
        return _read(source)


def _read(source: str | os.PathLike[str] | bytes | Image.Image) -> Photo:
    try:
        if isinstance(source, Image.Image):
            return _to_photo(decode_image(source))
        with _open(Path(source)) if isinstance(source, str | os.PathLike) else io.BytesIO(source) as file:
            return _to_photo(decode_file(file))  # A TIFF's tags are read from the open file.
    except Image.DecompressionBombError as error:
        raise too_large() from error
    except (*_DECODER_ERRORS, struct.error, cv2.error) as error:
        raise PhotoError("damaged", "the image is cut off or damaged: copy or export it again") from error


def _open(path: Path) -> BinaryIO:
    try:
        if path.is_file():
            return path.open("rb")
        if path.exists():
            raise PhotoError("not_an_image", "this is not a file: name a photo")
    except OSError as error:
        raise PhotoError("unreadable", f"the file cannot be read: {error.strerror}") from error
    raise PhotoError("missing", "there is no such file: check the path")


def _integer_pixels(array: Array) -> Array:
    if array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)):
        raise UsageError(f"an RGB array has the shape (height, width, 3), not {array.shape}")
    check_size(array.shape[1], array.shape[0])
    if array.dtype.kind == "u" and array.itemsize <= 2:
        return np.ascontiguousarray(array, array.dtype.newbyteorder("="))
    if array.dtype.kind != "f":
        raise UsageError(f"an RGB array is uint8, uint16 or float from 0 to 1, not {array.dtype}")
    low, high = array.min(), array.max()
    if not (low >= -FLOAT_OVERSHOOT and high <= 1 + FLOAT_OVERSHOOT):
        raise UsageError(f"a float RGB array runs from 0 to 1, but this one runs from {low:g} to {high:g}")
    levels = np.multiply(array, 65535, dtype=np.float32, order="C")
    return np.rint(levels.clip(0, 65535, out=levels), out=levels).astype(np.uint16)


def _full_range(pixels: Array) -> Array:
    """Video levels, where black is 16 and white 235 of 256, stretched to 16 bits. Alpha is always full."""
    levels = np.arange(np.iinfo(pixels.dtype).max + 1, dtype=np.float32)
    tables = [((levels * 256 / len(levels) - 16) / 219).clip(0, 1)] * 3 + [levels / levels[-1]]
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    return cv2.LUT(pixels, np.rint(65535 * np.dstack(tables[:channels])).astype(np.uint16))


def _to_photo(decoded: Decoded) -> Photo:
    if is_narrow_range(decoded.info):
        decoded = replace(decoded, pixels=_full_range(decoded.pixels))
    pixels, icc, kept, broken = _opaque_rgb(decoded.pixels), None, None, False
    rgba = decoded.pixels if decoded.pixels.shape[2:] == (4,) else None
    try:
        profile = colour_profile(decoded.info, decoded.exif)
        if profile and profile[16:20] == b"GRAY":
            pixels = _grey_to_srgb(pixels, profile)
            rgba = None if rgba is None else np.dstack([pixels, rgba[..., 3]])
        elif profile:
            icc, kept = profile if srgb_converter(profile) else None, profile
    except ProfileError:
        broken = True
    taken, simulated = date_taken(decoded.exif), is_simulated(decoded.info, decoded.exif)
    quality, subsampled = decoded.jpeg_quality, decoded.jpeg_subsampled
    return Photo(pixels, icc, quality, broken, kept, rgba, taken, simulated, jpeg_subsampled=subsampled)


def _opaque_rgb(pixels: Array) -> Array:
    """Pixels under half opaque become black. Blending would leave a fringe that looks like darker skin."""
    if pixels.ndim == 2:
        return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
    if pixels.shape[2] == 3:
        return pixels
    opaque = pixels[..., 3] > np.iinfo(pixels.dtype).max // 2
    return cv2.copyTo(cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB), opaque.view(np.uint8))


def _grey_to_srgb(pixels: Array, profile: bytes) -> Array:
    """Converts a grey photo to sRGB on loading, because a grey profile cannot be saved with RGB pixels."""
    convert = srgb_converter(profile)
    if convert is None:
        return pixels
    ramp = np.linspace(0, 1, np.iinfo(pixels.dtype).max + 1, dtype=np.float32)
    return cv2.LUT(pixels, _integer_pixels(convert(np.dstack([ramp] * 3))))
