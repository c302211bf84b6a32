import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutis.photo import optics
from cutis.photo.colour import D65, SRGB_PRIMARIES, to_srgb, xyz_matrix

NM = np.arange(400, 701, 10.0)
# Molar extinction per cm, from Scott Prahl's compilation.
# fmt: off
OXYHAEMOGLOBIN = np.array([
    266232, 466840, 480360, 246072, 102580, 62816, 44480, 33209, 26629, 23684, 20933, 20035, 24202, 39957,
    53236, 43016, 32613, 44496, 50104, 14401, 3200, 1506, 942, 610, 442, 368, 320, 294, 278, 276, 290,
])
DEOXYHAEMOGLOBIN = np.array([
    223296, 303956, 407560, 528600, 413280, 103292, 23389, 16156, 14550, 16684, 20862, 25774, 31590, 39036,
    46592, 53412, 53788, 45072, 37020, 28324, 14677, 9444, 6510, 5149, 4345, 3750, 3227, 2795, 2408, 2052,
    1794,
])
# fmt: on


def srgb_sensitivities():
    """A Gaussian fit to the CIE 1931 observer, under a 6500 K black body."""

    def lobe(peak, below, above):
        return np.exp(-0.5 * ((NM - peak) / np.where(peak > NM, below, above)) ** 2)

    x = 1.056 * lobe(599.8, 37.9, 31.0) + 0.362 * lobe(442.0, 16.0, 26.7) - 0.065 * lobe(501.1, 20.4, 26.2)
    y = 0.821 * lobe(568.8, 46.9, 40.5) + 0.286 * lobe(530.9, 16.3, 31.1)
    z = 1.217 * lobe(437.0, 11.8, 36.0) + 0.681 * lobe(459.0, 26.0, 13.8)
    light = NM**-5 / np.expm1(1.4388e7 / NM / 6500)
    rgb = np.linalg.solve(xyz_matrix(SRGB_PRIMARIES, D65), np.array([x, y, z]) * light)
    return rgb / rgb.sum(axis=1, keepdims=True)


def skin_reflectance(melanosome_share, blood_share):
    """A 60 µm melanin filter over a deep Kubelka-Munk dermis, with 4% reflected at the surface."""
    blood = 2.303 * 150 / 64500 * (0.75 * OXYHAEMOGLOBIN + 0.25 * DEOXYHAEMOGLOBIN)
    absorption = blood_share * blood + 0.244 + 85.3 * np.exp((154 - NM) / 66.2)
    ratio = 8 / 3 * absorption / (46 * (NM / 500) ** -1.42)
    dermis = 1 + ratio - np.sqrt(ratio**2 + 2 * ratio)
    epidermis = np.exp(-2 * 0.006 * melanosome_share * 6.6e11 * NM**-3.33)
    return srgb_sensitivities() @ (0.04 + 0.96 * epidermis * dermis)


@pytest.mark.parametrize(("vector", "more"), [(optics.MELANIN, (1.2, 1)), (optics.HAEMOGLOBIN, (1, 1.2))])
def test_vectors_follow_from_the_spectral_model(vector, more):
    tones = np.array([(0.03, 0.02), (0.08, 0.02), (0.2, 0.02)])
    added = np.array([np.log10(skin_reflectance(*tone) / skin_reflectance(*tone * more)) for tone in tones])
    assert vector == pytest.approx((added / added[:, 1:2]).mean(axis=0), abs=0.01)


@given(st.floats(0, 0.8), st.floats(0, 0.5), st.floats(0, 0.5))
def test_amounts_come_back_from_a_colour(melanin, haemoglobin, shading):
    rgb = optics.from_density(optics.combine(np.full((2, 5), melanin), haemoglobin, shading))
    maps = optics.separate(optics.optical_density(rgb))
    assert [each.shape for each in maps] == [(2, 5)] * 3
    assert [each[0, 0] for each in maps] == pytest.approx([melanin, haemoglobin, shading], abs=1e-4)


def test_indices_and_the_floor():
    rgb = to_srgb(np.array([[[0.1, 0.01, 0.5], [0, 0, 0]]]))
    assert optics.melanin_index(rgb)[0] == pytest.approx([100, 300], abs=0.01)
    assert optics.erythema_index(rgb)[0] == pytest.approx([100, 0], abs=0.01)
