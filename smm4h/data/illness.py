"""An openly licensed set of real tweets, fetched, checked and split to the sizes of Task 5."""

import csv
import hashlib
import io
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from smm4h.base.errors import UserError
from smm4h.base.storage import atomic

REPOSITORY = "p-karisani/illness-dataset"
URL = f"https://raw.githubusercontent.com/{REPOSITORY}/171c29474623836352b164279ec8a635e4ee5a90/data.txt"
SHA256 = "814d7c1994598e03b5765b863bae9737371c937c1fcb0d15c2152bfdc8642a2d"
# Twice the file's size: anything longer cannot be it.
MAX_BYTES = 8_000_000
TIMEOUT_SECONDS = 30
# A post goes to the first split whose bound is above its hash modulo 100.
BUCKETS = {"train": 29, "valid": 32, "test": 57, "unlabelled": 100}
POSITIVE_CODES = ("2", "3")
CREDIT = f"""# The illness data set

These tweets were collected and labelled by Payam Karisani, Negin Karisani and Li Xiong: "Multi-View Active Learning
for Short Text Classification in User-Generated Data", Findings of EMNLP 2022. Cite that paper if you use them.

MIT licence, copyright (c) 2021 Payam Karisani. The data and the licence's text are at https://github.com/{REPOSITORY}.

Label 1 (the authors' codes 2 and 3) marks a tweet that mentions a person diagnosed with the disease. An id is a line
number in the authors' data.txt, and `disease` is theirs too. The split is smm4h's own. These are real people's posts:
do not quote them.
"""


def fetch_illness(out: str | Path, source: str | Path | None = None) -> dict[str, int]:
    """Write the four splits and their credit into `out`, and return each split's size.

    `source` is a local copy of `data.txt` or the address of one. By default it is the authors' repository.
    """
    out = Path(out)
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file. Give a folder with --out.")
    splits = _split(_checked(str(source or URL)).decode())
    files = {out / f"{name}.csv": _as_csv(rows, name != "unlabelled") for name, rows in splits.items()}
    files[out / "CREDIT.md"] = CREDIT.encode()
    differing = [path for path in files if path.exists() and (path.is_dir() or path.read_bytes() != files[path])]
    if differing:
        names = ", ".join(path.name for path in differing)
        raise UserError(f"{out} already holds a different {names}. Nothing was written. Give another --out.")
    for path, content in files.items():
        with atomic(path) as draft:
            draft.write_bytes(content)
    return {name: len(rows) for name, rows in splits.items()}


def _checked(source: str) -> bytes:
    remote = source.startswith(("http://", "https://"))
    try:
        with urlopen(source, timeout=TIMEOUT_SECONDS) if remote else Path(source).open("rb") as stream:
            content: bytes = stream.read(MAX_BYTES)
    except (OSError, HTTPException, ValueError) as error:
        raise UserError(
            f"Could not read {source}: {error}. Try again, or download {URL} another way and give its path as --source."
        ) from error
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise UserError(
            f"{source} is not the illness data set: its SHA-256 should be {SHA256}. "
            f"It may be cut short, or have had its line ends changed. Download {URL} again."
        )
    return content


def _split(content: str) -> dict[str, list[tuple[int, str, int, str]]]:
    splits: dict[str, list[tuple[int, str, int, str]]] = {name: [] for name in BUCKETS}
    seen = set()
    for number, line in enumerate(content.removesuffix("\n").split("\n"), 1):
        disease, code, text = line.split("\t")
        if text not in seen:
            seen.add(text)
            bucket = int(hashlib.sha256(text.encode()).hexdigest(), 16) % 100
            name = next(name for name, bound in BUCKETS.items() if bucket < bound)
            splits[name].append((number, text, int(code in POSITIVE_CODES), disease))
    return splits


def _as_csv(rows: list[tuple[int, str, int, str]], labelled: bool) -> bytes:
    buffer = io.StringIO()
    table = [("id", "text", "label", "disease"), *rows]
    csv.writer(buffer).writerows(row if labelled else (*row[:2], row[3]) for row in table)
    return buffer.getvalue().encode()
