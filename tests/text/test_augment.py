import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from smm4h.text.augment import oversample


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
