"""What format 1's styles wrote. Saved models were trained on it, so no expectation here may change."""

import pytest

from smm4h.text.cleaning import clean
from smm4h.text.emojis import emoji_tokens

POST = "@night-shift.bsky.social @ward9@mastodon.social I'm ill!!!! wonâ€™t #GetWell 😡 सिरदर्द, https://example.org/a熱"
WRITTEN = {
    "bertweet": (
        "@USER -shift.bsky.social @ <email> I'm ill!!!! wonâ€ :trade_mark: t get well :pouting_face: सिरदर्द, HTTPURL"
    ),
    "bertweet-uncased": (
        "@USER -shift.bsky.social @ <email> i'm ill!!!! wonâ€ :trade_mark: t get well :pouting_face: सिरदर्द, HTTPURL"
    ),
    "ct-bert": (
        "twitteruser -shift.bsky.social @ <email> i'm ill!!!! wonâ€"
        " :trade_mark: t get well :pouting_face: सिरदर्द, twitterurl"
    ),
    "plain": (
        "@user -shift.bsky.social @ <email> I'm ill!!!! wonâ€ :trade_mark: t get well :enraged_face: सिरदर्द, http"
    ),
    "pmi": "user_mention shift bsky social email im ill wonâ t getwell 😡 स रदर द url",
}


@pytest.mark.parametrize("name", WRITTEN)
def test_a_v1_style_writes_what_its_models_were_trained_on(name):
    assert clean([POST], f"{name}-v1") == [WRITTEN[name]] != clean([POST], name)
    assert emoji_tokens(f"{name}-v1") == emoji_tokens(name)
