import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import smm4h
from smm4h import UserError
from smm4h.data.layout import Layout
from smm4h.data.reading import load_posts
from smm4h.data.splits import load_splits
from tests.easy import write_csv, write_rows

HEALTH = "Health, Fatigue, or Physical Pain"
SETS = [["fever"], ["cough"], ["cough", "fever"], ["none"], ["rash"], ["fever", "rash"], ["cough", "fever", "rare"]]


def read(tmp_path, cells, **options):
    rows = [(row, f"post number {row}", cell) for row, cell in enumerate(cells)]
    return load_posts(write_csv(tmp_path / "a.csv", rows), Layout(**options))


def sets_of(posts):
    assert posts.multi_label
    return [label and json.loads(label) for label in posts.labels]


WAYS = [mark.join for mark in ("|", " | ", ";", "; ", ",", ", ", " ", "#")]
WAYS += [json.dumps, str, lambda x: str(tuple(x)), lambda x: str(x).replace(",", ""), lambda x: f"[{', '.join(x)}]"]


@pytest.mark.parametrize("write", WAYS)
def test_every_way_of_writing_several_labels_reads_the_same_and_is_announced(tmp_path, write):
    posts = read(tmp_path, [*map(write, SETS), "[]", ""])
    assert sets_of(posts) == [*SETS, [], None]
    assert "several labels" in " ".join(posts.notes)


@pytest.mark.parametrize(("mark", "name"), [(",", HEALTH), (", ", HEALTH), ("|", HEALTH), (" ", "Sore throat")])
def test_a_name_that_holds_the_separator_stays_whole(tmp_path, mark, name):
    sets = [[name], ["Work"], ["Yoga"], [name, "Work"], ["Work", "Yoga"], [name, "Work", "Yoga"]]
    assert sets_of(read(tmp_path, map(mark.join, sets))) == sets


@pytest.mark.parametrize(
    "classes",
    [
        [HEALTH, "Work", "Family Issues", "Financial Problem", "Other"],
        ["very positive", "very negative", "positive", "negative", "neutral"],
        ["ADE", "no ADE"],
        ["Yes, self", "Yes, other", "No"],
        [f"{grade} {kind}" for grade in ("mild", "bad", "severe") for kind in ("pain", "nausea", "rash")],
        ["#flu", "#covid"],
    ],
)
def test_classes_with_long_names_stay_one_each(tmp_path, classes):
    posts = read(tmp_path, classes * 2)
    assert (posts.multi_label, posts.labels) == (False, classes * 2)


@pytest.mark.parametrize("cells", [["a", "b", "a b"], ["symptom|fever", "symptom|cough"], ['["a"]', '["b"]', "[]"]])
def test_an_ambiguous_file_names_the_setting_that_settles_it(tmp_path, cells):
    with pytest.raises(UserError, match="multi_label=true or multi_label=false"):
        read(tmp_path, cells)
    assert read(tmp_path, cells, multi_label=True).multi_label
    assert not read(tmp_path, cells, multi_label=False).multi_label


@given(st.lists(st.sets(st.sampled_from(["aa", "bb", "cc", "dd"])), max_size=12), st.sampled_from("|;, "))
def test_known_labels_read_back_however_few_the_posts(tmp_path_factory, sets, mark):
    cells = [mark.join(sorted(own)) or "[]" for own in [{"aa"}, *sets]]
    posts = read(tmp_path_factory.mktemp("sets"), cells, multi_label=True, labels=["aa", "bb", "cc", "dd"])
    assert sets_of(posts) == [["aa"], *map(sorted, sets)]


@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("True", "False"), ("1.0", "0.0"), ("x", "")])
def test_a_column_for_each_label(tmp_path, yes, no):
    marks = [(yes, no), (yes, yes), (no, no), ("", "")]
    rows = [{"id": 7, "text": "a post", "is_retweet": 0, "fever": a, "cough": b, "likes": 1} for a, b in marks]
    posts = load_posts(write_rows(tmp_path / "a.csv", rows), Layout(), labelled=True)
    assert sets_of(posts) == [["fever"], ["cough", "fever"], [] if no else None, None]


