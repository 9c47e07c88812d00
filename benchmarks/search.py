"""A search that stops hopeless trials against one that runs each to its end, or one Ray worker against two."""

import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import parser, print_table, timed
from smm4h.base.cluster import ray_workers
from smm4h.base.storage import claim
from smm4h.data.layout import Layout
from smm4h.data.splits import load_splits
from smm4h.recipe.loading import load_recipe
from smm4h.training.corpus import Corpus
from smm4h.training.experiment import Experiment
from smm4h.training.leaderboard import Leaderboard
from smm4h.training.search import run_search


def search(options, seed, prune, workers=None):
    """Search from nothing, and return the trials' results."""
    splits = load_splits(options.data, Layout())
    train, valid = (
        posts.take(range(0, len(posts), -(-len(posts) // options.posts))) for posts in (splits.train, splits.valid)
    )
    corpus = Corpus.of(replace(splits, train=train, valid=valid), "binary")
    # Table 7's two decades of learning rate, moved up to where a small encoder's best lies.
    settings = {"search.trials": options.trials, "prune": prune, "seed": seed, "learning_rates": [1e-5, 1e-3]}
    recipe = load_recipe(
        None, None, settings | {"num_train_epochs": options.epochs, "balance": "weights", "pool_size": 1}
    )
    with tempfile.TemporaryDirectory() as folder, claim(Path(folder), Path(folder)):
        experiment = Experiment(Leaderboard(recipe, corpus, Path(folder)), workers)
        return [entry.result for entry in run_search(experiment, [experiment.candidate(options.model)])]


def pruning(options):
    """Print the steps that each search took, and the best scores that it found."""

    def row(seed, prune):
        results = search(options, seed, prune)
        scores = [result.scores for result in results if result.finished]
        best = f"{min(each['brier'] for each in scores):.4f}", f"{max(each['f1'] for each in scores):.3f}"
        return [seed, "stopping early" if prune else "to the end", sum(result.steps for result in results), *best]

    rows = (row(seed, prune) for seed in options.seeds for prune in (False, True))
    print_table(["Seed", "Trials run", "Steps", "Best Brier score", "Best F1"], rows)


def scaling(options):
    """Print the time of the same search on one one-core worker and on two, once both have imported torch."""
    with ray_workers("local") as workers:
        workers.count = 2
        search(type(options)(**vars(options) | {"trials": 2, "epochs": 0.1}), 0, False, workers)
        seconds = {}
        for workers.count in (1, 2):
            seconds[workers.count], _ = timed(lambda: search(options, options.seeds[0], False, workers))
    rows = ([count, f"{took:.0f}", f"{seconds[1] / took:.2f}x"] for count, took in seconds.items())
    print_table(["Workers", "Seconds", "Ratio"], rows)


def main():
    """Run the comparison that the options ask for."""
    arguments = parser(__doc__)
    arguments.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    arguments.add_argument("--posts", type=int, default=500, help="the most training posts, and validation posts")
    arguments.add_argument("--epochs", type=float, default=2)
    arguments.add_argument("--trials", type=int, default=20)
    arguments.add_argument("--seeds", type=int, nargs="+", default=[1])
    arguments.add_argument("--ray", action="store_true", help="compare numbers of workers instead")
    options = arguments.parse_args()
    (scaling if options.ray else pruning)(options)


if __name__ == "__main__":
    main()
