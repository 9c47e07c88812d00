"""A run's model and its compressed one, against its members and a stock int8 ONNX export of a base-sized one."""

import argparse
import math
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from benchmarks.harness import print_table, timed
from smm4h import clean, load
from smm4h.data.splits import open_splits
from smm4h.models.encoders import BASE_WIDTH, read_config
from smm4h.models.manifest import Manifest
from smm4h.scoring.loading import locate

BATCH_SIZE = 16
STOCK = "Stock int8 ONNX of one member"


def heaviest_encoder(model, widest=math.inf):
    """Return the folder of the model, or of its heaviest member that Transformers can load."""
    members = sorted(Manifest.read(model).members, key=lambda member: -member.weight)
    folders = [model / member.folder for member in members] or [model]
    encoders = (x for x in folders if Manifest.read(x).kind == "transformers")
    return next((x for x in encoders if read_config(str(x)).hidden_size <= widest), None) or sys.exit("It has none.")


def stock_scorer(folder, work):
    """Export and quantise as the libraries' guides do, and return a function from posts to probabilities."""
    model, manifest = AutoModelForSequenceClassification.from_pretrained(folder).eval(), Manifest.read(folder)
    tokenizer, names = AutoTokenizer.from_pretrained(folder), ["input_ids", "attention_mask"]
    example = tuple(tokenizer(["a b c", "d"], padding=True, return_tensors="pt")[name] for name in names)
    axes = {name: {0: "batch", 1: "length"} for name in names}
    torch.onnx.export(model, example, work / "full.onnx", input_names=names, dynamic_axes=axes, dynamo=False)
    quantize_dynamic(work / "full.onnx", work / "int8.onnx", weight_type=QuantType.QInt8, reduce_range=True)
    session = onnxruntime.InferenceSession(work / "int8.onnx")

    def score(texts, raw=False):
        texts = texts if raw else clean(texts, manifest.cleaning)
        rows = tokenizer(texts, truncation=True, max_length=manifest.max_length)["input_ids"]
        order = np.argsort(list(map(len, rows)))
        batches = np.array_split(order, range(BATCH_SIZE, len(order), BATCH_SIZE))
        padded = (tokenizer.pad({"input_ids": [rows[row] for row in batch]}, return_tensors="np") for batch in batches)
        logits = np.concatenate([session.run(None, {name: batch[name] for name in names})[0] for batch in padded])
        return manifest.decision.probabilities(manifest.decision.task.probabilities(logits[order.argsort()])[None])

    return score


def main():
    """Print each model's speed, F1 and recall. Loading is left out."""
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("run", type=Path, help="a finished run with a labelled test file")
    arguments.add_argument("compressed", type=Path, help="what `smm4h compress` made of it")
    arguments.add_argument("--posts", type=int, default=2000)
    options = arguments.parse_args()
    teacher, small, test = (
        load(options.run),
        load(options.compressed),
        open_splits(options.run / "posts").test.labelled(),
    )
    test, heaviest = test.take(range(min(options.posts, len(test)))), load(heaviest_encoder(locate(options.run)))
    member = heaviest_encoder(locate(options.run), BASE_WIDTH)
    task, found = teacher.decision.task, {}
    with tempfile.TemporaryDirectory() as work:
        stock, alone = stock_scorer(member, Path(work)), load(member)
        ways = {
            STOCK: (partial(stock, raw=True), alone.decision),
            "The same, cleaning as we do": (stock, alone.decision),
            "That member, by smm4h": (alone.predict_proba, alone.decision),
            "The heaviest member": (heaviest.predict_proba, heaviest.decision),
            "The run's model": (teacher.predict_proba, teacher.decision),
            "Compressed": (small.predict_proba, small.decision),
        }
        for name, (score, decision) in ways.items():
            seconds, probabilities = timed(partial(score, test.texts))
            found[name] = len(test) / seconds, task.scores(decision.classes(probabilities), test.classes(task))
    stock = found[STOCK][0]
    rows = (
        [name, f"{speed:,.1f}", f"{speed / stock:.2f}x", *(f"{100 * scores[key]:.1f}" for key in ("f1", "recall"))]
        for name, (speed, scores) in found.items()
    )
    print_table(["Model", "Posts/s", "Speed", "F1", "Recall"], rows)


if __name__ == "__main__":
    main()
