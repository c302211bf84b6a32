"""Decodes files and Pillow images to upright 8- or 16-bit arrays, with their metadata."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile

from cutis.arrays import Array
from cutis.errors import PhotoError
from cutis.photo.avif import is_avif, read_header
from cutis.photo.folders import FORMAT_NAMES
from cutis.photo.icc import ProfileError, image_to_srgb
from cutis.photo.jpeg import check_seams, decode_strictly
from cutis.photo.limits import check_size
from cutis.photo.metadata import EXIF_ERRORS, is_subsampled, jpeg_quality, png_cicp, read_exif
from cutis.photo.raw import TIFF_SIGNATURES, develop, is_raw

PILLOW_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF")  # Pillow opens MPO as a kind of JPEG.
STRIP_PIXELS = 2**17  # A strip stays in the processor's cache while it is copied.

# For each EXIF orientation: whether to transpose, and then OpenCV's code for the flip.
_UPRIGHT = {2: (False, 1), 3: (False, -1), 4: (False, 0), 5: (True, None)}
_UPRIGHT |= {6: (True, 1), 7: (True, -1), 8: (True, 0)}


@dataclass(frozen=True)
class Decoded:
    pixels: Array  # Grey, RGB or RGBA
    info: dict[Any, Any] = field(default_factory=dict)  # With Pillow's keys; describes `pixels`.
    exif: Image.Exif = field(default_factory=Image.Exif)
    jpeg_quality: int | None = None
    jpeg_subsampled: bool = False


def decode_file(file: BinaryIO) -> Decoded:
    head = file.read(32)
    file.seek(0)
    if not head:
        raise PhotoError("empty", "the file is empty: copy it again")
    if is_raw(head, file):
        return _decode_raw(file)
    if is_avif(head):
        return _decode_avif(file)
    if head[4:8] == b"ftyp" and head[8:11] in (b"hei", b"hev", b"mif", b"msf"):
        return _decode_heif(file)
    try:
        image = Image.open(file, formats=PILLOW_FORMATS)
    except UnidentifiedImageError as error:
        if head.startswith((b"\xff\xd8\xff", b"\x89PNG")):
            raise
        if head.startswith(TIFF_SIGNATURES):
            reason = "the TIFF is cut off or of an unusual kind: save it again as 8- or 16-bit RGB"
            raise PhotoError("damaged", reason) from error
        reason = f"the file is not a {FORMAT_NAMES} image: export it as one of these"
        raise PhotoError("not_an_image", reason) from error
    check_size(*image.size)
    if image.format == "TIFF":
        with _native_stderr_muted():
            return _decode_tiff(image, file)
    if isinstance(image, JpegImageFile):
        return _decode_jpeg(image, file)
    if image.format == "PNG":
        image.info["cicp"] = png_cicp(file)
        if head[24] == 16:  # Bit depth
            with _native_stderr_muted():
                pixels, exif = _decode_deep(file), read_exif(image)
            return Decoded(_upright(pixels, exif), image.info, exif)
    return decode_image(image)


def decode_image(image: Image.Image) -> Decoded:
    check_size(*image.size)
    image.load()  # Turns a TIFF upright and drops its orientation tag.
    info, exif, jpeg = dict(image.info), read_exif(image), (jpeg_quality(image), is_subsampled(image))
    if image.mode in ("I", "F"):
        raise PhotoError("unsupported", "32-bit and signed pixels have no known range: save as 8 or 16 bits")
    if image.mode == "CMYK" and info.get("icc_profile"):
        with suppress(ProfileError):  # The profile then stays in `info`, to be reported as broken.
            image = image_to_srgb(image, info["icc_profile"])
            del info["icc_profile"]
    if image.mode == "LAB":
        info.pop("icc_profile", None)
    if not image.mode.startswith("I;16"):
        mode = "RGBA" if image.has_transparency_data else "RGB"
        image = image if image.mode == mode else image.convert(mode)
    return Decoded(_upright(_as_array(image), exif), info, exif, *jpeg)


def _as_array(image: Image.Image) -> Array:
    """Copies an image strip by strip. `np.array(image)` would make two more copies of the whole."""
    width, height = image.size
    deep = image.mode.startswith("I;16")
    pixels = np.empty((height, width) if deep else (height, width, len(image.mode)), "u2" if deep else "u1")
    rows = max(STRIP_PIXELS // width, 1)
    for top in range(0, height, rows):
        pixels[top : top + rows] = image.crop((0, top, width, min(top + rows, height)))
    return pixels


def _upright(pixels: Array, exif: Image.Exif) -> Array:
    transpose, flip = _UPRIGHT.get(exif.get(ExifTags.Base.Orientation, 1), (False, None))
    if transpose:
        pixels = cv2.transpose(pixels)
    return pixels if flip is None else cv2.flip(pixels, flip, dst=pixels)


def _decode_jpeg(image: JpegImageFile, file: BinaryIO) -> Decoded:
    file.seek(0)
    pixels = decode_strictly(file.read(), progressive="progressive" in image.info)
    if image.mode == "CMYK":  # Only Pillow gives the inks, which a profile needs.
        return decode_image(image)
    if pixels is None:
        pixels = _as_array(image.convert("RGB"))
    check_seams(pixels, 8 * max(vertical for _, _, vertical, _ in image.layer))
    exif = read_exif(image)
    return Decoded(_upright(pixels, exif), dict(image.info), exif, jpeg_quality(image), is_subsampled(image))


def _decode_avif(file: BinaryIO) -> Decoded:
    """Pillow gives the container's rotation and mirroring as an EXIF orientation."""
    image = Image.open(file, formats=["AVIF"])
    check_size(*image.size)
    file.seek(0)
    image.info.update(read_header(file.read()).items())
    with _native_stderr_muted():
        # Not every build of OpenCV has the codec. Pillow then reads the picture, at 8 bits.
        if image.info["bit_depth"] == 8 or not cv2.haveImageWriter(".avif"):
            return decode_image(image)
        pixels, exif = _to_16_bits(_decode_deep(file), image.info["bit_depth"]), read_exif(image)
    return Decoded(_upright(pixels, exif), image.info, exif)


