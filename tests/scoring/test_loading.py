import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from smm4h import UserError, load
from smm4h.hub import transfer
from smm4h.models.files import MANIFEST
from smm4h.models.manifest import Member
from smm4h.scoring import scorers

pytestmark = pytest.mark.usefixtures("small_chunks_and_own_cache")

POSTS = ["i have a fever @sam 😷 http://example.org/x", "vaccine news", "", "   "]


def edit(folder, **fields):
    (folder / MANIFEST).write_text(json.dumps(json.loads((folder / MANIFEST).read_text()) | fields))


@pytest.mark.parametrize("kind", ["linear", "bert"])
def test_every_post_gets_probabilities_and_no_posts_get_none(kind, request):
    model = load(request.getfixturevalue(kind))
    probabilities = model.predict_proba(iter(POSTS))
    np.testing.assert_allclose(probabilities.sum(axis=1), np.ones(4))
    assert model.predict(POSTS) == [model.labels[index] for index in probabilities.argmax(axis=1)]
    assert model.predict([]) == []
    assert model.predict_proba([]).shape == (0, 2)


@pytest.mark.parametrize("texts", ["my secret", b"my secret", None, {"text": []}, ["my secret", None], [float("nan")]])
def test_anything_but_a_list_of_strings_is_refused_without_quoting_it(linear, texts):
    with pytest.raises(UserError) as refusal:
        load(linear).predict(texts)
    assert "secret" not in str(refusal.value)


def test_an_ensemble_is_the_calibrated_weighted_mean_of_its_members(tmp_path, save_ensemble):
    folder = save_ensemble(tmp_path / "model", scale=2.0, bias=[0.0, 0.7])
    mean = sum((n + 1) / 6 * load(folder / "members" / str(n)).predict_proba(POSTS) for n in range(3))
    odds = mean**2 * np.exp([0.0, 0.7])
    np.testing.assert_allclose(load(tmp_path).predict_proba(POSTS), odds / odds.sum(axis=1, keepdims=True))


def test_later_members_are_asked_only_about_the_posts_in_doubt(tmp_path, save_ensemble, monkeypatch):
    posts, asked = ["fever cough sick i have a fever", "fever news", "vaccine news cases people the"], []
    everyone, in_turn = (load(save_ensemble(tmp_path / str(doubt), doubt=doubt)) for doubt in (None, 3))
    expected = everyone.predict_proba(posts)
    monkeypatch.setattr(scorers, "clean", lambda texts, style: asked.append(texts) or texts)
    np.testing.assert_allclose(in_turn.predict_proba(posts), expected)
    assert asked[:2] == [posts, ["fever news"]]


@pytest.mark.parametrize("name", ["../linear", "{linear}", "members/../../linear", ".", "link"])
def test_a_member_outside_the_model_is_refused(tmp_path, linear, save_ensemble, name):
    folder = save_ensemble(tmp_path / "model", members=[Member(folder=name.format(linear=linear), weight=1)])
    (folder / "link").symlink_to(linear)
    with pytest.raises(UserError, match="not inside"):
        load(folder)


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: (folder / "members/1/linear.safetensors").write_bytes(b"torn"),
        lambda folder: (folder / "members/1/linear.safetensors").unlink(),
        lambda folder: shutil.rmtree(folder / "members/2"),
        lambda folder: (folder / MANIFEST).write_text("{"),
        lambda folder: edit(folder / "members/0", labels=["yes", "no"]),
        lambda folder: edit(folder, members=[]),
        lambda folder: edit(folder, bias=[0, 0, 0]),
    ],
)
def test_a_damaged_model_is_refused_on_loading(tmp_path, save_ensemble, damage):
    damage(save_ensemble(tmp_path / "model"))
    with pytest.raises(UserError, match="Restore"):
        load(tmp_path / "model")


def test_labels_that_do_not_match_the_weights_are_refused(linear):
    edit(linear, labels=["no", "yes", "maybe"], confusion=None)
    with pytest.raises(UserError, match="one probability for each label"):
        load(linear)


def test_only_what_cannot_be_a_path_is_fetched_from_the_hub(tmp_path, linear, monkeypatch):
    asked = []
    monkeypatch.setattr(transfer, "download", lambda repo: asked.append(repo) or linear)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs/half/trials").mkdir(parents=True)
    assert load("owner/name").labels == ["no", "yes"]
    for name, message in [("runs/typo", "no folder"), ("runs", "has no smm4h.json"), ("runs/half", "no model yet")]:
        with pytest.raises(UserError, match=message):
            load(name)
    assert asked == ["owner/name"]


def test_a_saved_copy_stands_alone_and_overwrites_nothing(tmp_path, save_ensemble):
    model = load(save_ensemble(tmp_path / "model"))
    model.save_pretrained(tmp_path / "copy")
    for taken in "copy", "model", "model/inner":
        with pytest.raises(UserError, match="Choose a"):
            model.save_pretrained(tmp_path / taken)
    shutil.rmtree(tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "copy").predict_proba(POSTS), model.predict_proba(POSTS))


@pytest.mark.parametrize(
    ("kind", "name"), [("bert", "model.safetensors"), ("bert", "tokenizer.json"), ("linear", "linear.safetensors")]
)
def test_a_file_that_still_parses_but_has_changed_is_refused(kind, name, request):
    path = request.getfixturevalue(kind) / name
    content = path.read_bytes()
    half = len(content) // 2
    path.write_bytes(
        content.replace(b"fever", b"favor") if name.endswith("json") else content[:half].ljust(len(content), b"\0")
    )
    with pytest.raises(UserError, match=f"{name} is missing or damaged"):
        load(path.parent)


@pytest.mark.parametrize("said", ["CUDA error: out of memory", "CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate"])
def test_running_out_of_memory_while_loading_is_not_called_damage(said, bert, write_csv, command, monkeypatch):
    def full(*_, **__):
        raise RuntimeError(said)

    monkeypatch.setattr("torch.nn.Module.to", full)
    message = command("predict", bert, write_csv([(1, "a")]), "--out", bert.parent / "out.csv", fails=True)
    assert "not enough memory" in message


def test_a_model_that_needs_a_missing_package_names_it(bert, write_csv, command, monkeypatch):
    monkeypatch.setitem(sys.modules, "smm4h.models.encoders", None)
    message = command("predict", bert, write_csv([(1, "a")]), "--out", bert.parent / "out.csv", fails=True)
    assert "is not installed" in message


def test_the_light_installation_has_the_packages_own_ranges():
    root = Path(__file__).parents[2]
    light = {line for line in (root / "requirements-scoring.txt").read_text().splitlines() if line[0] != "#"}
    assert light < set((root / "setup.cfg").read_text().split())
