"""Links, emails, handles, phone numbers and money.

ekphrasis's patterns are used where they hold, behind checks that spare doses. Its link, email and money patterns are
replaced: they take "awww...so" for a link, miss "bit.ly/x", cut "$1,200.50" short, and take quadratic time.
Every repeat here is bounded or possessive, and a cheap test comes before each costly pattern.
"""

import re

from ekphrasis.classes.exmanager import ExManager

from smm4h.text.doses import PER, UNIT

_EKPHRASIS = ExManager.expressions
_NOT_A_DOSE = rf"(?![0-9][0-9.x-]{{0,80}}+(?:{UNIT}|(?i:[ap]m)\b|(?<=[.-])|(?!\w)))"
# In "50 mg.bit.ly/x" the address begins after the unit.
_NAME_START = rf"(?!(?<=[0-9] ){UNIT}\.|(?<=/){PER}\.){_NOT_A_DOSE}"
_MORE_DOSES = rf"(?:[ /-][0-9.]{{1,9}}+){{1,12}}+ ?{UNIT}"

# A link ends before the punctuation of its sentence.
_PATH = r"(?:[.,;:!?')\]]{0,8}+[^\s<>\".,;:!?')\]])*+"
_SITE = "(?:com|org|gov|edu|net|info|(?:co|org|ac|nhs|gov)\\.uk|(?:com|org|gov)\\.au)"
# These endings make a link only with a path, and those that are words ("tired.it/they") only if it looks like a code.
_SHORTENER = (
    "(?:(?:ly|co|gl|gd|io|tv|fm|tt|uk|ca|au|de|eu|ie|nz|st|ws|int|app|social)/"
    "|(?:be|me|it|in|to|us|ms|news|link)/(?=(?-i:[a-z_-]{0,20}+[A-Z0-9/])))"
)
_FULL_LINK = re.compile(rf"(?:[hH][tT][tT][pP][sS]?|ftp):/{_PATH}")
_BARE_LINK_HINT = re.compile(rf"\.(?:(?<=www\.)\w|{_SITE}\b|{_SHORTENER})", re.IGNORECASE)
_BARE_LINK = re.compile(
    rf"(?<![\w@-])(?:www\.(?=[\w-]{{1,63}}+\.\w){_PATH}"
    rf"|(?:{_NAME_START}[a-z0-9-]{{1,63}}+\.){{1,4}}(?:{_SITE}\b(?:/{_PATH})?|{_SHORTENER}(?=\w){_PATH}))",
    re.IGNORECASE,
)

_EMAIL_HINT = re.compile(r"@(?<=[\w+-]@)")
_EMAIL = re.compile(
    rf"(?<![\w+-]){_NAME_START}[\w+-]{{1,64}}+(?:\.[\w+-]{{1,64}}+){{0,4}}+@(?:[\w-]{{1,63}}+\.){{1,4}}"
    r"(?:com|org|gov|edu|net|mil|int|info|biz|health|social|online|email|(?!so|my|no|im|am|to|is|we|he)[a-z]{2})\b",
    re.IGNORECASE,
)

# "@" after a word, or before a time or a dose, means "at".
_HANDLE = re.compile(rf"(?=@)(?:(?<!\w)|(?<=\bRT))(?:(?=@{_NOT_A_DOSE}){_EKPHRASIS['USER']}(?:\.bsky\.social)?)++")
# After a number, "u/" means "units per".
_REDDITOR = re.compile(rf"(?<![\w/])(?<![0-9] )/?u/(?!{PER})[A-Za-z][\w-]{{2,}}+")

_NINE_DIGITS = re.compile(r"[0-9](?:[ ().-]{0,2}[0-9]){8}")
_PHONE = re.compile(
    r"(?<!\w)(?<![0-9][.,/-])"
    rf"(?:(?:\+?1[.-]?)?{_EKPHRASIS['PHONE'].removeprefix('(?<![0-9])')}"
    # These have no fixed length, so they give back a last group that begins a dose.
    r"|(?:\+[0-9]{1,3}(?:[ ().-]{0,2}[0-9]){8,11}|\(?0[0-9](?:[ )-]{0,2}[0-9]){8,9})"
    rf"(?![/-][0-9]|[ -]?{UNIT}))"
    r"(?!\w|[.,][0-9])"
)
_UNIT_NEXT = re.compile(rf"[ -]?{UNIT}")
_DOSES_NEXT = re.compile(_MORE_DOSES)

_AMOUNT = r"[0-9]{1,15}+(?:[.,'][0-9]{1,6}+){0,5}+"
_SCALE = r"(?:[kmb]n?| ?(?:mil|[mb]illion|trillion))?"
_CURRENCY = r"(?:dollars?|bucks|euros?|quid|usd|eur|gbp)\b"
_MONEY_HINT = re.compile(rf"[$€£¥₹¢0-9](?:(?<![0-9])|(?=[kK]? ?(?i:{_CURRENCY})))")
_MONEY = re.compile(
    rf"[$€£¥₹](?: (?![0-9.]{{1,9}}+{_MORE_DOSES}))?\.?{_AMOUNT}(?:-\$?{_AMOUNT})?{_SCALE}(?!\w|[ -]?{UNIT})"
    rf"|(?<![\w.,']){_AMOUNT}k? ?(?:[$€£¥₹¢](?!\.?\w)|{_CURRENCY})",
    re.IGNORECASE,
)


def mask_addresses(text: str, user: str, link: str, email: str) -> str:
    """Put fillers in place of links, emails and handles."""
    if ":/" in text:
        text = _FULL_LINK.sub(f" {link} ", text)
    if "@" in text and _EMAIL_HINT.search(text):
        text = _EMAIL.sub(f" {email} ", text)
    if "." in text and _BARE_LINK_HINT.search(text):
        text = _BARE_LINK.sub(f" {link} ", text)
    if "@" in text:
        text = _HANDLE.sub(f" {user} ", text)
    return _REDDITOR.sub(f" {user} ", text) if "u/" in text else text


def mask_numbers(text: str) -> str:
    """Mask phone numbers and money. Other numbers stay: the paper found that masking them hurts."""
    if _NINE_DIGITS.search(text):
        text = _PHONE.sub(lambda match: match[0] if _is_dose(match) else " <phone> ", text)
    return _MONEY.sub(" <money> ", text) if _MONEY_HINT.search(text) else text


def _is_dose(match: re.Match[str]) -> bool:
    """Tell "250 500 1000" from a phone number: a unit follows, or the numbers are round and rise."""
    if _UNIT_NEXT.match(match.string, match.end()):
        return True
    groups = re.split("[ -]", match[0].lstrip("(+"))
    if len(groups) == 1 or not all(re.fullmatch(r"[1-9][0-9]*(?:\.[0-9]+)?|0\.[0-9]+", group) for group in groups):
        return False
    steps = [float(group) for group in groups]
    rises = steps == sorted(steps) and all(step % 5 == 0 for step in steps)
    listed = match.string.startswith(" " if " " in match[0] else "-", match.end())
    return rises or (listed and bool(_DOSES_NEXT.match(match.string, match.end())))
