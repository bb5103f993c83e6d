"""`field_semantic_score`: the level at which the judge finds a criterion met, as a number from 0 to 1."""

from typing import Unpack

from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Function
from rubric.evaluation.functions.questions import (
    JUDGE_OPTIONS,
    JUDGE_PARAMETERS,
    JudgeCallOptions,
    build_question,
    find_judgement,
    judge_option_mistakes,
)
from rubric.evaluation.python_values import nested_unknown
from rubric.evaluation.values import TYPE_MISMATCH, Member, NumberRange
from rubric.language.meanings import JudgedLevel
from rubric.language.mistakes import Mistake
from rubric.language.shapes import Kind, Shape
from rubric.language.signatures import Parameter, Signature, Takes
from rubric.language.syntax import Call, Expression, ListOf, Literal
from rubric.model.levels import DEFAULT_LEVELS, levels_problem
from rubric.model.unknown import Unknown
from rubric.support.jsontext import Json

_LEVELS_HINT = 'name them lowest first, as in `levels=["no", "partly", "yes"]`'
_MAY_BE_A_LIST = (Kind.ANY, Kind.LIST, Kind.VALUES)


def field_semantic_score(
    frame: Frame,
    values: list[Member],
    criterion: str,
    levels: Json = DEFAULT_LEVELS,
    **options: Unpack[JudgeCallOptions],
) -> float | NumberRange | Unknown:
    names = DEFAULT_LEVELS if levels is DEFAULT_LEVELS else _read_levels(levels)
    if isinstance(names, Unknown):
        return names
    question = build_question(values, criterion, **options)
    if isinstance(question, Unknown):
        return question
    question = question._replace(levels=names)
    judgement = find_judgement(frame, question)
    steps = len(names) - 1
    if isinstance(judgement, Unknown):
        answer = frame.answers.get(question)
        if answer is None or not answer.record.level_range:
            return judgement
        frame.witnesses += values
        low, high = answer.record.level_range
        return NumberRange((low - 1) / steps, (high - 1) / steps, judgement)
    assert judgement.record.level is not None
    frame.witnesses += values
    return (judgement.record.level - 1) / steps


def _read_levels(levels: Json) -> tuple[str, ...] | Unknown:
    if (unknown := nested_unknown(levels)) is not None:
        return unknown
    if problem := levels_problem(levels):
        return Unknown(TYPE_MISMATCH, problem)
    return tuple(map(str, levels))


def _validate(call: Call, shapes: dict[Expression, Shape]) -> list[Mistake]:
    mistakes = judge_option_mistakes(call, shapes)
    for option in call.options:
        if option.name.text == "levels" and (problem := _written_problem(option.value, shapes)):
            mistakes.append(Mistake(problem, option.value.span, _LEVELS_HINT))
    return mistakes


def _written_problem(levels: Expression, shapes: dict[Expression, Shape]) -> str | None:
    if not isinstance(levels, ListOf):
        return None if shapes[levels].alone().kind in _MAY_BE_A_LIST else levels_problem(None)
    # A computed item is replaced by a unique placeholder text.
    return levels_problem(
        [item.value if isinstance(item, Literal) else f"\0{index}" for index, item in enumerate(levels.items)]
    )


FIELD_SEMANTIC_SCORE = Function(
    Signature(
        "field_semantic_score",
        "Returns the judge's rating of the criterion, from 0 for the first of `levels` to 1 for the last. "
        "The median vote is used. With no text to judge, the check fails.",
        JUDGE_PARAMETERS,
        (
            Parameter(
                "levels", Takes.DATA, 'Two or more texts, lowest first: `["no", "partly", "yes"]` by default.'
            ),
            *JUDGE_OPTIONS,
        ),
        returns=lambda _: Shape(Kind.NUMBER, inexact=True),
        validate=_validate,
        asks_judge=True,
        meaning=JudgedLevel(),
    ),
    field_semantic_score,
)
