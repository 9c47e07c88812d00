"""Training a part of a model, skipping easy posts, and learning from unlabelled ones."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForMaskedLM, TrainingArguments, pipeline

import smm4h
from smm4h.base.task import Task
from smm4h.runs.request import single_recipe
from smm4h.runs.single import train_files
from smm4h.training import freezing, running
from smm4h.training.batches import Examples, ShardedBatches
from smm4h.training.easy_posts import chances_of_reading
from smm4h.training.pretraining import MaskedTrainer
from smm4h.training.settings import Training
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


@pytest.mark.parametrize("settings", [{"freeze": 0.5}, {"freeze": 0.5, "r_drop": 1}, {"lora_rank": 4}])
def test_a_part_of_a_model_trains_in_bfloat16_too(settings, tmp_path, easy_data, monkeypatch):
    monkeypatch.setattr("smm4h.models.checkpoint.fastest_precision", lambda *_: torch.bfloat16)
    _, names = changed(tmp_path / "trials", easy_data, tiny.bert(tmp_path / "model"), bf16=True, **settings)
    assert any("layer.1." in name for name in names)


@pytest.mark.parametrize("model_type", ["llama", pytest.param("gpt2", marks=pytest.mark.cpu)])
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


@pytest.mark.parametrize(("epochs", "read"), [(2, None), (8, 750), (60, 200)])
def test_easy_posts_are_skipped_only_as_far_as_leaves_enough_to_learn_from(epochs, read):
    texts = [f"{'fever cough' if row % 2 else 'the news'} {row}" for row in range(1000)]
    training = Training(num_train_epochs=epochs, skip_easy=0.4)
    chances = chances_of_reading(texts, np.eye(2)[np.arange(1000) % 2], Task(("0", "1")), training)
    assert (chances if chances is None else round(chances.sum())) == read


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ("fillers", 0.34, 0.1)),
        ({"learning_rate": 1e-4}, ("fillers", 0, 0.1)),
        ({"num_train_epochs": 2}, ("fillers", 0.34, 0)),
        ({"extras": False}, ("none", 0, 0)),
    ],
)
@pytest.mark.cpu
def test_train_does_less_unless_the_settings_say_what_to_do(settings, expected, tmp_path, easy_data, tiny_bert):
    unset = {"learning_rate": None, "num_train_epochs": None}
    candidate = replace(experiment_in(tmp_path, easy_data, **unset | settings), single=True).candidate(tiny_bert)
    assert (candidate.cleaning, candidate.training.freeze, candidate.training.skip_easy) == expected


def test_train_skips_no_post_for_a_wide_encoder(tmp_path, easy_data):
    experiment = replace(experiment_in(tmp_path, easy_data, learning_rate=None, num_train_epochs=None), single=True)
    training = experiment.candidate(str(tiny.roberta(tmp_path / "wide", hidden_size=528))).training
    assert (training.freeze, training.skip_easy) == (0.34, 0)


@pytest.mark.parametrize("make", [tiny.bert, tiny.roberta, tiny.distilbert])
def test_scoring_the_masked_tokens_alone_gives_the_stock_loss(make, tmp_path):
    model = AutoModelForMaskedLM.from_pretrained(make(tmp_path / "model")).eval()
    ids = torch.randint(5, 50, (3, 8))
    batch = {"input_ids": ids, "labels": ids.where(torch.arange(8) % 3 == 0, -100)}
    trainer = MaskedTrainer(model, TrainingArguments(tmp_path, use_cpu=True))
    torch.testing.assert_close(trainer.compute_loss(model, dict(batch)), model(**batch).loss)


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
