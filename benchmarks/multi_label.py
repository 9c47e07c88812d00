"""Several labels a post: `smm4h train` against the stock Trainer, at its defaults and a threshold of one half."""

import tempfile
from pathlib import Path

import numpy as np

import smm4h
from benchmarks.experiments import parser, read, run_all, spread
from benchmarks.harness import print_table
from smm4h.base.task import Task
from smm4h.runs.request import single_recipe
from smm4h.runs.single import train_files


def ours(data, folder, model, seed, settings):
    """Return macro and micro F1."""
    with tempfile.TemporaryDirectory() as work:
        train_files(
            single_recipe(model, {"seed": seed} | settings), [data / folder / "train.csv"], [], Path(work, "model")
        )
        result = smm4h.evaluate(Path(work, "model"), data / folder / "test.csv")
    return [result["macro_f1"], result["micro_f1"]]


def stock(data, folder, model, seed, settings):
    """The same, for Transformers' own way."""
    from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments, set_seed

    train, test = (read(data / folder / f"{split}.csv") for split in ("train", "test"))
    task = Task.of(sorted({name for own in train.names() for name in own}), "macro", None, multi_label=True)
    set_seed(seed)
    tokenizer = AutoTokenizer.from_pretrained(model)
    network = AutoModelForSequenceClassification.from_pretrained(
        model, num_labels=task.size, problem_type=task.problem_type
    )

    def rows(posts):
        targets = task.targets(posts.classes(task)).tolist()
        return [
            {**tokenizer(text, truncation=True), "labels": own} for text, own in zip(posts.texts, targets, strict=True)
        ]

    with tempfile.TemporaryDirectory() as work:
        arguments = TrainingArguments(work, seed=seed, save_strategy="no", disable_tqdm=True, **settings)
        trainer = Trainer(network, arguments, train_dataset=rows(train), processing_class=tokenizer)
        trainer.train()
        result = task.scores(task.decide(trainer.predict(rows(test)).predictions), test.classes(task))
    return [result["macro_f1"], result["micro_f1"]]


def train(data, way, **job):
    """Train in one of the two ways."""
    return (ours if way == "ours" else stock)(data, **job)


def main():
    """Print a row for each way."""
    arguments = parser(__doc__)
    arguments.add_argument("--folder", default="stress-multi")
    arguments.add_argument("--rates", type=float, nargs="*", default=[], help="also give the stock Trainer these")
    options = arguments.parse_args()
    ways = {"smm4h train": ("ours", {})}
    if options.model != "linear":
        ways |= {"The stock Trainer": ("stock", {})}
        ways |= {f"The stock Trainer at {rate:g}": ("stock", {"learning_rate": rate}) for rate in options.rates}
    seeds = [{"folder": options.folder, "model": options.model, "seed": seed + 1} for seed in range(options.seeds)]
    jobs = [each | {"way": way, "settings": settings} for way, settings in ways.values() for each in seeds]
    results = np.reshape(run_all(train, jobs, options), (len(ways), -1, 2))
    print_table(
        ["Way", "Macro F1", "Micro F1"], ([name, *map(spread, own.T)] for name, own in zip(ways, results, strict=True))
    )


if __name__ == "__main__":
    main()
