"""The stages that train. Each proposes trials, notes how they compared, and hands the winner to the next."""

from dataclasses import replace
from statistics import mean

from smm4h.console import say
from smm4h.models.backbones import LINEAR
from smm4h.recipe_schema import SELECTED, Stage
from smm4h.storage import fingerprint
from smm4h.training.lab import Lab
from smm4h.training.ledger import Outcome
from smm4h.training.planning import style_for
from smm4h.training.search import run_search
from smm4h.training.trial import Trial


def _note(lab: Lab, stage: Stage, options: dict[str, list[Trial]], before: Trial, after: Trial) -> None:
    keys = {option: [trial.key for trial in trials] for option, trials in options.items()}
    lab.outcomes.append(Outcome(stage, keys, before.key, after.key))


def _cleaning_like(lab: Lab, trial: Trial) -> str:
    """Return the cleaning that does for another model what `trial`'s does for its own."""
    return "none" if trial.cleaning == "none" else lab.recipe.cleaning or lab.recipe.clean.style


def _stand_in(lab: Lab, trial: Trial) -> Trial:
    """Return the trial that compares options on behalf of `trial`: the scout, if the recipe has one."""
    scout = lab.recipe.scout
    return lab.trial(scout.model, cleaning=_cleaning_like(lab, trial), scout_rows=scout.rows) if scout.model else trial


def select(lab: Lab) -> Trial:
    """Stage 1: train each candidate, with each seed, and keep the one whose mean is best."""
    recipe = lab.recipe
    names = recipe.select.entrants
    say("Select")
    seeds = range(recipe.training.seed, recipe.training.seed + recipe.select.seeds)
    options = {
        name: [lab.trial(name)] if name == LINEAR else [lab.trial(name).with_training(seed=seed) for seed in seeds]
        for name in names
    }
    lab.run(trial for trials in options.values() for trial in trials)
    # The linear model stays in the pool, but has nothing for the later stages to tune.
    rivals = [trials for name, trials in options.items() if name != LINEAR] or [options[LINEAR]]
    winner = lab.best(max(rivals, key=lambda trials: mean(lab.merit(trial.key) for trial in trials)))
    _note(lab, "select", options, options[names[0]][0], winner)
    return winner


def clean(lab: Lab, start: Trial) -> Trial:
    """Stage 2: keep cleaning unless it does worse than the text as it was."""
    say("Clean")

    def cleaned(trial: Trial) -> Trial:
        return replace(trial, cleaning=style_for(trial.candidate, lab.recipe.clean.style))

    before = _stand_in(lab, start)
    after = lab.best([cleaned(before), before])
    _note(lab, "clean", {trial.cleaning: [trial] for trial in (before, cleaned(before))}, before, after)
    return cleaned(start) if after == cleaned(before) else start


def augment(lab: Lab, start: Trial) -> Trial:
    """Stage 3: compare the options on raw text, as the paper's Table 6 does, then try the best on `start`."""
    settings, paraphrases = lab.recipe.augment, lab.corpus.paraphrases
    say("Augment")

    def augmented(trial: Trial, option: str) -> Trial:
        balance = next((word for word in ("weights", "oversample") if word in option), "none")
        source = fingerprint(paraphrases) if "paraphrase" in option else None
        same_steps = settings.same_steps and (source is not None or balance == "oversample")
        return replace(trial, balance=balance, paraphrases=source, same_steps=same_steps)  # type: ignore[arg-type]

    before = _stand_in(lab, start)
    raw = replace(before, cleaning=style_for(before.candidate, "none"))
    options = {
        option: [augmented(raw, option)] if paraphrases or "paraphrase" not in option else []
        for option in ["none", *settings.options]
    }
    option = lab.best(trial for trials in options.values() for trial in trials).augmentation
    after = lab.best([before, augmented(before, option)])
    _note(lab, "augment", options, before, after)
    return start if after == before else augmented(start, option)


def search(lab: Lab, start: Trial) -> Trial:
    """Stage 4: tune the model so far, and any others that the recipe names, with its cleaning and augmentation."""
    say("Search")
    inherited = {"balance": start.balance, "paraphrases": start.paraphrases, "same_steps": start.same_steps}
    starts = [
        start if name == SELECTED else lab.trial(name, cleaning=_cleaning_like(lab, start), **inherited)
        for name in lab.recipe.search.models
    ]
    # After a scout `start` may never have been trained. The search is then set against the selected model.
    before = start if start.key in lab.trials else lab.trials[lab.outcomes[0].after]
    trials = run_search(lab, starts)
    winner = max([before, *trials], key=lambda trial: lab.merit(trial.key))
    _note(lab, "search", {trial.key: [trial] for trial in trials}, before, winner)
    return winner
