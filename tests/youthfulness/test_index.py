import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutis.face.regions import cell_keys, region_labels
from cutis.measures.wrinkles import stillness
from cutis.youthfulness import index as syi

WORKED = {"translucency": 80, "wrinkle_score": 50, "pore_count": 400, "yellowness": 17, "unevenness": 4}


def test_the_published_equations_on_worked_values():
    # 10 (10 + 0.35494 - 2.45284 - 1.04251 - 0.15866 - 0.08595)
    assert 100 + syi.index_change(WORKED) == pytest.approx(66.150, abs=0.001)
    assert syi.published_age(66.150) == pytest.approx(44.88, abs=0.01)
    assert [round(syi.published_age(index)) for index in (44, 91)] == [95, -11]
    assert sum(map(abs, syi.PUBLISHED_WEIGHTS.values())) == pytest.approx(1)


@given(st.floats(1e-3, 1e6))
def test_ten_per_cent_less_wrinkle_score_is_a_year_and_a_half_in_any_units(score):
    before, after = (syi.index_change(WORKED | {"wrinkle_score": each}) for each in (score, 0.9 * score))
    assert after - before == pytest.approx(syi.index_change({"wrinkle_score": 0.9}))
    assert syi.published_age(before) - syi.published_age(after) == pytest.approx(1.493, abs=0.001)


def test_the_floor_follows_the_units_and_ignores_zeros():
    assert syi.floor_of(np.array([0, 0, 0, 10, 20, 30])) == pytest.approx(2)
    assert syi.floor_of(np.array([0, 0.01, 0.02, 0.03, math.nan])) == pytest.approx(0.002)
    assert syi.floor_of(np.zeros(3)) > 0


def test_a_variant_has_one_name_whatever_the_order():
    assert syi.variant_name(["unevenness", "wrinkle_score", "translucency"]) == "Wr+T+U"


def test_hiding_skin_does_not_lower_a_total():
    def face(share):
        return {"face": {"pore_count": 30 * share, "skin_area_mm2": 3000 * share}}

    assert syi.read_inputs(face(1), "regions") == syi.read_inputs(face(0.5), "regions") == {"pore_count": 100}


def test_cheeks_are_averaged_by_area_and_one_is_enough():
    left, right = {"yellowness": 10, "skin_area_mm2": 300}, {"yellowness": 20, "skin_area_mm2": 100}
    whole = {"face": {"yellowness": 99}}
    assert syi.read_inputs(whole | {"left_cheek": left, "right_cheek": right}, "regions") == {
        "yellowness": 12.5
    }
    assert syi.read_inputs(whole | {"right_cheek": right}, "regions") == {"yellowness": 20}
    assert syi.read_inputs(whole | {"right_cheek": right}, "face") == {"yellowness": 99}


def test_a_close_up_with_no_scale_gives_no_count():
    assert syi.read_inputs({"face": {"pore_count": 50, "redness": 9}}, "closeup") == {"redness": 9}


def test_parameters_take_part_while_most_people_can_stay():
    people = np.arange(100)
    known = {"a": people >= 15, "b": people >= 0, "c": people < 90, "d": people < 0}
    assert syi.taking_part(known) == ["b", "c"]


def test_a_face_is_read_by_its_resting_lines():
    face = {"face": {"wrinkle_score": 500, "resting_wrinkle_score": 12}}
    assert [syi.read_inputs(face, basis)["wrinkle_score"] for basis in ("regions", "face")] == [12, 500]


def test_the_skin_that_a_smile_folds_does_not_count():
    forehead_and_glabella = [(30, -35), (-30, -35), (0, -15)]
    eyelid_crows_foot_and_fold = [(30, 10), (-56, 2), (30, 50)]
    points = np.array([forehead_and_glabella + eyelid_crows_foot_and_fold], float)
    weights = stillness(cell_keys(points, region_labels(points)))[0]
    assert weights.round(3).tolist() == [1, 1, 1, 0, 0, 0]
