import shutil

import pytest

from tests.hub import folders
from tests.hub.stand_in import stand_in_hub


@pytest.fixture(autouse=True)
def hub(tmp_path):
    with stand_in_hub(tmp_path / "hf-home") as server:
        yield server


@pytest.fixture(scope="session")
def saved_models(tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SMM4H_CACHE", str(root / "cache"))
        folders.build_all(root)
    return root


@pytest.fixture
def model(saved_models, tmp_path):
    """Return a function that gives a test its own copy of a model, where a run keeps it."""

    def copy(kind):
        folder = tmp_path / f"{kind}-run" / "model"
        if kind == "compressed":
            return folders.compressed(folder, saved_models / "bert")
        return shutil.copytree(saved_models / kind, folder)

    return copy
