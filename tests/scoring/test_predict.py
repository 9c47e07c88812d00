import csv
import errno
import json
import os
import socket
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

from smm4h import UserError, load
from smm4h.base.storage import workspace
from smm4h.data import writing
from smm4h.models.linear import load as load_linear
from smm4h.models.manifest import Manifest
from smm4h.scoring import loading, parallel
from smm4h.scoring.predict import Wanted, predict_file

pytestmark = pytest.mark.usefixtures("small_chunks_and_own_cache")


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def posts(write_csv, invented):
    return write_csv(enumerate(invented(53)[0]))


@pytest.fixture
def scored(monkeypatch):
    """Record each chunk that is scored, and press Ctrl-C after `stop_after` of them."""

    class Chunks(list):
        stop_after = None

    chunks, score = Chunks(), loading.Classifier.score

    def record(self, texts):
        if len(chunks) == chunks.stop_after:
            chunks.clear()
            chunks.stop_after = None
            raise KeyboardInterrupt
        chunks.append(texts)
        return score(self, texts)

    monkeypatch.setattr(loading.Classifier, "score", record)
    return chunks


def interrupt(scored, *arguments):
    scored.clear()
    scored.stop_after = 2
    with pytest.raises(KeyboardInterrupt):
        predict_file(*arguments)


def test_each_input_row_gives_one_output_row_with_its_id(linear, write_csv, tmp_path):
    rows = [
        ("007", "i have a fever", "no"),
        ("007", "", "no"),
        (" 1e5", "vaccine\nnews", ""),
        ("-a", "=1+1", "yes"),
    ] * 9
    predict_file(linear, write_csv(rows, ["id", "text", "label"]), tmp_path / "out.csv", Wanted(["label", "text"]))
    written = read(tmp_path / "out.csv")
    assert list(written[0]) == ["id", "label", "p_no", "p_yes", "input_label", "text"]
    assert [(row["id"], row["input_label"]) for row in written] == [(row[0], row[2]) for row in rows]
    assert [row["label"] for row in written] == load(linear).predict([row[1] for row in rows])
    expected = load(linear).predict_proba([row[1] for row in rows])[:, 1]
    np.testing.assert_allclose([float(row["p_yes"]) for row in written], expected, atol=1e-6)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["linear", "out.csv", "posts.csv"]


def test_the_summary_has_shares_truncations_and_the_sample_warning(bert, save_linear, write_csv, tmp_path):
    file = write_csv([(1, "i have a fever " * 20), (2, "news"), (3, "")])
    plain = predict_file(bert, file, tmp_path / "out.csv")
    assert "1 of the posts were truncated" in plain
    assert "smm4h count --labelled" in plain
    assert "blank post" in plain
    assert "sample" not in plain.replace(str(tmp_path), "")
    full = predict_file(save_linear(tmp_path / "model", sample=True), file, tmp_path / "out.csv")
    assert "bundled" in full


def test_a_zip_is_a_submission(linear, write_csv, tmp_path):
    file = write_csv([("01", "i have a fever"), ("02", "vaccine news")])
    predict_file(linear, file, tmp_path / "out.zip")
    assert zipfile.ZipFile(tmp_path / "out.zip").read("submission.tsv") == b"tweet_id\tlabel\n01\tyes\n02\tno\n"
    with pytest.raises(UserError, match="--keep"):
        predict_file(linear, file, tmp_path / "out.zip", Wanted(["text"]))


def test_only_what_fits_the_file_carries_over_from_training(save_linear, write_csv, tmp_path):
    layout = {
        "encoding": "utf-16",
        "delimiter": ";",
        "columns": ["a", "b", "c"],
        "text_column": "own",
        "id_column": "k",
    }
    model = save_linear(tmp_path / "model", layout=layout)
    both = write_csv([(1, "vaccine news", "i have a fever")], ["id", "text", "own"], "both.csv")
    cases = [(write_csv([(1, "vaccine news")]), {}, "no"), (both, {}, "yes"), (both, {"text_column": "text"}, "no")]
    for file, options, label in cases:
        predict_file(model, file, tmp_path / "out.csv", layout_options=options)
        assert read(tmp_path / "out.csv")[0]["label"] == label


