"""Input past a limit is refused, and memory stays bounded on both sides of it."""

import gzip
import tracemalloc
import zipfile

import pyarrow
import pyarrow.parquet
import pytest
import zstandard

from smm4h.base.errors import UserError
from smm4h.data import limits
from smm4h.data.layout import Layout
from smm4h.data.reading import load_posts, stream_posts


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_post_is_read_up_to_the_limit(write):
    text = "ab, " * (limits.POST_CHARACTERS // 4)
    assert load_posts(write("a.csv", f'id,text\n1,"{text}"\n'), Layout()).texts == [text]
    with pytest.raises(UserError, match="line 2: the post is over the limit"):
        load_posts(write("a.csv", f'id,text\n1,"{text}!"\n'), Layout())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: "text\n" + "a" * (limits.LINE_CHARACTERS + 1), "line 2: the line is over the limit"),
        (lambda: "text" + ",c" * (limits.COLUMNS + 1), "line 1: over the limit of 16,384 columns"),
        (lambda: "text,label\n" + "".join(f"post,c{n}\n" for n in range(limits.CLASSES + 1)), "256 classes"),
    ],
)
def test_input_past_a_limit_is_refused(write, content, message):
    with pytest.raises(UserError, match=message):
        load_posts(write("a.csv", content()), Layout())


def test_a_file_too_large_to_hold_still_streams(write, monkeypatch):
    monkeypatch.setattr(limits, "LOADED_ROWS", 2)
    path = write("a.csv", "text\na\nb\nc\n")
    with pytest.raises(UserError, match="line 4: over the limit of 2 rows"):
        load_posts(path, Layout())
    assert len(list(stream_posts(path, Layout()))) == 3


def test_a_compression_bomb_is_refused_in_little_memory(write):
    path = write("a.csv.gz", gzip.compress(b"id,text\n") + gzip.compress((b"1," + b"a" * 9999 + b"\n") * 1000) * 200)

    def refuse():
        with pytest.raises(UserError, match="unpacks to over 200 times"):
            load_posts(path, Layout())

    assert peak_bytes(refuse) < 50_000_000


def test_a_dump_may_have_a_long_window_and_several_frames_but_not_be_cut_short(write):
    settings = zstandard.ZstdCompressionParameters(window_log=31, hash_log=10, chain_log=10)
    packer = zstandard.ZstdCompressor(compression_params=settings).compressobj()
    frame = packer.compress(b'{"text": "dizzy"}\n') + packer.flush()
    assert zstandard.get_frame_parameters(frame).window_size == 2**31
    assert load_posts(write("RC_2031-01.zst", frame * 2), Layout()).texts == ["dizzy", "dizzy"]
    with pytest.raises(UserError, match="cut short"):
        load_posts(write("RC_2031-01.zst", frame + frame[:-4]), Layout())


def test_a_json_array_may_be_longer_than_a_line_and_one_record_may_not(write, monkeypatch):
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 50_000)
    array = "[" + '{"text": "dizzy"},' * 5000 + '{"text": "well"}]'
    assert len(load_posts(write("a.json", array), Layout())) == 5001
    with pytest.raises(UserError, match="record 1: the record is over the limit"):
        load_posts(write("a.json", f"[{array}]"), Layout())


def test_bombs_in_binary_formats_are_refused_unopened(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", "a" * 20_000_000)
    pyarrow.parquet.write_table(pyarrow.table({"text": ["a" * 20_000_000]}), tmp_path / "a.parquet", compression="zstd")
    for name in ("a.xlsx", "a.parquet"):
        with pytest.raises(UserError, match="unpacks to over"):
            load_posts(tmp_path / name, Layout())


@pytest.mark.parametrize(
    ("name", "head", "row", "end"),
    [
        ("a.tsv", "id\ttext\n", "1\t\n\n", ""),
        ("a.jsonl", "", '{"text": ""}\n', ""),
        ("a.json", "[", '{"title": "dizzy", "selftext": "[removed]"},', "{}]"),
    ],
)
def test_streaming_takes_no_more_memory_for_more_rows(write, name, head, row, end):
    def peak(rows):
        path = write(name, head + row * rows + end)
        return peak_bytes(lambda: sum(1 for _ in stream_posts(path, Layout())))

    assert peak(20_000) < peak(2_000) + 50_000
