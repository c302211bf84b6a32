"""Recognises camera raw files, and develops them with LibRaw in one fixed way."""

from contextlib import suppress
from datetime import datetime
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image

from cutis.arrays import Array
from cutis.errors import PhotoError
from cutis.photo.limits import check_size
from cutis.photo.metadata import EXIF_ERRORS

# Fujifilm, Olympus (three), Panasonic, Minolta and Sigma. Canon's marks come later in the file.
SIGNATURES = (b"FUJIFILM", b"IIRO", b"IIRS", b"MMOR", b"IIU\0", b"\0MRM", b"FOVb")
TIFF_SIGNATURES = (b"II*\0", b"MM\0*")
SENSOR_DATA = (32803, 34892)  # TIFF's photometric codes for a colour filter array and for linear raw
SRGB_GAMMA = (2.4, 12.92)  # The power, and the slope of the straight part
LARGEST_STOPS = 6  # A baseline exposure beyond this is a damaged tag.


def is_raw(head: bytes, file: BinaryIO) -> bool:
    """Most raw files are TIFFs whose first page is a small preview, which must not pass for the photo."""
    if head.startswith(SIGNATURES) or head[4:12] == b"ftypcrx " or head[6:14] == b"HEAPCCDR":
        return True
    if not head.startswith(TIFF_SIGNATURES):
        return False
    tags = _first_page(file)
    is_preview = tags.get(ExifTags.Base.NewSubfileType) == 1
    is_sensor_data = tags.get(ExifTags.Base.PhotometricInterpretation) in SENSOR_DATA
    return head[8:11] == b"CR\2" or ExifTags.Base.DNGVersion in tags or is_preview or is_sensor_data


def develop(file: BinaryIO) -> tuple[Array, datetime | None]:
    """Upright 16-bit sRGB, and when the photo was taken.

    Nothing adapts to the picture's content, so two photos at one exposure stay comparable.
    """
    try:
        import rawpy
    except ModuleNotFoundError as error:
        reason = "a raw file needs rawpy: in the cutis folder, run pip install '.[raw]'"
        raise PhotoError("needs_raw", reason) from error

    stops = _first_page(file).get(ExifTags.Base.BaselineExposure, 0)
    try:
        with rawpy.RawPy() as raw:
            raw.open_buffer(file)
            check_size(raw.sizes.width, raw.sizes.height)
            raw.unpack()
            pixels = raw.postprocess(
                use_camera_wb=True,
                no_auto_bright=True,
                adjust_maximum_thr=0,
                bright=2 ** float(stops) if abs(stops) <= LARGEST_STOPS else 1,
                gamma=SRGB_GAMMA,
                output_bps=16,
            )
            taken = raw.other.timestamp
    except rawpy.LibRawFileUnsupportedError as error:
        reason = "the file holds only a preview, or a kind of raw that LibRaw cannot read: export a TIFF"
        raise PhotoError("unsupported", reason) from error
    except rawpy.LibRawError as error:
        raise ValueError(error) from error
    grey_or_rgb = pixels[..., 0] if pixels.shape[2] == 1 else pixels
    return np.ascontiguousarray(grey_or_rgb), taken if taken.year > 1970 else None


def _first_page(file: BinaryIO) -> dict[int, float]:
    tags, exif = {}, Image.Exif()
    with suppress(*EXIF_ERRORS):
        file.seek(0)
        exif.load_from_fp(file)
        tags = dict(exif)
    file.seek(0)
    return tags
