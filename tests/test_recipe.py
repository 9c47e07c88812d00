import pytest

from smm4h.base.errors import UserError
from smm4h.recipe.loading import bundled, load_recipe, parse_overrides
from smm4h.recipe.schema import PRESETS


def with_set(*pairs, name="task5"):
    return load_recipe(name, "quick", parse_overrides(list(pairs)))


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("name", sorted(bundled("recipes")))
def test_every_bundled_recipe_loads_and_small_presets_need_no_large_download(name, preset):
    recipe = load_recipe(name, preset)
    assert recipe.name == name
    if preset in ("quick", "cpu"):
        assert recipe.augment.forward is None and recipe.cnn_bigru.vectors != "glove"


def test_the_paper_preset_is_the_papers():
    task5, pmi = load_recipe("task5", "paper"), load_recipe("pmi", "paper")
    assert (task5.search.trials, task5.search.learning_rates, task5.ensemble.method) == (100, (1e-6, 1e-4), "power-set")
    assert (pmi.cnn_bigru.hidden_size, pmi.training.per_device_train_batch_size, pmi.select.seeds) == (256, 10, 5)
    assert load_recipe("task1a", "paper").ensemble.pool_size == 15
    assert not load_recipe("task1a", "paper").augment.enabled and not load_recipe("task6", "paper").search.enabled


def test_keys_work_with_or_without_their_section():
    recipe = with_set("learning_rate=3e-5", "search.trials=7", "method=power-set", "clean=false", "positive=no")
    assert (recipe.training.learning_rate, recipe.search.trials, recipe.ensemble.method) == (3e-5, 7, "power-set")
    assert (recipe.clean.enabled, recipe.data.positive, recipe.search.batch_sizes) == (False, "no", (12, 20))


@pytest.mark.parametrize("value", ["a/b,linear", "[a/b, linear]"])
def test_lists_come_with_commas_or_brackets(value):
    assert with_set(f"candidates={value}").select.candidates == ["a/b", "linear"]


@pytest.mark.parametrize(
    ("pair", "message"),
    [
        ("learnig_rate=1", "Did you mean 'learning_rate'"),
        ("search.trails=1", "search.trials"),
        ("enabled=false", "could be select.enabled or clean.enabled"),
        ("learning_rate=fast", "training.learning_rate"),
        ("learning_rate=nan", "finite"),
        ("learning_rates=[1, 0.1]", "least, most"),
        ("candidates=attentive-cnn-bigru:M10", "no variant"),
        ("pool_size=61", "60"),
        ("cleaning=bertwet", "bertweet"),
        ("epochs", "key=value"),
    ],
)
def test_a_mistake_is_named(pair, message):
    with pytest.raises(UserError, match=message):
        with_set(pair)


def test_a_users_file_overrides_the_presets_of_what_it_extends(tmp_path):
    (tmp_path / "mine.yaml").write_text("extends: task5\nsearch: {trials: 2}\ndata: {labels: [no, yes, 01]}\n")
    recipe = with_set(name=tmp_path / "mine.yaml")
    assert (recipe.name, recipe.search.trials, recipe.search.enabled) == ("mine", 2, True)
    assert (recipe.data.labels, recipe.training.max_length) == (["no", "yes", "01"], 64)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("serch: true\nmetrc: macro", r"(?s)'search'.*'metric'"),
        ("search: {trails: 3}\nmetric: f2", r"(?s)search\.trials.*metric"),
        ("- a", "keys and values"),
        ("a: [", "not valid YAML"),
        ("extends: mine.yaml", "extends itself"),
        ("presets: {quik: {}}", "'quick'"),
    ],
)
def test_all_that_is_wrong_with_a_file_is_named(content, message, tmp_path):
    (tmp_path / "mine.yaml").write_text(content)
    with pytest.raises(UserError, match=message):
        load_recipe(tmp_path / "mine.yaml")


def test_a_stage_that_a_preset_skips_returns_with_any_of_its_settings():
    assert not load_recipe("task5", "cpu").search.enabled
    assert load_recipe("task5", "cpu", {"search.trials": 6}).search.enabled
    assert not load_recipe("task5", "cpu", {"search.trials": 6, "search": False}).search.enabled
    assert not load_recipe("task6", "cpu", {"search.trials": 6}).search.enabled
