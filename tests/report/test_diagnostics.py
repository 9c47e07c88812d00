from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, precision_recall_fscore_support

from tests.easy import task_of
from tests.report.example import answers_of, example_run


def test_class_scores_and_areas_agree_with_scikit_learn():
    answers = example_run("abc")[1]
    for index, expected in enumerate(np.transpose(precision_recall_fscore_support(answers.classes, answers.predicted))):
        own = answers.class_scores(index)
        assert [own[key] for key in ("precision", "recall", "f1", "posts")] == pytest.approx(expected)
        area = average_precision_score(answers.classes == index, answers.probabilities[:, index])
        assert own["average_precision"] == pytest.approx(area)


@pytest.mark.parametrize("task", [task_of(2, positive=0), task_of(2), task_of(2, "macro")])
def test_calibration_error_tells_honest_probabilities_from_overconfident_ones(task):
    random = np.random.default_rng(0)
    chance = random.random(20_000)
    labels = (random.random(len(chance)) < chance).astype(int)
    honest = replace(answers_of("01", labels, np.column_stack([1 - chance, chance])), task=task)
    assert honest.reliability().error < 0.02
    assert replace(honest, probabilities=honest.probabilities.round()).reliability().error == pytest.approx(
        0.25, abs=0.02
    )


def test_mistakes_come_surest_first():
    probabilities = np.array([[0.4, 0.6], [0.01, 0.99], [0.9, 0.1], [0.2, 0.8]])
    assert answers_of("ab", [0, 1, 1, 0], probabilities).mistakes().tolist() == [2, 3, 0]
