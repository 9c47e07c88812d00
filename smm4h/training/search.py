"""The search: hyperopt's TPE proposes trials, and an ordered log of its proposals lets a killed run replay them."""

import math
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from hyperopt import JOB_STATE_DONE, STATUS_OK, Domain, Trials, hp, space_eval, tpe

from smm4h.errors import UserError
from smm4h.models.backbones import LINEAR
from smm4h.recipe_schema import Space
from smm4h.storage import FORMAT_VERSION, fingerprint, read_versioned, write_json
from smm4h.training.lab import Lab
from smm4h.training.planning import shared_evenly
from smm4h.training.rungs import bars_from
from smm4h.training.trial import Result, Trial

# Hyperopt's default of 20 would leave a short search wholly random.
RANDOM_TRIALS = 8
NEAR_ITS_OWN_RATE = (0.7, 1.4)

Point = dict[str, float]


def _uniform(name: str, least: float, most: float) -> Any:
    return hp.uniform(name, least, most) if least < most else least


def _log_uniform(name: str, least: float, most: float) -> Any:
    return hp.loguniform(name, math.log(least), math.log(most)) if least < most else least


def expressions(space: Space, models: int) -> dict[str, Any]:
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


def _trial_at(values: dict[str, Any], starts: list[Trial], space: Space, seed: int) -> Trial:
    start, settings = starts[values["model"]], {key: values[key] for key in ("optim", "adam_epsilon", "weight_decay")}
    rate = values["learning_rate"] * (1 if space.learning_rates else start.training.learning_rate)
    trial = start.with_training(learning_rate=rate, seed=seed, **settings)
    return replace(trial, batch_size=shared_evenly(values["batch_size"]))


def _loss(lab: Lab, trial: Trial) -> float:
    """Order trials for TPE: the finished by merit, then the stopped by how they were doing, then the failed."""
    result = lab.results[trial.key]
    return -lab.merit(trial.key) if result.finished else 3 + result.curve[-1] if result.status == "stopped" else 6


def _read_log(path: Path) -> list[dict[str, Any]]:
    with suppress(FileNotFoundError, UserError, KeyError):
        return read_versioned(path)["proposals"]
    return []


def run_search(lab: Lab, starts: list[Trial]) -> list[Trial]:
    """Search around the starting trials, one for each model, and return the trials in the order proposed."""
    search, starts = lab.recipe.search, [start for start in starts if start.model != LINEAR]
    if not starts:
        return []
    space = expressions(search, len(starts))
    name = fingerprint([search.model_dump(exclude={"trials"}), lab.recipe.judge, [start.key for start in starts]])
    path = lab.folder / f"search-{name}.json"
    log = _read_log(path)
    trials: list[Trial] = []
    running: dict[Future[Result], Trial] = {}

    def wait_until(most: int) -> None:
        while len(running) > most:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                lab.record(running.pop(future), future)

    for number in range(search.trials):
        seed = int(np.random.default_rng([lab.recipe.training.seed, number]).integers(2**31))
        if number == len(log):
            ended = [(entry["point"], t) for entry, t in zip(log, trials, strict=True) if t not in running.values()]
            point = propose(space, [(point, _loss(lab, trial)) for point, trial in ended], seed)
            # A slow starter is compared with its own kind, not with a model that learns faster.
            curves = [lab.results[trial.key].curve for other, trial in ended if other["model"] == point["model"]]
            log.append({"point": point, "bars": bars_from(curves) if search.prune else None})
            write_json(path, {"format_version": FORMAT_VERSION, "proposals": log})
        trials.append(_trial_at(space_eval(space, log[number]["point"]), starts, search, seed))
        lab.searched.append(trials[-1].key)
        running[lab.start(trials[-1], log[number]["bars"])] = trials[-1]
        wait_until(lab.workers.count - 1 if lab.workers else 0)
    wait_until(0)
    return trials
