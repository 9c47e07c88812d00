import contextlib
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from transformers import TrainerCallback
from transformers.integrations.integration_utils import INTEGRATION_TO_CALLBACK

from smm4h.base.checksums import is_sealed
from smm4h.base.task import Task
from smm4h.training import callbacks, trainer
from smm4h.training.batches import IGNORED, ShardedBatches
from smm4h.training.optimizers import build_optimizer
from smm4h.training.running import build
from tests import tiny
from tests.easy import experiment_in, write_csv

CNN = {"vectors": "random", "word_size": 8, "char_size": 4, "filters": 4, "hidden_size": 4}
CNN |= {"per_device_train_batch_size": 16}


def trained(folder, data, model, **settings):
    experiment = experiment_in(folder, data, **settings)
    (entry,) = experiment.train([experiment.candidate(model)])
    return entry.result, entry.folders[0]


def probabilities(*arguments, **settings):
    return trained(*arguments, **settings)[1].probabilities()


def interrupt_at(monkeypatch, step):
    """Stop each training after that step, and return the list of steps that have been taken."""
    steps = []

    def count(self, args, state, control, **_):
        steps.append(state.global_step)
        if len(steps) == step:
            raise KeyboardInterrupt

    monkeypatch.setattr(callbacks.Progress, "on_step_end", count)
    monkeypatch.setattr(callbacks, "SECONDS_BETWEEN_SAVES", 0)
    return steps


@pytest.mark.cpu
def test_a_batch_that_is_split_to_fit_in_memory_trains_the_same_model(tmp_path, easy_data, tiny_bert, monkeypatch):
    whole = probabilities(tmp_path / "whole", easy_data, tiny_bert, dropout=0, num_train_epochs=1)
    monkeypatch.setitem(trainer.PASS_TOKENS, "cpu", 100)
    sizes, make_batch = [], trainer.make_batch
    monkeypatch.setattr(trainer, "make_batch", lambda *given, **more: sizes.append(len(given[1])) or make_batch(*given))
    split = probabilities(tmp_path / "split", easy_data, tiny_bert, dropout=0, num_train_epochs=1)
    assert sizes[:2] == [8, 8]
    np.testing.assert_allclose(split, whole, atol=1e-3)


@given(st.integers(1, 50), st.integers(1, 9), st.integers(1, 4))
def test_processes_share_each_batch_without_repeats(rows, size, ranks):
    whole = list(ShardedBatches(rows, size, 0, 0, 1))
    shares = zip(*(ShardedBatches(rows, size, 0, rank, ranks) for rank in range(ranks)), strict=True)
    assert [sorted(row for part in parts for row in part if row >= 0) for parts in shares] == list(map(sorted, whole))
    assert sorted(row for batch in whole for row in batch) == list(range(rows))


@pytest.mark.parametrize("optim", ["adamw", "adabelief"])
def test_both_optimizers_get_the_settings_and_learn(optim, tmp_path, easy_data, tiny_bert, capsys):
    settings = {"optim": optim, "adam_epsilon": 1e-12, "weight_decay": 0.005, "layer_decay": 0.5}
    candidate = experiment_in(tmp_path, easy_data, **settings).candidate(tiny_bert)
    model = build(candidate, Task(("0", "1"))).model
    groups = build_optimizer(model, ["classifier.weight"], candidate.training).param_groups
    assert [group["lr"] for group in groups] == [1e-2, 1e-2, 5e-3, 2.5e-3, 1.25e-3]
    assert {(group["eps"], group["weight_decay"]) for group in groups} == {(1e-12, 0), (1e-12, 0.005)}
    assert (
        trained(tmp_path, easy_data, tiny_bert, optim=optim, learning_rate=5e-3, num_train_epochs=8)[0].scores["f1"]
        > 0.7
    )
    assert capsys.readouterr().out == ""


def test_accumulation_equals_one_large_batch(tmp_path, easy_data, tiny_bert):
    # With a large epsilon Adam follows the gradient's size, so a loss that was scaled wrongly would show.
    settings = {"training.dropout": 0, "balance": "weights", "max_grad_norm": 0, "adam_epsilon": 1, "learning_rate": 1}
    large = probabilities(tmp_path, easy_data, tiny_bert, per_device_train_batch_size=24, **settings)
    small = {"per_device_train_batch_size": 8, "gradient_accumulation_steps": 3}
    np.testing.assert_allclose(probabilities(tmp_path, easy_data, tiny_bert, **small, **settings), large, atol=1e-4)


