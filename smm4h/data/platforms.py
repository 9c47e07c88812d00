"""What a path cannot say about a platform's records: the posts on a page, a post's whole text, and its time."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from html import unescape

from smm4h.data.blanks import is_blank
from smm4h.data.fields import Record, object_at, objects_at, text_at, value_at

# An empty record stands for an entry that is no post, so that it is counted.
Found = Sequence[Record]

PAGES = ("data", "statuses", "results", "tweets", "posts", "feed", "records", "items")
# A tweet's text is cut short in each of these fields that comes after the first filled one.
TWEET_TEXTS = ("note_tweet.text", "extended_tweet.full_text", "full_text", "text", "rawContent", "content")
RETWEETED_TEXTS = [f"{original}.{text}" for original in ("retweeted_status", "retweetedTweet") for text in TWEET_TEXTS]
RETWEET_MARK = re.compile(r"RT @\w+: ")
MARKUP = re.compile(r"<(?:(?P<paragraph>/p>\s*(?=<))|(?P<line>br\s*/?>|/li>)|/?[a-zA-Z][^<>]*>)")
GAPS = {"paragraph": "\n\n", "line": "\n", None: ""}
BLUESKY_POST = "app.bsky.feed.post"


def page(record: Record) -> Found:
    """Return the records that a page of results lists, or else the record itself."""
    for key in () if "id" in record else PAGES:
        if isinstance(record.get(key), list):
            return objects_at(record, key)
    return [record]


def v1_tweets(record: Record) -> Found:
    """Return the tweets of a search page or an archive's entry. A stream's notices, such as `delete`, hold none."""
    if "text" in record or "full_text" in record:
        return [record]
    entries = [entry["tweet"] if isinstance(entry.get("tweet"), dict) else entry for entry in page(record)]
    return [entry if "text" in entry or "full_text" in entry or "id" in entry else {} for entry in entries]


def v2_tweets(record: Record) -> Found:
    """Return the tweets of a page or a stream's message, each joined to its author and the tweets that it refers to."""
    if "text" in record or "id" in record:
        return [record]
    users, tweets = (
        {text_at(item, "id"): item for item in objects_at(record, f"includes.{kind}")} for kind in ("users", "tweets")
    )
    found = objects_at(record, "data")
    for tweet in found:
        if author := users.get(text_at(tweet, "author_id")):
            tweet["author"] = author
        for reference in objects_at(tweet, "referenced_tweets"):
            original = tweets.get(text_at(reference, "id"), {})
            reference.update({key: original[key] for key in ("text", "note_tweet") if key in original})
    # Pages of users and of counts have the same wrapper.
    return [tweet if "text" in tweet else {} for tweet in found]


def whole_tweet(tweet: Record) -> str:
    """Return a tweet's uncut text. A retweet keeps its "RT @name:", which says that the words are another's."""
    text = text_at(tweet, *TWEET_TEXTS)
    mark = RETWEET_MARK.match(text)
    if text and not mark:
        return text
    originals = [other for other in objects_at(tweet, "referenced_tweets") if other.get("type") == "retweeted"]
    whole = text_at(originals[0], *TWEET_TEXTS) if originals else text_at(tweet, *RETWEETED_TEXTS)
    return (mark[0] if mark else "") + whole if whole else text


def twarc_csv_text(row: Record) -> str:
    """Return a tweet with the line breaks that twarc-csv wrote as a backslash and an n."""
    return whole_tweet(row).replace("\\n", "\n")


def reddit_posts(record: Record) -> Found:
    """Return the submissions and comments of an API listing, replies included. A dump's record is one post."""
    if "data" not in record:
        return [record]
    kind, data = record.get("kind"), object_at(record, "data")
    if kind == "Listing":
        return [post for child in objects_at(data, "children") for post in reddit_posts(child)]
    if kind in ("t1", "t3"):
        replies = object_at(data, "replies")
        return [data | {"replies": None}, *(reddit_posts(replies) if replies else [])]
    return [{}] if kind else page(record)


def title_and_body(post: Record) -> str:
    """Return a submission's title and body, less whichever was removed. A comment has only a body."""
    body = text_at(post, "body", "selftext", "text")
    if "title" not in post:
        return body
    title = text_at(post, "title")
    if is_blank(body):
        return title or body
    # Where the body is named `text`, someone may have put the title in it already.
    return body if is_blank(title) or ("text" in post and body.startswith(title)) else f"{title}\n\n{body}"


def bluesky_posts(record: Record) -> Found:
    """Return the posts of a feed, a search, a thread or a list of records, which can also hold likes and follows."""
    found: list[Record] = []
    for entry in page(object_at(record, "thread") or record):
        post = object_at(entry, "post") or entry
        is_post = any(value_at(post, path) is not None for path in ("record.text", "value.text", "text"))
        parents, replies = (
            [other for branch in objects_at(entry, key) for other in bluesky_posts(branch)]
            for key in ("parent", "replies")
        )
        found += [*parents, post if is_post else {}, *replies]
    return found


def bluesky_author(post: Record) -> str:
    """Return the account's lasting id, with which a post's address begins."""
    return text_at(post, "author.did") or text_at(post, "uri").removeprefix("at://").partition("/")[0]


def jetstream_posts(event: Record) -> Found:
    """Return the post that an event writes, with the address that the API knows it by."""
    if (
        text_at(event, "commit.collection") not in ("", BLUESKY_POST)
        or text_at(event, "kind") not in ("", "commit")
        or text_at(event, "commit.operation") == "delete"
    ):
        return []
    return [event | {"uri": f"at://{text_at(event, 'did')}/{BLUESKY_POST}/{text_at(event, 'commit.rkey')}"}]


def mastodon_statuses(record: Record) -> Found:
    """Return the statuses of a search page, or the one that a streaming event posts or edits."""
    if "event" in record and "content" not in record:
        return objects_at(record, "payload") if record["event"] in ("update", "status.update") else []
    return page(record)


def status_text(status: Record) -> str:
    """Return a status as plain text, below its content warning. A boost gives the status that it boosts."""
    inside = "reblog." if text_at(status, "reblog.content", "reblog.spoiler_text") else ""
    content = MARKUP.sub(lambda tag: GAPS[tag.lastgroup], text_at(status, f"{inside}content"))
    # A status that was deleted to be redrafted has `text` in place of `content`.
    text = unescape(content).strip() or text_at(status, "text")
    warning = text_at(status, f"{inside}spoiler_text")
    return f"{warning}\n\n{text}".rstrip() if warning else text


def iso_time(time: str) -> str:
    """Write Reddit's seconds since 1970, and X's older form, as ISO 8601. Any other time stays as written."""
    with suppress(ValueError):
        if re.fullmatch(r"\d{9,10}(\.\d*)?", time):
            return datetime.fromtimestamp(float(time), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        if time[:1].isalpha():
            return datetime.strptime(time, "%a %b %d %H:%M:%S %z %Y").astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return time
