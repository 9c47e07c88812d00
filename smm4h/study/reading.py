"""`smm4h.read_posts`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from smm4h.base.console import say
from smm4h.base.settings import validated
from smm4h.data.layout import Layout
from smm4h.data.posts import load_posts
from smm4h.recipe.loading import load_recipe

if TYPE_CHECKING:
    from datasets import Dataset


def read_posts(path: str | Path, recipe: str | Path | None = None, **layout_options: Any) -> "Dataset":
    """Read a file as a Dataset of `id`, `text` and `label`: all strings, and None where a post has no label.

    `recipe` supplies a task's layout, and the keywords are the options of `Layout`. Notes go to standard error.
    """
    options = {} if recipe is None else load_recipe(recipe).data.model_dump()
    posts = load_posts(path, validated(Layout, options | layout_options))
    for note in posts.notes:
        say(note)

    from datasets import Dataset, Features, Value

    columns = {"id": posts.ids, "text": posts.texts, "label": posts.labels}
    return Dataset.from_dict(columns, features=Features({name: Value("string") for name in columns}))