def test_r_drop_changes_training_only_where_dropout_makes_two_answers_differ(tmp_path, easy_data, tiny_bert):
    def gap(dropout):
        settings = {"training.dropout": dropout, "adam_epsilon": 1, "learning_rate": 1}
        return np.abs(
            np.subtract(*(probabilities(tmp_path, easy_data, tiny_bert, r_drop=x, **settings) for x in (0, 5)))
        ).max()

    assert gap(0) < 1e-4 < gap(0.3)


def test_r_drop_adds_the_two_way_divergence_of_real_posts():
    odds = torch.tensor([[0.9, 0.1], [0.5, 0.5], [0.6, 0.4], [0.1, 0.9]], requires_grad=True)
    outputs, labels = SimpleNamespace(logits=odds.log()), torch.tensor([[1.0, 0.0], [IGNORED, IGNORED]] * 2)
    divergence = 0.3 * np.log(0.9 / 0.6) + 0.3 * np.log(0.4 / 0.1)
    assert trainer.summed_loss(Task(("0", "1")), 1, outputs, labels, 4).item() == pytest.approx(
        -np.log(0.54) / 2 + divergence
    )


def test_training_only_the_used_embeddings_changes_no_weight(tmp_path, easy_data, tiny_bert, monkeypatch):
    short = trained(tmp_path / "short", easy_data, tiny_bert, num_train_epochs=1)[1]
    monkeypatch.setattr(trainer, "only_used_embeddings", lambda *_: contextlib.nullcontext())
    whole = trained(tmp_path / "whole", easy_data, tiny_bert, num_train_epochs=1)[1]
    weights = (load_file(folder.weights / "model.safetensors") for folder in (short, whole))
    torch.testing.assert_close(*weights, atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"optim": "adabelief", "warmup_steps": 0},
        {"patience": 1, "num_train_epochs": 9},
        pytest.param(CNN, marks=pytest.mark.cpu),
    ],
)
def test_an_interrupted_training_resumes_exactly(settings, tmp_path, easy_data, tiny_bert, monkeypatch):
    model = "attentive-cnn-bigru" if settings is CNN else tiny_bert
    result, folder = trained(tmp_path / "whole", easy_data, model, **settings)
    steps = interrupt_at(monkeypatch, 10)
    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path / "cut", easy_data, model, **settings)
    (checkpoint,) = (tmp_path / "cut").glob("*/checkpoint-*")
    (checkpoint.with_name("checkpoint-14") / "half-written").mkdir(parents=True)
    shutil.move(tmp_path / "cut", tmp_path / "moved")
    np.testing.assert_array_equal(
        probabilities(tmp_path / "moved", easy_data, model, **settings), folder.probabilities()
    )
    assert steps[10:] == list(range(8, result.steps + 1))


def test_short_epochs_share_a_checkpoint(tmp_path, easy_data, tiny_bert, monkeypatch):
    steps, saved, seal = interrupt_at(monkeypatch, None), [], callbacks.seal
    monkeypatch.setattr(callbacks, "time", SimpleNamespace(monotonic=lambda: len(steps)))
    monkeypatch.setattr(callbacks, "SECONDS_BETWEEN_SAVES", 10)
    monkeypatch.setattr(callbacks, "seal", lambda folder: saved.append(folder.name) or seal(folder))
    trained(tmp_path, easy_data, tiny_bert, num_train_epochs=6)
    assert saved == ["checkpoint-14", "checkpoint-28"]


def test_a_damaged_checkpoint_is_not_resumed_from(tmp_path, easy_data, tiny_bert, monkeypatch):
    expected = probabilities(tmp_path / "whole", easy_data, tiny_bert)
    interrupt_at(monkeypatch, 10)
    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path / "cut", easy_data, tiny_bert)
    next((tmp_path / "cut").rglob("optimizer.pt")).write_bytes(b"junk")
    np.testing.assert_array_equal(probabilities(tmp_path / "cut", easy_data, tiny_bert), expected)


def test_patience_stops_and_keeps_the_best_epoch(tmp_path, easy_data, tiny_bert):
    steady = {"lr_scheduler_type": "constant", "warmup_steps": 0}
    result, folder = trained(tmp_path, easy_data, tiny_bert, patience=2, num_train_epochs=40, **steady)
    assert result.steps == 7 * (result.epochs + 2) < 7 * 40
    shorter = probabilities(tmp_path, easy_data, tiny_bert, patience=40, num_train_epochs=result.epochs, **steady)
    np.testing.assert_array_equal(folder.probabilities(), shorter)


def test_steps_follow_the_trainers_meanings_and_the_limit(tmp_path, easy_data, tiny_bert):
    def steps(**settings):
        return trained(tmp_path, easy_data, tiny_bert, **settings)[0].steps

    assert steps(num_train_epochs=1.5, per_device_train_batch_size=10) == 15
    assert (steps(step_limit=3), steps(max_steps=9, num_train_epochs=1)) == (3, 9)


