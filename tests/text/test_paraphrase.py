import pytest

from smm4h.base.errors import UserError
from smm4h.data.paraphrases import paraphrases_from_file
from smm4h.data.posts import Posts
from smm4h.text import paraphrase
from smm4h.text.paraphrase import back_translate
from smm4h.text.rejection import find_fault
from smm4h.text.sentences import split_post

POST = "I took 2.5 mg at night and did not sleep at all. Calling the clinic."


@pytest.mark.parametrize(
    ("post", "candidate", "fault"),
    [
        (POST, "I had 2.5 mg in the evening and couldn’t sleep. I am calling the clinic.", None),
        (POST, "I had 2.5mg at night and never slept, so I will call the clinic.", None),
        ("took two pills of 1,000 mg", "I have taken 2 tablets of 1000 mg", None),
        ("@ann no one here has COVID-19 http://t.co/a1", "Nobody here has covid", None),
        ("ow ow ow my head", "ow ow ow my skull", None),
        (POST, "i took 2.5 MG at night, and did not sleep at all! calling the clinic", "unchanged"),
        (POST, "I took 2.5 mg and did not sleep, did not sleep, did not sleep, did not sleep. Calling.", "loops"),
        ("my head hurts a lot", "my head head head hurts", "loops"),
        ("so tired", "so t" + "i" * 90, "loops"),
        (POST, "I had 2.5 mg at night and did not sleep at all.", "lost a sentence"),
        (POST, "", "lost a sentence"),
        (POST, "I had 25 mg at night and did not sleep. Calling the clinic.", "lost a number"),
        (POST, "I had 2,5 mg at night and did not sleep. Calling the clinic.", "lost a number"),
        ("fever for three days", "a fever for days", "lost a number"),
        (POST, "I had 2.5 mg at night and slept through. Calling the clinic.", "lost a negation"),
        ("no fever and i dont cough", "no fever and I am coughing", "lost a negation"),
        ("I have the flu", "I don't have the flu", "gained a negation"),
    ],
)
def test_a_paraphrase_is_rejected_only_for_a_fault(post, candidate, fault):
    assert find_fault(post, candidate) == fault


def test_only_sentences_reach_the_translator():
    pieces = split_post("RT @ann Dr. Oak gave @bo 2.5 mg of #SleepAid! It works😴😴 http://t.co/a\n#rest #night")
    assert [piece.text for piece in pieces if piece.is_sentence] == [
        "Dr. Oak gave @bo 2.5 mg of sleep aid!",
        "It works",
    ]
    kept = " ".join(piece.text for piece in pieces if not piece.is_sentence)
    assert kept == "RT @ann 😴😴 http://t.co/a \n #rest #night"


def test_a_post_with_no_full_stop_is_cut_up_whole():
    pieces = split_post("word " * 150)
    assert [len(piece.text.split()) for piece in pieces] == [60, 60, 30]


def test_a_round_trip_is_put_back_together_and_filtered(monkeypatch):
    phrasebook = {
        "de:My head aches.": "Kopfweh.",
        "en:Kopfweh.": "I have a headache.",
        "de:No cough.": "Kein Husten.",
        "en:Kein Husten.": "No cough.",
        "de:No fever today.": "Fieber.",
        "en:Fieber.": "A fever today.",
    }

    def translate(sentences, model, prefix):
        return {sentence: phrasebook[prefix + sentence] for sentence in sentences}

    monkeypatch.setattr(paraphrase, "translate", translate)
    posts = ["", "@ann My head aches. No cough. 🤕", "No cough.", "My head aches. No fever today."]
    result = back_translate(posts, "there", "back", "de:", "en:")
    assert result.by_row == {1: ["@ann I have a headache. No cough. 🤕"]}
    assert result.rejected == {"unchanged": 2, "lost a negation": 1}


def test_a_file_of_paraphrases_is_matched_by_id_and_filtered(tmp_path):
    posts = Posts(["007", "8", "9", "9"], ["my head aches", "no cough today", "one post", "another"], ["1"] * 4)
    rows = [
        ("007", "I have a headache"),
        ("007", "my head is sore"),
        ("007", "my head is sore"),
        ("7", "a paraphrase of a validation post"),
        ("8", "coughing all day"),
        ("9", "a single post"),
    ]
    path = tmp_path / "paraphrases.tsv"
    path.write_text("tweet_id\ttweet\n" + "".join(f"{post_id}\t{text}\n" for post_id, text in rows))
    result = paraphrases_from_file(path, posts)
    assert result.by_row == {0: ["I have a headache", "my head is sore"]}
    reasons = ["repeated", "matches no training post", "lost a negation", "matches several training posts"]
    assert result.rejected == dict.fromkeys(reasons, 1)


def test_paraphrases_without_ids_are_not_matched_by_position(tmp_path):
    path = tmp_path / "paraphrases.tsv"
    path.write_text("tweet\nI have a headache\n")
    with pytest.raises(UserError, match="id"):
        paraphrases_from_file(path, Posts(["1", "2"], ["a fine day", "my head aches"], ["0", "1"]))
