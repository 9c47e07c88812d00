"""How well the expected F1 predicts the score on other posts, over repeated draws of the labelled ones."""

import numpy as np

from benchmarks.experiments import parser, read, run_all, shuffled, train_and_test
from benchmarks.harness import print_table

TEST_POSTS = 5627
# The posts, the number of labels, and whether one model is trained on them all, as `train` does with few.
CASES = {
    "Task 5's size": ("illness", 7251, False),
    "500 labels": ("illness", 500, True),
    "Nine classes, 500 labels": ("stress", 500, True),
    "Nine classes, six of them rare": ("rare", 500, True),
}


def pool(data, name):
    """Return labelled posts that are in no test split."""
    if name == "illness":
        return (
            read(data / "illness/train.csv") + read(data / "illness/valid.csv") + read(data / "illness-development.csv")
        )
    posts = (
        read(data / "stress-dev/train.csv") + read(data / "stress-dev/valid.csv") + read(data / "stress-dev/test.csv")
    )
    common = sorted(set(posts.labels), key=lambda label: (-posts.labels.count(label), label))[:3]
    return posts.take(
        row for row, label in enumerate(posts.labels) if name == "stress" or label in common or row % 12 == 0
    )


def draw(data, posts, labels, refit, model, seed):
    """Train on one draw, and score the next posts."""
    everything = shuffled(pool(data, posts), seed)
    train, test = (
        everything.take(range(labels)),
        everything.take(range(labels, min(len(everything), labels + TEST_POSTS))),
    )
    test = test.take(row for row, label in enumerate(test.labels) if label in set(train.labels[:labels]))
    folds = 5 if refit and model == "linear" else 3
    answers, system, _ = train_and_test(
        {"train": train, "test": test}, {"candidates": model, "folds": folds, "seed": seed}, refit
    )
    return {"test": answers.scores()["f1"], "held_out": system.held_out["f1"], **vars(system.estimate)}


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
