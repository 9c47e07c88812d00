import subprocess
import sys
import time

import emoji
import ftfy.bad_codecs  # noqa: F401
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from smm4h.base.errors import UserError
from smm4h.models.backbones import backbone
from smm4h.text.cleaning import clean
from smm4h.text.emojis import emoji_tokens
from smm4h.text.lexicon import health_words
from smm4h.text.masks import mask_addresses
from smm4h.text.styles import STYLES

CLEANING_STYLES = [name for name in STYLES if name != "none"]
seeded = settings(derandomize=True, deadline=None, max_examples=300)


def one(text, style="plain"):
    return clean([text], style)[0]


@pytest.mark.parametrize(
    ("style", "cleaned"),
    [
        ("bertweet", "@USER Read HTTPURL :pouting_face:"),
        ("ct-bert", "twitteruser read twitterurl :pouting_face:"),
        ("plain", "@user Read http :enraged_face:"),
        ("pmi", "user_mention read url 😡"),
        ("twitter-roberta", "@user Read http 😡"),
        ("none", "@ward_9 Read  https://example.org/a?b=1 😡"),
    ],
)
def test_each_style_has_its_own_fillers_case_and_emoji(style, cleaned):
    assert one("@ward_9 Read  https://example.org/a?b=1 😡", style) == cleaned


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("RT@ann: hi .@bob_2's cat", "RT @user : hi . @user 's cat"),
        ("@ann@bob @cy.bsky.social u/dee_dee @2fast", "@user @user @user @user"),
        ("see (www.example.org/x), then youtu.be/Ab1.", "see ( http ), then http ."),
        ("hmm...cdc.gov says EXAMPLE.COM/@me", "hmm... http says http"),
        ("hurtshttp://t.co/q🤒 https:/…", "hurts http :face_with_thermometer: http ..."),
        ("write to First.Last+x@mail.example.co.uk!", "write to <email> !"),
        ("(212) 555-0142, 212.555.0142, 212 555 0142, 2125550142", "<phone> , <phone> , <phone> , <phone>"),
        ("+1 212 555 0142 or +44 20 7946 0123 or 020 7946 0123", "<phone> or <phone> or <phone>"),
        ("£3.20 €1.000,50 15€ $ 40 $2k $3 million $10-20 9 bucks", " ".join(["<money>"] * 8)),
        ("$20 50mg", "<money> 50mg"),
    ],
)
def test_private_details_are_masked_whole(text, cleaned):
    assert one(text) == cleaned


@pytest.mark.parametrize(
    "handle",
    [
        "@ward9@mastodon.social",
        "@ward_9@mas.to",
        "@ward.9@toot.night-shift.coop",
        "@Ward9@Example.ORG",
        "@night-shift.bsky.social",
        "@24-7.bsky.social",
        "@ward9.dev",
        "@ward9.example.co.uk",
        "@night-shift.me",
        "@ward9.clinic.community",
        "@xn--nda.example.net",
    ],
)
def test_mastodon_and_bluesky_handles_are_masked_whole(handle):
    assert one(f"cc {handle}, ({handle}) {handle}. {handle}.I ache") == "cc @user , ( @user ) @user . @user .I ache"
    assert one(f"{handle} hi", "pmi") == "user_mention hi"
    assert mask_addresses(handle, "", "", "").strip() == ""


@pytest.mark.parametrize("handle", ["@ward9", "@ward9.bsky.social", "@ward9@mastodon.social"])
@pytest.mark.parametrize(
    "rest", [".I ache", ".it hurts", ".So ill", ".thanks all", "-thanks", ".we're ill", "-2.5mg.then"]
)
def test_a_handle_leaves_the_words_that_touch_it(handle, rest):
    assert one(handle + rest) == f"@user {rest}"


@pytest.mark.parametrize("words", ["熱が出た", "。发烧了", "열이나요", "มีไข้", "ｶｾﾞ"])
@pytest.mark.parametrize(
    ("address", "filler"),
    [
        ("https://example.org/a?b=1", "http"),
        ("www.example.org/a", "http"),
        ("example.com", "http"),
        ("a@example.org", "<email>"),
        ("@ward_9", "@user"),
        ("@ward9@mas.to", "@user"),
    ],
)
def test_an_address_ends_where_a_script_without_spaces_starts(words, address, filler):
    assert one(words + address + words) == f"{words} {filler} {words}"


def test_an_address_can_hold_other_scripts():
    assert one("https://example.org/wiki/Fièvre_жар @看護師 ok") == "http @user ok"


def test_twitter_roberta_changes_only_handles_and_links():
    rest = "“Can’t” #SleepAtAll!!!! ❤️‍🩹 $5, 212-555-0142 or a.b@mail.example.org"
    assert one(f"@ward_9\n{rest} &amp; bit.ly/a🤒", "twitter-roberta") == f"@user {rest} & http 🤒"
    for name in ("cardiffnlp/twitter-roberta-base-2022-154m", "cardiffnlp/twitter-xlm-roberta-base"):
        assert backbone(name).style == "twitter-roberta"
    assert backbone("FacebookAI/xlm-roberta-base").style == "plain"


