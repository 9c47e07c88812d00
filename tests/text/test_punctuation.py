import pytest
from hypothesis import given
from hypothesis import strategies as st

from smm4h.text.cleaning import clean
from smm4h.text.punctuation import split_punctuation


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("We're ill,she'll rest.It won't last", "We 're ill , she 'll rest.It wo n't last"),
        ("I cannot eat, can't nap, ain't well", "I can not eat , can't nap , ain't well"),
        ("wide-awake at 3 a.m. (again)...why?!", "wide-awake at 3 a.m. ( again ) ... why ? !"),
        ("ugh!!!!!! 🤒🤒🤒🤒 :-( <3", "ugh ! ! ! " + ":face_with_thermometer: " * 3 + ":-( <3"),
        ("@ward_9: a@example.org,$5,🅰️!", "@USER : <email> , <money> , :A_button_(blood_type): !"),
        ("pain 8/10 (80% of days) @9pm", "pain 8/10 ( 80 % of days ) @ 9pm"),
        ("(800mg),<30mg,x2.5mg,5mg-10mg,.5 mg/kg/day", "( 800mg ) , < 30mg , x2.5mg , 5mg-10mg , .5 mg/kg/day"),
        ("no I didn't", "no I did n't"),
    ],
)
def test_punctuation_and_contractions_are_split_off(text, cleaned):
    assert clean([text], "bertweet") == [cleaned]


def test_the_uncased_style_parts_contractions_in_capitals():
    assert clean(["@ward_9 I DON'T, Can't!"], "bertweet-uncased") == ["@USER i do n't , can't !"]


@given(st.text())
def test_splitting_changes_only_spaces(text):
    assert "".join(split_punctuation(text).split()) == "".join(text.split())


@pytest.fixture(scope="module")
def bertweets_normaliser(tmp_path_factory):
    from transformers import BertweetTokenizer

    empty = tmp_path_factory.mktemp("bertweet") / "empty.txt"
    empty.touch()
    return BertweetTokenizer(str(empty), str(empty)).normalizeTweet


WORDS = "I so Tired it's I'm DON'T don't Can't can't cannot we've y'all well-being covid19 B12 fièvre 37.5 1/2 7 p.m"
words = st.sampled_from(WORDS.split())
signs = st.sampled_from([*" ,.!?:;()\"'/*%-", ", ", ". ", "... ", " - ", "!!!!! ", " :) ", " :D ", " -> "])


@given(st.lists(st.tuples(words, signs).map("".join), max_size=3).map(" ".join), words)
def test_ordinary_writing_is_split_as_by_bertweets_own_normaliser(bertweets_normaliser, start, word):
    # That normaliser sees a contraction or a time only between two other tokens.
    text = f"oh {start}{word} ok"
    assert clean([text], "bertweet") == [bertweets_normaliser(text)]
