"""Repairs a reply whose JSON is broken by a stray quote or backslash.

json_repair returns a value for any text: it completes a cut reply, and keeps the last of two verdicts. So the
verdict or level is read from the text as written, and a repair counts only if it agrees.
"""

import re

from rubric.judging.chat.answers import answer_format
from rubric.model.question import Question

_MAX_LENGTH = 20_000
_REASONING_TAG = re.compile(r"</?(?:think|thinking|reasoning)>", re.I)
_WRITTEN_QUOTE = re.compile(r'"quote"\s*:\s*"(.*?)(?:"(?:reason|verdict|level)"\s*:|\Z)', re.I | re.DOTALL)
_ESCAPE = re.compile(r"\\u[0-9a-fA-F]{4}|\\.")


def repaired_object(text: str, start: int, question: Question) -> tuple[dict[str, list[object]], int] | None:
    """The fields of the broken object at `start`, and its end, if it is whole and has one plain answer."""
    if len(text) - start > _MAX_LENGTH:
        return None
    form = answer_format(question)
    end = max((match.end() for match in form.object_end.finditer(text, start)), default=start)
    source = text[start:end]
    if _REASONING_TAG.search(source):
        return None
    written = form.plain.search(source)
    if (
        written is None
        or len(form.any_key.findall(text, start)) != 1
        or source.count("{") > source.count("}")
    ):
        return None
    # With quotes out of place, a verdict that the judge cites cannot be distinguished from its own.
    if any(
        form.any_key.search(str(part)) for each in (*question.evidence, *question.context) for part in each
    ):
        return None
    fields = _repair(source)
    if str(fields.get(form.key)).strip().lower() != written[1].lower() or _loses_quote(source, fields):
        return None
    return {key: [value] for key, value in fields.items()}, end


def _repair(source: str) -> dict[str, object]:
    import json_repair

    try:
        value = json_repair.loads(source, skip_json_loads=True)
    except (ValueError, RecursionError):
        return {}
    return {key.lower(): each for key, each in value.items()} if isinstance(value, dict) else {}


def _loses_quote(source: str, fields: dict[str, object]) -> bool:
    """Dropping part of a quote could hide that the judge invented it."""
    kept = str(fields.get("quote", ""))
    written = " ".join(_WRITTEN_QUOTE.findall(source))
    return not all(word in kept for word in re.findall(r"\w+", _ESCAPE.sub(" ", written)))
