"""`smm4h suggest`: the sheet of posts to label next."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from smm4h.base.console import say
from smm4h.base.errors import UserError
from smm4h.data.blanks import is_blank
from smm4h.data.context import RANDOM, UNSURE
from smm4h.data.duplicates import post_keys
from smm4h.data.matching import Matches, text_key
from smm4h.data.posts import Posts
from smm4h.data.reading import stream_posts
from smm4h.data.sampling import sample_rows
from smm4h.data.writing import write_sheet
from smm4h.models.seen import find_seen
from smm4h.scoring.loading import Classifier, load
from smm4h.study.inputs import Input, Settings, as_file, checked, for_sheets, layout_of, load_sheet, several
from smm4h.study.sheets import check_new_sheet

MOST = 100_000
RANDOM_SHARE = 0.2
POOL = 20_000
# A post is passed over if it is this like one that is on the sheet, by the cosine of their TF-IDF.
TOO_ALIKE = 0.5
# The unsure rows come from this many times as many of the least sure posts.
SHORTLIST = 2


def suggest(
    posts: Input,
    n: int,
    out: str | Path | None = None,
    model: str | Path | Classifier | None = None,
    labelled: Input | Sequence[Input] = None,
    random: float = RANDOM_SHARE,
    pool: int = POOL,
    seed: int = 0,
    settings: Settings = None,
) -> list[dict[str, str]]:
    """Return `n` posts to label, as rows of `id`, `text`, an empty `label` and `picked`, and write them to `out`.

    A `random` share is a fair sample of the file. The rest are varied posts that the model is unsure of, among a random
    `pool`. With no model, all are random. None repeats another, or a post in the `labelled` sheets.
    """
    if not (0 < n <= MOST and 0 <= random <= 1 and pool > 0 and seed >= 0):
        raise UserError(f"n must be from 1 to {MOST:,}, random from 0 to 1, pool above 0, and seed 0 or more.")
    if out:
        check_new_sheet(Path(out), [posts, *several(labelled)])
    options, scorer = checked(settings), model if isinstance(model, Classifier | None) else load(model)
    manifest = scorer.manifest if scorer else None
    done = [_handed_out(load_sheet(sheet, manifest, for_sheets(options))) for sheet in several(labelled)]
    with as_file(posts) as file:
        notes: list[str] = []
        rows = (row[:2] for row in stream_posts(file, layout_of(file, manifest, options), (), notes))
        size = max(pool, 5 * n) + sum(map(len, done))
        drawn = sample_rows((row for row in rows if not is_blank(row[1])), size, seed)
    # With another order for each round, a post that one round passed over is no likelier in the next.
    order = np.random.default_rng([seed, sum(map(len, done))]).permutation(len(drawn))
    fresh = _fresh([drawn[row] for row in order], done, scorer)
    fair = n if scorer is None else round(n * random)
    chosen = [(*row, RANDOM) for row in fresh[:fair]]
    if scorer and (rest := fresh[fair:]) and fair < n:
        chosen += [(*rest[row], UNSURE) for row in most_useful([text for _, text in rest], scorer, n - fair)]
    if not chosen:
        raise UserError("There is no post left to suggest: all are blank, or labelled already.")
    for note in notes + [f"Only {len(chosen):,} distinct posts are left to label."] * (len(chosen) < n):
        say(note)
    # Shuffled, so that a sheet that is left half done has its share of each kind.
    shuffled = (chosen[row] for row in np.random.default_rng(seed).permutation(len(chosen)))
    sheet = [{"id": key, "text": text, "label": "", "picked": picked} for key, text, picked in shuffled]
    if out:
        write_sheet(Path(out), dict.fromkeys(sheet[0], str), (list(row.values()) for row in sheet))
    return sheet


def _handed_out(sheet: Posts) -> Posts:
    """Return the rows that have a label, or that somebody has been given to label."""
    pairs = enumerate(zip(sheet.labels, sheet.cells("picked"), strict=True))
    return sheet.take(row for row, (label, picked) in pairs if label or picked)


def _fresh(rows: list[tuple[str, str]], done: list[Posts], model: Classifier | None) -> list[tuple[str, str]]:
    """Return the rows that repeat no earlier one, no post in the sheets, and none that the model has learnt from."""
    texts, known = [text for _, text in rows], [text for sheet in done for text in sheet.texts]
    for sheet in done:
        matches: Matches[str] = Matches(sheet)
        for key, text in rows:
            matches.offer(key, text, text)
        known += matches.found().values()
    learnt = find_seen(model.folder, texts, len(model.labels)).learnt if model else [False] * len(rows)
    keys = [text_key(key or text) for key, text in zip(post_keys(known + texts), known + texts, strict=True)]
    taken, fresh = set(keys[: len(known)]), []
    for row, key, seen in zip(rows, keys[len(known) :], learnt, strict=True):
        fresh += [] if seen or key in taken else [row]
        taken.add(key)
    return fresh


def most_useful(texts: list[str], model: Classifier, count: int) -> list[int]:
    """Return the rows nearest to the model's thresholds, passing over those that are much like a nearer one."""
    from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

    task, probabilities = model.decision.task, model.score_with_progress(texts, "Scoring").probabilities
    distances = np.abs(task.margins(model.decision.logits(probabilities))[:, task.scored]).min(1)
    nearest = np.argsort(distances, kind="stable")[: SHORTLIST * count]
    words = HashingVectorizer(alternate_sign=False, norm=None).transform([texts[row] for row in nearest])
    vectors = TfidfTransformer(sublinear_tf=True).fit_transform(words)
    passed_over, by_word = np.zeros(len(nearest), dtype=bool), vectors.T.tocsr()
    for place in range(len(nearest)):
        if not passed_over[place]:
            alike: Any = vectors[[place]] @ by_word
            passed_over[alike.indices[(alike.data > TOO_ALIKE) & (alike.indices > place)]] = True
    return nearest[np.argsort(passed_over, kind="stable")[:count]].tolist()
