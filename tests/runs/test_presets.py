import shutil

import numpy as np
import pytest
from scipy.special import softmax

import smm4h
from smm4h.base.formats import read_stored
from smm4h.models import checkpoint
from smm4h.recipe.loading import load_recipe
from tests import tiny
from tests.easy import FAST, posts, staged, summary_of, write_csv
from tests.tiny_marian import marian

SMALL_CNN = {"word_size": 8, "char_size": 4, "filters": 4, "hidden_size": 4}


def table(folder, key):
    return next(table for table in summary_of(folder)["tables"] if table["key"] == key)


@pytest.fixture(scope="module")
def hub_ids(tmp_path_factory):
    """A folder in which the presets' Hub ids are the relative paths of tiny models in the real layouts."""
    folder, recipe = tmp_path_factory.mktemp("ids"), load_recipe("task5", "paper")
    for name in {*recipe.select.candidates, *recipe.search.models, "dmis-lab/biobert-v1.1"} - {"selected"}:
        (tiny.bertweet if "bertweet" in name else tiny.biobert if "bio" in name.lower() else tiny.bert)(folder / name)
    for name in recipe.augment.forward, recipe.augment.backward:
        marian(folder / name)
    return folder


def test_the_paper_preset_runs_on_the_real_layouts_and_every_model_reloads(hub_ids, easy_data, tmp_path, monkeypatch):
    monkeypatch.chdir(hub_ids)
    settings = FAST | {"search.trials": 8, "learning_rates": [5e-3, 2e-2], "pool_size": 30, "optimizers": "adamw"}
    run = smm4h.run("task5", easy_data, "paper", tmp_path, settings=settings)
    assert summary_of(run)["ensemble"]["method"] == "power-set"
    assert (len(table(run, "select")["rows"]), len(table(run, "augment")["rows"])) == (5, 6)
    assert any("paraphrases rejected" in name for name in summary_of(run)["data"]["audit"])
    texts, styles = [text for _, text, _ in posts(45, 1)], set()
    for weights in run.glob("trials/*/model"):
        style = read_stored(weights.parent / "result.json")["trial"]["cleaning"]
        logits, _ = checkpoint.load(weights).logits(smm4h.clean(texts, style))
        np.testing.assert_allclose(softmax(logits, axis=1), np.load(weights.parent / "valid.npy"), atol=1e-6)
        styles.add(style)
    assert styles > {"none"}


def test_the_intake_papers_preset_trains_five_seeds_on_glove(easy_data, tmp_path):
    vectors = np.random.default_rng(0).normal(size=(len(tiny.WORDS), 8))
    lines = (" ".join([word, *map(str, row)]) + "\n" for word, row in zip(tiny.WORDS, vectors, strict=True))
    (tmp_path / "glove.txt").write_text("".join(lines))
    settings = FAST | SMALL_CNN | {"vectors": tmp_path / "glove.txt"}
    run = smm4h.run("pmi", easy_data, "paper", tmp_path / "run", settings=settings)
    ((name, *cells),) = table(run, "select")["rows"]
    assert name == "attentive-cnn-bigru" and "±" in cells[2] and "±" in cells[5]
    assert smm4h.load(run).manifest.kind == "transformers"


@pytest.mark.parametrize(("recipe", "rows"), [("pmi-ablations", 9), ("pmi-bert-heads", 4), ("pmi-biobert-heads", 4)])
def test_each_table_of_the_intake_paper_has_a_recipe(recipe, rows, hub_ids, easy_data, tmp_path, monkeypatch):
    monkeypatch.chdir(hub_ids)
    settings = FAST | {"seeds": 1, "num_train_epochs": 2} | (SMALL_CNN | {"vectors": "random"} if rows == 9 else {})
    assert len(table(smm4h.run(recipe, easy_data, "cpu", tmp_path, settings=settings), "select")["rows"]) == rows


def test_all_families_join_one_ensemble(easy_data, tiny_bert, tmp_path):
    candidates = [tiny_bert, f"{tiny_bert}:B3", "attentive-cnn-bigru", "linear"]
    settings = (
        FAST | SMALL_CNN | {"vectors": tiny_bert, "candidates": candidates, "method": "all", "num_train_epochs": 8}
    )
    run = smm4h.run("task6", easy_data, "quick", tmp_path, settings=settings | {"clean": False})
    assert len(smm4h.load(run).manifest.members) == 4
    assert summary_of(run)["test"]["f1"] > 0.7


def test_scouts_compare_options_and_never_ship(easy_data, tiny_bert, tmp_path):
    data = shutil.copytree(easy_data, tmp_path / "data")
    write_csv(data / "paraphrases.csv", [(id_, f"{text} today", label) for id_, text, label in posts(30, 0)])
    settings = staged(tiny_bert, options=["paraphrase"], method="all") | {"scout.model": tiny_bert, "scout.rows": 80}
    run = smm4h.run("task5", data, "cpu", tmp_path / "run", settings=settings)
    plain, paraphrased = (row[1] for row in table(run, "augment")["rows"])
    assert 80 <= plain < min(paraphrased, 83)
    assert not any(trial["scout_rows"] for trial in summary_of(run)["trials"].values())


def test_with_no_data_the_run_is_on_the_sample_and_says_so(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run = smm4h.run("task6", settings={"candidates": "linear"})
    assert str(run) == "runs/task6-quick-sample" and smm4h.load(run).manifest.sample
    assert "model-written" in capsys.readouterr().out and "model-written" in (run / "report.html").read_text()


@pytest.mark.parametrize(("preset", "styles"), [("gpu", ["bertweet"]), ("paper", ["none", "bertweet"])])
def test_bertweet_gets_raw_text_only_as_the_paper_gave_it(preset, styles, hub_ids, easy_data, tmp_path, monkeypatch):
    monkeypatch.chdir(hub_ids)
    settings = FAST | {"candidates": "vinai/bertweet-base"}
    run = smm4h.run("task5", easy_data, preset, tmp_path, "select", settings)
    assert smm4h.load(run).manifest.cleaning == styles[0]
    smm4h.run("task5", easy_data, preset, tmp_path, "clean", settings)
    trained = {read_stored(file)["trial"]["cleaning"] for file in run.glob("trials/*/result.json")}
    assert trained == set(styles)
