"""Formats, orientations and bad input."""

import io
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from cutis.errors import PhotoError, UsageError
from cutis.photo.colour import to_lab
from cutis.photo.encode import png_bytes
from cutis.photo.load import load_photo

KINDS = ["JPEG", "MPO", "PNG", "WEBP", "TIFF", "TIFF-LZW", "HEIC", "AVIF", "PNG-16", "TIFF-16"]
DEEP = np.random.default_rng(0).integers(0, 65536, (24, 40, 3), np.uint16)


def chunk(name, content):
    return struct.pack(">I", len(content)) + name + content + struct.pack(">I", zlib.crc32(name + content))


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def tiff(pixels, **options):
    tifffile.imwrite(file := io.BytesIO(), pixels, **{"photometric": "rgb"} | options)
    return file.getvalue()


def stored(pixels, kind, orientation=1):
    image, exif = Image.fromarray(pixels), Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    if kind == "HEIC":
        pillow_heif.from_pillow(image).save(file := io.BytesIO(), quality=90, exif=exif.tobytes())
        return file.getvalue()
    if kind == "PNG-16":
        png = png_bytes(pixels * np.uint16(257))
        return png[:33] + chunk(b"eXIf", exif.tobytes()[6:]) + png[33:]
    if kind == "TIFF-16":
        return tiff(pixels * np.uint16(257), extratags=[(274, "H", 1, orientation)], compression="zlib")
    if kind.startswith("TIFF"):
        return saved(image, "TIFF", exif=exif, compression="tiff_lzw" if kind == "TIFF-LZW" else None)
    more = {"save_all": True, "append_images": [image.rotate(180)]} if kind == "MPO" else {}
    return saved(image, kind, exif=exif, quality=95, **more)


def whole(photo):
    return photo.sample(np.eye(2, 3), photo.size)


@pytest.fixture(scope="module")
def face(astronaut):
    return astronaut[80:176, 190:254].copy()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", KINDS)
def test_every_format_and_orientation_gives_the_same_picture(face, kind, orientation):
    image = Image.fromarray(face)
    image.getexif()[ExifTags.Base.Orientation] = orientation
    expected = np.asarray(ImageOps.exif_transpose(image)) / 255
    content = stored(face, kind, orientation)
    bias = 0.7 if kind == "AVIF" else 0.5  # libavif's own round trip at 8 bits moves a* by 0.55.
    for source in [content] if kind == "HEIC" else [content, Image.open(io.BytesIO(content))]:
        photo = load_photo(source)
        assert abs(whole(photo) - expected).mean() < 0.015
        assert abs((to_lab(whole(photo)) - to_lab(expected)).mean(axis=(0, 1))).max() < bias
        assert (photo.jpeg_quality is not None) == (kind in ("JPEG", "MPO"))
        assert not photo.broken_profile


@pytest.mark.parametrize(
    "store",
    [
        png_bytes,
        lambda pixels: png_bytes(np.dstack([pixels, np.full((24, 40), 65535, np.uint16)])),
        tiff,
        lambda pixels: tiff(pixels, byteorder=">"),
        lambda pixels: tiff(pixels, tile=(16, 16), compression="zlib"),
        lambda pixels: tiff(np.dstack([pixels, 0 * pixels[..., 0]]), extrasamples=["unspecified"]),
        lambda pixels: pixels / 65535,
        lambda pixels: pixels.astype(">u2"),
    ],
)
def test_16_bits_are_kept(store):
    assert np.array_equal(load_photo(store(DEEP)).pixels, DEEP)


@pytest.mark.parametrize("orientation", [1, 6])
def test_16_bit_grey(orientation):
    grey, tags = DEEP[..., 0], [(274, "H", 1, orientation)]
    content = tiff(grey, photometric="minisblack", byteorder=">", extratags=tags)
    assert np.array_equal(load_photo(content).pixels[..., 1], np.rot90(grey, -(orientation == 6)))
    assert np.array_equal(load_photo(png_bytes(grey)).pixels[..., 1], grey)


@pytest.mark.parametrize("orientation", [1, 6])
def test_16_bit_planes_are_read_at_8_bits(orientation):
    content = tiff(np.moveaxis(DEEP, 2, 0), planarconfig="separate", extratags=[(274, "H", 1, orientation)])
    assert abs(whole(load_photo(content)) - np.rot90(DEEP, -(orientation == 6)) / 65535).max() < 0.51 / 255


@pytest.mark.skipif(not cv2.haveImageWriter(".avif"), reason="needs OpenCV's AVIF codec")
@pytest.mark.parametrize("depth", [10, 12])
def test_deep_avif_is_kept(face, depth):
    levels = np.rint(face[..., ::-1] / 255 * (2**depth - 1)).astype(np.uint16)
    _, content = cv2.imencode(".avif", levels, [cv2.IMWRITE_AVIF_DEPTH, depth, cv2.IMWRITE_AVIF_QUALITY, 95])
    photo = load_photo(content.tobytes())
    assert photo.pixels.dtype == np.uint16
    assert abs((to_lab(whole(photo)) - to_lab(face / 255)).mean(axis=(0, 1))).max() < 0.1


