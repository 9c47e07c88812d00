import pytest

from smm4h import UserError
from smm4h.study.evaluation import evaluate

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
