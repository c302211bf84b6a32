"""Damaged JPEGs are refused, and sound ones with quirks are not."""

import io

import numpy as np
import pytest
from PIL import Image

from cutis.errors import PhotoError
from cutis.photo.load import load_photo


def jpeg(pixels, **options):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", **{"quality": 92} | options)
    return file.getvalue()


def is_refused(content):
    try:
        load_photo(content)
    except PhotoError as error:
        return error.code == "damaged"
    return False


def by_pillow(content):
    return np.array(Image.open(io.BytesIO(content)).convert("RGB"))


@pytest.mark.parametrize(
    "options", [{}, {"progressive": True}, {"restart_marker_rows": 1}, {"subsampling": 0}]
)
def test_lost_bytes_are_noticed(astronaut, options, capfd):
    content = jpeg(astronaut, **options)
    assert np.array_equal(load_photo(content).pixels, by_pillow(content))
    for share in (0.3, 0.5, 0.7):
        at = int(share * len(content))
        assert is_refused(content[:at] + content[at + 2000 :])
    assert capfd.readouterr().err == ""


def test_a_change_of_colour_from_one_block_on_is_noticed(portrait):
    """One wrong bit does this to a file that still decodes without a warning."""
    pixels = portrait.astype(int)
    pixels[320:336, 208:] += (-12, 4, 15)
    pixels[336:] += (-12, 4, 15)
    assert is_refused(jpeg(pixels.clip(0, 255).astype(np.uint8)))


def test_a_caption_strip_on_the_block_grid_is_no_damage(portrait):
    pixels = portrait.copy()
    pixels[336:] = pixels[336:] // 2
    assert not is_refused(jpeg(pixels))


@pytest.mark.parametrize(
    "quirk",
    [
        lambda content: content[:-2] + bytes(300) + content[-2:],  # Padding after the picture data
        lambda content: content[:-2] + b"abcdefg" + content[-2:],
        lambda content: content[:20] + bytes(2) + content[20:],  # Stray bytes between two headers
        lambda content: content + b"a camera's trailer" * 50,
        lambda content: content.replace(b"JFIF\0\1", b"JFIF\0\2"),  # An unknown version
    ],
)
def test_harmless_quirks_change_nothing(astronaut, quirk):
    content = jpeg(astronaut)
    assert np.array_equal(load_photo(quirk(content)).pixels, by_pillow(content))


def test_data_left_over_between_the_scans_of_a_progressive_file(astronaut):
    content = jpeg(astronaut, progressive=True)
    at = content.index(b"\xff\xc4", content.index(b"\xff\xda"))  # The end of the first scan
    assert is_refused(content[:at] + bytes(range(200)) + content[at:])
