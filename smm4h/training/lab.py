"""Running a run's trials: skipping those that are done, sending the rest to workers, keeping the best weights."""

from collections import Counter
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from statistics import mean

from smm4h.cluster import WorkerLost, Workers
from smm4h.console import duration, say
from smm4h.errors import UserError
from smm4h.models.backbones import LINEAR
from smm4h.ranks import world
from smm4h.storage import fingerprint, remove
from smm4h.training.job import Job, run_job
from smm4h.training.ledger import Ledger
from smm4h.training.planning import Planner
from smm4h.training.rungs import Bars, falls_short
from smm4h.training.trial import OUT_OF_MEMORY, Result, Trial

ADVICE = "Try a lower learning_rate if it diverged, a smaller batch if memory ran out, or more epochs if it collapsed."


@dataclass
class Lab(Ledger):
    """A ledger that can add to itself."""

    workers: Workers | None = None
    # The most trials that are still to come, by whether they are scouts.
    waiting: Counter[bool] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.trial = Planner(self.recipe, self.corpus).trial

    def _reusable(self, key: str, bars: Bars | None) -> Result | None:
        result = self.folder_of(key).result()
        # There may be more memory now, and the bar that stopped a trial may have been another search's.
        if result is None or result.reason == OUT_OF_MEMORY:
            return None
        if result.status == "stopped" and not falls_short(result.curve, bars or []):
            return None
        return None if result.finished and self.also_score and self.extra_probabilities(key) is None else result

    def start(self, trial: Trial, bars: Bars | None = None, again: bool = False) -> Future[Result]:
        """Begin a trial, unless its folder already holds its result."""
        result = None if again else self._reusable(trial.key, bars)
        if again:
            bars = [None] * len(self.results[trial.key].curve)
        if result is None:
            also_score = {fingerprint(self.also_score): self.also_score} if self.also_score else {}
            job = Job(trial, self.corpus, self.folder_of(trial.key), bars, also_score)
            if self.workers:
                return self.workers.submit(run_job, job)
            result = world().together(run_job, job)
        future: Future[Result] = Future()
        future.set_result(result)
        return future

    def record(self, trial: Trial, future: Future[Result]) -> None:
        """Wait for a trial's end, and drop the weights that can no longer reach the pool."""
        try:
            result = future.result()
        except WorkerLost:
            result = Result("failed", reason="lost its workers")
        new = trial.key not in self.trials
        self.trials[trial.key], self.results[trial.key] = trial, result
        if new:
            self.waiting -= Counter([bool(trial.scout_rows)])
            outcome = f"F1 {100 * result.scores['f1']:.1f}" if result.finished else result.reason
            say(f"  {trial.key[:6]} {trial.summary}: {outcome} ({duration(result.seconds)}{self._time_left()})")
        kept = {*self.best_of(self.finished()), *self.best_of(self.contenders())}
        # A collapsed model is kept only while there is no other, for `smm4h train` to calibrate.
        for key in self.trials.keys() - kept if kept else []:
            if not self.trials[key].refit:
                remove(self.folder_of(key).weights)

    def run(self, trials: Iterable[Trial], again: bool = False) -> None:
        """Run trials that do not depend on one another."""
        distinct = {trial.key: trial for trial in trials}.values()
        started = ((trial, self.start(trial, again=again)) for trial in distinct)
        for trial, future in list(started) if self.workers else started:
            self.record(trial, future)

    def best(self, trials: Iterable[Trial]) -> Trial:
        """Run trials and return the best, or the first on a tie."""
        trials = list(trials)
        self.run(trials)
        return max(trials, key=lambda trial: self.merit(trial.key))

    def restore_weights(self, keys: Iterable[str]) -> None:
        """Train again those of the trials whose weights were dropped under other settings, or damaged."""
        self.run([self.trials[key] for key in keys if not self.folder_of(key).has_weights()], again=True)

    def fill_pool(self, best: Trial) -> None:
        """Make sure that the stages' winner is trained and the pool has its weights. Stop if there is no model."""
        if best.key not in self.trials:
            self.run([best])
        self.restore_weights(self.best_of(self.contenders()))
        if not self.finished():
            reasons = sorted({f"{self.trials[key].model} {result.reason}" for key, result in self.results.items()})
            raise UserError(f"No trial gave a usable model: {'; '.join(reasons)}. {ADVICE}")

    def _with_validation(self, key: str) -> Trial:
        trial = replace(self.trials[key], refit=True)
        if not trial.training.patience:
            return trial
        return trial.with_training(num_train_epochs=self.results[key].epochs, patience=0)

    def refit(self, keys: list[str]) -> list[str]:
        """Train the trials again on the validation posts too, for as long as each trained before."""
        say("Refit on the training and validation posts")
        trials = list(map(self._with_validation, keys))
        self.run(trials)
        refitted = [t.key if self.results[t.key].finished else key for key, t in zip(keys, trials, strict=True)]
        self.restore_weights(refitted)
        return refitted

    def _time_left(self) -> str:
        seconds = 0.0
        timed = [(self.trials[key], result.seconds) for key, result in self.results.items()]
        for scout, count in self.waiting.items():
            alike = [took for trial, took in timed if bool(trial.scout_rows) == scout and trial.model != LINEAR]
            seconds += count * mean(alike[-5:] or [0])
        return f"; about {duration(seconds / (self.workers.count if self.workers else 1))} left" if seconds >= 1 else ""
