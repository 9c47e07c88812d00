"""A trial's folder: its result and held-out probabilities, and its weights while it ranks among the best."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from smm4h.base.checksums import is_sealed, seal
from smm4h.base.formats import read_stored, write_stored
from smm4h.base.storage import atomic, clear_drafts, remove
from smm4h.training.trial import Result, Trial

HELD_OUT = "valid"


@dataclass(frozen=True)
class TrialFolder:
    """Whatever in it is unfinished or damaged counts as absent, and so is made again."""

    path: Path

    @property
    def weights(self) -> Path:
        """The trained model, which is sealed if it is intact."""
        return self.path / "model"

    def result(self) -> Result | None:
        """Return how the trial ended, if it has."""
        return Result(**read_stored(self.path / "result.json")["result"]) if is_sealed(self.path) else None

    def probabilities(self, name: str = HELD_OUT) -> np.ndarray | None:
        """Return saved probabilities, as (rows, classes)."""
        path = self.path / f"{name}.npy"
        return np.load(path) if path.exists() else None

    def finish(self, trial: Trial, result: Result, probabilities: dict[str, np.ndarray]) -> None:
        """Record how the trial ended."""
        for name, values in probabilities.items():
            with atomic(self.path / f"{name}.npy") as draft:
                np.save(draft, values)
        write_stored(self.path / "result.json", {"trial": trial.describe(), "result": asdict(result)})
        seal(self.path)
        clear_drafts(self.path)
        remove(*self.path.glob("checkpoint-*"))
