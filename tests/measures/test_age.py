"""Apparent age: what must not move it, what must, and where it is withheld."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

import cutis
from cutis.analysis.options import Options
from cutis.analysis.pipeline import measure_face, open_face
from cutis.face.regions import is_left
from cutis.face.unwrap import unwrap
from cutis.measures.age import APPARENT_AGE, halves, network_input
from cutis.measures.tally import summarise
from cutis.photo.colour import to_linear, to_srgb
from cutis.synthetic.plant import plain_skin

AGE_ALONE = Options(measures="age")


@pytest.fixture(scope="module")
def face(portrait):
    return open_face(portrait, AGE_ALONE)


@pytest.fixture(scope="module")
def result(face):
    return measure_face(face, AGE_ALONE)


def years_of(face, rgb):
    return measure_face(replace(face, rgb=rgb.astype(np.float32)), AGE_ALONE).apparent_age.years


def side_years(analysis, left):
    side = analysis.tally.only(is_left(analysis.tally.keys) == left)
    return summarise(side, [APPARENT_AGE])["face"].get("apparent_age")


def test_a_face_gets_an_age_with_its_interval_and_model(result):
    age = result.apparent_age
    assert result.regions == {"face": {"apparent_age": age.years}}
    assert 18 <= age.low < age.years < age.high <= 85
    assert age.low < 42 < age.high  # Eileen Collins was about 42.
    assert result.to_dict()["apparent_age"]["high"] == pytest.approx(age.high, abs=1e-3)
    assert result.models["age"].startswith("age-")


def test_nothing_but_the_skin_has_any_part_in_it(face, result):
    noise = np.random.default_rng(0).random(face.rgb.shape)
    assert years_of(face, np.where(face.skin[..., None] > 0.5, face.rgb, noise)) == result.apparent_age.years


@pytest.mark.parametrize("gains", [(0.5, 0.5, 0.5), (1, 0.9, 0.7), (0.8, 0.9, 1), (0.4, 0.28, 0.2)])
def test_exposure_white_balance_and_tone_hardly_move_it(face, result, gains):
    changed = to_srgb(to_linear(face.rgb) * np.float32(gains))
    assert years_of(face, changed) == pytest.approx(result.apparent_age.years, abs=2)


def test_smoothing_one_side_makes_that_side_alone_younger(face, result):
    on_left = cv2.erode(is_left(face.keys).view(np.uint8), np.ones((15, 15), np.uint8)) > 0
    smooth = np.where(on_left[..., None], cv2.bilateralFilter(face.rgb, 0, 0.3, 5), face.rgb)
    treated = measure_face(replace(face, rgb=smooth), AGE_ALONE)
    assert side_years(treated, left=True) < side_years(result, left=True) - 2
    assert side_years(treated, left=False) == pytest.approx(side_years(result, left=False), abs=0.1)


def test_a_half_that_is_mostly_hidden_is_not_read(face, result):
    hidden = is_left(face.keys) & (np.arange(len(face.skin))[:, None] > len(face.skin) // 3)
    found = measure_face(replace(face, skin=face.skin * ~hidden), AGE_ALONE)
    assert side_years(found, left=True) is None
    assert found.apparent_age.years == pytest.approx(side_years(result, left=False), abs=1)


def test_it_is_withheld_without_enough_of_a_sharp_face(face, astronaut):
    forehead = face.skin * (np.arange(len(face.skin))[:, None] < len(face.skin) // 3)
    cases = {
        "part_face": measure_face(replace(face, skin=forehead), AGE_ALONE),
        "too_coarse": cutis.analyze(astronaut, measures="age"),
        "no_landmarks": cutis.analyze(plain_skin((200, 200), 0.3).rgb, closeup=True, measures="age"),
    }
    for code, found in cases.items():
        assert [each.code for each in found.withheld] == [code]
        assert found.apparent_age is None and found.to_dict()["apparent_age"] is None


def test_the_unwrapped_face_is_the_same_at_another_size_and_angle(face):
    turn = cv2.getRotationMatrix2D((150, 200), 10, 1.3)
    turn[:, 2] += 120
    rgb, skin = (cv2.warpAffine(each, turn, (700, 800)) for each in (face.rgb, face.skin))
    moved = unwrap(rgb, skin > 0.5, cv2.transform(face.mesh[None, :, :2].copy(), turn)[0])
    first, second = (
        network_input(*halves(*each)[True]) for each in (unwrap(face.rgb, face.skin > 0.5, face.mesh), moved)
    )
    assert np.corrcoef(first.ravel(), second.ravel())[0, 1] > 0.95
