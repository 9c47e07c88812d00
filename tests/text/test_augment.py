import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from smm4h.text.augment import class_weights, oversample


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 3), min_size=1, max_size=60).map(np.array), st.integers(0, 99))
def test_oversampling_balances_classes_and_repeats_rows_evenly(labels, seed):
    rows = oversample(labels, seed)
    uses = np.bincount(rows, minlength=len(labels))
    assert uses.min() == 1
    for label in np.unique(labels):
        assert uses[labels == label].sum() == np.bincount(labels).max()
        assert np.ptp(uses[labels == label]) <= 1
    assert np.array_equal(rows, oversample(labels, seed))


def test_the_positive_class_weighs_negatives_over_positives():
    assert class_weights(np.array([0] * 6 + [1] * 2), 2).tolist() == [1, 3]


def test_a_class_with_no_rows_has_a_finite_weight():
    assert class_weights(np.array([0, 0, 2]), 4).tolist() == [1, 1, 2, 1]
