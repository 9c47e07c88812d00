"""The search: hyperopt's TPE proposes trials, and an ordered log of its proposals lets a killed run replay them."""

import math
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from hyperopt import JOB_STATE_DONE, STATUS_OK, Domain, Trials, hp, space_eval, tpe

from smm4h.base.checksums import fingerprint
from smm4h.base.errors import UserError
from smm4h.base.formats import read_stored, write_stored
from smm4h.training.candidates import shared_evenly
from smm4h.training.experiment import Experiment, Started
from smm4h.training.leaderboard import Entry
from smm4h.training.plan import Search
from smm4h.training.pruning import bars_from
from smm4h.training.trial import Candidate

# Hyperopt's default of 20 would leave a short search wholly random.
RANDOM_TRIALS = 8
NEAR_ITS_OWN_RATE = (0.7, 1.4)

Point = dict[str, float]


def _uniform(name: str, least: float, most: float) -> Any:
    return hp.uniform(name, least, most) if least < most else least


def _log_uniform(name: str, least: float, most: float) -> Any:
    return hp.loguniform(name, math.log(least), math.log(most)) if least < most else least


def expressions(space: Search, models: int) -> dict[str, Any]:
    """Return the space in hyperopt's terms."""
    return {
        "model": hp.choice("model", range(models)),
        "batch_size": _uniform("batch_size", space.batch_sizes[0] - 0.49, space.batch_sizes[1] + 0.49),
        "learning_rate": _log_uniform("learning_rate", *space.learning_rates or NEAR_ITS_OWN_RATE),
        "optim": hp.choice("optim", space.optimizers),
        "adam_epsilon": _log_uniform("adam_epsilon", *space.epsilons),
        "weight_decay": _uniform("weight_decay", *space.weight_decays),
    }


def propose(space: dict[str, Any], history: list[tuple[Point, float]], seed: int) -> Point:
    """Return TPE's next point. It depends on its arguments alone, unlike a continued `fmin`."""
    trials = Trials()
    for number, (point, loss) in enumerate(history):
        misc = {
            "tid": number,
            "cmd": None,
            "idxs": {k: [number] for k in point},
            "vals": {k: [point[k]] for k in point},
        }
        (document,) = trials.new_trial_docs([number], [None], [{"status": STATUS_OK, "loss": loss}], [misc])
        trials.insert_trial_doc(document | {"state": JOB_STATE_DONE})
    trials.refresh()
    (document,) = tpe.suggest([len(history)], Domain(None, space), trials, seed, n_startup_jobs=RANDOM_TRIALS)
    return {name: np.asarray(values[0]).item() for name, values in document["misc"]["vals"].items()}


def _candidate_at(values: dict[str, Any], starts: list[Candidate], space: Search, seed: int) -> Candidate:
    start, settings = starts[values["model"]], {key: values[key] for key in ("optim", "adam_epsilon", "weight_decay")}
    rate = values["learning_rate"] * (1 if space.learning_rates else start.training.learning_rate)
    candidate = start.with_training(learning_rate=rate, seed=seed, **settings)
    return replace(candidate, batch_size=shared_evenly(values["batch_size"]))


def _loss(entry: Entry) -> float:
    """Order entries for TPE: the finished by merit, then the stopped by how they were doing, then the failed."""
    result = entry.result
    return -entry.merit if result.finished else 1e3 + (result.curve or [0])[-1] if result.status == "stopped" else 1e6


def run_search(experiment: Experiment, starts: list[Candidate]) -> list[Entry]:
    """Search around the starting candidates, one for each model, and return the entries in the order proposed."""
    board, search = experiment.board, experiment.board.plan.search
    space, keys = expressions(search, len(starts)), [board.corpus.trials(start)[0].key for start in starts]
    path = board.folder / f"search-{fingerprint([search.model_dump(exclude={'trials'}), board.plan.judge, keys])}.json"
    log: list[dict[str, Any]] = []
    with suppress(UserError, KeyError):
        log = read_stored(path)["proposals"]
    ended: dict[int, Entry] = {}
    running: dict[int, tuple[Candidate, Started]] = {}

    def wait_until(most: int) -> None:
        while len(running) > most:
            last_trials = {[*started.values()][-1]: number for number, (_, started) in running.items()}
            for future in wait(last_trials, return_when=FIRST_COMPLETED).done:
                candidate, started = running.pop(number := last_trials[future])
                if len(started) == 1 < len(started := experiment.go_on(candidate, started)):
                    running[number] = candidate, started
                else:
                    ended[number] = experiment.finish(candidate, started)

    for number in range(search.trials):
        seed = int(np.random.default_rng([board.plan.training.seed, number]).integers(2**31))
        if number == len(log):
            history = [(log[earlier]["point"], ended[earlier]) for earlier in sorted(ended)]
            point = propose(space, [(point, _loss(entry)) for point, entry in history], seed)
            # A slow starter is compared with its own kind, not with a model that learns faster.
            curves = [entry.result.curve for other, entry in history if other["model"] == point["model"]]
            log.append({"point": point, "bars": bars_from(curves) if search.prune else None})
            write_stored(path, {"proposals": log})
        candidate = _candidate_at(space_eval(space, log[number]["point"]), starts, search, seed)
        running[number] = candidate, experiment.start(candidate, log[number]["bars"])
        board.searched.append(next(iter(running[number][1])))
        wait_until(experiment.workers.count - 1 if experiment.workers else 0)
    wait_until(0)
    return [ended[number] for number in sorted(ended)]
