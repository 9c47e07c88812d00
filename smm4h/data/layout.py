"""How to read files of posts: the `data:` section of a recipe."""

import io
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from smm4h.base.settings import LISTED, Section, setting

DELIMITERS = {"tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}


def _pairs(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    pairs = [pair.split(":") for pair in value.split(",")]
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError("write pairs of old:new, as in aliases=mild:yes,severe:yes")
    return {old.strip(): new.strip() for old, new in pairs}


def _one_character(value: str) -> str:
    value = {**DELIMITERS, "\\t": "\t"}.get(value, value)
    if len(value) != 1 or value in '"\r\n':
        raise ValueError(f"give one character, or one of {', '.join(DELIMITERS)}")
    return value


def _known_encoding(value: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding=value)
    except LookupError as error:
        raise ValueError("give a text encoding, such as utf-8, cp1252 or utf-16") from error
    return value


# A truth value given in Python stands for the label that means it.
Name = Annotated[str, BeforeValidator(lambda value: ("no", "yes")[value] if isinstance(value, bool) else value)]
NameList = Annotated[list[Name], LISTED]
Aliases = Annotated[dict[Name, Name], BeforeValidator(_pairs)]
Delimiter = Annotated[str, AfterValidator(_one_character)]
Encoding = Annotated[str, AfterValidator(_known_encoding)]


class Layout(Section):
    """How files are read. Whatever is left unset is worked out from each file."""

    id_column: Name | None = setting(None, "The column of ids")
    text_column: Name | None = setting(None, "The column of posts")
    label_column: Name | None = setting(None, "The column of labels, or several columns of 0 and 1, with commas")
    multi_label: bool | None = setting(None, "Whether a post can have [several labels](multi-label.md)")
    group_column: Name | None = setting(
        None, "Its groups are never split. Unset: the author's column. `none`: no groups"
    )
    time_column: Name | None = setting(None, "Also report how the model does on posts later than its training posts")
    dates: Literal["day-first", "month-first"] | None = setting(None, "How to read a date such as 03/04/2021")
    columns: NameList | None = setting(None, "Names, in order, for files with no header, as in `topic,label,text`")
    encoding: Encoding = setting("utf-8-sig", "Excel's plain CSV is often `cp1252`, and its Unicode text `utf-16`")
    delimiter: Delimiter | None = setting(None, "One character, or `tab`, `comma`, `semicolon` or `pipe`")
    quoting: Literal["csv", "none"] | None = setting(None, "Whether quotation marks enclose cells, or are text")
    sheet: Name | None = setting(None, "The sheet of a workbook")
    labels: NameList | None = setting(None, "The classes, in order; any other is an error. Unset: training's, sorted")
    positive: Name | None = setting(None, "The class that binary F1 scores")
    aliases: Aliases = setting({}, "Renames or merges labels, as in `mild:yes,severe:yes`")
    keep_overlap: bool = setting(False, "Keep training rows that repeat a validation post")
    task_labels: NameList = setting([], "A task's spellings of its labels, used where a file fits them")
    task_columns: list[list[str]] = setting([], "A task's layouts that have no header, used where a file fits one")
