"""A setting takes effect, or says why it does not."""

import pytest

import smm4h
from docs.reference import PAGE, reference
from smm4h import UserError
from smm4h.recipe.loading import KEYS, load_recipe
from smm4h.runs.request import Request, single_recipe
from tests.easy import FAST, as_options, posts, summary_of, write_csv


def test_the_reference_in_the_docs_is_the_declarations():
    assert PAGE.read_text(encoding="utf-8") == reference(), "Run `python -m docs.reference`."
    assert all(field.description or type(field.default).__doc__ for field in KEYS.values())


@pytest.mark.parametrize(
    ("recipe", "settings", "message"),
    [
        ("task5", {"model": "a/b"}, "could be select.candidates"),
        ("task5", {"seed": 1, "training.seed": 2}, "training.seed is given 2 times"),
        ("task6", {"search.trials": 3}, "search.trials has no effect: that stage is off"),
        ("task6", {"search": {"prune": False}}, "search.prune has no effect"),
        ("task5", {"candidates": "linear", "search.trials": 3}, "no candidate has training settings"),
        ("task5", {"candidates": "linear", "scout.model": "a/b"}, "scout.model has no effect"),
        ("task5", {"scout.rows": 50}, "scout.rows has no effect"),
        ("task5", {"hidden_size": 8}, "no candidate is of that family"),
        ("pmi", {"method": "all"}, "ensemble=true"),
        ("task6", {"pool": "search"}, "the search is off"),
        ("task5", {"method": "power-set", "threshold": True}, "calibrate=true"),
        ("task5", {"options": "weights", "paraphrases": "a.csv"}, "no option uses paraphrases"),
        ("task5", {"forward": "a/b", "paraphrases": "a.csv"}, "augment.forward has no effect"),
        ("task5", {"private": False}, "nothing is pushed"),
    ],
)
def test_a_setting_that_would_change_nothing_is_an_error(recipe, settings, message):
    with pytest.raises(UserError, match=message):
        Request.checked(recipe, "quick", None, None, settings)


@pytest.mark.parametrize(
    "setting", ["clean=true", "clean=false", "model=x", "candidates=x", "search=true", "method=all", "scout.model=x"]
)
def test_train_refuses_what_only_a_run_can_do(setting):
    with pytest.raises(UserError, match=r"train|candidates"):
        single_recipe("a/b", dict([setting.split("=")]))


@pytest.mark.parametrize(
    ("until", "settings", "note"),
    [
        (None, {"candidates": "linear", "learning_rate": 1, "search": False}, "training.learning_rate is ignored"),
        ("select", {"search.trials": 2}, "the run stops after select"),
        (None, {"max_steps": 5, "step_limit": 9}, "training.step_limit is ignored"),
        (None, {"num_train_epochs": 50}, "stops each training at 80 steps"),
        (None, {"learning_rate": 1, "search.trials": 2, "augment": False, "method": "all", "seeds": 2}, ""),
    ],
)
def test_a_setting_that_is_ignored_gets_a_note(until, settings, note, capsys):
    Request.checked("task5", "quick", None, until, settings)
    printed = capsys.readouterr().err
    assert note in printed and printed.count("Note:") == bool(note)


def test_an_idle_key_in_a_recipe_file_gets_a_note(tmp_path, capsys):
    (tmp_path / "mine.yaml").write_text("extends: task6\npresets: {quick: {search: {trials: 2}}}")
    Request.checked(str(tmp_path / "mine.yaml"), "quick", None, None, {})
    assert "search.trials is ignored" in capsys.readouterr().err


@pytest.mark.parametrize("preset", ["cpu", "gpu"])
def test_the_linear_model_alone_needs_no_other(preset, easy_data, tmp_path):
    run = smm4h.run("task1a", easy_data, preset, tmp_path, settings={"candidates": "linear"})
    assert all('"linear"' in path.read_text() for path in run.glob("trials/*/result.json"))
    assert len(load_recipe("task5", "gpu").search.models) == 2


def test_train_tries_each_seed_and_ships_the_best(command, easy_data, tiny_bert, tmp_path):
    options = as_options(FAST | {"seeds": 3, "cleaning": "auto"})
    command("train", "--train", easy_data / "train.csv", "--model", tiny_bert, "--out", tmp_path, *options)
    assert command.notes.count("tiny-bert (plain cleaning): F1") == 3
    assert len(summary_of(tmp_path)["trials"]) == 1


def test_several_training_files_are_joined_however_each_spells_its_labels(command, tmp_path):
    first = write_csv(tmp_path / "a.csv", [(id_, text, ("No", "Yes")[int(y)]) for id_, text, y in posts(60, 0)])
    second = write_csv(tmp_path / "b.csv", [(id_, text, ("no", "yes")[int(y)]) for id_, text, y in posts(40, 1)])
    options = "--model", "linear", "--out", tmp_path / "model", "--set", "keep_overlap=true"
    command("train", "--train", first, "--train", second, *options)
    summary = summary_of(tmp_path / "model")
    assert (summary["data"]["train"] + summary["data"]["valid"], summary["labels"]) == (100, ["No", "Yes"])


@pytest.mark.parametrize(
    "words",
    [
        "run task5 --data a --data b",
        "run task5 --set seed=1 --set seed=2",
        "train --train a --model x --model=y --out c",
        "predict m f --out a --out b",
        "predict m f --out a --set sheet=a --set data.sheet=b",
        "compress r --out a --unlabelled b --unlabelled c",
    ],
)
def test_a_single_valued_option_given_twice_is_an_error(words, command):
    assert "is given 2 times" in command(*words.split(), fails=True)
