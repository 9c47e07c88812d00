from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smm4h.base.errors import UserError
from smm4h.data.assembly import Needs
from smm4h.data.audit import inspect_files
from smm4h.data.duplicates import post_keys
from smm4h.data.folds import divide
from smm4h.data.layout import Layout
from smm4h.data.posts import Posts
from smm4h.data.splits import load_splits, open_splits, save_splits

PMI = Layout(task_columns=[["tweet_id", "screen_name", "intake_class", "tweet"]])


@pytest.fixture
def folder(write, tmp_path):
    """Write splits, each given as its labels, and any further lines."""

    def write_splits(extra=None, **splits):
        for split, labels in splits.items():
            rows = "".join(f"{n},{split} post {n},{label}\n" for n, label in enumerate(labels))
            write(f"data/{split}.csv", "id,text,label\n" + rows + (extra or {}).get(split, ""))
        return tmp_path / "data"

    return write_splits


def test_repeats_ignore_links_handles_and_retweet_marks():
    same = ["Flu & chills", "RT @a_1: flu &amp; chills https://t.co/x", "@USER flu  & chills HTTPURL"]
    assert set(post_keys(same)) == {"flu & chills"}
    assert post_keys(["art at me@home", "@a https://t.co/x"]) == ["art at me@home", ""]


def test_a_character_reference_of_thousands_of_digits_is_text():
    assert post_keys(["&#" + "9" * 5000]) == ["&#" + "9" * 5000]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 40), st.sampled_from("abc")), min_size=1, max_size=80), st.randoms())
def test_dividing_loses_nothing_keeps_repeats_together_and_ignores_order(rows, random):
    posts = Posts([str(n) for n in range(len(rows))], [f"post {text}" for text, _ in rows], [y for _, y in rows])
    rest, part = divide(posts, [0.3])
    assert sorted(rest.ids + part.ids) == sorted(posts.ids)
    assert not set(rest.texts) & set(part.texts)
    shuffled = posts.take(random.sample(range(len(rows)), len(rows)))
    assert set(divide(shuffled, [0.3])[1].ids) == set(part.ids)


def test_validation_is_split_off_stratified(folder):
    splits = load_splits(folder(train="0" * 180 + "1" * 20) / "train.csv", Layout())
    assert (Counter(splits.valid.labels), len(splits.train)) == ({"0": 27, "1": 3}, 170)
    assert (splits.labels, splits.positive, splits.test) == (["0", "1"], "1", None)


@pytest.mark.parametrize("valid", [{}, {"valid": "01"}])
def test_a_test_file_changes_neither_training_nor_validation(folder, valid):
    before = load_splits(folder(train="01" * 20, **valid), Layout())
    repeats = "".join(f"9,train post {n},1\n" for n in range(40))
    after = load_splits(folder(test="10", extra={"test": repeats}), Layout())
    assert (after.train, after.valid, after.labels) == (before.train, before.valid, before.labels)
    assert after.audit["test rows also in train"] == len(after.train)
    assert len(after.test) == 42


def test_training_rows_that_repeat_validation_are_left_out_unless_kept(folder):
    data = folder(train="01", valid="01", extra={"train": "7,RT @x: Valid post 1 https://t.co/a,1\n8,train post 0,1\n"})
    splits = load_splits(data, Layout())
    assert splits.train.ids == ["0", "1", "8"]
    assert splits.audit["train rows left out for repeating a validation post"] == 1
    assert splits.audit["train rows repeating an earlier post"] == 1
    assert "train: 2 rows (lines 2, 5) with conflicting labels." in splits.notes
    assert len(load_splits(data, Layout(keep_overlap=True)).train) == 4


def test_rows_without_a_label_or_a_post_never_make_a_class(folder):
    splits = load_splits(
        folder(train=["0", "", "1"], valid="01", test=["", ""], extra={"train": "Total,,3\n"}), Layout()
    )
    assert (splits.labels, splits.train.ids, splits.test.labels) == (["0", "1"], ["0", "2"], [None, None])
    assert "train: 1 row (line 3) left out for having no label." in splits.notes


def test_every_split_takes_the_spelling_of_training(folder):
    data = folder(train=["Yes", "No"], valid=["yes", "NO"], test=["1.0", "0"], unlabelled=["maybe"])
    splits = load_splits(data, Layout(task_labels=["ADE", "NoADE"]))
    assert splits.valid.labels == splits.test.labels == ["Yes", "No"]
    assert (splits.positive, splits.unlabelled.labels) == ("Yes", [None])