@pytest.mark.parametrize("out", ["posts.csv", "link.csv", "run/model/out.csv", "run/submission.zip", "out.txt"])
def test_inputs_models_and_results_are_not_overwritten(save_linear, posts, tmp_path, out):
    save_linear(tmp_path / "run/model")
    for name in "trials", "posts":
        (tmp_path / "run" / name).mkdir()
    (tmp_path / "run/submission.zip").write_bytes(b"result")
    (tmp_path / "link.csv").symlink_to(posts)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    with pytest.raises(UserError):
        predict_file(tmp_path / "run", posts, tmp_path / out)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize(("torn", "chunks_left"), [(0, 2), (5, 3)])
def test_an_interrupted_prediction_continues_to_the_same_bytes(bert, posts, tmp_path, scored, torn, chunks_left):
    whole = predict_file(bert, posts, tmp_path / "out.csv"), (tmp_path / "out.csv").read_bytes()
    (tmp_path / "out.csv").unlink()
    interrupt(scored, bert, posts, tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()
    [journal] = tmp_path.glob(".out.csv.partial/*.journal")
    os.truncate(journal, journal.stat().st_size - torn)
    assert (predict_file(bert, posts, tmp_path / "out.csv"), (tmp_path / "out.csv").read_bytes()) == whole
    assert len(scored) == chunks_left


@pytest.mark.parametrize("changed", ["posts", "model", "options"])
def test_nothing_stale_is_reused(linear, posts, tmp_path, scored, changed):
    interrupt(scored, linear, posts, tmp_path / "out.csv")
    if changed == "posts":
        posts.write_bytes(posts.read_bytes().replace(b"fever", b"cases", 1))
    if changed == "model":
        model = load_linear(linear)
        model.calibrate(1, [0, 1])
        model.save(linear)
        Manifest.read(linear).save(linear)
    predict_file(
        linear, posts, tmp_path / "out.csv", layout_options={"quoting": "none"} if changed == "options" else {}
    )
    assert sum(map(len, scored)) == 53


def test_a_full_disk_loses_neither_the_scoring_nor_an_earlier_output(linear, posts, tmp_path, scored, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "out.csv").write_text("earlier")
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space left"):
        patch.setitem(writing.WRITERS, ".csv", full)
        predict_file(linear, posts, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "earlier"
    scored.clear()
    predict_file(linear, posts, tmp_path / "out.csv")
    assert (len(read(tmp_path / "out.csv")), scored) == (53, [])


def test_a_file_that_changes_while_it_is_scored_gives_no_output(linear, posts, tmp_path, monkeypatch):
    score = loading.Classifier.score

    def score_and_edit(self, texts):
        with posts.open("r+b") as file:
            file.seek(len("id,text\r\n0,"))
            file.write(b"X")
        return score(self, texts)

    monkeypatch.setattr(loading.Classifier, "score", score_and_edit)
    with pytest.raises(UserError, match="changed"):
        predict_file(linear, posts, tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()


def test_two_commands_cannot_write_one_file(linear, posts, tmp_path):
    with workspace(tmp_path / "out.csv"), pytest.raises(UserError, match="Another command"):
        predict_file(linear, posts, tmp_path / "out.csv")


def test_a_folder_goes_to_one_table_or_to_a_folder(linear, write_csv, invented, tmp_path, monkeypatch):
    @contextmanager
    def threads_for_workers(_address):
        with ThreadPoolExecutor(2) as workers:
            workers.count = 2
            yield workers

    monkeypatch.setattr(parallel, "ray_workers", threads_for_workers)
    for name, count in ("a", 70), ("b", 1), ("c", 40):
        write_csv(enumerate(invented(count, count)[0]), name=f"in/{name}.csv")
    predict_file(linear, tmp_path / "in", tmp_path / "all.csv")
    predict_file(linear, tmp_path / "in", tmp_path / "out", ray="local")
    apart = [row | {"file": path.name} for path in sorted((tmp_path / "out").glob("*.csv")) for row in read(path)]
    assert len(apart) == 111
    assert apart == read(tmp_path / "all.csv")
    with pytest.raises(UserError, match="in the folder to be scored"):
        predict_file(linear, tmp_path / "in", tmp_path / "in")


def test_two_ranks_write_what_one_process_writes(linear, write_csv, invented, tmp_path):
    file = write_csv(enumerate(invented(2 * 1024 + 7)[0]))
    predict_file(linear, file, tmp_path / "one.csv")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    group = {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port}
    env = os.environ | group | {"ACCELERATE_USE_CPU": "true", "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    script = "import sys; from smm4h.scoring.predict import Wanted, predict_file; predict_file(*sys.argv[1:])"
    command = [sys.executable, "-c", script, linear, file, tmp_path / "two.csv"]
    ranks = [subprocess.Popen(command, env=env | {"RANK": rank, "LOCAL_RANK": rank}) for rank in "01"]
    try:
        assert [rank.wait(120) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    assert (tmp_path / "two.csv").read_bytes() == (tmp_path / "one.csv").read_bytes()


def test_an_output_folder_loses_only_earlier_predictions(linear, write_csv, tmp_path):
    write_csv([(1, "i have a fever")], name="in/train.csv")
    theirs = write_csv([(1, "my labelled post")], name="data/train.csv")
    before = theirs.read_bytes()
    with pytest.raises(UserError, match=r"train\.csv, which smm4h did not write"):
        predict_file(linear, tmp_path / "in", tmp_path / "data")
    assert theirs.read_bytes() == before
    predict_file(linear, tmp_path / "in", tmp_path / "out")
    write_csv([(1, "vaccine news")], name="in/train.csv")
    predict_file(linear, tmp_path / "in", tmp_path / "out")
    assert read(tmp_path / "out/train.csv")[0]["label"] == "no"
    (tmp_path / "out/train.csv").write_text("id,label\n1,corrected by me\n")
    with pytest.raises(UserError, match="edited"):
        predict_file(linear, tmp_path / "in", tmp_path / "out")


def test_labels_and_shares_follow_the_threshold_and_probabilities_do_not(save_linear, linear, posts, tmp_path):
    predict_file(linear, posts, tmp_path / "plain.csv")
    summary = predict_file(save_linear(tmp_path / "eager", offsets=[0, 50]), posts, tmp_path / "eager.csv")
    plain, eager = read(tmp_path / "plain.csv"), read(tmp_path / "eager.csv")
    assert eager == [row | {"label": "yes"} for row in plain] != plain
    assert "100.0%" in summary


def test_blank_and_removed_posts_keep_their_rows_and_move_no_share(linear, write_csv, invented, tmp_path):
    texts = invented(40)[0]
    clean = predict_file(linear, write_csv(enumerate(texts)), tmp_path / "clean.csv")
    file = write_csv(enumerate([*texts, *["", "[removed]", "[deleted]"] * 10]), name="blanks.csv")
    said = predict_file(linear, file, tmp_path / "out.csv")
    assert len(read(tmp_path / "out.csv")) == 70
    assert "30 of the posts are blank" in said and said.splitlines()[-2:] == clean.splitlines()[-2:]


def test_a_model_trained_on_a_text_column_reads_a_tweet_whole(tmp_path, save_linear):
    model = save_linear(tmp_path / "model", layout={"id_column": "id", "text_column": "text"})
    tweet = {"id": 1, "id_str": "1", "text": "news…", "truncated": True, "created_at": "", "user": {"screen_name": "a"}}
    (tmp_path / "x.jsonl").write_text(json.dumps(tweet | {"extended_tweet": {"full_text": "news i have a fever sick"}}))
    predict_file(model, tmp_path / "x.jsonl", tmp_path / "out.csv")
    assert read(tmp_path / "out.csv")[0]["label"] == "yes"
