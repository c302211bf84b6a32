from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutis.face.aligned import align_face
from cutis.face.stored import alignment_bytes, restore_face
from cutis.photo.colour import to_linear, to_srgb
from cutis.photo.correction import Correction
from cutis.photo.encode import jpeg_bytes, to_uint8
from cutis.photo.load import load_photo
from cutis.visits.capture import match_capture
from cutis.visits.carry import carry
from cutis.visits.compression import shown_compression
from cutis.visits.degrade import Degradation, degraded
from cutis.visits.detail import match_detail
from cutis.visits.exposure import agreed, exposed, match_exposure
from cutis.visits.mismatch import MISMATCHES, measure_mismatches, plain_mismatches
from cutis.visits.registration import Registration


@pytest.fixture(scope="module")
def face(portrait):
    return align_face(load_photo(portrait))


@pytest.fixture(scope="module")
def skin(face):
    view = face.view(0.5)
    return view.photo_mask(view.skin, face.photo.size)[..., None]


def roughness(face, photo=None):
    view = (face.showing(photo) if photo else face).view(0.5)
    inner = cv2.erode(view.skin.view(np.uint8), None, iterations=6) > 0
    return np.abs(cv2.Laplacian(view.rgb[..., 1], -1))[inner].mean()


def matched_ratio(baseline, later):
    match = match_detail(baseline, later)
    return roughness(later, degraded(later, match.later)) / roughness(
        baseline, degraded(baseline, match.baseline)
    )


def blurred(pixels):
    return cv2.GaussianBlur(pixels, (0, 0), 0.8)


def noisy(pixels):
    return to_uint8((pixels + np.random.default_rng(5).normal(0, 5, pixels.shape)) / 255)


@pytest.mark.parametrize("camera", [blurred, noisy, lambda pixels: jpeg_bytes(pixels, 40)])
@pytest.mark.parametrize("order", [1, -1])
def test_another_camera_leaves_the_skin_as_rough(face, portrait, camera, order):
    faces = [face, face.showing(load_photo(camera(portrait)))][::order]
    assert abs(np.log(roughness(faces[1]) / roughness(faces[0]))) > 0.08
    assert matched_ratio(*faces) == pytest.approx(1, abs=0.06)


def test_a_smoothing_of_the_skin_alone_is_not_corrected(face, portrait, skin):
    smoothed = face.showing(
        load_photo(np.where(skin, cv2.addWeighted(portrait, 0.6, blurred(portrait), 0.4, 0), portrait))
    )
    real = roughness(smoothed) / roughness(face)
    assert real < 0.85
    assert matched_ratio(face, smoothed) == pytest.approx(real, abs=0.04)


def test_photos_taken_alike_are_left_alone(face):
    match = match_detail(face, face)
    assert not match.baseline and not match.later and not match_exposure(face, face).corrected.any()


def relit(pixels, stops):
    return load_photo(to_uint8(to_srgb(to_linear(pixels / np.float32(255)) * 2.0 ** np.asarray(stops))))


@pytest.mark.parametrize("stops", [(0.2, 0.2, 0.2), (-0.7, -0.7, -0.7), (0.1, 0, -0.25)])
def test_exposure_and_white_balance_are_found_and_undone(face, portrait, stops):
    later = face.showing(relit(portrait, stops))
    found = match_exposure(face, later).corrected
    assert found == pytest.approx(stops, abs=0.02)
    assert later.showing(exposed(later.photo, -found)).colour == pytest.approx(face.colour, abs=0.006)


def test_lighter_skin_is_not_taken_for_exposure(face, portrait, skin):
    assert match_exposure(face, face.showing(relit(portrait, 0.3 * skin))).corrected == pytest.approx(
        0, abs=0.02
    )


def test_another_backdrop_is_not_taken_for_exposure(face, portrait):
    head = np.zeros(portrait.shape[:2], np.uint8)
    cv2.fillConvexPoly(head, cv2.convexHull(face.landmarks.astype(np.int32)), 1)
    later = face.showing(relit(portrait, -0.8 * (head == 0)[..., None]))
    assert match_exposure(face, later).corrected == pytest.approx(0, abs=0.03)


