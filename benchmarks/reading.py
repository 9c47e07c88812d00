"""Time and memory of streaming a compressed dump, beside a bare `json.loads` loop over the same lines."""

import itertools
import json
import multiprocessing
import re
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import zstandard

from benchmarks.harness import parser, posts, print_table, timed
from smm4h.data.layout import Layout
from smm4h.data.reading import stream_posts

COLUMNS = ["Records", "Source", "Reader", "Seconds", "CPU seconds", "CPU against the loop", "Peak MB"]
TIME = "2024-05-01T12:00:00.000Z"


def unread(count: int) -> dict:
    """Return fields that stand for those of a platform's record that nothing reads."""
    return {f"other_field_{at}": value for at, value in zip(range(count), itertools.cycle([None, False, 0, "on", []]))}


def reddit(number: int, text: str, others: int = 45) -> dict:
    """Return submissions and comments by turns. One in twenty was removed."""
    body = text if number % 20 else "[removed]"
    record = {"id": f"{number:x}", "author": f"u{number}", "subreddit": "health", "created_utc": 1_700_000_000 + number}
    return record | ({"body": body} if number % 2 else {"title": text[:60], "selftext": body}) | unread(others)


def jetstream(number: int, text: str) -> dict:
    """Return the event for a new Bluesky post with no reply, link or image."""
    post = {"$type": "app.bsky.feed.post", "createdAt": TIME, "langs": ["en"], "text": text}
    commit = {"rev": f"{number:013x}", "operation": "create", "collection": post["$type"], "rkey": f"{number:013}"}
    commit |= {"record": post, "cid": f"bafy{number:055}"}
    return {"did": f"did:plc:{number:024}", "time_us": number, "kind": "commit", "commit": commit}


def mastodon(number: int, text: str) -> dict:
    """Return a status with its account, each with about as many fields as the API gives."""
    status = {"id": str(number), "created_at": TIME, "spoiler_text": "", "content": f"<p>{text}</p>", "reblog": None}
    return status | unread(18) | {"account": {"id": str(number), "acct": f"u{number}"} | unread(20)}


SOURCES = {
    "Reddit": reddit,
    "Reddit, five fields": partial(reddit, others=0),
    "Jetstream": jetstream,
    "Mastodon": mastodon,
}


def write_dump(path: Path, texts: list[str], count: int, record: Callable[[int, str], dict]) -> None:
    """Write that many records as Zstandard JSON Lines."""
    with zstandard.open(path, "wt", encoding="utf-8") as file:
        for number, text in zip(range(count), itertools.cycle(texts)):
            file.write(json.dumps(record(number, text)) + "\n")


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


def compare(path: Path, count: int, source: str) -> list[list[str]]:
    """Return a row of the table for each reader, each run in a new process so that its peak is its own."""
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        results = [pool.apply(measure, (reader, path)) for reader in (bare_loop, streaming)]
    return [
        [f"{count:,}", source, name, f"{seconds:.2f}", f"{cpu:.2f}", f"{cpu / results[0][1]:.2f}x", f"{peak:.0f}"]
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
        for source, count in itertools.product(SOURCES, [arguments.records // 10, arguments.records]):
            write_dump(path, texts, count, SOURCES[source])
            rows += compare(path, count, source)
    print_table(COLUMNS, rows)


if __name__ == "__main__":
    main()
