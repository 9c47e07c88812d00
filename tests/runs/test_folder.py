"""What a run or a training does to the files around it, and who can read what it writes."""

import json
import stat

import pytest

import smm4h
from smm4h import UserError
from smm4h.base.storage import files_under
from tests.easy import FAST, as_options, posts, summary_of, write_csv

LINEAR = {"candidates": "linear", "options": "weights", "method": "all"}


@pytest.fixture
def run(easy_data):
    return lambda out: smm4h.run("task5", easy_data, "quick", out, settings=LINEAR)


def contents(folder):
    return {name: (folder / name).read_bytes() for name in files_under(folder)}


def plant(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("mine")


@pytest.mark.parametrize(
    "names",
    [["trials/phase-2.csv", "model/mine.pt", "posts/all.csv"], ["trials/phase-2.csv"], ["summary.json"], ["trials"]],
)
def test_a_folder_that_only_looks_like_a_run_is_left_alone(names, run, tmp_path):
    plant(tmp_path, *names)
    with pytest.raises(UserError, match="Change --out"):
        run(tmp_path)
    assert contents(tmp_path) == dict.fromkeys(names, b"mine")


def test_the_users_files_stay_and_an_edited_result_is_kept(run, tmp_path, command):
    mine = ["model/README.md", "model/members/1/notes.txt", "posts/extra.csv", ".draft-paper", "notes.txt"]
    plant(run(tmp_path), *mine, "tables.md")
    for method in "all", "all", "best", "all", "best":
        command("ensemble", tmp_path, "--set", f"method={method}")
        assert all((tmp_path / name).read_text() == "mine" for name in mine)
    assert [path.read_text() == "mine" for path in tmp_path.glob("earlier/*/tables.md")].count(True) == 1
    assert files_under(tmp_path / "model") == [
        "README.md",
        "linear.safetensors",
        "members/1/notes.txt",
        "seen.npy",
        "smm4h.json",
    ]


@pytest.mark.parametrize("shared", [False, True])
def test_what_quotes_posts_is_private_and_models_are_not(shared, run, tmp_path):
    plant(tmp_path / "run", *["theirs.txt"] * shared)
    folder = run(tmp_path / "run")
    closed = [
        name for name in (".", "report.html", "posts", "trials", "model") if not (folder / name).stat().st_mode & 0o77
    ]
    assert closed == ["."] * (not shared) + ["report.html", "posts", "trials"]


def test_no_local_path_is_in_a_summary_or_a_model_and_weights_follow_the_umask(easy_data, tiny_bert, tmp_path, command):
    settings = FAST | {"candidates": f"{tiny_bert},{tiny_bert}:B2,linear", "method": "all"}
    run = smm4h.run("task6", easy_data, "quick", tmp_path / "run", settings=settings | {"clean": False})
    command(
        "train", "--train", easy_data / "train.csv", "--model", tiny_bert, "--out", tmp_path / "one", *as_options(FAST)
    )
    (tmp_path / "plain").touch()
    models = [folder / name for folder in (run / "model", tmp_path / "one") for name in files_under(folder)]
    assert {stat.S_IMODE(path.stat().st_mode) for path in models} == {stat.S_IMODE((tmp_path / "plain").stat().st_mode)}
    for path in [*models, run / "summary.json", run / "tables.md"]:
        assert str(tmp_path.parent).encode() not in path.read_bytes(), path
    assert "candidates=tiny-bert,tiny-bert:B2,linear" in summary_of(run)["command"]


@pytest.mark.parametrize("name", ["linear.safetensors", "smm4h.json", "summary.json"])
def test_repeating_train_mends_its_folder(name, easy_data, tmp_path, command):
    words = "train", "--train", easy_data / "train.csv", "--model", "linear", "--out", tmp_path
    command(*words)
    before = contents(tmp_path)
    plant(tmp_path, "notes.txt")
    (tmp_path / name).write_bytes(before[name][: len(before[name]) // 2].ljust(len(before[name]), b"\1"))
    command(*words)
    assert summary_of(tmp_path)["id"] == json.loads(before.pop("summary.json"))["id"]
    assert contents(tmp_path).items() >= (before | {"notes.txt": b"mine"}).items()


def test_escape_codes_in_a_label_never_reach_the_terminal(tmp_path, command):
    names = ["\x1b[2Jwell", "\x1b]0;x\x07sick\x9b", "other"]
    file = write_csv(tmp_path / "train.csv", [(id_, text, names[int(label)]) for id_, text, label in posts(90, 0)])
    model, positive = tmp_path / "model", f"positive={names[1]}"
    for words in [
        ["train", "--train", file, "--model", "linear", "--out", model, "--set", positive],
        ["run", "task6", "--data", file, "--preset", "quick", "--out", tmp_path / "run", "--set", "candidates=linear"],
        ["predict", model, file, "--out", tmp_path / "out.csv"],
        ["evaluate", model, file],
        ["inspect", file],
    ]:
        assert not set(command(*words) + command.notes) & set("\x1b\x07\x9b")
    assert "\x1b" not in command("evaluate", model, tmp_path / "\x1b[2J.csv", fails=True)
    assert set(smm4h.load(model).labels) == set(names[:2])
