"""Exports of platforms and annotation tools, in the shapes that their makers document."""

import csv
import io
import json
import zipfile

import pyarrow
import pyarrow.parquet
import pytest

from smm4h.base.errors import UserError
from smm4h.data.audit import inspect_files
from smm4h.data.formats import open_table
from smm4h.data.layout import Layout
from smm4h.data.reading import load_posts, stream_posts

CUT, WHOLE, SHORT = "new inhaler and…", "new inhaler and now my voice is gone", "the clinic opens at nine"
ID, TIME, OLD_TIME = "1812345678901234567", "2024-03-05T06:07:08Z", "Tue Mar 05 06:07:08 +0000 2024"
URI = "at://did:plc:abc/app.bsky.feed.post/3kq"
POST = {"$type": "app.bsky.feed.post", "text": WHOLE, "createdAt": TIME}
VIEW = {"uri": URI, "author": {"did": "did:plc:abc"}, "record": POST, "labels": [{"val": "spam"}]}
STATUS = {"id": ID, "created_at": TIME, "account": {"acct": "a@b.example"}, "spoiler_text": "", "reblog": None}
STATUS |= {"content": f"<p>{WHOLE}</p>"}
V1 = {"id": int(ID), "id_str": ID, "created_at": OLD_TIME, "user": {"id_str": "7", "screen_name": "a"}}
V2 = {"id": ID, "created_at": TIME, "author_id": "7", "edit_history_tweet_ids": [ID]}
SNSCRAPE = {"id": int(ID), "date": TIME, "user": {"id": 7}, "renderedContent": CUT}
REDDIT = {"id": "k9", "author": "a", "created_utc": 1709618828, "subreddit": "asthma", "category": "x"}
COMMIT = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": "3kq", "record": POST}
EVENT = {"did": "did:plc:abc", "kind": "commit", "commit": COMMIT}
RETWEETED = {"type": "retweeted", "id": "5"}
RT_CUT, RT_WHOLE = f"RT @b: {CUT}", f"RT @b: {WHOLE}"

# A source, one record as it writes it, and the post's id, text and author.
POSTS = [
    ("X API v1.1", V1 | {"text": CUT, "extended_tweet": {"full_text": WHOLE}}, ID, WHOLE, "7"),
    ("X API v1.1", V1 | {"text": RT_CUT, "retweeted_status": {"text": CUT, "full_text": WHOLE}}, ID, RT_WHOLE, "7"),
    ("X API v1.1", V1 | {"full_text": WHOLE, "quoted_status": {"full_text": SHORT}}, ID, WHOLE, "7"),
    ("X API v2", V2 | {"text": CUT, "note_tweet": {"text": WHOLE}}, ID, WHOLE, "7"),
    ("X API v2", V2 | {"text": RT_CUT, "referenced_tweets": [RETWEETED | {"text": WHOLE}]}, ID, RT_WHOLE, "7"),
    ("snscrape", SNSCRAPE | {"content": WHOLE}, ID, WHOLE, "7"),
    ("snscrape", SNSCRAPE | {"rawContent": RT_CUT, "retweetedTweet": {"rawContent": WHOLE}}, ID, RT_WHOLE, "7"),
    ("Reddit", REDDIT | {"title": "Hoarse", "selftext": WHOLE}, "k9", f"Hoarse\n\n{WHOLE}", "a"),
    ("Reddit", REDDIT | {"title": "Hoarse", "selftext": "[deleted]"}, "k9", "Hoarse", "a"),
    ("Reddit", REDDIT | {"body": WHOLE, "link_title": "Hoarse"}, "k9", WHOLE, "a"),
    ("Reddit", REDDIT | {"body": "[removed]"}, "k9", "[removed]", "a"),
    ("Bluesky", VIEW, URI, WHOLE, "did:plc:abc"),
    ("Bluesky", {"uri": URI, "value": POST}, URI, WHOLE, "did:plc:abc"),
    ("Bluesky Jetstream", EVENT, URI, WHOLE, "did:plc:abc"),
    ("Mastodon", STATUS | {"spoiler_text": "meds"}, ID, f"meds\n\n{WHOLE}", "a@b.example"),
    ("Mastodon", STATUS | {"content": "", "reblog": STATUS}, ID, WHOLE, "a@b.example"),
    (
        "Mastodon",
        STATUS | {"content": '<p><a href="x">#<span>flu</span></a> &lt;b&gt;<br />day 2</p><p>it&#39;s bad</p>'},
        ID,
        "#flu <b>\nday 2\n\nit's bad",
        "a@b.example",
    ),
]


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def flattened(record, prefix=""):
    flat = {}
    for key, value in record.items():
        flat |= flattened(value, f"{prefix}{key}.") if isinstance(value, dict) and value else {prefix + key: value}
    return flat


