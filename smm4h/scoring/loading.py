"""Open a saved model of any kind, from a folder, a run or the Hub."""

import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from smm4h.errors import UserError
from smm4h.scoring.manifest import MANIFEST, Manifest
from smm4h.scoring.scorers import Batch, Scored, open_scorer
from smm4h.storage import atomic

# Enough posts to sort into full batches, and few enough that memory stays flat and an interruption costs little.
CHUNK_POSTS = 1024
CHUNK_CHARACTERS = 1_000_000
HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


class Classifier:
    """One model, an ensemble or a compressed model. It takes raw posts, and cleans them as training did."""

    def __init__(self, folder: Path, manifest: Manifest | None = None) -> None:
        self.folder = folder
        self.manifest = manifest or Manifest.read(folder)
        self.labels = self.manifest.labels
        self._scorer = open_scorer(folder, self.manifest)

    def __repr__(self) -> str:
        return f"Classifier(kind={self.manifest.kind!r}, labels={self.labels!r})"

    def predict(self, texts: Iterable[str]) -> list[str]:
        """Return the likeliest label of each post."""
        return [self.labels[index] for index in self.predict_proba(texts).argmax(axis=1)]

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """Return a row of probabilities for each post, with columns in the order of `labels`."""
        return self.score(texts).probabilities

    def score(self, texts: Iterable[str]) -> Scored:
        """Return the probabilities, and the number of posts that were truncated."""
        parts = [self._scorer(Batch(chunk)) for chunk in chunked(_checked(texts))]
        probabilities = np.concatenate([np.empty((0, len(self.labels))), *(part.probabilities for part in parts)])
        return Scored(probabilities, sum(part.truncated for part in parts))

    def save_pretrained(self, folder: str | Path) -> None:
        """Copy the model to a new or empty folder."""
        check_new_folder(Path(folder), self.folder)
        with atomic(Path(folder).resolve()) as draft:
            shutil.copytree(self.folder, draft)

    def push_to_hub(self, repo_id: str, private: bool = True, token: str | None = None) -> str:
        """Publish the model, and return its address."""
        from smm4h.hub.transfer import push

        return push(self.folder, repo_id, private=private, token=token)


def load(model: str | Path) -> Classifier:
    """Load a model folder, a run folder or a Hub id. No code from the model's files is run."""
    return Classifier(locate(model))


def locate(model: str | Path) -> Path:
    """Return the folder that holds a model's manifest, downloading it if `model` is a Hub id."""
    path = Path(model).expanduser()
    # "runs/tpyo" has the form of a Hub id, but the folder "runs" shows that a path was meant.
    if HUB_ID.fullmatch(str(model)) and not path.parent.is_dir():
        from smm4h.hub.transfer import download

        path = download(str(model))
    for folder in path, path / "model":
        if (folder / MANIFEST).is_file():
            return folder.resolve()
    if (path / "trials").is_dir():
        raise UserError(f"The run in {model} has no model yet. Finish it by repeating the command that started it.")
    problem = f"{model} has no {MANIFEST}" if path.is_dir() else f"There is no folder {model}"
    raise UserError(f"{problem}. Give a folder made by `smm4h run`, `train` or `compress`, or a Hub id (user/name).")


def check_new_folder(folder: Path, model: Path) -> None:
    """Refuse to save a model over anything, or inside the model that it is made from."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} is already in use. Choose a new folder, or delete that one.")
    if model in folder.resolve().parents:
        raise UserError(f"{folder} is inside the model {model}. Choose a folder outside it.")


def chunked(texts: Iterable[str]) -> Iterator[list[str]]:
    """Split posts into chunks of bounded size. The same posts always split at the same places."""
    chunk: list[str] = []
    characters = 0
    for text in texts:
        chunk.append(text)
        characters += len(text)
        if len(chunk) == CHUNK_POSTS or characters >= CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def _checked(texts: Iterable[str]) -> Iterator[str]:
    # A table or a dict iterates over its column names, which would be scored as if they were posts.
    if isinstance(texts, str | bytes | Mapping) or not isinstance(texts, Iterable) or hasattr(texts, "columns"):
        raise UserError(f"Expected a list of posts, not one {type(texts).__name__}. Pass [post], or a text column.")
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise UserError(f'The post at index {index} is a {type(text).__name__}. Pass strings, with "" for no text.')
        yield text
