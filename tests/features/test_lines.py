"""Which lines count as wrinkles, which as folds, and which as nothing."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import cutis
from cutis.face.shape import landmark_weights, mean_face
from cutis.features.lines import find_lines
from cutis.report.analysis import analysis_page
from cutis.synthetic.plant import plain_skin
from cutis.synthetic.shapes import curve

MM_PER_PX = 0.4
# Paths in millimetres on the mean face.
WRINKLES = {
    "forehead": [(-30, -42), (0, -40), (30, -42)],
    "frown": [(6, -32), (5, -22), (7, -12)],
    "crow's foot": [(54, 4), (59, 7), (63, 12)],
    "under the eye": [(22, 14), (33, 17), (46, 14)],
}
NOT_WRINKLES = {
    "lid crease": [(20, -4), (32, -10), (46, -4)],
    "lower lashes": [(22, 5), (32, 7), (43, 5)],
    "shadow under the lip": [(-12, 79), (0, 81), (12, 79)],
    "wing of the nose": [(15, 27), (20, 35), (17, 43)],
    "jaw": [(55, 83), (40, 100), (20, 111)],
    "hairline": [(-20, -78), (0, -79), (20, -78)],
}
NASOLABIAL_FOLD = [(23, 34), (30, 48), (35, 66)]
LID_FOLD = [(22, 13), (33, 15), (44, 13)]


@pytest.fixture(scope="module")
def skin():
    return plain_skin((450, 600), MM_PER_PX)


def posed(skin, yaw=0, smile=0.0):
    points = mean_face()
    turned = Rotation.from_euler("y", yaw, degrees=True).apply(points - (0, 0, points[:, 2].mean()))
    return replace(skin, landmarks=(turned[:, :2] + (90, 105)) / MM_PER_PX, smile=smile)


def drawn(path_mm, landmarks, shape, width_px=3):
    path = curve(landmark_weights(np.array(path_mm, float)) @ landmarks)
    return cv2.polylines(np.zeros(shape, np.float32), [path.round().astype(np.int32)], False, 1, width_px)


def shares(path_mm, view):
    """How much of a line that the network is sure of counts as a wrinkle, and how much as each fold."""
    line = drawn(path_mm, view.landmarks, view.skin.shape)
    found = find_lines(line, view, 0.4)
    parts = {"wrinkle": 1 - found.in_folds, **found.folds}
    return {name: (found.counted * part * line).sum() / line.sum() for name, part in parts.items()}


@pytest.mark.parametrize("yaw", [0, 40])
def test_wrinkles_count_and_lids_lips_and_edges_do_not(skin, yaw):
    view = posed(skin, yaw)
    for name, path in WRINKLES.items():
        if not (yaw and name == "frown"):  # It is too near the profile.
            assert shares(path, view)["wrinkle"] > 0.9, name
    for name, path in NOT_WRINKLES.items():
        assert sum(shares(path, view).values()) < 0.05, name


def test_the_profile_of_a_turned_head_is_an_edge(skin):
    between_the_brows = [(0, -20), (0, -10), (0, 2)]
    assert shares(between_the_brows, posed(skin))["wrinkle"] > 0.9
    assert shares(between_the_brows, posed(skin, yaw=55))["wrinkle"] < 0.05


def test_folds_are_found_and_counted_apart(skin):
    at_rest, smiling = posed(skin), posed(skin, smile=1.0)
    for view in (at_rest, smiling):
        assert shares(NASOLABIAL_FOLD, view)["nasolabial_fold"] > 0.95
    assert shares(LID_FOLD, smiling)["lid_fold"] > 0.9
    assert shares(LID_FOLD, at_rest)["wrinkle"] > 0.9
    assert shares(WRINKLES["crow's foot"], smiling)["wrinkle"] > 0.9


@pytest.mark.parametrize("yaw", [0, 40])
def test_a_line_that_falls_across_the_forehead_is_hair(skin, yaw):
    for side in (-1, 1):
        for path in ([(30, -62), (32, -45), (31, -28)], [(14, -64), (26, -48), (36, -28)]):
            assert shares(np.multiply(path, (side, 1)), posed(skin, yaw))["wrinkle"] < 0.1


def test_a_line_is_followed_where_it_fades_and_a_dash_is_dropped(skin):
    score = np.zeros(skin.skin.shape, np.float32)
    score[10, 10:90] = score[30, 10:90] = 0.45
    score[10, 40:50] = score[50, 10:16] = 0.9
    found = find_lines(score, skin, 0.5)
    assert found.mask.sum() == found.mask[10].sum() == 80
    assert not found.folds


def test_a_drawn_fold_and_a_drawn_wrinkle_each_raise_their_own_measure(portrait):
    before = cutis.analyze(portrait, measures="wrinkles")

    def with_line(path_mm):
        line = cv2.GaussianBlur(drawn(path_mm, before.landmarks, portrait.shape[:2], 2), (0, 0), 1.2)
        after = cutis.analyze(
            (portrait * (1 - line[..., None] * (0.2, 0.26, 0.27))).astype(np.uint8), measures="wrinkles"
        )
        assert after.masks["wrinkles"][line > 0.7].mean() > 0.5
        return [
            after.regions["face"][name] - before.regions["face"][name]
            for name in ("wrinkle_score", "nasolabial_fold_score")
        ]

    wrinkle, fold = with_line([(-17, 97), (0, 95), (17, 97)])
    assert abs(fold) < 0.15 * wrinkle
    wrinkle, fold = with_line([(40, 50), (45, 62), (43, 78)])
    assert abs(wrinkle) < 0.15 * fold
    assert 'class="folds"' in analysis_page(before)


def test_folds_are_withheld_without_landmarks(skin):
    result = cutis.analyze(skin.rgb, closeup=True, mm_per_px=MM_PER_PX, measures="wrinkles")
    assert result.regions["face"]["wrinkle_score"] == 0
    assert [each.code for each in result.withheld if "nasolabial_fold_score" in each.measures] == [
        "no_landmarks"
    ]


def test_a_smooth_young_face_reads_near_zero_at_rest_smiling_and_turned(data):
    def scores(path):
        regions = cutis.analyze(data / path, measures="wrinkle_score").regions
        return {region: values["wrinkle_score"] for region, values in regions.items()}

    near_zero = 0.05 * scores("eval/ages/29848.jpg")["face"]
    for view in ("neutral_front", "smiling_front", "neutral_left_3quarter"):
        assert scores(f"train/london/{view}/010.jpg")["face"] < near_zero
    # This face has deep lid creases, long lashes, and two faint lines on its forehead.
    young = scores("train/london/neutral_front/001.jpg")
    assert young["face"] - young["forehead"] < near_zero
