"""`smm4h predict` against an expert's loop over the same model, or its memory at two sizes."""

import argparse
import csv
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.harness import parser, posts, print_table, timed
from smm4h import clean, load
from smm4h.base.task import Task
from smm4h.models import linear
from smm4h.models.manifest import Manifest
from smm4h.scoring.loading import locate
from smm4h.scoring.predict import predict_file

# On a GPU, and on a CPU.
BATCH_SIZES = (128, 512), (16, 32)
PIPELINE = "import sys, transformers; transformers.pipeline('text-classification', sys.argv[1])('a post')"
# A child's ru_maxrss starts from its parent's peak, which would hide its own. VmHWM does not.
PREDICT_AND_REPORT = """
import sys
from smm4h.scoring.predict import predict_file
predict_file(*sys.argv[1:])
print(open("/proc/self/status").read())
"""


def write_posts(path: Path, texts: list[str], count: int) -> Path:
    """Write `count` rows, repeating the posts as needed."""
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerow(["id", "text"])
        csv.writer(file).writerows(enumerate(islice(cycle(texts), count)))
    return path


def expert_scorer(folder: Path) -> Callable[..., np.ndarray]:
    """Load a saved model with 16-bit weights where the hardware has them, to score posts in batches by length."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    from smm4h.base.devices import best_device, has_bf16

    dtype = torch.bfloat16 if has_bf16(device := best_device()) else torch.float32
    model = AutoModelForSequenceClassification.from_pretrained(folder, dtype=dtype).to(device)
    tokenizer, manifest = AutoTokenizer.from_pretrained(folder), Manifest.read(folder)

    @torch.inference_mode()
    def score(texts: list[str], batch_size: int = 1, raw: bool = False) -> np.ndarray:
        texts = texts if raw else clean(texts, manifest.cleaning)
        rows = tokenizer(texts, truncation=True, max_length=manifest.max_length)["input_ids"]
        order = np.argsort(list(map(len, rows)))
        batches = (order[start : start + batch_size] for start in range(0, len(rows), batch_size))
        padded = (tokenizer.pad({"input_ids": [rows[row] for row in x]}, return_tensors="pt") for x in batches)
        logits = torch.cat([model(**batch.to(device)).logits for batch in padded])
        return logits.float().softmax(-1).cpu().numpy()[order.argsort()]

    return score


def expert(folder: Path, texts: list[str], batch_size: int, raw: bool = False) -> np.ndarray:
    """Load a model and score posts."""
    return expert_scorer(folder)(texts, batch_size, raw)


def waits(folder: Path, texts: list[str], work: Path) -> None:
    """Print the median wait for one post: from a loaded model, and from a new process."""
    scorers = partial(expert_scorer(folder), raw=True), load(folder).predict_proba
    loaded = [[1000 * timed(partial(score, [text]))[0] for score in scorers] for text in texts]
    files = [write_posts(work / "in.csv", texts, 1), "--out", work / "out.csv"]
    commands = [
        [sys.executable, *words] for words in (["-c", PIPELINE, folder], ["-m", "smm4h", "predict", folder, *files])
    ]
    run = partial(subprocess.run, check=True, capture_output=True)
    started = [[timed(partial(run, command))[0] for command in commands] for _ in range(3)]
    rows = {"Loaded, ms": loaded, "A new process, s": started}.items()
    print_table(
        ["One post", "Expert", "smm4h"], ([name, *(f"{x:.1f}" for x in np.median(own, 0))] for name, own in rows)
    )


def untrained_encoder(name: str, folder: Path) -> Path:
    """Save an encoder under a random head, which is as fast as a trained one."""
    from smm4h.models import encoders
    from smm4h.models.families import ModelSpec

    spec, task = ModelSpec(name), Task(("0", "1"))
    style, length = spec.style(None), encoders.defaults(spec, (), 256).max_length
    encoders.build(spec, task, style, length).save(folder)
    own = {"cleaning": style, "max_length": length, "mixed_precision": True}
    Manifest(kind="transformers", labels=[*task.labels], metric="macro", **own).save(folder)
    return folder


def speed(options: argparse.Namespace, work: Path) -> None:
    """Time both from a saved model and raw posts. Only ours also checks the weights, and reads and writes a file."""
    from benchmarks.training import random_roberta
    from smm4h.base.devices import best_device

    encoder = (
        random_roberta(posts(options.data, 7000)[0], str(work)) if options.encoder == "random" else options.encoder
    )
    folder = locate(options.model) if options.model else untrained_encoder(encoder, work / "model")
    probe = posts(options.data, options.posts // 8)[0]
    # The first is run twice, to warm up.
    sizes = BATCH_SIZES[best_device() == "cpu"]
    batch_size = min(sizes[:1] + sizes, key=lambda size: timed(partial(expert, folder, probe, size))[0])
    predict_file(folder, write_posts(work / "in.csv", probe, 8), work / "out.csv")

    def compare(long: bool, count: int) -> list[str]:
        texts, _ = posts(options.data, count, long)
        theirs, expected = timed(partial(expert, folder, texts, batch_size))
        ours, _ = timed(partial(predict_file, folder, write_posts(work / "in.csv", texts, count), work / "out.csv"))
        labels = np.loadtxt(work / "out.csv", dtype=str, delimiter=",", skiprows=1, usecols=1, ndmin=1)
        agreed = np.mean(labels == np.array(Manifest.read(folder).labels)[expected.argmax(1)])
        raw, _ = timed(partial(expert, folder, texts, batch_size, raw=True))
        rates = [f"{count / ours:,.1f}", f"{raw / ours:.2f}x", f"{theirs / ours:.2f}x"]
        return [f"{count:,} {'long' if long else 'short'}", *rates, f"{agreed:.1%}"]

    inputs = [(False, options.posts // 8), (False, options.posts), (True, options.posts // 4)]
    print(f"The expert's best batch size is {batch_size}.")
    columns = ["Posts", "smm4h, posts/s", "Against the expert", "If the expert cleans as we do", "Same label"]
    print_table(columns, (compare(*x) for x in inputs))
    waits(folder, probe[:100], work)


def memory(options: argparse.Namespace, work: Path) -> None:
    """Measure a new process at each size. With no --model it uses a linear one, so that a million posts are quick."""
    texts, labels = posts(options.data, 2000)
    folder = locate(options.model) if options.model else work / "model"
    if not options.model:
        linear.fit(texts, np.eye(max(labels) + 1)[labels], Task(("",) * (max(labels) + 1))).save(folder)
        Manifest(kind="linear", labels=[str(label) for label in range(max(labels) + 1)], metric="macro").save(folder)

    def measure(count: int) -> list[str]:
        file = write_posts(work / "in.csv", texts, count)
        command = [sys.executable, "-c", PREDICT_AND_REPORT, folder, file, work / "out.csv"]
        seconds, status = timed(partial(subprocess.check_output, command, text=True))
        return [f"{count:,}", f"{seconds:.1f}", f"{int(status.split('VmHWM:')[1].split()[0]) / 1024:,.0f}"]

    print_table(["Posts", "Seconds", "Peak memory, MB"], map(measure, options.sizes))


def main() -> None:
    """Run the comparison that the options ask for."""
    arguments = parser(__doc__)
    arguments.add_argument("--model", help="a saved model to use; for speed, a single Transformers model")
    arguments.add_argument(
        "--encoder", default="FacebookAI/roberta-base", help="with no --model: an encoder, or `random`"
    )
    arguments.add_argument("--posts", type=int, default=1600, help="the number of short posts in the large input")
    arguments.add_argument("--memory", action="store_true", help="measure peak memory instead of speed (Linux)")
    arguments.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000], help="posts, for --memory")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as work:
        (memory if options.memory else speed)(options, Path(work))


if __name__ == "__main__":
    main()
