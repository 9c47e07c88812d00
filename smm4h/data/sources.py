"""The platforms and annotation tools whose exports are recognised. Each is one row of `SOURCES`."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import islice

from smm4h.data import annotations, platforms
from smm4h.data.columns import HEAD_ROWS
from smm4h.data.fields import Record, value_at
from smm4h.data.table import cell_text

# Paths with spaces between them, of which the first that is filled counts, or a function of the post.
Place = str | Callable[[Record], str]
POSTS_TRIED = 5


@dataclass(frozen=True)
class Source:
    """How to recognise an export, and where things are in it. A role left unset goes by the columns' names."""

    name: str
    # A record, or a post in it, fits a sign if it has every term: `a` is a field, `a|b` either field, `*.a` any such
    # name, `a=x` a field whose text matches the regular expression, and `!a` the lack of a field.
    signs: Sequence[str]
    # The posts in a record. An empty record, or none at all, stands for something else.
    posts: Callable[[Record], Sequence[Record]] = lambda record: [record]
    id: str = ""
    text: Place = ""
    # Groups of patterns for the label's column, from the surest. Two columns from one group are ambiguous.
    label: Sequence[str] = ()
    author: Place = ""
    time: Place = ""
    # Fields of the source's own, which are never the label, whatever they are called.
    not_labels: str = ""
    # Rows with the same id and text are several annotations of one post.
    annotated: bool = False
    # Mends a label's cell, given its post, so that "" is not labelled yet and "[]" is no label applies.
    blanks: Callable[[str, Record], str] | None = None


# What people call these in the data that they import into an annotation tool.
OWN_ID = "id_str message_id comment_id text_id doc_id sid uri meta*.tweet_id meta*.post_id meta*.id external_id id"
OWN_AUTHOR = "author_id user_id username screen_name"
# In Label Studio, `created_at` is the time of the task or the annotation.
IMPORTED_TIME = "data.created_at created_utc timestamp date"
OWN_TIME = f"created_at {IMPORTED_TIME}"
ANSWERS = ("answers.label answers.labels answers.class", "answers.*")

