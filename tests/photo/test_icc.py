"""Colour spaces. Pictures are converted here by published matrices, not by the code under test."""

import io
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import ExifTags, Image, ImageCms, PngImagePlugin

from cutis.errors import PhotoError
from cutis.photo.colour import D65, SRGB_PRIMARIES, to_lab, to_linear, to_srgb
from cutis.photo.encode import png_bytes
from cutis.photo.icc import SRGB_CURVE, image_to_srgb, rgb_profile
from cutis.photo.load import load_photo
from cutis.photo.metadata import ADOBE_RGB_GAMMA, ADOBE_RGB_PRIMARIES

P3 = rgb_profile(((0.68, 0.32), (0.265, 0.69), (0.15, 0.06)), D65, SRGB_CURVE)
ADOBE = rgb_profile(ADOBE_RGB_PRIMARIES, D65, (ADOBE_RGB_GAMMA,))
SRGB_TO_P3 = np.array([[0.82246, 0.17754, 0], [0.03319, 0.96681, 0], [0.01708, 0.07240, 0.91052]])
SRGB_TO_ADOBE = np.array([[0.71513, 0.28487, 0], [0, 1, 0], [0, 0.04116, 0.95884]])
SRGB_TO_D50_XYZ = np.array([[0.4361, 0.3851, 0.1431], [0.2225, 0.7169, 0.0606], [0.0139, 0.0971, 0.7141]])

AVIF_BIAS = 1.0  # libavif's own round trip at 8 bits moves a* by 0.55 in sRGB, and more in a wider space.


@pytest.fixture(scope="module")
def face(astronaut):
    return astronaut[90:154, 192:256] / 255


def in_p3(rgb):
    return to_srgb(to_linear(rgb) @ SRGB_TO_P3.T)


def in_adobe(rgb):
    return (to_linear(rgb) @ SRGB_TO_ADOBE.T) ** (1 / ADOBE_RGB_GAMMA)


def loaded(values, kind, mode=None, **options):
    levels, file = np.rint(255 * values).astype(np.uint8), io.BytesIO()
    image = Image.frombytes(mode, levels.shape[1::-1], levels.tobytes()) if mode else Image.fromarray(levels)
    if kind == "HEIC":
        pillow_heif.from_pillow(image).save(file, quality=95, **options)
    else:
        image.save(file, kind, **options)
    return load_photo(file.getvalue())


def lab_errors(photo, expected):
    return to_lab(photo.sample(np.eye(2, 3), photo.size)) - to_lab(expected)


def bias(photo, expected):
    return abs(lab_errors(photo, expected).mean(axis=(0, 1))).max()


def one_tag_profile(header, name, content):
    return P3[:12] + header + P3[24:128] + struct.pack(">I4sII", 1, name, 144, len(content)) + content


def table_profile(header, to_rgb, channels):
    """A profile that holds only a lookup table, with XYZ on the far side."""
    nodes = np.moveaxis(np.indices((17,) * channels), 0, -1) / 16
    xyz = np.rint(to_linear(to_rgb(nodes)) @ SRGB_TO_D50_XYZ.T * 32768).astype(">u2").tobytes()
    head = struct.pack(">4s4xBBBx9iHH", b"mft2", channels, 3, 17, *np.eye(3, dtype=int).ravel() << 16, 2, 2)
    line = b"\0\0\xff\xff"
    content = one_tag_profile(header, b"A2B0", head + line * channels + xyz + line * 3)
    return struct.pack(">I", len(content)) + content[4:]


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "HEIC", "AVIF"])
@pytest.mark.parametrize(("profile", "convert"), [(P3, in_p3), (ADOBE, in_adobe)], ids=["P3", "Adobe"])
def test_wide_gamut_gives_the_original_colours(face, kind, profile, convert):
    photo = loaded(convert(face), kind, icc_profile=profile)
    assert photo.icc == profile
    assert bias(photo, face) < (AVIF_BIAS if kind == "AVIF" else 0.5) < bias(load_photo(convert(face)), face)


def test_16_bits_survive_conversion():
    ramp = np.linspace([0.70, 0.50, 0.40], [0.71, 0.51, 0.41], 200)[None]
    tifffile.imwrite(
        file := io.BytesIO(), np.rint(65535 * in_adobe(ramp)).astype(np.uint16), iccprofile=ADOBE
    )
    assert abs(lab_errors(load_photo(file.getvalue()), ramp)).max() < 0.02


def test_colour_spaces_named_without_a_profile(face):
    nclx = {"color_primaries": 12, "transfer_characteristics": 13, "matrix_coefficients": 6}
    assert bias(loaded(in_p3(face), "HEIC", **nclx), face) < 0.5

    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.ColorSpace: 0xFFFF, ExifTags.IFD.Interop: {1: "R03"}}
    assert bias(loaded(in_adobe(face), "JPEG", exif=exif), face) < 0.5

    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", 100000))
    assert bias(loaded(to_linear(face), "PNG", pnginfo=chunks), face) < 0.5

    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"cICP", bytes([12, 13, 0, 1]))
    assert bias(loaded(in_p3(face), "PNG", pnginfo=chunks), face) < 0.5


