"""How a model does on posts that were written after those it learnt from."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np

from smm4h.base.console import say
from smm4h.base.storage import remove
from smm4h.data.folds import NEVER_HELD_OUT
from smm4h.training.experiment import Experiment
from smm4h.training.leaderboard import Leaderboard

LATER_SHARE = 0.25


def score_later_posts(experiment: Experiment, times: Sequence[datetime | None]) -> dict[str, Any]:
    """Train the best entry again on the earlier posts alone, and score it on the latest."""
    board, corpus, task = experiment.board, experiment.board.corpus, experiment.board.corpus.task
    known = sorted(filter(None, times))
    start = max(known[int(len(known) * (1 - LATER_SHARE))], min(time for time in known if time > known[0]))
    later = np.array([bool(time and time >= start) for time in times])
    # A later post whose repeat or author is among the earlier ones would be too easy, so those do not train.
    unseen = np.isin(corpus.groups, corpus.groups[later]) | np.array([time is None for time in times])
    if unseen.all() or not (later & corpus.fair).any():
        say("No score on later posts: they share their groups with all the earlier ones, or none is a random post.")
        return {}
    say("Later posts")
    by_time = replace(corpus, folds=np.where(unseen, 0, NEVER_HELD_OUT), fair=later & corpus.fair)
    # A teacher has seen the later posts' labels.
    best = next((x for x in board.usable() if not x.candidate.adaptation), None) or board.usable()[0]
    again = Experiment(Leaderboard(board.plan, by_time, board.folder), experiment.workers, single=True)
    (entry,) = again.train([replace(best.candidate, adaptation=None)])
    remove(entry.folders[0].weights)
    if not entry.result.finished:
        return {}
    rows, held = by_time.held_rows(), np.isin(corpus.held_rows(), by_time.held_rows())
    scores = task.scores(best.predict(entry.probabilities), corpus.classes[rows])  # type: ignore[arg-type]
    mixed = float(task.f1(best.predict()[held], corpus.held_out()[1][held])) if held.sum() == len(rows) else None  # type: ignore[index]
    about = {"model": str(best.candidate.model), "from": start.date().isoformat(), "posts": len(rows)}
    return scores | about | {"training_posts": int((~unseen).sum()), "f1_in_folds": mixed}
