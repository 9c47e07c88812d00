"""A trial's validation scores, as an `evaluate` module that needs no download."""

import datasets
import evaluate
import numpy as np

from smm4h.base.task import Task
from smm4h.selection.ranking import brier_score


class PostScores(evaluate.Metric):
    """F1, precision, recall, the loss, and a Brier score that a shifted class prior does not move."""

    def _info(self) -> evaluate.MetricInfo:
        columns = {
            "predictions": datasets.List(datasets.Value("float64")),
            "references": datasets.List(datasets.Value("int32")),
        }
        return evaluate.MetricInfo(description=self.__doc__, citation="", features=datasets.Features(columns))

    def _compute(self, predictions: list[list[float]], references: list[list[int]], task: Task) -> dict[str, float]:
        logits, classes = np.array(predictions), task.classes_of(references)
        brier = brier_score(task.probabilities(logits), classes, task)
        log_loss = float(task.loss(logits, task.outcomes(task.targets(classes)))) / len(classes)
        return task.scores(task.decide(logits), classes) | {"brier": brier, "log_loss": log_loss}


def score_logits(logits: np.ndarray, classes: np.ndarray, task: Task) -> dict[str, float]:
    """Score a model's logits against the true classes, with no threshold moved."""
    positions = [np.flatnonzero(row).tolist() for row in task.targets(classes)]
    return PostScores(keep_in_memory=True).compute(predictions=logits.tolist(), references=positions, task=task)
