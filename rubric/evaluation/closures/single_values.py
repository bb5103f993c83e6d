"""Closures that return one value or one member."""

from collections.abc import Callable
from operator import is_
from typing import NamedTuple, cast

from rubric.evaluation.arithmetic import add, product
from rubric.evaluation.descriptions import show
from rubric.evaluation.frame import Frame, MemberClosure, TextClosure, ValueClosure
from rubric.evaluation.operands import Operand, with_number_hint
from rubric.evaluation.python_values import nested_unknown
from rubric.evaluation.sizes import TOO_LARGE, SizeCounter
from rubric.evaluation.text import as_text
from rubric.evaluation.values import (
    ABSENT,
    Member,
    NumberRange,
    is_null,
    is_number,
    null_fault,
    type_mismatch,
)
from rubric.language import limits
from rubric.model.unknown import NO_EVIDENCE, Unknown, merge
from rubric.support import cell
from rubric.support.rationals import exact

Credit = bool | float | NumberRange | Unknown
CreditClosure = Callable[[Frame], Credit]
NotedValue = tuple[object, list[Member]]


class _CachedArgument(NamedTuple):
    variables: list[Member]
    member: Member
    witnesses: list[Member]


def value_of(located: MemberClosure) -> ValueClosure:
    return lambda frame: located(frame).value


def as_member(value: ValueClosure) -> MemberClosure:
    return lambda frame: Member(value(frame))


def with_witnesses(closure: ValueClosure, frame: Frame) -> NotedValue:
    """The closure's value, and the witnesses that it added."""
    mark = len(frame.witnesses)
    return closure(frame), frame.witnesses[mark:]


def noted(closure: ValueClosure) -> ValueClosure:
    """The same value, which is also kept in the frame's notes with its witnesses."""
    key = with_witnesses, closure

    def evaluate(frame: Frame) -> object:
        mark = len(frame.witnesses)
        value = closure(frame)
        frame.notes[key] = value, frame.witnesses[mark:]
        return value

    return evaluate


def credit(operand: ValueClosure, source: str) -> CreditClosure:
    """True, false, or a number from 0 to 1. An absent field is false, and any other value is an error."""

    def evaluate(frame: Frame) -> Credit:
        value = cell.value_of(operand(frame))
        if type(value) is bool or type(value) is Unknown:
            return value
        if type(value) is NumberRange:
            return value if 0 <= value.low <= value.high <= 1 else value.doubt
        if is_number(value):
            # Three thirds may add up to a little over 1.
            if 0 <= value <= 1 or (1 < value < 2 and exact(value) == 1):
                return min(value, 1)
            return Unknown("out_of_range", f"`{source}` is {show(value)}, but a number from 0 to 1 is needed")
        return False if value is ABSENT else type_mismatch(source, value, "true, false or a number")

    return evaluate


def needed_fact(raw: ValueClosure, source: str) -> ValueClosure:
    """A fact where a value is needed. Null or NaN would equal nothing, and so would pass under `not`."""

    def evaluate(frame: Frame) -> object:
        value = raw(frame)
        return (
            null_fault(source, value) if value is None or (type(value) is float and value != value) else value
        )

    return evaluate


def tested_for_null(raw: ValueClosure) -> ValueClosure:
    """The `x` of `x == null`, with NaN as null."""
    return lambda frame: None if is_null(value := raw(frame)) else value


def selected_member(call: ValueClosure) -> MemberClosure:
    """A call of a function that returns a member, or an unknown if there is none."""
    return lambda frame: result if type(result := call(frame)) is Member else Member(result)


def located_field(base: MemberClosure, read: Callable[[Frame, object], object]) -> MemberClosure:
    """A field, which keeps the event of the value that it is read from."""

    def evaluate(frame: Frame) -> Member:
        owner = base(frame)
        return Member(read(frame, owner.value), owner.event)

    return evaluate


def computed_once(constant: ValueClosure) -> ValueClosure:
    """A value that is the same in every frame. Nothing may change it."""
    cached: list[object] = []

    def evaluate(frame: Frame) -> object:
        if not cached:
            cached.append(constant(frame))
        return cached[0]

    return evaluate