def as_csv(records):
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, list({key: None for record in records for key in record}))
    writer.writeheader()
    writer.writerows(records)
    return buffer.getvalue()


def as_parquet(records):
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), buffer)
    return buffer.getvalue()


FORMS = {
    "a.jsonl": lambda records: lines(*records),
    "a.json": lambda records: json.dumps(records, indent=1),
    "nested.csv": as_csv,
    "flat.csv": lambda records: as_csv(list(map(flattened, records))),
    "a.parquet": as_parquet,
}


def source_of(path):
    return open_table(path, Layout(), scan=False).source


def read(path, **options):
    posts = load_posts(path, Layout(**options))
    return list(zip(posts.ids, posts.texts, posts.labels, strict=True))


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize(("source", "record", "post_id", "text", "author"), POSTS)
def test_a_post_reads_whole_in_every_form(write, name, source, record, post_id, text, author):
    path = write(name, FORMS[name]([record]))
    assert source_of(path) == source
    assert list(stream_posts(path, Layout(), keep=["author", "time"])) == [(post_id, text, (author, TIME))]
    assert read(path) == [(post_id, text, None)]
    assert read(write(name, FORMS[name]([record | {"label": "ADE"}]))) == [(post_id, text, "ADE")]


def listing(*children):
    return {"kind": "Listing", "data": {"children": list(children)}}


PAGES = {
    "v1.1 search": [{"statuses": [V1 | {"full_text": WHOLE}], "search_metadata": {}}, {"statuses": []}],
    "v1.1 stream": [{"limit": {"track": 3}}, V1 | {"text": WHOLE}],
    "v2 pages": [{"meta": {"result_count": 0}}, {"data": [{"id": ID, "text": WHOLE}], "meta": {"result_count": 1}}],
    "v2 stream": [{"data": V2 | {"text": WHOLE}, "matching_rules": []}, {"errors": [{"title": "disconnect"}]}],
    "Reddit listing": [listing({"kind": "t1", "data": REDDIT | {"body": WHOLE}}, {"kind": "more", "data": {}})],
    "Bluesky feed": [{"feed": [{"post": VIEW, "reply": {"parent": VIEW}}], "cursor": "x"}, {"feed": []}],
    "Bluesky search": [{"posts": [VIEW]}, {"posts": []}],
    "Bluesky thread": [{"thread": {"post": VIEW, "replies": [{"uri": URI, "notFound": True}]}}],
    "Bluesky records": [{"records": [{"uri": URI, "value": POST}, {"uri": URI, "value": {"subject": {}}}]}],
    "Jetstream": [{"did": "did:plc:abc", "kind": "identity", "identity": {}}, EVENT],
    "Jetstream deletion": [EVENT, EVENT | {"commit": COMMIT | {"operation": "delete", "record": None}}],
    "Mastodon stream": [{"event": "update", "payload": json.dumps(STATUS)}, {"event": "delete", "payload": ID}],
}


@pytest.mark.parametrize("records", PAGES.values(), ids=PAGES)
def test_pages_and_streams_give_their_posts_and_count_the_rest(write, records):
    notes = []
    assert [row.text for row in stream_posts(write("a.jsonl", lines(*records)), Layout(), notes=notes)] == [WHOLE]
    assert len(notes) == 1 and "1 row left out for holding no post" in notes[0]


def test_a_retweet_on_a_page_takes_its_text_from_the_includes(write):
    includes = {
        "tweets": [{"id": "5", "text": CUT, "note_tweet": {"text": WHOLE}}],
        "users": [{"id": "7", "name": "A"}],
    }
    tweets = [
        V2 | {"text": RT_CUT, "referenced_tweets": [RETWEETED]},
        V2 | {"text": SHORT, "referenced_tweets": [{"type": "quoted", "id": "5"}]},
        V2 | {"text": RT_CUT, "referenced_tweets": [RETWEETED | {"id": "6"}]},
    ]
    path = write("a.json", json.dumps({"data": tweets, "includes": includes}, indent=2))
    found = [row[1:] for row in stream_posts(path, Layout(), keep=["author.name"])]
    assert found == [(RT_WHOLE, ("A",)), (SHORT, ("A",)), (RT_CUT, ("A",))]


