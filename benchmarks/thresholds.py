"""How true `smm4h train`'s probabilities are, and how near its threshold is to the best one, as positives get rare."""

import csv
import io
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score, precision_recall_curve

import smm4h
from benchmarks.harness import parser, print_table
from smm4h.data.layout import Layout
from smm4h.data.splits import load_splits
from smm4h.runs.request import single_recipe
from smm4h.runs.single import train_files


def thinned(posts, share, random):
    """Keep every negative, and a random draw of the positives that makes up `share`."""
    positive = np.array(posts.labels) == "1"
    count = round(share / (1 - share) * (~positive).sum()) if share else positive.sum()
    return posts.take(sorted([*np.flatnonzero(~positive), *random.permutation(np.flatnonzero(positive))[:count]]))


def one_draw(splits, model, share, seed):
    """Return the test posts' share of positives, their mean probability, the F1, and the best threshold's F1."""
    random = np.random.default_rng(seed)
    train, valid, test = (thinned(posts, share, random) for posts in (splits.train, splits.valid, splits.test))
    with tempfile.TemporaryDirectory() as work, redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        files = [Path(work, name) for name in ("train.csv", "valid.csv")]
        for file, posts in zip(files, (train, valid), strict=True):
            with file.open("w", encoding="utf-8", newline="") as out:
                csv.writer(out).writerows([("text", "label"), *zip(posts.texts, posts.labels, strict=True)])
        train_files(single_recipe(model, {}), files[:1], files[1:], Path(work, "model"))
        trained = smm4h.load(Path(work, "model"))
        probabilities, truth = trained.predict_proba(test.texts), np.array(test.labels) == "1"
    precision, recall, _ = precision_recall_curve(truth, probabilities[:, 1])
    best = np.max(2 * precision * recall / np.maximum(precision + recall, 1e-9))
    return truth.mean(), probabilities[:, 1].mean(), f1_score(truth, trained.decision.classes(probabilities)), best


def main():
    """Print a row for each share of positives."""
    arguments = parser(__doc__)
    arguments.add_argument("--model", default="linear")
    arguments.add_argument("--shares", type=float, nargs="+", default=[0.005, 0.02, 0.07, 0.1, 0], help="0 keeps all")
    arguments.add_argument("--draws", type=int, default=10)
    options = arguments.parse_args()
    splits = load_splits(options.data, Layout())

    def row(share):
        draws = 100 * np.array(
            [one_draw(splits, options.model, share, seed) for seed in range(options.draws if share else 1)]
        )
        (truth, _, f1, best), error = draws.mean(0), np.abs(draws[:, 0] - draws[:, 1]).mean()
        return [f"{truth:.1f}%", f"{error:.2f}", f"{f1:.1f}", f"{best:.1f}", f"{f1 / best:.0%}"]

    print_table(
        ["Positives", "Error of the mean probability", "F1", "Best threshold's F1", "Share of it"],
        map(row, options.shares),
    )


if __name__ == "__main__":
    main()
