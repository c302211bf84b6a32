import numpy as np
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from skimage.morphology import thin

from cutis.features.skeleton import skeleton


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=24)))
def test_equals_scikit_image(mask):
    assert np.array_equal(skeleton(mask), thin(mask))


def test_a_band_thins_to_its_middle_whatever_the_memory_order():
    mask = np.zeros((60, 15), bool)
    mask[5:55, 5:10] = True
    rows, _ = np.nonzero(skeleton(mask.T))
    assert set(rows) == {7}
    assert len(rows) >= 45
    assert mask.sum() == 250
