"""HTML left in posts by the sites and APIs that they came through."""

import re
from html import unescape
from html.entities import html5

# APIs escape twice at times. The semicolon is required: without it "&paracetamol" would begin with a pilcrow.
_ENTITY = re.compile(r"&(?:amp;)*(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|[a-zA-Z][a-zA-Z0-9]{1,31};|amp\b)")
_INLINE = "a|abbr|b|big|cite|code|del|em|font|i|ins|mark|s|small|span|strike|strong|sub|sup|tt|u|wbr"
_BLOCK = (
    "article|aside|blockquote|body|br|button|center|dd|div|dl|dt|figcaption|figure|footer|h[1-6]|head|header|hr|html"
    "|iframe|img|li|link|meta|ol|p|pre|section|source|table|tbody|td|th|thead|time|title|tr|ul|video"
)
# Only real tags, with real attributes: "temp <100 but >99", "<3" and "<sigh>" are the writer's own words.
_TAG = re.compile(
    rf"<(?:/?(?:(?P<inline>{_INLINE})|{_BLOCK})(?:\s++[\w:-]++\s*+=[^<>]*+|\s*+/?)>"
    r"|(?P<hidden>script|style)\b[^<>]*+>[^<]*+</(?P=hidden)>|!--[^<>]*-->|!doctype[^<>]*+>)",
    re.IGNORECASE,
)


def strip_html(text: str) -> str:
    """Decode entities and remove tags."""
    if "&" in text:
        text = _ENTITY.sub(_decode, text)
    return _TAG.sub(_gap, text) if "<" in text else text


def _decode(entity: re.Match[str]) -> str:
    name = entity[1]
    return unescape(f"&{name}") if name[0] == "#" else html5.get(name, f"&{name}")


def _gap(tag: re.Match[str]) -> str:
    if tag[0].lower() == "<sup>":
        return "^"  # Or ten to the ninth would read as 109.
    return "" if tag["inline"] else " "
