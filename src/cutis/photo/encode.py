"""Images as PNG or JPEG bytes, with no metadata but what the caller gives.

An image is a bool mask, uint8 grey, RGB or RGBA, or floats from 0 to 1. PNG also keeps uint16.
"""

import base64
import struct
import zlib

import cv2
import numpy as np

from cutis.arrays import Array
from cutis.photo.provenance import xmp_packet

JPEG_QUALITY = 90
PNG_INDEXED = 3  # The colour type
PNG_SIGNATURE_BYTES = 8
PNG_HEADER_BYTES = 33  # The signature and the IHDR chunk, which must come first.
JPEG_HEADER_BYTES = 20  # Likewise the start marker and the JFIF segment.


def to_uint8(image: Array) -> Array:
    if image.dtype == np.uint8:
        return image
    if image.dtype not in (np.bool_, np.uint16) and image.dtype.kind != "f":
        raise TypeError(f"an image of {image.dtype} has no known range")
    white = 65535 if image.dtype == np.uint16 else 1
    return np.rint(image.clip(0, white) * np.float32(255 / white)).astype(np.uint8)


def png_bytes(image: Array) -> bytes:
    """Encodes an image as PNG. A mask is stored at one bit a pixel, and reads back as 0 and 255."""
    if image.dtype == np.bool_:
        return _encode(".png", image.view(np.uint8), [cv2.IMWRITE_PNG_BILEVEL, 1])
    return _encode(".png", image if image.dtype == np.uint16 else to_uint8(image), [])


def labelled_png(image: Array, description: str, icc: bytes | None = None) -> bytes:
    """A PNG with a description and a colour profile.

    Pillow cannot write 16-bit colour, and OpenCV's writer adds stray bytes to a text, so both are spliced in.
    """
    chunks = [b"iCCPprofile\0\0" + zlib.compress(icc)] if icc else []
    chunks.append(b"iTXtDescription\0\0\0\0\0" + description.encode())
    chunks.append(b"iTXtXML:com.adobe.xmp\0\0\0\0\0" + xmp_packet(description))
    bare = png_bytes(image)
    return b"".join([bare[:PNG_HEADER_BYTES], *map(_framed, chunks), bare[PNG_HEADER_BYTES:]])


def palette_png(indices: Array, palette: Array) -> bytes:
    """A PNG of 8-bit `indices` into a `palette` of RGBA rows.

    Its pixels are stored as a grey picture's are, and OpenCV writes those several times faster than Pillow.
    """
    height, width = indices.shape
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, PNG_INDEXED, 0, 0, 0)
    palette = palette.astype(np.uint8)
    chunks = [header, b"PLTE" + palette[:, :3].tobytes(), b"tRNS" + palette[:, 3].tobytes()]
    grey = png_bytes(indices)
    return b"".join([grey[:PNG_SIGNATURE_BYTES], *map(_framed, chunks), grey[PNG_HEADER_BYTES:]])


def _framed(chunk: bytes) -> bytes:
    """A PNG chunk's type and data, with its length and checksum."""
    return struct.pack(f">I{len(chunk)}sI", len(chunk) - 4, chunk, zlib.crc32(chunk))


def jpeg_bytes(image: Array, quality: int = JPEG_QUALITY, subsampled: bool = True) -> bytes:
    """Encodes an image as JPEG, dropping any alpha channel. `subsampled` halves the resolution of colour."""
    sampling = cv2.IMWRITE_JPEG_SAMPLING_FACTOR_420 if subsampled else cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444
    options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, sampling]
    return _encode(".jpg", to_uint8(image), options)


def labelled_jpeg(image: Array, description: str, quality: int = JPEG_QUALITY) -> bytes:
    """A JPEG with a description in its XMP."""
    bare, packet = jpeg_bytes(image, quality), b"http://ns.adobe.com/xap/1.0/\0" + xmp_packet(description)
    segment = b"\xff\xe1" + struct.pack(">H", len(packet) + 2) + packet
    return b"".join([bare[:JPEG_HEADER_BYTES], segment, bare[JPEG_HEADER_BYTES:]])


def data_uri(encoded: bytes) -> str:
    """The result of `png_bytes` or `jpeg_bytes` as the source of an image in a page."""
    kind = "png" if encoded.startswith(b"\x89PNG") else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(encoded).decode()}"


def _encode(suffix: str, image: Array, options: list[int]) -> bytes:
    if image.ndim == 3 and image.shape[2] > 1:
        image = cv2.cvtColor(image, cv2.COLOR_RGBA2BGRA if image.shape[2] == 4 else cv2.COLOR_RGB2BGR)
    written, content = cv2.imencode(suffix, image, options)
    if not written:
        raise ValueError(f"an image of shape {image.shape} cannot be stored as {suffix}")
    return content.tobytes()
