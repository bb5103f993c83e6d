"""`field_contains`: some value contains a text."""

from rubric.evaluation.descriptions import describe, show
from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Explanation, Function
from rubric.evaluation.functions.searching import BLANK, all_scalars, any_scalar, blank_text_mistakes
from rubric.evaluation.similarity import nearest_excerpt
from rubric.evaluation.text import as_text, normalised
from rubric.evaluation.values import Member, Truth
from rubric.evaluation.whole_words import has_whole_word
from rubric.language.meanings import ValueSearch
from rubric.language.signatures import Parameter, Signature, Takes


def field_contains(
    frame: Frame, values: list[Member], text: str, whole: bool = False, case: bool = False, ignore: str = ""
) -> Truth:
    ignored = normalised(ignore, case)

    def prepare(raw: str) -> str:
        raw = normalised(raw, case)
        for char in ignored:
            raw = raw.replace(char, "")
        return raw

    query = prepare(text)
    if not query.strip():
        return BLANK

    def contains_query(value: object) -> bool:
        if value is None:
            return False
        searched = prepare(as_text(value))
        return query in searched and (not whole or has_whole_word(searched, query))

    return any_scalar(frame, values, contains_query)


def _expects(_: list[Member], text: str, whole: bool = False, **__: object) -> str:
    return show(text) + (" as a whole word" if whole else "")


def _explain(_: Frame, values: list[Member], text: str, whole: bool = False, **__: object) -> Explanation:
    expected = _expects(values, text, whole)
    nearest, excerpt = values[0], None
    if candidates := list(all_scalars(values)):
        index, excerpt = nearest_excerpt(text, [as_text(member.value) for member in candidates])
        nearest = candidates[index]
    return Explanation(
        "no_match", f"no value contains {expected}", expected, describe(nearest, excerpt), nearest
    )


FIELD_CONTAINS = Function(
    Signature(
        "field_contains",
        "True if any value contains the text, ignoring case and after Unicode normalisation.",
        (Parameter("values", Takes.VALUES), Parameter("text", Takes.TEXT)),
        (
            Parameter(
                "whole",
                Takes.FLAG,
                "Match only a whole word, number or id: `TXN-99` is not in `TXN-9908`, nor `5` in `-5`.",
            ),
            Parameter("case", Takes.FLAG, "Letter case must match."),
            Parameter("ignore", Takes.TEXT, 'Characters to remove from both sides first, such as `","`.'),
        ),
        validate=lambda call, _: blank_text_mistakes(call),
        meaning=ValueSearch("substring"),
    ),
    field_contains,
    explain=_explain,
    expects=_expects,
)
