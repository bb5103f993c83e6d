"""The notation of a criterion's template: `Names {task.txn} as the cause.` A brace of its own is doubled."""

import re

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
        elif piece.startswith("{") and len(piece) > 1:
            parts.append("")
        else:
            parts[-1] += piece
    return parts
