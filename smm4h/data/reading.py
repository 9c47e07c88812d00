"""Reading posts: whole for training, or a row at a time for prediction."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from smm4h.base.errors import UserError
from smm4h.data import limits
from smm4h.data.blanks import is_blank
from smm4h.data.columns import Role, missing_column, name_key
from smm4h.data.context import Context, context_columns, named_column, tidy_context
from smm4h.data.files import find_entry
from smm4h.data.formats import open_table
from smm4h.data.formulas import is_guarded, unguarded
from smm4h.data.intake import INTAKE_COLUMN, intake_labels
from smm4h.data.label_columns import join_columns, label_columns
from smm4h.data.labels import respell
from smm4h.data.layout import Layout
from smm4h.data.notes import Notes
from smm4h.data.posts import Posts
from smm4h.data.sampling import sample_rows
from smm4h.data.table import Table
from smm4h.data.votes import elect_classes, pool_votes


class Row(NamedTuple):
    """One row of a file, with the cells of any columns that the caller asked to keep."""

    id: str
    text: str
    kept: tuple[str, ...]


def stream_posts(
    path: str | Path, layout: Layout, keep: Sequence[str] = (), notes: list[str] | None = None
) -> Iterator[Row]:
    """Yield every post, blank ones too, in constant memory. Once the file ends, its notes are added to `notes`."""
    table = open_table(posts_file(Path(path)), layout, scan=False)
    kept = [named_column(table, name) for name in keep]
    for _, cells in _id_and_text(table, kept, layout):
        yield Row(cells[0], cells[1], tuple(cells[2:]))
    if notes is not None:
        notes.extend(table.notes.sentences())


def load_posts(
    path: str | Path, layout: Layout, labelled: bool = False, texts: bool = True, keep: Sequence[str] = ()
) -> Posts:
    """Read a file, or a folder of `tweets` and `class`. With `labelled`, having no column of labels is an error.

    Without `texts`, a file that has ids may lack the posts themselves.
    """
    path = Path(path)
    table = open_table(posts_file(path), layout, scan=True)
    classes = find_entry(path, "class", "classes", "labels") if path.is_dir() else None
    context = context_columns(table, layout, labelled)
    label_at = [] if classes else _label_columns(table, layout, labelled, context.values())
    posts, cells = _collect(table, [*(named_column(table, name) for name in keep), *label_at], context, layout, texts)
    if keep:
        posts.kept, cells = [tuple(row[: len(keep)]) for row in cells], [row[len(keep) :] for row in cells]
    values, names = [row[0] if row else "" for row in cells], [table.header.names[at] for at in label_at]
    if classes:
        values = _join_labels(posts.ids, classes, layout, posts.notes)
    elif len(names) > 1:
        try:
            values = join_columns(cells, names, posts.lines, table.notes)
        except UserError:
            if labelled or layout.multi_label:
                raise
            values = [""] * len(posts)
    elif names == [INTAKE_COLUMN]:
        values, usable = intake_labels(values, posts.texts, posts.lines, table.notes)
        posts, values = posts.take(usable), [values[row] for row in usable]
    votes = [[value] for value in values]
    if table.annotated:
        same = posts.texts if posts.numbered else zip(posts.ids, posts.texts, strict=True)
        firsts, votes = pool_votes(same, values, posts.lines, table.notes)
        posts = posts.take(firsts)
    if len(names) > 1 and layout.multi_label is None and "[]" in values:
        layout = layout.model_copy(update={"multi_label": True})
    posts.labels, posts.multi_label = elect_classes(votes, posts.lines, layout, table.notes, table.annotated)
    posts.notes += table.notes.sentences()
    return posts


def load_unlabelled(path: str | Path, layout: Layout, most: int = limits.UNLABELLED_ROWS) -> Posts:
    """Read the ids and texts of a file, whatever its other columns hold, or a random sample if there are too many."""
    notes: list[str] = []
    counter = count()
    rows = sample_rows((row[:2] for row, _ in zip(stream_posts(path, layout, (), notes), counter, strict=False)), most)
    if (total := next(counter)) > len(rows):
        notes.append(f"{Path(path).name}: kept a random {len(rows):,} of its {total:,} posts.")
    return Posts([row[0] for row in rows], [row[1] for row in rows], [None] * len(rows), notes)


def posts_file(path: Path) -> Path:
    """Return the file that holds the texts: `path` itself, or `tweets` inside a Task 1a folder."""
    found = find_entry(path, "tweets") if path.is_dir() else path
    if found is None:
        raise UserError(f"{path} is a folder with no tweets.tsv in it. Give a file of posts, or a Task 1a folder.")
    return found


def _required_column(table: Table, role: Role, layout: Layout) -> int:
    found = table.column(role, layout)
    if found is None:
        raise missing_column(table.notes.path, table.header, role, layout)
    return found


def _label_columns(table: Table, layout: Layout, required: bool, context: Iterable[int]) -> list[int]:
    """Return the column of labels, or else the columns that each mark one."""
    if (found := table.column("label", layout)) is not None:
        return [found]
    if "," in (layout.label_column or ","):
        taken = {table.column("id", layout), table.column("text", layout), *context}
        with suppress(*[] if required else [UserError]):
            if several := label_columns(table, layout, taken, required):
                return several
    if required:
        raise missing_column(table.notes.path, table.header, "label", layout)
    if layout.label_column:
        table.notes.remark(f"no column is named {layout.label_column!r}, so the posts have no labels.")
    return []


def _id_and_text(table: Table, others: list[int], layout: Layout) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's line, with its id, its text and the cells in `others`."""
    notes, header, guarded = table.notes, table.header, is_guarded(table)
    text_at = _required_column(table, "text", layout)
    id_at = _required_column(table, "id", layout) if layout.id_column else table.column("id", layout)
    if not header.in_file and not layout.columns:
        notes.remark(f"no header; read as {', '.join(header.names)}. To name the columns, use --set columns=...")
    if not (table.source or layout.text_column) and "title" in map(name_key, header.names):
        notes.remark("the titles are not read. To include them, put each before its post in the text column.")
    for number, (line, cells) in enumerate(table.read([text_at if id_at is None else id_at, text_at, *others]), 1):
        if guarded:
            cells = list(map(unguarded, cells))
        if id_at is None:
            cells[0] = str(number)
        if len(cells[1]) > limits.POST_CHARACTERS:
            raise UserError(
                f"{notes.at(line)}: the post is over the limit of {limits.POST_CHARACTERS:,} characters. Shorten it."
            )
        if is_blank(cells[1]):
            notes.count("with a removed or deleted post" if cells[1].strip() else "with a blank post", line)
        if "E+" in cells[0] or "e+" in cells[0]:
            notes.count("with an id that a spreadsheet seems to have rounded, kept as written", line)
        yield line, cells


