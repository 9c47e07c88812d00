from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoConfig, AutoModelForSequenceClassification

from smm4h.base.devices import has_bf16
from smm4h.models import checkpoint, kernels
from smm4h.models.checkpoint import load
from smm4h.models.packing import Known, Pack, can_pack, packed, run_layers
from tests.tiny import ROBERTA, SIZES

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
needs_onednn = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
STILL = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0, "initializer_range": 0.2}


def classifier(family, **config):
    torch.manual_seed(0)
    config = SIZES | STILL | (ROBERTA if "roberta" in family else {}) | config
    return AutoModelForSequenceClassification.from_config(AutoConfig.for_model(family, vocab_size=50, **config))


def batch_of(lengths, model):
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    ids = torch.randint(3, 50, mask.shape).where(mask, model.config.pad_token_id)
    return {"input_ids": ids.to(model.device), "attention_mask": mask.long().to(model.device)}


def fast(batch):
    return {"input_ids": batch["input_ids"], "known": Known(batch["attention_mask"].sum(1).cpu().numpy())}


def logits_and_gradients(model, batch):
    model.zero_grad()
    logits = model(**batch).logits
    logits.square().sum().backward()
    return logits.detach(), {name: value.grad for name, value in model.named_parameters()}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta"])
@settings(max_examples=15, deadline=None, derandomize=True)
@given(lengths=st.lists(st.integers(1, 40), min_size=1, max_size=9), layers=st.integers(1, 3), training=st.booleans())
def test_logits_and_gradients_are_the_stock_models(device, family, lengths, layers, training):
    model = classifier(family, num_hidden_layers=layers).to(device).train(training)
    batch = batch_of(lengths, model)
    stock = logits_and_gradients(model, batch)
    assert can_pack(model)
    with packed(model):
        torch.testing.assert_close(logits_and_gradients(model, fast(batch)), stock, atol=2e-4, rtol=1e-3)


def test_linear_layers_see_no_padding_and_the_last_sees_first_tokens():
    model, seen = classifier("bert"), []
    for layer in model.bert.encoder.layer:
        layer.intermediate.register_forward_hook(lambda _, inputs, __: seen.append(inputs[0].shape[:-1].numel()))
    with packed(model):
        model(**fast(batch_of([40, 4, 4], model)))
    assert seen == [48, 3]


def test_the_model_is_stock_again_after_an_error():
    model = classifier("bert").eval()
    batch = batch_of([5, 2], model)
    before = model(**batch).logits
    with pytest.raises(KeyError), packed(model):
        raise KeyError
    assert torch.equal(model(**batch).logits, before)
    assert model.bert(**batch).last_hidden_state.shape[1] == 5


def test_other_encoders_keep_their_own_layers():
    model = classifier("electra").eval()
    batch = batch_of([7, 3], model)
    stock = model(**batch).logits
    assert not can_pack(model)
    with packed(model):
        torch.testing.assert_close(model(**batch).logits, stock)


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_dropout_drops_its_share_keeps_the_mean_and_follows_the_seed(rate):
    def drop():
        torch.manual_seed(1)
        return kernels.dropout(torch.nn.Dropout(rate), torch.ones(400, 501))

    assert (drop() == 0).float().mean() == pytest.approx(rate, abs=0.005)
    assert drop().mean() == pytest.approx(1, abs=0.01)
    assert torch.equal(drop(), drop())


@needs_onednn
def test_onednns_products_are_the_stock_ones():
    layer, rows = torch.nn.Linear(8, 5), torch.randn(1, 7, 8, requires_grad=True)
    ours, stock = (
        (answer, *torch.autograd.grad(answer.square().sum(), (rows, *layer.parameters())))
        for answer in (kernels.linear(layer, rows), layer(rows))
    )
    torch.testing.assert_close(ours, stock)


@needs_onednn
@pytest.mark.parametrize(("vectors", "used"), [("AVX2", False), ("AVX512", True)])
@pytest.mark.cpu
def test_products_go_to_onednn_only_where_it_is_faster(vectors, used, monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: vectors)
    with packed(model := classifier("bert")):
        assert ("forward" in vars(model.classifier)) == used


def test_without_the_private_call_the_fast_path_gives_the_same_logits(bert, monkeypatch):
    network = load(bert)
    expected, _ = network.logits(["i have a fever", "news"])
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    monkeypatch.setattr(torch.ops, "mkldnn", object())
    np.testing.assert_allclose(network.logits(["i have a fever", "news"])[0], expected, atol=1e-5)


@pytest.mark.parametrize("training", [False, True])
def test_attending_over_the_whole_row_as_a_gpu_does_gives_the_same_states(training):
    model = classifier("roberta").train(training)
    batch, cpu = batch_of([9, 3, 14], model), torch.device("cpu")
    pack = Pack.of(lengths := fast(batch)["known"].lengths, cpu)
    owners = torch.tensor([0] * 9 + [1] * 3 + [2] * 14 + [-1] * 6)
    joint = replace(pack, joint=torch.where(owners[:, None] == owners, 0.0, -torch.inf))
    with packed(model):
        states = [
            run_layers(model.base_model, batch["input_ids"], each, 2)[0, : lengths.sum()] for each in (pack, joint)
        ]
    torch.testing.assert_close(*states)


def test_planning_a_batch_never_reads_from_the_device():
    pack = Pack.of(np.array([5, 2]), torch.device("meta"))
    assert pack.joint.shape == (16, 16) and pack.tokens.is_meta


def test_a_model_scores_in_16_bits_only_if_its_manifest_says_so(bert, monkeypatch):
    monkeypatch.setattr(checkpoint, "fastest_precision", lambda *_: torch.bfloat16)
    full, mixed = (load(bert, mixed=mixed).logits(["i have a fever", "news"])[0] for mixed in (False, True))
    assert 0 < np.abs(full - mixed).max() < 0.1


@pytest.mark.skipif(not has_bf16("cpu"), reason="needs a CPU with bfloat16")
def test_a_loaded_model_does_not_convert_its_weights_at_each_call(bert, monkeypatch):
    monkeypatch.setenv("ACCELERATE_USE_CPU", "true")
    monkeypatch.setattr(checkpoint, "fastest_precision", lambda *_: torch.bfloat16)
    texts, network = ["i have a fever", "news"], load(bert, mixed=True)
    expected, _ = replace(load(bert), mixed_precision=True).logits(texts)
    network.model.classifier.weight.data.fill_(torch.nan)
    np.testing.assert_allclose(network.logits(texts)[0], expected, atol=0.02)
