"""Emoji names, one code point at a time, so that a style's names are a short fixed list."""

import re
from functools import cache
from string import ascii_lowercase

from smm4h.text.styles import Style, find_style

# BERTweet's vocabulary has the names of emoji 0.6.0. These have changed since.
_NAMES_OF_2020 = {
    0x2611: ":ballot_box_with_check:",
    0x2705: ":white_heavy_check_mark:",
    0x2714: ":heavy_check_mark:",
    0x2716: ":heavy_multiplication_x:",
    0x2753: ":question_mark:",
    0x2757: ":exclamation_mark:",
    0x2763: ":heavy_heart_exclamation:",
    0x2795: ":heavy_plus_sign:",
    0x2796: ":heavy_minus_sign:",
    0x2797: ":heavy_division_sign:",
    0x2B50: ":white_medium_star:",
    0x2B55: ":heavy_large_circle:",
    0x1F392: ":school_backpack:",
    0x1F3AF: ":direct_hit:",
    0x1F3FC: ":medium_light_skin_tone:",
    0x1F3FE: ":medium_dark_skin_tone:",
    0x1F438: ":frog_face:",
    0x1F439: ":hamster_face:",
    0x1F43A: ":wolf_face:",
    0x1F43B: ":bear_face:",
    0x1F43C: ":panda_face:",
    0x1F46B: ":man_and_woman_holding_hands:",
    0x1F46C: ":two_men_holding_hands:",
    0x1F46D: ":two_women_holding_hands:",
    0x1F470: ":bride_with_veil:",
    0x1F471: ":blond-haired_person:",
    0x1F472: ":man_with_Chinese_cap:",
    0x1F4A4: ":zzz:",
    0x1F4BB: ":laptop_computer:",
    0x1F52B: ":pistol:",
    0x1F574: ":man_in_suit_levitating:",
    0x1F621: ":pouting_face:",
    0x1F635: ":dizzy_face:",
    0x1F638: ":grinning_cat_face_with_smiling_eyes:",
    0x1F639: ":cat_face_with_tears_of_joy:",
    0x1F63A: ":grinning_cat_face:",
    0x1F63B: ":smiling_cat_face_with_heart-eyes:",
    0x1F63C: ":cat_face_with_wry_smile:",
    0x1F63D: ":kissing_cat_face:",
    0x1F63E: ":pouting_cat_face:",
    0x1F63F: ":crying_cat_face:",
    0x1F640: ":weary_cat_face:",
    0x1F916: ":robot_face:",
    0x1F917: ":hugging_face:",
    0x1F935: ":man_in_tuxedo:",
    0x1F970: ":smiling_face_with_3_hearts:",
    0x1F981: ":lion_face:",
    0x1F984: ":unicorn_face:",
    0x1F98A: ":fox_face:",
    0x1F9AF: ":probing_cane:",
    0x1F9D1: ":adult:",
    0x1F9D3: ":older_adult:",
    0x1F9D4: ":bearded_person:",
    0x1F9E9: ":jigsaw:",
}
_FIRST_FLAG_LETTER = 0x1F1E6
_FLAG_OR_SYMBOL = re.compile("[©®\u203c-\u3299\U0001f000-\U0001faff](?:(?<=[🇦-🇿])[🇦-🇿])?")


def emoji_tokens(style: str) -> list[str]:
    """Return every emoji name that a style can write."""
    found = find_style(style)
    return sorted(set(_names(found).values())) if found.emoji_names else []


def name_emoji(text: str, style: Style) -> str:
    """Put each emoji's name in its place, between spaces."""
    names = _names(style)

    def name(match: re.Match[str]) -> str:
        parts = [match[0]] if match[0] in names else match[0]
        return "".join(f" {names[part]} " if part in names else part for part in parts)

    return _FLAG_OR_SYMBOL.sub(name, text)


@cache
def _names(style: Style) -> dict[str, str]:
    from emoji import EMOJI_DATA  # Loading it waits for the first post that is not ASCII.

    names = {symbol: data["en"] for symbol, data in EMOJI_DATA.items() if _FLAG_OR_SYMBOL.fullmatch(symbol)}
    if style.emoji_names == "2020":
        # A flag was read as its two letters.
        names = {symbol: _NAMES_OF_2020.get(ord(symbol), name) for symbol, name in names.items() if len(symbol) == 1}
        for point, letter in enumerate(ascii_lowercase, _FIRST_FLAG_LETTER):
            names[chr(point)] = f":regional_indicator_symbol_letter_{letter}:"
    return {symbol: name.lower() if style.lower else name for symbol, name in names.items()}