def test_a_trial_that_diverges_fails_alone(tmp_path, easy_data, tiny_bert):
    experiment = experiment_in(tmp_path, easy_data)
    sound = experiment.candidate(tiny_bert)
    failed, entry = experiment.train([sound.with_training(learning_rate=1e30), sound])
    assert (failed.problem, entry.problem, experiment.board.usable()) == ("diverged", "", [entry])
    assert [path.parent.name for path in tmp_path.glob("*/model")] == [entry.key]


@pytest.mark.parametrize("where", ["summed_loss", "build_optimizer"])
def test_running_out_of_memory_is_a_result(where, tmp_path, easy_data, tiny_bert, monkeypatch):
    def fail(*_, **__):
        raise torch.OutOfMemoryError

    with monkeypatch.context() as patch:
        patch.setattr(trainer, where, fail)
        assert trained(tmp_path, easy_data, tiny_bert)[0].reason == "ran out of memory"
    assert trained(tmp_path, easy_data, tiny_bert)[0].finished


def test_a_tracker_hears_only_when_asked_and_keeps_its_files(tmp_path, easy_data, tiny_bert, monkeypatch):
    class Tracker(TrainerCallback):
        def on_log(self, args, state, control, logs, **_):
            Path(args.output_dir, "runs").mkdir(parents=True, exist_ok=True)
            Path(args.output_dir, "runs", str(state.global_step)).write_text(str(logs))

    monkeypatch.setitem(INTEGRATION_TO_CALLBACK, "tensorboard", Tracker)
    assert not (trained(tmp_path / "off", easy_data, tiny_bert)[1].path / "runs").exists()
    folder = trained(tmp_path / "on", easy_data, tiny_bert, report_to="tensorboard", logging_steps=5)[1]
    assert "loss" in (folder.path / "runs" / "5").read_text()


def test_a_batch_that_does_not_fit_is_accumulated_in_smaller_parts(tmp_path, easy_data, tiny_bert, monkeypatch):
    settings, make_batch = {"dropout": 0, "num_train_epochs": 1}, trainer.make_batch
    whole = probabilities(tmp_path / "whole", easy_data, tiny_bert, **settings)

    def four_fit(network, examples, **more):
        if len(examples) > 4:
            raise RuntimeError("CUDA error: out of memory")
        return make_batch(network, examples, **more)

    monkeypatch.setattr(trainer, "make_batch", four_fit)
    np.testing.assert_allclose(probabilities(tmp_path / "split", easy_data, tiny_bert, **settings), whole, atol=1e-3)


@pytest.mark.gpu
@pytest.mark.parametrize("precision", ["bf16", "fp16"])
@pytest.mark.parametrize("optim", ["adamw", "adabelief"])
@pytest.mark.parametrize("variant", ["", ":B4", None])
def test_each_family_trains_and_saves_on_a_gpu(variant, optim, precision, tmp_path, easy_data, tiny_bert):
    model = "attentive-cnn-bigru" if variant is None else tiny_bert + variant
    result, folder = trained(tmp_path, easy_data, model, optim=optim, learning_rate=5e-3, **CNN, **{precision: True})
    assert result.finished and is_sealed(folder.weights)
    assert np.ptp(folder.probabilities()[:, 1]) > 0


@pytest.mark.gpu
def test_a_step_never_waits_for_the_gpu(tmp_path, easy_data, tiny_bert, monkeypatch):
    def forbid_waits(self, args, state, control, **_):
        torch.cuda.set_sync_debug_mode("error" if 2 <= state.global_step < 5 else "default")

    monkeypatch.setattr(callbacks.Progress, "on_step_end", forbid_waits)
    try:
        assert trained(tmp_path, easy_data, tiny_bert, bf16=True)[0].finished
    finally:
        torch.cuda.set_sync_debug_mode("default")


@pytest.mark.gpu
def test_a_gpu_that_really_runs_out_of_memory_still_trains(tmp_path, capsys):
    model = tiny.bert(tmp_path / "wide", hidden_size=256, intermediate_size=16384, num_hidden_layers=4)
    (tmp_path / "data").mkdir()
    for split in "train", "valid":
        write_csv(tmp_path / f"data/{split}.csv", [(n, f"{split} {n} " + "fever " * 500, n % 2) for n in range(16)])
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(2.5e9 / torch.cuda.get_device_properties(0).total_memory)
    try:
        result, _ = trained(tmp_path / "t", tmp_path / "data", str(model), max_length=512, bf16=False, max_steps=2)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert "smaller parts" in capsys.readouterr().err and result.steps == 2
