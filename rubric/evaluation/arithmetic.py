"""The arithmetic operators. They work on numbers as they are written, so `0.1 * 3 == 0.3`."""

import math
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from operator import mod, mul, truediv

from rubric.evaluation.operators import range_doubt, range_of
from rubric.evaluation.sizes import NUMBER_TOO_LARGE, TOO_LARGE
from rubric.evaluation.values import (
    ABSENT,
    TYPE_MISMATCH,
    NumberRange,
    is_finite,
    is_number,
    kind_of,
    merge_unknowns,
)
from rubric.language import limits
from rubric.model.unknown import NO_EVIDENCE, Unknown, merge
from rubric.support.cell import Cell, value_of
from rubric.support.jsontext import Json

_OPERATORS: dict[str, Callable[[Fraction, Fraction], Fraction]] = {"*": mul, "/": truediv, "%": mod}
_DIVISION_BY_ZERO = Unknown(NO_EVIDENCE, "the expression divides by zero")


def add(left: Json, operator: str, right: Json) -> Json:
    """`left + right` or `left - right`."""
    if type(left) is Unknown or type(right) is Unknown:
        return merge_unknowns(left, right)
    if left is ABSENT or right is ABSENT:
        return ABSENT
    if type(left) is Cell or type(right) is Cell:
        read = str if type(left) is str or type(right) is str else value_of
        left, right = (read(side) if type(side) is Cell else side for side in (left, right))
    if type(left) is NumberRange or type(right) is NumberRange:
        others = range_of(right) if operator == "+" else range_of(right)[::-1]
        low, high = (add(one, operator, other) for one, other in zip(range_of(left), others, strict=True))
        return low if type(low) is Unknown else NumberRange(low, high, range_doubt(left, right))
    if is_number(left) and is_number(right):
        return _add_numbers(left, right if operator == "+" else -right)
    if operator == "+" and type(left) is type(right) and type(left) in (str, list):
        limit = limits.BUILT_CHARACTERS if type(left) is str else limits.BUILT_ITEMS
        return left + right if len(left) + len(right) <= limit else TOO_LARGE
    return Unknown(TYPE_MISMATCH, f"`{operator}` cannot combine {kind_of(left)} and {kind_of(right)}")


def _add_numbers(left: float, right: float) -> float:
    if type(left) is int and type(right) is int:
        return left + right
    if non_finite := [side for side in (left, right) if type(side) is float and not math.isfinite(side)]:
        return sum(non_finite)
    # In decimal, so that amounts of money add up as they are written: 0.1 + 0.2 == 0.3.
    return float(as_decimal(left) + as_decimal(right))


def as_decimal(number: float) -> Decimal:
    return Decimal(repr(number) if type(number) is float else number)


def product(operands: list[Json], operators: list[str]) -> Json:
    """A chain of `*`, `/` and `%`. It is rounded once, at the end, so `1 / 3 * 3 == 1`."""
    operands = list(map(value_of, operands))
    # A ratio of counts. Python rounds the quotient of two ints correctly.
    if operators == ["/"] and all(type(each) is int and is_finite(each) for each in operands) and operands[1]:
        dividend, divisor = operands
        return dividend / divisor if dividend % divisor else dividend // divisor
    doubts = [each.doubt for each in operands if type(each) is NumberRange]
    if unknowns := [each for each in operands if type(each) is Unknown]:
        return merge(unknowns + doubts)
    if any(each is ABSENT for each in operands):
        return ABSENT
    for operator, operand in zip(operators[:1] + operators, operands, strict=True):
        if not all(map(is_finite, range_of(operand))):
            return merge(doubts) if type(operand) is NumberRange else _not_a_factor(operator, operand)
    # The lowest and the highest value that the result can have.
    bounds = _fractions(operands[0])
    for operator, operand in zip(operators, operands[1:], strict=True):
        others = _fractions(operand)
        if operator != "*" and min(others) <= 0 <= max(others):
            return merge([*doubts, _DIVISION_BY_ZERO])
        if operator == "%" and len(bounds) + len(others) > 2:
            return merge(doubts)
        results = [_OPERATORS[operator](one, other) for one in bounds for other in others]
        bounds = {min(results), max(results)}
        if any(abs(bound) >= 1e300 for bound in bounds):
            return merge([NUMBER_TOO_LARGE, *doubts])
    low, high = _rounded(min(bounds)), _rounded(max(bounds))
    return low if len(bounds) == 1 else NumberRange(low, high, merge(doubts))


def _not_a_factor(operator: str, operand: object) -> Unknown:
    found = "a number that is too large, or NaN" if is_number(operand) else kind_of(operand)
    return Unknown(TYPE_MISMATCH, f"`{operator}` needs a number, found {found}")


def _fractions(number: float | NumberRange) -> set[Fraction]:
    return {Fraction(as_decimal(bound)) for bound in range_of(number)}


def _rounded(number: Fraction) -> float:
    return number.numerator if number.denominator == 1 else float(number)
