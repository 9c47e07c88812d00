"""Time and memory of streaming a compressed Reddit dump, beside a bare `json.loads` loop over the same lines."""

import itertools
import json
import multiprocessing
import random
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import zstandard

from benchmarks.harness import parser, posts, print_table, timed
from smm4h.data.layout import Layout
from smm4h.data.posts import stream_posts

COLUMNS = ["Records", "Fields", "Reader", "Seconds", "CPU seconds", "CPU against the loop", "Peak MB"]
# A dump's record has some fifty fields, and a filtered one only those that are read.
OTHER_FIELDS = (0, 45)
FILLERS = [None, False, 0, "public", []]


def write_dump(path: Path, texts: list[str], count: int, others: int) -> None:
    """Write submissions and comments by turns, each with `others` fields that are not read."""
    draw = random.Random(0)
    unread = {f"other_field_{at}": value for at, value in zip(range(others), itertools.cycle(FILLERS))}
    with zstandard.open(path, "wt", encoding="utf-8") as file:
        for number in range(count):
            body = "[removed]" if draw.random() < 0.05 else draw.choice(texts)
            record = {"id": f"{number:x}", "author": f"u{draw.getrandbits(32):x}", "subreddit": "health"}
            record |= {"body": body} if number % 2 else {"title": draw.choice(texts)[:60], "selftext": body}
            file.write(json.dumps(record | {"created_utc": 1_700_000_000 + number} | unread) + "\n")


def bare_loop(path: Path) -> None:
    """Unpack and parse each line, and nothing more."""
    with zstandard.open(path, "rt", encoding="utf-8") as file:
        for line in file:
            json.loads(line)


def streaming(path: Path) -> None:
    """Read each post as `predict` does."""
    for _ in stream_posts(path, Layout()):
        pass


def measure(reader: Callable[[Path], None], path: Path) -> tuple[float, float, float]:
    """Return the seconds, the CPU seconds and, from Linux, this process's peak megabytes."""
    start = time.process_time()
    seconds, _ = timed(lambda: reader(path))
    (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return seconds, time.process_time() - start, int(kilobytes) / 1000


def compare(path: Path, count: int, fields: int) -> list[list[str]]:
    """Return a row of the table for each reader, each run in a new process so that its peak is its own."""
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        results = [pool.apply(measure, (reader, path)) for reader in (bare_loop, streaming)]
    return [
        [f"{count:,}", str(fields), name, f"{seconds:.2f}", f"{cpu:.2f}", f"{cpu / results[0][1]:.2f}x", f"{peak:.0f}"]
        for name, (seconds, cpu, peak) in zip(["json.loads (baseline)", "stream_posts"], results, strict=True)
    ]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--records", type=int, default=1_000_000, help="the size of the dump, also read at a tenth")
    arguments = options.parse_args()
    texts, _ = posts(arguments.data, 5000)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "dump.zst"
        for others, count in itertools.product(OTHER_FIELDS, [arguments.records // 10, arguments.records]):
            write_dump(path, texts, count, others)
            rows += compare(path, count, others + 5)
    print_table(COLUMNS, rows)


if __name__ == "__main__":
    main()
