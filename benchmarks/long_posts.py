"""Whether a model finds a report wherever it stands in a long post: each tweet is hidden among twenty negative ones."""

import numpy as np

from benchmarks.experiments import parser, read, run_all, scores, spread, train_and_test
from benchmarks.harness import print_table
from smm4h.data.posts import Posts

NEGATIVES = 20
PLACES = {"First": 0, "Middle": NEGATIVES // 2, "Last": NEGATIVES, "Anywhere": None}
# Long posts of each class.
SIZES = {"train": 1000, "valid": 120, "test": 600}


def hidden(posts, each, place):
    """Return long posts, of which half are positive. The negatives are the same whatever the place."""
    texts, positive, random = np.array(posts.texts, object), np.array(posts.labels) == "1", np.random.default_rng(0)
    rows = np.concatenate([random.permutation(np.flatnonzero(side))[:each] for side in (positive, ~positive)])
    around = random.choice(texts[~positive], (len(rows), NEGATIVES)).tolist()
    places = random.integers(NEGATIVES + 1, size=len(rows)) if place is None else [place] * len(rows)
    joined = [" ".join([*own[:at], texts[row], *own[at:]]) for row, own, at in zip(rows, around, places, strict=True)]
    return Posts(list(map(str, rows)), joined, [posts.labels[row] for row in rows])


def measure(data, folder, place, long_training, model, seed):
    """Train on long posts or on the tweets themselves, and score long posts."""
    tweets = {split: read(data / folder / f"{split}.csv") for split in SIZES}
    long = {split: hidden(posts, SIZES[split], place) for split, posts in tweets.items()}
    parts = long if long_training else tweets | {"test": long["test"]}
    return scores(train_and_test(parts, {"candidates": model, "seed": seed})[0])


def main():
    """Print F1 by the tweet's place."""
    arguments = parser(__doc__)
    arguments.add_argument("--folder", default="illness-dev")
    options = arguments.parse_args()
    seeds = [{"folder": options.folder, "model": options.model, "seed": seed + 1} for seed in range(options.seeds)]
    jobs = [
        each | {"place": at, "long_training": long}
        for long in (True, False)
        for at in PLACES.values()
        for each in seeds
    ]
    results = np.reshape([result["f1"] for result in run_all(measure, jobs, options)], (2, len(PLACES), -1))
    print_table(
        ["Trained on", *PLACES],
        ([x, *map(spread, own)] for x, own in zip(["Such posts", "Tweets"], results, strict=True)),
    )


if __name__ == "__main__":
    main()
