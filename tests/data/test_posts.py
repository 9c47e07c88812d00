"""Files as people save them."""

import json
import subprocess
import sys

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from smm4h import read_posts
from smm4h.base.errors import UserError
from smm4h.data.blanks import is_blank
from smm4h.data.layout import Layout
from smm4h.data.reading import Row, load_posts, stream_posts

TASK5 = Layout(task_columns=[["tweet_id", "user_id", "tweet", "label"], ["tweet_id", "user_id", "tweet"]])
PMI = Layout(task_columns=[["tweet_id", "screen_name", "intake_class", "tweet"]])
EXPECTED = [("007", "sore throat again", "1"), ("1298765432109876543", "the clinic opens at nine", "0")]
A, B = "007{0}sore throat again{0}1", "1298765432109876543{0}the clinic opens at nine{0}0"


def rows(path, layout=None, **options):
    posts = load_posts(path, layout or Layout(**options))
    return list(zip(posts.ids, posts.texts, posts.labels, strict=True))


def workbook(path, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, content in sheets.items():
        sheet = book.create_sheet(name)
        for row in content:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("delimiter", ",\t;|")
@pytest.mark.parametrize(
    "template",
    [
        f"id{{0}}text{{0}}label\r{A}\r{B}",
        f"\ufeff Tweet ID{{0}}TWEET {{0}}Class\r\n{A}\r\n{B}\r\n",
        f"Tweets\n\nstatus_id{{0}}Post{{0}}Annotation\n{A}\n{{0}}{{0}}\n{B}\n\n",
        f"sep={{0}}\nid{{0}}text{{0}}label{{0}}\n{A}{{0}}\n{B}{{0}}\n",
        f"id{{0}}text{{0}}label\n{A}\n\ufeffID{{0}}Text{{0}}Label\n{B}\n",
        f"{{0}}id{{0}}text{{0}}label\n0{{0}}{A}.0\n1{{0}}{B}.0\n",
        f"{A}\n{B}\n",
        f"Second batch\n{A}\n{B}\n",
    ],
)
def test_dialects_titles_and_spellings_read_alike(write, template, delimiter):
    assert rows(write("posts.csv", template.format(delimiter))) == EXPECTED


def test_what_is_left_out_is_counted_and_named_by_line(write):
    path = write("posts.csv", 'March\nid,text,label\n1,"two\nlines",0\n,,\nid,text,label\n2,fine,\n3,short\n')
    assert load_posts(path, Layout()).notes == [
        "posts.csv: 1 row left out as a title (line 1).",
        "posts.csv: 1 row left out for being empty (line 5).",
        "posts.csv: 1 row left out for repeating the header (line 6).",
        "posts.csv: 1 row with too few cells, read as if the last were empty (line 8).",
        "posts.csv: 2 rows with no label (lines 7, 8).",
    ]


@pytest.mark.parametrize(
    "texts",
    [
        ['"never again', "still dizzy", 'a scar of 3"'],
        ['"never again', "still dizzy"],
        ['"Mild" they told me', '"all of it"'],
        ['"all of it"', 'so-called "rest"'],
        ["plain"] * 500 + ['"late in the file', 'and here"'],
    ],
)
def test_quotation_marks_in_an_unquoted_file_are_text(write, texts):
    content = "id\ttext\tlabel\n" + "".join(f"{number}\t{text}\t0\n" for number, text in enumerate(texts))
    assert load_posts(write("posts.tsv", content), Layout()).texts == texts


def test_quotes_that_could_be_either_are_kept_and_noted(write):
    path = write("posts.tsv", 'id\ttext\n1\t"all of it"\n2\tplain\n')
    posts = load_posts(path, Layout())
    assert posts.texts == ['"all of it"', "plain"]
    assert "--set quoting=csv" in posts.notes[0]
    assert load_posts(path, Layout(quoting="csv")).texts == ["all of it", "plain"]


@pytest.mark.parametrize(
    ("name", "content", "parts"),
    [
        ("a.csv", b"id,text\n1,fine\n2,secret na\xefve\n", ["line 3", "--set encoding="]),
        ("a.csv", "id,first,second\n1,secret one,secret two\n", ["'first'", "'second'", "--set text_column="]),
        ("a.csv", "ref,words\n1,secret one\n2,secret two\n", ["'words'", "--set text_column="]),
        ("a.csv", "text,tweet\nsecret,secret\n", ["'text', 'tweet'", "--set text_column="]),
        ("a.csv", "text,label,class\nsecret,0,1\n", ["'label', 'class'", "--set label_column="]),
        ("a.csv", "secret one,yes\nsecret two,no\n", ["line 1", "--set columns="]),
        ("a.tsv", "1\tsecret one\tsecret two\n", ["line 1", "--set columns="]),
        ("a.csv", "id,text,label\n1,fine,0\n2,secret, more,1\n", ["line 3", "expected 3 cells and found 4"]),
        ("a.tsv", "id\ttext\tlabel\n1\tsecret broken\nsecret rest\t1\n", ["line 3", "--set quoting="]),
        ("a.csv", 'id,text\n1,"a, b"\n2,"secret\n3,more\n', ["line 3", "--set quoting=none"]),
        ("a.csv", 'id,text\n1,"a, b"\n2,"secret\n3,more"\n', ["line 3", "join 2 rows"]),
        ("a.tsv", 'text\tlabel\n"secret\t1\nmore"\t0\n', ["line 2", "--set quoting="]),
        ("a.csv", "text,label\nsecret,0\nlabel,text\n1,secret\n", ["line 3", "another order"]),
        ("a.jsonl", '{"text": "fine"}\n{"text": "secret\n', ["line 2", "JSON"]),
        ("a.json", '[{"text": "fine"}, {"text": "secret', ["record 2", "cut short"]),
        ("a.json", '[["secret", 1]]', ["record 1", "neither"]),
        ("a.jsonl", '{"text": "secret", "label": [[0, 6, "DRUG"]]}', ["line 1", "marked spans"]),
        ("a.txt", "secret one,yes\nsecret two,no\n", ["line 1", "--set columns="]),
        ("a.zst", "text\nsecret\n", ["not the kind of file"]),
        ("a.csv", "\n\n", ["is empty"]),
        ("a.xlsx", "text\nsecret\n", ["not the kind of file"]),
        ("a.parquet", "text\nsecret\n", ["not the kind of file"]),
        ("a.csv.gz", "text\nsecret\n", ["not the kind of file"]),
        ("a.pkl", "secret", ["are not read"]),
    ],
)
def test_an_unclear_file_is_refused_with_the_way_out_and_no_post(write, name, content, parts):
    path = write(name, content)
    with pytest.raises(UserError) as caught:
        load_posts(path, Layout())
    message = str(caught.value).replace(str(path), "FILE")
    assert [part for part in ["FILE", *parts] if part not in message] == []
    assert "secret" not in message


def test_options_settle_an_unclear_file(write):
    legacy = write("a.csv", "ref:first:verdict\n1:naïve:ok\n".encode("cp1252"))
    options = {"id_column": "ref", "text_column": "First", "label_column": "verdict"}
    assert rows(legacy, encoding="cp1252", delimiter=":", **options) == [("1", "naïve", "ok")]
    coded = write("b.txt", "flu\t3\tmy aunt has it\nflu\t1\tshots are in\n")
    assert rows(coded, columns="topic,label,text", aliases="3:yes,1:no") == [
        ("1", "my aunt has it", "yes"),
        ("2", "shots are in", "no"),
    ]


@pytest.mark.parametrize("option", [{"encoding": "rot13"}, {"delimiter": "ab"}, {"aliases": "3"}, {"txt_column": "a"}])
def test_a_wrong_option_is_named(write, option):
    with pytest.raises(UserError, match=next(iter(option))):
        read_posts(write("a.csv", "text\nfine\n"), **option)


def test_values_that_look_missing_or_numeric_stay_text(write):
    path = write("a.csv", "id,text\n1.2E+18,N/A\n1.2E+18,nan\n03,0042\n")
    assert rows(path) == [("1.2E+18", "N/A", None), ("1.2E+18", "nan", None), ("03", "0042", None)]
    assert "2 rows with an id that a spreadsheet seems to have rounded" in load_posts(path, Layout()).notes[0]


@pytest.mark.parametrize(
    ("content", "label"),
    [
        ('007\t55\t"a ""mild"" case"\t1\r\n', "1"),
        ('007\t55\t"a ""mild"" case"\r\n', None),
        ('007\ta "mild" case\t1\r\n', "1"),
        ('007\ta "mild" case\r\n', None),
        ('tweet_id\tuser_id\ttweet\tlabel\r\n007\t55\t"a ""mild"" case"\t1\r\n', "1"),
        ('label,text,id\nyes,"a ""mild"" case",007\n', "yes"),
    ],
)
def test_a_task_layout_applies_only_where_it_fits(write, content, label):
    assert rows(write("a.tsv", content), TASK5) == [("007", 'a "mild" case', label)]


def test_named_columns_also_fit_a_test_file_that_lacks_the_label(write):
    assert rows(write("a.tsv", "x7\tfeeling off\n"), columns="id,label,text") == [("x7", "feeling off", None)]


def test_a_post_that_names_a_column_is_not_a_header(write):
    path = write("a.tsv", "10001\t5\ttext\t1\n10002\t5\tall better now\t0\n10003\t5\tback in bed\t1\n")
    assert load_posts(path, TASK5).texts == ["text", "all better now", "back in bed"]


@pytest.mark.parametrize(
    ("content", "columns", "texts"),
    [
        ('10001;"so ""ill""|text||"\n', "id,text", ['so "ill"|text||']),
        ("10001,0,text\t \n10002,1,fine\n", "id,label,text", ["text\t ", "fine"]),
        ("10001;good day\n10002;read my book, review, share\n", None, ["good day", "read my book, review, share"]),
        ('text\n"my\n""id,label"\nfine\n', None, ['my\n"id,label', "fine"]),
    ],
)
def test_part_of_a_post_is_not_taken_for_a_header(write, content, columns, texts):
    assert load_posts(write("a.csv", content), Layout(columns=columns)).texts == texts


def test_long_posts_with_commas_do_not_hide_the_separator(write):
    text = "aches, chills, " * 2700
    assert rows(write("a.csv", f"10001\t5\t{text}\t1\n10002\t5\t{text}\t0\n"), TASK5)[1] == ("10002", text, "0")


def test_intake_codes_apply_to_the_intake_layout_alone(write):
    corpus = "1\tann\t1\ttook my pill\n2\tbo\t2\tmay take one\n3\tcy\t3\tpills cost more\n4\tdi\t1\tNot Available\n"
    posts = load_posts(write("a.tsv", corpus), PMI)
    assert (posts.ids, posts.labels) == (["1", "3"], ["1", "0"])
    assert "1 row left out as possible intake, class 2 (line 2)" in posts.notes[1]
    assert "1 row left out as a failed download (line 4)" in posts.notes[2]
    assert len(list(stream_posts(write("a.tsv", corpus), PMI))) == 4
    assert load_posts(write("b.csv", "id,text,label\n1,a,1\n2,b,2\n3,c,3\n"), PMI).labels == ["1", "2", "3"]


def test_a_task1a_folder_is_joined_on_the_id(write):
    folder = write("train/tweets.tsv", "tweet_id\ttweet\n1\trash\n2\trefill\n1\trash\n3\tunrated\n").parent
    assert load_posts(folder, Layout()).labels == [None] * 4
    write("train/class.tsv", "tweet_id\tlabel\n2\tnoADE\n9\tADE\n1\tADE\n")
    posts = load_posts(folder, Layout(task_labels=["ADE", "NoADE"]))
    assert posts.labels == ["ADE", "NoADE", "ADE", None]
    assert "class.tsv: 1 row left out for an id that no post has (line 3)." in posts.notes
    write("train/class.tsv", "1\tADE\n1\tNoADE\n")
    with pytest.raises(UserError, match=r"class.tsv, line 2: this id has another label"):
        load_posts(folder, Layout())


def test_json_keeps_digits_and_finds_fields_that_come_late(write):
    early = '{"id": 1298765432109876543, "_id": "x", "text": "cut \\ud83d", "user": {"id": 5}}\n' * 101
    path = write("a.jsonl", early + '{"id": 2, "full_text": "whole", "label": 1.0}\n')
    assert rows(path)[-2:] == [("1298765432109876543", "cut \ufffd", None), ("2", "whole", "1")]
    streamed = list(stream_posts(path, Layout(), keep=["user.id"]))
    assert (streamed[0].kept, streamed[-1]) == (("5",), Row("2", "whole", ("",)))


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("wrap", [lambda rows: rows, lambda rows: {"data": rows}], ids=["array", "page"])
def test_a_json_document_keeps_digits_and_takes_what_python_writes(write, wrap, indent):
    records = [
        {"id": 1298765432109876543, "text": 'a "x": NaN, \\ud83d 😷', "label": [1]},
        {"id": 2, "text": "cut \ud83d…", "label": float("nan")},
    ]
    posts = load_posts(write("a.json", json.dumps(wrap(records * 500), indent=indent)), Layout())
    assert list(zip(posts.ids, posts.texts, posts.labels, strict=True)) == 500 * [
        ("1298765432109876543", records[0]["text"], "1"),
        ("2", "cut \ufffd…", None),
    ]
    assert "U+FFFD" in posts.notes[0]


def test_a_field_that_is_always_null_is_not_the_text(write):
    assert rows(write("a.jsonl", '{"text": null, "message": "dry eyes"}')) == [("1", "dry eyes", None)]


def test_class_names_come_from_a_parquet_files_schema(tmp_path):
    features = {"label": {"names": ["well", "ill"], "_type": "ClassLabel"}, "text": {"_type": "Value"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    table = pyarrow.table({"text": ["a", "b", "c"], "label": [1, -1, 0]}, metadata=metadata)
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    assert load_posts(tmp_path / "a.parquet", Layout()).labels == ["ill", None, "well"]


@pytest.mark.parametrize(
    "texts",
    [
        ["slept badly"],
        ["hot, then cold", "tired, sore", "so, comment, like"],
        ['"it passes', "", "post", "took 1,000 mg\tand slept", 'they said"', "[removed]"],
    ],
)
def test_a_text_file_without_columns_has_one_post_a_line(write, texts):
    assert load_posts(write("a.txt", "\r\n".join(texts) + "\r\n"), Layout()).texts == texts


@pytest.mark.parametrize("content", ["tweet\nslept badly\n", "March\nid, text\n1, slept badly\n", "1\tslept badly\n"])
def test_a_text_file_with_a_header_or_columns_is_a_table(write, content):
    assert [text.strip() for text in load_posts(write("a.txt", content), Layout()).texts] == ["slept badly"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r\r\n"])
@pytest.mark.parametrize("template", ["id\ttext\tlabel|1\t{}\t0|2\tok\t1|", 'text,label|{},0|"ok",1|', "1\t{}|2\tok|"])
def test_a_carriage_return_inside_a_post_ends_no_row(write, template, end):
    path = write("a.csv", template.format("day one\rday two").replace("|", end))
    assert load_posts(path, Layout()).texts == ["day one\rday two", "ok"]


def test_a_carriage_return_between_whole_rows_ends_one(write):
    assert load_posts(write("a.csv", "id,text\n1,a\r2,b\n3,c\n"), Layout()).texts == ["a", "b", "c"]
    assert load_posts(write("a.csv", 'id,text\r1,"a\nb\nc\nd"\r2,e\r'), Layout()).texts == ["a\nb\nc\nd", "e"]


@pytest.mark.parametrize(
    "text",
    ["", " \n", "[removed]", " [Deleted]\n", "[deleted by user]", "[ Removed by Reddit for breaking [a rule](/r). ]"],
)
def test_what_is_left_of_a_removed_post_is_blank(text):
    assert is_blank(text)


@pytest.mark.parametrize("text", ["removed", "[removed] my stitches", "[removed my stitches]", "[sigh]", "0"])
def test_a_post_about_removal_is_not_blank(text):
    assert not is_blank(text)


def test_typed_columns_become_strings(tmp_path):
    table = pyarrow.table({"id": [1298765432109876543, 2], "text": ["a", None], "label": [1.0, float("nan")]})
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    assert rows(tmp_path / "a.parquet") == [("1298765432109876543", "a", "1"), ("2", "", None)]


def test_a_workbook_is_read_from_the_sheet_with_posts(tmp_path):
    content = [["Round one"], [], ["ID", "Sentence", "Label"], [7, "=( so tired", 1], [1.25e18, 12, 0]]
    path = workbook(tmp_path / "a.xlsx", guide=[["label", "meaning"]], data=content)
    assert rows(path) == [("7", "=( so tired", "1"), ("1250000000000000000", "12", "0")]
    assert any("rounded" in note and "row 5" in note for note in load_posts(path, Layout()).notes)
    path = workbook(tmp_path / "b.xlsx", one=content, two=[["text"], ["other"]])
    with pytest.raises(UserError, match=r"'one', 'two'.*--set sheet="):
        rows(path)
    assert rows(path, sheet="two") == [("1", "other", None)]


def test_streaming_gives_a_row_for_each_blank_post_and_reports_the_rest(write):
    notes = []
    streamed = list(stream_posts(write("a.csv", 'text\nhot, then cold\n\ntext\n""\n\n'), Layout(), notes=notes))
    assert [(row.id, row.text) for row in streamed] == [("1", "hot, then cold"), ("2", ""), ("3", "text"), ("4", "")]
    assert notes == ["a.csv: 2 rows with a blank post (lines 3, 5).", "a.csv: 1 row left out for being empty (line 6)."]


def test_kept_columns_come_as_written_and_must_exist(write):
    path = write("a.csv", "Created At,text,label,class\nmonday,ill,1.0,x\n")
    assert list(stream_posts(path, Layout(), keep=["label", "created_at"])) == [Row("1", "ill", ("1.0", "monday"))]
    with pytest.raises(UserError, match=r"'city'.*'Created At'"):
        list(stream_posts(path, Layout(), keep=["city"]))


def test_read_posts_gives_a_dataset_of_strings(write):
    dataset = read_posts(write("a.csv", "id,body\n01,5\n"))
    assert dataset[:] == {"id": ["01"], "text": ["5"], "label": [None]}
    assert {feature.dtype for feature in dataset.features.values()} == {"string"}


def test_reading_imports_no_heavy_library():
    heavy = {"datasets", "pandas", "sklearn", "numpy", "pyarrow", "openpyxl", "torch"}
    code = f"import sys, smm4h.data.splits; print(sorted({heavy} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"


def test_a_table_whose_titles_are_not_read_says_so(tmp_path):
    (tmp_path / "posts.csv").write_text("id,Title,text\n1,Dizzy,since the new dose\n")
    assert any("titles are not read" in note for note in load_posts(tmp_path / "posts.csv", Layout()).notes)
    assert not load_posts(tmp_path / "posts.csv", Layout(text_column="text")).notes
