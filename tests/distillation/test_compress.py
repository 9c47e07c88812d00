import json
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
import torch
from transformers import AutoModelForSequenceClassification

import smm4h
from smm4h import UserError, clean, load
from smm4h.base.task import Task
from smm4h.data.assembly import Splits
from smm4h.data.posts import Posts
from smm4h.data.unlabelled import choose_unlabelled
from smm4h.distillation import cascade, student
from smm4h.distillation import compress as compression
from smm4h.distillation.export import export_graph
from smm4h.distillation.settings import Compression
from smm4h.hub.allow_list import files_to_upload
from smm4h.models import encoders
from smm4h.models.compressed import OnnxModel
from smm4h.models.families import ModelSpec
from smm4h.models.manifest import Member
from smm4h.runs.finished import compress_run
from smm4h.selection import screening
from tests import tiny
from tests.easy import FAST, posts, write_csv
from tests.saved import manifest

POSTS = ["i have a fever 😷 @sam", "", "vaccine news " * 40, "today a", "the cough people"]


def as_posts(texts, labels=None):
    names = [("no", "yes")[label] for label in labels] if labels else [None] * len(texts)
    return Posts([str(row) for row in range(len(texts))], texts, names)


@pytest.fixture(scope="module")
def home(tmp_path_factory, save_ensemble):
    home = tmp_path_factory.mktemp("compress")
    tiny.bert(home / "student")
    save_ensemble(home / "run/model", scores={"estimate": {"f1": 0.5}, "test": {"f1": 0.75}}, offsets=[0, 1])
    return home


@pytest.fixture(scope="module")
def distil(home, invented):
    splits = Splits(*(as_posts(*invented(count, count)) for count in (100, 30, 40)), None, ["no", "yes"], "yes", [], {})

    def call(out, **settings):
        wanted = Compression(**{"student": str(home / "student"), "num_train_epochs": 4, "max_length": 24} | settings)
        return compression.compress(load(home / "run"), splits, invented(200, 1)[0], wanted, False, home / out)

    return call


@pytest.fixture(scope="module")
def result(distil):
    return distil("small", learning_rate=5e-3)


@pytest.fixture(scope="module")
def run(easy_data, tiny_bert, tmp_path_factory):
    settings = FAST | {"candidates": [f"{tiny_bert}:B2", tiny_bert, "linear"], "method": "all", "cleaning": "plain"}
    return partial(smm4h.run, "task6", easy_data, "quick", tmp_path_factory.mktemp("run"), None), settings | {
        "clean": False
    }


@pytest.fixture
def unscreened(home, result, tmp_path):
    model = load(shutil.copytree(home / "small", tmp_path / "unscreened"))
    model.manifest.model_copy(update={"screens": []}).save(model.folder)
    return load(model.folder)


@pytest.fixture
def two_widths(tmp_path):
    members = [Member(folder=f"members/{number}", weight=3 - number) for number in (1, 2)]
    for member, width in zip(members, (32, 16), strict=True):
        manifest("transformers").save(tiny.bert(tmp_path / member.folder, hidden_size=width))
    manifest("ensemble", members=members).save(tmp_path)


def test_the_student_agrees_with_its_teacher_and_keeps_its_own_scores(home, result, unscreened, invented):
    texts = invented(60, 9)[0]
    assert np.mean(np.array(unscreened.predict(texts)) == load(home / "run").predict(texts)) > 0.9
    assert unscreened.manifest.scores.keys() == {"validation", "test"}
    assert unscreened.manifest.curves["yes"].given[-1] <= 30
    ensemble, compressed = (line.split()[-1] for line in compression.describe(result).splitlines()[1:3])
    assert (ensemble, compressed) == ("75.0", f"{100 * unscreened.manifest.scores['test']['f1']:.1f}")


def test_the_students_probabilities_are_the_teachers_without_its_threshold(home, result, invented):
    ours, theirs = (load(home / name).predict_proba(invented(200, 9)[0])[:, 1] for name in ("small", "run"))
    assert ours.mean() == pytest.approx(theirs.mean(), abs=0.01)


def test_a_student_whose_answers_drift_still_gives_its_teachers_labels(home, distil, monkeypatch, invented):
    monkeypatch.setattr(screening, "FEWEST_POSTS", 10)
    monkeypatch.setattr(cascade, "least_confidence", lambda own, *_: np.median(own.max(1)))
    train = cascade.train_student

    def drifting(*given):
        network = train(*given)
        network.model.classifier.bias.data[1] += 8
        return network

    monkeypatch.setattr(cascade, "train_student", drifting)
    distil("drifted", learning_rate=5e-3)
    ours, theirs = (np.array(load(home / name).predict(invented(60, 9)[0])) for name in ("drifted", "run"))
    assert np.mean(ours == theirs) > 0.9


def test_a_student_far_below_its_teacher_is_refused(home, distil, monkeypatch):
    monkeypatch.setattr(screening, "FEWEST_POSTS", 1000)
    with pytest.raises(UserError, match="far below its teacher"):
        distil("poor", learning_rate=1e-9, seed=2)
    assert not (home / "poor").exists()


