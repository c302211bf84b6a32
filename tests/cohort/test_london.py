import pytest

from cutis.cohort.london import fit_reference, measure_reference, reference_ages
from cutis.youthfulness.reference import read_cohort


def test_the_reference_has_every_decade_of_adult_life():
    assert (reference_ages()["age"] // 10).value_counts()[list(range(2, 9))].min() >= 15


def test_the_recipe_still_gives_the_bundled_cohort(data):
    """A measure's definition can change while the models' names stay the same."""
    bundled, rebuilt = read_cohort(), fit_reference(measure_reference(data, reference_ages()["age"]))
    for name in rebuilt.quantiles.keys() | bundled.quantiles.keys():
        quantiles = bundled.quantiles[name]
        spread = quantiles[-1] - quantiles[0]
        assert rebuilt.quantiles[name] == pytest.approx(quantiles, abs=0.02 * spread), name
    assert [term.mean_log for term in rebuilt.terms] == pytest.approx(
        [term.mean_log for term in bundled.terms], abs=0.002
    )
