"""Shares, promises and explanations, on the development posts, with a model that was trained on the illness split."""

import argparse
from contextlib import suppress
from pathlib import Path

import numpy as np

import smm4h
from benchmarks.experiments import read
from benchmarks.harness import print_table
from smm4h.base.storage import cache_folder
from smm4h.scoring.explaining import without, words_of
from smm4h.scoring.loading import model_digest
from smm4h.scoring.resuming import SavedScores
from smm4h.selection.decision import Rule, decide
from smm4h.selection.operating_points import held_out_curves
from smm4h.selection.prevalence import powered_shares, trust

DRAWS, HELD_OUT = 500, 2000
SHARES = (0.05, 0.1, 0.15, 0.2, 0.3, 0.5)
PROMISES = [("recall", 0.9), ("recall", 0.95), ("precision", 0.8), ("precision", 0.9)]


def estimators(chances, given, truth, new_chances, new_given):
    """Return each way's share of some new posts, given a model's answers for held-out posts and for those."""

    def adjusted(answers, new):
        low, high = answers[truth == 0].mean(), answers[truth == 1].mean()
        return np.clip((new.mean() - low) / (high - low), 0, 1)

    share = prior = truth.mean()
    for _ in range(100):
        odds = share / prior * new_chances
        share = np.mean(odds / (odds + (1 - share) / (1 - prior) * (1 - new_chances)))
    return {
        "The raw share": new_given.mean(),
        "Mean probability": new_chances.mean(),
        "Adjusted count": adjusted(given, new_given),
        "Half of that adjustment": (adjusted(given, new_given) + new_given.mean()) / 2,
        "Adjusted mean probability": adjusted(chances, new_chances),
        "Expectation maximisation": share,
    }


def unaided(probabilities, truth, diseases, task):
    """Print each estimator's mean absolute error, with the model calibrated on each draw of held-out posts."""
    random, errors = np.random.default_rng(0), {}
    for _ in range(DRAWS // 5):
        held, rest = np.split(random.permutation(len(truth)), [HELD_OUT])
        decision = decide(probabilities[None, held], truth[held], task, Rule("best", 1, threshold=True))
        chances, given = decision.probabilities(probabilities[None])[:, 1], decision.predict(probabilities[None])
        positive, negative = rest[truth[rest] == 1], rest[truth[rest] == 0]
        files = [("Share", np.r_[positive[: round(2000 * x)], negative[: round(2000 * (1 - x))]]) for x in SHARES]
        for change, rows in files + [("Topic", rest[diseases[rest] == name]) for name in np.unique(diseases)]:
            for name, share in estimators(chances[held], given[held], truth[held], chances[rows], given[rows]).items():
                errors.setdefault(name, {}).setdefault(change, []).append(100 * abs(share - truth[rows].mean()))
    rows = ([name, *(f"{np.mean(each):.2f}" for each in own.values())] for name, own in errors.items())
    print_table(["Estimator", "Changed share", "Changed topic"], rows)


def aided(probabilities, truth, diseases):
    """Print the intervals' coverage and width, beside the width from the labels alone."""
    random, chances, targets = np.random.default_rng(0), probabilities[:, 1:], truth[:, None].astype(float)

    def row(labels, groups):
        found = []
        for _ in range(DRAWS):
            sample = np.isin(np.arange(len(truth)), random.choice(len(truth), labels, replace=False))
            weights = trust(chances[sample], targets[sample])
            for group in groups:
                known = chances[group & ~sample].sum(0), group.sum(), chances[group & sample], targets[group & sample]
                (_, low, high), alone = (
                    np.concatenate(powered_shares(*known, each)) for each in (weights, 0 * weights)
                )
                found.append([low <= truth[group].mean() <= high, 100 * (high - low), 100 * (alone[2] - alone[1])])
        held, width, alone = np.mean(found, axis=0)
        return [labels, len(groups), f"{held:.1%}", f"{width:.1f}", f"{alone:.1f}", f"{1 - width / alone:.0%}"]

    whole, by_disease = [truth >= 0], [diseases == name for name in np.unique(diseases)]
    cases = [(500, whole), (200, whole), (500, by_disease), (60, by_disease)]
    print_table(
        ["Labels", "Groups", "Coverage", "Width", "From the labels alone", "Narrower"], (row(*x) for x in cases)
    )


def promises(probabilities, truth, task):
    """Print how often a threshold from some posts keeps its promise on the rest."""
    random, margins = np.random.default_rng(0), task.margins(task.logits(probabilities))[:, 1]

    def row(size, goal, level):
        reached = []
        for _ in range(DRAWS):
            held, rest = np.split(random.permutation(len(truth)), [size])
            with suppress(smm4h.UserError):
                threshold = held_out_curves(probabilities[held], truth[held], held, task)["1"].threshold(
                    goal, level, ""
                )
                reached.append(task.scores(margins[rest] > threshold, truth[rest])[goal])
        kept = [f"{np.mean(np.array(reached) >= level):.0%}", f"{np.mean(reached):.3f}"] if reached else ["", ""]
        return [size, f"{goal} {level}", f"{len(reached) / DRAWS:.0%}", *kept]

    rows = (row(size, *promise) for size in (700, HELD_OUT) for promise in PROMISES)
    print_table(["Held-out posts", "Promise", "Made", "Kept", "Mean reached"], rows)


def explanations(model, texts):
    """Print how far the answer's probability falls without three driving words, and without three others."""
    random, driving = np.random.default_rng(0), [words[:3] for words in model.explain(texts)]
    others = [random.permutation(words_of(text))[: len(words)] for text, words in zip(texts, driving, strict=True)]
    whole = model.predict_proba(texts)
    falls = ((whole - model.predict_proba(map(without, texts, gone)))[:, 1].mean() for gone in (driving, others))
    print_table(["Without the driving words", "Without random words"], [[f"{100 * fall:.1f}" for fall in falls]])


def main():
    """Print the four tables."""
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--data", type=Path, required=True, help="the folder that benchmarks.real_data wrote")
    arguments.add_argument("--model", required=True)
    options = arguments.parse_args()
    model, posts = smm4h.load(options.model), read(options.data / "illness-development.csv")
    saved = SavedScores(cache_folder("counts"), [model_digest(model.folder), posts.texts])
    saved.complete(posts.texts, len(posts), lambda chunks: map(model.score, chunks), "Scoring")
    probabilities, task = np.concatenate([scored.probabilities for scored in saved]), model.decision.task
    truth, diseases = posts.classes(task), np.ravel(posts.kept)
    unaided(probabilities, truth, diseases, task)
    aided(probabilities, truth, diseases)
    promises(probabilities, truth, task)
    explanations(model, [posts.texts[row] for row in np.flatnonzero(model.decision.classes(probabilities))[:60]])


if __name__ == "__main__":
    main()
