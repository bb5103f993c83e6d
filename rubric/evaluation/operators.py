"""The comparison operators."""

from collections.abc import Callable
from functools import cache
from operator import ge, gt, le, lt

from rubric.evaluation.logic import all_true, any_true, negate
from rubric.evaluation.text import is_blank, key_in
from rubric.evaluation.values import (
    ABSENT,
    BLANK_TEXT,
    TYPE_MISMATCH,
    NumberRange,
    Truth,
    is_number,
    kind_of,
    merge_unknowns,
)
from rubric.model.unknown import Unknown, merge
from rubric.support.cell import Cell, value_of
from rubric.support.jsontext import Json

_BLANK = Unknown(BLANK_TEXT, "the text to look for with `in` is blank")
_MIRROR = str.maketrans("<>", "><")
Comparison = Callable[[object, object], Truth]
ORDER_OPERATORS: dict[str, Callable[[Json, Json], bool]] = {"<": lt, "<=": le, ">": gt, ">=": ge}


def equal(left: Json, right: Json) -> Truth:
    """Exact equality: `1 == 1.0`, but `true != 1` and `"1" != 1`. A cell equals its text and its value."""
    kind = type(left)
    if kind is Unknown or type(right) is Unknown:
        return merge_unknowns(left, right)
    if kind is not type(right):
        is_comparable = kind is Cell or type(right) is Cell or (is_number(left) and is_number(right))
        return is_comparable and left == right
    if left is right and (kind is dict or kind is list):
        return True
    if kind is dict:
        return left.keys() == right.keys() and all_true(map(equal, left.values(), map(right.get, left)))
    if kind is list:
        return len(left) == len(right) and all_true(map(equal, left, right))
    return left is not ABSENT and left == right


def contains(whole: object, part: object) -> Truth:
    """`part in whole`, for a list, the keys of a map, or text."""
    if type(whole) is list:
        return any_true(equal(part, item) for item in whole)
    if type(whole) is dict:
        # Keys are always text, so a number stands for its digits, as it does in `map[42]`.
        return (isinstance(part, str) or is_number(part)) and key_in(whole, part) in whole
    if isinstance(whole, str) and isinstance(part, str):
        return _BLANK if is_blank(part) else part in whole
    return Unknown(TYPE_MISMATCH, f"cannot look for {kind_of(part)} in {kind_of(whole)}")


def mirrored(operator: str) -> str:
    """The operator that means the same with the two sides swapped: `>` for `<`."""
    return operator.translate(_MIRROR)


@cache
def comparison(operator: str) -> Comparison:
    """The function that implements a comparison operator."""

    def compare(left: object, right: object) -> Truth:
        if order and type(left) is int and type(right) is int:
            return order(left, right)
        if type(left) is Unknown or type(right) is Unknown:
            return merge_unknowns(left, right)
        if left is ABSENT or right is ABSENT:
            return False
        if type(left) is NumberRange or type(right) is NumberRange:
            return _compare_ranges(operator, value_of(left), value_of(right))
        return test(left, right)

    test, order = _comparator(operator), ORDER_OPERATORS.get(operator)
    return compare


def _comparator(operator: str) -> Comparison:
    match operator:
        case "==":
            return equal
        case "!=":
            return lambda left, right: negate(equal(left, right))
        case "in":
            return lambda left, right: contains(right, left)
        case "not in":
            return lambda left, right: negate(contains(right, left))
    return lambda left, right: _order(operator, left, right)


def _order(operator: str, left: object, right: object) -> Truth:
    # A cell is ordered only as a number: as text, "100" would come before 20.
    if type(left) is Cell or type(right) is Cell:
        left, right = value_of(left), value_of(right)
    if left != left or right != right:
        return Unknown(TYPE_MISMATCH, f"`{operator}` cannot order NaN")
    if (is_number(left) and is_number(right)) or (type(left) is str and type(right) is str):
        return ORDER_OPERATORS[operator](left, right)
    return Unknown(TYPE_MISMATCH, f"`{operator}` cannot order {kind_of(left)} and {kind_of(right)}")


def range_of(value: object) -> tuple[Json, Json]:
    return (value.low, value.high) if type(value) is NumberRange else (value, value)


def range_doubt(*values: object) -> Unknown:
    return merge(side.doubt for side in values if type(side) is NumberRange)


def _compare_ranges(operator: str, left: object, right: object) -> Truth:
    """Known only if every count in the ranges gives the same result."""
    (least, most), (other_least, other_most) = range_of(left), range_of(right)
    if operator in ORDER_OPERATORS:
        one, other = _order(operator, least, other_most), _order(operator, most, other_least)
        return one if type(one) is Unknown or one is other else range_doubt(left, right)
    if operator in ("==", "!=") and (
        not (is_number(least) and is_number(other_least)) or most < other_least or other_most < least
    ):
        return operator == "!="
    return range_doubt(left, right)