@given(st.floats(-3, 3), st.floats(-3, 3))
def test_two_readings_agree_on_no_more_than_either_shows(one, other):
    both = float(agreed(one, other))
    assert abs(both) <= min(abs(one), abs(other)) and both * one >= 0 and both * other >= 0


def test_a_degraded_photo_keeps_its_coordinates(face):
    coarser = face.showing(degraded(face, Degradation(step=1.6)))
    shift, _ = cv2.phaseCorrelate(face.rgb[..., 1].copy(), coarser.rgb[..., 1].copy())
    assert shift == pytest.approx((0, 0), abs=0.1)
    assert coarser.view(0.5).photo_mm_per_px == pytest.approx(1.6 * face.mm_per_px)


def test_a_stored_alignment_gives_the_same_face(face):
    restored = restore_face(face.photo, alignment_bytes(face))
    assert (restored.mm_per_px, restored.scale_source, restored.pose) == (face.mm_per_px, "face", face.pose)
    assert np.array_equal(restored.keys, face.keys) and np.array_equal(restored.rgb, face.rgb)


@pytest.mark.parametrize("quality", [40, 75])
def test_compression_is_still_seen_in_a_file_that_was_saved_again(face, portrait, quality):
    again = face.showing(load_photo(load_photo(jpeg_bytes(portrait, quality)).pixels))
    assert shown_compression(face) is None
    assert shown_compression(again)[0] == pytest.approx(quality, abs=2)
    assert match_detail(face, again).baseline.jpeg[0] == pytest.approx(quality, abs=2)


def matched(baseline, later):
    return match_capture(baseline, carry(later, baseline, Registration("mesh", 1.0)))


@pytest.mark.parametrize("order", [1, -1])
def test_a_chart_in_one_photo_alone_is_no_change_of_colour(face, order):
    correction = Correction(0.8, np.array([[1.2, -0.1, -0.1], [-0.1, 1.1, 0], [0, -0.1, 1.1]]) * 0.8)
    charted = replace(face.photo, correction=correction, chart_error=2.0, chart_corners=np.zeros((4, 2)))
    capture = matched(*[face, face.showing(charted)][::order])
    assert capture.later.colour == pytest.approx(capture.baseline.colour, abs=0.002)


def test_clipped_skin_is_a_difference_that_stays(face, portrait):
    brighter = to_uint8(to_srgb(to_linear(portrait.astype(np.float32) / 255) * 1.8))
    assert "clipping" in plain_mismatches(
        measure_mismatches(matched(face, face.showing(load_photo(brighter))))
    )


def test_a_bar_over_the_eyes_says_nothing_about_the_focus(face, portrait):
    def barred(pixels, margin):
        (left, _), (right, bottom) = face.landmarks[[70, 345]].astype(int)
        pixels = pixels.copy()
        pixels[int(face.landmarks[105, 1]) - margin : bottom, left - 10 : right + 20] = 0
        return align_face(load_photo(pixels))

    match = match_detail(barred(portrait, 4), barred(blurred(portrait), 5))
    assert not match.baseline and not match.later and match.softer_px2 > 0.1


def top_light(face, portrait, stops):
    later = face.showing(relit(portrait, stops - 0.4))  # Darker, so that nothing clips
    amounts = measure_mismatches(matched(face, later))
    return amounts["top_light"], amounts["skin_top_light"]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_lamp_that_moves_up_or_down_is_told_from_a_lighter_forehead(face, portrait, skin, sign):
    brows, chin = face.landmarks[[9, 152], 1]
    heights = ((brows - np.arange(len(portrait))) / (chin - brows))[:, None, None].clip(-1.1, 0.5)
    lamp, on_skin = top_light(face, portrait, sign * 0.7 * heights - 0.3)
    lower, upper = np.quantile(np.broadcast_to(heights, skin.shape)[skin], [0.25, 0.75])
    assert lamp == on_skin == pytest.approx(sign * 0.7 * (upper - lower), abs=0.04)
    lamp, on_skin = top_light(face, portrait, sign * 0.4 * skin * (heights > -0.3))
    assert abs(lamp) < MISMATCHES["top_light"].limit / 2 and on_skin == pytest.approx(sign * 0.4, abs=0.05)