def cached_let(slot: int, located: MemberClosure) -> MemberClosure:
    """A `let`, evaluated on first use. Every use adds the same witnesses."""

    def evaluate(frame: Frame) -> Member:
        cached = frame.lets[slot]
        if cached:
            member, witnesses = cached[0]
            if witnesses:
                frame.witnesses += witnesses
        else:
            mark = len(frame.witnesses)
            member = located(frame)
            cached.append((member, frame.witnesses[mark:]))
        return member

    return evaluate


def cached_argument(slots: list[int], located: MemberClosure) -> MemberClosure:
    """A function's argument, evaluated again only when a variable that it reads, in `slots`, has changed."""

    def evaluate(frame: Frame) -> Member:
        variables = [frame.variables[slot] for slot in slots]
        cached = cast(_CachedArgument | None, frame.indexes.get(evaluate))
        if cached and all(map(is_, cached.variables, variables)):
            frame.witnesses += cached.witnesses
            return cached.member
        mark = len(frame.witnesses)
        member = located(frame)
        frame.indexes[evaluate] = _CachedArgument(variables, member, frame.witnesses[mark:])
        return member

    return evaluate


def template(parts: list[str | tuple[str, ValueClosure]]) -> TextClosure:
    """An f-string. Each part is fixed text, or a placeholder's source text and closure."""

    def evaluate(frame: Frame) -> str | Unknown:
        texts, unknowns = [], []
        for part in parts:
            text = part if isinstance(part, str) else _interpolate(frame, *part)
            if isinstance(text, Unknown):
                unknowns.append(text)
            else:
                texts.append(text)
        if unknowns:
            return merge(unknowns)
        return "".join(texts) if sum(map(len, texts)) <= limits.BUILT_CHARACTERS else TOO_LARGE

    return evaluate


def _interpolate(frame: Frame, source: str, placeholder: ValueClosure) -> str | Unknown:
    value = placeholder(frame)
    if type(value) is str:
        return value
    if value is ABSENT:
        return Unknown(NO_EVIDENCE, f"there is no `{source}`")
    if is_null(value):
        return null_fault(source, value)
    if not SizeCounter().fits(value):
        return TOO_LARGE
    if (unknown := nested_unknown(value)) is not None:
        return unknown
    return ", ".join(map(as_text, value)) if type(value) is list else as_text(value)


def list_of(items: list[ValueClosure]) -> Callable[[Frame], list[object] | Unknown]:
    def evaluate(frame: Frame) -> list[object] | Unknown:
        values = [item(frame) for item in items]
        unknowns = [value for value in values if type(value) is Unknown]
        return merge(unknowns) if unknowns else values

    return evaluate


def map_of(keys: list[ValueClosure], values: list[ValueClosure]) -> ValueClosure:
    keys_and_values = list_of(keys + values)

    def evaluate(frame: Frame) -> dict[str, object] | Unknown:
        both = keys_and_values(frame)
        if isinstance(both, Unknown):
            return both
        return dict(zip(map(as_text, both[: len(keys)]), both[len(keys) :], strict=True))

    return evaluate


def sum_of(terms: list[ValueClosure], operators: list[str], operands: list[Operand]) -> ValueClosure:
    first, rest = terms[0], list(zip(operators, terms[1:], strict=True))

    def evaluate(frame: Frame) -> object:
        result = first(frame)
        values = [result]
        for operator, term in rest:
            values.append(value := term(frame))
            result = add(result, operator, value)
        return with_number_hint(result, operands, values) if type(result) is Unknown else result

    return evaluate


def product_of(factors: list[ValueClosure], operators: list[str], operands: list[Operand]) -> ValueClosure:
    def evaluate(frame: Frame) -> object:
        values = [factor(frame) for factor in factors]
        result = product(values, operators)
        return with_number_hint(result, operands, values) if type(result) is Unknown else result

    return evaluate
