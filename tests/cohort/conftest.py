import pytest
from simulated_people import simulate_people

from cutis.cohort.fit import fit_cohort


@pytest.fixture(scope="session")
def fit():
    """Of 1,505 simulated people."""
    return fit_cohort(simulate_people(), "simulated")


@pytest.fixture
def sheet():
    """Sixty simulated people, as a table of measures."""
    people = simulate_people(60, seed=3)
    return people.inputs.round(4).assign(age=people.ages).rename_axis("subject").reset_index()
