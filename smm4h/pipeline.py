"""The staged pipeline of Aji et al., in the order of their Table 3."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from smm4h.errors import UserError
from smm4h.ranks import world
from smm4h.runs.request import Request


def _pipeline(request: Request, out: Path | None, ray: str | None) -> Path:
    # Imported once the recipe is known to be sound, since torch takes seconds.
    from smm4h.runs.opening import add_paraphrases, open_run
    from smm4h.runs.shipping import ship
    from smm4h.training import stages

    with open_run(request, out, ray) as (run, lab):
        reaches = partial(request.reaches, recipe=lab.recipe)
        best = stages.select(lab)
        if reaches("clean"):
            best = stages.clean(lab, best)
        if reaches("augment"):
            add_paraphrases(run)
            best = stages.augment(lab, best)
        if reaches("search"):
            best = stages.search(lab, best)
        lab.fill_pool(best)
        ship(run, lab.refit if lab.recipe.refit else list)
    return run.folder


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
    request = Request.checked(str(recipe), preset, str(Path(data).expanduser()) if data else None, until, plain)
    if ray and world().size > 1:
        raise UserError("Use --ray or `accelerate launch`, not both.")
    return world().lead(partial(_pipeline, request, Path(out).expanduser() if out else None, ray))
