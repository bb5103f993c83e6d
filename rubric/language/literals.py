"""Converts string and number tokens to syntax nodes."""

import math
import re
from collections.abc import Callable
from decimal import Decimal

from rubric.language.mistakes import Mistake
from rubric.language.source import Span
from rubric.language.syntax import Expression, Invalid, Literal, Template

# Parses the expression between an f-string's braces.
ParseEmbedded = Callable[[Span, list[Mistake]], Expression]

_SECONDS: dict[str, int | Decimal] = {"": 1, "ms": Decimal("0.001"), "s": 1, "m": 60, "h": 3600, "d": 86400}
_NUMBER = re.compile(r"([0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,4})?)\s*(\w*)")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", '"': '"', "'": "'", "\\": "\\", "/": "/", "\n": ""}
_ESCAPE = r"\\(?:u[0-9a-fA-F]{4}|[\s\S])"
_IN_PLAIN_STRING = re.compile(_ESCAPE)
_IN_FORMAT_STRING = re.compile(_ESCAPE + r'|\{\{|\}\}|\{(?:[^"{}]|"(?:[^"\\\n]|\\.)*+")*+\}|[{}]')


def parse_number(text: str) -> int | float | None:
    """A number, or a duration such as `15m` in seconds."""
    match = _NUMBER.fullmatch(text)
    if not match or match[2] not in _SECONDS or not math.isfinite(float(match[1]) * 86400):
        return None
    if match[1].isdigit() and not match[2]:
        return int(match[1].lstrip("0") or "0")
    amount = Decimal(match[1]) * _SECONDS[match[2]]
    return int(amount) if match[2] and amount == int(amount) else float(amount)


def number(span: Span, mistakes: list[Mistake]) -> Expression:
    value = parse_number(span.text)
    if value is None:
        hint = "a duration ends in `ms`, `s`, `m`, `h` or `d`, and steps are written as `3 steps`"
        mistakes.append(Mistake(f"`{span.text[:40]}` is not a number or a duration", span, hint))
        return Invalid(span)
    return Literal(span, value)


def string(
    token: str, span: Span, mistakes: list[Mistake], parse_embedded: ParseEmbedded
) -> Literal | Template:
    prefix = token[0] if token[0] in "fr" else ""
    quotes = 3 if token.startswith('"""', len(prefix)) else 1
    body = token[len(prefix) + quotes : -quotes]
    if prefix == "r":
        return Literal(span, body)
    offset = span.start + len(prefix) + quotes
    parts: list[str | Expression] = []
    position = 0
    for match in (_IN_FORMAT_STRING if prefix else _IN_PLAIN_STRING).finditer(body):
        here = Span(span.source, offset + match.start(), offset + match.end())
        parts += [
            body[position : match.start()],
            _escape_or_placeholder(match[0], here, mistakes, parse_embedded),
        ]
        position = match.end()
    parts.append(body[position:])
    written = _join_surrogates("".join(p if isinstance(p, str) else f"{{{p.span.text}}}" for p in parts))
    if all(isinstance(part, str) for part in parts):
        return Literal(span, written)
    return Template(span, [part for part in parts if part != ""], written)


def _escape_or_placeholder(
    text: str, span: Span, mistakes: list[Mistake], parse_embedded: ParseEmbedded
) -> str | Expression:
    if text[0] == "\\":
        if len(text) == 6:
            return chr(int(text[2:], 16))
        if text[1] not in _ESCAPES:
            hint = 'write `\\\\` for a backslash, or use `r"…"`, as for a pattern'
            mistakes.append(Mistake(f"unknown escape `{text}`", span, hint))
        return _ESCAPES.get(text[1], text)
    if text in ("{{", "}}"):
        return text[0]
    if text in "{}":
        mistakes.append(
            Mistake(f"this `{text}` is unmatched", span, f"write `{text * 2}` for a literal brace")
        )
        return text
    return parse_embedded(Span(span.source, span.start + 1, span.end - 1), mistakes)


def _join_surrogates(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
