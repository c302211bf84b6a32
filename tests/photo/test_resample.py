import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutis.photo.load import load_photo
from cutis.photo.resample import Pyramid

NOISE = np.random.default_rng(0).integers(0, 256, (601, 803, 3), np.uint8)


def placed(step, degrees, centre, side, mirror=1):
    turn = np.radians(degrees)
    linear = step * np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * (mirror, 1)
    return np.column_stack([linear, centre - linear @ np.full(2, (side - 1) / 2)])


def contrast_kept(cycles_per_view_px, step, degrees):
    side = int(70 * step) + 40
    wave = 0.5 + 0.25 * np.sin(2 * np.pi * cycles_per_view_px / step * np.arange(side))
    view = load_photo(np.tile(wave, (side, 1))).sample(placed(step, degrees, side / 2 + 0.3, 40), (40, 40))
    return view.std() / (0.25 / np.sqrt(2))


def test_identity_gives_the_pixels():
    assert abs(load_photo(NOISE).sample(np.eye(2, 3), (803, 601)) - NOISE / 255).max() < 1e-6


@given(st.floats(0.2, 9), st.floats(0, 360), st.sampled_from([1, -1]))
def test_pixels_land_where_the_affine_says(step, degrees, mirror):
    y, x = np.indices((601, 601)) / 600
    to_photo = placed(step, degrees, (301.3, 287.6), 32, mirror)
    view = load_photo(np.dstack([x, y, x])).sample(to_photo, (32, 32))
    expected = np.dstack([*np.indices((32, 32))[::-1], np.ones((32, 32))]) @ to_photo.T
    assert abs(view[..., :2] * 600 - expected).max() < 0.05 * max(step, 1.2)


@given(st.floats(0.2, 9), st.floats(0, 360))
def test_fast_sampling_shows_the_same_place(step, degrees):
    y, x = np.indices((601, 601)) / 600
    photo, to_photo = load_photo(np.dstack([x, y, x])), placed(step, degrees, (301.3, 287.6), 32)
    assert abs(photo.sample_fast(to_photo, (32, 32)) - photo.sample(to_photo, (32, 32))).max() * 600 < 0.2


@pytest.mark.parametrize("degrees", [0, 17, 45])
@pytest.mark.parametrize("step", [1, 1.1, 1.5, 2, 2.99, 3, 4.5, 5.99, 6, 12])
def test_response_hardly_depends_on_resolution_or_angle(step, degrees):
    assert contrast_kept(0.1, step, degrees) == pytest.approx(1, abs=0.04)
    assert contrast_kept(0.25, step, degrees) == pytest.approx(1.02, abs=0.04)
    if step >= 2:
        assert contrast_kept(0.8, step, degrees) < 0.04


@given(st.floats(3, 30), st.floats(-50, 850), st.floats(-50, 650))
def test_a_crop_does_not_depend_on_what_was_sampled_before(step, x, y):
    warm = Pyramid(NOISE)
    warm.sample(30 * np.eye(2, 3), (27, 20))
    to_photo = placed(step, 20, (x, y), 8)
    assert np.array_equal(Pyramid(NOISE).sample(to_photo, (8, 8)), warm.sample(to_photo, (8, 8)))


@pytest.mark.parametrize("step", [0.6, 1.7])
def test_tiles_leave_no_seams(step, monkeypatch):
    to_photo = placed(step, 33, (400, 300), 400)
    tiled = Pyramid(NOISE).sample(to_photo, (400, 400))
    monkeypatch.setattr("cutis.photo.resample.TILE_PX", 1000)
    assert abs(tiled - Pyramid(NOISE).sample(to_photo, (400, 400))).max() < 1e-3


def test_a_small_view_never_touches_the_rest_of_the_photo(monkeypatch):
    sizes, halve = [], cv2.pyrDown
    monkeypatch.setattr(cv2, "pyrDown", lambda image: sizes.append(image.size) or halve(image))
    Pyramid(NOISE).sample(placed(6, 0, (400, 300), 8), (8, 8))
    assert 0 < sum(sizes) < NOISE.size / 20


def test_edges_repeat():
    view = load_photo(NOISE).sample(np.array([[1, 0, -900], [0, 1, 5000]]), (4, 3))
    assert view == pytest.approx(np.tile(NOISE[-1, 0] / 255, (3, 4, 1)), abs=1e-5)
    assert load_photo(np.full((1, 1, 3), 0.2)).sample(50 * np.eye(2, 3), (2, 2)) == pytest.approx(0.2)
