import base64
import io

import numpy as np
import pytest
from PIL import Image

from cutis.photo.encode import data_uri, jpeg_bytes, png_bytes
from cutis.photo.load import load_photo


@pytest.mark.parametrize("shape", [(9, 13), (9, 13, 3), (9, 13, 4)])
def test_png_is_lossless_and_bare(shape):
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    for image in (pixels, pixels / np.float32(255)):
        stored = Image.open(io.BytesIO(png_bytes(image)))
        assert np.array_equal(stored, pixels)
        assert not stored.info


def test_masks_and_16_bits():
    pixels = np.random.default_rng(0).integers(0, 65536, (9, 13, 3), np.uint16)
    assert np.array_equal(load_photo(png_bytes(pixels)).pixels, pixels)
    mask = pixels[..., 0].T > 30000
    assert np.array_equal(Image.open(io.BytesIO(png_bytes(mask))).convert("L"), mask * 255)


def test_jpeg_as_a_data_uri():
    kind, content = data_uri(jpeg_bytes(np.full((16, 16, 4), (200, 120, 60, 255), np.uint8), 80)).split(",")
    photo = load_photo(base64.b64decode(content))
    assert (kind, photo.jpeg_quality) == ("data:image/jpeg;base64", 80)
    assert photo.pixels[0, 0].tolist() == pytest.approx([200, 120, 60], abs=2)
