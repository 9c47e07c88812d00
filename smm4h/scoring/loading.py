"""Open a saved model of any kind, from a folder, a run or the Hub."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from smm4h.base.batching import chunks
from smm4h.base.checksums import digest, fingerprint
from smm4h.base.console import progress_bar
from smm4h.base.errors import UserError
from smm4h.base.storage import atomic, cache_folder, files_under, standing
from smm4h.models.files import MANIFEST, is_model_file
from smm4h.models.manifest import HUB_ID, Manifest
from smm4h.scoring.explaining import driving_words, named
from smm4h.scoring.scorers import Scored, open_scorer
from smm4h.scoring.thresholds import decision_for

# Enough posts to sort into full batches, and few enough that memory stays flat and an interruption costs little.
CHUNK_POSTS = 1024
CHUNK_CHARACTERS = 1_000_000


class Classifier:
    """One model, an ensemble or a compressed model. It takes raw posts, and threads may share it."""

    def __init__(self, folder: Path, manifest: Manifest | None = None) -> None:
        self.folder = folder
        self.manifest = manifest or Manifest.read(folder)
        self.labels, self.decision = self.manifest.labels, self.manifest.decision
        self._scorer = open_scorer(folder, self.manifest)

    def __repr__(self) -> str:
        return f"Classifier(kind={self.manifest.kind!r}, labels={self.labels!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the files themselves, since another machine may not have the folder."""
        return _unpickle, (self.folder, model_digest(self.folder), self._files())

    def predict(
        self,
        texts: Iterable[str],
        recall: float | None = None,
        precision: float | None = None,
        positive: str | None = None,
    ) -> list[Any]:
        """Return each post's label, or its list of labels. It need not be the likeliest class.

        The threshold is where F1 is best, or where a `recall` or a `precision` of the `positive` class will hold.
        """
        decision = decision_for(self.manifest, self.folder, recall, precision, positive)
        return decision.task.names(decision.classes(self.predict_proba(texts)))

    def explain(self, texts: Iterable[str]) -> list[list[str]]:
        """Return the words that most drove each post's label, strongest first. Each word costs a pass."""
        found = ((chunk, driving_words(self.predict_proba, self.decision, chunk)) for chunk in chunked(_checked(texts)))
        return [named(*each) for chunk, places in found for each in zip(chunk, places, strict=True)]

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """Return a row of calibrated probabilities for each post, with columns in the order of `labels`."""
        return self.score(texts).probabilities

    def score(self, texts: Iterable[str]) -> Scored:
        """Return the probabilities, and the number of posts that were truncated."""
        parts = [self._scorer(chunk) for chunk in chunked(_checked(texts))]
        probabilities = np.concatenate([np.empty((0, len(self.labels))), *(part.probabilities for part in parts)])
        return Scored(probabilities, sum(part.truncated for part in parts))

    def score_with_progress(self, texts: list[str], title: str) -> Scored:
        """Score posts that are in memory, showing a bar."""
        with progress_bar() as bar:
            return self.score(bar.track(texts, description=title))

    def save_pretrained(self, folder: str | Path) -> None:
        """Copy the model to a new or empty folder."""
        check_new_folder(Path(folder), self.folder)
        _write_files(self._files(), Path(folder))

    def push_to_hub(self, repo_id: str, private: bool = True, token: str | None = None) -> str:
        """Publish the model, and return its address."""
        from smm4h.hub.transfer import push

        return push(self.folder, repo_id, private=private, token=token)

    def _files(self) -> dict[str, bytes]:
        if Manifest.read(self.folder) != self.manifest:
            raise UserError(f"{self.folder} has changed since this model was loaded from it. Load it again.")
        names = (name for name in files_under(self.folder) if is_model_file(name) or name == "summary.json")
        return {name: (self.folder / name).read_bytes() for name in names}


def _write_files(files: dict[str, bytes], folder: Path) -> None:
    with atomic(folder) as draft:
        for name, content in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content)


def _unpickle(folder: Path, version: str, files: dict[str, bytes]) -> Classifier:
    if model_digest(folder) != version:
        from filelock import FileLock

        folder = cache_folder("models") / version
        with FileLock(folder.with_suffix(".lock")):
            if model_digest(folder) != version:
                _write_files(files, folder)
    return load_once(folder, version)


def model_digest(folder: Path) -> str:
    """Hash a model, with its members."""
    return fingerprint({name: digest(folder / name) for name in filter(is_model_file, files_under(folder))})


@lru_cache(maxsize=1)
def load_once(folder: Path, version: str) -> Classifier:
    """Load a model once in a worker, however many tasks need it. `version` is its `model_digest`."""
    if not folder.is_dir():
        raise UserError(f"A worker cannot see {folder}. Put the model on storage that every machine mounts there.")
    return Classifier(folder)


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
    for folder in standing(path), standing(path / "model"):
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
    """Split posts into the chunks that are scored at once."""
    return chunks(texts, CHUNK_CHARACTERS, CHUNK_POSTS)


def _checked(texts: Iterable[str]) -> Iterator[str]:
    # A table or a dict iterates over its column names, which would be scored as if they were posts.
    if isinstance(texts, str | bytes | Mapping) or not isinstance(texts, Iterable) or hasattr(texts, "columns"):
        raise UserError(f"Expected a list of posts, not one {type(texts).__name__}. Pass [post], or a text column.")
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise UserError(f'The post at index {index} is a {type(text).__name__}. Pass strings, with "" for no text.')
        yield text
