"""Finds where text gives a secret name its value: `"password": "X"`, `PASSWORD=X` or `--password X`.

The text is not parsed, so it may be JSON at any level of escaping, cut short, or part of a command or a log.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from rubric.support.redaction import REDACTED
from rubric.support.secrets import commands
from rubric.support.secrets.names import NAME_ENDING, is_placeholder, names_a_password, names_a_secret

_MAX_NAME_LENGTH = 64
_MAX_COLLECTION_LENGTH = 4000
_MAX_COLLECTION_DEPTH = 5
_NAME_END = re.compile(
    rf"""(?i:{NAME_ENDING})"""
    r"""(?P<link>(?P<quote>\\*+["'])?\]?[ \t]*+(?::=|=>|:|=(?!=))[ \t]*+|>| is:? |[ \t]++)"""
)
_NAME_REVERSED = re.compile(r"(?:[\w.-](?!\\)|(?![nrt])[\w.-])*+")
_QUOTE = re.compile(r"""\\*+["']""")
_SPACE = re.compile(r"(?:\s|\\++[nrt])*+")
_QUOTE_OR_BRACKET = re.compile(r"""(?<!\\)\\*+["']|[\[\]{}]""")
_KEY_END = re.compile(r"\s*+:")
_BARE_VALUE = re.compile(r"""(?:(?i:bearer|basic|token) )?([^\s"'`\\]{1,2000})""")
# What follows a value in a query, a connection string, a list or a call.
_AFTER_VALUE = re.compile(r"[&;,][\w -]{1,40}=.*|(?<![.,;:)\]}])[.,;:)\]}]+$")
_ELEMENT_TEXT = re.compile(r"[^<\n]{1,2000}+(?=</)")
_LINE_END = re.compile(r"""[ \t]*+(?:$|[\r\n"]|\\++[nr"])""")
_CODE = re.compile(r"[A-Za-z_][\w.]*[(\[].*|[A-Za-z_]+(?:\.[A-Za-z_]+)+|[(\[{].*|[|>=-]+")
_SAID = re.compile(
    r"""(\\*+["'`]|\*\*)(?P<quoted>[^\s"'`*\\]{1,200})\1|(?P<bare>[^\s"'`\\]{3,200}[^\s"'`\\.,;:)?])"""
)
_PROSE = re.compile(r"[^\d@#$%^&]*|\d{1,3}\W.*")
_IDENTIFIER = re.compile(r"[^\W\d]+")


class Assignment(NamedTuple):
    """A value at `text[start:end]`. Unless it `is_literal`, it may be a variable or a word of prose."""

    name: str
    start: int
    end: int
    is_literal: bool = True


@cache
def assignment_search() -> Callable[[bytes], object]:
    """Finds, in one pass over text or JSON, whatever may be a secret name with a value."""
    import re2

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    # In JSON, a tab is written with a backslash.
    link = r"""\\*["']|>|\]?(?:[ \t]|\\+t)*[:=]| is"""
    named = rf"{NAME_ENDING}(?:{link})|--[\w.-]*{NAME_ENDING}[ \t\\]"
    search: Callable[[bytes], object] = re2.compile(
        f"(?i:{named})|{commands.MARKERS}".encode(), options
    ).search
    return search


def may_hold_assignment(text: str) -> bool:
    return assignment_search()(text.encode("utf-8", "surrogatepass")) is not None


def assignments(text: str) -> Iterator[Assignment]:
    if not may_hold_assignment(text):
        return
    for start, end in commands.password_spans(text):
        if not is_placeholder(text[start:end]):
            yield Assignment("password", start, end)
    position = 0
    while match := _NAME_END.search(text, position):
        position = match.end()
        name = _name_before(text, match.start("link"))
        if names_a_secret(name.lstrip("-")):
            for found in _values(text, name, match):
                position = max(position, found.end)
                if not is_placeholder(text[found.start : found.end]):
                    yield found


def _name_before(text: str, end: int) -> str:
    """The name that ends here, without the `n` of an escaped line break before it."""
    name = _NAME_REVERSED.match(text[max(0, end - _MAX_NAME_LENGTH) : end][::-1])
    return name[0][::-1] if name else ""


def _values(text: str, name: str, match: re.Match[str]) -> Iterator[Assignment]:
    link, start, is_key = match["link"], match.end(), match["quote"] is not None
    if link == ">":
        if content := _ELEMENT_TEXT.match(text, start):
            yield Assignment(name, *content.span())
        return
    if link.startswith(" is"):
        # In prose, only quotes or a mix of characters tell a password from "wrong" or "required".
        said = _SAID.match(text, start) if names_a_password(name) else None
        if said and (said["quoted"] or not _PROSE.fullmatch(said["bare"])):
            yield Assignment(name, *said.span("quoted" if said["quoted"] else "bare"))
        return
    if link.isspace() and (not name.startswith("--") or text.startswith("-", start)):
        return
    if is_key and (space := _SPACE.match(text, start)):
        start = space.end()
    if quote := _QUOTE.match(text, start):
        end, is_closed = _string_end(text, quote)
        # In `input("Password: ")`, the quote closes a string.
        if is_key or ((is_closed or end == len(text)) and text[quote.end() : quote.end() + 1] not in " ),;"):
            yield Assignment(name, quote.end(), end)
    elif is_key and text.startswith(("[", "{"), start) and not text.startswith(REDACTED, start):
        yield from _strings_in_collection(text, start)
    elif bare := _BARE_VALUE.match(text, start):
        yield from _bare_value(text, name, link, bare)


def _bare_value(text: str, name: str, link: str, bare: re.Match[str]) -> Iterator[Assignment]:
    value = _AFTER_VALUE.sub("", bare[1])
    if REDACTED[:-1] in value or _CODE.fullmatch(value) or is_placeholder(bare[1]):
        return
    is_shell = name.startswith("--") or (link == "=" and name.isupper())
    is_literal = is_shell or not _IDENTIFIER.fullmatch(value)
    if is_literal or (not names_a_secret(value) and (link == "=" or _LINE_END.match(text, bare.end()))):
        yield Assignment(name, bare.start(1), bare.start(1) + len(value), is_literal)


def _string_end(text: str, quote: re.Match[str]) -> tuple[int, bool]:
    """Where the string that this quote opens ends, and whether it is closed before its line is."""
    closing = _closing_quote(len(quote[0]) - 1, quote[0][-1]).search(text, quote.end())
    if closing is None:
        return len(text), False
    return (closing.start(), False) if closing[0] == "\n" else (closing.end() - len(quote[0]), True)


@lru_cache(maxsize=32)
def _closing_quote(escapes: int, quote: str) -> re.Pattern[str]:
    """A quote with as many backslashes as the opening one, after any number of escaped backslashes."""
    return re.compile(rf"(?<!\\)(?:\\{{{2 * escapes + 2}}})*+\\{{{escapes}}}{quote}|\n")


def _strings_in_collection(text: str, position: int) -> Iterator[Assignment]:
    """The strings of the list or map that starts here, other than its keys."""
    depth, limit = 0, position + _MAX_COLLECTION_LENGTH
    while mark := _QUOTE_OR_BRACKET.search(text, position, limit):
        position = mark.end()
        if mark[0] in "[]{}":
            depth += 1 if mark[0] in "[{" else -1
            if not 0 < depth <= _MAX_COLLECTION_DEPTH:
                return
            continue
        end, _ = _string_end(text, mark)
        position = end + len(mark[0])
        if not _KEY_END.match(text, position):
            yield Assignment("", mark.end(), end)
