import json
import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smm4h import UserError
from smm4h.data.assembly import Needs
from smm4h.data.folds import NEVER_HELD_OUT, deal_folds, group_numbers
from smm4h.data.layout import Layout
from smm4h.data.posts import Posts
from smm4h.data.splits import load_splits
from tests.easy import write_rows

THREE = Needs(True, 3, 3)


def table(count=60, **columns):
    return [{"text": f"post {n}", "label": n % 2} | {k: v(n) for k, v in columns.items()} for n in range(count)]


@given(st.lists(st.tuples(st.integers(0, 30), st.sampled_from(["", "a", "b", "c", "d"]), st.booleans()), min_size=1))
def test_repeats_and_authors_share_a_fold_whatever_the_order(rows):
    def folds(rows):
        texts, authors = [f"RT @x{at}: post {n}" for at, (n, _, _) in enumerate(rows)], [row[1] for row in rows]
        posts = Posts([""] * len(rows), texts, [str(row[2]) for row in rows], context={"group": authors})
        return deal_folds(posts, 3)

    found = folds(rows)
    for column in 0, 1:
        pairs = {(row[column], fold) for row, fold in zip(rows, found, strict=True) if row[column] != ""}
        assert len(pairs) == len({value for value, _ in pairs})
    assert folds(rows[::-1]) == found[::-1]


def test_rare_labels_are_spread_over_the_folds():
    draw, shares = random.Random(0), {"a": 0.5, "b": 0.3, "c": 0.02, "d": 0.01}
    sets = [[name for name, share in shares.items() if draw.random() < share] for _ in range(600)]
    posts = Posts([""] * 600, [f"post {n}" for n in range(600)], list(map(json.dumps, sets)), multi_label=True)
    folds = deal_folds(posts, 3)
    for name in shares:
        counts = Counter(fold for fold, own in zip(folds, sets, strict=True) if name in own)
        assert len(counts) == 3 and max(counts.values()) - min(counts.values()) <= 1


@pytest.mark.parametrize(("column", "options"), [("user_id", {}), ("Author", {}), ("ward", {"group_column": "ward"})])
def test_a_files_authors_or_a_named_column_make_groups(tmp_path, column, options):
    file = write_rows(tmp_path / "a.csv", table(**{column: lambda n: "[deleted]" if n < 12 else f"u{n // 4}"}))
    splits = load_splits(file, Layout(**options), THREE)
    assert len(set(group_numbers(splits.train))) == 12 + 12
    assert all(len(set(splits.folds[start : start + 4])) == 1 for start in range(12, 60, 4))
    assert not splits.valid and len(splits.train) == 60


@pytest.mark.parametrize("column", ["annotator", "user"])
def test_an_annotator_is_no_author(tmp_path, column):
    file = write_rows(tmp_path / "a.csv", table(**{column: lambda n: n % 3}))
    assert len(set(group_numbers(load_splits(file, Layout(), THREE).train))) == 60


def test_one_authors_archive_can_still_be_divided_unless_the_column_was_named(tmp_path):
    file = write_rows(tmp_path / "a.csv", table(author=lambda n: "me"))
    assert Counter(load_splits(file, Layout(), THREE).folds) == {0: 20, 1: 20, 2: 20}
    with pytest.raises(UserError, match="one group"):
        load_splits(file, Layout(group_column="author"), THREE)


def test_a_named_column_that_is_missing_is_an_error(tmp_path):
    with pytest.raises(UserError, match="'ward'"):
        load_splits(write_rows(tmp_path / "a.csv", table()), Layout(group_column="ward"), THREE)


def test_only_random_rows_are_held_out(tmp_path):
    file = write_rows(tmp_path / "a.csv", table(picked=lambda n: "random" if n < 20 else "unsure"))
    folds = load_splits(file, Layout(), THREE).folds
    assert set(folds[:20]) == {0, 1, 2} and set(folds[20:]) == {NEVER_HELD_OUT}
    assert set(load_splits(file, Layout()).valid.cells("picked")) == {"random"}


def test_random_rows_that_lack_the_positive_class_cannot_judge(tmp_path):
    file = write_rows(tmp_path / "a.csv", table(picked=lambda n: "unsure" if n % 2 else "random"))
    with pytest.raises(UserError, match="random part"):
        load_splits(file, Layout(), THREE)


@pytest.mark.parametrize(("count", "rare", "folds"), [(1999, 500, 5), (2400, 99, 5), (2400, 100, 0)])
def test_few_posts_or_few_of_a_class_get_folds(tmp_path, count, rare, folds):
    file = write_rows(tmp_path / "a.csv", table(count, label=lambda n: int(n < rare)))
    assert len(set(load_splits(file, Layout(), Needs(True, 1, 5)).folds)) == folds


def test_folds_that_nobody_asked_for_shrink_to_the_posts(tmp_path):
    file = write_rows(tmp_path / "a.csv", table(4))
    assert sorted(load_splits(file, Layout(), Needs(True, 1, 5)).folds) == [0, 1, 2, 3]
    with pytest.raises(UserError, match="too few"):
        load_splits(file, Layout(), Needs(True, 5, 5))
