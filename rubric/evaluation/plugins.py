"""Users' own conditions and functions, written in Python."""

import copy
import hashlib
import inspect
import pickle
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from rubric.evaluation.frame import Frame
from rubric.evaluation.function import Function
from rubric.evaluation.functions import FUNCTIONS
from rubric.evaluation.plugin_results import PLUGIN_ERROR, as_truth, as_value, declared_shape
from rubric.evaluation.python_values import for_python, nested_unknown
from rubric.evaluation.redaction import truncate
from rubric.evaluation.values import ABSENT
from rubric.language.mistakes import Mistake
from rubric.language.shapes import Kind, Shape
from rubric.language.signatures import Parameter, Signature, Takes
from rubric.language.syntax import Call
from rubric.model.unknown import NO_EVIDENCE, Unknown
from rubric.support.errors import RubricError
from rubric.support.plugin_files import Plugin, mark

_Predicate = TypeVar("_Predicate", bound=Callable[..., object])


def condition(predicate: _Predicate) -> _Predicate:
    """Mark a function in a plugin file as one that rubrics can call by its name.

    Args:
        predicate: Takes plain JSON data, and returns True, False, other JSON data, or None for no
            evidence. Its parameters with a default, and its keyword-only ones, are options. Its return
            annotation, if any, is its type in rubrics. An exception is an error.
    """
    mark(predicate, "condition")
    return predicate


def functions_with(plugins: Sequence[Plugin]) -> dict[str, Function]:
    """The built-in functions and the plugins' conditions, by name.

    A condition hides a built-in function of the same name, so that a later release cannot break a plugin.
    """
    added: dict[str, Function] = {}
    for plugin in plugins:
        for name, predicate in plugin.functions("condition").items():
            if name in added:
                raise RubricError(f"two plugins define the condition `{name}`", "rename one")
            added[name] = _function(name, predicate, plugin.digest)
    return FUNCTIONS | added


def _function(name: str, predicate: Callable[..., object], fingerprint: str) -> Function:
    shape = declared_shape(predicate)
    as_condition = _wrap(name, predicate, partial(as_truth, name))
    # In Python's typing, a `bool` is an `int`.
    may_be_truth = inspect.signature(predicate).return_annotation in (int, "int")
    as_function = _wrap(
        name,
        predicate,
        lambda value: value if may_be_truth and type(value) is bool else as_value(name, shape, value),
    )
    return Function(
        _signature(name, predicate, shape),
        as_condition if shape.kind is Kind.TRUTH else as_function,
        fingerprint=fingerprint,
        as_condition=None if shape.kind is Kind.TRUTH else as_condition,
    )


def _signature(name: str, predicate: Callable[..., object], shape: Shape) -> Signature:
    """Parameters with a default, and keyword-only ones, are options."""
    declared = inspect.signature(predicate).parameters.values()
    if inspect.iscoroutinefunction(predicate) or any(
        p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in declared
    ):
        raise RubricError(f"the condition `{name}` must be a plain function with named parameters")
    options = [p for p in declared if p.kind is p.KEYWORD_ONLY or p.default is not p.empty]

    def validate(call: Call, _: object) -> list[Mistake]:
        given = {option.name.text for option in call.options}
        needed = [p.name for p in options if p.default is p.empty and p.name not in given]
        return [
            Mistake(f"`{name}` needs the option `{option}`", call.span, f"add `{option}=…`")
            for option in needed
        ]

    return Signature(
        name,
        inspect.getdoc(predicate) or "A condition from a plugin.",
        tuple(Parameter(p.name, Takes.DATA) for p in declared if p not in options),
        tuple(Parameter(p.name, Takes.DATA) for p in options),
        returns=lambda _: shape,
        validate=validate,
        may_be_condition=True,
    )


def _wrap(
    name: str, predicate: Callable[..., object], convert: Callable[[object], object]
) -> Callable[..., object]:
    def evaluate(frame: Frame, /, *arguments: object, **options: object) -> object:
        if (unknown := nested_unknown([*arguments, options])) is not None:
            return unknown
        # An explanation, or a check that has had an answer from the judge, may make the same call again.
        key = run, _digest([arguments, options])
        if key not in frame.plugin_results:
            frame.plugin_results[key] = run(arguments, options)
        return frame.plugin_results[key]

    def run(arguments: Sequence[object], options: dict[str, object]) -> object:
        # Pass copies, or one check could change what the next one sees.
        arguments, options = copy.deepcopy(for_python([list(arguments), options]), {id(ABSENT): None})
        try:
            outcome = predicate(*arguments, **options)
            return (
                Unknown(NO_EVIDENCE, f"`{name}` found no evidence") if outcome is None else convert(outcome)
            )
        except (Exception, SystemExit) as error:
            return Unknown(PLUGIN_ERROR, truncate(f"`{name}` raised {type(error).__name__}: {error}", 400))

    return evaluate


def _digest(data: object) -> bytes:
    """Tells apart what Python finds equal, such as `1`, `1.0` and `True`."""
    return hashlib.blake2b(pickle.dumps(data)).digest()