def _within_memory(rows: Iterator[tuple[int, list[str]]], notes: Notes) -> Iterator[tuple[int, list[str]]]:
    size = 0
    for number, (line, cells) in enumerate(rows, 1):
        size += sum(map(len, cells))
        if number > limits.LOADED_ROWS or size > limits.LOADED_CHARACTERS:
            raise UserError(
                f"{notes.at(line)}: over the limit of {limits.LOADED_ROWS:,} rows or {limits.LOADED_CHARACTERS:,} "
                "characters for a file held in memory. Use a part of it. `smm4h predict` takes a file of any size."
            )
        yield line, cells


def _collect(
    table: Table, wanted: list[int], context: dict[Context, int], layout: Layout, texts: bool
) -> tuple[Posts, list[list[str]]]:
    """Return the posts, still with no labels, and each one's cells in the `wanted` columns."""
    id_at, others = table.column("id", layout), [*context.values(), *wanted]
    if texts or id_at is None or table.column("text", layout) is not None:
        numbered = _id_and_text(table, others, layout)
    else:
        numbered = ((line, [key, "", *cells]) for line, (key, *cells) in table.read([id_at, *others]))
    lines, rows = [], []
    for line, cells in _within_memory(numbered, table.notes):
        lines.append(line)
        rows.append(cells)
    ids, posts, *cells_by_role = ([row[at] for row in rows] for at in range(2 + len(context)))
    tidied = {role: tidy_context(role, own) for role, own in zip(context, cells_by_role, strict=True)}
    kept = {role: own for role, own in tidied.items() if any(own)}
    read = Posts(ids, posts, [None] * len(rows), [], lines, context=kept, numbered=id_at is None)
    return read, [row[2 + len(context) :] for row in rows]


def _join_labels(ids: list[str], path: Path, layout: Layout, sentences: list[str]) -> list[str]:
    """Return the label that a file of ids and labels gives to each of `ids`."""
    table = open_table(path, layout.model_copy(update={"columns": ["tweet_id", "label"]}), scan=True)
    wanted = [_required_column(table, "id", layout), _required_column(table, "label", layout)]
    rows = [(line, key.strip(), value) for line, (key, value) in _within_memory(table.read(wanted), table.notes)]
    keys = [key.strip() for key in ids]
    # Ids can repeat, and then only the order tells their rows apart.
    if keys == [key for _, key, _ in rows]:
        sentences += table.notes.sentences()
        return [value for _, _, value in rows]
    classes, known = respell((value for _, _, value in rows), layout), set(keys)
    by_id: dict[str, str] = {}
    for line, key, value in rows:
        if key not in known:
            table.notes.count("left out for an id that no post has", line)
        elif classes[by_id.setdefault(key, value)] != classes[value]:
            raise UserError(f"{table.notes.at(line)}: this id has another label further up. Keep one of the two.")
    sentences += table.notes.sentences()
    return [by_id.get(key, "") for key in keys]
