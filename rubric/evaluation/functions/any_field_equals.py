"""`any_field_equals`: some field of some event equals a value."""

import re
from collections.abc import Callable
from decimal import Decimal

from rubric.evaluation.arithmetic import as_decimal
from rubric.evaluation.descriptions import describe, show
from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Explanation, Function
from rubric.evaluation.functions.searching import BLANK, all_scalars, any_scalar, blank_text_mistakes
from rubric.evaluation.similarity import similarity
from rubric.evaluation.text import is_blank, normalised
from rubric.evaluation.values import Member, Truth, is_number
from rubric.language.meanings import ValueSearch
from rubric.language.signatures import Parameter, Signature, Takes
from rubric.support.cell import Cell, cell_as_json, value_of

# No leading zeros and no exponent: "007" and "12e4" are ids, not numbers.
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?")


def any_field_equals(frame: Frame, events: list[Member], value: object) -> Truth:
    if type(value) is str and is_blank(value):
        return BLANK
    return any_scalar(frame, events, _equality_test(value))


def _equality_test(wanted: object) -> Callable[[object], bool]:
    if type(wanted) is Cell:
        return lambda value: _equals_cell(value, wanted)
    if wanted is None or type(wanted) is bool:
        return lambda value: value_of(value) is wanted
    number = _as_number(wanted)
    text = normalised(wanted).strip() if type(wanted) is str else None

    def equals(value: object) -> bool:
        if type(value) is str and text is not None:
            return normalised(value).strip() == text
        if type(value) is Cell:
            return _equals_cell(wanted, value)
        return number is not None and _as_number(value) == number

    return equals


def _equals_cell(value: object, cell: Cell) -> bool:
    if type(value) is not str:
        return cell == value
    if normalised(value).strip() == normalised(cell):
        return True
    # The text `3.1` is not the cell `3.10`, whose last digit was typed for a reason.
    number = _as_number(value)
    return number is not None and is_number(plain := cell_as_json(cell)) and number == as_decimal(plain)


def _as_number(value: object) -> Decimal | None:
    if type(value) is str:
        value = value.strip().replace("\u2212", "-")
        return Decimal(value) if _PLAIN_NUMBER.fullmatch(value) else None
    return as_decimal(value) if is_number(value) else None


def _explain(_: Frame, events: list[Member], value: object) -> Explanation:
    nearest = max(all_scalars(events), key=lambda member: similarity(member.value, value), default=events[0])
    return Explanation("no_match", f"no field equals {show(value)}", show(value), describe(nearest), nearest)


ANY_FIELD_EQUALS = Function(
    Signature(
        "any_field_equals",
        "True if any value, at any depth of an event's content (a call's `args`; never `step` or `time`), "
        'equals `value`. Text is trimmed and its case is ignored. `42`, `42.0` and `"42"` are equal; '
        "`true` is not `1`.",
        (Parameter("events", Takes.VALUES), Parameter("value", Takes.SCALAR)),
        validate=lambda call, _: blank_text_mistakes(call),
        meaning=ValueSearch("equality"),
    ),
    any_field_equals,
    explain=_explain,
    expects=lambda _, value: show(value),
)
