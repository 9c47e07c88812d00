"""Write the data folders that the experiments use, from the illness set's data.txt and the stress set's SAD_v1.xlsx.

The stress set is the Stress Annotated Dataset of Mauriello et al. (CHI EA 2021). A folder named `-dev` holds no post of
a test split with its label, so defaults can be chosen on it.
"""

import argparse
import csv
import hashlib
import json
import random
from pathlib import Path

from openpyxl import load_workbook

from smm4h.data.illness import POSITIVE_CODES, fetch_illness

DEVELOPMENT_TEST = 4000
RARE_SHARE = 0.01
FEW_LABELS = 500
# A sentence has every class that has this weight in its raters' vote.
LEAST_WEIGHT = 0.3


def write(path, rows):
    """Write rows that are dicts."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def read(path):
    """Read what `write` wrote."""
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def rare(rows):
    """Keep every negative, and a random few of the positives."""
    negatives, positives = ([row for row in rows if int(row["label"]) == label] for label in (0, 1))
    kept = negatives + random.Random(0).sample(positives, round(len(negatives) * RARE_SHARE / (1 - RARE_SHARE)))
    return sorted(kept, key=lambda row: int(row["id"]))


def illness(source, out):
    """Write the split, one whose test posts are of its unlabelled ones, one of few labels and one of few positives."""
    fetch_illness(out / "illness", source)
    codes = [line.split("\t")[1] for line in source.read_bytes().decode().removesuffix("\n").split("\n")]
    rows = sorted(read(out / "illness/unlabelled.csv"), key=lambda row: hashlib.md5(row["id"].encode()).digest())
    labelled = [row | {"label": int(codes[int(row["id"]) - 1] in POSITIVE_CODES)} for row in rows]
    write(out / "illness-development.csv", labelled)
    parts = {split: read(out / f"illness/{split}.csv") for split in ("train", "valid")}
    for split, own in (parts | {"test": labelled[:DEVELOPMENT_TEST], "unlabelled": rows[DEVELOPMENT_TEST:]}).items():
        write(out / f"illness-dev/{split}.csv", own)
    test, few = read(out / "illness/test.csv"), random.Random(0).sample(parts["train"], FEW_LABELS)
    for split, own in {"train": few, "test": test, "unlabelled": rows}.items():
        write(out / f"illness-{FEW_LABELS}/{split}.csv", own)
    parts = {split: rare(own) for split, own in parts.items()} | {"test": test}
    for split, own in (parts | {"unlabelled": [row | {"label": ""} for row in rare(labelled)]}).items():
        write(out / f"illness-rare/{split}.csv", own)


def stress(source, out):
    """Write the set with one label a sentence and with several, divided by the hash of the text as `illness` is."""
    header, *cells = load_workbook(source, read_only=True, data_only=True).active.iter_rows(values_only=True)
    names = header[header.index("Financial Problem") :][:9]
    rows = [dict(zip(header, row, strict=False)) for row in cells if row[0] is not None]
    labels = {
        "one": lambda row: row["top_label"],
        "several": lambda row: json.dumps([name for name in names if float(row[name]) >= LEAST_WEIGHT]),
    }
    folders = {
        "stress-dev": ("one", {"train": (0, 27), "valid": (27, 30), "test": (30, 60), "unlabelled": (60, 100)}),
        "stress-multi-dev": ("several", {"train": (0, 40), "test": (40, 60)}),
        "stress-multi": ("several", {"train": (0, 60), "test": (60, 100)}),
    }
    for folder, (kind, splits) in folders.items():
        for split, (low, high) in splits.items():
            own = [
                x for x in rows if low <= int(hashlib.sha256(str(x["sentence"]).encode()).hexdigest(), 16) % 100 < high
            ]
            label = (lambda _: "") if split == "unlabelled" else labels[kind]
            write(
                out / folder / f"{split}.csv", [{"id": x["sID"], "text": x["sentence"], "label": label(x)} for x in own]
            )


def main():
    """Write the folders."""
    arguments = argparse.ArgumentParser(description=__doc__)
    for name in ("illness", "stress", "out"):
        arguments.add_argument(f"--{name}", type=Path, required=True)
    options = arguments.parse_args()
    illness(options.illness, options.out)
    stress(options.stress, options.out)


if __name__ == "__main__":
    main()
