"""The measures that scores rest on follow the skin, and not the light."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutis.face.view import SkinView
from cutis.measures.catalogue import CATALOGUE
from cutis.measures.cells import Cells, SkinMap
from cutis.measures.tally import Tally, summarise
from cutis.photo.colour import to_lab, to_linear, to_srgb
from cutis.photo.optics import HAEMOGLOBIN, MELANIN

LIGHT, DARK = (0.8, 0.6, 0.5), (0.42, 0.29, 0.22)
Y, X = np.indices((240, 240)) / 2  # Millimetres
PATCH = np.hypot(X - 40, Y - 70) < 15


def measure(name, linear):
    skin, labels = np.ones(linear.shape[:2], bool), np.zeros(linear.shape[:2], np.uint8)
    view = SkinView(to_srgb(linear), skin, 0.5, 0.5, np.eye(2, 3))
    whole = SkinMap(view, to_lab(view.rgb), labels, Cells(view, labels.astype(int)))
    tally = Tally(whole.cells.keys, whole.area_sums | CATALOGUE[name].sums(whole))
    return summarise(tally, [CATALOGUE[name]])["face"][name]


def skin(tone=LIGHT, pigment=HAEMOGLOBIN, density=0.15):
    return to_linear(tone) * 10 ** (-density * PATCH[..., None] * pigment)


@pytest.mark.parametrize("tone", [LIGHT, DARK])
def test_the_red_area_is_that_of_a_flush_on_any_skin(tone):
    assert measure("red_area_percent", skin(tone)) == pytest.approx(100 * PATCH.mean(), rel=0.1)


@pytest.mark.parametrize("pigment", [MELANIN, np.ones(3), np.array([1, 0.8, 0])])
def test_a_brown_patch_a_shadow_and_bluish_light_are_not_red(pigment):
    assert measure("red_area_percent", skin(pigment=pigment)) < 0.05


@given(st.tuples(*[st.floats(0.5, 1.3)] * 3))
def test_exposure_and_white_balance_leave_the_red_area_alone(gains):
    usual = measure("red_area_percent", skin())
    assert measure("red_area_percent", skin() * gains) == pytest.approx(usual, abs=0.02)


def test_a_warm_lamp_on_one_side_is_not_a_red_area():
    lamp = 1 + (X / 120)[..., None] * (0.4, 0.1, 0)
    assert measure("red_area_percent", skin(density=0) * lamp) < 0.05


def test_a_patch_too_small_to_compare_has_no_red_area():
    assert measure("red_area_percent", skin()[:3, :9]) == 0


def test_roughness_follows_bumps_and_shading_contrast_follows_the_light():
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(size=X.shape), (0, 0), 2)

    def both(bumps, shade):
        linear = to_linear(DARK) * np.exp(bumps * noise + shade * np.sin(X / 9))[..., None]
        return np.array([measure(name, linear) for name in ("roughness", "shading_contrast")])

    usual = both(0.5, 0.2)
    assert both(1, 0.2) / usual == pytest.approx([2, 1], rel=0.1)
    assert both(0.5, 0.4) / usual == pytest.approx([1, 2], rel=0.1)


def test_gloss_follows_small_highlights_and_hardly_a_broad_sheen():
    glints, sheen = (np.exp(-((X - 60) ** 2 + (Y - 60) ** 2) / (2 * mm**2))[..., None] for mm in (1.5, 25))
    plain = skin(density=0)
    usual = measure("gloss", plain + 0.1 * glints)
    assert measure("gloss", plain + 0.2 * glints) == pytest.approx(2 * usual, rel=0.1)
    assert measure("gloss", 0.6 * (plain + 0.1 * glints)) == pytest.approx(usual, rel=0.01)
    assert measure("gloss", plain + 0.1 * sheen) < usual / 2