@pytest.mark.parametrize("unlabelled", [0, 100])
def test_after_a_refit_no_figure_comes_from_the_validation_posts(run, unlabelled, tmp_path):
    file = write_csv(tmp_path / "more.csv", posts(unlabelled, 7)) if unlabelled else None
    result = compress_run(run[0](run[1] | {"refit": True}), tmp_path / "small", file, {})
    saved = load(tmp_path / "small").manifest
    assert (list(saved.scores), saved.curves, result["compressed"]["validation_f1"]) == (["test"], {}, None)
    assert ("agree" in compression.describe(result)) == bool(unlabelled)


def test_by_default_the_student_is_the_heaviest_member_that_exports(run, tmp_path):
    assert compress_run(run[0](run[1]), tmp_path / "small", None, {})["agreement"] > 0.9
    saved = load(tmp_path / "small").manifest
    assert (saved.base_models, saved.cleaning, saved.max_length) == (["tiny-bert"], "plain", 32)


def test_the_screen_answers_when_sure_and_the_student_otherwise(home, unscreened):
    model, first = load(home / "small"), load(home / "small/screen").predict_proba(POSTS)
    sure = first.max(axis=1, keepdims=True) >= model.manifest.screens[0].confidence
    assert 0 < sure.sum() < len(POSTS)
    expected = np.where(sure, model.decision.probabilities(first[None]), unscreened.predict_proba(POSTS))
    np.testing.assert_allclose(model.predict_proba(POSTS), expected)


def test_a_small_encoder_answers_between_the_linear_screen_and_the_student(home, distil, monkeypatch, invented):
    monkeypatch.setattr(screening, "FEWEST_POSTS", 10)
    monkeypatch.setattr(cascade, "least_confidence", lambda own, *rest: np.median(own.max(1)[rest[2]]))
    result = distil("three", learning_rate=5e-3, small_student=str(home / "student"))
    assert result["screened"] == pytest.approx({"screen": 0.5, "small": 0.25}, abs=0.1)
    assert "A small encoder answers" in compression.describe(result)
    model, texts = load(home / "three"), invented(100, 9)[0]
    model.save_pretrained(home / "copy")
    assert {"small/model.onnx", "screen/linear.safetensors"} < files_to_upload(home / "copy").keys()
    first, second = (load(home / "copy" / name).predict_proba(texts) for name in ("screen", "small"))
    lines = [screen.confidence for screen in model.manifest.screens]
    turn = (first.max(1) < lines[0]) & (second.max(1) >= lines[1])
    assert turn.any()
    np.testing.assert_allclose(model.predict_proba(texts)[turn], model.decision.calibrate(second[turn]))


@pytest.mark.usefixtures("two_widths")
def test_a_wide_member_gets_a_narrow_one_as_its_screen(tmp_path, monkeypatch):
    monkeypatch.setattr(student, "NARROW", 16)
    small, last, _ = student.choose_students(Compression(), tmp_path)
    assert (Path(small.model.name).name, Path(last.model.name).name) == ("2", "1")
    assert student.choose_students(Compression(small_student="none"), tmp_path) == (None, last, None)


@pytest.mark.usefixtures("two_widths")
def test_a_large_member_is_left_out_where_its_export_would_not_fit_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(student, "BASE_WIDTH", 16)
    size = (tmp_path / "members/1/model.safetensors").stat().st_size
    for copies, fits in (9, True), (7, False):
        monkeypatch.setattr(student.psutil, "virtual_memory", partial(SimpleNamespace, total=copies * size))
        assert bool(student.choose_students(Compression(), tmp_path).large) == fits


@pytest.mark.parametrize(("rate", "used"), [(1e-9, True), (5e-3, False)])
def test_a_large_member_gets_the_hardest_posts_if_it_answers_them_better(
    run, tiny_bert, tmp_path, monkeypatch, rate, used
):
    monkeypatch.setattr(student, "BASE_WIDTH", 16)
    monkeypatch.setattr(screening, "FEWEST_POSTS", 5)
    monkeypatch.setattr(compression, "LEAST_KEPT", 0)
    monkeypatch.setattr(cascade.Cascade, "add_linear_screen", lambda _: None)
    settings = {"student": tiny_bert, "hardest_share": 0.3, "learning_rate": rate, "num_train_epochs": 8}
    result = compress_run(run[0](run[1]), tmp_path / "small", None, settings)
    assert result["screened"] == pytest.approx({"student": 0.7} if used else {}, abs=0.05)
    assert ("student/model.onnx" in files_to_upload(tmp_path / "small")) == used
    if used:
        texts, model = [text for _, text, _ in posts(90, 5)], load(tmp_path / "small")
        hard = load(tmp_path / "small/student").predict_proba(texts).max(1) < model.manifest.screens[0].confidence
        ours, theirs = (np.array(each.predict(texts))[hard] for each in (model, load(run[0](run[1]))))
        assert np.mean(ours == theirs) > 0.9


