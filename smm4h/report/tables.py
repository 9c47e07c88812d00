"""A table of results, and its forms for the terminal, Markdown and LaTeX."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from smm4h.base.console import Cell, escape_markdown, show

_FIGURE = re.compile(r"[-+−±]?\d[-+−±\d\s.,e%()\[\]]*")
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    # At the start of a row, a bare [ or * would be read as an argument of the \\ before it.
    | {character: "{" + character + "}" for character in "[*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "−": "$-$",
    }
)
# A narrow terminal may break a longer word, such as a model's id. No number is this long.
_LONGEST_WHOLE_WORD = 22
_GAP = 2


@dataclass
class Table:
    """Floats are fractions, shown as percentages. Any other number that is not a count comes as a string."""

    key: str
    title: str
    columns: list[str]
    rows: list[list[Cell]]
    note: str = ""

    def shown_rows(self) -> list[list[str]]:
        """Return every cell as the reader sees it."""
        return [[show(cell) for cell in row] for row in self.rows]

    def figures(self) -> list[bool]:
        """Return whether each column holds numbers, and so lines up on the right."""
        columns = ([row[index] for row in self.rows] for index in range(len(self.columns)))
        return [any(_is_figure(cell) for cell in cells) and not _is_name(i, cells) for i, cells in enumerate(columns)]


def _is_figure(cell: Cell) -> bool:
    return bool(_FIGURE.fullmatch(show(cell)))


def _is_name(column: int, cells: list[Cell]) -> bool:
    return column == 0 and any(isinstance(cell, str) for cell in cells)


def print_tables(tables: Iterable[Table]) -> None:
    """Print tables on standard output: wrapped to fit a terminal, one line a row when piped, and never cut."""
    console = Console(markup=False, emoji=False, highlight=False)
    for table in tables:
        widths = _column_widths(table, console.width if console.is_terminal else math.inf)
        grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, _GAP - 1, 0, 0))
        for name, width, figure in zip(table.columns, widths, table.figures(), strict=True):
            grid.add_column(Text(show(name)), width=width, justify="right" if figure else "left", overflow="fold")
        for row in table.shown_rows():
            grid.add_row(*map(Text, row))
        console.print(Text("\n" + show(table.title), style="bold"))
        Console(width=sum(widths) + _GAP * len(widths)).print(grid)
        if table.note:
            console.print(Text(show(table.note), style="dim"), soft_wrap=not console.is_terminal)


def _column_widths(table: Table, room: float) -> list[int]:
    """Narrow the columns that wrap best until the table fits. Rich's own fitting would cut numbers short."""
    columns = list(zip(map(show, table.columns), *table.shown_rows(), strict=True))
    widths = [max(1, *map(cell_len, cells)) for cells in columns]
    words = [max(map(cell_len, " ".join(cells).split()), default=1) for cells in columns]
    floors = [min(word, _LONGEST_WHOLE_WORD) for word in words]
    while sum(widths) + _GAP * (len(widths) - 1) > room and widths != floors:
        widths[max(range(len(widths)), key=lambda index: widths[index] - floors[index])] -= 1
    return widths


def to_markdown(tables: Iterable[Table]) -> str:
    """Return the tables as GitHub-flavoured Markdown."""
    return "\n".join(f"## {escape_markdown(table.title)}\n\n{_markdown_body(table)}" for table in tables)


def _markdown_body(table: Table) -> str:
    rows = [[escape_markdown(cell) for cell in row] for row in (table.columns, *table.shown_rows())]
    rows.insert(1, ["---:" if figure else "---" for figure in table.figures()])
    grid = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return f"{grid}\n{escape_markdown(table.note)}\n" if table.note else grid


def to_latex(tables: Iterable[Table]) -> str:
    """Return the tables as LaTeX floats, for `\\input` into a paper."""
    return "\n".join(["% Needs \\usepackage{booktabs}.\n", *map(_latex_table, tables)])


def _latex_table(table: Table) -> str:
    header, *rows = (" & ".join(map(_escape_latex, row)) + r" \\" for row in (table.columns, *table.shown_rows()))
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\begin{{tabular}}{{{''.join('r' if figure else 'l' for figure in table.figures())}}}",
        r"\toprule",
        header,
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}",
        rf"\caption{{{_escape_latex(table.title.rstrip('.') + '. ' + table.note)}}}",
        rf"\label{{tab:{re.sub(r'[^A-Za-z0-9]+', '-', table.key)}}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _escape_latex(text: str) -> str:
    return show(text).translate(_LATEX)
