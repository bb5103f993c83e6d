"""Matches a criterion against a template's fixed parts, and defines what may appear between them."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from rubric.judging.embedded.literals import contains_literal, required_literals
from rubric.judging.embedded.words import content_words, normalize_text
from rubric.model.question import Passage
from rubric.model.templates import fixed_parts, texts_between
from rubric.support.lookalikes import lookalike_replacer

FactKind = Literal["name", "words", "clause"]
"""A `name` has no plain lower-case word: `A-1042`, `Dana Reyes`. Only a `clause` may negate or join."""

FACT_KINDS: tuple[FactKind, ...] = ("name", "words", "clause")

_CHANGES_MEANING = re.compile(
    r"(?<![\w-])(?:no|not|never|none|nothing|nobody|neither|nor|without|cannot|\w+n['’]t"
    r"|and|but|or|unless|except|then|only)(?![\w-])",
    re.IGNORECASE,
)
_PLAIN_WORD = re.compile(r"\W*[^\W\d_]+(?:['’-][^\W\d_]+)*\W*")
_replace_lookalikes = lookalike_replacer()
# These say nothing of what is asked.
_FRAMING = content_words(
    "message reply response answer agent assistant model text output final must should meets satisfies "
    "following criterion criteria requirement rule check true whether"
)


def canonical_text(text: str) -> str:
    """The text with single spaces and straight quotes, which editors and spreadsheets change."""
    return _replace_lookalikes(" ".join(text.split()))


@lru_cache(maxsize=1024)
def template_parts(template: str) -> tuple[str, ...]:
    """The fixed parts. Placeholders with nothing between them count as one."""
    first, *rest = fixed_parts(canonical_text(template))
    return (first, *filter(None, rest[:-1]), *rest[-1:])


def is_template(template: str) -> bool:
    """Whether it has a placeholder, and fixed text that says what is asked. `The reply {c}.` has not."""
    parts = template_parts(template)
    words = content_words(" ".join(parts)) - _FRAMING
    return len(parts) > 1 and any(word.isalpha() for word in words)


def filled_facts(template: str, criterion: str) -> tuple[str, ...] | None:
    """The text in each placeholder, or None if the criterion does not have the template's fixed parts."""
    return texts_between(template_parts(template), canonical_text(criterion), min_length=1)


def fact_kind(fact: str) -> FactKind:
    if _CHANGES_MEANING.search(fact):
        return "clause"
    return "words" if any(word.islower() and _PLAIN_WORD.fullmatch(word) for word in fact.split()) else "name"


def shows_fact(passages: Sequence[Passage], fact: str) -> bool:
    """Whether the passages have the fact's ids and numbers, in any notation, and its other words."""
    text = normalize_text(
        " ".join(part for each in passages for part in (each.text, *(value for _, value in each.fields)))
    )
    fact = normalize_text(fact)
    literals = required_literals(fact)
    spelled = content_words(" ".join(literal.text for literal in literals))
    has_words = content_words(fact) - spelled <= content_words(text)
    return has_words and all(contains_literal(text, literal) for literal in literals)