def test_columns_that_exclude_one_another_are_classes(tmp_path):
    rows = [{"text": "a post", "news": a, "self": 1 - a} for a in (0, 1)]
    assert load_posts(write_rows(tmp_path / "a.csv", rows), Layout()).labels == ["self", "news"]


def test_lists_of_zeros_and_ones_mark_labels_by_position(tmp_path):
    assert sets_of(read(tmp_path, ["[0, 1, 1]", "[0 0 0]", "[1.0, 0.0, 0.0]"])) == [["1", "2"], [], ["0"]]


def test_parquet_lists_keep_none_and_empty_apart(tmp_path):
    from datasets import ClassLabel, Dataset, Features, List, Value

    features = Features({"text": Value("string"), "labels": List(ClassLabel(names=["cough", "fever"]))})
    Dataset.from_dict({"text": list("abc"), "labels": [[0, 1], [], None]}, features).to_parquet(tmp_path / "a.parquet")
    assert list(smm4h.read_posts(tmp_path / "a.parquet")["label"]) == [["cough", "fever"], [], None]


def label_studio(number, *choices):
    results = [[{"from_name": "kind", "value": {"choices": own}}] if own else [] for own in choices]
    return {"id": number, "data": {"text": f"post {number}"}, "annotations": [{"result": own} for own in results]}


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([{"id": n, "text": f"post {n}", "label": x, "Comments": []} for n, x in enumerate([["a", "b"], []])], [None]),
        ([label_studio(0, ["a", "b"]), label_studio(1, []), label_studio(2)], [[], None]),
        ([label_studio(0, ["a", "b"], ["a", "b", "c"], ["b", "a"]), label_studio(1, ["a"], [])], [None]),
        (
            [
                {"text": f"post {n}", "accept": chosen, "answer": answer, "_view_id": "choice"}
                for n, (chosen, answer) in enumerate([(["a", "b"], "accept"), ([], "accept"), ([], "ignore")])
            ],
            [[], None],
        ),
    ],
)
def test_a_tools_blank_is_unlabelled_and_its_empty_answer_is_no_label(tmp_path, records, expected):
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    assert sets_of(load_posts(tmp_path / "a.jsonl", Layout())) == [["a", "b"], *expected]


def test_small_splits_follow_the_training_file(tmp_path):
    for split, sets in {"train": SETS * 3, "valid": [["fever"], ["cough", "rare"]], "test": [["rash"]]}.items():
        write_csv(tmp_path / f"{split}.csv", [(n, f"{split} {n}", " ".join(own)) for n, own in enumerate(sets)])
    splits = load_splits(tmp_path, Layout())
    assert splits.labels == ["cough", "fever", "none", "rare", "rash"] and splits.positive is None
    assert (sets_of(splits.valid), sets_of(splits.test)) == ([["fever"], ["cough", "rare"]], [["rash"]])


def test_brackets_and_flags_in_ordinary_files_are_no_labels(tmp_path):
    assert read(tmp_path, ["[0-9]", "[10-19]"]).labels == ["[0-9]", "[10-19]"]
    write_csv(tmp_path / "train.csv", [(n, f"post {n}", n % 2) for n in range(20)])
    write_rows(tmp_path / "test.csv", [{"text": f"new {n}", "urban": n % 2, "adult": 1} for n in range(4)])
    assert load_splits(tmp_path, Layout()).test.labels == [None] * 4


def test_a_slip_in_a_labels_column_is_named(tmp_path):
    rows = [{"text": "a post", "fever": mark, "cough": 1, "rash": 0} for mark in (0, "l", 1)]
    with pytest.raises(UserError, match=r"line 3: 'fever'"):
        load_posts(write_rows(tmp_path / "a.csv", rows), Layout(), labelled=True)
