"""Labels as people write them: one class for each, however it is spelled."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from smm4h.base.errors import UserError
from smm4h.data.layout import Layout

# "None" is absent because it is a common name for a class.
MISSING = {"", "nan", "na", "n/a", "#n/a", "<na>", "null", "?", "\\n"}
TRUTH = dict.fromkeys(("1", "yes", "y", "true"), True) | dict.fromkeys(("0", "no", "n", "false"), False)
OPPOSITES = [("positive", "negative"), ("pos", "neg"), ("1", "-1"), ("+", "-"), ("t", "f"), ("present", "absent")]
NEGATIONS = ("no", "non", "not", "without", "never", "free")
AFFIRMATIONS = ("", "has", "is", "with")
# The shorter prefixes count only before a word of some length, and not where they mean something else.
NEGATING_PREFIX = r"no[nt]?|un(?=[a-z]{3})|(?:i[nmlr]|dis|a)(?=[a-z]{4})(?!patient|information)"
# Signs and brackets are not among these, since `A+` and `A-` differ.
STRAY = re.compile(r"""\A["'`“”‘’]+(?=[\w-])|(?<=\w)\s?[.,;:!?"'`“”‘’。]+\Z""")
SHOWN_LABELS = 12
WITHHELD = "values too long to be labels"


@lru_cache(maxsize=2**16)
def label_key(label: str) -> str:
    """Return what all spellings of a label share: `No ADE` and `noADE`, `ADE` and `ADE.`, or `1` and `1.0`."""
    return re.sub(r"(?<=[^\W\d_])[\s_-]+(?=[^\W\d_])", "", _tidy(_bare(label)).casefold())


def _bare(label: str) -> str:
    return STRAY.sub("", unicodedata.normalize("NFKC", label).strip())


def _tidy(label: str) -> str:
    whole_number = re.fullmatch(r"(-?\d+)[.,]0+([eE]\+?0+)?", label.strip())
    return whole_number[1] if whole_number else label.strip()


def show_labels(labels: Iterable[str]) -> str:
    """List labels for a message. A wrong column makes posts into labels, so anything like a post is withheld."""
    names = list(labels)
    if any(len(name) > 40 or len(name.split()) > 5 for name in names):
        return WITHHELD
    more = f" and {len(names) - SHOWN_LABELS:,} more" if len(names) > SHOWN_LABELS else ""
    return ", ".join(map(repr, names[:SHOWN_LABELS])) + more


def respell(values: Iterable[str], layout: Layout) -> dict[str, str | None]:
    """Map each value in a label column to its class, or to None where it says that there is no label.

    A class is spelled as the layout has it, or else as the file most often does without stray punctuation.
    """
    counts = Counter(values)
    aliases = {label_key(old): new for old, new in layout.aliases.items()}
    spellings = {label_key(name): name for name in [*layout.task_labels, *aliases.values(), *(layout.labels or [])]}
    classes: dict[str, str | None] = {}
    for value in sorted(counts, key=lambda value: (_bare(value) != value.strip(), -counts[value])):
        name = aliases.get(label_key(value), _tidy(value))
        key = label_key(name)
        classes[value] = None if key in MISSING and key not in spellings else spellings.setdefault(key, name)
    keys = {name: label_key(name) for name in classes.values() if name}
    if layout.labels or {TRUTH.get(key) for key in keys.values()} != {True, False}:
        return classes
    commonest = {TRUTH[key]: name for name, key in reversed(keys.items())}
    return {value: name and commonest[TRUTH[keys[name]]] for value, name in classes.items()}


def match_label(value: str, labels: Sequence[str], layout: Layout | None = None) -> str | None:
    """Return the one of `labels` that `value` spells, if any. With two classes, yes, true and 1 are the same."""
    if value in labels:
        return value
    aliases = {label_key(old): label_key(new) for old, new in (layout.aliases if layout else {}).items()}
    known = {label_key(label): label for label in labels}
    key = aliases.get(label_key(value), label_key(value))
    if key not in known and key in TRUTH and known.keys() <= TRUTH.keys():
        return next((label for other, label in known.items() if TRUTH[other] == TRUTH[key]), None)
    return known.get(key)


def label_positions(values: Iterable[str], labels: Sequence[str]) -> dict[str, int]:
    """Return each value's position in `labels`, refusing a value that is none of them."""
    matches = {value: match_label(value, labels) for value in values}
    positions = {value: labels.index(label) for value, label in matches.items() if label is not None}
    if unknown := sorted(matches.keys() - positions.keys()):
        raise UserError(
            f"The posts have labels that the model lacks: {show_labels(unknown)}. It knows {show_labels(labels)}. "
            "Map one to another with --set aliases=OLD:NEW, or choose the column with --set label_column=NAME."
        )
    return positions


def tell_positive(labels: Sequence[str]) -> str | None:
    """Return which of two labels is the positive one, where their names say so."""
    if len(labels) != 2:
        return None
    return next((label for label, other in (labels, labels[::-1]) if _negates(other, label)), None)


def _negates(other: str, label: str) -> bool:
    """Tell whether `other` denies `label`, as a whole or in the words that the two do not share."""
    ours, theirs = (re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]", " ", name).casefold().split() for name in (label, other))
    differing = "".join(w for w in ours if w not in theirs), "".join(w for w in theirs if w not in ours)
    for key, opposite in [(label_key(label), label_key(other)), differing]:
        if (
            (key and re.fullmatch(f"(?:{NEGATING_PREFIX}){re.escape(key)}", opposite))
            or (key in AFFIRMATIONS and opposite in NEGATIONS)
            or (key, opposite) in OPPOSITES
            or (TRUTH.get(key), TRUTH.get(opposite)) == (True, False)
        ):
            return True
    return False
