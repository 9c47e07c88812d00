"""The staged pipeline of Aji et al., in the order of their Table 3."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from smm4h.base.errors import UserError
from smm4h.base.processes import world
from smm4h.base.randomness import own_randomness
from smm4h.runs.request import Request


def _pipeline(request: Request, out: Path | None, ray: str | None) -> Path:
    # Imported once the recipe is known to be sound, since torch takes seconds.
    from smm4h.runs.shipping import ship
    from smm4h.runs.starting import add_paraphrases, add_unlabelled, check_later_posts, start_run
    from smm4h.training import stages

    with start_run(request, out, ray) as (run, experiment):
        best = stages.select(experiment)
        if run.reaches("clean"):
            best = stages.clean(experiment, best)
        if run.reaches("augment"):
            add_paraphrases(run)
            best = stages.augment(experiment, best)
        if run.reaches("search"):
            best = stages.search(experiment, best)
        if run.reaches("adapt"):
            add_unlabelled(run)
            best = stages.adapt(experiment, best)
        experiment.fill_pool(best)
        check_later_posts(experiment, run.splits, run.recipe)
        ship(run, experiment.refit if run.recipe.refit else None)
    return run.folder


@own_randomness()
def run(
    recipe: str | Path,
    data: str | Path | None = None,
    preset: str | None = None,
    out: str | Path | None = None,
    until: str | None = None,
    settings: Mapping[str, Any] | None = None,
    ray: str | None = None,
) -> Path:
    """Run a recipe, or finish a run of it that was interrupted, and return the run's folder.

    `settings` holds what `--set` takes. With no `data`, the recipe's bundled sample is used.
    """
    plain = json.loads(json.dumps(dict(settings or {}), default=str))
    if ray and world().size > 1:
        raise UserError("Use --ray or `accelerate launch`, not both.")
    request = Request.checked(str(recipe), preset, str(Path(data).expanduser()) if data else None, until, plain, ray)
    return world().lead(partial(_pipeline, request, Path(out).expanduser() if out else None, ray))
