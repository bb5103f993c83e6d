"""Infers templates for labels that do not name one.

Merging two behaviours would train one classifier on both, so only a sure fact becomes a placeholder:
an id or a number, or words that the passing texts themselves repeat, or a name or quotation with many values.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from rubric.judging.embedded.template_matching import fact_kind, is_template, shows_fact
from rubric.model.question import Passage
from rubric.model.templates import fixed_text, placeholder

_MIN_CRITERIA = 3
_MIN_PLAIN_VALUES = 5
_MANY_VALUES = 20
_MIN_SHOWN = 0.8
_MAX_PLAIN_WORDS = 3
_MAX_TOKENS = 200

_TOKEN = re.compile(r'"[^"]+"|“[^”]+”|`[^`]+`|[#@$€£¥/]?\w+(?:(?:[-./@:\'’]|,(?=\d))\w+)*%?|\s+|.')
_VALUE = re.compile(r"\d|\w[_@]\w|^[#@/]\w|\w\w\.[a-z]{2,4}$")
# A noun follows these, so what follows them is not the criterion's verb.
_BEFORE_A_NOUN = re.compile(r"(?:\b(?:the|an?|their|its|of|in|at|on|for|from|about|as)|['’]s) $")

PassingTexts = Mapping[str, Sequence[Sequence[Passage]]]
"""For each criterion, the evidence and context of each case that is labelled `pass`."""


class _Split(NamedTuple):
    """A criterion, as possible facts and the text around them. `plain` is the index of a lower-case fact."""

    criterion: str
    fixed: tuple[str, ...]
    facts: tuple[str, ...]
    plain: int | None = None


def infer_templates(passing: PassingTexts) -> dict[str, str]:
    """The template of each criterion that has one."""
    templates: dict[str, str] = {}
    families: dict[tuple[tuple[str, ...], int | None], list[_Split]] = defaultdict(list)
    for criterion in sorted(passing):
        for split in _splits(criterion):
            families[split.fixed, split.plain].append(split)
    # The largest family first, and of two alike, the one that keeps more text fixed.
    for family in sorted(families.values(), key=lambda each: (-len(each), -len("".join(each[0].fixed)))):
        free = [split for split in family if split.criterion not in templates]
        if len(free) >= _MIN_CRITERIA and (template := _template_of(free, passing)):
            templates |= dict.fromkeys((split.criterion for split in free), template)
    return templates


def _splits(criterion: str) -> Iterator[_Split]:
    """The criterion with its ids, names and quotations taken out, and then with one more short phrase."""
    tokens = _TOKEN.findall(criterion)
    if len(tokens) > _MAX_TOKENS:
        return
    marks = [_looks_like_a_fact(tokens, index) for index in range(len(tokens))]
    if ":" in tokens and any(len(token) > 2 and token[0] in '"“' for token in tokens):
        # As in `Answers "…". Accepted answers: …`.
        start = len(tokens) - tokens[::-1].index(":") + 1
        if any(marks[: start - 2]):
            marks[start:] = [True] * len(marks[start:])
    if any(marks):
        yield _split(criterion, tokens, marks)
    for start in range(1, len(tokens)):
        if not _BEFORE_A_NOUN.search("".join(tokens[max(0, start - 2) : start])):
            continue
        for end in range(start + 1, min(start + 2 * _MAX_PLAIN_WORDS, len(tokens) + 1), 2):
            if marks[end - 1] or not tokens[end - 1][0].isalpha():
                break
            split = _split(criterion, tokens, [*marks[:start], *[True] * (end - start), *marks[end:]])
            yield split._replace(plain=len(_split(criterion, tokens[:start], marks[:start]).facts))
            if tokens[end : end + 1] != [" "]:
                break


def _looks_like_a_fact(tokens: Sequence[str], index: int) -> bool:
    token = tokens[index]
    if (len(token) > 2 and token[0] in '"“`') or _VALUE.search(token):
        return True
    starts_sentence = index < 2 or tokens[index - 2] in ".:!?"
    return token[0].isupper() and not starts_sentence and fact_kind(token) == "name"


def _split(criterion: str, tokens: Sequence[str], marks: Sequence[bool]) -> _Split:
    joined = [
        mark
        or (tokens[index] == " " and 0 < index < len(marks) - 1 and marks[index - 1] and marks[index + 1])
        for index, mark in enumerate(marks)
    ]
    fixed, facts = [""], []
    for is_fact, run in groupby(zip(joined, tokens, strict=True), key=lambda pair: pair[0]):
        text = "".join(token for _, token in run)
        if is_fact:
            facts.append(text)
            fixed.append("")
        else:
            fixed[-1] = text
    return _Split(criterion, tuple(fixed), tuple(facts))


def _template_of(family: Sequence[_Split], passing: PassingTexts) -> str | None:
    first = family[0]
    template = fixed_text(first.fixed[0])
    for index, after in enumerate(first.fixed[1:]):
        if len({split.facts[index] for split in family}) == 1:
            template += fixed_text(first.facts[index])
        elif _is_fact(family, index, passing):
            template += placeholder("…")
        else:
            return None
        template += fixed_text(after)
    return template if is_template(template) else None


def _is_fact(family: Sequence[_Split], index: int, passing: PassingTexts) -> bool:
    values = {split.facts[index] for split in family}
    if index == family[0].plain:
        if len(values) < _MIN_PLAIN_VALUES or "clause" in map(fact_kind, values):
            return False
    elif len(values) >= _MANY_VALUES or all(
        _VALUE.search(value) and fact_kind(value) == "name" for value in values
    ):
        return True
    elif len(values) < _MIN_CRITERIA:
        return False
    shown = [shows_fact(texts, split.facts[index]) for split in family for texts in passing[split.criterion]]
    return bool(shown) and sum(shown) >= _MIN_SHOWN * len(shown)
