"""A data folder as training, validation, test and unlabelled posts, and a run's copy of them."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from smm4h.base.errors import UserError, check_all, damaged, hint
from smm4h.base.formats import read_stored, write_stored
from smm4h.data.assembly import ONE_FOLD, Needs, Splits, assemble
from smm4h.data.files import find_entry
from smm4h.data.labels import respell
from smm4h.data.layout import Layout
from smm4h.data.pmi import build_pmi, load_intake, load_jiang
from smm4h.data.posts import Posts
from smm4h.data.reading import load_posts, load_unlabelled

SPLIT_NAMES = {
    "train": ("train", "training"),
    "valid": ("valid", "validation", "val", "dev"),
    "test": ("test",),
    "unlabelled": ("unlabelled", "unlabeled"),
}
SAVED = "splits.json"


def sample_folder(name: str) -> Path:
    """Return the data folder of a task's bundled sample."""
    samples = Path(__file__).parent / "samples"
    names = [folder.name for folder in samples.iterdir() if folder.is_dir()]
    if name not in names:
        raise UserError(f"There is no bundled sample named {name!r}. {hint(name, names)}")
    return samples / name


def load_splits(data: Path, layout: Layout, needs: Needs = ONE_FOLD) -> Splits:
    """Read a data folder, or one file of training posts."""
    if data.is_file():
        return splits_from_files([data], [], layout, needs)
    if not data.is_dir():
        raise UserError(f"{data} does not exist. Give a folder that holds train and, if you have them, valid and test.")
    paths = {split: [path] for split, names in SPLIT_NAMES.items() if (path := find_entry(data, *names))}
    if "train" in paths:
        return assemble(_read_files(paths, layout), layout, needs)
    intake, jiang = find_entry(data, "intake"), find_entry(data, "jiang")
    if not intake or not jiang:
        raise UserError(
            f"{data} holds no training file. Name it train, as in train.csv or train.tsv.gz. "
            "To build the PMI set, the folder needs both intake and jiang."
        )
    if beside := sorted(paths.keys() - {"unlabelled"}):
        raise UserError(f"{data} holds {' and '.join(beside)} but no train. Add train, or leave only intake and jiang.")
    corpora = check_all([partial(load_intake, intake, layout), partial(load_jiang, jiang, layout)])
    return assemble(build_pmi(*corpora) | _read_files(paths, layout), layout, needs)


def splits_from_files(train: list[Path], valid: list[Path], layout: Layout, needs: Needs = ONE_FOLD) -> Splits:
    """Read training files and validation files, and join each kind. With none of the second, posts are split off."""
    return assemble(_read_files({"train": train} | ({"valid": valid} if valid else {}), layout), layout, needs)


def save_splits(splits: Splits, folder: Path) -> None:
    """Keep an exact copy of the splits."""
    write_stored(folder / SAVED, asdict(splits))


def open_splits(folder: Path) -> Splits:
    """Read what `save_splits` wrote."""
    saved = read_stored(folder / SAVED)
    try:
        saved |= {split: saved[split] and Posts(**saved[split]) for split in SPLIT_NAMES}
        return Splits(**saved)
    except (KeyError, TypeError) as error:
        raise damaged(folder / SAVED) from error


def _read_files(paths: dict[str, list[Path]], layout: Layout) -> dict[str, Posts]:
    def read(split: str) -> Posts:
        nonlocal layout
        reader: Any = load_unlabelled if split == "unlabelled" else partial(load_posts, labelled=split != "test")
        files = check_all(partial(reader, path, layout) for path in paths[split])
        if split == "train":
            # A smaller file need not show its labels' names, or whether a post can have several.
            several = [posts for posts in files if posts.multi_label]
            names = sorted({name for posts in several or files[:1] for own in posts.names() for name in own})
            layout = layout.model_copy(update={"multi_label": bool(several), "task_labels": layout.task_labels + names})
            pairs = zip(files, paths[split], strict=True)
            files = [reader(path, layout) if several and not posts.multi_label else posts for posts, path in pairs]
        posts = sum(files[1:], files[0])
        if len(files) > 1:
            # Each file may spell the classes in its own way.
            names = [name for own in posts.names() for name in own]
            posts.relabel(respell(names, layout.model_copy(update={"aliases": {}})))
        return posts

    return dict(zip(paths, check_all(partial(read, split) for split in paths), strict=True))