def test_only_twarc_csv_has_its_line_breaks_restored(write):
    tweet = V2 | {"text": r"one\ntwo", "author": {"id": "7"}}
    assert read(write("a.csv", as_csv([flattened(tweet)])))[0][1] == "one\ntwo"
    assert read(write("a.jsonl", lines(tweet)))[0][1] == r"one\ntwo"


def test_an_accounts_archive_reads_as_a_script_a_folder_or_a_zip(write, tmp_path):
    script = "window.YTD.tweets.part0 = " + json.dumps([{"tweet": {"id_str": ID, "full_text": WHOLE}}], indent=2)
    path = write("data/tweets.js", script)
    with zipfile.ZipFile(tmp_path / "archive.zip", "w") as archive:
        archive.writestr("data/tweets.js", script)
        archive.writestr("data/like.js", "window.YTD.like.part0 = []")
    assert read(path) == read(path.parent) == read(tmp_path / "archive.zip") == [(ID, WHOLE, None)]
    assert source_of(path) == "X account archive"


def test_a_reddit_thread_gives_the_submission_and_every_reply(write):
    reply = {"kind": "t1", "data": REDDIT | {"body": SHORT, "replies": ""}}
    comment = {"kind": "t1", "data": REDDIT | {"body": WHOLE, "replies": listing(reply)}}
    thread = [listing({"kind": "t3", "data": REDDIT | {"title": "Hoarse", "selftext": ""}}), listing(comment)]
    assert load_posts(write("a.json", json.dumps(thread)), Layout()).texts == ["Hoarse", WHOLE, SHORT]


def test_posts_are_found_after_many_other_events(write):
    like = EVENT | {"commit": COMMIT | {"collection": "app.bsky.feed.like", "record": {}}}
    assert [row.text for row in stream_posts(write("a.jsonl", lines(*[like] * 150, EVENT)), Layout())] == [WHOLE]
    with pytest.raises(UserError, match="Bluesky Jetstream, but no post"):
        read(write("a.jsonl", lines(like)))


def test_mastodons_server_sent_events_are_read(write):
    stream = f":)\nevent: delete\ndata: 5\n\n:thump\nevent: update\ndata: {json.dumps(STATUS)}\n\n"
    assert read(write("a.txt", stream)) == [(ID, WHOLE, None)]


def test_a_named_column_wins_and_a_records_own_fields_can_be_kept(write):
    path = write("a.jsonl", lines(V1 | {"text": CUT, "extended_tweet": {"full_text": WHOLE}, "lang": "en"}))
    assert read(path, id_column="user.id_str", text_column="text", label_column="lang") == [("7", CUT, "en")]
    assert list(stream_posts(path, Layout(), keep=["text", "created_at"])) == [(ID, WHOLE, (CUT, OLD_TIME))]


def test_a_spreadsheets_capitals_do_not_hide_a_source(write):
    assert read(write("a.csv", "Post ID;Title;Selftext\nk9;Hoarse;all week\n")) == [("k9", "Hoarse\n\nall week", None)]


@pytest.mark.parametrize("name", ["a.jsonl", "flat.csv", "a.parquet"])
@pytest.mark.parametrize(
    "record",
    [
        {"title": "News", "text": WHOLE},
        {"title": "News", "body": WHOLE},
        {"title": "News", "selftext": SHORT, "subreddit": "asthma", "text": WHOLE},
        {"text": WHOLE, "answer": "no"},
        {"text": WHOLE, "annotator": "a", "Comments": "unsure"},
        {"content": WHOLE, "author": "a", "data": "5 March", "kind": "commit"},
    ],
)
def test_an_ordinary_file_is_taken_for_no_source(write, name, record):
    path = write(name, FORMS[name]([{"id": "1", "label": "ADE"} | record] * 2))
    assert (source_of(path), read(path)) == ("", [("1", WHOLE, "ADE")] * 2)


def test_inspect_names_the_source(write):
    described = inspect_files([write("a.jsonl", lines(REDDIT | {"body": WHOLE}))], Layout())
    assert "source   Reddit" in described and "text from the source" in described and "inhaler" not in described


# What two or three annotators said of each post. None stands for an answer that was skipped.
VOTES = [["ADE", "ade", "NoADE"], ["ADE", "NoADE"], [None, "NoADE"], [None]]
ELECTED = [("p0", "post 0", "ADE"), ("p1", "post 1", None), ("p2", "post 2", "NoADE"), ("p3", "post 3", None)]


