"""Cleaning speed, against ekphrasis's TextPreProcessor followed by emoji.demojize."""

from collections.abc import Callable
from functools import partial
from unittest.mock import patch

import emoji
import wordsegment
from ekphrasis.classes.preprocessor import TextPreProcessor
from ekphrasis.classes.segmenter import Segmenter

from benchmarks.harness import parser, posts, print_table, timed
from smm4h.text import hashtags
from smm4h.text.cleaning import clean

Cleaner = Callable[[list[str]], list[str]]


def stock_cleaner() -> Cleaner:
    """Set ekphrasis up as the paper did, with wordsegment's counts in place of its download."""
    wordsegment.load()
    counts = {1: wordsegment.UNIGRAMS, 2: {pair.replace(" ", "_"): n for pair, n in wordsegment.BIGRAMS.items()}}
    with patch("ekphrasis.classes.segmenter.read_stats", lambda corpus, size: counts[size]):
        masks = ["url", "email", "user", "phone", "money"]
        processor = TextPreProcessor(normalize=masks, unpack_hashtags=True, mode="fast")
    return lambda texts: [emoji.demojize(processor.pre_process_doc(text)) for text in texts]


def seconds(cleaner: Cleaner, texts: list[str]) -> float:
    """Time a cleaner that has its word counts loaded, but has met no hashtag."""
    for cached in (Segmenter.segment, Segmenter.find_segment, hashtags._spell_out):
        cached.cache_clear()
    return timed(partial(cleaner, texts))[0]


def main() -> None:
    """Print posts per second, and the time that each cleaner takes to start."""
    options = parser(__doc__)
    options.add_argument("--posts", type=int, default=20_000, help="the size of the large input")
    arguments = options.parse_args()
    stock_start, stock = timed(stock_cleaner)
    our_start, _ = timed(lambda: clean(["#warmup 💊 cafÃ©"]))

    inputs = {
        f"{count:,} {'long' if long else 'short'} posts": posts(arguments.data, count, long)[0]
        for long in (False, True)
        for count in (max(1, arguments.posts // 40), arguments.posts)
    }
    prose = " ".join(posts(arguments.data, 8_000)[0])
    inputs |= {f"one post of {size:,} characters": [prose[:size]] for size in (40_000, 400_000)}
    inputs |= {f"one digit {size:,} times": ["7" * size] for size in (1_000, 10_000)}

    rows = [
        ["start-up", f"{1000 * stock_start:,.0f}", f"{1000 * our_start:,.0f}", "", f"{stock_start / our_start:.1f}x"]
    ]
    for name, texts in inputs.items():
        theirs, ours = seconds(stock, texts), seconds(clean, texts)
        rate = f"{len(texts) / ours:,.0f}" if len(texts) > 1 else ""
        rows.append([name, f"{1000 * theirs:,.1f}", f"{1000 * ours:,.1f}", rate, f"{theirs / ours:.1f}x"])
    print_table(["Input", "ekphrasis, ms", "smm4h, ms", "smm4h, posts/s", "Speed-up"], rows)


if __name__ == "__main__":
    main()
