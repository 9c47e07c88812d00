"""Each way of training, against plain fine-tuning for two epochs, on the development posts of two data sets."""

from statistics import mean

from benchmarks.experiments import parser, read, run_all, scores, shuffled, spread, train_and_test
from benchmarks.harness import print_table

METHODS = {
    "Plain": {},
    "Lowest third frozen": {"freeze": 0.34},
    "Lower half frozen": {"freeze": 0.5},
    "Easy posts skipped, under 0.1": {"skip_easy": 0.1},
    "Easy posts skipped, under 0.3": {"skip_easy": 0.3},
    "Batches of 32": {"per_device_train_batch_size": 32},
    "3 epochs": {"fewest_epochs": 3},
    "R-Drop": {"r_drop": 1},
    "Cleaned": {"cleaning": "auto"},
    "Class weights": {"balance": "weights"},
    "3 folds": {"folds": 3},
    "3 folds, with linear": {"folds": 3, "linear": True},
    "Pseudo-labels": {"adapt": True},
    "Pseudo-labels, with linear as a teacher": {"adapt": True, "linear": True},
    "Masked words": {"adapt": True, "adapt.ways": "masked-words"},
    "3 folds and pseudo-labels": {"folds": 3, "adapt": True, "linear": True},
}


def measure(data, folder, labels, model, settings, seed):
    """Train once. With `labels`, only that many training posts keep theirs, and the rest join the unlabelled ones."""
    parts = {split: read(path) for path in sorted((data / folder).glob("*.csv")) if (split := path.stem)}
    if labels:
        posts = shuffled(parts["train"] + parts.pop("valid"), seed)
        parts |= {
            "train": posts.take(range(labels)),
            "unlabelled": parts["unlabelled"] + posts.take(range(labels, len(posts))),
        }
    settings = dict(settings)
    answers, _, cost = train_and_test(
        parts, {"candidates": [model, *["linear"] * settings.pop("linear", 0)], "seed": seed} | settings
    )
    return scores(answers) | cost


def main():
    """Print a row for each method."""
    arguments = parser(__doc__)
    arguments.add_argument("--folders", nargs="+", default=["illness-dev", "stress-dev"])
    arguments.add_argument("--labels", type=int, help="keep only this many labels")
    arguments.add_argument("--only", nargs="+", choices=METHODS, default=list(METHODS), metavar="METHOD")
    options = arguments.parse_args()
    cases = [
        (seed, name, folder)
        for seed in range(1, options.seeds + 1)
        for name in options.only
        for folder in options.folders
    ]
    shared = {"labels": options.labels, "model": options.model}
    jobs = [shared | {"folder": folder, "settings": METHODS[name], "seed": seed} for seed, name, folder in cases]
    found = list(zip(cases, run_all(measure, jobs, options), strict=True))

    def cells(name, folder):
        own = [result for case, result in found if case[1:] == (name, folder)]
        figures = (spread(result[key] for result in own) for key in ("f1", "average_precision"))
        return [*figures, f"{mean(result['steps'] for result in own):,.0f}"]

    columns = [f"{folder}: {name}" for folder in options.folders for name in ("F1", "AP", "steps")]
    print_table(
        ["Method", *columns], ([x, *(cell for y in options.folders for cell in cells(x, y))] for x in options.only)
    )


if __name__ == "__main__":
    main()