@pytest.mark.parametrize(
    ("splits", "options", "message"),
    [
        ({"train": "11", "valid": "11"}, {}, "train has one class"),
        ({"train": "01", "valid": "00"}, {}, "valid has no posts labelled '1'"),
        ({"train": "0001"}, {}, "valid has no posts labelled '1'"),
        ({"train": "01", "valid": "012"}, {}, r"valid: 1 row \(line 4\) with a label that training never saw: '2'"),
        ({"train": "01", "valid": "01", "test": "2"}, {}, "test: 1 row .* training never saw"),
        ({"train": "ab", "valid": "ab"}, {}, "--set positive="),
        ({"train": "ab", "valid": "ab"}, {"positive": "c"}, "'c' is not in the data"),
        ({"train": "abc", "valid": "ab"}, {"labels": "a,b"}, "--set labels does not list: 'c'"),
        ({"train": "ab", "valid": "ab"}, {"labels": "a,b,c"}, "train has no posts labelled 'c'"),
        ({"train": "", "valid": "01"}, {}, "train has no posts that can be used"),
        ({"valid": "01"}, {}, "no training file"),
    ],
)
def test_labels_that_would_give_a_wrong_f1_are_refused(folder, splits, options, message):
    with pytest.raises(UserError, match=message):
        load_splits(folder(**splits), Layout(**options))


def test_a_positive_label_is_needed_only_for_two_classes_and_a_binary_metric(folder):
    assert load_splits(folder(train="ab", valid="ab"), Layout(), Needs(positive=False)).positive is None
    assert load_splits(folder(), Layout(positive="A", labels="b,a")).positive == "a"
    splits = load_splits(folder(train="abc"), Layout())
    assert splits.positive is None
    assert any("valid has no posts labelled 'c'" in note for note in splits.notes)


def test_problems_with_all_files_come_in_one_error(write):
    write("data/train.csv", "id,text\n1,fine\n")
    write("data/Dev.jsonl", "{")
    with pytest.raises(UserError, match=r"(?s)train.csv has no label column.*Dev.jsonl, line 1.*test.csv is empty"):
        load_splits(write("data/test.csv", "").parent, Layout())


def test_two_files_for_one_split_are_refused(folder, write):
    write("data/train.tsv", "")
    with pytest.raises(UserError, match=r"train.csv and train.tsv"):
        load_splits(folder(train="01"), Layout())


@pytest.mark.parametrize("header", ["", "id\tuser\tclass\ttext\n"])
def test_the_pmi_set_is_built_from_its_two_corpora(write, header):
    intake = "".join(f"{n}\tuser\t{n % 3 + 1}\tintake post with number {n}\n" for n in range(60))
    unusable = "70\tu\t1\tonly four tokens here\n71\tu\t3\tThis tweet has been removed or is not available\n"
    write("data/intake.txt", header + intake + unusable)
    jiang = "".join(f"{100 + n}\t{['Yes', 'No', 'no', 'No'][n % 4]}\tanother post with number {n}\n" for n in range(40))
    splits = load_splits(write("data/jiang.csv", f"Tweet Id\tAnnotation\tText\n{jiang}199\tYes\t\n").parent, PMI)
    counts = [Counter(posts.labels) for posts in (splits.train, splits.valid, splits.test)]
    assert counts == [{"1": 18, "0": 30}, {"1": 6, "0": 10}, {"1": 6, "0": 10}]
    notes = " ".join(splits.notes)
    assert "20 rows left out as possible intake" in notes and "1 row left out for having under 5 tokens" in notes
    assert notes.count("1 row left out as a failed download") == 2


def test_the_pmi_layout_leaves_ordinary_splits_alone(folder):
    splits = load_splits(folder(train="0101", valid="01"), PMI)
    assert splits.train.labels == ["0", "1", "0", "1"]


def test_saved_splits_open_as_they_were(folder, tmp_path):
    splits = load_splits(folder(train="01", valid="01", test=["", "1"], extra={"test": '5,"a\r\n😷",\n'}), Layout())
    save_splits(splits, tmp_path / "posts")
    assert open_splits(tmp_path / "posts") == splits
    with pytest.raises(UserError, match="missing or damaged"):
        open_splits(tmp_path)


def test_inspect_describes_files_and_their_overlap_without_quoting_posts(folder):
    data = folder(train="011", valid="01", extra={"valid": "5,train post 2,0\n"})
    text = inspect_files([data], Layout())
    assert text == inspect_files([data / "train.csv", data / "valid.csv"], Layout())
    assert "id from 'id', text from 'text', label from 'label'" in text and "'1' 2 (66.7%)" in text
    assert f"valid.csv: 1 row (line 4) also in {data / 'train.csv'}" in text
    assert "post 2" not in text


def test_blank_and_removed_posts_are_neither_learned_from_nor_scored(write):
    for split in ("train", "valid", "test", "unlabelled"):
        content = f"text,label\n{split} rash,1\n[removed],0\n{split} refill,0\n ,1\n[deleted],0\n"
        folder = write(f"{split}.csv", content).parent
    splits = load_splits(folder, Layout())
    assert [len(posts) for posts in (splits.train, splits.valid, splits.unlabelled)] == [2, 2, 2]
    assert splits.test.labels == ["1", None, "0", None, None]
    assert [count for what, count in splits.audit.items() if "no text" in what] == [3] * 4
    assert "test.csv: 2 rows with a removed or deleted post (lines 3, 6)." in splits.notes
