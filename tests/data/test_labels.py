import pytest

from smm4h.base.errors import UserError
from smm4h.base.task import Task
from smm4h.data.labels import respell, tell_positive
from smm4h.data.layout import Layout
from smm4h.data.posts import Posts


@pytest.mark.parametrize(
    ("values", "classes"),
    [
        (["Yes", "Yes", "yes ", "NO"], ["Yes", "Yes", "Yes", "NO"]),
        (["1.0", "1", "0,00", "1.000e+00"], ["1", "1", "0", "1"]),
        (["no", "no", "0", "yes"], ["no", "no", "no", "yes"]),
        (["self_report", "self_report", "Self report"], ["self_report"] * 3),
        (["ADE.", "ADE.", "ADE", "'ADE'", "Misc.", "n/a."], ["ADE", "ADE", "ADE", "ADE", "Misc.", None]),
        (["ADE", "ＡＤＥ", "niño", "nin\u0303o"], ["ADE", "ADE", "niño", "niño"]),
        ([".5", "5", "5.", "+", "-"], [".5", "5", "5", "+", "-"]),
        (["", " ", "NaN", "n/a", "None"], [None, None, None, None, "None"]),
        (["1", "-1", "1.5", "1-2", "12", "A+", "A-", "N", "0"], ["1", "-1", "1.5", "1-2", "12", "A+", "A-", "N", "0"]),
    ],
)
def test_spellings_of_a_class_merge_and_different_classes_do_not(values, classes):
    found = respell(values, Layout())
    assert [found[value] for value in values] == classes


def test_the_layout_decides_the_spelling_and_can_claim_a_missing_word():
    assert respell(["noade", "NA"], Layout(labels=["NoADE", "NA"])) == {"noade": "NoADE", "NA": "NA"}


def test_values_that_yaml_retyped_are_labels_again():
    layout = Layout(positive=1, labels=[False, True], aliases={2: 1})
    assert (layout.positive, layout.labels, layout.aliases) == ("1", ["no", "yes"], {"2": "1"})


def encode_labels(values, labels):
    return Posts(values, values, values).classes(Task(tuple(labels)))


def test_encoding_follows_the_models_order_in_any_spelling():
    assert encode_labels(["noade", "ADE"], ["NoADE", "ADE"]).tolist() == [0, 1]
    assert encode_labels(["Yes", "false", "1.0"], ["1", "0"]).tolist() == [0, 1, 0]


@pytest.mark.parametrize(("values", "labels"), [(["2"], ["0", "1"]), (["yes"], ["0", "1", "2"]), ([None], ["0", "1"])])
def test_a_label_that_the_model_lacks_is_refused(values, labels):
    with pytest.raises(UserError, match="label"):
        encode_labels(values, labels)


def test_posts_mistaken_for_labels_are_not_quoted():
    with pytest.raises(UserError) as caught:
        encode_labels(["ouch", "my knee has been aching since the second dose"], ["0", "1"])
    assert "knee" not in str(caught.value) and "ouch" not in str(caught.value)


@pytest.mark.parametrize(
    "pair",
    [
        *["1 0", "Yes No", "True False", "ADE NoADE", "intake non-intake", "pos neg", "1 -1", "relevant irrelevant"],
        *["Informative UNINFORMATIVE", "personal impersonal", "symptomatic asymptomatic", "has_ADE no_ADE"],
        *["is_sick is_not_sick", "drug-related drug-unrelated", "fluPositive fluNegative", "pain pain-free"],
    ],
)
def test_the_positive_label_is_told_in_either_order(pair):
    positive, negative = pair.split()
    assert tell_positive([positive, negative]) == tell_positive([negative, positive]) == positive


@pytest.mark.parametrize(
    "labels",
    [["1", "2"], ["self", "other"], ["0", "1", "2"], ["patient", "inpatient"], ["B", "AB"], ["no pain", "no rash"]],
)
def test_the_positive_label_is_never_guessed(labels):
    assert tell_positive(labels) is None
