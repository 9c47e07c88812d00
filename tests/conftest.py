import os
import secrets
import sys
import tempfile

import pytest
from hypothesis import settings

# Set before anything imports torch or the Hub's client, and inherited by every process that a test starts.
os.environ |= {
    "HF_HUB_OFFLINE": "1",
    "OMP_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
    "ORT_DISABLE_TELEMETRY": "1",
}
# Ray keeps one token for the life of a process, and would otherwise write it into the home folder.
os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
_cache = tempfile.TemporaryDirectory()
os.environ["SMM4H_CACHE"] = _cache.name
settings.register_profile("seeded", derandomize=True, deadline=None)
settings.load_profile("seeded")
pytest_plugins = ["tests.saved"]


def pytest_runtest_setup(item):
    if wanted := {mark.name for mark in item.iter_markers()} & {"cpu", "gpu"}:
        from smm4h.base.devices import best_device

        if best_device() != ("cuda" if "gpu" in wanted else "cpu"):
            pytest.skip("is for another device")


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    from tests import tiny

    return str(tiny.bert(tmp_path_factory.mktemp("models") / "tiny-bert"))


@pytest.fixture(scope="session")
def easy_data(tmp_path_factory):
    from tests.easy import write_splits

    return write_splits(tmp_path_factory.mktemp("easy"))


@pytest.fixture
def command(monkeypatch, capsys):
    """Run a command, and return its output or, if it fails, its message. `notes` holds its standard error."""
    from smm4h import cli

    def call(*words, fails=False):
        monkeypatch.setattr(sys, "argv", ["smm4h", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        printed, call.notes = capsys.readouterr()
        assert bool(stop.value.code) == fails, stop.value.code
        return f"{stop.value.code} {call.notes}" if fails else printed

    return call
