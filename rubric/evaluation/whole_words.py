"""Finds text where it is not part of a longer word, number or id."""

import re
from collections.abc import Callable
from functools import cache, lru_cache

# Scripts that are written without spaces (Thai, Chinese, Japanese) have no word boundaries.
_WORD = r"[^\W_\u0e00-\u0eff\u2e80-\ud7ff]"
_CURRENCY = "[$€£¥₹]"
_SLASH = "[/\u2044]"
# After one of these, a dash is a hyphen or marks a range, as in `TXN-5`, `3-5` and `3%-5%`.
_BEFORE_HYPHEN = rf"(?:{_WORD}|[-%°)\]])"
_MINUS = rf"(?:(?<!{_BEFORE_HYPHEN})[-\u2013]|\d[eE]-)"
# What makes the digits after it another number: a sign, or a decimal point with no digit before it.
_NUMBER_PREFIX = rf"(?:{_MINUS}{_CURRENCY}?|(?<!{_WORD})(?<![.)\]])\.)\Z"
_STARTS_AS_NUMBER = re.compile(rf"{_CURRENCY}?\.?\d")
# Two numbers and a slash. More parts make a date or a path, and each of those is a word.
_FRACTION = rf"(?<!{_WORD})(?<![/.])(?<!{_WORD}-)\d++(?:\.\d++)?{_SLASH}\d++(?![/-]{_WORD})"
_CONTEXT_LENGTH = 40

# Patterns with `_WORD` take milliseconds to compile, so a run that needs none does not.
_compiled: Callable[[str], re.Pattern[str]] = cache(re.compile)


def has_whole_word(text: str, query: str) -> bool:
    """Whether `query` is in `text` as a whole. Both must be normalised."""
    start = text.find(query)
    if start < 0:
        return False
    before, after = _boundaries(query)
    while start >= 0:
        end = start + len(query)
        if before.match(text, start) and after.match(text, end) and not _is_part_of_number(text, start, end):
            return True
        start = text.find(query, start + 1)
    return False


@lru_cache(maxsize=1024)
def _boundaries(query: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """What must be true at the query's start and end. Queries share these, which are slow to compile."""
    before = after = ""
    joiners = [joiner for joiner in "-_." if joiner in query.strip("-_.") or joiner == "_"]
    if re.match(_WORD, query[0]):
        before = f"(?<!{_WORD})" + "".join(rf"(?<!{_WORD}\{joiner})" for joiner in joiners)
    if re.match(_WORD, query[-1]):
        after = f"(?!{_WORD})" + "".join(rf"(?!\{joiner}{_WORD})" for joiner in joiners)
    if query[0].isdigit():
        before += r"(?<!\d\.)" + (r"(?<!\d,)" if re.match(r"\d{3}(?!\d)", query) else "")
    elif query[0] == "-" and _STARTS_AS_NUMBER.match(query, 1):
        before = f"(?<!{_BEFORE_HYPHEN})"
    elif re.match(r"\.\d", query):
        before = r"(?<![1-9])(?<!\d0)"
    if query[-1].isdigit():
        after += r"(?!\.0*[1-9])(?!\.0+\.\d)(?!,\d{3}(?!\d))"
    return _compiled(before), _compiled(after)


def _is_part_of_number(text: str, start: int, end: int) -> bool:
    """Whether a sign, a point or a fraction makes `text[start:end]` part of another number."""
    if _STARTS_AS_NUMBER.match(text, start, end) and _compiled(_NUMBER_PREFIX).search(
        text, max(0, start - 3), start
    ):
        return True
    if not (text[start].isdigit() or text[end - 1].isdigit()):
        return False
    fractions = _compiled(_FRACTION).finditer(text, max(0, start - _CONTEXT_LENGTH), end + _CONTEXT_LENGTH)
    return any(found.start() < edge < found.end() for found in fractions for edge in (start, end))
