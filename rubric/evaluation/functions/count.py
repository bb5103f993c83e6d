"""`count`: the number of members."""

import math

from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Function
from rubric.evaluation.values import ABSENT, ABSENT_MEMBERS, Absent, Member, NumberRange, doubts_of
from rubric.language.check_calls import TEXT_LENGTH_HINT
from rubric.language.meanings import MemberCount
from rubric.language.mistakes import Mistake
from rubric.language.shapes import Kind, Shape
from rubric.language.signatures import Parameter, Signature, Takes
from rubric.language.syntax import Call, Expression
from rubric.model.unknown import merge


def count(frame: Frame, members: list[Member]) -> int | NumberRange | Absent:
    if members is ABSENT_MEMBERS:
        return ABSENT
    frame.witnesses += members
    doubts = doubts_of(members)
    if not doubts:
        return len(members)
    # Content that could not be read may hide any number of events.
    is_unbounded = any(member.event and member.event.doubt is not None for member in members)
    return NumberRange(len(members) - len(doubts), math.inf if is_unbounded else len(members), merge(doubts))


def _validate(call: Call, shapes: dict[Expression, Shape]) -> list[Mistake]:
    if shapes[call.arguments[0]].alone().kind is not Kind.TEXT:
        return []
    message = "this counts the number of texts (0 or 1), not the length of the text"
    return [Mistake(message, call.span, TEXT_LENGTH_HINT, "warning")]


COUNT = Function(
    Signature(
        "count",
        "Returns the number of events or items.",
        (Parameter("items", Takes.COLLECTION),),
        returns=lambda _: Shape(Kind.NUMBER, inexact=True),
        validate=_validate,
        meaning=MemberCount(),
    ),
    count,
)
