"""`smm4h predict` at full precision against `pipeline()` at its best batch size, or its memory at two sizes."""

import argparse
import csv
import subprocess
import sys
import tempfile
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.harness import parser, posts, print_table, timed
from smm4h import clean
from smm4h.models import linear
from smm4h.models.manifest import Manifest
from smm4h.scoring.loading import locate
from smm4h.scoring.predict import predict_file

BATCH_SIZES = (1, 4, 8, 16, 32, 64)
PROBE_POSTS = 64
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


def open_pipeline(folder: Path):
    """Return the stock way to score cleaned posts with a saved model."""
    from transformers import pipeline

    from smm4h.models.registry import register_models

    register_models()
    classify = pipeline("text-classification", str(folder), top_k=None)
    return partial(classify, truncation=True, max_length=Manifest.read(folder).max_length)


def best_batch_size(classify, cleaned: list[str]) -> int:
    """Try each batch size on the first few posts."""
    classify(cleaned[:4])
    return min(BATCH_SIZES, key=lambda size: timed(partial(classify, cleaned[:PROBE_POSTS], batch_size=size))[0])


def untrained_encoder(name: str, folder: Path) -> Path:
    """Save an encoder under a random head, which is as fast as a trained one."""
    from smm4h.base.task import Task
    from smm4h.models import encoders
    from smm4h.models.families import ModelSpec

    spec, task = ModelSpec(name), Task(("0", "1"))
    style, length = spec.style("auto"), encoders.defaults(spec, (), 256).max_length
    encoders.build(spec, task, style, length).save(folder)
    Manifest(kind="transformers", labels=[*task.labels], metric="macro", cleaning=style, max_length=length).save(folder)
    return folder


def speed(options: argparse.Namespace, work: Path) -> None:
    """Time both from a saved model and raw posts. Only ours also reads and writes a file."""
    folder = locate(options.model) if options.model else untrained_encoder(options.encoder, work / "model")
    manifest = Manifest.read(folder)

    def stock(texts: list[str], batch_size: int) -> list[float]:
        answers = open_pipeline(folder)(clean(texts, manifest.cleaning), batch_size=batch_size)
        return [next(each["score"] for each in answer if each["label"] == manifest.labels[0]) for answer in answers]

    def compare(long: bool, count: int, batch_size: int) -> list[str]:
        texts, _ = posts(options.data, count, long)
        theirs, expected = timed(partial(stock, texts, batch_size))
        ours, _ = timed(partial(predict_file, folder, write_posts(work / "in.csv", texts, count), work / "out.csv"))
        gap = np.abs(np.loadtxt(work / "out.csv", delimiter=",", skiprows=1, usecols=2) - expected).max()
        rates = [f"{count / theirs:,.0f}", f"{count / ours:,.0f}", f"{theirs / ours:.2f}x"]
        return [f"{count:,} {'long' if long else 'short'}", str(batch_size), *rates, f"{gap:.0e}"]

    def rows():
        for long, most in (False, options.posts), (True, options.posts // 4):
            probe = clean(posts(options.data, min(PROBE_POSTS, most), long)[0], manifest.cleaning)
            batch_size = best_batch_size(open_pipeline(folder), probe)
            yield from (compare(long, count, batch_size) for count in (max(2, most // 8), most))

    print_table(["Posts", "Best batch", "pipeline(), posts/s", "smm4h, posts/s", "Ratio", "Largest gap in p"], rows())


def memory(options: argparse.Namespace, work: Path) -> None:
    """Measure a new process at each size. With no --model it uses a linear one, so that a million posts are quick."""
    texts, labels = posts(options.data, 2000)
    folder = locate(options.model) if options.model else work / "model"
    if not options.model:
        linear.fit(texts, np.eye(max(labels) + 1)[labels]).save(folder)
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
    arguments.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2", help="used with no --model")
    arguments.add_argument("--posts", type=int, default=1600, help="the number of short posts in the large input")
    arguments.add_argument("--memory", action="store_true", help="measure peak memory instead of speed (Linux)")
    arguments.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000], help="posts, for --memory")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as work:
        (memory if options.memory else speed)(options, Path(work))


if __name__ == "__main__":
    main()
