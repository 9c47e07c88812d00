"""What names a trial, and what counts as a collapse."""

import random
from dataclasses import replace

import numpy as np
import pytest

import smm4h
from smm4h.training import corpus, trial
from smm4h.training.trial_folder import TrialFolder
from tests.easy import FAST, experiment_in, summary_of, write_csv

CNN = {"vectors": "random", "word_size": 8, "char_size": 4, "filters": 4, "hidden_size": 4}
# The probability that each family gives to the first two validation posts, at this version of the code's behaviour.
EXPECTED = {
    "behaviour": 3,
    "linear": [0.9922, 0.2279],
    "attentive-cnn-bigru": [0.4602, 0.4311],
    "encoder": [0.6217, 0.2945],
}


def key_of(experiment):
    corpus.cleaned.cache_clear()
    return experiment.board.corpus.trials(experiment.candidate("linear"))[0].key


def test_the_hash_follows_the_cleaning_code_and_the_behaviours_version(tmp_path, easy_data, monkeypatch):
    experiment = experiment_in(tmp_path, easy_data)
    keys = [key_of(experiment), key_of(experiment_in(tmp_path, easy_data, logging_steps=7))]
    monkeypatch.setattr(trial, "BEHAVIOUR", 99)
    keys.append(key_of(experiment))
    monkeypatch.setattr(corpus, "clean", lambda texts, style: [text.upper() for text in texts])
    keys.append(key_of(experiment))
    corpus.cleaned.cache_clear()
    assert keys[0] == keys[1] and len(set(keys)) == 3


@pytest.mark.parametrize("family", ["linear", "attentive-cnn-bigru", "encoder"])
@pytest.mark.cpu
def test_training_is_what_it_was_at_this_version_of_the_behaviour(family, tmp_path, easy_data, tiny_bert):
    settings = {
        "balance": "weights",
        "r_drop": 1,
        "weight_decay": 0.1,
        "layer_decay": 0.9,
        "num_train_epochs": 6,
        "adam_epsilon": 1e-4,
        "bf16": False,
    }
    experiment = experiment_in(tmp_path, easy_data, **CNN, **settings)
    (entry,) = experiment.train([experiment.candidate(*(tiny_bert, "none") if family == "encoder" else [family])])
    found = {"behaviour": trial.BEHAVIOUR, family: entry.probabilities[:2, 1].tolist()}
    wanted = {"behaviour": EXPECTED["behaviour"], family: pytest.approx(EXPECTED[family], abs=1e-3)}
    assert found == wanted, "If training has changed, raise BEHAVIOUR and then renew EXPECTED."


def test_a_candidate_has_a_probability_for_every_held_out_post_from_a_trial_that_never_saw_it(tmp_path, easy_data):
    experiment = experiment_in(tmp_path, easy_data)
    one = experiment.board.corpus
    experiment.board.corpus = folded = replace(one, folds=np.arange(142) * 3 // 142)
    (entry,) = experiment.train([candidate := experiment.candidate("linear")])
    assert entry.probabilities.shape == (142, 2) and len(set(entry.trials)) == 3
    assert [len(folded.training_rows(each)[0]) for each in folded.trials(candidate)] == [94, 95, 95]


@pytest.mark.parametrize("seed", range(3))
def test_few_posts_with_a_rare_class_make_a_run(seed, tmp_path):
    draw, words = random.Random(seed), [f"word{number}" for number in range(300)]
    rows = [
        (n, " ".join(draw.choices(words, k=60) + ["flu"] * (n % 14 == 0 or n % 23 == 0)), int(n % 14 == 0))
        for n in range(500)
    ]
    settings = {"candidates": "linear", "clean": False, "augment": False, "folds": 1}
    run = smm4h.run("task5", write_csv(tmp_path / "train.csv", rows), "cpu", tmp_path / "run", settings=settings)
    (probabilities,) = (TrialFolder(path.parent).probabilities() for path in run.glob("trials/*/valid.npy"))
    assert probabilities[:, 1].max() < 0.5 and summary_of(run)["validation"]["f1"] > 0.3


def test_a_collapsed_seed_counts_in_its_mean_and_stays_out_of_the_pool(tmp_path, easy_data, tiny_bert, monkeypatch):
    finish = TrialFolder.finish

    def flatten_the_second_seed(self, own, result, probabilities):
        flat = {name: np.full_like(values, 0.5) for name, values in probabilities.items()}
        finish(self, own, result, flat if own.candidate.training.seed == 2 else probabilities)

    monkeypatch.setattr(TrialFolder, "finish", flatten_the_second_seed)
    settings = FAST | {"candidates": tiny_bert, "seeds": 2, "clean": False, "method": "all"}
    summary = summary_of(smm4h.run("task6", easy_data, "quick", tmp_path, settings=settings))
    table = summary["tables"][1]
    assert float(table["rows"][0][-1].split(" ± ")[0]) < 100 * summary["validation"]["f1"] - 15
    assert "collapsed" in table["note"] and len(summary["ensemble"]["members"]) == 1


def test_a_run_in_which_nothing_beats_chance_says_so(tmp_path):
    file = write_csv(tmp_path / "train.csv", [(n, f"@user{n}", n % 2) for n in range(60)])
    with pytest.raises(smm4h.UserError, match="no better than chance"):
        smm4h.run("task6", file, "quick", tmp_path / "run", settings={"candidates": "linear", "cleaning": "plain"})
