"""What a file's header says about its colour space and its compression."""

import os
import re
import struct
from datetime import datetime
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image

from cutis.arrays import Array
from cutis.errors import PhotoError
from cutis.photo.colour import D65, SRGB_PRIMARIES
from cutis.photo.icc import SRGB_CURVE, ProfileError, profile_tags, rgb_profile

ADOBE_RGB_PRIMARIES = ((0.64, 0.33), (0.21, 0.71), (0.15, 0.06))
ADOBE_RGB_GAMMA = 563 / 256
# Damaged EXIF does not affect the pixels, so these errors are ignored.
EXIF_ERRORS = (SyntaxError, LookupError, ValueError, TypeError, OSError, struct.error)

# Codes of ITU-T H.273 for primaries with a D65 white: BT.709, unspecified, two of BT.601, BT.2020 and P3.
_PRIMARIES = {
    1: SRGB_PRIMARIES,
    2: SRGB_PRIMARIES,
    5: ((0.64, 0.33), (0.29, 0.60), (0.15, 0.06)),
    6: ((0.630, 0.340), (0.310, 0.595), (0.155, 0.070)),
    9: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),
    12: ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060)),
}
# Its transfer codes. The video curves are read as sRGB, which is how stills are shown.
_POWER_CURVES = {4: (2.2,), 5: (2.8,), 8: (1.0,), 17: (2.6,)}
_HDR_CURVES = {16: "PQ", 18: "HLG"}
# Profiles made before ICC added its cicp tag in 2022 say so only by name, as in "Rec. ITU-R BT.2100 PQ".
_HDR_NAME = re.compile(rb"(?:2100|2020|P3)\W.*?(?<![A-Za-z])(PQ|HLG)(?![A-Za-z])|2100_(PQ|HLG)", re.DOTALL)

# The luminance table of the JPEG standard, which libjpeg uses unscaled at quality 50.
_JPEG_TABLE = np.array(
    [
        [16, 11, 10, 16, 24, 40, 51, 61],
        [12, 12, 14, 19, 26, 58, 60, 55],
        [14, 13, 16, 24, 40, 57, 69, 56],
        [14, 17, 22, 29, 51, 87, 80, 62],
        [18, 22, 37, 56, 68, 109, 103, 77],
        [24, 35, 55, 64, 81, 104, 113, 92],
        [49, 64, 78, 87, 103, 121, 120, 101],
        [72, 92, 95, 98, 112, 100, 103, 99],
    ]
).ravel()


def jpeg_quality(image: Image.Image) -> int | None:
    """The libjpeg quality whose luminance table is as coarse as the file's, by geometric mean."""
    tables = getattr(image, "quantization", None)
    if not tables:
        return None
    return quality_of_table(np.array(tables[min(tables)], float))


