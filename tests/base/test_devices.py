"""Machines that are not at hand, as PyTorch and the driver would describe them."""

import pytest
import torch

from smm4h.base import devices
from smm4h.runs.request import Request


@pytest.fixture
def machine(monkeypatch, tmp_path):
    def become(card=None, available=False, cuda="13.0", apple=False):
        capability = tuple(map(int, card.split(", ")[2].split("."))) if card else None
        if card:
            (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{card}'\n")
            (tmp_path / "nvidia-smi").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.delenv("ACCELERATE_USE_CPU", raising=False)
        monkeypatch.setattr(torch.version, "cuda", cuda)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: available)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
        monkeypatch.setattr(
            torch.cuda, "get_arch_list", lambda: ["sm_75" if cuda == "13.0" else "sm_50", "compute_120"]
        )
        monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: capability >= (8, 0))
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: apple)
        devices._usable_device.cache_clear()
        return Request.checked("task5", None, "data", None, {}).preset

    yield become
    devices._usable_device.cache_clear()


@pytest.mark.parametrize(
    ("card", "available", "cuda", "words"),
    [
        ("Tesla V100, 580.1, 7.0", True, "13.0", ["has dropped this GPU", "pip install", "cu126"]),
        ("Tesla T4, 535.1, 7.5", False, "13.0", ["needs driver 580, and this is 535", "cu126"]),
        ("NVIDIA H100, 580.1, 9.0", False, None, ["without CUDA", "cu130"]),
        ("NVIDIA H100, 580.1, 9.0", False, "13.0", ["CUDA did not start"]),
    ],
)
def test_a_gpu_that_cannot_be_used_is_named_with_its_cause(machine, capsys, card, available, cuda, words):
    assert machine(card, available, cuda) == "cpu"
    said = capsys.readouterr().err
    assert all(each in said for each in [card.split(",")[0], *words])


def test_with_no_gpu_nothing_is_said(machine, capsys):
    assert (machine(), capsys.readouterr().err) == ("cpu", "")


@pytest.mark.parametrize(
    ("card", "precision"),
    [
        ("P100, 535.1, 6.0", "float32"),
        ("V100, 535.1, 7.0", "float16"),
        ("T4, 535.1, 7.5", "float16"),
        ("A100, 535.1, 8.0", "bfloat16"),
    ],
)
def test_each_gpu_gets_the_fastest_precision_that_it_has(machine, card, precision):
    assert machine(card, available=True, cuda="12.6") == "gpu"
    assert devices.fastest_precision("cuda", 768) == getattr(torch, precision)


def test_a_gpu_that_is_to_be_left_alone_does_not_choose_the_preset(machine, monkeypatch):
    machine("A100, 580.1, 8.0", available=True)
    monkeypatch.setenv("ACCELERATE_USE_CPU", "true")
    assert Request.checked("task5", None, "data", None, {}).preset == "cpu"


def test_apples_gpu_is_used_with_the_laptops_preset(machine):
    assert (machine(apple=True), devices.best_device()) == ("cpu", "mps")
