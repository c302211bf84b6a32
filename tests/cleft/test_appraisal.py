import json
import math
import subprocess
import sys
from dataclasses import replace
from itertools import permutations

import cv2
import numpy as np
import pytest
from cleft_anomalies import REPAIR, draw_anomaly

import cutis
from cutis.cleft import cover, locate
from cutis.cleft.asymmetry import measure_asymmetry
from cutis.cleft.evidence import heat_weights
from cutis.cleft.frame import cut, distance_outside
from cutis.face.shape import Pose
from cutis.face.window import Window
from cutis.photo.encode import png_bytes
from cutis.photo.load import load_photo
from cutis.report.cleft.page import cleft_page
from cutis.report.cleft.pictures import mask_files


def refusal(photo, **options):
    with pytest.raises(cutis.PhotoError) as caught:
        cutis.appraise_cleft(photo, **options)
    return caught.value.code


def test_severity_follows_the_grade(appraised):
    severities = [
        appraised[grade].severity for grade in ("normal", "notch", "incomplete", "complete", "bilateral")
    ]
    assert severities == sorted(severities)
    assert appraised["normal"].percentile < 99 < appraised["incomplete"].percentile
    assert appraised["normal"].normality > appraised["complete"].normality


@pytest.mark.parametrize("grade", ["incomplete", "complete", "bilateral"])
def test_the_peak_is_in_the_anomaly(appraised, drawn, grade):
    x, y = map(round, appraised[grade].peak)
    assert drawn[grade][1][y, x]


def test_the_normalised_face_is_near_the_face_without_its_cleft(appraised, face):
    pair = appraised["complete"].pair
    truth = cut(load_photo(face), pair.window, pair.pixels, pair.placement.mm_per_px)
    assert np.square(pair.normalised - truth).mean() < 0.4 * np.square(pair.original - truth).mean()


def test_sides_are_the_persons_own(appraised, drawn):
    flipped = drawn["complete"][0][:, ::-1]
    as_mirrored = cutis.appraise_cleft(flipped, mirrored=True)
    assert appraised["complete"].side == as_mirrored.side == "left"
    assert cutis.appraise_cleft(flipped).side == "right"
    assert as_mirrored.severity == pytest.approx(appraised["complete"].severity, abs=0.1)


def test_the_mirror_picture_marks_a_cleft_but_gives_no_number(appraised):
    cleft, normal = (appraised[grade].asymmetry.difference.mean() for grade in ("complete", "normal"))
    assert cleft > 1.5 * normal
    assert "asymmetry_percent" not in appraised["complete"].to_dict()


@pytest.mark.parametrize(
    "retaken",
    [
        np.rot90,
        lambda photo: cv2.resize(photo, None, fx=2, fy=2),
        lambda photo: (photo * 0.55).astype(np.uint8),
    ],
)
def test_turning_enlarging_and_darkening_hardly_move_the_score(appraised, drawn, retaken):
    again = cutis.appraise_cleft(retaken(drawn["complete"][0]))
    assert again.severity == pytest.approx(appraised["complete"].severity, abs=0.25)


@pytest.mark.parametrize("turns", [0, 2])
def test_a_crop_of_the_nose_and_mouth_scores_as_the_face_does(appraised, drawn, turns):
    whole = appraised["complete"]
    window = whole.pair.window
    crop = cv2.getRectSubPix(
        drawn["complete"][0], (int(1.15 * window.side), int(window.side)), (window.x, window.y)
    )
    found = cutis.appraise_cleft(np.rot90(crop, turns))
    assert (found.pair.placement.found_by, found.side) == ("crop", "left")
    assert found.severity == pytest.approx(whole.severity, abs=0.6)


def test_points_stand_in_for_the_search(appraised, drawn, points):
    by_hand = cutis.appraise_cleft(drawn["complete"][0], points=points)
    assert by_hand.to_dict()["found_by"] == "points"
    assert by_hand.severity == pytest.approx(appraised["complete"].severity, abs=0.7)


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_points_in_another_order_give_the_same_side_or_are_refused(drawn, points, order):
    places = list(points.values())
    shuffled = {name: places[index] for name, index in zip(points, order, strict=True)}
    if order[0] == 0:
        assert cutis.appraise_cleft(drawn["complete"][0], points=shuffled).side == "left"
    else:
        assert refusal(drawn["complete"][0], points=shuffled) == "bad_points"