@pytest.mark.parametrize("encoding", ["latin-1", "sloppy-windows-1252"])
@pytest.mark.parametrize("text", ["it’s “mild” 😷", "fièvre et mal à la tête", "болит голова", "熱が出た"])
def test_mojibake_is_mended(text, encoding):
    for style in ("bertweet", "pmi", "twitter-roberta"):
        assert one(text.encode().decode(encoding), style) == one(text, style)


def test_mojibake_is_mended_beside_sound_text_and_all_through_a_long_post():
    assert one("🤒 wonâ€™t stop, didn\x92t sleep") == ":face_with_thermometer: won't stop, didn't sleep"
    assert one("it‚Äôs bad") == one("itвЂ™s bad") == "it's bad"
    assert one("itâ€™s trÃ¨s bad " * 500) == " ".join(["it's très bad"] * 500)


@pytest.mark.parametrize(
    "text",
    [
        "“ATÉ AMANHÃ”, NÃO dói",
        "Übelkeit, 38,5 °C – „süß“",
        "¿Qué? ¡Él está mal!",
        "«Всё болит»",
        "tôi ĐÃ bị sốt",
        "½ µg",
    ],
)
def test_sound_text_is_not_taken_for_mojibake(text):
    assert one(text, "twitter-roberta") == text


@pytest.mark.parametrize(
    "text",
    [
        "ewww...gross. wowww.that hurt",
        "ill@work.so tired, bed @9pm, 2 @ 5, up @3",
        "tired.it/they never help, w/o food",
        "BP 140/90 on 2021-03-04 10:30, lost 20 pounds, day #3 of C# class",
        "sugar <70 and >180 <sigh> <b and c> </3",
        "rest&paracetamol, pain&nothing, R&D; AT&T",
        "went 100 200 1000 over a year",
        "20 u/day of U-100",
        "मुझे बुखार है 発熱",
    ],
)
def test_ordinary_writing_is_left_alone(text):
    assert one(text) == text


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ('<p class="x">one<br/>two</p><A HREF="http://a.org">three</A>', "one two three"),
        ("<i>20</i>mg, 10<sup>9</sup> cells", "20mg, 10^9 cells"),
        ("a<script>track()</script><!-- note -->b", "a b"),
        ("I&#x27;m&nbsp;ill &amp;amp; low &lt;3 &amp", "I'm ill & low <3 &"),
        ("can’t\u200b sle\xadep\r\n\x00now \ud83d", "can't sleep now"),
    ],
)
def test_markup_and_invisible_characters_go(text, cleaned):
    assert one(text) == cleaned


@pytest.mark.parametrize(
    ("tag", "words"),
    [
        ("#WashYourHands", "wash your hands"),
        ("#brainfog#nightsweats", "brain fog night sweats"),
        ("#GETTESTED", "get tested"),
        ("#IAmTired #COVIDtest #flu_season", "i am tired covid test flu season"),
        ("#ozempicjourney #tendinitis", "ozempic journey tendinitis"),
        ("#zolgensma #ZolgensmaWorks", "zolgensma zolgensma works"),
        ("#covid19 #type2diabetes #B12 #h1n1", "covid 19 type 2 diabetes b12 h1n1"),
        ("#20mgdaily #took2.5mg", "20mg daily took 2.5mg"),
        ("#Crohn's #Fièvre", "crohn's fièvre"),
    ],
)
def test_hashtags_become_words(tag, words):
    assert one(tag) == words


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("Ughhhh... DON'T   stop!!! #HeadAche", "ughh dont stop headache"),
        ("better :-) worse :( meh :/ ok:)) <3.", "better emo_pos worse emo_neg meh emo_neg ok emo_pos emo_pos"),
        ("dx: stage III (day 8) vitamin D: low", "dx stage iii day 8 vitamin d low"),
        ("1000 mg, then 2.5.", "1000 mg then 2.5"),
        ("🤒🤒", "🤒 🤒"),
    ],
)
def test_pmi_keeps_words_and_polarity(text, cleaned):
    assert one(text, "pmi") == cleaned


@pytest.mark.parametrize("word", ["सिरदर्द", "มีไข้", "காய்ச்சல்", "জ্বর", "صُدَاع", "می\u200cلرزم", "fie\u0300vre", "𑀓𑀸𑀲"])
@pytest.mark.parametrize("style", ["pmi", "bertweet"])
def test_a_word_keeps_its_combining_marks(word, style):
    assert word in one(f"({word}),ok", style).split()


amounts = st.one_of(
    st.integers(1, 10**10).map(str),
    st.integers(1000, 10**6).map("{:,}".format),
    st.builds("{}.{}".format, st.just("") | st.integers(0, 999), st.integers(0, 999)),
    st.sampled_from(["1/2", "2x500", "1000"]),
)
steps = st.lists(st.integers(100, 9999).map(str), min_size=2, max_size=6)
doses = st.builds(
    "{}{}{}".format,
    amounts | st.builds(str.join, st.sampled_from(" -/"), steps),
    st.sampled_from(["", " "]),
    st.sampled_from(["mg", "mcg", "µg", "g", "ml", "iu", "units", "tabs", "mg/kg", "mg/5ml", "units/day"]),
)
neighbours = st.sampled_from(
    ["", "took", "@ann", "#SoTired", "http://t.co/a", "bit.ly/a", "a@example.org", "$5", "5$", "😴", "<b>", ":)", "1"]
)


