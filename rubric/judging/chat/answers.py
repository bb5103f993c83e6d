"""The answer in a chat model's reply: a verdict, or a level for a question that has levels."""

import re
from collections.abc import Callable
from typing import NamedTuple

from rubric.model.levels import fold_level
from rubric.model.question import Question

Answer = str | int
"""`pass`, `fail`, or the number of a level."""


class AnswerFormat(NamedTuple):
    """How an answer is written.

    Attributes:
        key: Its key in the reply's JSON.
        read: Converts a value to an answer, or returns None.
        stated: Finds a value in prose.
        opening: Matches the start of a reply's object.
        any_key: Finds the key, however it is quoted.
        plain: Finds the value in an object that is broken elsewhere.
        object_end: Finds where such an object may end.
    """

    key: str
    read: Callable[[object, Question], Answer | None]
    stated: re.Pattern[str]
    opening: re.Pattern[str]
    any_key: re.Pattern[str]
    plain: re.Pattern[str]
    object_end: re.Pattern[str]


def answer_format(question: Question) -> AnswerFormat:
    return _LEVEL if question.levels else _VERDICT


def response_format(kind: str, top: int) -> dict[str, object] | None:
    """A request's `response_format`. `top` is the number of levels, and 0 for a verdict."""
    if kind != "json_schema":
        return None if kind == "text" else {"type": kind}
    properties: dict[str, object] = {"reason": {"type": "string"}, "quote": {"type": "string"}}
    if top:
        properties["level"] = {"type": "integer", "enum": list(range(1, top + 1))}
    else:
        properties["verdict"] = {"type": "string", "enum": ["pass", "fail"]}
    schema = {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }
    return {"type": kind, "json_schema": {"name": "vote", "strict": True, "schema": schema}}


def _read_verdict(value: object, _: Question) -> str | None:
    word = value.strip().lower() if isinstance(value, str) else ""
    return word if word in ("pass", "fail") else None


def _read_level(value: object, question: Question) -> int | None:
    names = list(map(fold_level, question.levels))
    if isinstance(value, str) and re.fullmatch("[0-9]{1,9}", text := value.strip()):
        # Among levels named "0", "1" and "2", the text "1" could be a name or a number.
        value = None if text in names and names.index(text) + 1 != int(text) else int(text)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return int(value) if 1 <= value <= len(names) and value % 1 == 0 else None


def _format(
    key: str, read: Callable[[object, Question], Answer | None], word: str, value: str, last: str
) -> AnswerFormat:
    patterns = (
        rf"""{key}[\s"'*]*[:=][\s"'*]*({word})\b""",
        rf'\{{\s*"(?:reason|quote|{key})"\s*:',
        rf"""{key}\\?["']\s*:""",
        rf'(?:\A\{{|"\s*,)\s*"{key}"\s*:\s*{value}\s*(?:,\s*"\w+"\s*:|(?:,\s*)?\}}\Z)',
    )
    stated, opening, any_key, plain = (re.compile(pattern, re.IGNORECASE) for pattern in patterns)
    return AnswerFormat(key, read, stated, opening, any_key, plain, re.compile(rf"(?:{last})\s*(?:,\s*)?\}}"))


_VERDICT = _format("verdict", _read_verdict, "pass|fail", r'"\s*(pass|fail)\s*"', '"|null')
_LEVEL = _format("level", _read_level, "[0-9]+", "([0-9]+)", '"|null|[0-9]')
