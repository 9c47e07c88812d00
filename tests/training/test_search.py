import gc

import numpy as np
import pytest
from transformers import PreTrainedModel

from smm4h.training import experiment as experiment_module
from smm4h.training.plan import Search
from smm4h.training.pruning import bars_from, falls_short
from smm4h.training.search import expressions, propose, run_search
from tests.easy import experiment_in


def searched(folder, data, model, trials):
    experiment = experiment_in(
        folder, data, **{"search.trials": trials, "learning_rates": [1e-4, 3e-2], "pool_size": 2}
    )
    return experiment.board, run_search(experiment, [experiment.candidate(model)])


@pytest.fixture(scope="module")
def search(tmp_path_factory, easy_data, tiny_bert):
    return searched(tmp_path_factory.mktemp("search"), easy_data, tiny_bert, 11)


def test_proposals_cover_table_7_on_log_scales():
    points = [propose(expressions(Search(), 2), [], seed) for seed in range(150)]
    column = {name: np.array([point[name] for point in points]) for name in points[0]}
    assert np.median(np.log10(column["learning_rate"])) == pytest.approx(-5, abs=0.25)
    assert np.median(np.log10(column["adam_epsilon"])) == pytest.approx(-12, abs=1)
    assert (column["batch_size"].round().min(), column["batch_size"].round().max()) == (8, 32)
    assert set(column["optim"]) == set(column["model"]) == {0, 1}


def test_tpe_moves_towards_the_best_region():
    space, history = expressions(Search(), 1), []
    for seed in range(40):
        point = propose(space, history, seed)
        history.append((point, abs(np.log10(point["learning_rate"]) + 4.2)))
    losses = [loss for _, loss in history]
    assert np.median(losses[20:]) < 0.4


def test_a_bar_needs_rivals_and_keeps_the_best_third():
    assert bars_from([[0.3]]) == [None, None]
    bars = bars_from([[0.1, 0.05], [0.2], [0.3], [0.4]])
    assert (falls_short([0.15, 9], bars), falls_short([0.25], bars)) == (False, True)


def test_hopeless_trials_stop_early_and_seeds_are_fresh(search):
    _, entries = search
    stopped = [entry.result for entry in entries if entry.result.status == "stopped"]
    assert stopped and all(result.steps <= 28 for result in stopped)
    assert len({entry.candidate.training.seed for entry in entries}) == len(entries)


def test_only_the_best_trials_keep_weights(search):
    board, _ = search
    assert {path.parent.name for path in board.folder.glob("*/model")} == {entry.key for entry in board.usable()[:2]}
    assert not list(board.folder.glob("*/checkpoint-*"))


def test_no_model_outlives_its_trial(tmp_path, easy_data, tiny_bert):
    def models():
        gc.collect()
        return sum(issubclass(type(thing), PreTrainedModel) for thing in gc.get_objects())

    before = models()
    searched(tmp_path, easy_data, tiny_bert, 2)
    assert models() <= before


@pytest.mark.parametrize("log", ["kept", "damaged"])
def test_a_replayed_search_trains_nothing_and_decides_the_same(log, search, easy_data, tiny_bert, monkeypatch):
    board, entries = search
    if log == "damaged":
        next(board.folder.glob("search-*.json")).write_text("{")
    monkeypatch.setattr(experiment_module, "run_job", lambda job: pytest.fail("trained again"))
    assert [entry.key for entry in searched(board.folder, easy_data, tiny_bert, 11)[1]] == [x.key for x in entries]
