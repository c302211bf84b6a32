import cv2
import numpy as np
import pytest

from cutis.analysis.advice import advise
from cutis.face.hints import pose_hint
from cutis.face.shape import Pose


@pytest.fixture(scope="module")
def frame(astronaut):
    """A head that fills a camera's frame."""
    return cv2.resize(astronaut[30:200, 110:340], None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC) // 8 * 7


def test_a_good_frame_is_ready(frame):
    assert advise(frame).ready


def test_detail_is_judged_at_the_cameras_full_size(frame):
    assert "pores" in advise(frame).too_coarse_for
    assert advise(frame, full_width_px=4000).too_coarse_for == ()


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda frame: np.pad(frame, ((120, 120), (120, 120), (0, 0))), "too_far"),
        (lambda frame: frame[100:280], "too_close"),
        (lambda frame: frame[:, 165:], "cut_off"),
        (lambda frame: np.hstack([frame[:, 100:360]] * 2), "several_faces"),
        (lambda frame: frame * 0, "no_face"),
    ],
)
def test_distance(frame, change, code):
    advice = advise(change(frame))
    assert (advice.distance.code, advice.ready) == (code, False)


@pytest.mark.parametrize(
    ("gain", "words"),
    [
        (0.15, "Add light"),
        (0.4, "Even light"),  # As bright as deep skin tones are in good light
        (1.6, "Too bright"),
        (np.interp(np.arange(460), (180, 280), (1, 0.5))[:, None], "Your left side"),
        (np.interp(np.arange(460), (180, 280), (0.5, 1))[:, None], "Your right side"),
    ],
)
def test_light(frame, gain, words):
    assert advise((frame * gain).clip(0, 255).astype(np.uint8)).light.text.startswith(words)


@pytest.mark.parametrize(
    ("pose", "text"),
    [
        (Pose(20, 0, 0), "Turn to your right"),
        (Pose(-20, 0, 0), "Turn to your left"),
        (Pose(0, 20, 0), "Lower your chin"),
        (Pose(0, -20, 0), "Lift your chin"),
        (Pose(0, 0, -20), "Hold your head upright"),
    ],
)
def test_pose_advice_leads_back_to_the_front(pose, text):
    assert pose_hint(pose).text == text
