"""A compressed model against five of its run's members through `pipeline()`: their speed, and the F1 of both."""

import random
import sys
import tempfile
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from benchmarks.harness import POSTS_IN_A_LONG_ONE, parser, print_table, timed
from benchmarks.predict import best_batch_size, open_pipeline
from smm4h import clean, load
from smm4h.data.splits import open_splits
from smm4h.distillation.compress import describe
from smm4h.models.manifest import Manifest
from smm4h.runs.finished import compress_run
from smm4h.scoring.loading import Classifier, locate

MEMBERS = 5


def five_members(run: Path) -> list[Path]:
    """Return the run's heaviest-weighted Transformers members, repeated if there are fewer than five."""
    folder = locate(run)
    members = sorted(Manifest.read(folder).members, key=lambda member: -member.weight)
    folders = [folder / member.folder for member in members] or [folder]
    neural = [each for each in folders if Manifest.read(each).kind == "transformers"][:MEMBERS]
    if not neural:
        sys.exit("The run's model has no member that pipeline() can run.")
    names = ", ".join(name for each in neural for name in Manifest.read(each).base_models)
    print(f"Members: {names}." + f" The run has {len(neural)}, repeated to make {MEMBERS}." * (len(neural) < MEMBERS))
    return list(islice(cycle(neural), MEMBERS))


def stock_seconds(folder: Path, texts: list[str], counts: list[int]) -> list[float]:
    """Time one member on each number of posts, at its best batch size, with loading and cleaning left out."""
    classify, cleaned = open_pipeline(folder), clean(texts, Manifest.read(folder).cleaning)
    batch_size = best_batch_size(classify, cleaned[: counts[0]])
    return [timed(partial(classify, cleaned[:count], batch_size=batch_size))[0] for count in counts]


def speed_rows(members: list[Path], compressed: Classifier, unseen: list[str], most: int):
    """Time both on posts that the screen was not fitted to. A repeated member is timed once and counted each time."""
    for name, joined in ("short", 1), ("long", POSTS_IN_A_LONG_ONE):
        stream = cycle(unseen)
        texts = [" ".join(islice(stream, joined)) for _ in range(most // joined)]
        counts = [max(1, len(texts) // 8), len(texts)]
        seconds = {folder: stock_seconds(folder, texts, counts) for folder in set(members)}
        for at, count in enumerate(counts):
            theirs = sum(seconds[folder][at] for folder in members)
            ours, _ = timed(partial(compressed.predict_proba, texts[:count]))
            yield [f"{count:,} {name}", f"{count / theirs:,.1f}", f"{count / ours:,.0f}", f"{theirs / ours:.1f}x"]


def main() -> None:
    """Compress the run unless that has been done, then compare."""
    arguments = parser(__doc__)
    arguments.add_argument("--run", type=Path, help="a finished run; without it, task5's quick preset is run on --data")
    arguments.add_argument("--compressed", type=Path, help="what `smm4h compress` made of that run")
    arguments.add_argument("--posts", type=int, default=256, help="the number of short posts in the large input")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as work:
        run, folder = options.run or Path(work, "run"), options.compressed or Path(work, "compressed")
        if not options.run:
            from smm4h.pipeline import run as run_recipe

            run_recipe("task5", data=options.data, preset="quick", out=run)
        if not options.compressed:
            print(describe(compress_run(run, folder, None, {})))
        compressed, unseen = load(folder), open_splits(run / "posts").valid.texts
        random.Random(0).shuffle(unseen)
        rows = speed_rows(five_members(run), compressed, unseen, options.posts)
        print()
        print_table(["Posts", "Five pipelines, posts/s", "Compressed, posts/s", "Ratio"], rows)
        ours, theirs = compressed.manifest.scores, Manifest.read(locate(run)).scores
        pairs = {split: (theirs[split]["f1"], ours[split]["f1"]) for split in ours if split in theirs}
        print()
        print_table(
            ["Split", "The run's model, F1", "Compressed, F1", "Points lost"],
            ([split, f"{a:.3f}", f"{b:.3f}", f"{100 * (a - b):.1f}"] for split, (a, b) in pairs.items()),
        )


if __name__ == "__main__":
    main()
