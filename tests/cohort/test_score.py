import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulated_people import STRUCTURE

from cutis.errors import UsageError
from cutis.youthfulness.reference import FORMAT, PERCENTS, read_cohort, write_cohort
from cutis.youthfulness.score import percentile, score

AT_FORTY = {name: level for name, (level, _, _) in STRUCTURE.items()}


def test_the_usual_person_of_forty_is_forty(fit):
    found = score(fit.cohort, AT_FORTY)
    assert found.skin_age.years == pytest.approx(40, abs=0.5)
    assert found.percentile == pytest.approx(50, abs=3)
    assert found.percentiles == pytest.approx(dict.fromkeys(STRUCTURE, 50), abs=5)
    assert found.index == pytest.approx(found.anchor + sum(each.points for each in found.contributions))


@given(st.floats(0, 1e12), st.floats(0, 1e12))
def test_more_wrinkles_never_raise_the_index_which_stays_on_its_scale(fit, one, other):
    cohort = fit.cohort.model_copy(update={"models": {"detector": "known"}})
    smooth, lined = (score(cohort, AT_FORTY | {"wrinkle_score": each}) for each in sorted((one, other)))
    assert 0 <= lined.index <= smooth.index <= 100


def test_zero_counts_as_the_stated_floor(fit):
    (zero,) = score(fit.cohort, {"wrinkle_score": 0}).contributions
    (floor,) = score(fit.cohort, {"wrinkle_score": zero.floor}).contributions
    assert zero.points == floor.points > 0


def test_a_missing_parameter_names_another_variant(fit):
    found = score(fit.cohort, {"wrinkle_score": 200, "yellowness": 17}, reasons={"pore_count": "too coarse"})
    assert found.variant == "Wr+b"
    assert found.left_out["pore_count"] == "too coarse"
    assert score(fit.cohort, {"redness": 12, "yellowness": 17}) is None


def test_skin_age_stops_at_the_cohorts_ages(fit):
    old = score(fit.cohort, {"wrinkle_score": 2000}).skin_age
    assert (old.years, old.high, old.at_limit) == (60, 60, True)
    far = score(fit.cohort, {"wrinkle_score": 10_000, "pore_count": 10_000})
    assert far.skin_age is None
    assert "beyond" in far.skin_age_withheld


def test_a_tables_other_units_are_noticed(fit):
    found = score(fit.cohort, AT_FORTY | {"translucency": 0.8})
    assert "other units" in found.left_out["translucency"]
    assert "translucency" not in found.percentiles


def test_ties_share_their_percentile():
    quantiles = [max(percent - 40, 0) for percent in PERCENTS]
    assert [percentile(value, quantiles) for value in (-1, 0, 12, 99)] == [0, 20, 52, 100]


def test_a_cohort_survives_its_file(fit, tmp_path):
    write_cohort(tmp_path / "cohort.json", fit.cohort)
    assert score(read_cohort(tmp_path), AT_FORTY) == score(fit.cohort, AT_FORTY)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": FORMAT + 1}, "upgrade cutis"),
        ({"variants": {}}, "variants do not match"),
        ({"anchor": float("nan")}, "anchor"),
        ({"ages": [60, 20]}, "must rise"),
        ({"format": "one"}, "not a cohort"),
    ],
)
def test_a_newer_or_damaged_file_is_refused(fit, tmp_path, change, message):
    (tmp_path / "c.json").write_text(json.dumps(fit.cohort.model_dump() | change))
    with pytest.raises(UsageError, match=message):
        read_cohort(tmp_path / "c.json")


@pytest.mark.parametrize("content", [b"", b"[1]", b"age,photo", b"\xff\xd8\xff", b"{}"])
def test_another_kind_of_file_is_refused(tmp_path, content):
    (tmp_path / "c.json").write_bytes(content)
    with pytest.raises(UsageError, match="is not a cohort"):
        read_cohort(tmp_path / "c.json")


def test_the_published_index_is_withheld_without_wrinkles():
    cohort = read_cohort()
    usual = {term.measure: math.exp(term.mean_log) for term in cohort.terms} | {cohort.tone_measure: 60}
    assert score(cohort, usual)
    del usual["wrinkle_score"]
    assert score(cohort, usual) is None
