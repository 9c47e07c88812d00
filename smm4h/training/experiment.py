"""Training candidates: skipping the trials that are done, sending the rest to workers, keeping the best weights."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from itertools import compress, takewhile
from statistics import mean
from typing import Any

from smm4h.base.checksums import is_sealed
from smm4h.base.cluster import WorkerLost, Workers
from smm4h.base.console import duration, say
from smm4h.base.errors import UserError
from smm4h.base.processes import world
from smm4h.base.storage import remove
from smm4h.selection.ranking import is_clearly_behind, squared_errors
from smm4h.training.candidates import make_candidate
from smm4h.training.leaderboard import Entry, Leaderboard
from smm4h.training.pretraining import pretrain, pretraining_key
from smm4h.training.pruning import Bars, falls_short
from smm4h.training.pseudo_labels import Teacher
from smm4h.training.running import Job, run_job
from smm4h.training.trial import OUT_OF_MEMORY, Candidate, Result, Trial
from smm4h.training.trial_folder import TrialFolder

ADVICE = "Try a lower learning_rate if it diverged, a smaller batch if memory ran out, or more epochs if it collapsed."
Started = dict[str, Future[Result]]


@dataclass
class Experiment:
    """What the stages work with: it makes candidates, trains them, and enters them on its leaderboard."""

    board: Leaderboard
    workers: Workers | None = None
    # The most neural candidates that are still to come, by whether they are scouts.
    waiting: Counter[bool] = field(default_factory=Counter)
    # Whether one model is all that is wanted. It can then afford more work, and has no rival to give way to.
    single: bool = False
    # The first fold's squared errors, for each neural candidate so far: by whether it is a scout, and its key.
    _first_errors: dict[tuple[bool, str], Any] = field(default_factory=dict)

    def candidate(self, name: str, style: str | None = None, **fields: Any) -> Candidate:
        """Return the candidate that trains a model with the plan's own settings, but for those given."""
        plan, model = self.board.plan, self.board.plan.spec(name)
        raw_first = not plan.extras or (plan.clean.enabled and plan.clean.raw_first)
        style = model.style(style or plan.cleaning or ("none" if raw_first else None), raw=plan.clean.enabled)
        fields = {"cleaning": style, "balance": plan.balance} | fields
        texts = tuple(compress(self.board.corpus.texts, self.board.corpus.folds != 0))
        return make_candidate(model, plan.training, texts, self.single and plan.extras, **fields)

    def start(self, candidate: Candidate, bars: Bars | None = None) -> Started:
        """Begin a candidate's first trial, unless its folder holds its result."""
        trial = self.board.corpus.trials(candidate)[0]
        return {trial.key: self._start(trial, bars, self._reusable(trial, bars))}

    def go_on(self, candidate: Candidate, started: Started) -> Started:
        """Wait for a candidate's first trial, and begin those of the other folds if it did well enough."""
        first, *others = self.board.corpus.trials(candidate)
        if not others or not _result(started[first.key]).finished or self._is_behind(first):
            return started
        return started | {trial.key: self._start(trial, None, self._reusable(trial, None)) for trial in others}

    def finish(self, candidate: Candidate, started: Started) -> Entry:
        """Wait for a candidate's trials, enter it, and drop the weights that can no longer reach the pool."""
        board, results = self.board, list(map(_result, started.values()))
        entry = board.entries.get(next(iter(started)))
        # An entry has the time of all its trials, and so shows whether it is of these very ones.
        if entry and entry.result.seconds == sum(result.seconds for result in results):
            return entry
        entry = board.add(candidate, list(started), results)
        self.waiting -= Counter([bool(candidate.scout_rows)] * candidate.model.family.uses_trainer)
        # A single training's F1 is given once, at its end.
        alone = self.single and board.plan.select.seeds == 1
        outcome = entry.problem or ("trained" if alone else f"F1 {100 * entry.scores['f1']:.1f}")
        say(f"  {entry.key[:6]} {candidate}: {outcome} ({duration(entry.result.seconds)}{self._time_left()})")
        self._report_long_posts(entry)
        size = board.plan.ensemble.pool_size
        kept = {each.key for each in board.usable()[:size] + board.contenders()[:size]}
        remove(*(folder.weights for key, each in board.entries.items() if key not in kept for folder in each.folders))
        return entry

    def train(self, candidates: Iterable[Candidate]) -> list[Entry]:
        """Train candidates that do not depend on one another."""
        wanted = list(candidates)
        distinct = [candidate for at, candidate in enumerate(wanted) if candidate not in wanted[:at]]
        # Workers are given all that is known to be needed. Alone, each candidate ends before the next begins.
        ahead: Any = list if self.workers else iter
        first = ahead((candidate, self.start(candidate)) for candidate in distinct)
        entries = [self.finish(*each) for each in ahead((one, self.go_on(one, started)) for one, started in first)]
        return [entries[distinct.index(candidate)] for candidate in wanted]

    def fill_pool(self, best: Candidate) -> None:
        """Make sure that the stages' winner is trained and the pool has its weights. Stop if there is no model."""
        board = self.board
        self.train([best])
        pool = board.contenders()[: board.plan.ensemble.pool_size]
        problems = "; ".join(sorted({f"{each.candidate.model} {each.problem}" for each in board.entries.values()}))
        if not pool or (pool[0].collapsed and not self.single):
            raise UserError(f"No trial gave a usable model: {problems}. {ADVICE}")
        # Weights may have been dropped under other settings, or damaged. No bar may stop the same trial now.
        self._with_weights([(t, [None] * len(x.result.curve)) for x in pool for t in board.corpus.trials(x.candidate)])
        for entry in pool:
            board.add(entry.candidate, entry.trials)

    def refit(self, entries: list[Entry]) -> list[list[TrialFolder]]:
        """Train entries on every labelled post, for as long as each trained before. One that fails stays as it was."""
        say("Training on every labelled post")
        trials = []
        for entry in entries:
            candidate = entry.candidate
            if candidate.training.patience:
                candidate = candidate.with_training(num_train_epochs=entry.result.epochs, patience=0)
            trials.append((replace(self.board.corpus.trials(candidate)[0], fold=None), None))
        pairs = zip(self._with_weights(trials), entries, strict=True)
        return [[folder] if is_sealed(folder.weights, verify=False) else entry.folders for folder, entry in pairs]

    def _is_behind(self, first: Trial) -> bool:
        """Whether a first fold is clearly worse than an earlier candidate's. Tables of means and of tests need all."""
        candidate, corpus, select = first.candidate, self.board.corpus, self.board.plan.select
        if not candidate.model.family.uses_trainer or select.seeds > 1 or select.report_test:
            return False
        key = bool(candidate.scout_rows), first.key
        own = squared_errors(self._folder(first).probabilities(), corpus.held_out(0)[1], corpus.task)  # type: ignore[arg-type]
        self._first_errors.setdefault(key, own)
        earlier = takewhile(lambda other: other != key, self._first_errors)
        return any(is_clearly_behind(own, self._first_errors[other]) for other in earlier if other[0] == key[0])

    def _folder(self, trial: Trial) -> TrialFolder:
        return TrialFolder(self.board.folder / trial.key)

    def _reusable(self, trial: Trial, bars: Bars | None) -> Result | None:
        result = self._folder(trial).result()
        # There may be more memory now, and the bar that stopped a trial may have been another search's.
        if result is None or result.reason == OUT_OF_MEMORY:
            return None
        if result.status == "stopped" and not falls_short(result.curve, bars or []):
            return None
        unscored = self.board.also_score and self.board.extra_probabilities(self._folder(trial)) is None
        return None if result.finished and unscored else result

    def _start(self, trial: Trial, bars: Bars | None, known: Result | None = None) -> Future[Result]:
        if known:
            return _done(known)
        job = Job(trial, self.board.corpus, self._folder(trial), bars, self.board.also_score)
        adaptation = trial.candidate.adaptation
        if adaptation and adaptation.teachers:
            job = replace(job, teachers=self._teachers(adaptation.teachers, trial.fold))
        elif adaptation:
            job = replace(job, pretrained=self.board.folder / pretraining_key(trial.candidate))
            if not is_sealed(job.pretrained):  # type: ignore[arg-type]
                self._submit(pretrain, trial.candidate, job.corpus.unlabelled, job.pretrained).result()
        return self._submit(run_job, job)

    def _submit(self, work: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self.workers.submit(work, *arguments) if self.workers else _done(world().together(work, *arguments))

    def _teachers(self, keys: Iterable[str], fold: int | None) -> tuple[Teacher, ...]:
        """Return the entries' models that never saw a fold, so that no pseudo-label carries one of its labels."""
        trials = [self.board.corpus.trials(self.board.entries[key].candidate) for key in keys]
        own = [trial for each in trials for trial in each if fold in (None, trial.fold)]
        folders = self._with_weights([(trial, None) for trial in own])
        return tuple(Teacher(trial.candidate, folder.weights) for trial, folder in zip(own, folders, strict=True))

    def _with_weights(self, trials: Sequence[tuple[Trial, Bars | None]]) -> list[TrialFolder]:
        """Train those of the trials that lack intact weights."""
        for future in [self._start(*each) for each in trials if not is_sealed(self._folder(each[0]).weights)]:
            _result(future)
        return [self._folder(trial) for trial, _ in trials]

    def _report_long_posts(self, entry: Entry) -> None:
        """Say how many training posts were too long to read at once, the first time that a model meets any."""
        result, training, model = entry.result, entry.candidate.training, entry.candidate.model
        first = all(other is entry or other.candidate.model != model for other in self.board.entries.values())
        posts, limit = f"of its {result.rows:,} posts are", max(training.post_length or 0, training.max_length or 0)
        if first and result.windowed:
            say(f"    {result.windowed:,} {posts} over {training.max_length} tokens, and are read in windows.")
        if first and result.truncated:
            say(f"    {result.truncated:,} {posts} cut at {limit:,} tokens. post_length sets that.")

    def _time_left(self) -> str:
        # While models are being compared, one's time says nothing of the next.
        if len(self.board.plan.select.entrants) > 1 and not self.board.comparisons:
            return ""
        seconds = 0.0
        timed = [entry for entry in self.board.entries.values() if entry.candidate.model.family.uses_trainer]
        for scout, count in self.waiting.items():
            alike = [entry.result.seconds for entry in timed if bool(entry.candidate.scout_rows) == scout]
            seconds += count * mean(alike[-5:] or [0])
        return f"; about {duration(seconds / (self.workers.count if self.workers else 1))} left" if seconds >= 1 else ""


def _done(result: Any) -> Future[Any]:
    future: Future[Any] = Future()
    future.set_result(result)
    return future


def _result(future: Future[Result]) -> Result:
    try:
        return future.result()
    except WorkerLost:
        return Result("failed", reason="lost its workers")
