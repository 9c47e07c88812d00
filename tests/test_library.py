"""smm4h inside someone else's program."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import smm4h
from tests import tiny
from tests.easy import staged

IN_OTHER_PROCESSES = """
import sys, datasets, joblib, smm4h
model = smm4h.load(sys.argv[1])
texts = ["i have a fever " * 20, "vaccine news"] * 40
expected = model.predict(texts)
assert sum(joblib.Parallel(2)(joblib.delayed(model.predict)(texts[at : at + 40]) for at in (0, 40)), []) == expected
posts = datasets.Dataset.from_dict({"text": texts})
scored = posts.map(lambda rows: {"label": model.predict(rows["text"])}, batched=True, num_proc=2)
assert list(scored["label"]) == expected
"""
AROUND_A_RUN = """
import json, logging, os, pickle, random, sys, warnings
import numpy, torch, transformers, huggingface_hub, smm4h

def state():
    logging_state = (
        transformers.logging.get_verbosity(), transformers.logging.is_progress_bar_enabled(),
        huggingface_hub.utils.are_progress_bars_disabled(),
        logging.root.level, list(logging.root.handlers), logging.root.manager.disable,
    )
    generators = random.getstate(), pickle.dumps(numpy.random.get_state()), torch.get_rng_state().tolist()
    return logging_state, generators, torch.is_grad_enabled(), torch.get_num_threads()

transformers.logging.set_verbosity_info()
before = state()
run = smm4h.run("task5", sys.argv[1], "quick", sys.argv[2], settings=json.loads(sys.argv[3]))
smm4h.load(run).predict(["a fever"])
assert [part for part, (old, new) in enumerate(zip(before, state())) if old != new] == []
"""


def test_threads_can_load_and_share_a_model(bert, invented):
    model, batches = smm4h.load(bert), [invented(40, seed)[0] for seed in range(24)]
    expected = list(map(model.predict_proba, batches))
    with ThreadPoolExecutor(6) as threads:
        np.testing.assert_array_equal(list(threads.map(model.predict_proba, batches)), expected)
        for own in threads.map(smm4h.load, [bert] * 6):
            np.testing.assert_array_equal(own.predict_proba(batches[0]), expected[0])


@pytest.mark.parametrize("kind", ["bert", "ensemble"])
def test_a_pickle_holds_the_whole_model(kind, request, tmp_path, save_ensemble, invented):
    folder = request.getfixturevalue("bert") if kind == "bert" else save_ensemble(tmp_path / "model", offsets=[0, 2])
    model, (texts, _) = smm4h.load(folder), invented(20)
    pickled = pickle.dumps(model)
    shutil.rmtree(folder)
    copy = pickle.loads(pickle.dumps(pickle.loads(pickled)))
    np.testing.assert_array_equal(copy.predict_proba(texts), model.predict_proba(texts))
    assert copy.predict(texts) == model.predict(texts)


def test_a_model_whose_folder_has_changed_is_not_pickled_as_the_new_one(linear, save_linear):
    model = smm4h.load(linear)
    save_linear(linear, offsets=[0, 2])
    with pytest.raises(smm4h.UserError, match="has changed"):
        pickle.dumps(model)


def test_joblib_and_datasets_score_in_other_processes(tmp_path, easy_data, command):
    # Wide enough that PyTorch uses its threads, which a fork does not inherit.
    wide = tiny.bert(tmp_path / "wide", hidden_size=256, intermediate_size=512)
    command(
        "train",
        "--train",
        easy_data / "train.csv",
        "--model",
        wide,
        "--out",
        tmp_path / "model",
        "--set",
        "max_steps=1",
    )
    script = [sys.executable, "-c", IN_OTHER_PROCESSES, tmp_path / "model"]
    subprocess.run(script, env=os.environ | {"OMP_NUM_THREADS": "2"}, check=True, timeout=300)


def test_a_run_leaves_the_programs_generators_and_logging_as_they_were(easy_data, tiny_bert, tmp_path):
    settings = json.dumps(staged(tiny_bert, **{"search.trials": 1}))
    subprocess.run([sys.executable, "-c", AROUND_A_RUN, easy_data, tmp_path, settings], check=True)
