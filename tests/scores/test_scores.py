"""From measures to scores, and from a population to the scales."""

from bisect import bisect_left

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import cutis
from cutis.cohort.scales import fit_scales
from cutis.measures.acne import HAYASHI_LIMITS
from cutis.measures.withholding import Withheld
from cutis.photo.colour import to_linear, to_srgb
from cutis.scores.concerns import CONCERNS
from cutis.scores.scales import Scale, Scales, read_scales
from cutis.scores.score import NoScore, band_of, score_concerns

SCALE = Scale((1.0, 2.0, 8.0), (85, 70, 40), powers={"shading_contrast": 1.0}, people=100)
SCALES = Scales("ours", {"shading_contrast": 3.0}, dict.fromkeys(CONCERNS.keys() - {"pores"}, SCALE))


def scored(regions, withheld=(), shading=3.0, **facts):
    face = {"shading_contrast": shading} | regions.get("face", {})
    return score_concerns(SCALES, regions | {"face": face}, withheld, **{"detector": "ours"} | facts)


@pytest.fixture(scope="module")
def result(portrait):
    return cutis.analyze(portrait)


def test_the_anchors_get_their_scores_and_none_at_all_gets_100():
    assert [SCALE.score(value) for value in (0, *SCALE.values)] == pytest.approx([100, 85, 70, 40])
    assert [band_of(each) for each in (80, 79, 59, 39)] == ["minimal", "mild", "moderate", "pronounced"]


@given(st.floats(1e-3, 1e4), st.floats(1.01, 10))
def test_more_of_a_concern_always_scores_lower(value, times):
    assert 0 < SCALE.score(value * times) < SCALE.score(value) < 100


def test_hard_light_is_allowed_for_but_only_so_far():
    def score(gloss, shading):
        return scored({"face": {"gloss": gloss}}, shading=shading)["shine"].score

    assert score(4, 6) == score(2, 3) == 70
    assert score(4, 0) == score(4, 0.1) < score(4, 3) < score(4, 100) == score(4, 1000)


def test_the_worst_region_holds_the_most_and_was_itself_measured():
    regions = {
        "face": {"red_area_percent": 5, "inflamed_count": 0},
        "nose": {"red_area_percent": 20, "skin_area_mm2": 1000, "inflamed_count": 0, "acne_count": 0},
        "left_cheek": {"red_area_percent": 10, "skin_area_mm2": 5000},
        "chin": {"acne_count": 3, "acne_area_mm2": 9},  # Its lesions are withheld.
    }
    found = scored(regions)
    assert found["redness"].worst_region == "left_cheek"
    assert found["acne"] == cutis.Score(100, "minimal", None, "inflamed_count", 0)


def test_dark_circles_are_the_mean_of_the_eyes_in_view():
    left, right = {"left_under_eye": {"dark_circles": 2}}, {"right_under_eye": {"dark_circles": 8}}
    both = scored(left | right)["dark_circles"]
    assert (both.value, both.worst_region) == (5, "right_under_eye")
    away = Withheld(("dark_circles",), ("right_under_eye",), "turned_away", "turn")
    assert scored(left, [away])["dark_circles"].value == 2
    assert scored({}, [away]) == {"dark_circles": NoScore("turned_away", "turn")}


@pytest.mark.parametrize(
    ("facts", "given"),
    [
        ({}, {"acne", "shine"}),
        ({"closeup": True}, set()),
        ({"yaw": None}, {"acne"}),
        ({"yaw": -40}, {"acne"}),
        ({"detector": "another"}, {"shine"}),
    ],
)
def test_there_is_no_score_where_the_reference_does_not_apply(facts, given):
    found = scored(
        {"face": {"inflamed_count": 1, "acne_grade": 0, "gloss": 5, "pore_area_percent": 4}}, **facts
    )
    assert found.keys() == {"acne", "shine", "pores"}
    assert {name for name, each in found.items() if isinstance(each, cutis.Score)} == given


