import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from smm4h.base.errors import UserError
from smm4h.data import illness
from smm4h.data.layout import Layout
from smm4h.data.reading import load_posts

TEXTS = [f'"made-up post, number {number}' for number in range(200)]
CONTENT = "".join(f"flu\t{number % 4}\t{text}\n" for number, text in enumerate([*TEXTS, TEXTS[3]])).encode()


@pytest.fixture(autouse=True)
def stand_in(write, monkeypatch):
    """Serve a made-up data set on loopback, in place of the real one."""
    handler = partial(SimpleHTTPRequestHandler, directory=write("site/data.txt", CONTENT).parent)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(illness, "URL", f"http://127.0.0.1:{server.server_port}/data.txt")
        monkeypatch.setattr(illness, "SHA256", hashlib.sha256(CONTENT).hexdigest())
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield
        server.shutdown()


def test_posts_are_split_by_their_hash_and_credited(tmp_path):
    counts = illness.fetch_illness(tmp_path / "out")
    assert sum(counts.values()) == len(TEXTS)
    for split, low, high in [("train", 0, 28), ("valid", 29, 31), ("test", 32, 56), ("unlabelled", 57, 99)]:
        posts = load_posts(tmp_path / "out" / f"{split}.csv", Layout())
        assert posts.texts == [t for t in TEXTS if low <= int(hashlib.sha256(t.encode()).hexdigest(), 16) % 100 <= high]
        assert posts.labels == [None if split == "unlabelled" else "0011"[(int(n) - 1) % 4] for n in posts.ids]
    assert "Karisani" in (tmp_path / "out" / "CREDIT.md").read_text()


def test_a_local_copy_gives_the_same_files_and_may_be_fetched_again(tmp_path):
    assert illness.fetch_illness(tmp_path / "out") == illness.fetch_illness(
        tmp_path / "out", tmp_path / "site/data.txt"
    )


def test_different_files_are_never_overwritten(write):
    own = write("out/test.csv", "my own")
    with pytest.raises(UserError, match=r"different test.csv"):
        illness.fetch_illness(own.parent)
    assert (list(own.parent.iterdir()), own.read_text()) == ([own], "my own")


def test_a_wrong_or_failed_download_writes_nothing(write, tmp_path):
    served = write("site/data.txt", CONTENT[:-9])
    with pytest.raises(UserError, match="SHA-256"):
        illness.fetch_illness(tmp_path / "out")
    served.unlink()
    with pytest.raises(UserError, match=r"404.*another way"):
        illness.fetch_illness(tmp_path / "out")
    assert not (tmp_path / "out").exists()
