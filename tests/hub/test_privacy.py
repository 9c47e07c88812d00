import json

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import smm4h
from smm4h import UserError
from smm4h.data.assembly import Splits
from smm4h.data.posts import Posts
from smm4h.data.splits import save_splits
from smm4h.hub.privacy import public_settings
from smm4h.hub.transfer import push
from smm4h.models.manifest import Manifest
from tests.hub.folders import POSTS, linear
from tests.hub.stand_in import TOKEN

REPO = "lab/fever"
POST = "my aunt's zorblaxitis flared up again"
POST_ID = "1357924680135792468"
OTHER_TOKEN = "hf_" + "Planted" * 5
ELSEWHERE = "/mnt/ward7"


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


def keep_posts(run):
    posts = Posts([POST_ID, "7", "8"], [POST, "fever", "I have a cough"], ["yes", "no", "no"], [])
    save_splits(Splits(posts, posts, None, None, ["no", "yes"], "yes", [], {}), run / "posts")


def plant(folder):
    """Put each secret wherever a trainer, a user or an editor might leave it."""
    secrets = f"{POST_ID}\t{POST}\t{TOKEN}\t{folder}\n"
    for name in "predictions.csv", "training_args.bin", "README.md", "notes.txt", "trainer_state.json", "train.py":
        (folder / name).write_text(secrets)
    for code in folder.glob("*.py"):
        code.write_text(f"# {secrets}{code.read_text()}")
    settings = {"_name_or_path": str(folder), "name_or_path": f"{ELSEWHERE}/bert", "hub_token": TOKEN}
    settings |= {"example": POST, "row": int(POST_ID), "notes": {"ids": [POST_ID], POST: 1, "key": OTHER_TOKEN}}
    for path in folder.glob("*config.json"):
        edit(path, vocab_file=f"{ELSEWHERE}/vocab.txt", **settings)
    bases = [f"{ELSEWHERE}/bert", "C:\\ward7\\bert", "org/encoder"]
    edit(folder / "smm4h.json", base_models=bases, task=f"{ELSEWHERE}/task.yaml", example=POST)


@pytest.mark.parametrize("kind", ["bert", "head", "ensemble"])
def test_nothing_planted_reaches_the_server_and_the_model_is_unchanged(hub, model, kind, tmp_path):
    folder = model(kind)
    expected = smm4h.load(folder).predict_proba(POSTS)
    keep_posts(folder.parent)
    for manifest in list(folder.rglob("smm4h.json")):
        plant(manifest.parent)
    push(folder, REPO)
    secrets = ["zorblaxitis", POST_ID, TOKEN, OTHER_TOKEN, "ward7", str(tmp_path), 'predictions.csv"', "training_args"]
    assert [secret for secret in secrets if secret.encode() in hub.received] == []
    assert b'"org/encoder"' in hub.received
    np.testing.assert_array_equal(smm4h.load(REPO).predict_proba(POSTS), expected)


@pytest.mark.parametrize("name", ["vocab.txt", "added_tokens.json"])
@pytest.mark.parametrize("secret", [POST, POST_ID, TOKEN, OTHER_TOKEN, "{folder}"], ids=range(5))
def test_a_vocabulary_with_a_secret_in_it_stops_the_push(hub, model, name, secret):
    folder = model("bertweet")
    keep_posts(folder.parent)
    secret = secret.format(folder=folder)
    with (folder / name).open("a" if name == "vocab.txt" else "w") as file:
        file.write(f"{secret}\n" if name == "vocab.txt" else json.dumps({secret: 999}))
    Manifest.read(folder).save(folder)
    with pytest.raises(UserError, match=f"{name} holds") as caught:
        push(folder, REPO)
    assert secret not in str(caught.value)
    assert not hub.requests


def test_a_path_inside_weights_stops_the_push(hub, model):
    weights = model("linear") / "linear.safetensors"
    save_file(load_file(weights), weights, metadata={"source": str(weights)})
    Manifest.read(weights.parent).save(weights.parent)
    with pytest.raises(UserError, match="holds a local path"):
        push(weights.parent, REPO)
    assert not hub.requests


def test_a_model_fitted_to_a_post_does_not_carry_its_words(hub, tmp_path):
    push(linear(tmp_path / "model", [POST, *POSTS]), REPO)
    assert b"zorblax" not in hub.received


def test_a_member_outside_the_model_is_not_followed(hub, model):
    folder = model("ensemble")
    edit(folder / "smm4h.json", members=[{"folder": str(model("linear")), "weight": 1}])
    with pytest.raises(UserError, match="outside"):
        push(folder, REPO)
    assert not hub.requests


def test_labels_special_tokens_and_architecture_survive():
    settings = {
        "id2label": {"0": "Family / friends", "1": "No report"},
        "label2id": {"Family / friends": 0, "No report": 1},
        "eos_token": "</s>",
        "extra_special_tokens": ["</extra>"],
        "added_tokens_decoder": {"2": {"content": "</s>"}},
        "model_max_length": int(1e30),
        "pos_att_type": "p2c|c2p",
        "text_config": {"layer_norm_eps": 1e-12, "kernel_sizes": [0, 1], "classifier_dropout": None},
    }
    assert public_settings(settings) == settings
