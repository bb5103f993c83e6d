"""Compares criteria with their templates, to distinguish a rewording from a new fact or condition."""

import re
from collections.abc import Sequence
from functools import lru_cache

from rubric.model.question import Question
from rubric.model.templates import fixed_parts, fixed_text, placeholders, texts_between

_NUMBER_OR_ID = re.compile(r"(?<![\w-])[\w-]*\d[\w-]*")

Facts = dict[str, str]


def condition_of(question: Question, criteria: Sequence[str]) -> str | None:
    """The one of a check's `criteria` that the question was made from. None if that is not certain."""
    if len(set(criteria)) == 1:
        return criteria[0]
    if (written := question.template or fixed_text(question.criterion)) in criteria:
        return written
    fitting = {template for template in criteria if facts_in(question.criterion, template) is not None}
    return fitting.pop() if len(fitting) == 1 else None


def facts_in(criterion: str, template: str) -> Facts | None:
    """The text that fills each placeholder. None if the criterion does not fit the template."""
    names, parts = _parsed(template)
    facts = texts_between(parts, criterion)
    return None if facts is None else dict(zip(names, facts, strict=True))


@lru_cache(maxsize=256)
def _parsed(template: str) -> tuple[list[str], list[str]]:
    return placeholders(template), fixed_parts(template)


def has_same_facts(old: str, old_template: str | None, new: str, new_template: str) -> bool:
    """Whether two wordings are about the same things. One may add facts or drop them, but not do both.

    Without the old template, a fact that looks added may have replaced another, so none may be added.
    """
    new_facts = facts_in(new, new_template)
    if new_facts is None or _replaces_a_number(old, new):
        return False
    adds = any(not _mentions(old, fact) for fact in new_facts.values())
    old_facts = None if old_template is None else facts_in(old, old_template)
    if old_facts is None:
        return not adds
    if any(old_facts[name] != new_facts[name] for name in old_facts.keys() & new_facts.keys()):
        return False
    return not (adds and any(not _mentions(new, fact) for fact in old_facts.values()))


def _replaces_a_number(old: str, new: str) -> bool:
    """An id or a number is a fact even where the rubric spells it out."""
    before, after = (set(_NUMBER_OR_ID.findall(text.casefold())) for text in (old, new))
    return bool(before - after and after - before)


def _mentions(text: str, fact: str) -> bool:
    return re.search(rf"(?<![\w-]){re.escape(fact.casefold())}(?![\w-])", text.casefold()) is not None
