"""What the benchmarks share: their posts, their clock and their table."""

import argparse
import itertools
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from smm4h.data.layout import Layout
from smm4h.data.splits import load_splits, sample_folder

Result = TypeVar("Result")
POSTS_IN_A_LONG_ONE = 4


def parser(doc: str | None) -> argparse.ArgumentParser:
    """Return a parser that has the `--data` option."""
    options = argparse.ArgumentParser(description=doc)
    options.add_argument("--data", type=Path, default=sample_folder("task5"), help="a folder of splits")
    return options


def posts(data: Path, count: int, long: bool = False) -> tuple[list[str], list[int]]:
    """Return `count` training posts and their classes, repeated as needed. A long post joins several."""
    splits = load_splits(data, Layout())
    rows = itertools.cycle(zip(splits.train.texts, splits.train.labels, strict=True))
    groups = [list(itertools.islice(rows, POSTS_IN_A_LONG_ONE if long else 1)) for _ in range(count)]
    return [" ".join(text for text, _ in group) for group in groups], [splits.labels.index(g[0][1]) for g in groups]


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    """Return the seconds that `work` took, and its result."""
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def print_table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a Markdown table."""
    for row in itertools.chain([columns, ["---"] * len(columns)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
