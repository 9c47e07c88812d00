"""What `suggest` saves, and whether a run's sheet of doubtful labels finds labels that were flipped."""

import io
import tempfile
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np

import smm4h
from benchmarks.experiments import parser, read, run_all, spread
from benchmarks.harness import print_table
from benchmarks.real_data import read as read_rows
from benchmarks.real_data import write
from smm4h.data.splits import splits_from_files
from smm4h.runs.request import single_recipe
from smm4h.runs.single import needs_of, train_one

# The size of each round's sheet. The first is all random.
PLANS = {
    "1,000 random": [1000],
    "2,000 random": [2000],
    "1,000 suggested, in 4 rounds": [250] * 4,
    "1,000 suggested, in 9 rounds": [200, *[100] * 8],
}
# An encoder trains once a round, at a fraction of the cost. Every plan's threshold then comes from the validation file.
ONE_TRAINING = {"folds": 1, "r_drop": 0}
FLIPPED, TOP = 0.05, 100


def label_in_rounds(data, work, rounds, model, seed):
    """Label sheets from the training posts' own labels, training after each. Return the sheets and the last model."""
    posts, sheets, trained = data / "illness/train.csv", [], None
    truth = dict(zip(read(posts).ids, read(posts).labels, strict=True))
    recipe = single_recipe(model, {"seed": seed} | ({"folds": 5} if model == "linear" else ONE_TRAINING))
    valid = [data / "illness/valid.csv"] * (recipe.folds == 1)
    for number, size in enumerate(rounds):
        rows = smm4h.suggest(posts, size, model=trained, labelled=sheets, seed=seed)
        sheets.append(work / f"{number}.csv")
        write(sheets[-1], [row | {"label": truth[row["id"]]} for row in rows])
        trained = work / f"model-{number}"
        train_one(recipe, partial(splits_from_files, sheets, valid, recipe.data, needs_of(recipe)), trained)
    return sheets, trained


def study(data, rounds, model, seed, scored):
    """Return the last model's F1."""
    with tempfile.TemporaryDirectory() as work:
        _, trained = label_in_rounds(data, Path(work), rounds, model, seed)
        return smm4h.evaluate(trained, data / scored / "test.csv")["f1"]


def own_sheets(data, model, seed):
    """Count with the sheets that trained the model, and ask it for a recall. Return what held, and the width."""
    posts, new = data / "illness/train.csv", read(data / "illness-dev/test.csv")
    with tempfile.TemporaryDirectory() as work:
        sheets, trained = label_in_rounds(data, Path(work), [400, 250], model, seed)
        row, found = smm4h.count(trained, posts, labelled=sheets)[1], smm4h.load(trained).predict(new.texts, recall=0.9)
    recall = np.mean([given == "1" for given, label in zip(found, new.labels, strict=True) if label == "1"])
    return [
        row["low"] <= read(posts).labels.count("1") / len(read(posts)) <= row["high"],
        row["high"] - row["low"],
        float(recall >= 0.9),
    ]


def flips(data, model, seed):
    """Return the share of the sheet's first rows whose labels were flipped."""
    rows = read_rows(data / "illness/train.csv")
    flipped = {
        rows[row]["id"] for row in np.random.default_rng(seed).permutation(len(rows))[: round(FLIPPED * len(rows))]
    }
    with tempfile.TemporaryDirectory() as work:
        write(Path(work, "train.csv"), [row | {"label": int(row["label"]) ^ (row["id"] in flipped)} for row in rows])
        with redirect_stdout(io.StringIO()):
            run = smm4h.run(
                "staged", Path(work, "train.csv"), "cpu", Path(work, "run"), "select", {"candidates": model}
            )
        return np.mean([key in flipped for key in smm4h.read_posts(run / "doubtful_labels.csv")["id"][:TOP]])


def main():
    """Print F1 for each plan, or one of the other measures."""
    arguments = parser(__doc__)
    arguments.add_argument("--scored", default="illness-dev", help="the folder whose test posts are scored")
    arguments.add_argument("--only", nargs="+", choices=PLANS, default=list(PLANS), metavar="PLAN")
    arguments.add_argument("--flips", action="store_true")
    arguments.add_argument("--own-sheets", action="store_true")
    options = arguments.parse_args()
    seeds = [{"model": options.model, "seed": seed} for seed in range(1, options.seeds + 1)]
    if options.own_sheets:
        means = 100 * np.mean(run_all(own_sheets, seeds, options), axis=0)
        print_table(["The share's coverage", "Width", "Recall 0.9 kept"], [[f"{each:.1f}" for each in means]])
        return
    if options.flips:
        print(f"Flips among the first {TOP}: {spread(run_all(flips, seeds, options))}")
        return
    jobs = [each | {"rounds": PLANS[plan], "scored": options.scored} for plan in options.only for each in seeds]
    results = np.reshape(run_all(study, jobs[::-1], options)[::-1], (len(options.only), -1))
    print_table(["Labels", "F1"], zip(options.only, map(spread, results), strict=True))


if __name__ == "__main__":
    main()
