"""Fine-tuning against the stock Trainer: the same encoder, posts, batch size and settings, on a GPU if there is one."""

import tempfile
from functools import partial
from pathlib import Path
from statistics import mean, stdev

import numpy as np
import torch
from tokenizers import BertWordPieceTokenizer
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    BertConfig,
    BertModel,
    PrinterCallback,
    Trainer,
    TrainingArguments,
    set_seed,
)

from benchmarks.harness import parser, posts, print_table, timed
from smm4h.base.devices import best_device, has_bf16
from smm4h.base.pretrained import quiet_transformers
from smm4h.base.storage import claim
from smm4h.base.task import Task
from smm4h.data.layout import Layout
from smm4h.data.splits import load_splits
from smm4h.models.checkpoint import Checkpoint, tokenize
from smm4h.models.families import ModelSpec
from smm4h.training.batches import Examples
from smm4h.training.corpus import Corpus
from smm4h.training.settings import Training
from smm4h.training.trainer import fit
from smm4h.training.trial import Candidate

BATCH_SIZE = 16
MAX_LENGTH = 128
SETTINGS = {"learning_rate": 1e-4, "warmup_steps": 0.1, "lr_scheduler_type": "linear", "adam_epsilon": 1e-8}


def stock(model, tokenizer, texts, labels, folder, padding=False, **settings):
    """Train as Transformers' own examples do."""
    rows = [
        {**tokenizer(text, truncation=True, max_length=MAX_LENGTH, padding=padding), "labels": label}
        for text, label in zip(texts, labels, strict=True)
    ]
    quiet = {"save_strategy": "no", "report_to": [], "disable_tqdm": True, "use_cpu": best_device() == "cpu"}
    arguments = TrainingArguments(folder, per_device_train_batch_size=BATCH_SIZE, **quiet, **SETTINGS, **settings)
    trainer = Trainer(model, arguments, train_dataset=rows, processing_class=tokenizer)
    trainer.remove_callback(PrinterCallback)
    trainer.train()
    trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False)


def ours(model, tokenizer, texts, labels, folder, **settings):
    """Train as a trial does."""
    examples = Examples(tokenize(tokenizer, texts, MAX_LENGTH)[0], np.eye(model.config.num_labels)[labels])
    candidate = Candidate(ModelSpec("encoder"), "", Training(layer_decay=1, **SETTINGS, **settings), BATCH_SIZE)
    with claim(Path(folder), Path(folder)):
        fit(
            Checkpoint(model, tokenizer, MAX_LENGTH),
            candidate,
            Task(("",) * model.config.num_labels),
            examples,
            Path(folder),
        )


def train(way, name, texts, labels, epochs=1, seed=1):
    """Return the seconds that one way takes, loading aside, with the model and its tokenizer."""
    set_seed(seed)
    model = AutoModelForSequenceClassification.from_pretrained(name, num_labels=max(labels) + 1, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(name)
    with tempfile.TemporaryDirectory() as folder:
        seconds, _ = timed(partial(way, model, tokenizer, texts, labels, folder, num_train_epochs=epochs, seed=seed))
    return seconds, model, tokenizer


def random_bert(texts, folder):
    """Write a model of BERT-base's shape with random weights, which needs no download."""
    tokenizer = BertWordPieceTokenizer()
    tokenizer.train_from_iterator(texts, min_frequency=1, show_progress=False)
    tokenizer.save_model(folder)
    BertModel(BertConfig()).save_pretrained(folder)
    return folder


def speed(name, options):
    """Print posts a second, and our ratio to dynamic padding at the same precision."""
    ways = {
        "Padded to 128": partial(stock, padding="max_length"),
        "Length-grouped": partial(stock, train_sampling_strategy="group_by_length"),
        "Dynamic": stock,
        "smm4h": partial(ours, bf16=False),
    }
    if has_bf16(best_device()):
        ways |= {"Dynamic, bf16": partial(stock, bf16=True), "smm4h, bf16": partial(ours, bf16=True)}
    for way in ways.values():
        train(way, name, *posts(options.data, BATCH_SIZE))

    def row(count, long):
        sample = posts(options.data, count, long)
        rates = {title: count / train(way, name, *sample)[0] for title, way in ways.items()}
        ratios = (rates[title] / rates[title.replace("smm4h", "Dynamic")] for title in ways if "smm4h" in title)
        cells = [*(f"{rate:.0f}" for rate in rates.values()), ", ".join(f"{ratio:.2f}x" for ratio in ratios)]
        return [f"{count:,} {'long' if long else 'short'}", *cells]

    sizes = [
        (most // part, long) for most, long in ((options.posts, False), (options.posts // 2, True)) for part in (5, 1)
    ]
    print_table(["Posts", *ways, "Ratio"], (row(*size) for size in sizes))


def quality(name, options):
    """Print validation F1 over seeds, for the stock Trainer and for ours at its default precision."""
    corpus = Corpus.of(load_splits(options.data, Layout()), "binary")

    def row(title, way):
        scores = []
        for seed in range(options.seeds):
            _, model, tokenizer = train(way, name, *posts(options.data, options.posts), epochs=2, seed=seed)
            texts, classes = corpus.held_out()
            logits, _ = Checkpoint(model, tokenizer, MAX_LENGTH).logits(texts)
            scores.append(corpus.task.f1(logits.argmax(1), classes))
        return [title, f"{mean(scores):.3f} ± {stdev(scores):.3f}"]

    print_table(["Trainer", "Validation F1"], (row(*pair) for pair in {"Stock": stock, "smm4h": ours}.items()))


def main():
    """Run the comparison that the options ask for."""
    arguments = parser(__doc__)
    arguments.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2", help="an encoder, or `random`")
    arguments.add_argument("--posts", type=int, default=640, help="the number of short posts in the large input")
    arguments.add_argument("--seeds", type=int, help="compare F1 over this many seeds, instead of speed")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as folder, quiet_transformers():
        name = random_bert(posts(options.data, 5000)[0], folder) if options.model == "random" else options.model
        (quality if options.seeds else speed)(name, options)


if __name__ == "__main__":
    main()