def test_points_on_something_else_are_refused(face, points):
    patches = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8)
    chart = cv2.resize(patches, face.shape[:2], interpolation=cv2.INTER_NEAREST)
    assert refusal(chart, points=points) == "bad_points"
    assert refusal(face, points={name: (x, y - 130) for name, (x, y) in points.items()}) == "bad_points"


def test_the_face_confirms_points_that_the_locator_does_not(face, points, monkeypatch):
    monkeypatch.setattr(locate, "look", lambda photo, view: (-9.0, view))
    assert cutis.appraise_cleft(face, points=points).pair.placement.found_by == "points"
    assert refusal(face, points=points, closeup=True) == "bad_points"


@pytest.mark.parametrize("mirrored", [False, True])
def test_the_points_of_a_result_give_that_result_again(drawn, mirrored):
    first = cutis.appraise_cleft(drawn["complete"][0], mirrored=mirrored)
    points = first.to_dict()["points"]
    again = cutis.appraise_cleft(drawn["complete"][0], points=points, mirrored=mirrored)
    assert again.severity == pytest.approx(first.severity, abs=0.02)
    assert (points["left_mouth_corner"][0] < points["right_mouth_corner"][0]) == mirrored


def test_points_whose_window_leaves_the_photo(drawn, points):
    lowest = round(points["left_mouth_corner"][1]) + 40
    found = cutis.appraise_cleft(drawn["complete"][0][:lowest], points=points)
    assert distance_outside(found.size, found.pair.window, 32).any()
    assert found.percentile == 100


def test_what_cannot_be_scored_is_refused(face, points, astronaut):
    assert refusal(np.full((120, 120, 3), 150, np.uint8)) == "needs_points"
    assert refusal(astronaut[300:, :220], closeup=True) == "needs_points"
    assert (
        refusal(face[::5, ::5], points={name: np.divide(at, 5) for name, at in points.items()})
        == "too_coarse"
    )
    eyes = {"right_eye": (100, 300), "left_eye": (260, 300), "nose_tip": (180, 386)}
    assert refusal(face[:400], points=eyes) == "cut_off"


def test_other_steps_withhold_the_percentile(drawn, points):
    result = cutis.appraise_cleft(drawn["complete"][0], points=points, heat_map="ssim").to_dict()
    assert "percentile" not in result
    assert result["withheld"][0]["measures"] == ["percentile"]
    json.dumps(result, allow_nan=False)


def test_a_known_scale_gives_a_true_area(appraised, drawn):
    photo, mask = drawn["complete"]
    assert appraised["complete"].redrawn_mm2 is None
    assert 0.5 < cutis.appraise_cleft(photo, mm_per_px=0.3).redrawn_mm2 / (mask.sum() * 0.3**2) < 2.5


@pytest.mark.parametrize(
    "options",
    [{"mask": "nose"}, {"erosion_mm": math.nan}, {"checkpoint": "a.pt"}, {"speed": 1}, {"mm_per_px": 0}],
)
def test_wrong_options(face, options):
    with pytest.raises(cutis.UsageError):
        cutis.appraise_cleft(face, **options)


def test_padding_is_mirrored_and_blurred():
    ramp = np.tile(np.linspace(0.1, 0.9, 100, dtype=np.float32)[:, None], (100, 1, 3))
    ramp[::2] += 0.1
    photo, window = load_photo(ramp), Window(99.5, 49.5, 80)
    picture = cut(photo, window, 80, mm_per_px=1.0)
    assert (distance_outside(photo.size, window, 80)[0] > 0).tolist() == [False] * 40 + [True] * 40
    np.testing.assert_allclose(picture[:, :40], ramp[10:90, 60:], atol=0.01)
    np.testing.assert_allclose(picture[:, 60].mean(), picture[:, 19].mean(), atol=0.01)
    assert picture[20:60, 60, 0].std() < 0.1 * picture[20:60, 19, 0].std()


def test_ffhq_window_puts_the_eyes_where_ffhq_has_them(appraised):
    placement = appraised["normal"].pair.placement
    eyes = cv2.transform(
        placement.eyes[None], cv2.invertAffineTransform(placement.ffhq_window().to_photo(1024))
    )
    np.testing.assert_allclose(eyes[0], [(384, 485), (640, 485)], atol=15)


def test_the_default_needs_no_pytorch_and_stylegan2_names_its_extra(face, tmp_path):
    (tmp_path / "a.png").write_bytes(png_bytes(face))
    code = (
        "import sys, cutis; sys.modules['torch'] = None; print(cutis.appraise_cleft('a.png').severity >= 0);"
        "cutis.appraise_cleft('a.png', normaliser='stylegan2')"
    )
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert run.stdout.strip() == "True"
    assert "pip install '.[stylegan2]'" in run.stderr