@seeded
@given(
    neighbours, st.sampled_from([" ", ", ", " (", " @", " ~"]), doses, st.sampled_from([" ", ", ", ". "]), neighbours
)
@example("", "", "50 mg", ".", "bit.ly/a")
@example("", "", "5mg/ml", ".", "www.example.org")
@example("", "", "10 iu", ".", "a@example.org")
@example("$", " ", "1000 500 250 mg", "", "")
@example("+44 20 7946 0123", " ", "5-10mg", "", "")
@example("+44 20 7946 0123", " ", "1/2 tab", "", "")
@example("", "@", "100-100-1000-1000-1000mg", "", "")
@example("212-555-0142", " ", "50 mg", "", "")
def test_a_dose_is_never_damaged(before, opening, dose, closing, after):
    for style in CLEANING_STYLES:
        assert dose in one(before + opening + dose + closing + after, style)


fragments = st.sampled_from([*"a1.@#$<>&-+ (/:'_\n\0İß²٣\ud83d🇺", "www.", "&#xD800;", "&#9999999;", "&#10;", "http://"])
fragments |= st.sampled_from(["Ã", "â€", "\x85", "熱", "\u0301", "n't", "5mg"])


@seeded
@given(st.lists(fragments | st.text(max_size=3), max_size=12).map("".join), st.sampled_from(CLEANING_STYLES))
def test_any_text_becomes_one_line_that_a_tokenizer_can_encode(text, style):
    cleaned = one(text, style)
    assert cleaned.encode().decode() == " ".join(cleaned.split())


UNITS = [*"a1.@#$<&-+(:_😡熱", "a.", "1 ", "a@", "aB", "www.", "&amp;", "<a b=", "<!--", "1,", "a'", "1x", "@a-", "Ã©"]


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("style", ["bertweet", "pmi"])
def test_a_long_hostile_run_leaves_the_rest_of_the_post_intact(unit, style):
    # The ending gets past every cheap test, so each pattern meets the run.
    start = time.process_time()
    cleaned = one(f"#{unit * (40_000 // len(unit))} and a@example.org bit.ly/a 212-555-0142 $5 took 1.25 mg", style)
    assert cleaned.endswith("took 1.25 mg")
    assert "example" not in cleaned
    assert time.process_time() - start < 3  # Linear time is a tenth of a second, and quadratic time is ten.


@pytest.mark.parametrize("style", ["bertweet", "ct-bert", "plain", "bertweet-uncased-v1", "plain-v1"])
def test_every_emoji_becomes_names_from_the_styles_list(style):
    written = set(" ".join(clean(emoji.EMOJI_DATA, style)).split())
    assert written - set("0123456789#*") == set(emoji_tokens(style))


def test_emoji_are_named_as_each_encoder_learned_them():
    assert one("🤦🏽‍♀️", "bertweet") == ":person_facepalming: :medium_skin_tone: :female_sign:"
    assert one("🇳🇿", "bertweet") == ":regional_indicator_symbol_letter_n: :regional_indicator_symbol_letter_z:"
    assert one("🇳🇿💤", "plain") == ":New_Zealand: :ZZZ:"
    assert emoji_tokens("pmi") == emoji_tokens("twitter-roberta") == emoji_tokens("none") == []


def test_bad_arguments_say_what_to_do():
    with pytest.raises(UserError, match="Did you mean 'ct-bert'"):
        clean(["a"], "ctbert")
    with pytest.raises(UserError, match="list of posts"):
        clean("a post")
    with pytest.raises(UserError, match="index 1 is NoneType"):
        clean(["a", None])


def test_the_lexicon_is_lower_case_words_that_hashtags_keep_whole():
    words = health_words()
    assert all(word.isalpha() and word.islower() for word in words)
    assert clean([f"#{word}" for word in words]) == words


def test_cleaning_needs_no_network_files_or_torch(tmp_path):
    program = """
import sys
def refuse(event, arguments):
    assert not event.startswith("socket."), event
sys.addaudithook(refuse)
import smm4h
for style in ("bertweet", "pmi"):
    print(*smm4h.clean(["#sorethroat :) ðŸ’Š"], style))
assert not {"torch", "transformers", "numpy"} & set(sys.modules)
"""
    environment = {"HOME": str(tmp_path), "PYTHONUTF8": "1", "PYTHONPATH": ":".join(sys.path)}
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True)
    assert done.stdout.decode().splitlines() == ["sore throat :) :pill:", "sorethroat emo_pos 💊"], done.stderr
    assert done.returncode == 0
    assert not list(tmp_path.iterdir())
