"""What happens between training steps: checkpoints, stopping and progress.

Decisions are read from the Trainer's own log, which a checkpoint carries, so a resumed training decides the same.
"""

import math
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from transformers import TrainerCallback, TrainerControl, TrainerState

from smm4h.base.checksums import is_sealed, seal
from smm4h.base.console import console, duration, progress_bar, say
from smm4h.base.processes import world
from smm4h.base.storage import remove
from smm4h.training.pruning import RUNGS, Bars, falls_short

# A large model's checkpoint is gigabytes, which take longer to write than a short epoch takes to train.
SECONDS_BETWEEN_SAVES = 300


def evaluations(state: TrainerState) -> list[dict[str, float]]:
    """Return the log's entries for validation, in order."""
    return [entry for entry in state.log_history if "eval_loss" in entry]


def best_epoch(state: TrainerState) -> dict[str, float]:
    """Return the entry of the epoch that ended with the least validation loss."""
    ends = [entry for entry in evaluations(state) if entry["epoch"] % 1 == 0 or entry["step"] == state.max_steps]
    # The Trainer's own `eval_loss` varies with the number of processes.
    return min(ends, key=lambda entry: entry["eval_log_loss"])


def rung_steps(state: TrainerState) -> list[int]:
    """Return the steps after which a search's trial is compared with the earlier ones."""
    return [math.ceil(rung * state.max_steps) for rung in RUNGS]


def curve(state: TrainerState) -> list[float]:
    """Return the calibrated validation loss at each rung reached."""
    losses = {entry["step"]: entry["eval_brier"] for entry in evaluations(state)}
    return [losses[step] for step in rung_steps(state) if step in losses]


def last_checkpoint(folder: Path) -> Path | None:
    """Return the checkpoint to resume from, clearing away any that a crash left unfinished."""
    sealed: list[Path] = []
    for path in sorted(folder.glob("checkpoint-*"), key=lambda path: int(path.name.split("-")[1])):
        if is_sealed(path):
            sealed.append(path)
        elif is_sealed(path, verify=False):
            # Damaged, not unfinished: a later checkpoint may count on it as the best epoch's.
            remove(*folder.glob("checkpoint-*"))
            return None
        else:
            remove(path)
    return sealed[-1] if sealed else None


@dataclass
class Checkpoints(TrainerCallback):
    """Saves between epochs, and with `patience`, stops once validation loss has not fallen for that many."""

    folder: Path
    patience: int

    def on_train_begin(self, args: Any, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self.saved_at = time.monotonic()

    def on_epoch_end(self, args: Any, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        whole = state.epoch % 1 == 0 or state.global_step == state.max_steps
        control.should_evaluate = bool(self.patience) and whole
        due = any(world().gather(time.monotonic() - self.saved_at >= SECONDS_BETWEEN_SAVES))
        control.should_save = control.should_evaluate or (due and not control.should_training_stop)

    def on_save(self, args: Any, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        kept, self.saved_at = {state.global_step}, time.monotonic()
        if self.patience:
            best = best_epoch(state)
            kept.add(best["step"])
            control.should_training_stop |= state.epoch - best["epoch"] >= self.patience
        # The last epoch stays unsealed: resuming after it would train on past the stop.
        world().gather(None)
        if state.is_world_process_zero and not control.should_training_stop:
            seal(self.folder / f"checkpoint-{state.global_step}")
            remove(*set(self.folder.glob("checkpoint-*")) - {self.folder / f"checkpoint-{step}" for step in kept})


@dataclass
class Pruning(TrainerCallback):
    """Validates at each rung, and stops a trial that falls short of the bar there."""

    bars: Bars

    def on_step_end(self, args: Any, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        control.should_evaluate |= state.global_step in rung_steps(state)

    def on_evaluate(self, args: Any, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        control.should_training_stop |= falls_short(curve(state), self.bars)


class Progress(TrainerCallback):
    """A bar on a terminal, and a line a minute elsewhere."""

    def __init__(self, title: str) -> None:
        self.title, self.bar = title, progress_bar()

    def on_train_begin(self, args: Any, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self.task = self.bar.add_task(self.title, total=state.max_steps, completed=state.global_step)
        self.spoke = time.monotonic()

    def on_step_end(self, args: Any, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self.bar.update(self.task, completed=state.global_step)
        left = self.bar.tasks[0].time_remaining
        if not console.is_terminal and left and time.monotonic() - self.spoke > 60:
            say(f"  {self.title}: step {state.global_step} of {state.max_steps}, {duration(left)} left")
            self.spoke = time.monotonic()
