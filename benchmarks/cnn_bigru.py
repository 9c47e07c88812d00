"""Train the CNN-BiGRU at the paper's sizes in the paper's padded layout and in ours, and compare time and outputs."""

import copy
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from benchmarks.harness import parser, posts, print_table, timed
from smm4h.models.cnn_bigru.build import build_cnn_bigru
from smm4h.models.cnn_bigru.modeling_cnn_bigru import CnnBigruForSequenceClassification as Model
from smm4h.models.cnn_bigru.options import CnnBigruOptions
from smm4h.text.cleaning import clean

# Table 5. Dropout is off on both sides, so that they can be held to the same outputs after training.
PAPER = CnnBigruOptions(vectors="random", word_size=200, char_size=100, filters=200, hidden_size=256, dropout=0)
BATCH_SIZE, LEARNING_RATE = 10, 1e-4
Batch = dict[str, Tensor]
Forward = Callable[[Model, Batch], Tensor]


def padded_bigru(gru: nn.GRU, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Run PyTorch's GRU kernel over every padded place, once for each direction.

    Each sequence is reversed within its own length, so that padding costs its time but changes no state.
    """
    places = torch.arange(inputs.shape[1], device=inputs.device)
    mirror = torch.where(places < lengths[:, None], lengths[:, None] - 1 - places, places)[..., None]
    start = inputs.new_zeros(1, len(inputs), gru.hidden_size)
    forward, backward = (
        torch.gru(sequences, start, weights, True, 1, 0.0, gru.training, False, True)[0]
        for sequences, weights in zip((inputs, inputs.take_along_dim(mirror, dim=1)), gru.all_weights, strict=True)
    )
    return forward, backward.take_along_dim(mirror, dim=1)


def padded_logits(model: Model, batch: Batch) -> Tensor:
    """Compute M1 on (posts, longest post, longest word) as section 2.3.1 lays it out, with stock layers."""
    characters = batch["char_ids"].flatten(0, 1)
    letters = characters.count_nonzero(dim=1).clamp(min=1)
    forward, backward = padded_bigru(model.characters.gru, model.characters.embedding(characters), letters)
    spellings = torch.cat([forward[torch.arange(len(letters)), letters - 1], backward[:, 0]], dim=1)
    words = model.gate(model.word_vectors[batch["input_ids"]], spellings.unflatten(0, batch["input_ids"].shape))
    pooled = []
    for module in model.sub_modules:
        ngrams = words if module.convolution is None else module.convolution(words.mT).relu().mT
        real = batch["attention_mask"][:, words.shape[1] - ngrams.shape[1] :].bool()
        states = torch.add(*padded_bigru(module.gru, ngrams, real.sum(dim=1)))
        scores = module.attention.context(module.attention.key(states).tanh())
        pooled.append((scores.masked_fill(~real[..., None], -torch.inf).softmax(dim=1) * states).sum(dim=1))
    return model.classifier(sum(pooled))


def our_logits(model: Model, batch: Batch) -> Tensor:
    """Compute the model as it ships."""
    return model(**batch).logits


def trimmed(batch: Batch) -> Batch:
    """Cut the padding down to the longest post and the longest word."""
    words, letters = int(batch["attention_mask"].sum(dim=1).max()), int(batch["char_ids"].count_nonzero(dim=2).max())
    return {name: ids[:, :words] for name, ids in batch.items()} | {"char_ids": batch["char_ids"][:, :words, :letters]}


def train(model: Model, forward: Forward, batches: list[Batch], labels: tuple[Tensor, ...]) -> Tensor:
    """Take a step of Adam with clipping on each batch, and return the probabilities seen along the way."""
    optimizer = torch.optim.Adam(model.parameters(), lr=LEARNING_RATE, fused=True)
    seen = []
    for batch, classes in zip(batches, labels, strict=False):
        logits = forward(model, batch)
        cross_entropy(logits, classes).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        seen.append(logits.detach().softmax(dim=1))
    return torch.cat(seen).cpu()


def compare(texts: list[str], labels: list[int], steps: int) -> list[str]:
    """Return a row of the table: both sides train the same weights on the corpus's first batches."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(0)
    model, tokenizer = build_cnn_bigru([str(label) for label in range(max(labels) + 1)], PAPER, max_length=512)
    corpus = trimmed(dict(tokenizer(clean(texts, "pmi"), padding=True, return_tensors="pt").to(device)))
    starts = range(0, min(len(texts), steps * BATCH_SIZE), BATCH_SIZE)
    padded = [{name: ids[start : start + BATCH_SIZE] for name, ids in corpus.items()} for start in starts]
    own = [trimmed(batch) for batch in padded]
    classes = torch.tensor(labels, device=device).split(BATCH_SIZE)
    speeds, outputs = [], []
    for forward, batches in (padded_logits, padded), (padded_logits, own), (our_logits, own):
        train(copy.deepcopy(model).to(device), forward, batches[:1], classes)  # To warm up.
        seconds, seen = timed(partial(train, copy.deepcopy(model).to(device), forward, batches, classes))
        speeds.append(len(seen) / seconds)
        outputs.append(seen)
    difference = float((outputs[-1] - outputs[0]).abs().max())
    if not difference < 1e-3:
        raise SystemExit(f"The two layouts disagree: probabilities differ by {difference:.1e}.")
    shape = " x ".join(map(str, corpus["char_ids"].shape[1:]))
    return [shape, *(f"{speed:.0f}" for speed in speeds), f"{speeds[-1] / speeds[0]:.1f}x", f"{difference:.0e}"]


def main() -> None:
    """Print the table."""
    options = parser(__doc__)
    options.add_argument("--steps", type=int, default=8, help="batches to train on in each row")
    arguments = options.parse_args()
    rows = (
        ["long" if long else "short", count, *compare(*posts(arguments.data, count, long), arguments.steps)]
        for long in (False, True)
        for count in (200, 5000)
    )
    speeds = ["Paper's layout, posts/s", "Padded per batch, posts/s", "Ours, posts/s"]
    print_table(["Posts", "Corpus", "Words x characters", *speeds, "Speed-up", "Largest difference"], rows)


if __name__ == "__main__":
    main()
