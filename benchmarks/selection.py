"""What each ensemble method looks like on the rows that chose it, what it really scores, and how good the estimate is.

The predictions must be on rows that no model was trained or tuned on. They are split many times into a validation set
and the rest. F1 is that of class 1 for two classes, and macro F1 for more.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np

from benchmarks.harness import print_table
from smm4h.base.task import Task
from smm4h.runs.finished import reopen
from smm4h.runs.packaging import Part, shared_manifest
from smm4h.selection.decision import Rule, decide
from smm4h.selection.estimate import CrossValidation
from smm4h.selection.settings import Method
from smm4h.training.systems import SystemBuilder

METHODS = get_args(Method)
# The values of a rule's `calibrate` and `threshold`.
VARIANTS = {"plain": (False, False), "calibrated": (True, False), "calibrated, threshold": (True, True)}


@dataclass(frozen=True)
class Predictions:
    """Saved predictions, and the validation rows of each split."""

    probabilities: np.ndarray
    labels: np.ndarray
    task: Task
    splits: list[np.ndarray]

    def outcomes(self, rule: Rule) -> np.ndarray:
        """Return three rows with a value for each split: F1 on the validation rows, F1 on the rest, and members."""
        results = []
        for seen in self.splits:
            choice = decide(self.probabilities[:, seen], self.labels[seen], self.task, rule)
            predicted = choice.predict(self.probabilities)
            looks = self.task.f1(predicted[seen], self.labels[seen])
            real = self.task.f1(np.delete(predicted, seen), np.delete(self.labels, seen))
            results.append((looks, real, np.count_nonzero(choice.weights)))
        return np.transpose(results)

    def judge_estimate(self, rule: Rule) -> list[str]:
        """Return the estimate's mean signed error, that of the validation score, the coverage and the mean width."""
        looks, real, _ = self.outcomes(rule)
        made = [
            CrossValidation(self.probabilities[:, seen], self.labels[seen], seen, self.task, rule.judge).estimate(rule)
            for seen in self.splits
        ]
        f1, low, high = np.transpose([(each.f1, each.low, each.high) for each in made])
        errors = 100 * (f1 - real)
        return [
            f"{errors.mean():+.2f} ± {errors.std() / np.sqrt(len(errors)):.2f}",
            f"{100 * (looks - real).mean():+.2f}",
            f"{((low <= real) & (real <= high)).mean():.1%}",
            f"{100 * (high - low).mean():.1f}",
        ]


def method_rows(saved: Predictions, pool_size: int) -> Iterator[list[str]]:
    """Yield a line for each method, with "looks like / really is" for each variant."""
    for method in METHODS:
        means = [saved.outcomes(Rule(method, pool_size, *variant)).mean(1) for variant in VARIANTS.values()]
        yield [method, f"{means[0][2]:.1f}", *(f"{100 * looks:.2f} / {100 * real:.2f}" for looks, real, _ in means)]


def predictions(source: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return a run's pool's test probabilities and the classes, or a file's `probabilities` and `labels`."""
    if source.is_file():
        with np.load(source) as saved:
            return saved["probabilities"].astype(np.float64), saved["labels"]
    run = reopen(source, {})
    shared, test = shared_manifest(run.recipe, run.board.corpus.task, False), run.splits.test
    parts = [Part(entry.candidate, entry.folders[0], 1) for entry in SystemBuilder(run.board).pool]
    each = [part.probabilities(test.texts, shared) for part in parts]
    return np.array(each), test.classes(run.board.corpus.task)


def main() -> None:
    """Print both tables."""
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("source", type=Path, help="a run with a labelled test file, or an .npz of predictions")
    options.add_argument("--splits", type=int, default=200)
    options.add_argument("--validation-rows", type=int, default=700)
    options.add_argument("--pool-size", type=int, default=15)
    options.add_argument("--estimate", nargs="*", choices=METHODS, default=["power-set", "greedy"], help="for which")
    options.add_argument("--variant", choices=VARIANTS, default="calibrated, threshold", help="for the estimate")
    arguments = options.parse_args()

    probabilities, labels = predictions(arguments.source)
    models, rows, classes = probabilities.shape
    if rows <= arguments.validation_rows:
        options.error(f"the file has only {rows} rows: lower --validation-rows")
    random = np.random.default_rng(0)
    splits = [random.permutation(rows)[: arguments.validation_rows] for _ in range(arguments.splits)]
    saved = Predictions(probabilities, labels, Task(("",) * classes, "binary" if classes == 2 else "macro"), splits)

    print(f"{models} models, {rows} rows, {len(splits)} splits. F1 in points: looks like / really is.\n")
    print_table(["Method", "Members", *VARIANTS], method_rows(saved, arguments.pool_size))
    print(f"\nErrors against the held-out F1, in points ({arguments.variant}).\n")
    rules = [Rule(method, arguments.pool_size, *VARIANTS[arguments.variant]) for method in arguments.estimate]
    columns = ["Method", "Estimate (± standard error)", "Validation score", "Interval's coverage", "Interval's width"]
    print_table(columns, ([rule.method, *saved.judge_estimate(rule)] for rule in rules))


if __name__ == "__main__":
    main()