def quality_of_table(steps: Array) -> int:
    """The same for 64 quantisation steps, row by row. Those that are not known are NaN."""
    qualities, known = np.arange(1, 101), ~np.isnan(steps)
    percents = np.where(qualities < 50, 5000 // qualities, 200 - 2 * qualities)
    standard = ((percents[:, None] * _JPEG_TABLE[known] + 50) // 100).clip(1, 255)
    coarseness = np.log(steps[known].clip(1, 255)).mean()
    return int(qualities[abs(np.log(standard).mean(axis=1) - coarseness).argmin()])


def is_subsampled(image: Image.Image) -> bool:
    """Whether it is a JPEG that keeps its colour at a lower resolution than its lightness."""
    return len({(across, down) for _, across, down, _ in getattr(image, "layer", ())}) > 1


def read_exif(image: Image.Image) -> Image.Exif:
    try:
        return image.getexif()
    except EXIF_ERRORS:
        return Image.Exif()


def png_cicp(file: BinaryIO) -> tuple[int, ...] | None:
    """A PNG's codes for its primaries, transfer curve, matrix and range, which Pillow skips."""
    file.seek(8)
    while True:
        length, name = struct.unpack(">I4s", file.read(8))
        if name == b"IDAT":
            return None
        if name == b"cICP":
            return struct.unpack("4B", file.read(4))
        file.seek(length + 4, os.SEEK_CUR)


def is_narrow_range(info: dict[Any, Any]) -> bool:
    return bool(info.get("cicp")) and info["cicp"][3] == 0


def date_taken(exif: Image.Exif) -> datetime | None:
    written = _directory(exif, ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
    try:
        return datetime.strptime(str(written)[:19], "%Y:%m:%d %H:%M:%S")
    except ValueError:  # Absent, or the zeros of a clock that was never set
        return None


def colour_profile(info: dict[Any, Any], exif: Image.Exif) -> bytes | None:
    """The embedded profile, or one made from another way of naming a colour space. None is sRGB."""
    if curve := _hdr_curve(info):
        raise PhotoError(
            "unsupported", f"the photo is in HDR ({curve}): export it as an ordinary JPEG or TIFF"
        )
    if info.get("cicp"):  # Takes priority over a profile, which a PNG may include for older readers.
        return _coded_profile(*info["cicp"][:2])
    if info.get("icc_profile"):
        return bytes(info["icc_profile"])
    if nclx := info.get("nclx_profile"):
        return _coded_profile(nclx["color_primaries"], nclx["transfer_characteristics"])
    if "icc_profile" in info and info["icc_profile"] is None and "srgb" not in info:
        raise ProfileError("part of the profile is missing")
    if "srgb" not in info and ("gamma" in info or "chromaticity" in info):
        return _png_profile(info.get("gamma"), info.get("chromaticity"))
    # A camera set to Adobe RGB embeds no profile, and says so by this code.
    if _directory(exif, ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex) == "R03":
        in_srgb = _directory(exif, ExifTags.IFD.Exif).get(ExifTags.Base.ColorSpace) == 1
        return None if in_srgb else rgb_profile(ADOBE_RGB_PRIMARIES, D65, (ADOBE_RGB_GAMMA,))
    return None


def _hdr_curve(info: dict[Any, Any]) -> str | None:
    """PQ or HLG. Such a file's profile is only a stand-in for older programs, and gives far too dark skin."""
    if info.get("cicp"):
        return _HDR_CURVES.get(info["cicp"][1])
    if curve := _HDR_CURVES.get((info.get("nclx_profile") or {}).get("transfer_characteristics", 0)):
        return curve
    tags = profile_tags(bytes(info.get("icc_profile") or b""))
    if len(codes := tags.get(b"cicp", b"")) >= 12:
        return _HDR_CURVES.get(codes[9])
    named = _HDR_NAME.search(tags.get(b"desc", b"").replace(b"\0", b""))
    return (named[1] or named[2]).decode() if named else None


def _directory(exif: Image.Exif, tag: int) -> dict[int, Any]:
    try:
        return exif.get_ifd(tag)
    except EXIF_ERRORS:
        return {}


def _coded_profile(primaries: int, transfer: int) -> bytes | None:
    if primaries not in _PRIMARIES:
        raise ProfileError("unknown primaries")
    return _profile_from_chromaticities(
        [D65, *_PRIMARIES[primaries]], _POWER_CURVES.get(transfer, SRGB_CURVE)
    )


def _png_profile(gamma: float | None, chromaticity: tuple[float, ...] | None) -> bytes | None:
    # Programs write a gamma of 1/2.2 for sRGB, because the chunk cannot describe the sRGB curve.
    curve = (1 / gamma,) if gamma and abs(gamma - 1 / 2.2) > 0.01 else SRGB_CURVE
    points = list(zip(chromaticity[::2], chromaticity[1::2], strict=False)) if chromaticity else None
    return _profile_from_chromaticities(points, curve)


def _profile_from_chromaticities(
    points: list[tuple[float, float]] | None, curve: tuple[float, ...]
) -> bytes | None:
    """The profile for a tone curve and the chromaticities of white, red, green and blue."""
    white, *primaries = points or (D65, *SRGB_PRIMARIES)
    try:
        if curve == SRGB_CURVE and np.allclose([white, *primaries], [D65, *SRGB_PRIMARIES], atol=1e-3):
            return None
        return rgb_profile(tuple(primaries), white, curve)
    except (ZeroDivisionError, ValueError) as error:
        raise ProfileError("the chromaticities span no colour space") from error
