"""Reads a check's weight or a rubric's threshold from the task's facts."""

from collections.abc import Callable

from rubric.evaluation.compiler import Compiler
from rubric.evaluation.descriptions import show, written
from rubric.evaluation.frame import Frame
from rubric.evaluation.values import (
    MISSING_FACT,
    is_finite,
    is_null,
    is_number,
    null_fault,
    type_mismatch,
)
from rubric.language import syntax as ast
from rubric.model.unknown import Unknown
from rubric.support.cell import value_of

NumberClosure = Callable[[Frame], float | Unknown]
# Rounding may put a computed threshold just outside 0 to 1.
_ROUNDING = 1e-13


def weight_reader(compiler: Compiler, node: ast.Expression, role: str) -> NumberClosure:
    if role == "scored":
        return _reader(compiler, node, "weight", is_finite, "a finite number")
    allowed = "a finite number, and only a `scored` check can have a negative one"
    return _reader(compiler, node, "weight", lambda weight: is_finite(weight) and weight >= 0, allowed)


def threshold_reader(compiler: Compiler, node: ast.Expression) -> NumberClosure:
    return _reader(compiler, node, "threshold", lambda number: 0 <= number <= 1 + _ROUNDING, "from 0 to 1")


def as_fault(unknown: Unknown) -> Unknown:
    """The agent has no control over facts, so a lack of evidence in them is an error too."""
    return unknown if unknown.is_fault else Unknown(MISSING_FACT, unknown.reason)


def _reader(
    compiler: Compiler, node: ast.Expression, noun: str, is_allowed: Callable[[float], bool], allowed: str
) -> NumberClosure:
    data, source = compiler.data(node), written(node)

    def read(frame: Frame) -> float | Unknown:
        value = value_of(data(frame))
        if isinstance(value, Unknown):
            fault = as_fault(value)
        elif is_null(value):
            fault = null_fault(source, value)
        elif not is_number(value):
            fault = type_mismatch(source, value, "a number")
        elif is_allowed(value):
            return value
        else:
            return Unknown("out_of_range", f"the {noun} `{source}` is {show(value)}; it must be {allowed}")
        return Unknown(fault.code, f"the {noun} is not known: {fault.reason}")

    return read