def test_the_fit_finds_the_effect_of_light_although_the_old_are_lit_harder():
    random = np.random.default_rng(0)
    age = random.uniform(18, 85, 400)
    light = np.exp((age - 50) / 100 + random.normal(0, 0.3, 400))
    face = {
        "shading_contrast": 3 * light,
        "relative_lightness": 75.0,
        "roughness": np.exp(age / 50 + random.normal(0, 0.1, 400)) * light**0.8,
        "pore_area_percent": np.where(age < 20, 4.0, np.nan),
    }
    table = pd.DataFrame(face | {"photo": range(400), "age": age, "region": "face"})
    scales = fit_scales(table.melt(["photo", "age", "region"], var_name="measure").dropna(), "ours")
    assert scales.by_concern.keys() == {"texture"}
    texture = scales.by_concern["texture"]
    assert texture.powers["shading_contrast"] == pytest.approx(0.8, abs=0.05)
    scores = [scales.score("texture", each["roughness"], each) for each in table.to_dict("records")]
    assert np.percentile(scores, [10, 50, 90]) == pytest.approx([40, 70, 85], abs=0.5)


@pytest.mark.parametrize(
    ("left", "right", "band"),
    [(1, 0, "minimal"), (5, 5, "mild"), (0, 6, "moderate"), (20, 3, "moderate"), (21, 0, "pronounced")],
)
def test_the_bands_of_acne_are_hayashis_grades_on_the_worse_half(left, right, band):
    counts = {"face": left + right, "left_cheek": left, "right_cheek": right}
    assert scored({region: {"inflamed_count": n} for region, n in counts.items()})["acne"].band == band


@given(st.integers(0, 60), st.integers(0, 60), st.integers(0, 60), st.integers(0, 200), st.booleans())
@example(5, 0, 0, 10, False)  # Comedones alone must not raise the grade.
@example(3, 0, 3, 0, True)  # Nor may lesions on one side of the chin be shared with the other.
@example(6, 6, 0, 0, True)
def test_the_band_of_acne_never_contradicts_its_grade(left, right, chin, comedones, chin_on_left):
    grade = bisect_left(HAYASHI_LIMITS, max(left + chin * chin_on_left, right + chin * (not chin_on_left)))
    regions = {
        "face": {"inflamed_count": left + right + chin, "comedone_count": comedones, "acne_grade": grade},
        "left_cheek": {"inflamed_count": left, "comedone_count": comedones},
        "right_cheek": {"inflamed_count": right},
    }
    bands = [("minimal", "mild"), ("moderate",), ("pronounced",), ("pronounced",)]
    assert scored(regions)["acne"].band in bands[grade]


def test_comedones_stay_within_the_grade_when_that_was_not_asked_for():
    assert scored({"face": {"inflamed_count": 2, "comedone_count": 150}})["acne"].band == "mild"


def test_comedones_count_and_a_part_of_a_face_gets_no_acne_score():
    face = {"face": {"inflamed_count": 0, "comedone_count": 30}}
    assert scored(face)["acne"].band == "mild"
    assert scored(face, yaw=None)["acne"].code == "no_reference"


def test_a_portrait_has_every_score_but_pores(result):
    assert read_scales().detector == result.models["detector"], "fit the bundled reference again"
    assert result.scores.keys() == CONCERNS.keys() - {"pores"}
    stored = result.to_dict()
    assert stored["scores"]["wrinkles"]["score"] == result.scores["wrinkles"].score
    assert stored["scores_withheld"]["pores"]["code"] == "too_coarse"


def test_a_measure_alone_gets_the_same_score_and_adds_no_other_measure(result, portrait):
    alone = cutis.analyze(portrait, measures="resting_wrinkle_score")
    assert (alone.scores, alone.scores_withheld) == ({"wrinkles": result.scores["wrinkles"]}, {})
    assert list(alone.regions["face"]) == ["resting_wrinkle_score"]


def test_a_third_of_a_stop_and_a_warm_cast_hardly_move_a_score(result, portrait):
    gains = 2 ** (-1 / 3) * np.array([1.05, 1, 0.95])
    darker = cutis.analyze(to_srgb(to_linear(portrait / np.float32(255)) * gains)).scores
    for name, each in result.scores.items():
        assert darker[name].score == pytest.approx(each.score, abs=5), name


def test_a_little_clipping_withholds_gloss_and_leaves_the_colour(result, portrait):
    light = to_linear(portrait / np.float32(255))
    gain = 1 / np.quantile(light[result.masks["skin"], 0], 0.93)
    lighter = cutis.analyze(to_srgb(light * gain).clip(0, 1), measures="gloss,redness")
    assert lighter.scores_withheld["shine"].code == "overexposed"
    assert list(lighter.regions["face"]) == ["redness"]
    assert any("gloss" in values for values in lighter.regions.values())  # Where nothing clips