def _to_16_bits(pixels: Array, depth: int) -> Array:
    """Shifting the bits up would leave white short of 65535."""
    return cv2.multiply(pixels, (65535 / (2**depth - 1),) * 4) if pixels.dtype == np.uint16 else pixels


def _decode_raw(file: BinaryIO) -> Decoded:
    with _native_stderr_muted():
        pixels, taken = develop(file)
    exif = Image.Exif()  # The file's own orientation and colour space do not describe the developed pixels.
    if taken is not None:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{taken:%Y:%m:%d %H:%M:%S}"
    return Decoded(pixels, exif=exif)


def _decode_heif(file: BinaryIO) -> Decoded:
    """Decodes HEIC. libheif applies rotation and mirroring itself, so the EXIF orientation is ignored."""
    import pi_heif

    heif = pi_heif.open_heif(file, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    check_size(*heif.size)
    pixels = _to_16_bits(np.array(heif), heif.info["bit_depth"])
    exif = Image.Exif()
    with suppress(*EXIF_ERRORS):
        exif.load(heif.info["exif"] or b"")
    return Decoded(pixels, heif.info, exif)


def _decode_tiff(image: Image.Image, file: BinaryIO) -> Decoded:
    tags = image.getexif()
    if image.mode not in ("RGB", "RGBA") or np.max(tags[ExifTags.Base.BitsPerSample]) != 16:
        return decode_image(image)
    # OpenCV turns a TIFF upright itself. It scrambles separate planes unless it reads them at 8 bits.
    in_planes = tags.get(ExifTags.Base.PlanarConfiguration) == 2
    pixels = _decode_deep(file, cv2.IMREAD_COLOR if in_planes else cv2.IMREAD_UNCHANGED)
    # An editor's saved selection is a fourth channel too, but no alpha.
    return Decoded(np.ascontiguousarray(pixels[..., : len(image.mode)]), image.info, tags)


def _decode_deep(file: BinaryIO, flags: int = cv2.IMREAD_UNCHANGED) -> Array:
    """Decodes images of over 8 bits with OpenCV, because Pillow would reduce their colour to 8 bits."""
    file.seek(0)
    pixels = cv2.imdecode(np.frombuffer(file.read(), np.uint8), flags)
    if pixels is None:
        raise ValueError("OpenCV could not decode the file")
    if pixels.ndim == 2:
        return pixels
    return cv2.cvtColor(pixels, cv2.COLOR_BGRA2RGBA if pixels.shape[2] == 4 else cv2.COLOR_BGR2RGB)


@contextmanager
def _native_stderr_muted() -> Iterator[None]:
    """Hides the warnings that native decoders write to standard error, which cannot be turned off."""
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        kept = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(kept, 2)
            os.close(kept)
