import json

import pytest
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score

from smm4h import PostClassifier, UserError, load
from smm4h.study.evaluation import evaluate
from tests.easy import posts, rows_of
from tests.saved import invent

SICK, NEWS = "i have a fever", "vaccine news cases"


@pytest.fixture
def labelled(write_csv):
    def write(yes, no):
        rows = [(SICK, yes)] * 3 + [(NEWS, yes), (SICK, no), (SICK, no), *[(NEWS, no)] * 2, (SICK, "")]
        return write_csv(rows, ["text", "label"])

    return write


@pytest.mark.parametrize(("yes", "no"), [("yes", "no"), ("Yes", "NO"), ("1.0", "0.0"), ("true", "false")])
def test_scores_are_right_however_the_labels_are_spelled(linear, labelled, yes, no):
    scores = evaluate(linear, labelled(yes, no))
    assert [scores[key] for key in ("f1", "precision", "recall", "micro_f1")] == pytest.approx(
        [2 / 3, 0.6, 0.75, 5 / 8]
    )
    assert (scores["rows"], scores["unlabelled"], scores["confusion"]) == (8, 1, [[2, 2], [1, 3]])


def test_f1_is_of_the_models_own_kind(tmp_path, save_linear, labelled):
    file = labelled("yes", "no")
    assert evaluate(save_linear(tmp_path / "a", positive="no"), file)["f1"] == pytest.approx(4 / 7)
    assert evaluate(save_linear(tmp_path / "b", metric="macro"), file)["f1"] == pytest.approx((4 / 7 + 2 / 3) / 2)


def test_other_labels_are_refused_until_they_are_mapped(linear, labelled):
    with pytest.raises(UserError, match="aliases"):
        evaluate(linear, labelled("ill", "well"))
    assert evaluate(linear, labelled("ill", "well"), settings={"aliases": "ill:yes,well:no"})["f1"] == pytest.approx(
        2 / 3
    )


@pytest.mark.parametrize(("labels", "message"), [(("", ""), "no labelled posts"), (("no", "no"), "no post labelled")])
def test_a_file_on_which_f1_means_nothing_is_refused(linear, labelled, labels, message):
    with pytest.raises(UserError, match=message):
        evaluate(linear, labelled(*labels))


def test_blank_and_removed_posts_are_counted_and_not_scored(linear, write_csv):
    rows = [(SICK, "yes"), (NEWS, "no"), ("[removed]", "yes"), ("[deleted]", "no"), (" ", "yes")]
    scores = evaluate(linear, write_csv(rows, ["text", "label"]))
    assert (scores["rows"], scores["blank"], scores["f1"]) == (2, 3, 1)


@pytest.fixture
def noisy(write_csv):
    rows = [(text.replace("the", "sick"), label, int(key) % 2) for key, text, label in posts(300, 1)]
    return write_csv([*rows, ("news", "0", 2)], ["text", "label", "ward"])


def test_the_figures_for_a_paper_are_scikit_learns(linear, noisy):
    scores, rows = evaluate(linear, noisy, by="ward"), rows_of(noisy)
    truth, chances = [row["label"] == "1" for row in rows], load(linear).predict_proba([x["text"] for x in rows])[:, 1]
    expected = [score(truth, chances) for score in (average_precision_score, roc_auc_score, brier_score_loss)]
    assert [scores[name] for name in ("average_precision", "roc_auc", "brier")] == pytest.approx(expected)
    assert scores["intervals"]["f1"][0] < scores["f1"] == scores["classes"]["yes"]["f1"] < scores["intervals"]["f1"][1]
    assert [(name, own["posts"]) for name, own in scores["groups"].items()] == [("0", 150), ("1", 150), ("2", 1)]
    assert scores["groups"]["2"]["f1"] is None
    json.dumps(scores, allow_nan=False)


def test_the_paired_test_tells_a_worse_model_and_takes_other_spellings(linear, save_linear, noisy, tmp_path):
    worse = evaluate(linear, noisy, against=save_linear(tmp_path / "eager", offsets=[0, 50]))["against"]
    assert worse["p"] < 0.01 and 0 < worse["low"] < worse["gain"]
    rows = [(text, ("no", "yes")[label]) for text, label in zip(*invent(80), strict=True)]
    flipped = PostClassifier("linear").fit(*zip(*((text, int(x == "yes")) for text, x in rows), strict=True))
    assert evaluate(linear, noisy, against=flipped.model_)["against"]["f1"] > 0.5


def test_the_page_and_the_tables_hold_no_post(command, linear, noisy, tmp_path):
    printed = command("evaluate", linear, noisy, "--by", "ward", "--against", linear, "--out", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert all(words in printed and words in page for words in ("ROC AUC", "Scores by ward", "Against the other"))
    assert page.count("<svg") == 2 and "vaccine" not in page + printed
