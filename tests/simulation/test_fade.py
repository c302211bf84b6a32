from dataclasses import replace

import cv2
import numpy as np
import pytest
from simulation_planted import TONES, make_scene, share_left, with_true_masks

from cutis.analysis.options import Options
from cutis.analysis.pipeline import analyze
from cutis.photo.optics import combine, from_density, optical_density
from cutis.simulation.loop import realise
from cutis.simulation.prepare import prepare
from cutis.synthetic.plant import plain_skin

MM = 0.15
Y, X = np.indices((260, 260))


def skin(tone="medium", grain=0.006):
    rgb = plain_skin((260, 260), MM, TONES[tone]).rgb
    return rgb + np.random.default_rng(0).normal(0, grain, (260, 260, 1)).astype(np.float32)


def blob(x, y, radius_mm):
    return np.exp2(-((np.hypot(X - x, Y - y) * MM / radius_mm) ** 3))


def prepared_with(rgb, masks, **options):
    with with_true_masks(masks):
        return prepare(rgb.clip(0, 1), Options(closeup=True, mm_per_px=MM, **options), list(masks))


def difference(photo, rgb):
    return (photo.pixels / 65535 - rgb)[..., 1]


@pytest.mark.parametrize("tone", TONES)
@pytest.mark.parametrize("feature", ["spots", "acne", "wrinkles"])
def test_planted_marks_lose_the_contrast_asked_for(feature, tone):
    scene = make_scene(feature, TONES[tone], seed=1, side_px=280)
    with with_true_masks({feature: scene.mask}):
        prepared = prepare(scene.planted, scene.options, [feature], as_measured=False)
        on_skin = replace(scene, mask=scene.mask & prepared.analysis.masks["skin"])
        for ratio in (0.5, 1.3):
            result = realise(prepared, {feature: ratio})
            assert share_left(on_skin, result.pixels) == pytest.approx(ratio, abs=0.07)
            assert result.changes[feature].reached == pytest.approx(ratio, abs=0.02)


@pytest.mark.parametrize("tone", TONES)
def test_removal_leaves_the_grain_and_no_ring(tone):
    clear, shape = skin(tone), blob(130, 130, 2.0)
    marked = from_density(optical_density(clear) + combine(0.15 * shape, 0.03 * shape))
    removed = prepared_with(marked, {"spots": shape > 0.5}).render({"spots": 0})
    rings = np.rint(np.hypot(X - 130, Y - 130)).astype(int) // 3
    left = np.bincount(rings.ravel(), difference(removed, clear).ravel()) / np.bincount(rings.ravel())
    assert abs(left).max() < 0.15 * abs(marked - clear)[..., 1].max()

    was, now = (
        (green - cv2.GaussianBlur(green, (0, 0), 1.5))[shape > 0.5]
        for green in (clear[..., 1], removed.pixels[..., 1] / 65535)
    )
    assert np.corrcoef(was, now)[0, 1] > 0.9
    assert now.std() / was.std() == pytest.approx(1, abs=0.2)
    assert np.array_equal(
        removed.pixels[rings > 16], prepared_with(marked, {"spots": shape > 2}).render({}).pixels[rings > 16]
    )


def test_a_neighbour_of_another_kind_is_spared():
    clear, pimple, mole = skin(), blob(120, 130, 1.8), blob(142, 130, 0.8)
    marked = from_density(optical_density(clear) + combine(0.15 * mole, 0.15 * pimple))
    removed = prepared_with(marked, {"acne": pimple > 0.5, "spots": mole > 0.5}).render({"acne": 0})
    assert abs(difference(removed, marked)[mole > 0.7]).max() < 0.005
    assert abs(difference(removed, clear)[pimple > 0.7].mean()) < 0.015


def test_a_mark_found_as_two_kinds_fades_once():
    shape = blob(130, 130, 1.5)
    marked = from_density(optical_density(skin()) + combine(0.1 * shape, 0.1 * shape))
    prepared = prepared_with(marked, {"acne": shape > 0.5, "spots": shape > 0.5})
    both = prepared.render({"acne": 0.5, "spots": 0.5}).pixels
    assert np.array_equal(both, prepared.render({"acne": 0.5}).pixels)
    assert not np.array_equal(both, prepared.face.photo.pixels)


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_mark_at_the_border_of_a_shaded_photo(mirrored):
    clear, shape = skin() * (1 - X[..., None] / 1200).astype(np.float32), blob(14, 60, 1.2)
    marked = from_density(optical_density(clear) + combine(0.15 * shape, 0.0))
    removed = prepared_with(marked, {"spots": shape > 0.5}, mirrored=mirrored).render({"spots": 0})
    assert abs(difference(removed, clear)[shape > 0.5].mean()) < 0.012


def test_an_eyelids_crease_is_not_a_wrinkle_to_fade(portrait):
    landmarks = prepare(portrait, features=["pores"]).face.landmarks.round().astype(np.int32)
    crease = cv2.polylines(
        np.zeros(portrait.shape[:2], np.uint8), [landmarks[[30, 29, 27, 28, 56]]], False, 1, 3
    )
    with with_true_masks({"wrinkles": crease > 0}):
        prepared = prepare(portrait, features=["wrinkles"])
    assert prepared.analysis.masks["wrinkles"].any()
    assert prepared.refused["wrinkles"].code == "none_found"


def test_a_fall_in_the_wrinkle_score_leaves_the_nasolabial_fold(portrait):
    result = realise(prepare(portrait, features=["wrinkles"], as_measured=False), {"wrinkles": 0.4})
    plain = analyze(result.pixels, measures="wrinkles").regions["face"]
    prepared = prepare(portrait, features=["wrinkles"])
    before = prepared.analysis.regions["face"]
    after = analyze(prepared.render({"wrinkles": 0.4}).pixels, measures="wrinkles").regions["face"]
    assert after["wrinkle_score"] < 0.8 * before["wrinkle_score"]
    assert after["nasolabial_fold_score"] == pytest.approx(before["nasolabial_fold_score"], rel=0.08)
    assert plain["nasolabial_fold_score"] < 0.85 * before["nasolabial_fold_score"]


@pytest.mark.parametrize("feature", ["spots", "acne"])
def test_lesions_clear_one_by_one_until_the_ratio_remains(feature):
    shapes = [blob(x, y, 0.7 + (x + y) / 800) for x in range(40, 260, 60) for y in range(40, 260, 60)]
    clear = skin()
    marked = from_density(optical_density(clear) + combine(0.12 * sum(shapes), 0.05 * sum(shapes)))
    prepared = prepared_with(marked, {feature: sum(shapes) > 0.5})
    was = np.array([(marked - clear)[..., 1][shape > 0.5].sum() for shape in shapes])
    for ratio in (0.25, 0.5, 0.75):
        left = difference(prepared.render({feature: ratio}), clear)
        now = np.array([left[shape > 0.5].sum() for shape in shapes])
        assert now.sum() / was.sum() == pytest.approx(ratio, abs=0.07)
        assert (now / was > 0.5).mean() == pytest.approx(ratio, abs=0.07)
        assert (abs(now / was - 0.5) < 0.25).sum() <= 1