def test_deep_avif_keeps_its_colour_where_opencv_lacks_the_codec(monkeypatch):
    """OpenCV's wheel for Windows lacks it, so the file is a stored one, of a flat colour."""
    monkeypatch.setattr(cv2, "haveImageWriter", lambda _: False)
    photo = load_photo(Path(__file__).with_name("10_bit.avif"))
    # A level of 8-bit chroma is worth 1.8 levels of blue.
    assert photo.pixels[8, 8] / 255 == pytest.approx([0.72, 0.52, 0.43], abs=2 / 255)


def test_10_bit_heic_is_kept():
    levels = np.linspace(0, 1023, 50 * 34 * 3).astype(np.uint16).reshape(34, 50, 3)
    heif = pillow_heif.from_bytes("RGB;16", (50, 34), (levels << 6).tobytes())
    heif.save(file := io.BytesIO(), quality=-1, chroma=444, matrix_coefficients=0)
    assert abs(whole(load_photo(file.getvalue())) - levels / 1023).max() < 1e-5


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "TIFF", "PNG-16"])
def test_transparent_skin_is_black_and_the_rest_is_untouched(face, kind):
    alpha = np.tile(np.linspace(0, 255, 64).astype(np.uint8), (96, 1))
    rgba = np.dstack([face, alpha])
    content = stored(rgba, kind) if kind == "PNG-16" else saved(Image.fromarray(rgba), kind, lossless=True)
    assert np.array_equal(np.rint(255 * whole(load_photo(content))), face * (alpha > 127)[..., None])


@pytest.mark.parametrize(("mode", "kind"), [("P", "PNG"), ("L", "JPEG"), ("LA", "PNG"), ("1", "TIFF")])
def test_other_modes(face, mode, kind):
    content = saved(Image.fromarray(face).convert(mode), kind)
    assert np.array_equal(load_photo(content).pixels, Image.open(io.BytesIO(content)).convert("RGB"))


@pytest.mark.parametrize(("mode", "kind"), [("CMYK", "JPEG"), ("CMYK", "TIFF"), ("LAB", "TIFF")])
def test_print_modes(face, mode, kind):
    photo = load_photo(saved(Image.fromarray(face).convert(mode), kind))
    assert abs((to_lab(whole(photo)) - to_lab(face / 255)).mean(axis=(0, 1))).max() < 0.5


@given(st.integers(5, 100))
def test_jpeg_quality(quality):
    assert load_photo(saved(Image.new("RGB", (8, 8)), "JPEG", quality=quality)).jpeg_quality == quality


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_damaged_exif_costs_no_photo(face, kind):
    assert load_photo(saved(Image.fromarray(face), kind, exif=b"Exif\0\0nonsense here")).size == (64, 96)


def refusal(source):
    with pytest.raises(PhotoError) as caught:
        load_photo(source)
    assert "\n" not in caught.value.reason
    return caught.value.code


def test_files_that_are_no_photo(tmp_path, face):
    (tmp_path / "empty.jpg").touch()
    assert refusal(tmp_path / "empty.jpg") == "empty"
    assert refusal(str(tmp_path / "gone.jpg")) == "missing"
    assert refusal(tmp_path) == refusal(b"<html>") == "not_an_image"
    assert refusal(saved(Image.fromarray(face), "GIF")) == "not_an_image"
    assert refusal(tiff(face, subfiletype=1)) == refusal(Image.new("F", (4, 4))) == "unsupported"


@pytest.mark.parametrize("kind", KINDS)
def test_cut_off_files_are_refused_quietly(face, kind, capfd):
    content = stored(face, kind)
    for share in (0.02, 0.1, 0.45) if kind == "MPO" else (0.02, 0.1, 0.5, 0.95):
        assert refusal(content[: int(share * len(content))]) == "damaged"
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("kind", KINDS)
def test_damage_gives_a_photo_or_a_reason_and_nothing_else(face, kind, capfd):
    random, content = np.random.default_rng(0), stored(face, kind, 6)
    for _ in range(40):
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[random.integers(0, random.choice([300, len(content)]), 2)] = random.integers(0, 256, 2)
        try:
            assert load_photo(damaged.tobytes()).pixels.shape[2] == 3
        except PhotoError as error:
            assert error.reason
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(("width", "code"), [(11900, "damaged"), (12001, "too_large"), (60000, "too_large")])
def test_the_size_limit_comes_from_the_header(width, code):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, 10000, 1, 0, 0, 0, 0))
    assert refusal(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b"")) == code


@pytest.mark.parametrize(
    "source",
    [np.full((4, 4, 3), value) for value in (200.0, np.nan, 1, True)]
    + [np.zeros((3, 8, 8)), np.zeros(9), None],
)
def test_wrong_arrays(source):
    with pytest.raises(UsageError, match="RGB array"):
        load_photo(source)


def test_files_from_cameras_and_editors(data, capfd):
    photos = {path.stem: load_photo(path) for path in (data / "eval/formats").iterdir()}
    for name in ("Portrait_2", "Portrait_6", "Portrait_7"):
        assert cv2.absdiff(photos[name].pixels, photos["Portrait_1"].pixels).mean() < 5
    assert photos["arrow"].size == (3024, 4032)
    for pair in [("tiff_16bit_RGB", "tiff_16bit_RGB_target"), ("RGB_10__128x128", "RGB_16__128x128")]:
        first, second = (to_lab(whole(photos[name])).mean(axis=(0, 1)) for name in pair)
        assert abs(first - second).max() < 0.5
    assert not any(photo.broken_profile for photo in photos.values())
    assert capfd.readouterr().err == ""
