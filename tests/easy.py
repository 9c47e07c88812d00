"""Posts that a tiny random encoder learns in a few steps, and the settings with which it does."""

import csv
import json
import random

from smm4h.base.storage import claim
from smm4h.base.task import Task
from smm4h.data.assembly import Needs
from smm4h.data.layout import Layout
from smm4h.data.splits import load_splits
from smm4h.recipe.loading import load_recipe
from smm4h.training.corpus import Corpus
from smm4h.training.experiment import Experiment
from smm4h.training.leaderboard import Leaderboard

FILLER = ["the", "news", "today", "people", "cases", "vaccine", "day", "home", "and", "of", "@someone", "💊"]
FAST = {"learning_rate": 1e-2, "num_train_epochs": 4, "layer_decay": 1, "max_length": 32, "folds": 1}


def posts(count, seed):
    """A third are positive and say "fever". One label in twelve is wrong, so that models differ."""
    draw = random.Random(seed)
    for row in range(count):
        positive = row % 3 == 0
        words = [*draw.choices(FILLER, k=draw.randint(4, 8)), *["fever", "cough", "fever"] * positive]
        draw.shuffle(words)
        yield f"0{seed}{row}", " ".join(words), str(int(positive != (draw.random() < 1 / 12)))


def write_csv(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "text", "label"), *rows])
    return path


def write_splits(folder):
    folder.mkdir(exist_ok=True)
    for seed, (name, count) in enumerate({"train": 97, "valid": 45, "test": 31}.items()):
        write_csv(folder / f"{name}.csv", posts(count, seed))
    return folder


def experiment_in(folder, data, **settings):
    with claim(folder, folder):
        folds = settings.get("folds", 1)
        corpus = Corpus.of(load_splits(data, Layout(), Needs(True, folds, folds)), "binary")
        return Experiment(Leaderboard(load_recipe(None, None, FAST | settings), corpus, folder))


def as_options(settings):
    texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in settings.items()}
    return [word for key, value in texts.items() for word in ("--set", f"{key}={value}")]


def staged(model, **more):
    """Settings that take `task5` through all five stages in seconds."""
    search = {"search.trials": 4, "learning_rates": [5e-3, 2e-2], "options": ["weights", "oversample"]}
    return FAST | search | {"candidates": [model, "linear"]} | more


def summary_of(folder):
    return json.loads((folder / "summary.json").read_text())


def results_of(folder):
    return {key: summary_of(folder)[key] for key in ("validation", "estimate", "ensemble", "search", "tables")}


def task_of(classes, metric="binary", positive=1):
    return Task(tuple(map(str, range(classes))), metric, positive)


SYMPTOMS = {"cough": 0.4, "fever": 0.3, "pill": 0.12}


def posts_with_several_labels(count, seed):
    """Each post names its labels. Some have none."""
    draw = random.Random(seed)
    for row in range(count):
        labels = [label for label, share in SYMPTOMS.items() if draw.random() < share]
        words = [*draw.choices(FILLER[:-2], k=draw.randint(4, 8)), *labels * 2]
        draw.shuffle(words)
        yield f"{seed}{row}", " ".join(words), json.dumps(labels)


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_rows(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path
