"""A file of paraphrases that were made elsewhere."""

from collections import defaultdict
from pathlib import Path

from smm4h.base.errors import UserError
from smm4h.data.formats import open_table
from smm4h.data.layout import Layout
from smm4h.data.posts import Posts
from smm4h.data.reading import stream_posts
from smm4h.text.paraphrase import Paraphrases


def paraphrases_from_file(path: Path, posts: Posts) -> Paraphrases:
    """Read paraphrases made elsewhere. Each row has the id of its source among the training `posts`, and a text."""
    # Without ids the reader would number the rows, and paraphrases could take the labels of other posts.
    if open_table(path, Layout(), scan=False).column("id", Layout()) is None:
        raise UserError(f"{path} has no ids. Add a column `tweet_id`, with the id of each paraphrase's source post.")
    sources: dict[str, dict[str, int]] = defaultdict(dict)
    for row, (post_id, text) in enumerate(zip(posts.ids, posts.texts, strict=True)):
        sources[post_id].setdefault(text, row)
    result = Paraphrases()
    for entry in stream_posts(path, Layout()):
        # A paraphrase of a validation or test post would leak it into training.
        if entry.id not in sources:
            result.reject("matches no training post")
        elif len(sources[entry.id]) > 1:
            result.reject("matches several training posts")
        else:
            [(text, row)] = sources[entry.id].items()
            result.offer(row, text, entry.text)
    return result
