"""Training a part of a model, skipping easy posts, and learning from unlabelled ones."""

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from transformers import pipeline

import smm4h
from smm4h.base.task import Task
from smm4h.runs.request import single_recipe
from smm4h.runs.single import train_files
from smm4h.training import freezing, running
from smm4h.training.batches import Examples, ShardedBatches
from tests import tiny
from tests.easy import FAST, experiment_in, posts, summary_of, write_csv, write_splits


def changed(folder, data, model, **settings):
    """Return a trial's entry, and the names of the weights that training changed."""
    experiment = experiment_in(folder, data, **settings)
    (entry,) = experiment.train([candidate := experiment.candidate(str(model))])
    before = running.build(candidate, Task(("0", "1"))).model.state_dict()
    after = load_file(entry.folders[0].weights / "model.safetensors")
    assert after.keys() == before.keys()
    return entry, {name for name in after if not torch.equal(before[name], after[name])}


@pytest.mark.parametrize("make", [tiny.bert, tiny.distilbert])
def test_frozen_layers_and_embeddings_stay_as_they_are(make, tmp_path, easy_data):
    _, names = changed(tmp_path / "trials", easy_data, make(tmp_path / "model"), freeze=0.5)
    assert not any("layer.0." in name or "embeddings" in name for name in names)
    assert any("layer.1." in name for name in names) and "classifier.weight" in names


def test_frozen_layers_run_once_for_all_epochs_folds_and_seeds_and_change_no_result(tmp_path, easy_data, monkeypatch):
    model, runs, run_frozen = tiny.bert(tmp_path / "model", initializer_range=0.2), [], freezing._run_frozen
    monkeypatch.setattr(freezing, "_run_frozen", lambda *given: runs.append(len(given[1])) or run_frozen(*given))
    settings = {"freeze": 0.5, "dropout": 0, "folds": 2, "learning_rate": 1e-3}
    kept, _ = changed(tmp_path / "kept", easy_data, model, **settings)
    changed(tmp_path / "kept", easy_data, model, **settings, seed=2)
    assert sum(runs) == 97 + 45
    monkeypatch.setattr(freezing, "MOST_BYTES", 0)
    plain, _ = changed(tmp_path / "plain", easy_data, model, **settings)
    np.testing.assert_allclose(kept.probabilities, plain.probabilities, atol=5e-3)


@pytest.mark.parametrize("model_type", ["llama", "gpt2"])
def test_a_decoder_trains_through_lora_and_ships_as_an_ordinary_checkpoint(model_type, tmp_path, easy_data):
    model = tiny.decoder(tmp_path / "decoder", model_type)
    _, names = changed(tmp_path / "trials", easy_data, model)
    assert "score.weight" in names and not any("norm" in x or "ln_" in x or "embed" in x or "wte" in x for x in names)
    train_files(single_recipe(str(model), FAST | {"folds": 1}), [easy_data / "train.csv"], [], tmp_path / "out")
    assert smm4h.evaluate(tmp_path / "out", easy_data / "test.csv")["f1"] > 0.7
    loaded, texts = smm4h.load(tmp_path / "out"), ["", "fever cough the news " * 30, "the news"]
    np.testing.assert_allclose(loaded.predict_proba(texts), [loaded.predict_proba([x])[0] for x in texts], atol=1e-4)
    plain = pipeline("text-classification", str(tmp_path / "out"), top_k=None)(["fever cough", "the"], batch_size=2)
    chances = np.array([[x["score"] for x in sorted(own, key=lambda x: x["label"])] for own in plain])
    expected = loaded.predict_proba(["fever cough", "the"])
    np.testing.assert_allclose(loaded.decision.probabilities(chances[None]), expected, atol=1e-4)


def test_skipping_easy_posts_leaves_the_expected_gradient_as_it_was():
    chances = np.tile([0.2, 0.2, 0.6, 1.0], 25)
    examples, totals = Examples([[]] * 100, np.ones((100, 1)), chances), np.zeros(100)
    for epoch in range(400):
        batches = list(ShardedBatches(100, 10, 0, 0, 1, epoch=epoch, chances=chances))
        assert len(batches) == len(ShardedBatches(100, 10, 0, 0, 1, chances=chances)) <= 6
        for row in (row for batch in batches for row in batch):
            totals[row] += examples[row][1][0] / examples.rows_read / 400
    np.testing.assert_allclose(totals.reshape(25, 4).mean(0), 0.01, rtol=0.07)


def test_both_ways_of_learning_from_unlabelled_posts_make_candidates(tiny_bert, tmp_path):
    data = write_splits(tmp_path / "data")
    settings = FAST | {"candidates": tiny_bert, "adapt": True, "ways": "masked-words,pseudo-labels", "clean": False}
    with pytest.raises(smm4h.UserError, match="no file named unlabelled"):
        smm4h.run("task6", data, "quick", tmp_path / "run", settings=settings)
    write_csv(data / "unlabelled.csv", posts(200, 9))
    run = smm4h.run("task6", data, "quick", tmp_path / "run", settings=settings)
    table = next(table for table in summary_of(run)["tables"] if table["key"] == "adapt")
    assert [row[0] for row in table["rows"] if row[-1] > 0.7] == ["none", "masked-words", "pseudo-labels"]
    assert len({np.load(path).tobytes() for path in run.glob("trials/*/valid.npy")}) == 3
