"""A made-up run to report on."""

from dataclasses import asdict

import numpy as np
from scipy.special import softmax

from smm4h.base.task import Task
from smm4h.data.posts import Posts
from smm4h.report.diagnostics import Answers
from smm4h.report.tables import Table


def answers_of(names, labels, probabilities, text="invented post number {}."):
    task = Task(tuple(names), "binary" if len(names) == 2 else "macro")
    rows = np.arange(len(labels))
    posts = Posts(list(map(str, rows)), [text.replace("{}", str(row)) for row in rows], [names[x] for x in labels])
    return Answers(task, posts, np.array(labels), rows, probabilities, probabilities.argmax(1))


def example_run(names=("0", "1"), rows=300, text="invented post number {}.", **changes):
    """Return `write_report`'s arguments after the folder: a summary and answers."""
    random = np.random.default_rng(0)
    labels = random.integers(len(names), size=rows)
    probabilities = softmax(2 * (random.normal(size=(rows, len(names))) + 2 * np.eye(len(names))[labels]), axis=1)
    scores = {"f1": 0.871, "precision": 0.9, "recall": 0.844, "macro_f1": 0.92, "micro_f1": 0.95}
    stages = [["Select", "org/encoder", 0.812, 0.8, 0.824, None], ["Ensemble", "greedy", 0.871, 0.9, 0.844, "+5.9"]]
    statuses = random.choice(["finished", "stopped", "failed"], size=20, p=[0.6, 0.3, 0.1]).tolist()
    summary = {
        "format_version": 1,
        "recipe": "task5",
        "preset": "cpu",
        "sample": False,
        "folds": 1,
        "multi_label": False,
        "labels": list(names),
        "positive": names[1] if len(names) == 2 else None,
        "metric": "binary" if len(names) == 2 else "macro",
        "data": {
            "train": 6554,
            "valid": rows,
            "test": 500,
            "unlabelled": 0,
            "audit": {"duplicate_posts": 17, "conflicting_labels": 2},
            "notes": ["train.csv: left out 3 rows that repeat a validation post."],
        },
        "validation": scores,
        "estimate": {"f1": 0.846, "low": 0.793, "high": 0.889},
        "test": scores | {"f1": 0.838, "low": 0.811, "high": 0.862},
        "ensemble": {"method": "greedy", "members": [{"trial": "5f3a", "model": "org/encoder", "weight": 1.0}]},
        "tables": [
            asdict(
                Table("stages", "Stages", ["Stage", "Winner", "F1", "Precision", "Recall", "Gain"], stages, "A note.")
            ),
            asdict(Table("cleaning", "Cleaning", ["Style", "F1"], [["none", 0.777], ["plain", 0.788]])),
        ],
        "search": [
            {"trial": f"t{index}", "f1": None if status == "failed" else random.uniform(0.7, 0.85), "status": status}
            for index, status in enumerate(statuses)
        ],
        "size_curve": [{"size": n, "validation": 0.88 - 0.03 / n, "held_out": 0.85 - 0.02 / n} for n in range(1, 8)],
        "command": "smm4h run task5 --data posts",
        "settings": {"seed": 7, "search": {"trials": 20}},
        "versions": {"smm4h": "0.1.0", "torch": "2.13.0"},
        "seconds": 3723.4,
    }
    return summary | changes, answers_of(names, labels, probabilities, text)
