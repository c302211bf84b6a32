import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn import metrics as reference

from cutis.training.metrics import Matches, count_agreement, match_lesions, match_lines, overlap, pair_lesions

masks = arrays(bool, (6, 7), fill=st.nothing())
lesions = st.integers(0, 12).flatmap(lambda n: arrays(float, (n, 4), elements=st.floats(0, 30)))


def test_the_stronger_detection_takes_the_nearest_label():
    labels = np.array([[10, 10, 6], [16, 10, 6]])
    found = np.array([[10, 10, 1, 0.4], [12, 10, 1, 0.9], [11, 10, 1, 0.1]])
    assert pair_lesions(found, labels).tolist() == [1, 0, -1]


@pytest.mark.parametrize(("offset", "radius", "right"), [(4, 1, 1), (4.1, 1, 0), (9, 9, 1), (9.1, 9, 0)])
def test_a_match_lies_within_the_labels_radius_or_four_pixels(offset, radius, right):
    assert match_lesions(np.array([[offset, 0, 50, 1]]), np.array([[0, 0, radius]])).found_right == right


@given(lesions, lesions)
def test_no_label_is_matched_twice(found, labelled):
    pairs = pair_lesions(found, labelled)
    assert len(set(pairs[pairs >= 0])) == (pairs >= 0).sum()
    assert match_lesions(found, found).errors == 0


def test_f1_pools_counts_rather_than_averaging_photos():
    assert (Matches(1, 1, 1, 1) + Matches(9, 9, 0, 0)).f1 == pytest.approx(0.1)
    assert Matches(0, 3, 0, 0).f1 == 0
    assert math.isnan(Matches().f1)


@pytest.mark.parametrize(("side", "shift", "f1"), [(1024, 4, 1), (1024, 5, 0), (512, 2, 1), (512, 3, 0)])
def test_the_tolerance_of_lines_follows_the_photos_size(side, shift, f1):
    line = np.zeros((40, side), bool)
    line[10, 20:200] = True
    assert match_lines(np.roll(line, shift, axis=0), line).f1 == f1


@given(masks, masks, masks)
def test_pixel_figures_equal_scikit_learns(found, labelled, within):
    found[0, 0] = labelled[0, 0] = within[0, 0] = True
    ours, pair = overlap(found, labelled, within), (labelled[within], found[within])
    theirs = [
        getattr(reference, f"{n}_score")(*pair) for n in ("f1", "jaccard", "precision", "recall", "accuracy")
    ]
    assert [ours.dice, ours.iou, ours.precision, ours.recall, ours.accuracy] == pytest.approx(theirs)


def test_count_agreement():
    agreement = count_agreement([1, 5, 30], [2, 4, 24])
    assert (agreement.spearman, agreement.mean_absolute_error, agreement.bias) == pytest.approx((1, 8 / 3, 2))
    assert math.isnan(count_agreement([0, 0, 0], [1, 2, 3]).spearman)
