import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.metrics import structural_similarity as published_ssim

from cutis.cleft.frame import SIDE_MM, NormalisedPair, Placement, region
from cutis.cleft.options import Scoring
from cutis.cleft.scoring import ERROR_FLOOR, score, structural_similarity, to_ycbcr
from cutis.face.window import Window

SIZE = (1000, 1000)
PLACE = Placement(Window(500, 600, 2 * SIDE_MM), "points")


def marked(width_mm, pixels=192, level=0.5, contrast=0.8):
    """Plain skin, and the same with a dark upright line 16 mm long."""
    plain = np.full((pixels, pixels, 3), level, np.float32)
    line, middle, px = plain.copy(), pixels // 2, pixels / SIDE_MM
    line[middle : middle + round(16 * px), middle : middle + round(width_mm * px)] *= contrast
    return NormalisedPair(PLACE, PLACE.window, line, plain)


def test_the_score_is_minus_the_log_of_the_mean_squared_error():
    plain = np.full((192, 192, 3), 0.5, np.float32)
    found = score(NormalisedPair(PLACE, PLACE.window, plain + 0.1, plain), SIZE, Scoring())
    assert found.normality == pytest.approx(-math.log(0.1**2 / 3 + ERROR_FLOOR), abs=1e-4)
    assert score(NormalisedPair(PLACE, PLACE.window, plain, plain), SIZE, Scoring()).severity == 0


def test_ycbcr_is_bt601():
    np.testing.assert_allclose(to_ycbcr(np.float32([[[1, 0, 0]]]))[0, 0], (0.299, 0.5 - 0.1687, 1), atol=1e-3)


def test_ssim_equals_scikit_images(astronaut):
    one = astronaut[50:150, 180:280] / np.float32(255)
    other = np.roll(one, 1, axis=0)
    _, expected = published_ssim(
        one,
        other,
        channel_axis=2,
        data_range=1,
        gaussian_weights=True,
        use_sample_covariance=False,
        full=True,
    )
    inner = np.s_[8:-8, 8:-8]
    np.testing.assert_allclose(
        structural_similarity(one, other, 1.5)[inner], expected.mean(axis=2)[inner], atol=0.02
    )


@pytest.mark.parametrize("pixels", [192, 384, 768])
def test_erosion_is_sized_in_millimetres(pixels):
    assert score(marked(0.4, pixels), SIZE, Scoring()).severity == 0
    assert score(marked(1.2, pixels), SIZE, Scoring()).severity > 2
    assert score(marked(1.2, pixels), SIZE, Scoring(erosion_mm=2)).severity == 0


def test_eroding_the_images_widens_a_dark_line_and_erases_a_pale_one():
    def severity(contrast, erosion):
        return score(marked(0.4, contrast=contrast), SIZE, Scoring(erosion=erosion)).severity

    assert severity(0.8, "images") > severity(0.8, "none") > 0
    assert severity(1.2, "images") == pytest.approx(0, abs=1e-3)


@given(st.floats(0.1, 0.9))
def test_one_contrast_scores_alike_on_any_tone(level):
    assert score(marked(4, level=level), SIZE, Scoring()).severity == pytest.approx(
        score(marked(4), SIZE, Scoring(even_exposure=False)).severity, abs=1e-3
    )


def test_padding_is_not_scored():
    assert score(marked(4), (1000, 590), Scoring()).severity == 0


def test_the_face_mask_leaves_out_the_eyes():
    window = PLACE.ffhq_window()
    face, mouth = (region(name, PLACE, window, 256) for name in ("face", "mouth"))
    x, y = PLACE.to_pixels(np.array([(31.5, -53), (45, -15), (0, 0), (100, 0)]), window, 256).astype(int).T
    assert face[y, x].tolist() == [False, True, True, False]
    assert mouth[y, x].tolist() == [False, False, True, False]
