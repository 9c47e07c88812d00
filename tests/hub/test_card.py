import json
import re
import subprocess
import sys

import numpy as np
import pytest
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt

import smm4h
from smm4h.hub.card import model_card
from smm4h.hub.transfer import push
from tests.hub.folders import LABELS, POSTS, manifest

RUN_EXAMPLES = """
import json, sys
answers = []
for example in json.load(sys.stdin):
    exec(example)
    answers.append([{score["label"]: score["score"] for score in post} for post in scores])
assert "smm4h.models.registry" not in sys.modules
print(json.dumps(answers))
"""


def examples(card):
    return [re.sub(r"posts = .*", lambda _: f"posts = {POSTS!r}", code) for code in card_code(card)]


def card_code(card):
    return re.findall(r"```python\n(.*?)```", card, re.DOTALL)


def card_for(described):
    return model_card("lab/fever", described, [], own_code=False)


def test_both_examples_on_the_card_run_and_agree(hub, model):
    expected, plain = [], []
    for kind in "bertweet", "head", "cnn-bigru":
        folder = model(kind)
        push(folder, f"lab/{kind}")
        ours, theirs = examples(hub.repos[f"lab/{kind}"].files["README.md"].decode())
        exec(ours, names := {})
        np.testing.assert_array_equal(names["probabilities"], smm4h.load(folder).predict_proba(POSTS))
        assert ("trust_remote_code" in theirs) == (kind != "bertweet")
        expected.append(names["probabilities"])
        plain.append(theirs)
    # In another process, where Transformers has not been told of our classes.
    answers = json.loads(
        subprocess.check_output([sys.executable, "-c", RUN_EXAMPLES], input=json.dumps(plain).encode())
    )
    found = [[[post[label] for label in LABELS] for post in posts] for posts in answers]
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_the_card_gives_the_scores_to_readers_and_in_the_model_index():
    card = ModelCard(card_for(manifest("transformers", base_models=["org/encoder", "local-bert"], cleaning="plain")))
    assert [(result.dataset_split, result.metric_value) for result in card.data.eval_results] == [
        ("validation", 0.85),
        ("validation", 0.9),
        ("test", 0.84),
    ]
    assert card.data.base_model == ["org/encoder"]
    told = ["| 85.0 | 80.0 to 89.5 |", "task5", "no, yes", "local-bert", "plain", "## Intended use", "## Limits"]
    assert [words for words in told if words not in card.text] == []


def test_an_ensembles_card_lists_its_members_and_one_way_to_load(hub, model):
    push(model("ensemble"), "lab/fever")
    card = hub.repos["lab/fever"].files["README.md"].decode()
    assert "| org/encoder | 0.167 | bertweet | 64 |\n" in card
    assert "| linear | 0.500 | plain | all |\n" in card
    assert len(card_code(card)) == 1


@pytest.mark.parametrize("sample", [True, False])
def test_the_card_says_whether_the_sample_was_used(sample):
    card = ModelCard(card_for(manifest("linear", sample=sample)))
    assert ("model-written" in card.text, "model-written" in card.data.to_yaml()) == (sample, sample)


def test_a_model_with_no_scores_claims_none():
    card = card_for(manifest("linear", scores={}))
    assert "Scores\n" not in card
    assert "model-index" not in card


def test_labels_stay_text_on_the_card():
    label = "<b>[a](b)|\n---\n# c: {{ d }}"
    card = ModelCard(card_for(manifest("linear", labels=["no", label], positive=label, task=label)))
    page = MarkdownIt().enable("table").render(card.text)
    assert page.count("&lt;b&gt;[a](b)| --- # c: {{ d }}") == 3
    assert len(card.data.eval_results) == 3
