import numpy as np
import pytest
from sklearn.metrics import average_precision_score, precision_recall_fscore_support

from smm4h.report.diagnostics import class_curves, class_scores, confident_mistakes, reliability
from tests.report.example import answers_of, example_run


def test_class_scores_and_areas_agree_with_scikit_learn():
    _, labels, probabilities, predicted = answers = example_run("abc")[2]
    np.testing.assert_allclose(class_scores(answers).T, precision_recall_fscore_support(labels, predicted))
    for index, curve in class_curves(probabilities, labels).items():
        assert curve.average_precision == pytest.approx(
            average_precision_score(labels == index, probabilities[:, index])
        )


@pytest.mark.parametrize("positive", [0, 1, None])
def test_calibration_error_tells_honest_probabilities_from_overconfident_ones(positive):
    random = np.random.default_rng(0)
    chance = random.random(20_000)
    labels = (random.random(len(chance)) < chance).astype(int)
    honest = np.column_stack([1 - chance, chance])
    assert reliability(honest, labels, positive).error < 0.02
    assert reliability(honest.round(), labels, positive).error == pytest.approx(0.25, abs=0.02)


def test_mistakes_come_surest_first():
    probabilities = np.array([[0.4, 0.6], [0.01, 0.99], [0.9, 0.1], [0.2, 0.8]])
    assert confident_mistakes(answers_of("ab", [0, 1, 1, 0], probabilities)).tolist() == [2, 3, 0]
