"""Compiles users' regular expressions with RE2, which matches in linear time."""

from collections.abc import Callable, Iterator
from typing import Any


class BadPatternError(Exception):
    """RE2 refuses a pattern. The message says why."""


def compile_pattern(pattern: str) -> Callable[[str], bool]:
    """Return a test of whether a text has a match for the pattern."""
    search = _compile(pattern, captures=False).search
    return lambda text: search(text.encode("utf-8", "replace")) is not None


def compile_extractor(pattern: str) -> Callable[[str], Iterator[str]]:
    """Return a function that yields every match in a text, or the first group of each.

    A match of no characters is skipped, and so is one in which the first group takes no part.
    """
    compiled = _compile(pattern, captures=True)
    group = min(compiled.groups, 1)

    def extract(text: str) -> Iterator[str]:
        # Given text, RE2 steps over an empty match by a character. Given bytes, it would step into one.
        # ASCII has no such characters, and as bytes it needs no conversion of offsets.
        encoded = text.encode("utf-8", "replace")
        for match in compiled.finditer(encoded if text.isascii() else encoded.decode()):
            start, end = match.span(group)
            if start >= 0 and (end > start or match.end() > match.start()):
                yield text[start:end]

    return extract


def _compile(pattern: str, captures: bool) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    options.never_capture = not captures
    try:
        return re2.compile(pattern.encode("utf-8", "replace"), options)
    except re2.error as error:
        cause = error.args[0]
        raise BadPatternError(
            cause.decode("utf-8", "replace") if isinstance(cause, bytes) else cause
        ) from None
