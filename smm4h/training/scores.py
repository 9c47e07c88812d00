"""A trial's validation scores, as an `evaluate` module that needs no download."""

import datasets
import evaluate
import numpy as np
from scipy.special import log_softmax, softmax

from smm4h.selection.calibration import fit_calibration
from smm4h.selection.metrics import Metric


class PostScores(evaluate.Metric):
    """F1, precision, recall, the loss, and a Brier score that a shifted class prior does not move."""

    def _info(self) -> evaluate.MetricInfo:
        columns = {"predictions": datasets.List(datasets.Value("float64")), "references": datasets.Value("int32")}
        return evaluate.MetricInfo(description=self.__doc__, citation="", features=datasets.Features(columns))

    def _compute(self, predictions: list[list[float]], references: list[int], metric: Metric) -> dict[str, float]:
        probabilities, labels = softmax(np.array(predictions), axis=1), np.array(references)
        errors = fit_calibration(probabilities, labels).apply(probabilities) - np.eye(metric.classes)[labels]
        log_loss = -log_softmax(np.array(predictions), axis=1)[np.arange(len(labels)), labels].mean()
        losses = {"brier": float((errors**2).sum(1).mean()), "log_loss": float(log_loss)}
        return metric.scores(probabilities.argmax(1), labels) | losses


def score_logits(logits: np.ndarray, labels: np.ndarray, metric: Metric) -> dict[str, float]:
    """Score a model's logits against the true classes."""
    module = PostScores(keep_in_memory=True)
    return module.compute(predictions=logits.tolist(), references=labels.tolist(), metric=metric)
