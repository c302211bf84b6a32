"""`format_1` is what cutis 0.1.0 wrote for simulated people. Never write it again."""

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
