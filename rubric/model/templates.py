"""The notation of a criterion's template: `Names {task.txn} as the cause.` A brace of its own is doubled."""

import re
from collections.abc import Sequence

_PIECE = re.compile(r"\{\{|\}\}|\{[^{}]*\}|[^{}]+|.", re.DOTALL)


def fixed_text(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def placeholder(source: str) -> str:
    return "{" + source.replace("{", "(").replace("}", ")") + "}"


def fixed_parts(template: str) -> list[str]:
    """The text before, between and after the placeholders."""
    parts = [""]
    for piece in _PIECE.findall(template):
        if piece in ("{{", "}}"):
            parts[-1] += piece[0]
        elif _is_placeholder(piece):
            parts.append("")
        else:
            parts[-1] += piece
    return parts


def placeholders(template: str) -> list[str]:
    return list(filter(_is_placeholder, _PIECE.findall(template)))


def _is_placeholder(piece: str) -> bool:
    return piece.startswith("{") and piece.endswith("}")


def texts_between(parts: Sequence[str], text: str, min_length: int = 0) -> tuple[str, ...] | None:
    """What stands between a template's fixed parts in the text. None if the text does not have them."""
    if len(parts) == 1:
        return () if text == parts[0] else None
    first, *middle, last = parts
    if not (text.startswith(first) and text[len(first) :].endswith(last)):
        return None
    rest, found = text[len(first) :].removesuffix(last), []
    for part in middle:
        if (end := rest.find(part, min_length)) < 0:
            return None
        found.append(rest[:end])
        rest = rest[end + len(part) :]
    return (*found, rest) if len(rest) >= min_length else None
