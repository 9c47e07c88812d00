from types import SimpleNamespace

import psutil
import pytest

from smm4h.base import devices
from smm4h.models.families import ModelSpec
from smm4h.recipe.loading import load_recipe
from smm4h.runs.request import Request
from smm4h.runs.suiting import suited
from smm4h.training.candidates import make_candidate
from smm4h.training.settings import Training
from tests import tiny

USUAL = load_recipe("task5", "cpu").select.candidates
LARGE, TWEETS = "FacebookAI/roberta-large", ["i have a fever"] * 50


@pytest.fixture
def candidates(tmp_path, monkeypatch):
    """Return the candidates that a run takes on a machine."""
    monkeypatch.chdir(tmp_path)
    tiny.roberta(tmp_path / LARGE)
    monkeypatch.setattr("smm4h.runs.suiting.tokens_saved", lambda *_: None)

    def on(bf16=True, memory=16e9, texts=TWEETS, preset="cpu", **settings):
        monkeypatch.setattr(devices, "has_bf16", lambda _: bf16)
        monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=memory))
        request = suited(Request("task5", preset, "posts", settings=settings), texts)
        assert suited(request, texts) == request
        return request.load().select.candidates

    return on


def test_a_machine_with_bfloat16_adds_the_large_encoder(candidates):
    assert candidates() == [*USUAL, LARGE]
    assert candidates(candidates="linear", larger=LARGE) == ["linear", LARGE]


@pytest.mark.parametrize(
    "case",
    [
        {"bf16": False},
        {"memory": 8e9},
        {"texts": ["fever " * 200] * 50},
        {"texts": ["fever " * 20] * 20_000},
        {"larger": None},
        {"larger": "not/fetched"},
    ],
)
def test_the_preset_does_without_it_where_it_does_not_fit(candidates, case):
    assert candidates(**case) == USUAL


def test_named_candidates_and_other_presets_never_gain_it(candidates):
    assert candidates(candidates="linear") == ["linear"]
    assert all(LARGE not in candidates(preset=preset) for preset in ("quick", "gpu", "paper"))


@pytest.mark.parametrize(("freeze", "rate"), [(0, 2.5e-5), (0.34, 4e-5)])
def test_a_wide_encoder_takes_larger_steps_over_frozen_layers(freeze, rate, tmp_path):
    model = ModelSpec(str(tiny.roberta(tmp_path / "wide", hidden_size=784, num_hidden_layers=7)))
    candidate = make_candidate(model, Training(freeze=freeze), tuple(TWEETS), cleaning="none")
    assert candidate.training.learning_rate == rate
