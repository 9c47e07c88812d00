"""Time and memory of reading, cleaning and auditing, at the usual size and at ten times that."""

import csv
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.harness import parser, posts, print_table, timed
from smm4h.data.audit import audit_splits
from smm4h.data.duplicates import post_keys
from smm4h.data.layout import Layout
from smm4h.data.reading import load_posts, stream_posts
from smm4h.text.cleaning import clean

GROWTH = 10
TASK5_ROWS = 6_500
COLUMNS = ["Work", "Posts", "Seconds at 1x", "at 10x", "Growth", "Peak MB at 1x", "at 10x", "Growth"]


def write_posts(path: Path, data: Path, count: int, long: bool) -> None:
    """Write `count` posts, numbered so that they are all different."""
    rows = [
        (row, f"{text} {row}", label) for row, (text, label) in enumerate(zip(*posts(data, count, long), strict=True))
    ]
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "text", "label"), *rows])


def jobs(path: Path) -> dict[str, Callable[[], object]]:
    """Return each kind of work on one file, beside a CSV parser that checks nothing."""
    loaded = load_posts(path, Layout())
    parts = {"train": loaded, "valid": loaded.take(range(0, len(loaded), 10))}

    def parse() -> object:
        with path.open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    return {
        "csv.DictReader (baseline)": parse,
        "Reading": lambda: load_posts(path, Layout()),
        "Streaming": lambda: sum(1 for _ in stream_posts(path, Layout())),
        "Cleaning": lambda: clean(loaded.texts),
        "Auditing": lambda: audit_splits(parts, {name: post_keys(part.texts) for name, part in parts.items()}),
    }


def measure(work: Callable[[], object]) -> tuple[float, float]:
    """Return the seconds and the peak megabytes of `work`. Tracing memory is slow, so it has a run of its own."""
    seconds, _ = timed(work)
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return seconds, peak / 1e6


def compare(data: Path, count: int, long: bool, folder: Path) -> Iterator[list[str]]:
    """Yield a row of the table for each kind of work."""
    small, large = folder / "small.csv", folder / "large.csv"
    write_posts(small, data, count, long)
    write_posts(large, data, GROWTH * count, long)
    for (name, usual), grown in zip(jobs(small).items(), jobs(large).values(), strict=True):
        # A first call loads word lists and fills caches, so that both sizes start warm.
        grown()
        row = [name, f"{count:,} {'long' if long else 'short'}"]
        for before, after in zip(measure(usual), measure(grown), strict=True):
            row += [f"{before:.3f}", f"{after:.3f}", f"{after / before:.1f}x"]
        yield row


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--rows", type=int, default=TASK5_ROWS, help="the usual number of short posts")
    arguments = options.parse_args()
    sizes = {False: arguments.rows, True: arguments.rows // 4}
    with tempfile.TemporaryDirectory() as folder:
        rows = (row for long, count in sizes.items() for row in compare(arguments.data, count, long, Path(folder)))
        print_table(COLUMNS, rows)


if __name__ == "__main__":
    main()
