"""`smm4h.read_posts`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from smm4h.base.console import say
from smm4h.base.settings import validated
from smm4h.data.layout import Layout
from smm4h.data.reading import load_posts
from smm4h.recipe.loading import load_recipe

if TYPE_CHECKING:
    from datasets import Dataset


def read_posts(path: str | Path, recipe: str | Path | None = None, **layout_options: Any) -> "Dataset":
    """Read a file as a Dataset of `id`, `text` and `label`: all strings, and None where a post has no label.

    Where a post can have several labels, each is a list. `recipe` supplies a task's layout, and the keywords are the
    options of `Layout`. Notes go to standard error.
    """
    options = {} if recipe is None else load_recipe(recipe).data.model_dump()
    posts = load_posts(path, validated(Layout, options | layout_options))
    for note in posts.notes:
        say(note)

    from datasets import Dataset, Features, List, Value

    labels = [label and names for label, names in zip(posts.labels, posts.names(), strict=True)]
    columns = {"id": posts.ids, "text": posts.texts, "label": labels if posts.multi_label else posts.labels}
    features = dict.fromkeys(columns, Value("string")) | ({"label": List(Value("string"))} if posts.multi_label else {})
    return Dataset.from_dict(columns, features=Features(features))
