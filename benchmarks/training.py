"""Fine-tuning against an expert's Trainer: 16 bits where the hardware has them, length grouping and fused AdamW.

The expert takes two epochs in batches of 16, and smm4h its defaults. Both are timed from a name to saved weights.
"""

import tempfile
import warnings
from functools import partial
from pathlib import Path
from statistics import mean

import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PrinterCallback,
    RobertaConfig,
    RobertaModel,
    Trainer,
    TrainerCallback,
    TrainingArguments,
    set_seed,
    trainer,
)

import smm4h
from benchmarks.experiments import spread
from benchmarks.harness import parser, posts, print_table, timed
from benchmarks.real_data import write
from smm4h.base.console import console
from smm4h.base.devices import best_device, has_bf16
from smm4h.base.journal import Journal
from smm4h.base.pretrained import quiet_transformers
from smm4h.base.task import Task
from smm4h.data.layout import Layout
from smm4h.data.reading import load_posts
from smm4h.data.splits import load_splits
from smm4h.models import checkpoint
from smm4h.recipe.loading import parse_overrides
from smm4h.runs.request import single_recipe
from smm4h.runs.single import train_files

COUNTED_STEPS = range(10, 20)


def stock(name, texts, labels, folder, seed, expert=True):
    """Train as Transformers' own examples do, with the settings that make that fastest or with none."""
    set_seed(seed)
    # Kernels from the Hub would need a connection.
    options = {"num_labels": max(labels) + 1, "dtype": torch.float32, "use_kernels": False}
    model = AutoModelForSequenceClassification.from_pretrained(name, **options)
    tokenizer = AutoTokenizer.from_pretrained(name)
    encoded = tokenizer(texts, truncation=True, max_length=512)["input_ids"]
    rows = [{"input_ids": ids, "labels": label} for ids, label in zip(encoded, labels, strict=True)]
    settings = {"save_strategy": "no", "disable_tqdm": True, "use_cpu": best_device() == "cpu", "seed": seed}
    settings |= {"per_device_train_batch_size": 16, "num_train_epochs": 2, "learning_rate": 3e-5, "warmup_steps": 0.1}
    if expert:
        settings |= {"bf16": has_bf16(best_device()), "train_sampling_strategy": "group_by_length"}
    training = Trainer(model, TrainingArguments(folder, **settings), train_dataset=rows, processing_class=tokenizer)
    training.remove_callback(PrinterCallback)
    training.train()
    training.save_model(folder / "model")


def ours(name, texts, labels, folder, seed, valid, settings):
    """Run `smm4h train`, which also scores the validation posts, calibrates and estimates."""
    write(folder / "train.csv", [{"text": text, "label": label} for text, label in zip(texts, labels, strict=True)])
    own = {"folds": 1, "seed": seed, "keep_overlap": True} | settings
    train_files(single_recipe(name, own), [folder / "train.csv"], [valid], folder / "model")


def random_roberta(texts, folder):
    """Write a model of RoBERTa-base's shape with random weights, which needs no download."""
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(
        texts, special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<mask>"], show_progress=False
    )
    tokenizer.save_model(folder)
    RobertaModel(RobertaConfig(vocab_size=50265, max_position_embeddings=514, type_vocab_size=1)).save_pretrained(
        folder
    )
    return folder


class Counting(TrainerCallback):
    """Counts the GPU's operations in some steps, and the times that the host waits for it."""

    found = ()

    def on_step_end(self, args, state, control, **_):
        if state.global_step == COUNTED_STEPS.start:
            self.caught = warnings.catch_warnings(record=True, action="always")
            self.waits, self.profile = self.caught.__enter__(), torch.profiler.profile()
            self.profile.start()
            torch.cuda.set_sync_debug_mode("warn")
        elif state.global_step == COUNTED_STEPS.stop:
            torch.cuda.set_sync_debug_mode("default")
            self.profile.stop()
            self.caught.__exit__()
            launched = sum(event.device_type == torch.autograd.DeviceType.CUDA for event in self.profile.events())
            waits = sum("synchronizing" in str(each.message) for each in self.waits)
            Counting.found = [f"{count / len(COUNTED_STEPS):,.0f}" for count in (launched, waits)]


def measure(way, name, sample, seed, test):
    """Return the seconds, and the F1 on any test posts."""
    with tempfile.TemporaryDirectory() as work:
        seconds, _ = timed(partial(way, name, *sample, folder := Path(work), seed))
        if not test:
            return seconds, None
        if (folder / "model/smm4h.json").exists():
            return seconds, smm4h.evaluate(folder / "model", test)["f1"]
        task, scored = Task(("0", "1")), load_posts(test, Layout())
        logits, _ = checkpoint.load(folder / "model", 512, mixed=True).logits(scored.texts)
        return seconds, task.f1(task.decide(logits), scored.classes(task))


def main():
    """Print the comparison that the options ask for."""
    arguments = parser(__doc__)
    arguments.add_argument("--model", default="FacebookAI/roberta-base", help="an encoder, or `random`")
    arguments.add_argument("--posts", type=int, help="the number of posts. Default: all")
    arguments.add_argument("--long", action="store_true", help="join four posts into each")
    arguments.add_argument("--test", type=Path, help="a file on which to compare F1")
    arguments.add_argument("--seeds", type=int, default=1)
    arguments.add_argument("--plain", action="store_true", help="also time the Trainer in float32, with no grouping")
    arguments.add_argument("--count", action="store_true", help="count a GPU's operations and waits in a step")
    arguments.add_argument("--results", type=Path, help="a journal, which lets a second run on this machine go on")
    arguments.add_argument("--set", action="append", default=[], help="a setting for smm4h")
    options, console.quiet = arguments.parse_args(), True
    valid = next(options.data.glob("valid.*"))
    sample = posts(options.data, options.posts or len(load_splits(options.data, Layout()).train), options.long)
    ways = {"Expert": stock, "smm4h": partial(ours, valid=valid, settings=parse_overrides(options.set))}
    ways |= {"Stock defaults": partial(stock, expert=False)} if options.plain else {}
    with tempfile.TemporaryDirectory() as folder, quiet_transformers():
        name = random_roberta(posts(options.data, 7000)[0], folder) if options.model == "random" else options.model
        if options.count:
            trainer.DEFAULT_CALLBACKS.append(Counting)
            rows = ([title, *(measure(way, name, sample, 1, None) and Counting.found)] for title, way in ways.items())
            print_table(["Way", "Operations a step", "Waits"], rows)
            return
        for way in ways.values() if best_device() != "cpu" else []:
            measure(way, name, posts(options.data, 64), 1, None)
        found, journal = {title: [] for title in ways}, Journal(options.results or Path(folder, "journal"))
        for seed in range(1, options.seeds + 1):
            for title, way in ways.items():
                key = str([title, options.model, len(sample[0]), options.long, options.set, options.test, seed])
                if key not in dict(journal):
                    journal.append([key, measure(way, name, sample, seed, options.test)])
                found[title].append(dict(journal)[key])
    seconds = {title: mean(each[0] for each in own) for title, own in found.items()}
    f1 = {title: spread(each[1] for each in own) if options.test else "" for title, own in found.items()}
    print_table(
        ["Way", "Seconds", "Speed", "F1"],
        ([x, f"{seconds[x]:.1f}", f"{seconds['Expert'] / seconds[x]:.2f}x", f1[x]] for x in ways),
    )


if __name__ == "__main__":
    main()
