from dataclasses import replace

import cv2
import numpy as np
import pytest

from cutis.synthetic.plant import plain_skin, plant
from cutis.training.metrics import overlap
from cutis.training.photocopy import PhotocopyDetector


def pores(view):
    return PhotocopyDetector().detect(view, ["pores"])["pores"].mask


@pytest.mark.parametrize("tone", [(0.88, 0.72, 0.64), (0.36, 0.24, 0.18)])
def test_planted_pores_are_found_on_light_and_dark_skin(tone):
    planted = plant(plain_skin((240, 240), 0.1, tone), pores_per_mm2=0.5)
    assert overlap(pores(planted.view), planted.masks["pores"]).dice > 0.5


def test_only_marks_of_a_pores_size_and_shape_remain():
    shade = np.ones((200, 200), np.float32)
    cv2.circle(shade, (40, 40), 2, 0.8, cv2.FILLED)
    cv2.circle(shade, (140, 40), 9, 0.8, cv2.FILLED)  # A freckle.
    cv2.line(shade, (40, 140), (54, 140), 0.8)  # Stubble.
    mask = pores(replace(plain_skin((200, 200), 0.1), rgb=np.dstack([shade * 0.7] * 3)))
    assert np.argwhere(mask).mean(axis=0) == pytest.approx((40, 40))
