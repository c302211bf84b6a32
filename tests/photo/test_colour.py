import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.color import deltaE_ciede2000, rgb2lab

from cutis.photo.colour import delta_e, to_lab, to_linear, to_srgb


def test_lab_agrees_with_scikit_image():
    rgb = np.random.default_rng(0).random((200, 200, 3), np.float32) ** 2
    # scikit-image rounds its matrix and white differently.
    assert abs(to_lab(rgb) - rgb2lab(rgb.astype(float))).max() < 0.02


@given(st.floats(0, 1))
def test_grey_is_neutral_and_survives_a_round_trip(grey):
    assert to_lab(np.full(3, grey))[1:] == pytest.approx(0, abs=1e-3)
    assert to_srgb(to_linear(grey)) == pytest.approx(grey, abs=1e-6)


@pytest.mark.parametrize("convert", [to_lab, to_linear, to_srgb])
@pytest.mark.parametrize("shape", [(3,), (0, 3), (5, 3), (2, 4, 5, 3)])
def test_any_shape_and_the_input_is_left_alone(convert, shape):
    rgb = np.full(shape, 0.5, np.float32)
    result = convert(rgb)
    assert (result.shape, result.dtype) == (shape, np.float32)
    assert (rgb == 0.5).all()


def test_delta_e_agrees_with_scikit_image():
    first, second = to_lab(np.random.default_rng(0).random((2, 2000, 3))).astype(float)
    assert delta_e(first, second) == pytest.approx(deltaE_ciede2000(first, second), abs=1e-6)
