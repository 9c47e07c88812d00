"""Whether a model finds a report wherever it stands in a long post: each tweet is hidden among twenty negative ones."""

import numpy as np

import smm4h
from benchmarks.experiments import parser, read, run_all, scores, spread, train_and_test
from benchmarks.harness import print_table
from smm4h.data.posts import Posts
from smm4h.report.diagnostics import Answers

NEGATIVES = 20
PLACES = {"First": 0, "Middle": NEGATIVES // 2, "Last": NEGATIVES, "Anywhere": None}
# Long posts of each class.
SIZES = {"train": 400, "valid": 75}


def hidden(posts, each, place):
    """Return long posts, of which half are positive. The negatives are the same whatever the place."""
    texts, positive, random = np.array(posts.texts, object), np.array(posts.labels) == "1", np.random.default_rng(0)
    rows = np.concatenate([random.permutation(np.flatnonzero(side))[:each] for side in (positive, ~positive)])
    around = random.choice(texts[~positive], (len(rows), NEGATIVES)).tolist()
    places = random.integers(NEGATIVES + 1, size=len(rows)) if place is None else [place] * len(rows)
    joined = [" ".join([*own[:at], texts[row], *own[at:]]) for row, own, at in zip(rows, around, places, strict=True)]
    return Posts(list(map(str, rows)), joined, [posts.labels[row] for row in rows])


def measure(data, folder, place, each, model, seed):
    """Score long posts with a saved model or, given a seed, with one that is trained on such posts."""
    parts = {x: hidden(read(data / folder / f"{x}.csv"), size, place) for x, size in (SIZES | {"test": each}).items()}
    if seed:
        return scores(train_and_test(parts, {"candidates": model, "seed": seed})[0])
    saved = smm4h.load(model)
    return scores(Answers.of(parts["test"], saved.predict_proba(parts["test"].texts), saved.decision))


def main():
    """Print the scores by the tweet's place."""
    arguments = parser(__doc__)
    arguments.add_argument("--folder", default="illness-dev")
    arguments.add_argument("--each", type=int, default=200, help="the scored posts of each class")
    arguments.add_argument("--places", nargs="+", choices=PLACES, default=["First", "Last", "Middle"])
    arguments.add_argument("--saved", action="store_true", help="--model is trained already, on the tweets themselves")
    options = arguments.parse_args()
    shared, seeds = (
        {"folder": options.folder, "model": options.model, "each": options.each},
        range(1, options.seeds + 1),
    )
    jobs = [
        shared | {"place": PLACES[x], "seed": seed}
        for x in options.places
        for seed in ([0] if options.saved else seeds)
    ]
    results = np.reshape([list(x.values()) for x in run_all(measure, jobs, options)], (len(options.places), -1, 2))
    rows = ([place, *map(spread, own.T)] for place, own in zip(options.places, results, strict=True))
    print_table(["Place", "F1", "Average precision"], rows)


if __name__ == "__main__":
    main()
