"""Paraphrases of training posts, by round-trip translation (Aji et al., section 3.3)."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from smm4h.text.rejection import UNCHANGED, find_fault
from smm4h.text.sentences import split_post
from smm4h.text.translation import translate


@dataclass
class Paraphrases:
    """The paraphrases kept for each row, and how many were rejected for each reason."""

    by_row: dict[int, list[str]] = field(default_factory=dict)
    rejected: dict[str, int] = field(default_factory=dict)

    def reject(self, reason: str) -> None:
        """Count a paraphrase that will not be used."""
        self.rejected[reason] = self.rejected.get(reason, 0) + 1

    def offer(self, row: int, post: str, paraphrase: str) -> None:
        """Keep a paraphrase of a row's post if it is sound and new."""
        if fault := find_fault(post, paraphrase):
            self.reject(fault)
        elif paraphrase in self.by_row.get(row, []):
            self.reject("repeated")
        else:
            self.by_row.setdefault(row, []).append(paraphrase)


def back_translate(
    texts: Sequence[str],
    forward: str = "Helsinki-NLP/opus-mt-en-de",
    backward: str = "Helsinki-NLP/opus-mt-de-en",
    forward_prefix: str = "",
    backward_prefix: str = "",
) -> Paraphrases:
    """Translate posts to a pivot language and back, by the sentence, since Marian drops some when given several."""
    posts = [split_post(text) for text in texts]
    there = translate((piece.text for post in posts for piece in post if piece.is_sentence), forward, forward_prefix)
    back = translate(there.values(), backward, backward_prefix)
    result = Paraphrases()
    for row, pieces in enumerate(posts):
        returned = {piece.text: back[there[piece.text]] for piece in pieces if piece.is_sentence}
        # Each sentence is checked too, or a negation that moved to its neighbour would pass.
        faults = (find_fault(sentence, paraphrase) for sentence, paraphrase in returned.items())
        if fault := next((fault for fault in faults if fault not in (None, UNCHANGED)), None):
            result.reject(fault)
        else:
            parts = (returned[piece.text] if piece.is_sentence else piece.text for piece in pieces)
            result.offer(row, texts[row], " ".join(parts))
    return result
