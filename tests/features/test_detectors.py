"""What both detectors promise, and how well the shipped one finds planted features."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from cutis.features.choose import load_detector
from cutis.features.kinds import FEATURES
from cutis.synthetic.camera import Camera, photograph
from cutis.synthetic.light import draw_light
from cutis.synthetic.plant import plain_skin, plant
from cutis.synthetic.scene import paint, record
from cutis.synthetic.shapes import Blobs
from cutis.training.metrics import match_lesions, overlap

LIGHT, DARK = (0.9, 0.74, 0.66), (0.36, 0.24, 0.18)
PLANTED = {
    "pores": {"pores_per_mm2": 0.6},
    "acne": {"acne": 40},
    "spots": {"spots": 40},
    "wrinkles": {"wrinkles": 14},
}
NETWORK = load_detector()
either = pytest.mark.parametrize(
    "detector", [NETWORK, load_detector("classical")], ids=["network", "classical"]
)
every_feature = pytest.mark.parametrize("feature", FEATURES)


def find(detector, feature, view, **camera):
    return detector.detect(photograph(view, Camera(view.mm_per_px, **camera)), [feature])[feature]


def skin_for(detector, feature, tone=LIGHT, size=(320, 300)):
    return plain_skin(size, detector.mm_per_px(feature), tone)


@either
@every_feature
def test_clear_skin_beside_a_dark_background_gets_next_to_no_marks(detector, feature):
    view = skin_for(detector, feature)
    skin = cv2.circle(np.zeros(view.skin.shape, np.uint8), (160, 150), 120, 1, cv2.FILLED) > 0
    found = find(
        detector, feature, replace(view, rgb=view.rgb * (0.1 + 0.9 * skin[..., None]).astype("f"), skin=skin)
    )
    # The filter for pores also answers to the camera's noise.
    is_noisy = feature == "pores" and detector is not NETWORK
    assert found.mask.sum() < (0.01 if is_noisy else 0.002) * skin.sum()
    assert not found.mask[~skin].any()
    assert not found.score[~skin].any()


@either
@every_feature
@pytest.mark.parametrize("size", [(1, 1), (7, 3), (50, 70)])
def test_a_tiny_or_skinless_view_is_no_error(detector, feature, size):
    view = skin_for(detector, feature, size=size)
    for skin in (view.skin, ~view.skin):
        found = detector.detect(replace(view, skin=skin), [feature])[feature]
        assert found.mask.shape == found.score.shape == skin.shape
        assert not len(found.lesions)


@pytest.mark.parametrize("tone", [LIGHT, DARK], ids=["light", "dark"])
@pytest.mark.parametrize(
    ("feature", "least"), [("pores", 0.55), ("acne", 0.6), ("spots", 0.35), ("wrinkles", 0.55)]
)
def test_the_networks_find_planted_features(feature, least, tone):
    """Most planted spots are freckles fainter than the threshold, so their floor is low."""
    planted = plant(skin_for(NETWORK, feature, tone), **PLANTED[feature])
    found = find(NETWORK, feature, planted.view)
    if feature in ("acne", "spots"):
        assert match_lesions(found.lesions, planted.lesions[feature]).f1 > least
    else:
        assert overlap(found.mask, planted.masks[feature]).dice > least


@every_feature
def test_exposure_noise_and_compression_barely_move_the_marked_area(feature):
    view = plant(skin_for(NETWORK, feature), **PLANTED[feature]).view
    bright = find(NETWORK, feature, view, jpeg_quality=95)
    dim = find(NETWORK, feature, view, gains=(0.8, 0.8, 0.8), jpeg_quality=85, seed=1)
    assert dim.mask.sum() == pytest.approx(bright.mask.sum(), rel=0.15)


@pytest.mark.parametrize("radius_mm", [1.0, 1.6, 2.4])
def test_a_spots_mask_has_its_true_area(radius_mm):
    view = skin_for(NETWORK, "spots")
    spots = [
        Blobs(
            "spots", np.mgrid[50:300:90, 50:280:90].reshape(2, -1).T + 0.3, radius_mm, melanin=0.2, edge=3.0
        )
    ]
    found = find(NETWORK, "spots", paint(view, spots, draw_light(np.random.default_rng(0), view)))
    assert len(found.lesions) == 9
    true = record(view, spots, "spots").sum()
    assert (found.mask.sum(), found.cover.sum()) == pytest.approx((true, true), rel=0.15)
