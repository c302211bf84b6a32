from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutis.errors import UsageError
from cutis.training.fitting.thresholds import best_of
from cutis.training.labels.dataset import Sample
from cutis.training.split import people_to_test, people_to_tune


@given(st.lists(st.booleans(), max_size=40), st.integers(0, 99))
def test_someone_with_marks_is_on_each_side(others, seed):
    people = {str(number): has for number, has in enumerate([True, True, *others])}
    chosen = people_to_tune({"acne": people}, 0.15, seed)
    assert {who in chosen for who, has in people.items() if has} == {True, False}
    assert chosen == people_to_tune({"acne": dict(reversed(people.items()))}, 0.15, seed)


def test_thresholds_are_chosen_on_people_new_to_the_starting_model():
    people = dict.fromkeys("abcdefgh", True)
    assert people_to_tune({"acne": people}, 0.25, 0, trained="abcdef") == {"g", "h"}


def test_one_person_cannot_be_split():
    with pytest.raises(UsageError, match="--holdout 0"):
        people_to_tune({"pores": {"a": True}}, 0.15, 0)
    assert people_to_tune({"pores": {"a": True}}, 0, 0) == set()


def test_a_test_set_is_a_number_or_a_share_of_photos():
    samples = [Sample(Path(), str(n), str(n), subject=f"p{n // 2}") for n in range(20)]
    assert len(people_to_test(samples, 6, 0)) == 3
    assert people_to_test(samples, 0.3, 0) == people_to_test(samples, 6, 0) != people_to_test(samples, 6, 1)
    with pytest.raises(UsageError, match="too many"):
        people_to_test(samples, 19, 0)


def test_a_lucky_spike_does_not_set_the_threshold():
    assert best_of([0.1, 0.6, 0.1, 0.5, 0.55, 0.5, 0.2]) == 4