# The first that fits is taken, so a tool comes before the platforms whose posts it may hold.
SOURCES = [
    Source(
        "Prodigy",
        ["text answer _view_id|_input_hash|_task_hash", "text label|accept answer=accept|reject|ignore"],
        annotations.prodigy_task,
        id=OWN_ID,
        text="text",
        label=["answers.*"],
        author=OWN_AUTHOR,
        time=OWN_TIME,
        annotated=True,
    ),
    Source(
        "Label Studio",
        [r"data=\{.* annotations|completions"],
        annotations.label_studio_task,
        id=OWN_ID,
        label=ANSWERS,
        author=OWN_AUTHOR,
        time=IMPORTED_TIME,
        annotated=True,
        blanks=annotations.label_studio_blanks,
    ),
    Source(
        "Label Studio, flat",
        ["annotation_id annotator|lead_time id"],
        annotations.label_studio_row,
        id=OWN_ID,
        label=["label labels class sentiment choice", "*"],
        author=OWN_AUTHOR,
        time=IMPORTED_TIME,
        not_labels="id annotator annotator.* annotation_id created_at updated_at lead_time agreement history",
        annotated=True,
    ),
    Source(
        "Argilla",
        [r"fields=\{.* responses", "*.responses", "*-suggestion external_id", "annotation annotation_agent"],
        annotations.argilla_record,
        id=OWN_ID,
        label=ANSWERS,
        author=OWN_AUTHOR,
        time=OWN_TIME,
        annotated=True,
    ),
    Source(
        "doccano",
        [r"id text label=\[.* Comments|comments", r"id data=[^{].* label=\[.* !text"],
        id=OWN_ID,
        text="text data",
        author=OWN_AUTHOR,
        time=OWN_TIME,
        annotated=True,
        blanks=annotations.doccano_blanks,
    ),
    Source(
        "X account archive",
        ["tweet.id_str tweet.full_text"],
        platforms.v1_tweets,
        id="id_str",
        text="full_text tweet.full_text",
        time="created_at tweet.created_at",
    ),
    Source(
        "X API v1.1",
        [
            "text|full_text id_str|extended_tweet|extended_tweet.full_text|retweeted_status|user.screen_name",
            "text tweet_url parsed_created_at",
        ],
        platforms.v1_tweets,
        id="id_str id",
        text=platforms.whole_tweet,
        author="user.id_str user.id user_id user.screen_name",
        time="created_at",
    ),
    Source(
        "twarc-csv",
        ["text author.id conversation_id|author_id !author", "text __twarc.version !__twarc"],
        id="id",
        text=platforms.twarc_csv_text,
        author="author_id author.id",
        time="created_at",
    ),
    Source(
        "X API v2",
        [
            "id text edit_history_tweet_ids|referenced_tweets|note_tweet|note_tweet.text|public_metrics|__twarc",
            r"id=\d{15,} text author_id",
            "meta.result_count !text",
            "data includes|matching_rules !text",
            r"data.id=\d{15,} data.text !text",
        ],
        platforms.v2_tweets,
        id="id",
        text=platforms.whole_tweet,
        author="author_id author.id",
        time="created_at",
    ),
    Source(
        "snscrape",
        ["rawContent|content renderedContent|retweetedTweet", "rawContent user|user.id|date"],
        id="id",
        text=platforms.whole_tweet,
        author="user.id user.username username",
        time="date",
    ),
    Source(
        "Reddit",
        [
            "title selftext !text",
            "body subreddit|subreddit_id|link_id|created_utc !text",
            "title body num_comments|comms_num !text",
            "title subreddit !selftext !body !content !post !post_text !tweet !message !comment",
        ],
        platforms.reddit_posts,
        id="id",
        text=platforms.title_and_body,
        author="author",
        time="created_utc created date",
        not_labels="category",
    ),
    Source(
        "Bluesky Jetstream",
        ["did kind=commit|identity|account", "did commit.record.text"],
        platforms.jetstream_posts,
        id="uri",
        text="commit.record.text",
        author="did",
        time="commit.record.createdAt",
    ),
    Source(
        "Bluesky",
        ["uri record.text|value.text", r"text $type=app\.bsky\.feed\.post", "text uri=at://.*"],
        platforms.bluesky_posts,
        id="uri",
        text="record.text value.text text",
        author=platforms.bluesky_author,
        time="record.createdAt record.created_at value.createdAt value.created_at createdAt created_at",
        not_labels="labels",
    ),
    Source(
        "Mastodon",
        ["content spoiler_text|reblog|account.acct", "id content=<p>.* text=", "event payload stream"],
        platforms.mastodon_statuses,
        id="id",
        text=platforms.status_text,
        author="account.acct account.id",
        time="created_at",
    ),
]


def could_be_source(names: Sequence[str]) -> bool:
    """Tell from a table's header whether its rows are worth showing to `recognise`."""
    known = dict.fromkeys(names)

    def named(term: str) -> bool:
        paths = term.partition("=")[0].split("|")
        return term[0] == "!" or any(_has(known, path) or path.partition(".")[0] in known for path in paths)

    return any(all(map(named, sign.split())) for source in SOURCES for sign in source.signs)


def recognise(records: Iterable[Record]) -> Source | None:
    """Return the first source that one of a file's first records fits."""
    best = len(SOURCES)
    for record in islice(records, HEAD_ROWS):
        best = next((at for at, source in enumerate(SOURCES[:best]) if _fits(record, source)), best)
    return SOURCES[best] if best < len(SOURCES) else None


def _fits(record: Record, source: Source) -> bool:
    # A tool's `posts` reshapes any record into its own form, so only the record itself can vouch for a tool.
    inside = [] if source.annotated else source.posts(record)[:POSTS_TRIED]
    tried = [record, *(post for post in inside if post is not record)]
    return any(all(_holds(each, term) for term in sign.split()) for each in tried for sign in source.signs)


def _holds(record: Record, term: str) -> bool:
    paths, equals, pattern = term.lstrip("!").partition("=")
    found = [path for path in paths.split("|") if _has(record, path)]
    if equals:
        found = [path for path in found if re.fullmatch(pattern, cell_text(value_at(record, path)), re.DOTALL)]
    return bool(found) != (term[0] == "!")


def _has(record: Record, path: str) -> bool:
    if "*" in path:
        return any(fnmatchcase(name, path) for name in record)
    return value_at(record, path, absent=...) is not ...
