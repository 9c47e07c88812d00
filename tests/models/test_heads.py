import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from smm4h.base.task import Task
from smm4h.models.checkpoint import Checkpoint, load
from smm4h.models.heads.build import add_head
from tests import tiny

POSTS = ["", "fever", "😷🤒", "i took a pill today and feel sick", "no cough " * 500]
LABELS = torch.tensor([0, 1, 2, 0, 1])


@pytest.fixture(scope="module", params=[tiny.bert, tiny.roberta, tiny.distilbert])
def folder(request, tmp_path_factory):
    return request.param(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(params=["nonlinear", "bilstm", "bilstm-attention"])
def model(request, folder):
    torch.manual_seed(0)
    return add_head(AutoModel.from_pretrained(folder), request.param, Task(("a", "b", "c"))).eval()


def encode(folder, posts):
    return AutoTokenizer.from_pretrained(folder)(
        posts, padding=True, truncation=True, max_length=40, return_tensors="pt"
    )


def test_a_post_gets_the_same_answer_alone_and_in_a_batch(model, folder):
    alone = torch.cat([model(**encode(folder, post)).logits for post in POSTS])
    torch.testing.assert_close(model(**encode(folder, POSTS)).logits, alone)


def test_the_encoder_keeps_its_pretrained_weights(model, folder):
    kept, pretrained = model.backbone.state_dict(), AutoModel.from_pretrained(folder).state_dict()
    torch.testing.assert_close(kept, {name: pretrained[name] for name in kept}, rtol=0, atol=0)


def test_every_parameter_gets_a_gradient_under_autocast(model, folder):
    with torch.autocast("cpu", torch.bfloat16):
        loss = model.train()(**encode(folder, POSTS), labels=LABELS).loss
    loss.backward()
    assert [name for name, weight in model.named_parameters() if weight.grad is None] == []


def test_a_model_with_added_tokens_reloads_equal_and_names_no_path(model, folder, tmp_path):
    model.resize_token_embeddings(500, mean_resizing=False)
    Checkpoint(model, AutoTokenizer.from_pretrained(folder), 40).save(tmp_path)
    loaded = load(tmp_path).model
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), rtol=0, atol=0)
    torch.testing.assert_close(loaded(**encode(folder, POSTS)).logits, model(**encode(folder, POSTS)).logits)
    assert str(folder) not in (tmp_path / "config.json").read_text()


@pytest.mark.parametrize("head", ["bilstm", "bilstm-attention"])
def test_a_bilstm_reads_past_padding_on_the_left(tmp_path, head):
    # RoBERTa counts positions from the first real token, so the encoder itself does not mind.
    model = add_head(AutoModel.from_pretrained(tiny.roberta(tmp_path)), head, Task(("a", "b"))).eval()
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    sides = (tokenizer(POSTS[:4], padding=True, padding_side=side, return_tensors="pt") for side in ("left", "right"))
    torch.testing.assert_close(*(model(**batch).logits for batch in sides))
