"""Records with named fields as a table, read as their source says where one is recognised."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice
from typing import Any

from smm4h.base.errors import UserError
from smm4h.data import limits
from smm4h.data.columns import HEAD_ROWS, NAMES, Header, Role, header_strength, matching_columns, name_key
from smm4h.data.fields import NumberedRecords, Record, note_fields, text_at
from smm4h.data.layout import Layout
from smm4h.data.notes import Notes
from smm4h.data.platforms import iso_time, page
from smm4h.data.sources import Place, Source, could_be_source, recognise
from smm4h.data.table import NumberedRows, Table, check_width

Records = Callable[[], NumberedRecords]
Reader = Callable[[Record], str]
PLAIN = Source("", [])
PAGED = Source("", [], page)
# Twitter's exports mix posts that have one of these fields with posts that have the other.
STAND_INS = {"full_text": ["text"], "text": ["full_text"]}
PLAIN_DEPTH, SOURCE_DEPTH = 2, 4


def open_records(described: str, notes: Notes, records: Records, layout: Layout, scan: bool) -> Table:
    """Open a file of JSON objects. With `scan`, fields that first appear late in it are found too."""
    source = recognise(record for _, record in records())
    table = _table(described, notes, records, source or PLAIN, scan)
    if not source and not matching_columns(table.header.names, "text", layout) and _only_pages(records):
        return _table(described, notes, records, PAGED, scan)
    return table


def as_source(table: Table, values: Callable[[Sequence[int]], Iterator[tuple[int, list[Any]]]], scan: bool) -> Table:
    """Return a table as its source says to read it, or as it is. `values` reads it as `read` does, keeping types."""
    # A spreadsheet's `Created UTC` is the source's `created_utc`.
    written = dict.fromkeys(table.header.names)
    plain = {name: re.sub(r"\s+", "_", name.lower()) for name in written if not name[:1].islower()}
    names = [name if plain.get(name, name) in written else plain[name] for name in table.header.names]
    if not table.header.in_file or not could_be_source(names):
        return table

    def records() -> NumberedRecords:
        return ((line, dict(zip(names, row, strict=True))) for line, row in values(range(len(names))))

    source = recognise(record for _, record in records())
    table.notes.forget_rows()
    repeated = [name for at, name in enumerate(names) if header_strength([name], Layout()) and name in names[:at]]
    if source and repeated:
        raise UserError(f"{table.notes.path} has two columns named {repeated[0]!r}. Rename one.")
    return _table(table.format, table.notes, records, source, scan) if source else table


def _only_pages(records: Records) -> bool:
    """Tell whether a file's records, which have no text, are wrappers around lists of records."""
    return all(any(post is not record for post in page(record)) for _, record in islice(records(), HEAD_ROWS))


def _posts(records: Records, source: Source, notes: Notes) -> NumberedRecords:
    posts_in = source.posts
    for line, record in records():
        for post in posts_in(record) or [{}]:
            if post:
                yield line, post
            else:
                notes.count("left out for holding no post", line)


def _table(described: str, notes: Notes, records: Records, source: Source, scan: bool) -> Table:
    def posts() -> NumberedRecords:
        return records() if source is PLAIN else _posts(records, source, notes)

    filled: dict[str, bool] = {}
    for line, post in islice(posts(), None if scan else HEAD_ROWS):
        note_fields(post, SOURCE_DEPTH if source.name else PLAIN_DEPTH, filled)
        if len(filled) > limits.COLUMNS:
            check_width(list(filled), line, notes)
    notes.forget_rows()
    if not filled:
        problem = f"holds records of {source.name}, but no post" if source.name else "is empty"
        raise UserError(f"{notes.path} {problem}. Give a file with one JSON object for each post.")
    readers = {name: _reader([name, *STAND_INS.get(name, [])]) for name in filled}
    if source.author:
        readers["author"] = partial(_own_or_found, "author", _place(source.author), str)
    if source.time:
        readers["time"] = partial(_own_or_found, "time", _place(source.time), iso_time)
    # The source's text comes after the named columns, so that a field called `text` is still the record's own.
    columns = [*readers.values(), _place(source.text)]

    def read(wanted: Sequence[int]) -> NumberedRows:
        chosen = [columns[at] for at in wanted]
        for line, post in posts():
            yield line, [column(post) for column in chosen]

    names = list(readers)
    table = Table(described, Header(names, 0, in_file=True), notes, read, source.name, source.annotated)
    roles = _roles(names, [name if filled.get(name) else "" for name in names], source)
    for at in roles["label"] if source.blanks else []:
        columns[at] = partial(_mended, source.blanks, columns[at])
    return replace(table, roles=roles)


def _mended(mend: Any, read: Reader, post: Record) -> str:
    return mend(read(post), post)


def _reader(paths: list[str]) -> Reader:
    first = paths[0]
    return lambda post: value if type(value := post.get(first)) is str else text_at(post, *paths)


def _place(place: Place) -> Reader:
    if not isinstance(place, str):
        return place
    paths = place.split()
    return lambda post: text_at(post, *paths)


def _own_or_found(name: str, find: Reader, written: Callable[[str], str], post: Record) -> str:
    """Return a record's own field of this name, unless it is empty or an object, and else what the source finds."""
    own = text_at(post, name)
    return own if own and not own.startswith("{") else written(find(post))


def _roles(names: list[str], filled: list[str], source: Source) -> dict[Role, list[int]]:
    """Return the columns that could have each role. `filled` is `names` less the fields that are always null."""

    def fitting(patterns: str, among: list[str]) -> list[int]:
        return [at for at, name in enumerate(among) if name and any(fnmatchcase(name, p) for p in patterns.split())]

    def by_name(role: Role, among: list[str]) -> list[int]:
        return matching_columns(among, role, Layout())

    text = [len(names)] if source.text else by_name("text", filled) or by_name("text", names)
    # A column such as `tweet_id`, which someone added, is surer than the source's `id`.
    surest = [at for at in by_name("id", names) if name_key(names[at]) in NAMES["id"][0].split()]
    own = surest or next(filter(None, (fitting(name, filled) for name in source.id.split())), [])
    ids = own or by_name("id", names)
    taken = {*text, *ids, *fitting(source.not_labels, names)}
    free = ["" if at in taken or name in ("author", "time") else name for at, name in enumerate(names)]
    labels = next(filter(None, (fitting(group, free) for group in source.label)), [])
    if len(labels) != 1 and "*" in source.label:
        labels = by_name("label", free) or labels
    return {"id": ids, "text": text, "label": labels or by_name("label", free)}