def test_an_answer_does_not_depend_on_the_batch(unscreened):
    together, truncated = unscreened.score(POSTS)
    np.testing.assert_array_equal(together, [unscreened.predict_proba([post])[0] for post in POSTS])
    assert truncated == 0


def test_the_exported_tokenizer_is_the_one_that_trained(home, unscreened):
    style = unscreened.manifest.cleaning
    trained = encoders.build(ModelSpec(str(home / "student")), Task(("no", "yes")), style, 24).tokenizer
    cleaned = clean(POSTS, style)
    exported = [each.ids for each in OnnxModel(unscreened.folder, 24).tokenizer.encode_batch(cleaned)]
    assert exported == trained(cleaned, truncation=True, max_length=24)["input_ids"]


def test_a_file_is_scored_without_torch_or_transformers(home, result, tmp_path):
    script = (
        "import json, sys; from smm4h.scoring.predict import predict_file; predict_file(*sys.argv[1:]);"
        "print(json.dumps(list(sys.modules)))"
    )
    command = [
        sys.executable,
        "-c",
        script,
        home / "small",
        write_csv(tmp_path / "in.csv", posts(5, 0)),
        tmp_path / "out.csv",
    ]
    modules = set(json.loads(subprocess.check_output(command)))
    assert modules & {"torch", "transformers", "onnxruntime"} == {"onnxruntime"}


def test_the_folder_holds_no_local_path(home, result):
    files = {path.name: path.read_bytes() for path in (home / "small").rglob("*") if path.is_file()}
    assert files.keys() == {"seen.npy", "smm4h.json", "model.onnx", "tokenizer.json", "linear.safetensors"}
    for path in home, Path(torch.__file__).parent, Path(compression.__file__).parent:
        assert not any(str(path).encode() in content for content in files.values())


@pytest.mark.parametrize("name", ["model.onnx", "tokenizer.json"])
def test_a_torn_file_is_reported(unscreened, name):
    (unscreened.folder / name).write_bytes((unscreened.folder / name).read_bytes()[:500])
    with pytest.raises(UserError, match="damaged"):
        load(unscreened.folder)


@pytest.mark.parametrize(("build", "fused"), [(tiny.roberta, True), (tiny.distilbert, False)])
def test_the_graph_gives_the_stock_models_logits_at_any_length(tmp_path, build, fused):
    model = AutoModelForSequenceClassification.from_pretrained(build(tmp_path / "encoder")).eval()
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    inputs = [torch.randint(5, 50, (1, length)) for length in (2, 5, 40)]
    expected = [model(input_ids=ids).logits.detach().numpy() for ids in inputs]
    graph = export_graph(model)
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    np.testing.assert_allclose(
        [session.run(None, {"input_ids": ids.numpy()})[0] for ids in inputs], expected, atol=1e-5
    )
    assert any(node.op_type == "MultiHeadAttention" for node in graph.graph.node) == fused


@pytest.mark.parametrize(
    ("inside", "out", "settings", "message"),
    [
        ("model", "new", {}, "not a finished run"),
        (".", "model", {}, "already in use"),
        (".", "new", {"student": "linear"}, "cannot be the student"),
        (".", "new", {"unlabeled_posts": 5}, "unlabelled_posts"),
        (".", "new", {"text_column": "body"}, "no --unlabelled file"),
        (".", "new", {"hardest_share": 0.1}, "hardest_share has no effect"),
        (".", "new", {"patience": 2}, "patience has no effect"),
    ],
)
def test_mistakes_are_refused_before_any_work(run, inside, out, settings, message):
    folder = run[0](run[1] | {"candidates": "linear"})
    with pytest.raises(UserError, match=message):
        compress_run(folder / inside, folder / out, None, settings)
    assert not (folder / "new").exists()


def test_the_student_never_sees_a_validation_or_test_post():
    splits = Splits(as_posts(["one"]), as_posts(["two"]), as_posts(["three"]), None, [], None, [], {})
    pool = ["one", "RT @sam: two", "Three http://example.org/x", "four", "four", "", "five"]
    assert sorted(choose_unlabelled(pool, splits, 10)) == ["five", "four"]
    assert len(choose_unlabelled(map(str, range(100)), splits, 10)) == 10


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux")
def test_no_folder_is_deleted_while_a_file_in_it_is_mapped_which_nfs_refuses(
    run, easy_data, tiny_bert, tmp_path, monkeypatch
):
    def as_on_nfs(path, *given, **options):
        assert f"{Path(path).resolve()}/" not in Path("/proc/self/maps").read_text()
        deleted.append(Path(path).name)
        rmtree(path, *given, **options)

    finished, rmtree, deleted = run[0](run[1]), shutil.rmtree, []
    monkeypatch.setattr(shutil, "rmtree", as_on_nfs)
    compress_run(finished, tmp_path / "small", None, {})
    smm4h.PostClassifier(tiny_bert, FAST).fit(*zip(*(row[1:] for row in posts(60, 0)), strict=True))
    assert {"student", ".training"} <= set(deleted)
