"""Closures that call a function, and that convert its arguments to the form that each parameter takes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rubric.evaluation.frame import Frame, MemberClosure, MembersClosure, ValueClosure
from rubric.evaluation.function import RefineUnknown, Refuted
from rubric.evaluation.operands import Operand, with_number_hint
from rubric.evaluation.text import as_text
from rubric.evaluation.values import (
    ABSENT,
    Axis,
    Members,
    WindowBound,
    is_finite,
    is_null,
    is_number,
    null_fault,
    type_mismatch,
)
from rubric.language.literals import parse_number
from rubric.language.signatures import Signature, Takes
from rubric.language.syntax import Call, Literal
from rubric.model.unknown import Unknown, merge
from rubric.support.cell import value_of


class Arguments(NamedTuple):
    """The compiled arguments of one call."""

    positional: list[ValueClosure]
    options: dict[str, ValueClosure]

    def evaluate(
        self, frame: Frame, positional: list[object] | None = None
    ) -> tuple[list[object], dict[str, object]]:
        """The values of the arguments, unless they are given, and of the options."""
        if positional is None:
            positional = [argument(frame) for argument in self.positional]
        return positional, {name: option(frame) for name, option in self.options.items()}


def literal_options(node: Call, signature: Signature) -> dict[str, object]:
    """The options that are written out, and so need not be evaluated for each call."""
    scalar_options = {option.name for option in signature.options if option.takes in _CONVERSIONS}
    return {
        option.name.text: option.value.value
        for option in node.options
        if isinstance(option.value, Literal) and option.name.text in scalar_options
    }


def call(
    function: Callable[..., object],
    arguments: Arguments,
    literals: dict[str, object],
    if_absent: object,
    refine_unknown: RefineUnknown | None,
    operands: Sequence[Operand],
) -> ValueClosure:
    """The call is unknown if an argument is unknown, and otherwise `if_absent` if one is absent.

    If false, it notes its positional arguments, or the `Refuted` that the function returned.
    """
    options = {name: option for name, option in arguments.options.items() if name not in literals}
    closures, count = [*arguments.positional, *options.values()], len(arguments.positional)

    def evaluate(frame: Frame) -> object:
        values: list[object] = []
        for closure in closures:
            value = closure(frame)
            if type(value) is Unknown or value is ABSENT:
                return _undecided(frame, value, closures[len(values) + 1 :], if_absent)
            values.append(value)
        if options:
            values, computed = values[:count], dict(zip(options, values[count:], strict=True))
            result = function(frame, *values, **literals, **computed)
        elif literals:
            result = function(frame, *values, **literals)
        else:
            result = function(frame, *values)
        if result is False:
            frame.notes[evaluate] = values
        elif type(result) is Refuted:
            frame.notes[evaluate] = result
            return False
        elif refine_unknown and type(result) is Unknown:
            return refine_unknown(result, operands, values)
        return result

    return evaluate


def _undecided(frame: Frame, value: object, later: list[ValueClosure], if_absent: object) -> object:
    """The result of a call that has met an unknown or absent argument."""
    values = [value, *(argument(frame) for argument in later)]
    unknowns = [value for value in values if type(value) is Unknown]
    return merge(unknowns) if unknowns else if_absent


def optional_field(located: MemberClosure, path_inputs: list[ValueClosure]) -> MembersClosure:
    """An argument for `Takes.MAYBE`: one member, whose value is absent or unknown if the field is missing.

    If one of `path_inputs` is unknown, then so is which field is meant, and the whole argument is unknown.
    """

    def evaluate(frame: Frame) -> Members:
        member = located(frame)
        if type(member.value) is Unknown and any(type(part(frame)) is Unknown for part in path_inputs):
            return member.value
        return [member]

    return evaluate


def converted(data: ValueClosure, takes: Takes, axis: Axis, operand: Operand, recorded: bool) -> ValueClosure:
    """An argument for a parameter that takes one scalar. `axis` matters only for `Takes.BOUND`."""
    convert = _CONVERSIONS[takes] if takes is not Takes.BOUND else lambda value: _as_bound(value, axis)

    def evaluate(frame: Frame) -> object:
        value = data(frame)
        if type(value) is Unknown or value is ABSENT:
            return value
        if type(value) is not str and is_null(value):
            return ABSENT if recorded and value is None else null_fault(operand.source, value)
        result = convert(value)
        if result is not None:
            return result
        fault = type_mismatch(operand.source, value, takes.value)
        return with_number_hint(fault, [operand], [value]) if takes is Takes.NUMBER else fault

    return evaluate


def _as_bound(value: object, axis: Axis) -> WindowBound | None:
    amount = parse_number(value.strip()) if type(value) is str and axis == "time" else value_of(value)
    return WindowBound(amount, axis) if is_finite(amount) else None


# Each returns None for a value of the wrong type.
_CONVERSIONS: dict[Takes, Callable[[object], object]] = {
    Takes.TEXT: lambda value: as_text(value) if isinstance(value, str) or is_number(value) else None,
    Takes.SCALAR: lambda value: None if type(value) in (list, dict) else value,
    Takes.FLAG: lambda value: flag if type(flag := value_of(value)) is bool else None,
    Takes.NUMBER: lambda value: number if is_number(number := value_of(value)) else None,
}
