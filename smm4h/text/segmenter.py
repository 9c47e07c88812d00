"""ekphrasis's Viterbi word segmenter, on word counts that need no download."""

import re
from functools import cache
from importlib.resources import files
from itertools import islice

from ekphrasis.classes.exmanager import ExManager
from ekphrasis.classes.segmenter import Pdist, Segmenter

from smm4h.text.lexicon import health_words

# Further down the list, most entries are typos and words run together.
_COMMONEST = 60_000
# The counts are from the web of 2006. A health word counts as at least a word of middling frequency.
_HEALTH_COUNT = 5_000_000
# Few short strings are words, and the rest would let any unknown name fall into pieces.
_LEAST_COUNT_BY_LENGTH = {2: 40_000_000, 3: 4_000_000}
# Short or informal words that those limits would leave out.
_ALSO_WORDS = "mg ml im ive dont cant wont didnt lol omg fml ugh tbh selfie twitter instagram"
# A long dictionary word that is not among the commonest still beats "tend in it is".
_RARE_COUNT, _RARE_LENGTH = 20_000, 8
# The search recurses once per word. A longer run of letters stays whole.
_LONGEST_RUN = 80
_LOWER_THEN_UPPER = re.compile(r"(?<=[a-z])(?=[A-Z])")


class HashtagSegmenter(Segmenter):
    """A segmenter that tries known words only, and leaves an unknown name whole."""

    def __init__(self, counts: dict[str, int]) -> None:
        # The parent's constructor downloads statistics into the working directory, so it is not called.
        self.Pw = Pdist(unk_func=self.unk_probability, total=sum(counts.values()))
        self.Pw.update(counts)
        self.L = max(map(len, counts))
        self.case_split = re.compile(ExManager.expressions["CAMEL_SPLIT"])

    def words(self, letters: str) -> list[str]:
        """Return the likeliest words of a run of letters, in lower case."""
        lower = letters.lower()
        if self.Pw.get(lower, 0) >= _HEALTH_COUNT or len(lower) > _LONGEST_RUN:
            return [lower]
        # A capital starts a word in "IAmSick" and ends one in "COVIDtest", so both readings are scored.
        readings = {self.case_split.sub(r" \1", letters), _LOWER_THEN_UPPER.sub(" ", letters)}
        return max(self._read(reading.lower().split()) for reading in readings)[1]

    def _read(self, parts: list[str]) -> tuple[float, list[str]]:
        found = [self.find_segment(part) for part in parts]
        return sum(score for score, _ in found), [word for _, words in found for word in words]

    def find_segment(self, text: str, prev: str = "") -> tuple[float, list[str]]:
        """Search without regard to the word before, so that the parent's cache holds each ending once."""
        return super().find_segment(text)

    def condProbWord(self, word: str, prev: str) -> float:
        """Return a word's probability."""
        return self.Pw(word)

    def splits(self, text: str) -> list[tuple[str, str]]:
        """Return the ways to take a known word off the front, and the text as one word."""
        ends = range(1, min(len(text), self.L + 1))
        return [(text[:end], text[end:]) for end in ends if text[:end] in self.Pw] + [(text, "")]

    @staticmethod
    def unk_probability(key: str, total: float) -> float:
        """Price an unknown word by its letters. The parent's price is so high that "vyvanse" splits in three."""
        return 1e-4 / 12 ** len(key)


@cache
def segmenter() -> HashtagSegmenter:
    """Return the segmenter, with the `wordsegment` package's counts and the health lexicon."""
    with (files("wordsegment") / "unigrams.txt").open(encoding="utf-8") as lines:
        listed = {word: int(count) for word, count in map(str.split, islice(lines, _COMMONEST))}
    counts = {word: count for word, count in listed.items() if count >= _LEAST_COUNT_BY_LENGTH.get(len(word), 0)}
    added = {word: max(listed.get(word, 0), _HEALTH_COUNT) for word in [*health_words(), *_ALSO_WORDS.split()]}
    dictionary = (files("wordsegment") / "words.txt").read_text(encoding="utf-8").split()
    rare = {word: _RARE_COUNT for word in dictionary if len(word) >= _RARE_LENGTH}
    return HashtagSegmenter(rare | counts | added)
