"""Whether a place in a text lies within a word or a number, where a quote may not start or end."""

import re
import unicodedata
from functools import lru_cache

_LOOKED_AT = 16
_LONGEST_JOIN = 6
_GONE = "\0"
# Emphasis and invisible characters do not part a word, and JSON's escaped line break does.
_UNSEEN = re.compile(
    r"\*\*+|(?<![^\W_])\*|\*(?![^\W_])|[_`\u00ad\u200b-\u200f\u2060\ufeff]|(?<=-)\[|(?P<escape>\\[nrt])"
    r"|\\u(?P<code>[0-9a-f]{4})"
)
# Between words an en dash is a pause, unless it stands for the hyphen of a prefix or a suffix.
_EN_DASH = re.compile(
    r"""\b(?:non|un|in|im|ir|il|dis|mis|anti|de|ex|re|pre|post|semi|sub|quasi|pseudo)\0*\u2013
      | (?<![\d\0])(?P<pause>\0*\u2013)(?=\0*[^\W\d])(?!\0*(?:free|less|proof)\b)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_MARKS = {
    "-": "-\u2010\u2011\u2012\u2013\u2212\uff0d",
    "~": "\u2014\u2015\u301c\uff5e",
    "'": "'\u2019\u02bc",
    "%": "%\u2030\uff05",
    "/": "/\u2044",
    ".": ".\u066b\uff0e",
    ",": ",\u066c",
    ":": ":",
    "n": "nN",
    "t": "tT",
}
_SHAPES = {each: shape for shape, characters in _MARKS.items() for each in characters}
# In a text's shape, 9 is any digit, $ any currency, ~ a long dash, and a any letter but n and t.
_JOINED = re.compile(
    r"""(?<!9)9{1,3}\ 999(?!9)              # 1 500
      | (?!(?<=999)(?<![.$]999)9\ [-~]\ \$?9{1,3}(?![ant9]|[.,:]9|\ 999))    # 4812 - 5 falls too far for a range
        9\ ?%?\ ?[-~]\ ?\$?9                # 2-3, 10% - 20%, $2-$3
      | 9[.,:/']9 | 9\ ?% | 9\^             # 1,500, 5/10, 50%, a power
      | (?<!-)-\$?\.?9 | (?<![ant9.])\.9    # -$50, .5
      | [ant9]-[ant9] | n't(?![ant9])       # non-refundable, can't
      | (?!9t9|(?<=9)t9)[ant9]{2}           # the T between a date and its time parts them
    """,
    re.VERBOSE,
)


def cuts_a_word(text: str, at: int) -> bool:
    if not 0 < at < len(text):
        return False
    if _shape(text[at - 1]) == _shape(text[at]) == "a" and text[at - 2 : at] != "\\r":
        return True
    start = max(0, at - _LOOKED_AT)
    around = _EN_DASH.sub(_long_if_a_pause, _UNSEEN.sub(_masked, text[start : at + _LOOKED_AT]))
    before, after = ("".join(map(_shape, side)) for side in (around[: at - start], around[at - start :]))
    joins = (_JOINED.match(before + after, place) for place in range(max(0, len(before) - _LONGEST_JOIN), len(before)))
    return any(join and join.end() > len(before) for join in joins)


def _masked(unseen: re.Match[str]) -> str:
    if unseen["code"]:
        character = chr(int(unseen["code"], 16))
        return character * len(unseen[0]) if character.isalpha() else unseen[0]
    return ("\n" if unseen["escape"] else _GONE) * len(unseen[0])


def _long_if_a_pause(dash: re.Match[str]) -> str:
    return dash[0].replace("\u2013", "\u2014") if dash["pause"] else dash[0]


@lru_cache(maxsize=8192)
def _shape(character: str) -> str:
    """Scripts with letter case put spaces between words. In others, such as Chinese, a word may end anywhere."""
    if character == _GONE:
        return ""
    if "\u0300" <= character <= "\u036f":
        return "a"
    by_category = {"Lu": "a", "Ll": "a", "Lt": "a", "Nd": "9", "No": "^", "Sc": "$", "Zs": " "}
    return _SHAPES.get(character) or by_category.get(unicodedata.category(character), "?")
