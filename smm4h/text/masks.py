"""Links, emails, handles, phone numbers and money.

ekphrasis's patterns are used where they hold, behind checks that spare doses. Its link, email and money patterns are
replaced: they take "awww...so" for a link, miss "bit.ly/x", cut "$1,200.50" short, and take quadratic time.
Every repeat here is bounded or possessive, and a cheap test comes before each costly pattern.
"""

import re

from ekphrasis.classes.exmanager import ExManager

from smm4h.text.doses import PER, UNIT
from smm4h.text.spans import change_outside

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
_HANDLE_START = r"(?=@)(?:(?<!\w)|(?<=\bRT))"
_HANDLE = re.compile(rf"{_HANDLE_START}(?:(?=@{_NOT_A_DOSE}){_EKPHRASIS['USER']}(?:\.bsky\.social)?)++")
# A handle that ends in a domain must be told from one that runs into the next sentence, as in "@jo.it hurts".
_SURE_ENDING = (
    r"\.(?:(?i:com|org|net|gov|edu|social)|info|biz|dev|app|xyz|online|blog|site|page|tech|art|blue|cloud|zone|studio"
    r"|health|science|example|(?!a[hmnstw]|b[ey]|[dgnsty]o|h[aei]|i[dfmnst]|m[ey]|o[fhknr]|u[hmprs]|we|ya)[a-z]{2})\b"
)
_ANY_ENDING = r"\.[a-z]{2,24}+(?![\w'])"
_LABEL = r"[a-zA-Z0-9]{1,63}+"
_NEXT_LABEL = rf"(?:(?:\.|--?)(?![0-9]++{UNIT}){_LABEL})"
_MASTODON_HANDLE = re.compile(
    rf"{_HANDLE_START}@{_NOT_A_DOSE}\w[\w.-]{{0,63}}+@{_LABEL}"
    rf"(?:{_NEXT_LABEL}{{0,8}}{_SURE_ENDING}|{_NEXT_LABEL}{{0,8}}{_ANY_ENDING})"
)
_BLUESKY_HINT = re.compile(r"@\w++[.-]-?\w")
# With a path, the domain is a link. With a hyphen or a second dot, the name is a domain whatever its ending.
_BLUESKY_HANDLE = re.compile(
    rf"{_HANDLE_START}@(?:[a-zA-Z0-9-]{{1,63}}+(?i:\.bsky\.social)\b|(?![\w.-]{{1,200}}+/\w){_NOT_A_DOSE}{_LABEL}"
    rf"(?:{_NEXT_LABEL}{{0,8}}{_SURE_ENDING}|{_NEXT_LABEL}{{1,8}}{_ANY_ENDING}))"
)
# After a number, "u/" means "units per".
_REDDITOR = re.compile(rf"(?<![\w/])(?<![0-9] )/?u/(?!{PER})[A-Za-z][\w-]{{2,}}+")

# Thai, Lao, Tibetan, Burmese, Khmer, Chinese, Japanese, Korean, their punctuation, and emoji touch an address with no
# space between. Straight after "@" they are a name.
_UNSPACED_SIGN = (
    "[\u0e00-\u109f\u1100-\u11ff\u1780-\u17ff\u2190-\u2bff\u2e80-\ua4cf\uac00-\ud7ff\uf900-\ufaff\ufe30-\ufe4f"
    "\uff00-\uffef\U0001f000-\U0003ffff]"
)
_UNSPACED = re.compile(f"{_UNSPACED_SIGN}(?<!@.)(?<!{_UNSPACED_SIGN}.){_UNSPACED_SIGN}*+")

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


def mask_addresses(text: str, user: str, link: str, email: str | None, version: int = 2) -> str:
    """Put fillers in place of links, emails and handles, as a style of that version does. `email=None` keeps emails."""
    if version == 1 or text.isascii():
        return _mask_stretch(text, user, link, email, version)
    return change_outside(_UNSPACED, text, lambda stretch: _mask_stretch(stretch, user, link, email, version))


def _mask_stretch(text: str, user: str, link: str, email: str | None, version: int) -> str:
    """Mask the longest forms first: a link can hold an email, a Mastodon handle ends in one, and each has a domain."""
    if ":/" in text:
        text = _FULL_LINK.sub(f" {link} ", text)
    if "@" in text and _EMAIL_HINT.search(text):
        if version > 1:
            text = _MASTODON_HANDLE.sub(f" {user} ", text)
        if email is None:
            return change_outside(_EMAIL, text, lambda stretch: _mask_names(stretch, user, link, version))
        text = _EMAIL.sub(f" {email} ", text)
    return _mask_names(text, user, link, version)


def _mask_names(text: str, user: str, link: str, version: int) -> str:
    if version > 1 and "@" in text and _BLUESKY_HINT.search(text):
        text = _BLUESKY_HANDLE.sub(f" {user} ", text)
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
