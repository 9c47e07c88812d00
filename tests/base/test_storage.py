import ast
import os
import stat
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import smm4h
from smm4h import UserError
from smm4h.base.batching import batches_by_tokens, chunks
from smm4h.base.journal import Journal
from smm4h.base.storage import atomic, claim, files_under, remove, workspace


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def write(path, text="new", **options):
    with atomic(path, **options) as draft:
        draft.write_text(text)


def write_folder(path, *names, **options):
    with atomic(path, **options) as draft:
        draft.mkdir()
        for name in names:
            (draft / name).write_text("new")
            (draft / name).chmod(0o600)


@pytest.fixture(params=[0o022, 0o007])
def umask(request):
    before = os.umask(request.param)
    yield request.param
    os.umask(before)


def test_new_things_follow_the_umask_and_replaced_ones_keep_their_mode(tmp_path, umask):
    write(tmp_path / "file")
    write(tmp_path / "secret", private=True)
    write_folder(tmp_path / "model", "weights")
    modes = [mode(tmp_path / name) for name in ("file", "secret", "model/weights")]
    assert modes == [0o666 & ~umask, 0o600, 0o666 & ~umask]
    for name, wanted, again in ("file", 0o600, write), ("model", 0o710, write_folder):
        (tmp_path / name).chmod(wanted)
        again(tmp_path / name)
        assert mode(tmp_path / name) == wanted


def test_a_link_stays_and_its_target_is_replaced(tmp_path):
    write(tmp_path / "far/file", "old")
    write_folder(tmp_path / "far/folder")
    for name in "file", "folder":
        (tmp_path / name).symlink_to(tmp_path / "far" / name)
    write(tmp_path / "file")
    write_folder(tmp_path / "folder", "weights")
    assert (tmp_path / "file").is_symlink() and (tmp_path / "folder").is_symlink()
    assert [(tmp_path / "far" / name).read_text() for name in ("file", "folder/weights")] == ["new", "new"]


def test_a_replaced_folder_keeps_every_file_that_is_not_stale(tmp_path):
    write_folder(tmp_path / "model", "old")
    write(tmp_path / "model/notes/mine.txt", "mine", private=True)
    (tmp_path / "model/broken link").symlink_to("nowhere")
    write_folder(tmp_path / "model", "weights", stale=lambda name: name == "old")
    assert files_under(tmp_path) == ["model/broken link", "model/notes/mine.txt", "model/weights"]
    assert mode(tmp_path / "model/notes/mine.txt") == 0o600


def test_what_is_not_an_ordinary_file_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "folder").mkdir()
    for name in "pipe", "folder":
        with pytest.raises(UserError, match="not an ordinary file"):
            write(tmp_path / name)


def test_contents_reach_the_disk_before_the_rename_and_the_rename_after(tmp_path, monkeypatch):
    flushed = []
    monkeypatch.setattr(
        os, "fsync", lambda file: flushed.append((os.fstat(file).st_ino, (tmp_path / "model").exists()))
    )
    write_folder(tmp_path / "model", "weights")
    inodes = [(tmp_path / name).stat().st_ino for name in ("model/weights", "model", ".")]
    assert flushed == list(zip(inodes, [False, False, True], strict=True))


def test_nothing_is_deleted_outside_a_claimed_folder_and_no_folder_in_use_is_claimed(tmp_path):
    write(tmp_path / "theirs/file")
    with pytest.raises(PermissionError):
        remove(tmp_path / "theirs/file")
    with pytest.raises(UserError, match="did not write"), claim(tmp_path / "theirs", tmp_path):
        pass
    with workspace(tmp_path / "out") as work:
        (work / "link").symlink_to(tmp_path / "theirs")
        remove(work / "link")
    assert files_under(tmp_path) == ["theirs/file"]


def test_only_storage_deletes_or_renames():
    package = Path(smm4h.__file__).parent
    for path in set(package.rglob("*.py")) - {package / "base/storage.py"}:
        calls = [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Call)]
        # A path's `replace` takes one argument, and a string's two.
        methods = {(call.func.attr, len(call.args)) for call in calls if isinstance(call.func, ast.Attribute)}
        assert not {name for name, _ in methods} & {"unlink", "rmtree", "rmdir", "rename", "move"}, path
        assert ("replace", 1) not in methods, path


@given(entries=st.lists(st.text() | st.lists(st.integers()), min_size=1, max_size=5), cut=st.integers(1, 12))
def test_a_torn_journal_loses_its_last_entry_alone(tmp_path_factory, entries, cut):
    journal = Journal(tmp_path_factory.mktemp("journal") / "log")
    for entry in entries:
        journal.append(entry)
    journal.path.write_bytes(journal.path.read_bytes()[:-cut])
    journal.append("more")
    assert list(journal) == [*entries[:-1], "more"]


@given(st.lists(st.text(max_size=9)), st.integers(1, 20))
def test_batches_and_chunks_hold_everything_once_within_their_bounds(texts, size):
    batches = list(batches_by_tokens(list(map(len, texts)), size))
    assert sorted(row for batch in batches for row in batch) == list(range(len(texts)))
    assert all(len(batch) == 1 or len(batch) * max(len(texts[row]) for row in batch) <= size for batch in batches)
    parts = list(chunks(texts, size, 3))
    assert [text for part in parts for text in part] == texts
    assert all(len(part) <= 3 and len("".join(part[:-1])) < size for part in parts)