def test_hdr_is_refused(face):
    with pytest.raises(PhotoError, match="HDR"):
        loaded(face, "HEIC", color_primaries=9, transfer_characteristics=16, matrix_coefficients=9)


def avif_with_codes(values, primaries, transfer):
    Image.fromarray(np.rint(255 * values).astype(np.uint8)).save(file := io.BytesIO(), "AVIF", quality=95)
    before, box, after = file.getvalue().partition(b"colrnclx")
    return before + box + struct.pack(">HH", primaries, transfer) + after[4:]


def test_an_avif_is_read_by_its_colour_codes(face):
    assert (
        bias(load_photo(avif_with_codes(in_p3(face), 12, 13)), face)
        < AVIF_BIAS
        < bias(load_photo(in_p3(face)), face)
    )
    with pytest.raises(PhotoError, match=r"HDR \(HLG"):
        load_photo(avif_with_codes(face, 9, 18))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "HEIC", "AVIF"])
@pytest.mark.parametrize(
    ("tag", "content"),
    [
        (b"cicp", b"cicp\0\0\0\0\x09\x10\0\1"),
        (b"desc", b"mluc" + "Rec. ITU-R BT.2100 PQ".encode("utf-16-be")),
    ],
    ids=["cicp", "name"],
)
def test_hdr_that_only_the_profile_marks_is_refused(face, kind, tag, content):
    with pytest.raises(PhotoError, match=r"HDR \(PQ"):
        loaded(face, kind, icc_profile=one_tag_profile(b"mntrRGB XYZ ", tag, content))


@pytest.mark.parametrize("bits", [8, 16])
def test_a_png_in_narrow_range_is_stretched(face, bits):
    levels = np.rint((16 + 219 * face) * 2 ** (bits - 8)).astype(f"u{bits // 8}")
    png, chunk = png_bytes(np.dstack([levels, np.full_like(levels[..., 0], 2**bits - 1)])), b"cICP\1\x0d\0\0"
    photo = load_photo(png[:33] + struct.pack(">I8sI", 4, chunk, zlib.crc32(chunk)) + png[33:])
    assert bias(photo, face) < 0.1 < 1 < bias(load_photo(png), face)
    assert (photo.rgba[..., 3] == 65535).all()


def test_srgb_profiles_cost_nothing(face):
    built_in = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for profile in (built_in, rgb_profile(SRGB_PRIMARIES, D65, SRGB_CURVE)):
        photo = loaded(face, "PNG", icc_profile=profile)
        assert (photo.icc, photo.broken_profile) == (None, False)


def test_lookup_table_profiles(face):
    backwards = table_profile(b"scnrRGB XYZ ", lambda nodes: nodes[..., ::-1], 3)
    assert bias(loaded(face[..., ::-1], "PNG", icc_profile=backwards), face) < 0.5

    inks = table_profile(b"prtrCMYKXYZ ", lambda nodes: (1 - nodes[..., 2::-1]) * (1 - nodes[..., 3:]), 4)
    cmyk = np.dstack([1 - face[..., ::-1], np.zeros(face.shape[:2])])
    for kind in ("JPEG", "TIFF"):
        assert bias(loaded(cmyk, kind, "CMYK", icc_profile=inks), face) < 0.5


def test_grey_profile(face):
    linear = one_tag_profile(b"mntrGRAYXYZ ", b"kTRC", struct.pack(">4s4xI3H", b"curv", 3, 0, 32768, 65535))
    photo = loaded(to_linear(face[..., 1]), "PNG", icc_profile=linear)
    assert photo.icc is None
    assert bias(photo, face[..., [1, 1, 1]]) < 0.5


@pytest.mark.parametrize("profile", [b"nonsense", P3[:200], bytes(600)], ids=["text", "cut", "zeros"])
@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
def test_a_broken_profile_is_flagged_and_left_out(face, profile, mode):
    values = face if mode == "RGB" else np.dstack([1 - face, np.zeros(face.shape[:2])])
    photo = loaded(values, "TIFF", mode, icc_profile=profile)
    assert (photo.icc, photo.broken_profile) == (None, True)
    assert bias(photo, face) < 0.01


@pytest.mark.parametrize(
    "name", ["rocket.jpg", "P3-sRGB-color-bars.jpg", "rgb-to-gbr-test.jpg", "arrow.heic"]
)
def test_real_profiles_agree_with_little_cms(data, name):
    photo = load_photo(data / "eval/formats" / name)
    expected = image_to_srgb(Image.fromarray(photo.pixels[:400, :600]), photo.icc)
    assert abs(255 * photo.sample(np.eye(2, 3), (600, 400)) - np.asarray(expected)).max() < 1
