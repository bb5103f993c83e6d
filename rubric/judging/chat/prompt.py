"""Builds the chat messages for a question."""

import re
from hashlib import sha256
from pathlib import Path
from typing import Literal, TypedDict

from rubric.inputs.text import read_text
from rubric.judging.judgement import question_key
from rubric.judging.profile import Profile
from rubric.judging.voter import Fault
from rubric.model.question import Passage, Question
from rubric.support.errors import RubricError
from rubric.support.resources import JUDGES

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_QUOTE_NEEDED = "A pass needs a quote: it may not be empty."
_LEVEL_QUOTE_NEEDED = "A level above 1 needs a quote: it may not be empty."
_LEVEL_FORMAT = """Choose one of the levels; give no verdict. Reply with one JSON object and nothing else:
{{"reason": "...", "quote": "...", "level": N}}
N is the level's number, not its text: a whole number from 1 to {top}."""


class PromptMessage(TypedDict):
    role: Literal["system", "user"]
    content: str


def read_instructions(profile: Profile) -> str:
    path = JUDGES / "prompt.txt"
    if profile.prompt is not None:
        path = (profile.path.parent if profile.path else Path()) / profile.prompt
    instructions = read_text(path).strip()
    if not instructions:
        raise RubricError(f"the judge's prompt `{path}` is empty")
    return instructions


def instructions_for_levels(instructions: str) -> str:
    """A profile's own prompt is also used for questions with levels, which state their own reply format.

    The choice depends on the text, not the path, so judges with one fingerprint make the same requests.
    """
    is_default = instructions == read_text(JUDGES / "prompt.txt").strip()
    return read_text(JUDGES / "level_prompt.txt").strip() if is_default else instructions


def without_surrogates(text: str) -> str:
    """Replace lone surrogates, which UTF-8 cannot encode."""
    return text if text.isascii() else _LONE_SURROGATE.sub("\ufffd", text)


def messages(instructions: str, question: Question, rejected: Fault | None = None) -> list[PromptMessage]:
    suffix = _tag_suffix(question)
    parts = [_tagged("criterion", suffix, question.criterion)]
    if question.levels:
        parts.append(_tagged("levels", suffix, _levels(question.levels)))
    if question.context:
        parts.append(_tagged("context", suffix, _items(question.context, suffix)))
    parts.append(_tagged("evidence", suffix, _items(question.evidence, suffix)))
    if question.levels:
        parts.append(_LEVEL_FORMAT.format(top=len(question.levels)))
    if question.quote:
        parts.append(_LEVEL_QUOTE_NEEDED if question.levels else _QUOTE_NEEDED)
    if rejected:
        parts.append(f"An earlier reply could not be used: {rejected.reason}. Keep to the format.")
    return [
        {"role": "system", "content": instructions},
        {"role": "user", "content": without_surrogates("\n\n".join(parts))},
    ]


def _tag_suffix(question: Question) -> str:
    """A tag suffix that the question's text does not contain, so it cannot open or close a section."""
    text = repr(question)
    suffix = question_key(question)[:8]
    while suffix in text:
        suffix = sha256(suffix.encode()).hexdigest()[:8]
    return suffix


def _tagged(name: str, suffix: str, body: str, attributes: str = "") -> str:
    return f"<{name}-{suffix}{attributes}>\n{body}\n</{name}-{suffix}>"


def _levels(levels: tuple[str, ...]) -> str:
    """One line each, so that a level's own text cannot look like another level."""
    return "\n".join(f"{number}. {' '.join(level.split())}" for number, level in enumerate(levels, 1))


def _items(passages: tuple[Passage, ...], suffix: str) -> str:
    items = []
    for number, (text, fields) in enumerate(passages, 1):
        lines = [f"<field-{suffix}>{name}: {value}</field-{suffix}>" for name, value in fields]
        items.append(_tagged("item", suffix, "\n".join([*lines, text]), f' number="{number}"'))
    return "\n".join(items)
