"""The pore measures on pores that the renderer did not draw, and on soft photos."""

import cv2
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.ndimage import maximum_filter

import cutis
from cutis.face.view import SkinView
from cutis.features.choose import load_detector
from cutis.features.components import find_components
from cutis.measures.pore_size import pore_areas_mm2
from cutis.photo.load import load_photo
from cutis.synthetic.plant import plain_skin, plant

LIGHT, DARK = (0.9, 0.74, 0.66), (0.36, 0.24, 0.18)
GREY, BROWN = (1.0, 1.0, 1.0), (0.75, 1.0, 1.2)
GAP_MM, ACROSS = 2.03, 7  # The gap is no whole number of pixels, so each pore meets the grid differently.
SUBPIXELS = 4

shapes, widths = st.sampled_from(["disc", "Gaussian"]), st.floats(0.25, 0.8)


def dots(shape, width_mm, depth, tone=LIGHT, tint=GREY, mm_per_px=0.05):
    """A grid of pores on even skin, as an 8-bit photo with a little blur and noise."""
    side = round(ACROSS * GAP_MM / mm_per_px)
    along = (
        np.arange(side * SUBPIXELS, dtype=np.float32) + 0.5
    ) * mm_per_px / SUBPIXELS % GAP_MM - GAP_MM / 2
    distance = np.hypot(along, along[:, None]) / (width_mm / 2)
    dark = (distance < 1).astype(np.float32) if shape == "disc" else 0.5 ** (distance**2)
    dark = cv2.GaussianBlur(cv2.resize(dark, (side, side), interpolation=cv2.INTER_AREA), (0, 0), 0.4)
    return with_noise(np.multiply(tone, 1 - depth * dark[..., None] * tint))


def with_noise(rgb, levels=1.0):
    return (
        np.rint(255 * rgb + np.random.default_rng(0).normal(0, levels, rgb.shape)).clip(0, 255).astype("u1")
    )


def analyse(pixels, mm_per_px=0.05):
    return cutis.analyze(pixels, closeup=True, mm_per_px=mm_per_px, measures="pores")


def soft_regions(result):
    return {region for each in result.withheld if each.code == "blurred" for region in each.regions}


@settings(max_examples=12)
@example("disc", 0.4, LIGHT, GREY)
@given(shapes, widths, st.sampled_from([LIGHT, DARK]), st.sampled_from([GREY, BROWN]))
def test_a_deeper_pore_is_never_harder_to_find(shape, width_mm, tone, tint):
    centres = ((np.arange(ACROSS) + 0.5) * GAP_MM / 0.1).astype(int)
    found = []
    for depth in (0.1, 0.2, 0.4, 0.6):
        rgb = dots(shape, width_mm, depth, tone, tint, 0.1) / np.float32(255)
        view = SkinView(rgb, np.ones(rgb.shape[:2], bool), 0.1, 0.1, np.eye(2, 3))
        mask = load_detector().detect(view, ["pores"])["pores"].mask
        found.append(maximum_filter(mask, 3)[np.ix_(centres, centres)].mean())
    assert found == sorted(found)
    assert found[0] > 0.9


@settings(max_examples=6)
@example("disc", 0.25, 0.2)
@example("Gaussian", 0.25, 0.2)
@example("Gaussian", 0.8, 0.2)
@given(shapes, widths, st.floats(0.15, 0.6))
def test_a_fall_of_a_fifth_in_area_reads_as_a_fifth(shape, width_mm, depth):
    before, after = (analyse(dots(shape, width_mm * share**0.5, depth)).regions["face"] for share in (1, 0.8))
    for measure in ("pore_area_mm2", "pore_area_percent"):
        assert after[measure] / before[measure] == pytest.approx(0.8, abs=0.03)


@given(st.floats(0.3, 0.8), st.floats(0.1, 0.6), st.floats(1.0, 1.4))
def test_a_pore_is_sized_by_the_photo_whatever_its_depth_and_its_mask(width_mm, depth, mask_width):
    along = (np.arange(60) - 29.7) * 0.1
    distance = np.hypot(along, along[:, None]) / (width_mm / 2)
    rgb = np.float32(LIGHT) * (1 - depth * 0.5 ** (distance**2))[..., None].astype(np.float32)
    view = SkinView(rgb, np.ones((60, 60), bool), 0.1, 0.02, np.eye(2, 3))
    [area_mm2] = pore_areas_mm2(view, find_components(distance < mask_width))
    assert area_mm2 == pytest.approx(np.pi * width_mm**2 / 4, rel=0.06)


@settings(max_examples=6)
@given(shapes, st.floats(0.5, 0.8))
def test_a_pore_reads_its_true_area_whatever_its_shape(shape, width_mm):
    face = analyse(dots(shape, width_mm, 0.2)).regions["face"]
    assert face["pore_mean_area_mm2"] == pytest.approx(np.pi * width_mm**2 / 4, rel=0.05)


@pytest.fixture(scope="module")
def porous():
    """Rendered skin at 0.08 mm/px, whose pores range down to barely visible."""
    return plant(plain_skin((400, 400), 0.08), pores_per_mm2=0.6, pore_radius_mm=0.17).view.rgb


SOFTENERS = {
    "defocused": lambda rgb: cv2.GaussianBlur(rgb, (0, 0), 2.6),
    "enlarged": lambda rgb: cv2.resize(
        cv2.resize(rgb, (64, 64), interpolation=cv2.INTER_AREA), rgb.shape[:2]
    ),
    "shaken": lambda rgb: cv2.blur(rgb, (15, 1)),
}


@pytest.mark.parametrize("soften", SOFTENERS.values(), ids=SOFTENERS)
def test_pores_are_withheld_from_a_soft_photo_even_under_noise(porous, soften):
    result = analyse(with_noise(soften(porous), 2), 0.08)
    assert soft_regions(result) == {"face"}
    assert "pores" not in result.masks
    assert not result.tally.sums["pores"].any()  # They were never looked for.


@pytest.mark.parametrize(("share", "is_withheld"), [(0.0, False), (0.1, False), (0.6, True)])
def test_a_photo_that_is_partly_out_of_focus_is_judged_by_how_much(porous, share, is_withheld):
    rgb, rows = porous.copy(), round(share * len(porous))
    rgb[:rows] = cv2.GaussianBlur(porous, (0, 0), 3.5)[:rows]
    assert bool(soft_regions(analyse(with_noise(rgb), 0.08))) == is_withheld


@pytest.mark.parametrize("tone", [LIGHT, DARK])
def test_sharp_smooth_skin_reads_clear_and_is_not_withheld(tone):
    result = analyse(with_noise(plain_skin((400, 400), 0.08, tone).rgb), 0.08)
    assert result.regions["face"]["pore_density_per_cm2"] < 1


def test_only_the_soft_side_of_a_real_face_is_withheld(data):
    pixels = load_photo(data / "eval/pores/photo.png").pixels.copy()
    pixels[:, :640] = cv2.GaussianBlur(pixels[:, :640], (0, 0), 2.2)
    soft = soft_regions(cutis.analyze(pixels, measures="pores"))
    assert "right_cheek" in soft
    assert "left_cheek" not in soft
