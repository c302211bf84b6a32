from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutis.face.shape import landmark_weights, mean_face
from cutis.features.encoding import local_contrast
from cutis.photo.optics import optical_density, separate
from cutis.synthetic import clutter
from cutis.synthetic.camera import Camera, photograph
from cutis.synthetic.lesions import draw_flat_marks
from cutis.synthetic.light import Light
from cutis.synthetic.plant import plain_skin, plant
from cutis.synthetic.scene import LINE_WIDTH_MM, paint, record
from cutis.synthetic.shapes import Blobs, Stroke, curve

SKIN = plain_skin((120, 100), 0.1)
MIDDLE = np.array([[60.0, 50.0]])
SLANTED = Light(tilt=(np.full((100, 120), 0.6, np.float32), np.zeros((100, 120), np.float32)))


def added_density(view, marks):
    return optical_density(paint(view, marks, SLANTED).rgb) - optical_density(view.rgb)


@pytest.mark.parametrize("tone", [(0.9, 0.74, 0.66), (0.36, 0.24, 0.18)])
def test_pigments_add_their_optical_density_on_any_skin(tone):
    view = plain_skin((120, 100), 0.1, tone)
    melanin, blood, shade = separate(
        added_density(view, [Blobs("spots", MIDDLE, 2.0, melanin=0.2, blood=0.1)])
    )
    assert (melanin[50, 60], blood[50, 60], shade[50, 60]) == pytest.approx((0.2, 0.1, 0), abs=0.003)
    assert melanin[50, 80] == pytest.approx(0.1, abs=0.003)


def test_a_spot_has_the_same_local_contrast_on_light_and_dark_skin():
    light, dark = (
        local_contrast(paint(view, [Blobs("spots", MIDDLE, 1.0, melanin=0.2)], SLANTED).rgb, view.skin, 0.1)
        - local_contrast(view.rgb, view.skin, 0.1)
        for view in (plain_skin((120, 100), 0.1, tone) for tone in [(0.85, 0.7, 0.6), (0.3, 0.21, 0.16)])
    )
    assert dark[:, 50, 60] == pytest.approx(light[:, 50, 60], abs=0.01)
    assert light[0, 50, 60] < -0.8


def test_a_bump_is_bright_towards_the_light_and_a_pit_away_from_it():
    bump, pit = (added_density(SKIN, [Blobs(None, MIDDLE, 1.0, height_mm=h)])[50, :, 1] for h in (0.3, -0.3))
    assert bump[52] < -0.02 < 0.02 < bump[68]
    assert pit[68] < -0.02 < 0.02 < pit[52]


@given(st.floats(1, 2), st.floats(1, 3), st.floats(0, 3), st.floats(0, 0.4))
def test_a_mask_has_the_area_of_its_radius_whatever_its_shape(radius_mm, aspect, angle, ragged):
    blob = Blobs("spots", MIDDLE + 0.3, radius_mm, aspect=aspect, angle=angle, ragged=ragged)
    assert record(SKIN, [blob], "spots").sum() * 0.01 == pytest.approx(np.pi * radius_mm**2, rel=0.04)


def test_a_line_that_leaves_the_picture_is_painted_and_recorded_to_the_edge():
    path = curve(np.array([[-80.0, 50], [300, 50]]))
    line = [Stroke("wrinkles", path, np.ones(len(path)), 0.3, shade=0.1)]
    assert record(SKIN, line, "wrinkles").sum(axis=0) * 0.1 == pytest.approx(LINE_WIDTH_MM, abs=0.11)
    assert added_density(SKIN, line)[50, :, 1] == pytest.approx(0.12, abs=0.01)


def test_look_alikes_are_painted_but_never_recorded():
    rng = np.random.default_rng(0)
    for marks in (
        draw_flat_marks(rng, SKIN, 5),
        clutter.draw_stray_hair(rng, SKIN, 5),
        clutter.draw_tufts(rng, SKIN, 2),
        clutter.draw_stubble(rng, SKIN, 30),
        clutter.draw_glasses(rng, SKIN),
    ):
        assert np.abs(added_density(SKIN, marks)).max() > 0.02
        assert not any(
            record(SKIN, marks, feature).any() for feature in ("pores", "acne", "spots", "wrinkles")
        )


def test_planting_is_seeded_and_one_feature_leaves_the_others_be():
    first, again, more = (plant(SKIN, spots=4, acne=acne, seed=3) for acne in (1, 1, 4))
    assert np.array_equal(first.view.rgb, again.view.rgb)
    assert np.array_equal(first.masks["spots"], more.masks["spots"])
    assert first.masks["spots"].any()
    np.testing.assert_allclose(plant(SKIN).view.rgb, SKIN.rgb, atol=1e-5)


def test_nothing_is_planted_off_the_skin():
    view = replace(SKIN, skin=SKIN.skin & (np.arange(120) < 40))
    planted = plant(view, acne=5, spots=5, wrinkles=5, pores_per_mm2=0.5)
    np.testing.assert_allclose(planted.view.rgb[:, 85:], view.rgb[:, 85:], atol=1e-3)
    assert not any(mask[:, 40:].any() for mask in planted.masks.values())


def test_places_on_the_mean_face_follow_the_landmarks():
    matrix, places = np.array([[2.0, 0.5], [-0.4, 3.0]]), np.array([[0.0, -70], [35, 58]])
    assert landmark_weights(places) @ (mean_face()[:, :2] @ matrix + 100) == pytest.approx(
        places @ matrix + 100
    )


def test_a_coarse_camera_loses_detail_and_keeps_the_colour():
    view = plant(SKIN, pores_per_mm2=0.8).view
    seen = photograph(view, Camera(0.6, noise=0.001))
    assert seen.photo_mm_per_px == 0.6
    assert seen.rgb.mean(axis=(0, 1)) == pytest.approx(view.rgb.mean(axis=(0, 1)), abs=0.01)
    assert np.diff(seen.rgb, axis=0).std() < np.diff(view.rgb, axis=0).std() / 2
