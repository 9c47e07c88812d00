import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from smm4h.base.task import Task


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=20))
@example([(0, 0), (2, 2)])
@example([(0, 0), (1, 0), (2, 2)])
def test_scores_agree_with_scikit_learn_even_when_a_class_is_absent(rows):
    predicted, labels = np.array(rows).T
    for kind, options in [("binary", {"labels": [1], "average": "macro"}), ("macro", {}), ("micro", {})]:
        expected = precision_recall_fscore_support(labels, predicted, zero_division=0, **{"average": kind, **options})
        scores = Task(tuple("abcd"), kind).scores(predicted, labels)
        assert [scores["precision"], scores["recall"], scores["f1"]] == pytest.approx(expected[:3])
        assert scores.get(f"{kind}_f1", scores["f1"]) == Task(tuple("abcd"), kind).f1(predicted, labels)


def test_a_stack_of_predictions_gives_a_stack_of_true_by_predicted_counts():
    random = np.random.default_rng(0)
    predicted, labels = random.integers(3, size=(4, 30)), random.integers(3, size=30)
    assert np.array_equal(
        Task(tuple("abc")).confusion(predicted, labels), [confusion_matrix(labels, each) for each in predicted]
    )
