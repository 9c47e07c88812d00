"""How well the expected F1 predicts the score on other posts, over repeated draws of the labelled ones."""

from collections import Counter

import numpy as np
from sklearn.metrics import f1_score

from benchmarks.experiments import parser, read, run_all, shuffled, train_and_test
from benchmarks.harness import print_table

TEST_POSTS, RARITY = 5627, 12
STRESS = ["stress-dev/train", "stress-dev/valid", "stress-dev/test"]
# The posts, the number of labels, and whether one model is trained on them all, as `train` does with few.
CASES = {
    "Task 5's size": ("illness", 7251, False),
    "500 labels": ("illness", 500, True),
    "Nine classes, 500 labels": ("stress", 500, True),
    "Nine classes, six of them rare": ("rare", 500, True),
}


def pool(data, name):
    """Return labelled posts that are in no test split."""
    files = ["illness/train", "illness/valid", "illness-development"]
    first, *others = (read(data / f"{x}.csv") for x in (files if name == "illness" else STRESS))
    return sum(others, first)


def draw(data, posts, labels, refit, model, seed):
    """Train on one draw, and score the other posts. Where classes are made rare, their test posts weigh that little."""
    everything = shuffled(pool(data, posts), seed)
    common = [name for name, _ in Counter(pool(data, posts).labels).most_common(3)]
    weights = np.array([1 if posts != "rare" or label in common else 1 / RARITY for label in everything.labels])
    rows = np.flatnonzero(np.random.default_rng(seed).random(len(weights)) < weights)[:labels]
    train, rest = everything.take(rows), np.arange(rows[-1] + 1, len(weights))[:TEST_POSTS]
    rest = rest[np.isin(np.array(everything.labels)[rest], train.labels)]
    settings = {"candidates": model, "folds": 5 if refit and model == "linear" else 3, "seed": seed}
    answers, system, _ = train_and_test({"train": train, "test": everything.take(rest)}, settings, refit)
    test = f1_score(answers.classes, answers.predicted, average=answers.task.metric, sample_weight=weights[rest])
    return {"test": test, "held_out": system.held_out["f1"], **vars(system.estimate)}


def main():
    """Print the errors in points."""
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=CASES, default=list(CASES), metavar="CASE")
    options = arguments.parse_args()
    cases = [dict(zip(("posts", "labels", "refit"), CASES[name], strict=True)) for name in options.only]
    jobs = [case | {"model": options.model, "seed": seed} for seed in range(options.seeds) for case in cases]
    results = run_all(draw, jobs, options)

    def row(at, name):
        own = {key: 100 * np.array([result[key] for result in results[at :: len(cases)]]) for key in results[0]}
        test, held = own["test"], (own["low"] <= own["test"]) & (own["test"] <= own["high"])
        figures = [f"{test.mean():.1f}", f"{np.mean(own['held_out'] - test):+.1f}", f"{np.mean(own['f1'] - test):+.1f}"]
        return [
            name,
            *figures,
            f"{np.abs(own['f1'] - test).mean():.1f}",
            f"{np.mean(own['high'] - own['low']):.1f}",
            f"{held.mean():.0%}",
        ]

    columns = [
        "Posts",
        "Test F1",
        "Held-out score's bias",
        "Estimate's bias",
        "Its absolute error",
        "Width",
        "Coverage",
    ]
    print_table(columns, (row(*each) for each in enumerate(options.only)))


if __name__ == "__main__":
    main()
