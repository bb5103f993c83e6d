"""`sum`, `min`, `max`, `abs` and `round`."""

import math
from collections.abc import Callable, Iterable, Sequence
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import reduce

from rubric.evaluation.arithmetic import add, as_decimal
from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Function
from rubric.evaluation.operands import Operand, with_number_hint
from rubric.evaluation.sizes import NUMBER_TOO_LARGE
from rubric.evaluation.values import (
    ABSENT,
    ABSENT_MEMBERS,
    TYPE_MISMATCH,
    Absent,
    Member,
    as_list,
    is_finite,
    is_number,
    kind_of,
)
from rubric.language.meanings import Magnitude
from rubric.language.mistakes import Mistake
from rubric.language.shapes import Kind, Shape
from rubric.language.signatures import Parameter, Signature, Takes, one
from rubric.language.syntax import Call, Expression
from rubric.model.unknown import NO_EVIDENCE, Unknown, merge
from rubric.support.cell import value_of

_MAX_DIGITS = 300
_ROUNDING = Context(prec=2 * _MAX_DIGITS + 1, rounding=ROUND_HALF_UP)
_NO_NUMBERS = Unknown(NO_EVIDENCE, "there are no numbers")
_HINTS = {
    Kind.TRUTH: "to count those that are true, write `count(XS where …)`",
    Kind.TEXT: "read each with `number`, as in `[number(t) for t in …]`",
    Kind.EVENT: "name a field, as in `calls.args.amount`",
}


def checked_number(function: str, value: object) -> float | Unknown:
    """The value as a finite number, or why `function` cannot take it."""
    value = value_of(value)
    if type(value) is Unknown or is_finite(value):
        return value
    if is_number(value) and abs(value) < math.inf:
        return NUMBER_TOO_LARGE
    found = str(value) if is_number(value) else kind_of(value)
    return Unknown(TYPE_MISMATCH, f"`{function}` needs a number, found {found}")


def _numbers(function: str, values: Iterable[object]) -> list[float] | Unknown:
    checked = [checked_number(function, value) for value in values if value is not ABSENT]
    numbers = [number for number in checked if not isinstance(number, Unknown)]
    return numbers if len(numbers) == len(checked) else merge(n for n in checked if isinstance(n, Unknown))


def total(frame: Frame, members: list[Member]) -> float | Unknown | Absent:
    if members is ABSENT_MEMBERS:
        return ABSENT
    values = as_list(members)
    numbers = values if isinstance(values, Unknown) else _numbers("sum", values)
    if isinstance(numbers, Unknown):
        return numbers
    frame.witnesses += members
    return checked_number("sum", reduce(lambda left, right: add(left, "+", right), numbers, 0))


def _name_the_argument(unknown: Unknown, operands: Sequence[Operand], values: Sequence[object]) -> Unknown:
    """Say which list was empty, or which value was text."""
    if len(values) > 1:
        return with_number_hint(unknown, operands, values)
    operand, items = operands[0], values[0]
    if unknown is _NO_NUMBERS:
        return Unknown(NO_EVIDENCE, f"there are no numbers in `{operand.source}`")
    if unknown.code == TYPE_MISMATCH and type(items) is list:
        found = [item.value if type(item) is Member else item for item in items]
        other = next((item for item in found if not is_finite(value_of(item))), None)
        if type(other) is str:
            hint = f"write `[number(x) for x in {operand.source}]`"
            return Unknown(
                unknown.code, f"{unknown.reason}: `{operand.source}` contains {operand.show(other)}; {hint}"
            )
    return unknown


def _extreme(name: str, pick: Callable[[list[float]], float], help: str) -> Function:
    def evaluate(_: Frame, *arguments: object) -> float | Unknown:
        values = arguments[0] if len(arguments) == 1 else list(arguments)
        if type(values) is not list:
            return Unknown(TYPE_MISMATCH, f"`{name}` needs a list, found {kind_of(values)}")
        numbers = _numbers(name, values)
        if isinstance(numbers, Unknown):
            return numbers
        return pick(numbers) if numbers else _NO_NUMBERS

    def validate(call: Call, shapes: dict[Expression, Shape]) -> list[Mistake]:
        is_one = len(call.arguments) == 1
        allowed = (Kind.ANY, Kind.LIST, Kind.VALUES, Kind.EVENTS) if is_one else (Kind.ANY, Kind.NUMBER)
        for argument in call.arguments:
            if (kind := shapes[argument].alone().kind) not in allowed:
                message = f"`{name}` needs one list or several numbers, found {kind.value}"
                return [Mistake(message, argument.span, f"write it as `{name}(XS)` or `{name}(a, b, …)`")]
        return _member_mistakes(call, shapes) if is_one else []

    return Function(
        Signature(
            name,
            f"{help} of a list or of several numbers. With none, the check fails, even under `not`.",
            (Parameter("numbers", Takes.DATA),),
            repeats=True,
            returns=_number_from_all,
            validate=validate,
        ),
        evaluate,
        cites_lists=True,
        refine_unknown=_name_the_argument,
    )


def _number_from_all(shapes: list[Shape]) -> Shape:
    return Shape(Kind.NUMBER, stream=shapes[0].stream if all(shape.is_recorded for shape in shapes) else None)


def _member_mistakes(call: Call, shapes: dict[Expression, Shape]) -> list[Mistake]:
    argument = call.arguments[0]
    kind = shapes[argument].one().kind
    if kind in (Kind.NUMBER, Kind.ANY):
        return []
    message = f"`{call.function.text}` needs numbers, and each of these is {kind.value}"
    return [Mistake(message, argument.span, _HINTS.get(kind, "give it a list of numbers"))]


def absolute(_: Frame, number: float) -> float | Unknown:
    return checked_number("abs", abs(number))


def rounded(_: Frame, number: float, digits: float = 0) -> float | Unknown:
    if isinstance(fault := checked_number("round", number), Unknown):
        return fault
    if not abs(digits) <= _MAX_DIGITS or digits != int(digits):
        return Unknown(TYPE_MISMATCH, f"`round` needs a whole number of digits, up to {_MAX_DIGITS}")
    result = as_decimal(number).quantize(Decimal(1).scaleb(-int(digits)), context=_ROUNDING)
    return int(result) if type(number) is int else from_decimal(result)


def from_decimal(number: Decimal) -> float:
    """The number that a literal with these digits and a point would equal, as an int if it is whole."""
    nearest = float(number)
    return int(nearest) if nearest.is_integer() and abs(nearest) < 2**53 else nearest


NUMERIC_FUNCTIONS = (
    Function(
        Signature(
            "sum",
            "Returns the sum of the numbers, using decimal arithmetic. The sum of no numbers is 0.",
            (Parameter("numbers", Takes.COLLECTION, kinds=(Kind.LIST, Kind.VALUES, Kind.EVENTS)),),
            returns=one(Kind.NUMBER),
            validate=_member_mistakes,
        ),
        total,
        refine_unknown=_name_the_argument,
    ),
    _extreme("min", min, "Returns the smallest"),
    _extreme("max", max, "Returns the largest"),
    Function(
        Signature(
            "abs",
            "Returns the absolute value.",
            (Parameter("x", Takes.NUMBER),),
            returns=one(Kind.NUMBER),
            meaning=Magnitude(),
        ),
        absolute,
    ),
    Function(
        Signature(
            "round",
            "Rounds to `digits` decimal places (0 by default). Halves are rounded away from zero.",
            (Parameter("x", Takes.NUMBER), Parameter("digits", Takes.NUMBER, optional=True)),
            returns=one(Kind.NUMBER),
        ),
        rounded,
    ),
)
