"""Each way of training, against plain fine-tuning for two epochs, on the development posts of two data sets."""

from benchmarks.experiments import parser, read, run_all, scores, shuffled, spread, train_and_test
from benchmarks.harness import print_table

PLAIN = {"freeze": 0, "skip_easy": 0, "folds": 1}
LESS = {"freeze": 0.34, "skip_easy": 0.1}
ADAPT = LESS | {"adapt": True, "adapt.posts": 4000}
METHODS = {
    "Plain": {},
    "Raw text": {"cleaning": "none"},
    "Fully cleaned": {"cleaning": "auto"},
    "Class weights": {"balance": "weights"},
    "Lowest third frozen": {"freeze": 0.34},
    "Lower half frozen": {"freeze": 0.5},
    "Half frozen and skipped, at 4e-5": LESS | {"freeze": 0.5, "learning_rate": 4e-5, "layer_decay": 0.95},
    "Frozen and skipped": LESS,
    "That with R-Drop": LESS | {"r_drop": 1},
    "That in 3 folds": LESS | {"folds": 3},
    "That in 3 folds, all asked": LESS | {"folds": 3, "ask_all": True},
    "That in 3 folds, with linear": LESS | {"folds": 3, "linear": True},
    "That with pseudo-labels": ADAPT | {"linear": True},
    "That with masked words": ADAPT | {"adapt.ways": "masked-words"},
    "That in 3 folds, with pseudo-labels": ADAPT | {"folds": 3, "linear": True},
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
    settings = PLAIN | settings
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
        return [*figures, f"{min(result['seconds'] for result in own):,.0f}"]

    columns = [f"{folder}: {name}" for folder in options.folders for name in ("F1", "AP", "seconds")]
    print_table(
        ["Method", *columns], ([x, *(cell for y in options.folders for cell in cells(x, y))] for x in options.only)
    )


if __name__ == "__main__":
    main()