def test_the_generated_cleft_scores_above_normal_faces(data):
    found = cutis.appraise_cleft(data / "eval/cleft/unilateral.png")
    assert found.percentile >= 99
    assert math.dist(found.peak, (305, 325)) < 35


def test_a_repair_scores_above_the_same_lip_without_one(appraised, face, mesh):
    repaired = cutis.appraise_cleft(draw_anomaly(face, mesh, REPAIR, np.random.default_rng(0))[0])
    assert appraised["normal"].severity + 0.5 < repaired.severity < appraised["incomplete"].severity


@pytest.mark.parametrize("seed", range(4))
def test_a_faint_scar_alone_is_found_and_redrawn(face, mesh, points, seed):
    photo, mask = draw_anomaly(face, mesh, "scar", np.random.default_rng(seed))
    found, normal = (cutis.appraise_cleft(each, points=points) for each in (photo, face))  # One window
    assert found.percentile > 95
    assert np.hypot(*(np.argwhere(mask)[:, ::-1] - found.peak).T).min() < 3
    left, scar = (each - normal.pair.original for each in (found.pair.normalised, found.pair.original))
    assert abs(np.vdot(left, scar)) < 0.5 * np.vdot(scar, scar)  # The share of its contrast that remains


def test_a_heavy_moustache_is_within_the_normal_range(data):
    assert cutis.appraise_cleft(data / "eval/spots/23124.jpg").percentile < 95


def test_a_large_change_counts_in_full_on_any_lip_and_a_slight_one_less_among_hairs():
    sure = np.ones((96, 96), np.float32)
    for texture in (0.01, 0.06):
        np.testing.assert_allclose(heat_weights(sure, 0.4 * sure, texture), 1)
    assert (heat_weights(sure, 0.05 * sure, 0.06) < heat_weights(sure, 0.05 * sure, 0.01) / 5).all()


def test_a_slightly_turned_head_has_a_score_but_no_asymmetry(appraised, face):
    placement = replace(appraised["normal"].pair.placement, pose=Pose(20, 0, 0))
    turned = replace(appraised["normal"], asymmetry=measure_asymmetry(load_photo(face), placement))
    assert [each["measures"] for each in turned.to_dict()["withheld"]] == [["asymmetry"]]
    assert list(mask_files(turned)) == ["masks/heat.png"]
    assert "asymmetry is withheld" in cleft_page(turned)


def test_a_turned_head_is_refused(data):
    assert refusal(data / "train/london/neutral_left_3quarter/001.jpg") == "turned"


def taped(pixels, mesh, colour, corners=(206, 2, 426, 291, 13, 61)):
    outline = cv2.convexHull(mesh[list(corners), :2].astype(np.int32))
    return cv2.fillConvexPoly(pixels.copy(), outline, colour, cv2.LINE_AA)


@pytest.mark.parametrize("colour", [(235, 232, 225), (215, 170, 135)])
def test_a_cleft_under_tape_is_not_called_normal(drawn, mesh, points, colour):
    photo = taped(drawn["complete"][0], mesh, colour)
    assert refusal(photo) == refusal(photo, points=points) == "hidden"


def test_a_wide_gap_is_not_taken_for_a_covering(appraised, drawn, monkeypatch):
    assert not any(each.cautions for each in appraised.values())
    monkeypatch.setattr(cover, "covered_share", lambda photo, placement: 1.0)
    assert not cutis.appraise_cleft(drawn["bilateral"][0]).cautions


def test_a_mask_is_refused_and_a_heavy_moustache_is_pointed_out(data):
    assert refusal(data / "cases/photos/surgical_mask_043.jpg") == "hidden"
    found = cutis.appraise_cleft(data / "eval/spots/23124.jpg")
    assert [each["code"] for each in found.to_dict()["cautions"]] == ["partly_hidden"]
    assert "may hide a scar" in cleft_page(found)


def test_points_do_not_hide_that_the_head_is_turned(face, points, monkeypatch):
    def turned(mesh, place=locate.place_by_mesh):
        return replace(place(mesh), pose=Pose(40, 0, 0))

    monkeypatch.setattr(locate, "place_by_mesh", turned)
    assert refusal(face, points=points) == "turned"


def test_points_choose_one_of_several_faces(face, drawn, points):
    both = np.hstack([drawn["complete"][0], face])
    assert refusal(both) == "several_faces"
    assert cutis.appraise_cleft(both, points=points).side == "left"
