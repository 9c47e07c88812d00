"""Finding the posts of a sheet in another file: by id, and by text where a spreadsheet has lost or damaged the id."""

import re
import unicodedata
from collections import defaultdict
from typing import Generic, TypeVar

from smm4h.data.posts import Posts

Found = TypeVar("Found")
BY_ID, BY_TEXT, BY_BOTH = 1, 2, 3
# An id this long is a platform's, and no row's number that another file could share.
UNIQUE_ID = 8
_NOT_WORDS = re.compile(r"[\W_]+")
# A spreadsheet keeps 15 digits of a number, and may show a long one with an exponent.
_DAMAGED = re.compile(r"|[\d.,]+[eE]\+?\d+|\d{15}0+")


def text_key(text: str) -> str:
    """Return what is left of a post however it was saved: its letters and digits."""
    return _NOT_WORDS.sub("", unicodedata.normalize("NFKC", text).casefold()) or text.strip()


def id_key(post_id: str) -> str:
    """Return an id as a spreadsheet might leave it, or "" if it seems to have been rounded."""
    return "" if _DAMAGED.fullmatch(post_id := post_id.strip()) else post_id.removesuffix(".0").lstrip("0") or "0"


def _lookup(post_id: str) -> str:
    """A long id that ends in zeros may be sound, and then the other file has it too."""
    return id_key(post_id) or post_id.strip() * post_id.strip().isdigit()


class Matches(Generic[Found]):
    """The best match so far for each post of a sheet. With `ids_first`, two sound ids that differ are two posts."""

    def __init__(self, sheet: Posts, ids_first: bool = False) -> None:
        self._texts = list(map(text_key, sheet.texts))
        self._by_id: dict[str, list[int]] = defaultdict(list)
        # By text, and by whether it takes a damaged id in the other file to match them so.
        self._by_text: dict[tuple[str, bool], list[int]] = defaultdict(list)
        for row, (post_id, text) in enumerate(zip(sheet.ids, self._texts, strict=True)):
            post_id = "" if sheet.numbered else post_id
            self._by_id[_lookup(post_id)].append(row)
            self._by_text[text, ids_first and bool(id_key(post_id))].append(row)
        self._by_id.pop("", None)
        self._best: dict[int, tuple[int, Found]] = {}

    def offer(self, post_id: str, text: str, found: Found) -> None:
        """Compare a post of the other file with the sheet's, and keep `found` for those that it matches best."""
        key, text = id_key(post_id), text_key(text)
        # The first post with a text is as good a match as any later one.
        by_text = self._by_text.pop((text, False), []) + ([] if key else self._by_text.pop((text, True), []))
        kinds = dict.fromkeys(by_text if text else [], BY_TEXT)
        for row in self._by_id.get(_lookup(post_id), []):
            if len(key) >= UNIQUE_ID or not (text and self._texts[row]) or text == self._texts[row]:
                kinds[row] = BY_BOTH
            elif key:
                kinds[row] = BY_ID
        for row, kind in kinds.items():
            if kind > self._best.get(row, (0,))[0]:
                self._best[row] = kind, found

    def found(self) -> dict[int, Found]:
        """Return what was kept, by the sheet's rows. Where ids mostly go with other texts, they are another file's."""
        kinds = [kind for kind, _ in self._best.values()]
        least = BY_TEXT if kinds.count(BY_ID) > kinds.count(BY_BOTH) else BY_ID
        return {row: found for row, (kind, found) in sorted(self._best.items()) if kind >= least}
