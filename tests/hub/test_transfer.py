import json
import re

import numpy as np
import pytest
from huggingface_hub import constants

import smm4h
from smm4h import UserError
from smm4h.hub.transfer import check_push, download, push
from tests.hub.folders import POSTS
from tests.hub.stand_in import READ_TOKEN, TOKEN, Repo

REPO = "lab/fever"


@pytest.fixture(params=["check", "push"])
def attempt(request, model):
    """What the check before a run finds wrong, the push itself must find too."""
    folder = model("linear")
    return check_push if request.param == "check" else lambda *args, **options: push(folder, *args, **options)


@pytest.mark.parametrize(
    "kind", ["bert", "roberta", "bertweet", "head", "cnn-bigru", "linear", "ensemble", "compressed"]
)
def test_a_pushed_model_is_private_and_loads_back_with_identical_predictions(hub, model, kind):
    local = smm4h.load(model(kind))
    assert local.push_to_hub(REPO) == f"{hub.url}/{REPO}"
    assert (hub.repos[REPO].private, hub.repos[REPO].commits) == (True, 1)
    expected = local.predict_proba(POSTS)
    assert np.ptp(expected[:, 1]) > 0
    np.testing.assert_array_equal(smm4h.load(REPO).predict_proba(POSTS), expected)


@pytest.mark.parametrize("kind", ["head", "cnn-bigru", "ensemble"])
def test_loading_neither_runs_nor_fetches_what_it_does_not_need(hub, model, kind):
    push(model(kind), REPO)
    files = hub.repos[REPO].files
    code = [name for name in files if name.endswith(".py")]
    files.update(dict.fromkeys([*code, "pytorch_model.bin", "notes.txt"], b"raise SystemExit"))
    assert code
    assert len(smm4h.load(REPO).predict(POSTS)) == len(POSTS)
    assert not [request for request in hub.requests if request.endswith((".py", ".bin", "notes.txt", ".md"))]


def test_a_downloaded_model_pushes_again_whole(hub, model):
    push(model("cnn-bigru"), REPO)
    push(download(REPO), "lab/copy")
    first, second = (hub.repos[name].files | {"README.md": b""} for name in (REPO, "lab/copy"))
    assert first == second


def test_a_second_push_removes_the_old_model_and_keeps_the_owners_files(hub, model):
    push(model("ensemble"), REPO)
    push(model("cnn-bigru"), REPO)
    assert smm4h.load(REPO).manifest.kind == "transformers"
    hub.repos[REPO].files["LICENSE"] = b"terms"
    push(model("linear"), REPO)
    assert set(hub.repos[REPO].files) == {".gitattributes", "LICENSE", "README.md", "smm4h.json", "linear.safetensors"}
    assert smm4h.load(REPO).manifest.kind == "linear"


def test_a_repo_is_public_only_when_asked_and_new(hub, model, capsys):
    folder = model("linear")
    push(folder, "lab/open", private=False)
    push(folder, REPO)
    push(folder, REPO, private=False)
    assert (hub.repos["lab/open"].private, hub.repos[REPO].private) == (False, True)
    assert "stays so" in capsys.readouterr().err


def test_a_private_push_to_a_public_repo_is_refused(hub, attempt):
    hub.repos[REPO] = Repo(private=False)
    with pytest.raises(UserError, match="is public"):
        attempt(REPO)
    assert (hub.repos[REPO].commits, hub.blobs) == (0, {})


def test_a_model_from_elsewhere_is_not_overwritten(hub, attempt):
    hub.repos[REPO] = Repo(private=True, files={"config.json": b"{}"})
    with pytest.raises(UserError, match="did not push"):
        attempt(REPO)


def test_a_missing_token_is_named_before_any_request(hub, attempt, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(UserError, match=r"none was found.*hf auth login"):
        attempt(REPO)
    assert not hub.requests


@pytest.mark.parametrize(("token", "advice"), [("hf_expired", "did not accept your token"), (READ_TOKEN, "can write")])
def test_a_token_that_cannot_write_is_explained_and_not_shown(attempt, token, advice):
    with pytest.raises(UserError, match=advice) as caught:
        attempt(REPO, token=token)
    assert token not in str(caught.value)


@pytest.mark.parametrize("repo_id", ["fever", "a/b/c", "lab/two words", "lab/a--b", "../fever", ""])
def test_a_malformed_id_is_refused(attempt, repo_id):
    with pytest.raises(UserError, match="owner/name"):
        attempt(repo_id)


def test_a_write_to_another_owner_is_explained(model):
    with pytest.raises(UserError, match=r"refused the write.*owner"):
        push(model("linear"), "others/fever")


def test_the_check_before_a_run_creates_nothing(hub):
    check_push(REPO, token=f"{TOKEN}\n")
    assert not hub.repos


@pytest.mark.parametrize("step", ["create", "preupload", "PUT", "commit"])
def test_a_dropped_push_changes_nothing_and_can_be_repeated(hub, model, step):
    push(model("linear"), REPO)
    before, folder = dict(hub.repos[REPO].files), model("bert")
    hub.drop = step
    with pytest.raises(UserError, match=rf"safe in {re.escape(str(folder))}.*connection"):
        push(folder, REPO)
    assert hub.repos[REPO].files == before
    hub.drop = None
    push(folder, REPO)
    assert smm4h.load(REPO).manifest.kind == "transformers"


@pytest.mark.parametrize(
    ("name", "content"),
    [("model.safetensors", None), ("model.safetensors", "0"), ("config.json", "{"), ("config.json", "1")],
)
def test_a_damaged_model_is_not_pushed(hub, model, name, content):
    path = model("bert") / name
    path.write_text(content) if content else path.unlink()
    with pytest.raises(UserError, match=f"{name} is (missing|damaged)"):
        push(path.parent, REPO)
    assert not hub.requests


def test_a_cached_model_loads_with_the_hub_down_or_offline(hub, model, monkeypatch):
    push(model("linear"), REPO)
    folder = download(REPO)
    hub.drop = "."
    assert download(REPO) == folder
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert download(REPO) == folder
    with pytest.raises(UserError, match="HF_HUB_OFFLINE"):
        download("lab/uncached")


def test_half_a_download_is_never_taken_for_a_model(hub, model):
    push(model("bert"), REPO)
    for hub.drop in "GET .*safetensors", ".":
        with pytest.raises(UserError, match="connection"):
            download(REPO)
    hub.drop = None
    assert (download(REPO) / "model.safetensors").is_file()


def test_a_repo_that_is_absent_or_hidden_is_explained(model, monkeypatch):
    push(model("linear"), REPO)
    with pytest.raises(UserError, match="Check the name"):
        smm4h.load("lab/typo")
    monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(UserError, match="hf auth login"):
        smm4h.load(REPO)


@pytest.mark.parametrize(("manifest", "advice"), [(None, "has no smm4h.json"), ({"format_version": 99}, "Upgrade")])
def test_a_repo_that_cannot_be_loaded_costs_no_download_of_weights(hub, manifest, advice):
    files = {"model.safetensors": b"weights"} | ({"smm4h.json": json.dumps(manifest).encode()} if manifest else {})
    hub.repos[REPO] = Repo(private=False, files=files)
    with pytest.raises(UserError, match=advice):
        download(REPO)
    assert not any(request.endswith("safetensors") for request in hub.requests)
