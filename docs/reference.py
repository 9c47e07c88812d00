"""Write settings.md from the settings' declarations: `python -m docs.reference`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from smm4h.base.settings import Section
from smm4h.distillation.settings import Compression
from smm4h.recipe.schema import Recipe
from smm4h.training.settings import Training

PAGE = Path(__file__).with_name("settings.md")
OPENING = """# Settings

Every key of a [recipe](recipes.md) and of `--set`. `python -m docs.reference` writes this page from their declarations.
"""


def _written(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_written, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _table(title: str, section: type[Section], skipped: type[Section] = Section) -> Iterator[str]:
    yield from ["", f"## {title}", "", str(section.__doc__), "", "| Key | Default | Meaning |", "|---|---|---|"]
    for name, field in section.model_fields.items():
        if field.description and name not in skipped.model_fields:
            default = "" if field.default in (None, "", [], {}) else f"`{_written(field.default)}`"
            yield f"| `{name}` | {default} | {field.description} |"


def reference() -> str:
    """Return the page."""
    lines = list(_table("Top level", Recipe))
    for name, field in Recipe.model_fields.items():
        if isinstance(field.default, Section):
            lines += _table(f"`{name}`", type(field.default))
    return OPENING + "\n".join([*lines, *_table("`compress`", Compression, Training)]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
