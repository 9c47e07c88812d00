"""How to read files of posts: the `data:` section of a recipe."""

import io
from typing import Any, Literal

from pydantic import BaseModel, field_validator

DELIMITERS = {"tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}


def _as_text(value: Any) -> Any:
    """Undo YAML's reading of `1` as a number and of `yes` as a truth value."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value) if isinstance(value, int | float) else value


class Layout(BaseModel, extra="forbid", frozen=True):
    """Options for reading posts. Whatever is left unset is worked out from each file."""

    id_column: str | None = None
    text_column: str | None = None
    label_column: str | None = None
    columns: list[str] | None = None
    encoding: str = "utf-8-sig"
    delimiter: str | None = None
    quoting: Literal["csv", "none"] | None = None
    sheet: str | None = None
    labels: list[str] | None = None
    positive: str | None = None
    aliases: dict[str, str] = {}
    keep_overlap: bool = False
    # A task's own spellings of labels, and its layouts that have no header. Each applies only where a file fits it.
    task_labels: list[str] = []
    task_columns: list[list[str]] = []

    @field_validator("id_column", "text_column", "label_column", "sheet", "positive", mode="before")
    @classmethod
    def _name(cls, value: Any) -> Any:
        return _as_text(value)

    @field_validator("columns", "labels", "task_labels", mode="before")
    @classmethod
    def _names(cls, value: Any) -> Any:
        if isinstance(value, str):
            return [name.strip() for name in value.split(",")]
        return [_as_text(name) for name in value] if isinstance(value, list | tuple) else value

    @field_validator("aliases", mode="before")
    @classmethod
    def _pairs(cls, value: Any) -> Any:
        if isinstance(value, str):
            pairs = [pair.split(":") for pair in value.split(",")]
            if any(len(pair) != 2 for pair in pairs):
                raise ValueError("write pairs of old:new, as in aliases=mild:yes,severe:yes")
            return {old.strip(): new.strip() for old, new in pairs}
        return {_as_text(old): _as_text(new) for old, new in value.items()} if isinstance(value, dict) else value

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, value: str | None) -> str | None:
        if value is None:
            return None
        value = {**DELIMITERS, "\\t": "\t"}.get(value, value)
        if len(value) != 1 or value in '"\r\n':
            raise ValueError(f"give one character, or one of {', '.join(DELIMITERS)}")
        return value

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: str) -> str:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding=value)
        except LookupError as error:
            raise ValueError("give a text encoding, such as utf-8, cp1252 or utf-16") from error
        return value
