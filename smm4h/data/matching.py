"""Finding the posts of a sheet in another file: by id, and by text where a spreadsheet has lost or damaged the id."""

import re
import unicodedata
from collections import defaultdict
from typing import Generic, TypeVar

from smm4h.data.posts import Posts

Found = TypeVar("Found")
BY_ID, BY_TEXT, BY_BOTH = 1, 2, 3
_NOT_WORDS = re.compile(r"[\W_]+")
# A spreadsheet keeps 15 digits of a number, and may show a long one with an exponent.
_DAMAGED = re.compile(r"|[\d.,]+[eE]\+?\d+|\d{15}0+")


def text_key(text: str) -> str:
    """Return what is left of a post however it was saved: its letters and digits."""
    return _NOT_WORDS.sub("", unicodedata.normalize("NFKC", text).casefold()) or text.strip()


def id_key(post_id: str) -> str:
    """Return an id as a spreadsheet might leave it, or "" if it seems to have been rounded."""
    return "" if _DAMAGED.fullmatch(post_id := post_id.strip()) else post_id.removesuffix(".0").lstrip("0") or "0"


class Matches(Generic[Found]):
    """The best match so far for each post of a sheet. With `ids_first`, two sound ids that differ are two posts."""

    def __init__(self, sheet: Posts, ids_first: bool = False) -> None:
        self.ids = ["" if sheet.numbered else id_key(post_id) for post_id in sheet.ids]
        self.texts, self.ids_first = list(map(text_key, sheet.texts)), ids_first
        self._by_id: dict[str, list[int]] = defaultdict(list)
        self._by_text: dict[str, list[int]] = defaultdict(list)
        for row, (post_id, text) in enumerate(zip(self.ids, self.texts, strict=True)):
            self._by_id[post_id or ("" if sheet.numbered else sheet.ids[row].strip())].append(row)
            self._by_text[text].append(row)
        self._best: dict[int, tuple[int, Found]] = {}

    def offer(self, post_id: str, text: str, found: Found) -> None:
        """Compare a post of the other file with the sheet's, and keep `found` for those that it matches best."""
        key, text = id_key(post_id), text_key(text)
        by_id = self._by_id.get(key or post_id.strip(), []) if post_id else []
        by_text = self._by_text.get(text, []) if text else []
        for row in by_id + by_text:
            kind = BY_ID * (row in by_id) + BY_TEXT * (row in by_text)
            if kind == BY_ID and not key and self.texts[row] and text:
                continue
            if kind == BY_TEXT and self.ids_first and key and self.ids[row]:
                continue
            if kind > self._best.get(row, (0,))[0]:
                self._best[row] = (BY_BOTH if kind == BY_ID and not (text and self.texts[row]) else kind), found

    def found(self) -> dict[int, Found]:
        """Return what was kept, by the sheet's rows. Where ids mostly go with other texts, they are another file's."""
        kinds = [kind for kind, _ in self._best.values()]
        least = BY_TEXT if kinds.count(BY_ID) > kinds.count(BY_BOTH) else BY_ID
        return {row: found for row, (kind, found) in sorted(self._best.items()) if kind >= least}
