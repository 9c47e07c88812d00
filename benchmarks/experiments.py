"""What the experiments on real posts share: drawing labelled posts, training on them, and going on after a stop."""

import argparse
import json
import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import mean, stdev

import numpy as np

from smm4h.base.console import console
from smm4h.base.journal import Journal
from smm4h.base.storage import claim
from smm4h.data.assembly import assemble
from smm4h.data.layout import Layout
from smm4h.data.reading import load_posts
from smm4h.data.unlabelled import choose_unlabelled
from smm4h.recipe.loading import load_recipe
from smm4h.report.diagnostics import Answers

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def parser(doc):
    """Return a parser that has the options of every experiment."""
    options = argparse.ArgumentParser(description=doc)
    options.add_argument("--data", type=Path, required=True, help="the folder that benchmarks.real_data wrote")
    options.add_argument("--results", type=Path, required=True, help="a journal, which lets a second run go on")
    options.add_argument("--model", default=MINILM)
    options.add_argument("--seeds", type=int, default=3, help="seeds, or draws")
    options.add_argument("--workers", type=int, default=1, help="processes, of one thread each if there are several")
    return options


def _quietly(work, data, job):
    console.quiet = True
    return work(data, **job)


def run_all(work, jobs, options):
    """Return `work(data, **job)` for each job, doing only those that the journal lacks."""
    journal = Journal(options.results)
    keys = [json.dumps([work.__name__, job], sort_keys=True) for job in jobs]
    done = dict(journal)
    if options.workers > 1:
        os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
    with ProcessPoolExecutor(options.workers, multiprocessing.get_context("spawn")) as pool:
        waiting = {key: job for key, job in zip(keys, jobs, strict=True) if key not in done}
        futures = {pool.submit(_quietly, work, options.data, job): key for key, job in waiting.items()}
        for future in as_completed(futures):
            done[futures[future]] = future.result()
            journal.append([futures[future], future.result()])
    return [done[key] for key in keys]


def spread(values):
    """Write the mean and the standard deviation of fractions, in percent."""
    values = [100 * value for value in values]
    return f"{mean(values):.1f}" + (f" ± {stdev(values):.1f}" if len(values) > 1 else "")


@cache
def read(path):
    """Read a file of posts once."""
    return load_posts(path, Layout(), keep=["disease"] if "illness" in str(path) else [])


def shuffled(posts, seed):
    """Return the posts in a random order."""
    return posts.take(np.random.default_rng(seed).permutation(len(posts)))


def train_and_test(parts, settings, refit=False):
    """Run the select and adapt stages and the ensemble's, and return what ships as `Answers` for the test posts."""
    from smm4h.runs.packaging import answer_posts, parts_of, shared_manifest
    from smm4h.runs.preflight import run_needs
    from smm4h.training import stages
    from smm4h.training.corpus import Corpus
    from smm4h.training.experiment import Experiment
    from smm4h.training.leaderboard import Leaderboard
    from smm4h.training.systems import SystemBuilder

    recipe = load_recipe(None, None, {"fewest_epochs": 2} | settings)
    splits = assemble(parts, recipe.data, run_needs(recipe))
    unlabelled = choose_unlabelled(splits.unlabelled.texts, splits, recipe.adapt.posts) if splits.unlabelled else []
    corpus = replace(Corpus.of(splits, recipe.metric), unlabelled=tuple(unlabelled))
    with tempfile.TemporaryDirectory() as folder, claim(Path(folder), Path(folder)):
        experiment = Experiment(board := Leaderboard(recipe, corpus, Path(folder)))
        best = stages.select(experiment)
        if recipe.adapt.enabled:
            stages.adapt(experiment, best)
            # The method is measured whether or not the stage would have chosen it.
            board.entries = {key: entry for key, entry in board.entries.items() if entry.candidate.adaptation}
        system = SystemBuilder(board, refit).build(recipe.ensemble.method)
        shipped = parts_of(system, experiment.refit if refit else None)
        probabilities = answer_posts(system, shipped, splits.test.texts, shared_manifest(recipe, corpus.task, False))
        results = [json.loads(path.read_text())["result"] for path in Path(folder).glob("*/result.json")]
    answers = Answers.of(splits.test, probabilities, system.decision)
    return answers, system, {name: sum(result[name] for result in results) for name in ("steps", "seconds")}


def scores(answers):
    """Return F1 and mean average precision."""
    ranked = [curve.average_precision for index, curve in answers.curves.items() if index in answers.task.scored]
    return {"f1": answers.scores()["f1"], "average_precision": mean(ranked)}
