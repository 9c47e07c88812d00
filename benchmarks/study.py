"""The time and the peak memory of each command of a study, with the linear model, on files of two sizes (Linux)."""

import csv
import os
import subprocess
import sys
import tempfile
from datetime import datetime, timedelta
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from benchmarks.harness import parser, posts, print_table, timed

SHEET = 500
COMMANDS = {
    "train, on all": "train --train posts.csv --model linear --out model-{size}",
    "suggest": "suggest posts.csv --n 500 --out next.csv",
    "suggest --model": "suggest posts.csv --n 400 --model model --labelled sheet.csv --out next.csv",
    "merge, of two sheets": "merge posts.csv copy.csv --out merged.csv",
    "evaluate --by": "evaluate model posts.csv --by time:month",
    "count --by --labelled": "count model posts.csv --by time:week --labelled sheet.csv --out shares.html",
    "count again, by another period": "count model posts.csv --by time:month",
    "predict --recall": "predict model posts.csv --recall 0.9 --out scored.csv",
    "predict --explain": "predict model posts.csv --explain --out explained.csv",
}


def write(path, sample, count):
    """Write distinct posts, made by numbering the sample's, over a year."""
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerow(["id", "text", "label", "time"])
        for row, (text, label) in enumerate(islice(cycle(zip(*sample, strict=True)), count)):
            time = datetime(2021, 1, 1) + timedelta(hours=7 * row % 8760)
            csv.writer(file).writerow([10**18 + 10 * row + 1, f"{text} {row}", label, f"{time.isoformat()}Z"])


def run(command, work):
    """Return the seconds and the megabytes that a command takes, starting up included."""
    environment = os.environ | {"SMM4H_CACHE": str(work / "cache")}
    words = [sys.executable, "-m", "smm4h", *command.split()]
    process = subprocess.Popen(words, cwd=work, env=environment, stdout=subprocess.DEVNULL)
    seconds, (_, status, usage) = timed(partial(os.wait4, process.pid, 0))
    return [f"{seconds:.1f} s", f"{usage.ru_maxrss / 1024:,.0f} MB"] if status == 0 else ["failed", ""]


def main():
    """Print a row for each command."""
    arguments = parser(__doc__)
    arguments.add_argument("--sizes", type=int, nargs="+", default=[1000, 1_000_000])
    arguments.add_argument("--only", nargs="+", choices=COMMANDS, default=list(COMMANDS), metavar="COMMAND")
    options = arguments.parse_args()
    sample, found = posts(options.data, 6000), {}
    with tempfile.TemporaryDirectory() as folder:
        write((work := Path(folder)) / "sheet.csv", sample, SHEET)
        found[f"train, on {SHEET} labels"] = run("train --train sheet.csv --model linear --out model", work)
        for size in options.sizes:
            for name in "posts.csv", "copy.csv":
                write(work / name, sample, size)
            for name in options.only:
                found.setdefault(name, []).extend(run(COMMANDS[name].format(size=size), work))
    columns = ["Command", *(each for size in options.sizes for each in (f"{size:,} posts", "Memory"))]
    print_table(columns, ([name, *cells, *[""] * (len(columns) - 1 - len(cells))] for name, cells in found.items()))


if __name__ == "__main__":
    main()
