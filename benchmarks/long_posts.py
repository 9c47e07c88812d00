"""Whether a model finds a report wherever it stands in a long post: each post is hidden among negative ones."""

import numpy as np
from sklearn.metrics import average_precision_score, f1_score

import smm4h
from benchmarks.harness import parser, print_table
from smm4h.data.layout import Layout
from smm4h.data.splits import load_splits


def main():
    """Print the scores with the post first, in the middle and last, among the same negatives each time."""
    arguments = parser(__doc__)
    arguments.add_argument("--model", required=True, help="A model that was trained on --data")
    arguments.add_argument("--split", default="test")
    arguments.add_argument("--negatives", type=int, default=20)
    arguments.add_argument("--each", type=int, default=300, help="The most posts of each class")
    options = arguments.parse_args()
    posts, model = getattr(load_splits(options.data, Layout()), options.split), smm4h.load(options.model)
    texts, positive, random = np.array(posts.texts, object), np.array(posts.labels) == "1", np.random.default_rng(0)
    rows = np.concatenate([random.permutation(np.flatnonzero(side))[: options.each] for side in (positive, ~positive)])
    around = random.choice(texts[~positive], (len(rows), options.negatives))

    def row(name, place):
        hidden = [" ".join(parts) for parts in np.insert(around, place, texts[rows], axis=1)]
        probabilities = model.predict_proba(hidden)
        f1 = f1_score(positive[rows], model.decision.classes(probabilities))
        return [name, f"{100 * f1:.1f}", f"{100 * average_precision_score(positive[rows], probabilities[:, 1]):.1f}"]

    places = {"First": 0, "Middle": options.negatives // 2, "Last": options.negatives}
    print_table(["Place", "F1", "Average precision"], (row(*each) for each in places.items()))


if __name__ == "__main__":
    main()