def label_studio(number, votes):
    annotations = [
        {"completed_by": by, "was_cancelled": not vote}
        | {"result": [{"from_name": "effect", "type": "choices", "value": {"choices": [vote or "ADE"]}}]}
        for by, vote in enumerate(votes)
    ]
    data = {"id": f"p{number}", "text": f"post {number}"}
    return [{"id": number, "created_at": TIME, "data": data, "annotations": annotations, "predictions": annotations}]


def label_studio_flat(number, votes):
    task = {"id": number, "post_id": f"p{number}", "text": f"post {number}", "created_at": TIME, "lead_time": 2.5}
    return [task | {"annotator": by, "annotation_id": by, "effect": vote} for by, vote in enumerate(votes)]


def prodigy(number, votes):
    task = {"text": f"post {number}", "meta": {"id": f"p{number}"}, "_view_id": "choice", "options": [{"id": "ADE"}]}
    return [task | {"accept": [vote or "ADE"], "answer": "accept" if vote else "ignore"} for vote in votes]


def doccano(number, votes):
    task = {"id": number, "text": f"post {number}", "post_id": f"p{number}", "Comments": []}
    return [task | {"label": [vote] if vote else []} for vote in votes]


def responses(votes):
    return [{"value": vote or "ADE", "user_id": "u", "status": "submitted" if vote else "discarded"} for vote in votes]


def argilla(number, votes):
    record = {"id": f"p{number}", "fields": {"words": f"post {number}"}, "suggestions": {"effect": {"value": "ADE"}}}
    return [record | {"responses": {"effect": responses(votes)}}]


def argilla_flat(number, votes):
    values, states = ([response[key] for response in responses(votes)] for key in ("value", "status"))
    record = {"id": f"p{number}", "text": f"post {number}", "effect.suggestion": "ADE"}
    return [record | {"effect.responses": values, "effect.responses.status": states}]


def argilla_1(number, votes):
    record = {"external_id": f"p{number}", "text": f"post {number}", "effect-suggestion": "ADE"}
    return [record | {"effect": responses(votes)}]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "nested.csv", "a.parquet"])
@pytest.mark.parametrize("tool", [label_studio, label_studio_flat, prodigy, doccano, argilla, argilla_flat, argilla_1])
def test_the_majority_of_annotators_gives_the_label_and_a_tie_gives_none(write, name, tool):
    path = write(name, FORMS[name]([record for post in enumerate(VOTES) for record in tool(*post)]))
    assert read(path) == ELECTED
    assert any("1 row with no label, as annotators tied" in note for note in load_posts(path, Layout()).notes)
    assert {row.kept for row in stream_posts(path, Layout(), keep=["author", "time"])} == {("", "")}


def test_labels_are_merged_before_they_are_counted(write):
    path = write("a.json", json.dumps(label_studio(0, ["mild", "severe", "no"])))
    assert read(path, aliases="mild:yes,severe:yes")[0][2] == "yes"


@pytest.mark.parametrize("name", ["a.jsonl", "flat.csv"])
def test_prodigys_rejection_is_a_no(write, name):
    tasks = [{"text": answer, "label": "ADE", "answer": answer} for answer in ("accept", "reject", "ignore")]
    path = write(name, FORMS[name](tasks))
    assert load_posts(path, Layout()).labels == ["1", "0", None]
    assert load_posts(path, Layout(label_column="label")).labels == ["ADE", None, None]


def test_several_questions_need_one_chosen(write):
    tasks = [{"text": WHOLE, "label": label, "answer": answer} for label, answer in [("A", "accept"), ("B", "reject")]]
    path = write("a.jsonl", lines(*tasks))
    with pytest.raises(UserError, match=r"'answers.A', 'answers.B'.*--set label_column="):
        read(path)
    assert read(path, label_column="B") == [("1", WHOLE, "0")]


@pytest.mark.parametrize(
    "records",
    [
        label_studio_flat(0, [{"choices": ["ADE", "intake"]}]),
        argilla(0, [["ADE", "intake"]]),
        [prodigy(0, ["ADE"])[0] | {"accept": ["ADE", "intake"]}],
    ],
)
def test_several_labels_on_a_post_are_read_as_such(write, records):
    path = write("a.jsonl", lines(*records))
    assert ["ADE", "intake"] in load_posts(path, Layout()).names()
    with pytest.raises(UserError, match="several labels"):
        read(path, multi_label=False)
