"""Random posts, written in every format, read back as they were."""

import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
import zstandard
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from smm4h.base.errors import UserError
from smm4h.data.layout import Layout
from smm4h.data.reading import load_posts, stream_posts

HEADER = ("id", "text", "label")
AWKWARD = ['"', '""', ",", ";", "|", "\t", "\n", "\r\n", " ", "\\", "=", "\u2028", "\x85", "😷", "null", "text", "7"]
quick = settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))


def rows_of(pieces):
    texts = st.lists(
        st.sampled_from(pieces) | st.text(st.characters(categories=["L", "N", "P"]), max_size=5), max_size=8
    )
    row = st.tuples(st.text("0123456789", min_size=1, max_size=19), texts.map("".join), st.sampled_from(["a", "b", ""]))
    return st.lists(row, min_size=1, max_size=8)


def assert_reads_as(path, rows, **options):
    posts = load_posts(path, Layout(**options))
    assert list(zip(posts.ids, posts.texts, posts.labels, strict=True)) == [(i, t, y or None) for i, t, y in rows]
    assert [(row.id, row.text) for row in stream_posts(path, Layout(**options))] == [row[:2] for row in rows]


def as_csv(rows, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows(rows)
    return buffer.getvalue()


@pytest.mark.parametrize("delimiter", [",", "\t", ";", "|"])
@quick
@given(rows_of(AWKWARD), st.sampled_from(["\n", "\r\n"]), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_quoted_files_read_back(write, delimiter, rows, line_end, quoting):
    content = as_csv([HEADER, *rows], delimiter=delimiter, lineterminator=line_end, quoting=quoting)
    assert_reads_as(write("posts.csv", content), rows)


@quick
@given(rows_of(AWKWARD), st.permutations(range(3)), st.sampled_from([",", "\t"]))
def test_columns_may_come_in_any_order(write, rows, order, delimiter):
    content = as_csv(([row[at] for at in order] for row in [HEADER, *rows]), delimiter=delimiter)
    assert_reads_as(write("posts.txt", content), rows, quoting="csv")


@quick
@given(rows_of([piece for piece in AWKWARD if piece not in ("\t", "\n", "\r\n")]))
def test_unquoted_files_read_back(write, rows):
    lines = ["\t".join(row) + "\n" for row in [HEADER, *rows]]
    assert_reads_as(write("posts.tsv", "".join(lines)), rows, quoting="none")
    # Whatever the quoting is taken to be, rows never merge.
    try:
        assert load_posts(write("posts.tsv", "".join(lines)), Layout()).ids == [row[0] for row in rows]
    except UserError as error:
        assert "--set quoting=none" in str(error)


@quick
@given(rows_of([*AWKWARD, "\x00"]), st.booleans())
def test_json_lines_read_back(write, rows, escaped):
    lines = [json.dumps(dict(zip(HEADER, row, strict=True)), ensure_ascii=escaped) for row in rows]
    assert_reads_as(write("posts.jsonl", "\n".join(lines)), rows)
    assert_reads_as(write("posts.json", f"[{','.join(lines)}]"), rows)


@quick
@given(rows_of([*AWKWARD, "\x00"]))
def test_parquet_reads_back(tmp_path, rows):
    table = pyarrow.table(dict(zip(HEADER, zip(*rows, strict=True), strict=True)))
    pyarrow.parquet.write_table(table, tmp_path / "posts.parquet", row_group_size=3)
    assert_reads_as(tmp_path / "posts.parquet", rows)


@settings(quick, max_examples=15)
@given(rows_of([piece for piece in AWKWARD if piece != "\r\n"]))
def test_workbooks_read_back(tmp_path, rows):
    book = openpyxl.Workbook()
    for row in [HEADER, *rows]:
        book.active.append(row)
    book.save(tmp_path / "posts.xlsx")
    assert_reads_as(tmp_path / "posts.xlsx", rows)


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export/posts.csv", content)
        archive.writestr("__MACOSX/export/._posts.csv", "")
    return buffer.getvalue()


PACKERS = {"csv": bytes, "csv.gz": gzip.compress, "csv.bz2": bz2.compress, "csv.xz": lzma.compress, "zip": zipped}
PACKERS["csv.zst"] = zstandard.compress


@pytest.mark.parametrize("suffix", PACKERS)
@settings(quick, max_examples=5)
@given(rows_of(AWKWARD))
def test_compressed_files_read_back(write, suffix, rows):
    assert_reads_as(write(f"posts.{suffix}", PACKERS[suffix](as_csv([HEADER, *rows]).encode())), rows)


@pytest.mark.parametrize("suffix", [*PACKERS, "jsonl"])
@settings(quick, max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 999), st.binary(max_size=3)), min_size=1, max_size=4))
def test_a_damaged_file_is_read_or_refused_without_quoting_it(write, suffix, edits):
    rows = [(str(number), f'private words, "number" {number} of the few here', "a") for number in range(4)]
    lines = "\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in rows)
    content = bytearray(PACKERS[suffix](as_csv([HEADER, *rows]).encode()) if suffix in PACKERS else lines.encode())
    for at, replacement in edits:
        content[at % len(content) : at % len(content) + 1] = replacement
    try:
        posts = load_posts(write(f"posts.{suffix}", bytes(content)), Layout())
        assert len(posts.ids) == len(posts.texts) == len(posts.labels)
    except UserError as error:
        assert "private words" not in str(error)
