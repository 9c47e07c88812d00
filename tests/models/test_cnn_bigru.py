import copy

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.cnn_bigru import padded_logits
from smm4h.models.cnn_bigru.build import build_cnn_bigru
from smm4h.models.cnn_bigru.options import ABLATIONS, CnnBigruOptions
from smm4h.models.cnn_bigru.tokenization_cnn_bigru import CnnBigruTokenizer

SIZES = {"word_size": 8, "char_size": 4, "filters": 6, "hidden_size": 5, "vocabulary_size": 200}
POSTS = ["", "ouch", "😷🤒", "took 2.5mg of xanax and took a nap", "z" * 500, "so very tired " * 3000, "two words"]
LABELS = torch.tensor([0, 1, 2, 0, 1, 2, 0])


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    def built(ablation="M1"):
        torch.manual_seed(0)
        options = CnnBigruOptions(vectors="random", ablation=ablation, **SIZES)
        model, tokenizer = build_cnn_bigru(["a", "b", "c"], options, max_length=20)
        return model.eval(), tokenizer

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SMM4H_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield built


def encode(tokenizer, posts, padding=True):
    return tokenizer(posts, padding=padding, return_tensors="pt")


@pytest.mark.parametrize("ablation", ABLATIONS)
def test_a_post_gets_the_same_answer_alone_and_in_a_batch(build, ablation):
    model, tokenizer = build(ablation)
    alone = torch.cat([model(**encode(tokenizer, post, padding=False)).logits for post in POSTS])
    torch.testing.assert_close(model(**encode(tokenizer, POSTS)).logits, alone)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.text(st.characters(exclude_categories=())), min_size=1, max_size=4))
def test_no_text_and_no_amount_of_padding_changes_an_answer(build, posts):
    model, tokenizer = build()
    padded = model(**encode(tokenizer, posts, padding="max_length")).logits
    torch.testing.assert_close(padded[:1], model(**encode(tokenizer, posts[0])).logits)


def test_logits_and_gradients_are_those_of_the_papers_padded_layout(build):
    model, tokenizer = build()
    batch, weights = encode(tokenizer, POSTS), list(model.double().parameters())
    ours, padded = model(**batch).logits, padded_logits(model, batch)
    torch.testing.assert_close(ours, padded)
    torch.testing.assert_close(*(torch.autograd.grad(logits.square().sum(), weights) for logits in (ours, padded)))


@pytest.mark.parametrize("ablation", ABLATIONS)
def test_every_parameter_gets_a_gradient_under_autocast(build, ablation):
    model, tokenizer = build(ablation)
    with torch.autocast("cpu", torch.bfloat16):
        loss = model.train()(**encode(tokenizer, POSTS), labels=LABELS).loss
    loss.backward()
    assert [name for name, weight in model.named_parameters() if weight.grad is None or not weight.grad.any()] == []


@pytest.mark.parametrize(
    ("ablation", "spelling", "gate", "kernels", "attention"),
    [
        ("M1", True, True, [0, 1, 2, 3], True),
        ("M2", False, False, [0, 1, 2, 3], True),
        ("M3", True, False, [0, 1, 2, 3], True),
        ("M4", True, False, [0, 1, 2, 3], True),
        ("M5", True, True, [0, 3], True),
        ("M6", True, True, [0], True),
        ("M7", True, True, [1, 2, 3], True),
        ("M8", True, True, [0], False),
        ("M9", False, False, [0], False),
    ],
)
def test_an_ablation_keeps_the_parts_that_table_7_names(build, ablation, spelling, gate, kernels, attention):
    model, tokenizer = build(ablation)
    first, second = model(**encode(tokenizer, ["took some qwzx", "took some jjvk"])).logits
    assert torch.allclose(first, second) != spelling
    assert (model.gate is not None) == gate
    assert [module.convolution.kernel_size[0] if module.convolution else 0 for module in model.sub_modules] == kernels
    assert {module.attention is not None for module in model.sub_modules} == {attention}


def test_training_fits_the_posts_and_leaves_the_vectors_alone(build):
    model, tokenizer = build()
    batch, vectors = encode(tokenizer, POSTS), model.word_vectors.clone()
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.03)
    for _ in range(40):
        optimizer.zero_grad()
        model(**batch, labels=LABELS).loss.backward()
        optimizer.step()
    assert torch.equal(model(**batch).logits.argmax(dim=1), LABELS)
    assert torch.equal(model.word_vectors, vectors)


def test_the_tokenizer_splits_off_signs_and_keeps_a_dose_whole(build):
    assert build()[1].tokenize("Took 2.5mg, user_mention!😷") == ["took", "2.5mg", ",", "user_mention", "!", "😷"]


def test_the_tokenizer_cuts_at_the_length_asked_for(build):
    _, tokenizer = build()
    requests = {}, {"truncation": True, "max_length": 21}, {"truncation": False}
    assert [len(tokenizer("a " * 50, **request)["input_ids"]) for request in requests] == [20, 21, 50]


def test_rows_padded_later_equal_a_batch_padded_at_once(build):
    _, tokenizer = build()
    later = tokenizer.pad([tokenizer(post) for post in POSTS], return_tensors="pt")
    torch.testing.assert_close(dict(later), dict(encode(tokenizer, POSTS)))


@pytest.mark.gpu
def test_a_gpu_gives_the_cpus_answers(build):
    model, tokenizer = build()
    on_gpu = copy.deepcopy(model).cuda()(**encode(tokenizer, POSTS).to("cuda")).logits
    torch.testing.assert_close(on_gpu.cpu(), model(**encode(tokenizer, POSTS)).logits, atol=1e-3, rtol=1e-3)


def test_vowel_signs_stay_in_their_words_except_for_a_model_that_was_trained_without_them():
    new, old = (CnnBigruTokenizer(words=["[PAD]", "[UNK]"], **saved) for saved in ({"marks_in_words": True}, {}))
    assert new.tokenize("मुझे बुखार") == ["मुझे", "बुखार"]
    assert len(old.tokenize("मुझे बुखार")) > 2
