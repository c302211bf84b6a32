"""Raw files. A DNG is built here from known colours, as a camera with a tinted sensor would record them."""

import io
import sys
from datetime import datetime

import numpy as np
import pytest
import tifffile
import wine

from cutis import PhotoError, load_photo
from cutis.photo.colour import D65, SRGB_PRIMARIES, to_lab, to_linear, xyz_matrix

pytest.importorskip("rawpy")

SKIN = np.array([0.72, 0.52, 0.43])
SENSOR = np.array([[0.40, 0.12, 0.02], [0.08, 0.80, 0.12], [0.02, 0.14, 0.50]])  # From linear sRGB
BLACK, WHITE = 256, 16383

# It logs "_vcomp_for_dynamic_init unsupported flags 98" as LibRaw copies the sensor's rows, and gives black.
develops = pytest.mark.skipif(wine.stands_in_for("vcomp140"), reason="Wine's own OpenMP cannot run LibRaw")


def fractions(values):
    return [part for value in np.ravel(values) for part in (round(value * 10000), 10000)]


def dng(rgb, orientation=1, stops=0.0):
    seen = to_linear(rgb) @ SENSOR.T / 2**stops
    rows, columns = np.indices(rgb.shape[:2])
    mosaic = seen[rows, columns, rows % 2 + columns % 2]  # Red, green, green, blue
    camera = [
        (274, "H", 1, orientation),
        (306, "s", 0, "2026:03:04 10:20:30"),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50708, "s", 0, "Test camera"),
        (50721, "2i", 9, fractions(SENSOR @ np.linalg.inv(xyz_matrix(SRGB_PRIMARIES, D65)))),
        (50728, "2I", 3, fractions(SENSOR.sum(axis=1))),
        (50730, "2i", 1, fractions(stops)),
        (50778, "H", 1, 21),  # The matrix is for D65.
    ]
    sensor = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50714, "H", 1, BLACK)]
    sensor.append((50717, "H", 1, WHITE))
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        preview = np.zeros((8, 8, 3), np.uint8)
        writer.write(preview, photometric="rgb", subfiletype=1, subifds=1, extratags=camera, metadata=None)
        levels = np.rint(BLACK + mosaic * (WHITE - BLACK)).astype(np.uint16)
        writer.write(levels, photometric="cfa", extratags=sensor, metadata=None)
    return file.getvalue()


def scene(surround):
    rgb = np.full((64, 96, 3), surround, np.float32)
    rgb[:32, :48] = SKIN
    return rgb


@develops
@pytest.mark.parametrize(("surround", "stops"), [(0.1, 0), (0.95, 0), (0.5, 1.5)])
def test_skin_keeps_its_colour_whatever_else_is_in_frame(surround, stops):
    photo = load_photo(dng(scene(surround), stops=stops))
    assert (photo.pixels.dtype, photo.size) == (np.uint16, (96, 64))
    assert to_lab(photo.pixels[16, 24] / 65535) == pytest.approx(to_lab(SKIN), abs=0.5)
    assert photo.taken == datetime(2026, 3, 4, 10, 20, 30)


@develops
def test_a_raw_file_is_turned_upright_once():
    pixels = load_photo(dng(scene(0.1), orientation=6)).pixels
    assert pixels.shape[:2] == (96, 64)
    assert pixels[24, 48] / 65535 == pytest.approx(SKIN, abs=0.01)


def test_a_cut_off_raw_file_is_refused_quietly(capfd):
    content = dng(scene(0.5))
    for share in (0.05, 0.5, 0.95):
        with pytest.raises(PhotoError) as caught:
            load_photo(content[: int(share * len(content))])
        assert caught.value.code in ("damaged", "unsupported")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "start",
    [dng(scene(0.5)), b"II*\0\x10\0\0\0CR\2\0", b"\0\0\0\x18ftypcrx ", b"FUJIFILMCCD-RAW", b"IIU\0"],
    ids=["DNG", "CR2", "CR3", "RAF", "RW2"],
)
def test_without_rawpy_the_extra_is_named(monkeypatch, start):
    monkeypatch.setitem(sys.modules, "rawpy", None)
    with pytest.raises(PhotoError, match=r"\[raw\]"):
        load_photo(start + bytes(64))
