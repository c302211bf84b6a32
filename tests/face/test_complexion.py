"""Colours that no skin has, and photos without colour."""

import cv2
import numpy as np
import pytest

import cutis
from cutis.face.complexion import is_grey, is_skin_colour, looks_swapped

# From very pale to very deep
SKIN_TONES = np.array([(246, 225, 215), (230, 180, 150), (190, 140, 95), (120, 75, 55), (58, 44, 40)]) / 255


def withheld(pixels, measure):
    analysis = cutis.analyze(np.ascontiguousarray(pixels), measures="colour,acne")
    return next(
        (each for each in analysis.withheld if measure in each.measures and "face" in each.regions), None
    )


@pytest.mark.parametrize("tone", SKIN_TONES)
def test_every_skin_tone_is_possible_and_is_known_when_swapped(tone):
    assert is_skin_colour(tone)
    assert not is_grey(tone)
    assert not looks_swapped(tone)
    assert looks_swapped(tone[::-1])
    assert not is_skin_colour(tone[[1, 0, 2]])


def test_a_bgr_array_is_told_so(portrait):
    for measure in ("ita", "acne_count"):
        fault = withheld(portrait[..., ::-1], measure)
        assert fault.code == "impossible_colour"
        assert "BGR" in fault.reason


@pytest.mark.parametrize("tone", [(1, 1, 1), (1, 0.88, 0.7), (0.8, 0.9, 1)])
def test_a_noisy_scan_of_a_grey_or_toned_print(portrait, tone):
    grey = cv2.cvtColor(portrait, cv2.COLOR_RGB2GRAY)[..., None]
    scan = grey * np.array(tone) + np.random.default_rng(0).normal(0, 4, portrait.shape)
    assert withheld(scan.clip(0, 255).astype(np.uint8), "ita").code == "greyscale"


def test_a_round_field_is_not_blurred_by_its_rim(data):
    analysis = cutis.analyze(data / "cases/photos/round_field.jpg", closeup=True, measures="pores")
    assert analysis.regions["face"]["pore_count"] > 100
