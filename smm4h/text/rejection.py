"""Why a paraphrase cannot take its post's label."""

import re
from collections import Counter

from smm4h.text.cleaning import clean
from smm4h.text.sentences import split_post

UNCHANGED = "unchanged"
LOST_SENTENCE = "lost a sentence"

# Handles, links and emoji may come and go. The digits of a disease's name are no number.
_IGNORED = re.compile(r"@user|\bhttp\b|<\w+>|(?<!\S):[^\s:]+:(?!\S)|(?<=covid)[ -]?19|(?<=cov)-2")
_WORD = re.compile(r"\d+(?:[.,]\d+)*|(?<![\w.])\.\d+|[^\W\d_]+(?:'[a-z]+)?")
_THOUSANDS = re.compile(r",(?=\d{3}(?!\d))")
_NEGATION = re.compile(
    r"no|not|never|none|nothing|nobody|noone|nowhere|neither|nor|without|cannot|unable|negative"
    r"|(?:ai|are|ca|could|did|do|does|had|has|have|is|must|should|was|were|wo|would)n'?t"
)
_SMALL_NUMBERS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty"
)
_SPELLED = {word: str(number) for number, word in enumerate(_SMALL_NUMBERS.split())} | {"twice": "2"}
# These can stand for a number, but are as often something else ("no one", "a second"), so their loss is no fault.
_LOOSELY_SPELLED = {"one": "1", "once": "1", "first": "1", "second": "2", "both": "2", "third": "3", "fourth": "4"}


def find_fault(post: str, paraphrase: str) -> str | None:
    """Return the reason to reject a paraphrase of a post, if there is one."""
    before, after = _words(post), _words(paraphrase)
    if _loops(before, after) or len(paraphrase) > 3 * len(post) + 40:
        return "loops"
    if before == after:
        return UNCHANGED
    if _loses_a_sentence(post, paraphrase, before, after):
        return LOST_SENTENCE
    if _numbers(before) - _numbers(after) - {_LOOSELY_SPELLED.get(word) for word in after}:
        return "lost a number"
    had, has = (sum(bool(_NEGATION.fullmatch(word)) for word in words) for words in (before, after))
    if has < had:
        return "lost a negation"
    return "gained a negation" if has and not had else None


def _words(text: str) -> list[str]:
    return _WORD.findall(_IGNORED.sub(" ", clean([text], "plain")[0].lower()))


def _loops(before: list[str], after: list[str]) -> bool:
    """Tell whether a phrase comes back more often than any did in the post."""

    def repeats(words: list[str], size: int) -> int:
        return max(Counter(tuple(words[at : at + size]) for at in range(len(words) - size + 1)).values(), default=1)

    # One word three times over is too short to repeat a phrase.
    def has_run(words: list[str]) -> bool:
        return any(len(set(words[at : at + 3])) == 1 for at in range(len(words) - 2))

    return (
        repeats(after, 3) > repeats(before, 3) + 1 + len(before) // 100
        or repeats(after, 5) > repeats(before, 5) + len(before) // 100
        or (has_run(after) and not has_run(before))
    )


def _loses_a_sentence(post: str, paraphrase: str, before: list[str], after: list[str]) -> bool:
    """Sentences may be merged, so having fewer is a fault only if much is missing, or one has left no trace."""
    if not after or 2 * len(after) < len(before):
        return True
    sentences, kept = ([piece.text for piece in split_post(text) if piece.is_sentence] for text in (post, paraphrase))
    if len(kept) >= len(sentences):
        return False
    traces = _stems(after)
    stems = (_stems(_words(sentence)) for sentence in sentences)
    return len(after) < 0.7 * len(before) or any(len(own) > 1 and not own & traces for own in stems)


def _stems(words: list[str]) -> set[str]:
    return {word[:4] for word in words if len(word) > 3}


def _numbers(words: list[str]) -> set[str]:
    spelled = {_SPELLED[word] for word in words if word in _SPELLED and word not in _LOOSELY_SPELLED}
    written = {_THOUSANDS.sub("", word) for word in words if word[-1].isdigit()}
    return spelled | {f"0{number}" if number[0] == "." else number for number in written}
