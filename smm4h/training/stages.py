"""The stages that train. Each proposes candidates, notes how they compared, and hands the winner to the next."""

import math
from collections.abc import Iterable
from dataclasses import replace
from statistics import mean

from smm4h.base.checksums import fingerprint
from smm4h.base.console import say
from smm4h.training.experiment import Experiment
from smm4h.training.leaderboard import Comparison, Entry
from smm4h.training.plan import SELECTED
from smm4h.training.pretraining import has_masked_words
from smm4h.training.search import run_search
from smm4h.training.systems import SystemBuilder
from smm4h.training.trial import Adaptation, Candidate

Options = dict[str, list[Entry]]


def _best(entries: Iterable[Entry]) -> Entry:
    """Return the entry with most merit, or the first on a tie."""
    return max(entries, key=lambda entry: entry.merit)


def _train(experiment: Experiment, options: dict[str, list[Candidate]]) -> Options:
    entries = iter(experiment.train(candidate for own in options.values() for candidate in own))
    return {option: [next(entries) for _ in own] for option, own in options.items()}


def _note(experiment: Experiment, stage: str, options: Options, before: Entry, after: Entry) -> None:
    keys = {option: [entry.key for entry in entries] for option, entries in options.items()}
    experiment.board.comparisons.append(Comparison(stage, keys, before.key, after.key))


def _like(experiment: Experiment, name: str, candidate: Candidate, **fields: object) -> Candidate:
    """Return another model's candidate, with the cleaning that does for it what `candidate`'s does for its own."""
    clean = experiment.board.plan.clean
    was_cleaned = clean.enabled and candidate.cleaning == candidate.model.style(clean.style)
    return experiment.candidate(name, clean.style if was_cleaned else None, **fields)


def _stand_in(experiment: Experiment, candidate: Candidate) -> Candidate:
    """Return what compares options on behalf of a candidate: for an encoder, the scout if the plan has one."""
    scout = experiment.board.plan.scout
    if scout.model and candidate.model.family.pretrained:
        return _like(experiment, scout.model, candidate, scout_rows=scout.rows)
    return candidate


def select(experiment: Experiment) -> Candidate:
    """Stage 1: train each model, with each seed, and keep the one whose mean is best."""
    plan = experiment.board.plan
    say("Select")
    seeds = range(plan.training.seed, plan.training.seed + plan.select.seeds)
    models = {name: experiment.candidate(name) for name in plan.select.entrants}
    # A model that does without the Trainer has no seed. It stays in the pool, but has nothing for later stages to tune.
    tunable = [name for name, candidate in models.items() if candidate.model.family.uses_trainer]
    seeded = {name: [models[name].with_training(seed=seed) for seed in seeds] for name in tunable}
    options = _train(experiment, {name: [candidate] for name, candidate in models.items()} | seeded)
    winner = _best(options[max(tunable or options, key=lambda name: mean(entry.merit for entry in options[name]))])
    _note(experiment, "select", options, options[plan.select.entrants[0]][0], winner)
    return winner.candidate


def clean(experiment: Experiment, start: Candidate) -> Candidate:
    """Stage 2: keep cleaning unless it does worse than the text as it was."""
    say("Clean")

    def cleaned(candidate: Candidate) -> Candidate:
        return replace(candidate, cleaning=candidate.model.style(experiment.board.plan.clean.style))

    stand_in = _stand_in(experiment, start)
    before, after = experiment.train([stand_in, cleaned(stand_in)])
    winner = _best([after, before])
    _note(experiment, "clean", {entry.candidate.cleaning: [entry] for entry in (before, after)}, before, winner)
    return cleaned(start) if winner is after else start


def augment(experiment: Experiment, start: Candidate) -> Candidate:
    """Stage 3: compare the options on the select stage's text, as Table 6 does, then try the best on `start`."""
    settings, paraphrases = experiment.board.plan.augment, experiment.board.corpus.paraphrases
    say("Augment")

    def augmented(candidate: Candidate, option: str) -> Candidate:
        balance = next((word for word in ("weights", "oversample") if word in option), "none")
        source = fingerprint(paraphrases) if "paraphrase" in option else None
        same_steps = settings.same_steps and (source is not None or balance == "oversample")
        return replace(candidate, balance=balance, paraphrases=source, same_steps=same_steps)  # type: ignore[arg-type]

    stand_in = _stand_in(experiment, start)
    raw = replace(stand_in, cleaning=experiment.candidate(stand_in.model.name).cleaning)
    wanted = {option: [augmented(raw, option)] for option in ["none", *settings.options]}
    options = _train(experiment, wanted | {name: [] for name in wanted if "paraphrase" in name and not paraphrases})
    option = _best(entry for entries in options.values() for entry in entries).candidate.augmentation
    before, after = experiment.train([stand_in, augmented(stand_in, option)])
    _note(experiment, "augment", options, before, winner := _best([before, after]))
    return start if winner is before else augmented(start, option)


def search(experiment: Experiment, start: Candidate) -> Candidate:
    """Stage 4: tune the model so far, and any others that the plan names, with its cleaning and augmentation."""
    board = experiment.board
    inherited = {"balance": start.balance, "paraphrases": start.paraphrases, "same_steps": start.same_steps}
    starts = [start if x == SELECTED else _like(experiment, x, start, **inherited) for x in board.plan.search.models]
    if not (starts := [candidate for candidate in starts if candidate.model.family.uses_trainer]):
        return start
    say("Search")
    # After a scout `start` may never have been trained. The search is then set against the selected model.
    before = board.entries.get(board.corpus.trials(start)[0].key) or board.entries[board.comparisons[0].after]
    entries = run_search(experiment, starts)
    winner = _best([before, *entries])
    _note(experiment, "search", {entry.key: [entry] for entry in entries}, before, winner)
    return winner.candidate


def adapt(experiment: Experiment, start: Candidate) -> Candidate:
    """Beyond the paper: let the model so far learn from the unlabelled posts in each way, and keep the best."""
    board, settings, family = experiment.board, experiment.board.plan.adapt, start.model.family
    texts = board.corpus.unlabelled
    if not (texts and family.uses_trainer) or len(board.corpus.texts) > (settings.most_labels or math.inf):
        return start
    say("Adapt")
    (before,) = experiment.train([start])
    options: Options = {"none": [before]}
    for option in settings.ways:
        teachers = [entry.key for entry in SystemBuilder(board).choose("greedy")[1]] * (option == "pseudo-labels")
        adapted = replace(start, adaptation=Adaptation(fingerprint(texts), settings.passes, tuple(teachers)))
        options[option] = experiment.train([adapted] if teachers or has_masked_words(start.model) else [])
    _note(experiment, "adapt", options, before, winner := _best(x for own in options.values() for x in own))
    return winner.candidate
