import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulation_planted import TONES, make_scene, share_left

from cutis.simulation.warp import RIM, enclose_pores, flow_field, space_out, warp_pores, warp_strength

SAME = np.eye(2, 3)
ratios = st.floats(0.25, 2.0)
seeds = st.integers(0, 2**16)


def crowd(seed, side=64, count=60):
    """Pores that overlap each other and the image's border."""
    rng = np.random.default_rng(seed)
    return space_out(rng.uniform(-2, side + 2, (count, 2)), rng.uniform(1, 7, count))


def test_strength_puts_the_edge_where_the_area_is_right():
    strength, edge = warp_strength(0.7, 2.0), 0.7**0.5
    assert (1 - strength * (edge / 2 - 1) ** 2) * edge == pytest.approx(1)


@pytest.fixture(scope="module")
def scene():
    return make_scene("pores", TONES["medium"], side_px=240)


@pytest.mark.parametrize("ratio", [0.5, 0.7, 1.3])
def test_planted_pores_change_in_area_as_asked(scene, ratio):
    pixels = scene.planted.copy()
    warp_pores(pixels, enclose_pores(scene.mask, SAME), ratio)
    assert share_left(scene, pixels) == pytest.approx(ratio, abs=0.03)


@pytest.mark.parametrize("aspect", [1, 3])
def test_any_shape_changes_alike(aspect):
    y, x = np.indices((400, 400)) - 200.3
    pore = x**2 / aspect + y**2 * aspect < 40**2
    pixels = np.dstack([np.where(pore, 0, 60000).astype(np.uint16)] * 3)
    warp_pores(pixels, enclose_pores(pore, SAME), 0.6)
    assert (pixels[..., 0] < 30000).sum() / pore.sum() == pytest.approx(0.6, abs=0.01)


@given(seeds, ratios)
def test_a_crowd_neither_folds_nor_tears(seed, ratio):
    y, x = np.indices((64, 64))
    field = x + 1j * y
    index, sources = flow_field(crowd(seed), ratio, (64, 64))
    field.put(index, sources)
    right, down = np.diff(field, axis=1)[:-1], np.diff(field, axis=0)[:, :-1]
    assert min(right.real.min(), down.imag.min(), (right.conj() * down).imag.min()) > 0
    assert max(abs(right).max(), abs(down).max()) < 6


@given(seeds, ratios)
def test_pixels_out_of_reach_are_untouched(seed, ratio):
    circles = crowd(seed, count=6)
    original = np.random.default_rng(seed).integers(0, 256, (64, 64, 3), np.uint8)
    pixels = original.copy()
    warp_pores(pixels, circles, ratio)
    places = np.dstack(np.indices((64, 64))[::-1])[:, :, None]
    beyond = (np.linalg.norm(places - circles.centres, axis=3) >= 2 * circles.radius).all(axis=2)
    assert np.array_equal(pixels[beyond], original[beyond])


def test_the_border_lends_its_own_values():
    pixels = np.full((20, 20, 3), 200, np.uint8)
    warp_pores(pixels, space_out(np.array([[1.0, 18.0]]), np.array([5.0])), 0.4)
    assert (pixels == 200).all()


def test_circles_follow_the_mask_into_the_photo():
    mask = np.zeros((20, 20), bool)
    mask[4, 6:11] = True
    circles = enclose_pores(mask, np.array([[0, -2.0, 100], [2, 0, 0]]))
    assert [*circles.centres[0], circles.radius[0]] == pytest.approx([92, 16, 5 * RIM], abs=0.01)
