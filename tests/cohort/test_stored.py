"""Cohorts as earlier releases wrote them: of simulated people, and of London. Never write them again."""

from pathlib import Path

import pytest

from cutis.youthfulness.reference import read_cohort
from cutis.youthfulness.score import score


@pytest.mark.parametrize(
    ("values", "variant", "index", "years"),
    [
        ({"lightness": 45, "wrinkle_score": 150, "pore_count": 500}, "Wr+P", 70.591438, 33.969081),
        ({"lightness": 68, "wrinkle_score": 150}, "Wr", 67.845534, 41.340251),
    ],
)
def test_a_cohort_of_format_1_scores_as_it_did(values, variant, index, years):
    found = score(read_cohort(Path(__file__).with_name("format_1")), values)
    assert (found.cohort.id, found.variant) == ("09d43cfd", variant)
    assert (found.index, found.skin_age.years) == pytest.approx((index, years))


def test_a_cohort_of_format_2_scores_as_it_did():
    cohort = read_cohort(Path(__file__).with_name("format_2"))
    found = score(cohort, {"relative_lightness": 60, "wrinkle_score": 6, "yellowness": 18})
    assert (found.cohort.id, found.variant, cohort.turn_degrees) == ("9e20d8a0", "Wr+b", None)
    assert found.index == pytest.approx(69.1903)
