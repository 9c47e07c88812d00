import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from smm4h.base.console import show
from smm4h.report.tables import Table, print_tables, to_latex, to_markdown

LONG_NAME = "digitalepidemiologylab/covid-twitter-bert-v2"
FIGURES = ["87.1", "12,345", "2.35e-05", "1.00e-16", "+10.25", "0.123456", "99.9", "11.1"]
WIDE = Table(
    "wide",
    "Wide",
    ["Model", "Cleaning and augmentation", *(f"Column {letter}" for letter in "abcdefgh")],
    [[LONG_NAME, "plain, with class weights", 0.871, 12345, *FIGURES[2:6], 0.999, 0.111]],
)
MARKUP = st.text(st.sampled_from("a1 \n\\`*_[]()<>|&~$#!:;/%{}^-"), max_size=12)


def terminal(monkeypatch, columns):
    for name, value in {"TTY_COMPATIBLE": "1", "TERM": "xterm", "COLUMNS": str(columns)}.items():
        monkeypatch.setenv(name, value)


def printed(capsys, table):
    print_tables([table])
    return re.sub(r"\x1b\[[\d;]*m", "", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("cell", "shown"),
    [(0.8714, "87.1"), (np.float32(1), "100.0"), (1, "1"), (np.int64(1200), "1,200"), (None, "-"), (np.nan, "-")],
)
def test_floats_show_as_percentages_and_counts_as_counts(cell, shown):
    assert show(cell) == shown


@pytest.mark.parametrize("columns", [20, 80, 200])
def test_no_terminal_cuts_or_breaks_a_number(capsys, monkeypatch, columns):
    terminal(monkeypatch, columns)
    out = printed(capsys, WIDE)
    assert set(FIGURES) <= set(out.split())
    assert "…" not in out


def test_words_wrap_so_that_a_table_fits_its_terminal(capsys, monkeypatch):
    terminal(monkeypatch, 80)
    table = Table("t", "Title", WIDE.columns[:6], [WIDE.rows[0][:6]])
    assert max(map(len, printed(capsys, table).splitlines())) <= 80


def test_a_piped_row_stays_on_one_line(capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "0")
    monkeypatch.setenv("COLUMNS", "80")
    row = printed(capsys, WIDE).splitlines()[-1]
    assert re.split(r"\s{2,}", row) == [LONG_NAME, "plain, with class weights", *FIGURES]


def test_the_terminal_shows_markup_and_drops_control_codes(capsys):
    text = "[/bold] :pill:"
    out = printed(capsys, Table("t", text, [text], [[text], ["\x1b[2J"]], text))
    assert out.count(text) == 4
    assert "\x1b" not in out


@given(MARKUP, MARKUP)
def test_markdown_shows_any_text_as_it_is(name, cell):
    markdown = to_markdown([Table("t", name, [name, "F1"], [[cell, 0.5]])])
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(markdown)
    inlines = [token.children for token in tokens if token.type == "inline"]
    assert all(child.type == "text" for children in inlines for child in children)
    texts = ["".join(child.content for child in children) for children in inlines]
    assert texts == [show(name), show(name), "F1", show(cell), "50.0"]


@given(MARKUP)
def test_latex_rows_hold_no_command_of_the_users(cell):
    row = to_latex([Table("t", "Title", ["Name", "F1"], [[cell, 0.5]])]).split("\\midrule\n")[1].splitlines()[0]
    name = row.removesuffix(r" & 50.0 \\")
    assert not set(re.sub(r"\\text[a-z]+\{\}|\\[&%$#_{}]|\{[\[*]\}", "", name)) & set("\\&%$#_{}~^[*<>|")


def test_numbers_line_up_on_the_right_and_names_on_the_left():
    table = Table("t", "Title", ["Class", "Model", "F1", "Gain"], [["0", "bert", 0.5, None], ["1", "b2", None, "+1.5"]])
    assert r"\begin{tabular}{llrr}" in to_latex([table])
    assert "| --- | --- | ---: | ---: |" in to_markdown([table])
