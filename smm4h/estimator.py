"""`smm4h.PostClassifier`: `smm4h train` as a scikit-learn estimator."""

import json
import weakref
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from smm4h.base.errors import UserError
from smm4h.base.formats import read_stored
from smm4h.base.randomness import own_randomness
from smm4h.data.assembly import assemble
from smm4h.data.context import tidy_context
from smm4h.data.label_sets import write_set
from smm4h.data.labels import tell_positive
from smm4h.data.posts import Posts
from smm4h.data.table import cell_text
from smm4h.runs.folder import SUMMARY
from smm4h.runs.request import single_recipe
from smm4h.scoring.loading import Classifier

# How `y` gave a post's labels: as one value, as a row of 0 and 1, or as a list of values.
SINGLE, MATRIX, LISTS = "single", "matrix", "lists"


class PostClassifier(ClassifierMixin, BaseEstimator):
    """Trains `model`, which is what `--model` takes, with `settings`, which are what `--set` takes.

    After `fit`, `classes_` has the labels, `model_` is the model as `smm4h.load` gives one, and `estimate_` has the F1
    to expect on new posts.
    """

    def __init__(self, model: str = "FacebookAI/roberta-base", settings: Mapping[str, Any] | None = None) -> None:
        self.model, self.settings = model, settings

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.classifier_tags.multi_label = True
        tags.input_tags.two_d_array = False
        return tags

    def set_params(self, **parameters: Any) -> "PostClassifier":
        """Also take one setting by itself, as in `settings__learning_rate`, so that a grid can vary it."""
        own = {key.removeprefix("settings__"): value for key, value in parameters.items() if "settings__" in key}
        super().set_params(**{key: value for key, value in parameters.items() if "settings__" not in key})
        self.settings = {**(self.settings or {}), **own} if own else self.settings
        return self

    @own_randomness()
    def fit(self, X: Any, y: Any, groups: Any = None) -> "PostClassifier":
        """Train on posts. `y` has a label for each, a list of labels, or a row of 0 and 1. `groups` stay together."""
        from smm4h.runs.single import needs_of, train_one

        plain = json.loads(json.dumps(dict(self.settings or {}), default=lambda x: getattr(x, "item", x.__str__)()))
        recipe, texts = single_recipe(str(self.model), plain), _texts(X)
        if recipe.push.repo_id:
            raise UserError("push.repo_id has no effect in `fit`, which a search calls many times. Use push_to_hub.")
        self._form, self.classes_, names, labels = _read_labels(y, recipe.data.labels)
        check_consistent_length(texts, labels, groups)
        posts = Posts([str(row) for row in range(len(texts))], texts, labels, multi_label=self._form != SINGLE)
        posts.context = {} if groups is None else {"group": tidy_context("group", list(map(cell_text, groups)))}
        # Where the names do not say which class is positive, it is the second, as in scikit-learn.
        positive = (tell_positive(names) or names[1]) if len(names) == 2 and self._form == SINGLE else None
        layout = recipe.data.model_copy(update={"labels": names, "positive": recipe.data.positive or positive})
        folder = TemporaryDirectory(prefix="smm4h-", ignore_cleanup_errors=True)
        train_one(
            recipe, lambda: assemble({"train": posts}, layout, needs_of(recipe)), out := Path(folder.name, "model")
        )
        self.model_, self.estimate_ = Classifier(out), read_stored(out / SUMMARY)["estimate"]
        # The files last as long as the model, which may outlive this estimator.
        weakref.finalize(self.model_, folder.cleanup)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return calibrated probabilities, with a column for each of `classes_`."""
        check_is_fitted(self, "model_")
        return self.model_.predict_proba(_texts(X))

    def predict(self, X: Any) -> Any:
        """Return labels of the type and form that `fit` was given. The threshold is where F1 is best."""
        probabilities = self.predict_proba(X)
        classes = self.model_.decision.classes(probabilities)
        if self._form == LISTS:
            return [self.classes_[row == 1].tolist() for row in classes]
        return self.classes_[classes] if self._form == SINGLE else classes

    def save_pretrained(self, folder: str | Path) -> None:
        """Save an ordinary model, which every command and `smm4h.load` take."""
        check_is_fitted(self, "model_")
        self.model_.save_pretrained(folder)

    def push_to_hub(self, repo_id: str, private: bool = True, token: str | None = None) -> str:
        """Publish the model, and return its address."""
        check_is_fitted(self, "model_")
        return self.model_.push_to_hub(repo_id, private, token)


def _is_missing(value: Any) -> bool:
    return value is None or (str(value) in ("nan", "<NA>", "NaT") and not isinstance(value, str))


def _texts(posts: Any) -> list[str]:
    """Return a list, a Series, an array or a table of one column as posts. A missing one is blank."""
    values = np.array(posts if hasattr(posts, "shape") or isinstance(posts, str) else list(posts), dtype=object)
    if values.ndim not in (1, 2) or values.shape[1:] not in ((), (1,)):
        raise UserError("Expected one column of posts, such as a list of strings or frame['text'].")
    texts = ["" if _is_missing(value) else value for value in values.ravel()]
    if wrong := {type(text).__name__ for text in texts if not isinstance(text, str)}:
        raise UserError(f"Posts must be strings, and some are {' or '.join(sorted(wrong))}.")
    return list(map(str, texts))


def _read_labels(y: Any, column_names: list[str] | None) -> tuple[str, np.ndarray, list[str], list[str | None]]:
    """Return the form of `y`, its classes, their names in the model, and each post's label."""
    given = y.toarray() if hasattr(y, "toarray") else y.to_numpy() if hasattr(y, "to_numpy") else y
    rows = list(given.ravel() if getattr(given, "shape", ())[1:] == (1,) else given)
    if any(map(_is_missing, rows)) or not rows:
        raise UserError("Some posts have no label. Label them, or leave them out.")
    if not all(isinstance(row, list | tuple | set | np.ndarray) for row in rows):
        classes, indices = np.unique(given if isinstance(given, np.ndarray) else np.array(rows), return_inverse=True)
        names = list(map(cell_text, classes.tolist()))
        return SINGLE, classes, names, [names[index] for index in indices.ravel()]
    classes = np.unique(np.array([value for row in rows for value in row]))
    if len({len(row) for row in rows}) == 1 < len(rows[0]) and set(classes.tolist()) <= {0, 1}:
        classes = np.arange(len(rows[0]))
        names = column_names or list(map(str, getattr(y, "columns", classes)))
        return MATRIX, classes, names, [write_set(np.array(names)[np.array(row) == 1].tolist()) for row in rows]
    return LISTS, classes, list(map(cell_text, classes.tolist())), [write_set(map(cell_text, row)) for row in rows]
