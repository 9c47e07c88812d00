"""A trial's folder: its result and validation probabilities, and its weights while it ranks among the best."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from smm4h.storage import FORMAT_VERSION, atomic, is_sealed, read_versioned, remove, seal, write_json
from smm4h.training.trial import Result, Trial


@dataclass(frozen=True)
class TrialFolder:
    """Whatever in it is unfinished or damaged counts as absent, and so is made again."""

    path: Path

    @property
    def weights(self) -> Path:
        """The trained model."""
        return self.path / "model"

    def has_weights(self) -> bool:
        """Whether the trained model is there and intact."""
        return is_sealed(self.weights)

    def result(self) -> Result | None:
        """Return how the trial ended, if it has."""
        return Result(**read_versioned(self.path / "result.json")["result"]) if is_sealed(self.path) else None

    def probabilities(self, name: str = "valid") -> np.ndarray | None:
        """Return saved probabilities, as (rows, classes)."""
        path = self.path / f"{name}.npy"
        return np.load(path) if path.exists() else None

    def finish(self, trial: Trial, result: Result, probabilities: dict[str, np.ndarray]) -> None:
        """Record how the trial ended."""
        for name, values in probabilities.items():
            with atomic(self.path / f"{name}.npy") as draft:
                np.save(draft, values)
        record = {"format_version": FORMAT_VERSION, "trial": trial.describe(), "result": asdict(result)}
        write_json(self.path / "result.json", record)
        seal(self.path)
        remove(*self.path.glob(".draft-*"), *self.path.glob("checkpoint-*"))
