import cv2
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from cutis.features.dots import find_pores
from cutis.features.lesions import find_lesions

ROWS, COLUMNS = np.mgrid[:80, :100]
SKIN = np.ones(ROWS.shape, bool)


def peak(x, y, sigma=3.0):
    return np.exp(-((COLUMNS - x) ** 2 + (ROWS - y) ** 2) / (2 * sigma**2)).astype(np.float32)


def pieces(mask):
    return cv2.connectedComponents(mask.view(np.uint8))[0] - 1


@given(st.floats(20, 80), st.floats(20, 60))
def test_a_centre_is_found_between_pixels(x, y):
    ((found_x, found_y, radius, _),) = find_lesions(peak(x, y), SKIN, 0.3, 0.5).lesions
    assert (found_x, found_y) == pytest.approx((x, y), abs=0.05)
    assert radius == pytest.approx(3 * 1.177, abs=0.25)


def test_touching_lesions_stay_apart_and_come_strongest_first():
    found = find_lesions(np.maximum(0.8 * peak(40, 40), peak(50, 40)), SKIN, 0.3, 0.2)
    assert found.lesions[:, 0] == pytest.approx([50, 40], abs=0.2)
    assert pieces(found.mask) == 2


def test_a_wide_flat_top_is_one_lesion_at_its_middle():
    (lesion,) = find_lesions((peak(50, 40, 12) > 0.5).astype(np.float32), SKIN, 0.3, 0.5).lesions
    assert lesion[:3] == pytest.approx([50, 40, 14.1], abs=1)


def test_the_extent_gives_the_area_and_makes_no_lesion_of_its_own():
    extent = (peak(30, 40, 7) > 0.5) | (peak(75, 40, 7) > 0.5)
    found = find_lesions(peak(30, 40, 2), SKIN, 0.3, 0.5, extent)
    assert np.array_equal(found.mask, peak(30, 40, 7) > 0.5)


@given(st.integers(0, 10_000), st.floats(0.1, 0.6))
def test_the_mask_agrees_with_the_list_and_keeps_to_the_skin(seed, mm_per_px):
    score, patches = (
        cv2.GaussianBlur(np.random.default_rng([seed, sigma]).random(ROWS.shape, np.float32), (0, 0), sigma)
        for sigma in (2, 6)
    )
    skin = patches > 0.49
    found = find_lesions(score, skin, mm_per_px, 0.51)
    assert pieces(found.mask) == len(found.lesions)
    assert not found.mask[~skin].any()
    assert np.pi * np.sum(found.lesions[:, 2] ** 2) == pytest.approx(found.mask.sum(), rel=1e-4)
    x, y = found.lesions[:, :2].round().astype(int).T
    assert found.mask[y, x].all()


def row_of_peaks(*heights):
    return sum(height * peak(10 + 20 * place, 40) for place, height in enumerate(heights))


def test_doubtful_lesions_add_up_and_the_strongest_are_listed():
    level = find_lesions(peak(50, 40), SKIN, 0.3, 0.3).lesions[0, 3]  # What smoothing leaves of a peak
    for nudge in (-0.01, 0.01):
        score = row_of_peaks(0.9, 0.303 + nudge, 0.301 + nudge, 0.299 + nudge, 0.297 + nudge) / level
        assert find_lesions(score, SKIN, 0.3, 0.3).lesions[:, 0] == pytest.approx([10, 30, 50], abs=0.1)
        assert len(find_lesions(score, SKIN, 0.3, 0.3, hard=True).lesions) == (5 if nudge > 0 else 1)


def test_only_a_listed_lesion_has_area_and_it_grows_as_the_lesion_becomes_plain():
    extent = peak(10, 40, 3)
    heights = np.linspace(0.05, 0.9, 86)
    found = [find_lesions(row_of_peaks(height), SKIN, 0.3, 0.3, extent) for height in heights]
    assert not any(each.counted.any() for each in found if not len(each.lesions))
    areas = np.array([each.counted.sum() for each in found if len(each.lesions)])
    assert 0 < areas[0] < 0.4 * areas[-1]
    assert areas[-1] == pytest.approx(extent.sum(), rel=0.15)
    assert 0 <= np.diff(areas).min() <= np.diff(areas).max() < 0.05 * areas[-1]


@given(st.floats(0.3, 1), st.floats(0.3, 1), st.floats(0, 4))
def test_a_mark_goes_to_the_class_that_is_furthest_above_its_threshold(first, second, apart):
    classes = [(first * peak(50, 40), 0.2), (second * peak(50 + apart, 40), 0.1)]
    assume(abs(first / 0.2 - second / 0.1) > 0.3)
    counts = [
        len(find_lesions(score, SKIN, 0.3, threshold, rivals=[rival]).lesions)
        for (score, threshold), rival in zip(classes, classes[::-1], strict=True)
    ]
    assert counts == ([1, 0] if first / 0.2 > second / 0.1 else [0, 1])


@given(st.floats(0.05, 0.95))
def test_a_sure_lesion_counts_in_full_at_any_threshold(threshold):
    found = find_lesions((peak(50, 40, 9) > 0.5).astype(np.float32), SKIN, 0.3, threshold)
    assert len(found.lesions) == 1
    assert np.array_equal(found.cover, found.mask)


def test_pores_are_limited_by_their_area():
    score = np.zeros(ROWS.shape, np.float32)
    score[5, 5] = score[20:24, 20:24] = score[40:60, 40:60] = 1
    assert find_pores(score, SKIN, 0.1, 0.5).mask.sum() == 16


def test_a_faint_mark_is_acne_among_plain_lesions_or_when_very_red_but_not_on_clear_skin():
    def faint_one_is_listed(others, redness):
        score, skin = np.zeros((400, 400), np.float32), np.ones((400, 400), bool)
        for place, height in enumerate([0.5, *[0.9] * others]):
            score[80 * (place // 4) :, 100 * (place % 4) :][:80, :100] = height * peak(50, 40)
        found = find_lesions(score, skin, 0.3, 0.4, redness=np.full(skin.shape, redness))
        return len(found.lesions) > others

    assert not faint_one_is_listed(0, 0.1)
    assert faint_one_is_listed(8, 0.1)
    assert faint_one_is_listed(0, 0.3)
