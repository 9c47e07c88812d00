import os
import socket
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

import smm4h
from smm4h.runs.request import single_recipe
from smm4h.runs.single import train_files
from tests.easy import FAST, as_options, results_of, staged, summary_of

# With a large epsilon a step follows the gradient's size, so a gradient scaled by the processes would show.
EXACT = FAST | {"training.dropout": 0, "balance": "weights", "gradient_accumulation_steps": 2, "max_grad_norm": 0}
CNN = {"vectors": "random", "word_size": 8, "char_size": 4, "filters": 4, "hidden_size": 4}


def launch(*words, joined=True):
    """Run a command in two processes on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--multi_gpu --num_processes 2 --num_machines 1 --main_process_ip 127.0.0.1 --main_process_port {port}"
    command = [sys.executable, "-m", "accelerate.commands.launch", *options.split(), "-m", "smm4h", *map(str, words)]
    more = {"ACCELERATE_USE_CPU": str(joined), "GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
    return subprocess.run(command, env=os.environ | more, capture_output=True, text=True, timeout=600)


@pytest.mark.parametrize("family", ["encoder", "attentive-cnn-bigru"])
def test_two_processes_train_as_one_does(family, easy_data, tiny_bert, tmp_path):
    model, own = (
        (tiny_bert, {}) if family == "encoder" else (family, CNN | {"optim": "adabelief", "adam_epsilon": 1e-3})
    )
    settings = EXACT | {"learning_rate": 0.5, "adam_epsilon": 1, "patience": 2, "extras": False} | own
    files = ["--train", easy_data / "train.csv", "--valid", easy_data / "valid.csv", "--model", model]
    ran = launch("train", *files, "--out", tmp_path / "two", *as_options(settings | {"per_device_train_batch_size": 8}))
    assert ran.returncode == 0, ran.stderr
    assert ran.stdout.count("Validation F1") == 1
    train_files(
        single_recipe(model, settings | {"per_device_train_batch_size": 16}), files[1:2], files[3:4], tmp_path / "one"
    )
    one, two = (load_file(tmp_path / name / "model.safetensors") for name in ("one", "two"))
    assert one["classifier.bias"].abs().max() > 1e-3
    torch.testing.assert_close(two, one, atol=1e-5, rtol=0)
    assert summary_of(tmp_path / "one")["trials"].keys() == summary_of(tmp_path / "two")["trials"].keys()


def test_two_processes_agree_on_a_whole_run_and_its_failures(easy_data, tiny_bert, tmp_path):
    settings = staged(tiny_bert, learning_rate=1e30, batch_sizes=[9, 21]) | {"search.trials": 5}
    ran = launch("run", "task5", "--data", easy_data, "--preset", "quick", "--out", tmp_path, *as_options(settings))
    assert ran.returncode == 0, ran.stderr
    assert "diverged" in ran.stderr and ran.stdout.count("What each stage added") == 1
    searched = next(table for table in summary_of(tmp_path)["tables"] if table["key"] == "search")["rows"]
    assert searched and all(row[2] % 2 == 0 for row in searched)


def test_processes_outside_one_group_stop_before_writing(easy_data, tmp_path):
    ran = launch(
        "train", "--train", easy_data / "train.csv", "--model", "linear", "--out", tmp_path / "m", joined=False
    )
    assert ran.returncode and "not in one group" in ran.stderr
    assert not (tmp_path / "m").exists()


def test_a_run_on_ray_is_replayed_without_it(easy_data, tiny_bert, tmp_path, monkeypatch):
    pytest.importorskip("ray")
    arguments = {"data": easy_data, "preset": "quick", "out": tmp_path, "settings": staged(tiny_bert)}
    on_ray = results_of(smm4h.run("task5", ray="local", **arguments))
    monkeypatch.setattr("smm4h.training.experiment.run_job", lambda job: pytest.fail("trained again"))
    assert len(on_ray["search"]) == 4
    assert results_of(smm4h.run("task5", **arguments)) == on_ray
