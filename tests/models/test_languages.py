import random

import pytest
from tokenizers import ByteLevelBPETokenizer

import smm4h
from smm4h import UserError
from smm4h.models.languages import check_readable, tokens_saved
from smm4h.recipe.loading import load_recipe
from smm4h.runs.preflight import preflight
from smm4h.runs.request import Request
from tests import tiny
from tests.easy import FAST, write_csv

WORDS = {
    "en": "have fever cough today people vaccine positive cases",
    "es": "tengo fiebre tos hoy gente vacuna positivo casos",
    "de": "habe fieber husten heute leute impfung positiv fälle",
    "th": "ฉันมี ไข้ ไอ วันนี้ ผู้คน วัคซีน ผลบวก ผู้ป่วย",
}
SMALL, LARGE = (load_recipe("task5", preset).select.multilingual for preset in ("quick", "cpu"))


def texts(language, count=60):
    draw = random.Random(count)
    return [" ".join(draw.choices(WORDS[language].split(), k=8)) + " @jo https://t.co/x 💊" for _ in range(count)]


def data_in(language, folder):
    (folder / language).mkdir(exist_ok=True)
    for name, count in {"train": 60, "valid": 30}.items():
        rows = [(f"{name}{row}", text, row % 2) for row, text in enumerate(texts(language, count))]
        write_csv(folder / language / f"{name}.csv", rows)
    return folder / language


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """A folder in which the presets' Hub ids are tiny models. The multilingual ones know all four languages."""
    folder, tokenizer = tmp_path_factory.mktemp("ids"), ByteLevelBPETokenizer()
    for name in {
        name for preset in ("quick", "cpu", "paper") for name in load_recipe("task5", preset).select.candidates
    }:
        (tiny.roberta if "roberta" in name else tiny.bert)(folder / name)
    specials, lines = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"], [f" {words}" for words in WORDS.values()] * 2
    tokenizer.train_from_iterator(lines, vocab_size=600, special_tokens=specials, show_progress=False)
    for name in SMALL, LARGE:
        tiny.roberta(folder / name, vocab_size=600)
        tokenizer.save_model(str(folder / name))
    return folder


@pytest.fixture(autouse=True)
def among_the_models(models, monkeypatch):
    monkeypatch.chdir(models)


def prepared(language, preset, folder, **settings):
    return preflight(Request("task5", preset, str(data_in(language, folder)), "select", settings))[0].load()


@pytest.mark.parametrize("language", ["es", "de", "th"])
@pytest.mark.parametrize(("preset", "multilingual"), [("quick", SMALL), ("cpu", LARGE)])
def test_a_preset_changes_its_encoders_for_another_language(language, preset, multilingual, tmp_path, capsys):
    recipe = prepared(language, preset, tmp_path)
    assert recipe.select.candidates == [multilingual, "linear"]
    assert recipe.scout.model == (SMALL if preset == "cpu" else None)
    assert f"times as many tokens as {multilingual}" in "".join(capsys.readouterr())


def test_english_posts_need_no_second_tokenizer():
    assert tokens_saved("FacebookAI/roberta-base", "not/fetched", texts("en")) is None


def test_a_model_that_the_user_or_the_paper_names_stays(tmp_path):
    named = "FacebookAI/roberta-base"
    assert prepared("es", "cpu", tmp_path, candidates=named).select.candidates == [named]
    assert prepared("es", "paper", tmp_path).select == load_recipe("task5", "paper").select


def test_a_named_model_gives_way_to_a_named_multilingual_one(tmp_path):
    settings = {"candidates": "FacebookAI/roberta-base", "select.multilingual": LARGE}
    assert prepared("es", "cpu", tmp_path, **settings).select.candidates == [LARGE]


def test_an_encoder_that_cannot_read_the_posts_is_an_error(tiny_bert, tmp_path, command):
    check_readable(tiny_bert, texts("de"))
    with pytest.raises(UserError, match=r"100% of their text.*\[UNK\]"):
        prepared("th", "cpu", tmp_path, candidates=tiny_bert)
    words = ["--train", tmp_path / "th/train.csv", "--model", tiny_bert, "--out", tmp_path / "model"]
    assert "cannot read these posts" in command("train", *words, fails=True)


def test_a_run_in_another_language_reopens_with_the_multilingual_encoder(tmp_path, command):
    settings = FAST | {"search.trials": 2, "options": ["weights"], "method": "all"}
    run = smm4h.run("task5", data_in("th", tmp_path), "quick", tmp_path / "run", settings=settings)
    trials = sorted(run.glob("trials/*"))
    command("ensemble", run, "--set", "method=best")
    smm4h.run("task5", tmp_path / "th", "quick", run, settings=settings)
    assert sorted(run.glob("trials/*")) == trials
    assert "paraphrase-multilingual" in (run / "report.html").read_text(encoding="utf-8")
